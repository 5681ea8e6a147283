//! Counts the matches in each file, for `search -c` and `search -l`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use kfsck::{Partition, Selected};
use serde::Serialize;

use super::args::SearchArgs;
use crate::commands::records::printer::Printer;
use crate::options::flags::Format;
use crate::output::escape;
use crate::output::json::{self, Origin};

/// Matches in one file.
#[derive(Default)]
pub struct Count {
    path: PathBuf,
    partition: Option<Partition>,
    records: u64,
}

impl Count {
    pub fn add(&mut self, selected: &Selected<'_>) {
        if self.records == 0 {
            self.path = selected.file().path().to_owned();
            self.partition = selected.partition().cloned();
        }
        self.records += selected.record_count();
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "matches")]
struct MatchesLine<'a> {
    #[serde(flatten)]
    origin: Origin<'a>,
    records: u64,
}

/// Adds counts up, and prints a line when a file ends.
pub struct Counter<'a> {
    pub args: &'a SearchArgs,
    pub current: Count,
}

impl Counter<'_> {
    pub fn add(&mut self, count: Count, printer: &mut Printer<'_>) -> ControlFlow<()> {
        let room = self.args.filters.limit.unwrap_or(u64::MAX) - printer.items;
        let records = count.records.min(room);
        printer.items += records;
        if count.path == self.current.path {
            self.current.records += records;
        } else {
            printer.stdout.write(self.line())?;
            self.current = Count { records, ..count };
        }
        if records == room { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// A failed write shows when the output is finished.
    pub fn finish(&mut self, printer: &mut Printer<'_>) {
        let is_bare_zero =
            printer.items == 0 && self.args.count && self.args.output.format == Format::Text;
        let _ = printer.stdout.write(if is_bare_zero { b"0\n".to_vec() } else { self.line() });
    }

    fn line(&self) -> Vec<u8> {
        let Count { path, partition, records } = &self.current;
        match self.args.output.format {
            _ if *records == 0 => Vec::new(),
            Format::Json => {
                let origin = Origin::of(path, partition.as_ref());
                json::line(&MatchesLine { origin, records: *records })
            }
            Format::Text if !self.args.count => format!("{}\n", escape::path(path)).into(),
            // As grep does, it leaves out the name of the only file.
            Format::Text if self.args.input.paths == [path.as_path()] => {
                format!("{records}\n").into()
            }
            Format::Text => format!("{}:{records}\n", escape::path(path)).into(),
        }
    }
}
