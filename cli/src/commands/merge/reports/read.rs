//! Splits a file into reports, each from its `run` line to its `summary`.

use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;

use super::line::Line;

/// The newest `format` of a `run` line that this release knows.
const FORMAT: u64 = 1;
const MAX_LINE_BYTES: u64 = 64 << 20;

#[derive(Debug)]
pub struct Report {
    /// Where it was read, for messages.
    pub(super) origin: String,
    pub(super) run: Line,
    pub(super) body: Vec<Line>,
    pub(super) summary: Line,
}

/// Reads every report in `input`. The error is a message that starts with `name`.
pub fn read(name: &str, input: impl Read) -> Result<Vec<Report>, String> {
    let mut input = BufReader::new(DecodeReaderBytes::new(input));
    let mut reports = Vec::new();
    let mut open: Option<Report> = None;
    let mut bytes = Vec::new();
    for number in 1_u64.. {
        bytes.clear();
        let read = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes);
        if read.map_err(|error| format!("{name}: {error}"))? == 0 {
            break;
        }
        let text = bytes.trim_ascii();
        if text.is_empty() {
            continue;
        }
        let at = |reason: &str| format!("{name}, line {number}: {reason}");
        let line = Line::parse(text).filter(|line| line.text("type").is_some());
        let Some(report) = &mut open else {
            let Some(run) = line.filter(|line| line.is("run")) else {
                return Err(at("not the start of a report; write reports with --format json"));
            };
            check_run(&run).map_err(|why| at(&why))?;
            let origin = if number == 1 { name.into() } else { format!("{name}, line {number}") };
            open = Some(Report { origin, run, body: Vec::new(), summary: Line::default() });
            continue;
        };
        let line = line.ok_or_else(|| at("the report is cut or garbled here"))?;
        if line.is("run") {
            return Err(cut(report));
        } else if !line.is("summary") {
            report.body.push(line);
        } else if line.get::<bool>("complete").is_none() || line.get::<u64>("errors").is_none() {
            return Err(at("the summary does not say how the run ended"));
        } else {
            report.summary = line;
            reports.extend(open.take());
        }
    }
    match open {
        Some(report) => Err(cut(&report)),
        None if reports.is_empty() => Err(format!("{name}: empty; the run behind it has failed")),
        None => Ok(reports),
    }
}

fn check_run(run: &Line) -> Result<(), String> {
    match run.get::<u64>("format") {
        Some(..=FORMAT) if run.text("command").is_some() => Ok(()),
        Some(format) if format > FORMAT => Err(format!("format {format} needs a newer kfsck")),
        _ => Err("the run line lacks its format or its command".into()),
    }
}

fn cut(report: &Report) -> String {
    format!("{}: the report is cut short, with no summary; repeat that run", report.origin)
}
