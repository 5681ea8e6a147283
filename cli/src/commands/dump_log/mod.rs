//! `kfsck dump-log`. It exits with 0 or 1 and nothing else, as Kafka's tool does.

pub mod args;
pub mod text;

use std::ops::ControlFlow;
use std::path::Path;

use clap::CommandFactory;
use kfsck::__private::{DumpLogFile, DumpLogFinding};
use kfsck::FileKind;

use self::args::{DumpLogArgs, KAFKA_VERSION};
use self::text::batch::{self, RecordLines};
use self::text::entries;
use self::text::findings::Closing;
use crate::exit::{Failure, Status};
use crate::output::escape;
use crate::output::stdout::{self, Stdout};

pub fn run(args: Result<DumpLogArgs, clap::Error>) -> Status {
    match args.map(|args| dump_all(&args)) {
        Ok(Ok(status)) => return status,
        Ok(Err(failure)) => stdout::say(failure),
        // Even `--help` goes to standard error.
        Err(usage) => stdout::complain(&usage.to_string()),
    }
    Status::ErrorsFound
}

fn dump_all(args: &DumpLogArgs) -> Result<Status, Failure> {
    if args.version {
        return Stdout::new().finish(format!("{KAFKA_VERSION}\n")).map(|()| Status::Clean);
    }
    let Some(paths) = args.files() else {
        let help = DumpLogArgs::command().render_help();
        stdout::complain(&format!("Missing required argument \"[files]\"\n{help}"));
        return Ok(Status::ErrorsFound);
    };
    let contents = args.contents().map_err(Failure::Refused)?;
    if let Some(first) = args.ignored.first() {
        let first = escape::path(first.as_ref());
        stdout::complain(&format!("kfsck: ignoring {first}: separate files by commas\n"));
    }
    let records = RecordLines { has_metadata: !args.skip_record_metadata, contents };
    let mut dump = Dump {
        args,
        records: args.is_deep().then_some(records),
        stdout: Stdout::for_exact_bytes(),
        closing: Closing::default(),
        status: Status::Clean,
    };
    // `finish` tells a closed pipe from a full disk.
    let _ = paths.iter().try_for_each(|path| dump.file(path));
    dump.stdout.finish("")?;
    stdout::complain_exactly(&dump.closing.text());
    Ok(dump.status)
}

struct Dump<'a> {
    args: &'a DumpLogArgs,
    records: Option<RecordLines>,
    stdout: Stdout,
    closing: Closing,
    status: Status,
}

impl Dump<'_> {
    fn file(&mut self, path: &Path) -> ControlFlow<()> {
        self.stdout.write(format!("Dumping {}\n", path.display()))?;
        let Some(mut file) = DumpLogFile::new(path) else {
            return self.complain(&format!("Ignoring unknown file {}\n", path.display()));
        };
        match file.kind() {
            FileKind::Log | FileKind::KraftSnapshot => self.log(&mut file)?,
            _ => self.stdout.write(listing(&mut file, path, self.args))?,
        }
        if file.findings().iter().any(|finding| matches!(finding, DumpLogFinding::Failure(_))) {
            self.status = Status::ErrorsFound;
        }
        let now = self.closing.add(path, file.findings());
        self.stdout.write(now.stdout)?;
        self.complain(&now.stderr)
    }

    fn log(&mut self, file: &mut DumpLogFile) -> ControlFlow<()> {
        let mut heading = Vec::new();
        entries::log_heading(&mut heading, file);
        self.stdout.write(heading)?;
        let records = self.records;
        file.batches(
            self.args.max_bytes(),
            |page, batch| batch::push(page, batch, records),
            |page: &mut Vec<u8>| {
                self.stdout.write(&page)?;
                page.clear();
                ControlFlow::Continue(())
            },
        )
    }

    /// Keeps the two streams in order on a terminal.
    fn complain(&mut self, text: &str) -> ControlFlow<()> {
        if !text.is_empty() {
            self.stdout.flush()?;
            stdout::complain_exactly(text);
        }
        ControlFlow::Continue(())
    }
}

/// The lines of a file that holds no batches.
fn listing(file: &mut DumpLogFile, path: &Path, args: &DumpLogArgs) -> Vec<u8> {
    fn lines<Entry>(entries: &[Entry], push: fn(&mut Vec<u8>, &Entry)) -> Vec<u8> {
        let mut out = Vec::new();
        entries.iter().for_each(|entry| push(&mut out, entry));
        out
    }
    let verdict = |words| format!("{} {words}\n", path.display()).into_bytes();
    let entries = match file.kind() {
        FileKind::ProducerSnapshot => return lines(&file.producers(), entries::producer),
        FileKind::TransactionIndex => {
            return lines(&file.aborted_transactions(), entries::aborted_transaction);
        }
        _ if args.index_sanity_check || file.is_empty_index() => {
            return match file.check_sanity() {
                true if file.is_empty_index() => verdict("is empty."),
                true => verdict("passed sanity check."),
                false => Vec::new(),
            };
        }
        FileKind::TimeIndex => lines(&file.time_entries(), entries::time_entry),
        _ => {
            let max_batch_bytes = args.max_message_size.try_into().unwrap_or(0);
            lines(&file.offset_entries(max_batch_bytes), entries::offset_entry)
        }
    };
    if args.verify_index_only { Vec::new() } else { entries }
}
