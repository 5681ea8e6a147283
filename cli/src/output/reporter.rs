//! Prints a report as text or as JSON, clear of the progress bar.

use std::ops::ControlFlow;

use indicatif::ProgressBar;
use kfsck::{Code, Finding, Inventory, Progress, Severity};
use serde::Serialize;

use super::finding::TextFindings;
use super::lines::{FindingLine, SummaryLine};
use super::stdout::{self, Stdout};
use super::style::Painter;
use super::{json, progress, report};
use crate::exit::{Failure, Totals};
use crate::options::flags::{Format, Output};

/// What is added waits until [`flush`](Self::flush), so that a run that is refused prints nothing.
/// A line of JSON is dropped from a text report, and text from a JSON report.
pub struct Reporter {
    pub painter: Painter,
    pub findings: TextFindings,
    is_json: bool,
    is_quiet: bool,
    listed_notes: Option<&'static [Code]>,
    hidden_notes: u64,
    pending: Vec<u8>,
    stdout: Stdout,
    bar: ProgressBar,
}

impl Reporter {
    pub fn new(output: &Output) -> Self {
        Reporter::painted(output, Painter::for_stdout(output.color))
    }

    pub fn painted(output: &Output, painter: Painter) -> Self {
        Reporter {
            painter,
            findings: TextFindings::new(painter),
            is_json: output.format == Format::Json,
            is_quiet: output.quiet,
            listed_notes: None,
            hidden_notes: 0,
            pending: Vec::new(),
            stdout: Stdout::new(),
            bar: ProgressBar::hidden(),
        }
    }

    /// Counts notes in place of listing them, but for those that change what the verdict means.
    pub fn hide_notes_but(&mut self, codes: &'static [Code]) {
        self.listed_notes = Some(if self.is_quiet { &[] } else { codes });
    }

    pub fn is_json(&self) -> bool {
        self.is_json
    }

    pub fn line(&mut self, line: &impl Serialize) {
        if self.is_json {
            self.pending.extend(json::line(line));
        }
    }

    pub fn text(&mut self, text: impl AsRef<str>) {
        if !self.is_json {
            self.pending.extend(text.as_ref().bytes());
        }
    }

    /// Says whether the finding is listed.
    pub fn finding(&mut self, finding: &Finding) -> bool {
        let is_hidden = |listed: &[Code]| {
            finding.severity() == Severity::Note && !listed.contains(&finding.code())
        };
        if self.is_json {
            self.line(&FindingLine::from(finding));
        } else if self.listed_notes.is_some_and(is_hidden) {
            self.hidden_notes += 1;
            return false;
        } else {
            self.pending.extend(self.findings.full(finding).bytes());
        }
        true
    }

    /// `Break` says that nothing more can be written. Why shows in [`finish`](Self::finish).
    pub fn flush(&mut self) -> ControlFlow<()> {
        if self.pending.is_empty() {
            return ControlFlow::Continue(());
        }
        self.bar.suspend(|| {
            self.stdout.write(std::mem::take(&mut self.pending))?;
            self.stdout.flush()
        })
    }

    /// Runs `work`, which goes over the segments `passes` times, under a progress bar.
    pub fn with_progress<T>(
        &mut self,
        passes: u64,
        inventory: &Inventory,
        progress: &Progress,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let passes = if self.is_quiet { 0 } else { passes };
        progress::showing(passes, inventory, progress, |bar| {
            self.bar = bar.clone();
            work(self)
        })
    }

    /// The verdict of a text report. `clean` is said of a run that found nothing.
    pub fn verdict(&self, clean: &str, totals: &Totals) -> String {
        let verdict = report::verdict(clean, totals, self.hidden_notes, self.painter);
        match self.findings.repeats {
            0 => verdict,
            repeats => {
                format!("{verdict}\nnot listed: {repeats} more with a cause that is named above")
            }
        }
    }

    /// Adds the summary line, or else `text`, which a quiet run prints only if it was stopped.
    pub fn summary(&mut self, totals: &Totals, text: &str) {
        self.line(&SummaryLine::from(totals));
        if !self.is_quiet || totals.was_stopped {
            self.text(text);
        }
    }

    pub fn finish(self) -> Result<(), Failure> {
        self.stdout.finish(self.pending)
    }

    /// For a command whose standard output holds something else.
    pub fn finish_on_stderr(self) {
        stdout::complain(&String::from_utf8_lossy(&self.pending));
    }
}
