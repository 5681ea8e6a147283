//! Renders selected batches on the worker threads, and writes the pages out in order.

use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use kfsck::{
    Decoder, Finding, Inventory, KafkaFile, Partition, Progress, Query, QueryOutput, Readable,
    Selected, Summary,
};
use serde::Serialize;

use super::record::Shown;
use super::template::Template;
use super::{batch, hex};
use crate::exit::{Failure, Totals};
use crate::options::flags::{Format, Output};
use crate::output::finding::TextFindings;
use crate::output::json::{self, Origin};
use crate::output::lines::{FindingLine, SummaryLine};
use crate::output::stdout::{self, Stdout};
use crate::output::style::{self, Painter};
use crate::output::{escape, progress};

/// What is printed for each batch.
#[derive(Clone, Copy)]
pub enum Form<'a> {
    Records(Format),
    Template { template: &'a Template, is_exact: bool },
    Batches(Format),
    Hex,
}

impl<'a> Form<'a> {
    pub fn new(hex: bool, batches: bool, template: Option<&'a Template>, format: Format) -> Self {
        match template {
            _ if hex => Form::Hex,
            _ if batches => Form::Batches(format),
            Some(template) => {
                Form::Template { template, is_exact: !std::io::stdout().is_terminal() }
            }
            None => Form::Records(format),
        }
    }

    pub fn is_json(self) -> bool {
        matches!(self, Form::Records(Format::Json) | Form::Batches(Format::Json))
    }

    pub fn counts_batches(self) -> bool {
        matches!(self, Form::Batches(_) | Form::Hex)
    }
}

/// Rendered output from one file.
#[derive(Default)]
pub struct Page {
    path: PathBuf,
    origin: Vec<u8>,
    out: Vec<u8>,
    /// Where each data record, or each batch, ends in `out`.
    item_ends: Vec<usize>,
}

/// The buffers of pages that were printed. Fresh memory costs a page fault every few records.
static SPARE_BUFFERS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

impl Drop for Page {
    fn drop(&mut self) {
        if self.out.capacity() > 0
            && let Ok(mut spare) = SPARE_BUFFERS.lock()
        {
            self.out.clear();
            spare.push(std::mem::take(&mut self.out));
        }
    }
}

impl Page {
    pub fn of(file: &KafkaFile, partition: Option<&Partition>) -> Self {
        let line = json::line(&Origin::of(file.path(), partition));
        // Without its braces, it goes on from the type of each line.
        let origin = [b",", &line[1..line.len() - 2]].concat();
        let out = SPARE_BUFFERS.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default();
        Page { path: file.path().to_owned(), origin, out, item_ends: Vec::new() }
    }

    /// Adds one item. `render` gets the buffer, and the JSON fields that name the file.
    pub fn push(&mut self, render: impl FnOnce(&mut Vec<u8>, &[u8])) {
        render(&mut self.out, &self.origin);
        self.item_ends.push(self.out.len());
    }

    pub fn add(&mut self, selected: &Selected<'_>, form: Form<'_>, decoder: Option<&Decoder>) {
        if self.origin.is_empty() {
            *self = Page::of(selected.file(), selected.partition());
        }
        let batch = selected.batch();
        match form {
            Form::Batches(Format::Json) => {
                return self.push(|out, origin| batch::json(out, origin, batch));
            }
            Form::Batches(Format::Text) => return self.push(|out, _| batch::text(out, batch)),
            Form::Hex => return self.push(|out, _| hex::batch(out, batch)),
            Form::Template { .. } if batch.is_control() => return,
            Form::Records(_) | Form::Template { .. } => {}
        }
        for record in selected.records() {
            let (key, value) = match decoder {
                Some(decoder) => selected.decode(&record, decoder),
                None => (Readable::raw(record.key()), Readable::raw(record.value())),
            };
            let shown = Shown { batch, record: &record, key, value };
            match form {
                Form::Template { template, is_exact } => {
                    shown.by_template(&mut self.out, template, selected.partition(), is_exact)
                }
                _ if form.is_json() => shown.json(&mut self.out, &self.origin, selected),
                _ => shown.text(&mut self.out),
            }
            if !batch.is_control() {
                self.item_ends.push(self.out.len());
            }
        }
    }
}

/// Writes pages to standard output up to a limit, and findings to standard error.
pub struct Printer<'a> {
    pub stdout: Stdout,
    form: Form<'a>,
    /// Paints the headings, if there are any.
    headings: Option<Painter>,
    current_path: PathBuf,
    findings: TextFindings,
    shows_progress: bool,
    limit: u64,
    pub items: u64,
    /// Whether a finding says that records may have gone unseen.
    pub has_blind_spot: bool,
}

impl<'a> Printer<'a> {
    pub fn new(form: Form<'a>, output: &Output, limit: Option<u64>) -> Self {
        let has_headings =
            !output.quiet && !form.is_json() && !matches!(form, Form::Template { .. });
        Printer {
            stdout: Stdout::new(),
            form,
            headings: has_headings.then(|| Painter::for_stdout(output.color)),
            current_path: PathBuf::new(),
            findings: TextFindings::new(Painter::for_stderr(output.color)),
            // On a terminal the bar would be drawn between the records, which show the progress anyway.
            shows_progress: !output.quiet && !std::io::stdout().is_terminal(),
            limit: limit.unwrap_or(u64::MAX),
            items: 0,
            has_blind_spot: false,
        }
    }

    /// Runs `query`, prints its findings, and passes what was gathered to `print`.
    pub fn run<T: Default + Send>(
        &mut self,
        query: &Query,
        inventory: &Inventory,
        progress: &Progress,
        gather: impl Fn(&mut T, &Selected<'_>) + Sync,
        mut print: impl FnMut(&mut Self, T) -> ControlFlow<()>,
    ) -> Summary {
        progress::showing(self.shows_progress.into(), inventory, progress, |bar| {
            query.run(inventory, gather, |output| match output {
                QueryOutput::Gathered(gathered) => print(self, gathered),
                QueryOutput::Finding { finding, file, .. } => {
                    bar.suspend(|| self.finding(&finding, file.as_ref()))
                }
                _ => ControlFlow::Continue(()),
            })
        })
    }

    /// A line for a JSON report. A failed write shows when the output is finished.
    pub fn line(&mut self, line: &impl Serialize) {
        if self.form.is_json() {
            let _ = self.stdout.write(json::line(line));
        }
    }

    /// Ends the output. The summary counts what was printed, but for the first `entries`.
    pub fn finish(mut self, totals: &mut Totals, entries: u64) -> Result<(), Failure> {
        if self.form.counts_batches() {
            totals.batches = self.items - entries;
        } else {
            totals.records = self.items - entries;
        }
        self.line(&SummaryLine::from(&*totals));
        self.stdout.finish([])
    }

    /// Whether the output ended because its reader has all that it wants.
    pub fn is_satisfied(&self) -> bool {
        self.items == self.limit || self.stdout.is_closed()
    }

    pub fn page(&mut self, page: Page) -> ControlFlow<()> {
        let room = usize::try_from(self.limit - self.items).unwrap_or(usize::MAX);
        let Some(last) = room.checked_sub(1) else { return ControlFlow::Break(()) };
        self.heading(&page.path)?;
        self.stdout
            .write(&page.out[..page.item_ends.get(last).map_or(page.out.len(), |&end| end)])?;
        self.items += page.item_ends.len().min(room) as u64;
        if self.items == self.limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn heading(&mut self, path: &Path) -> ControlFlow<()> {
        if let Some(painter) = self.headings
            && self.current_path != path
        {
            self.current_path = path.to_owned();
            self.stdout.write(
                painter.paint(style::DIM, format!("==> {} <==", escape::path(path))) + "\n",
            )?;
        }
        ControlFlow::Continue(())
    }

    /// In JSON the finding is a line of the output too, so that a program sees the hole.
    fn finding(&mut self, finding: &Finding, file: Option<&KafkaFile>) -> ControlFlow<()> {
        self.has_blind_spot |= finding.may_hide_records();
        self.stdout.flush()?;
        if !self.findings.is_a_repeat(finding) {
            stdout::complain(&self.findings.brief(finding));
        }
        let mut out = Vec::new();
        match (self.form, file) {
            (Form::Hex, Some(file)) if !finding.code().means_unchecked() => {
                self.heading(file.path())?;
                if let Err(error) = hex::damage(&mut out, file, finding) {
                    stdout::say(error);
                }
            }
            (form, _) if form.is_json() => out = json::line(&FindingLine::from(finding)),
            _ => {}
        }
        self.stdout.write(out)
    }
}
