//! `kfsck dump` on indexes, snapshots and text files.

use std::ops::ControlFlow;

use itertools::Itertools;
use kfsck::{DecodeErrorKind, FileKind, Inventory, KafkaFile, Partition};

use super::args::DumpArgs;
use super::entries::{self, Entry};
use crate::commands::records::filters::Isolation;
use crate::commands::records::printer::{Page, Printer};
use crate::exit::{Failure, Totals, refuse};
use crate::options::flags::Format;
use crate::output::json::Origin;
use crate::output::stdout;

/// The named files that hold no batches. Flags that mean nothing for them are refused.
pub fn files<'a>(
    inventory: &'a Inventory,
    args: &DumpArgs,
) -> Result<Vec<(KafkaFile, Option<&'a Partition>)>, Failure> {
    let mut files = inventory.named_files()?;
    files.retain(|(file, _)| !matches!(file.kind(), FileKind::Log | FileKind::KraftSnapshot));
    let filters = &args.filters;
    let record_flags = [
        ("--batches", args.batches),
        ("--hex", args.hex),
        ("--template", args.template.is_some()),
        ("--since", filters.since.is_some()),
        ("--until", filters.until.is_some()),
        ("--key", filters.key.is_some() || filters.key_hex.is_some()),
        ("--producer-id", filters.producer_id.is_some()),
        ("--position", filters.position.is_some()),
        ("--isolation", filters.isolation != Isolation::default()),
    ];
    match files.first().zip(record_flags.iter().find(|(_, is_given)| *is_given)) {
        Some(((file, _), (flag, _))) => refuse(format!(
            "{}: {flag} needs a segment, and this file holds no records",
            file.path().display()
        )),
        None => Ok(files),
    }
}

pub fn print(
    file: &KafkaFile,
    partition: Option<&Partition>,
    args: &DumpArgs,
    printer: &mut Printer<'_>,
    totals: &mut Totals,
) -> ControlFlow<()> {
    let mut complain = |reason: String, is_unchecked: bool| {
        stdout::say(reason);
        if is_unchecked {
            totals.warnings += 1;
            totals.unchecked += 1;
        } else {
            totals.errors += 1;
        }
    };
    let bytes = match file.read() {
        Ok(bytes) => bytes,
        Err(error) => {
            complain(error.to_string(), true);
            return ControlFlow::Continue(());
        }
    };
    let mut failure = None;
    let wanted = args.filters.offsets.clone().unwrap_or(i64::MIN..=i64::MAX);
    let is_wanted = |entry: &Entry| entry.offset().is_none_or(|offset| wanted.contains(&offset));
    let entries = entries::of(file, &bytes)
        .map_while(|entry| entry.map_err(|error| failure = Some(error)).ok())
        .filter(is_wanted);

    let mut page = Page::of(file, partition);
    let origin = Origin::of(file.path(), partition);
    let mut add = |entry: Entry| match args.output.format {
        Format::Json => page.push(|out, _| out.extend(entry.json(&origin))),
        Format::Text => page.push(|out, _| out.extend(entry.text().bytes())),
    };
    match args.filters.tail {
        Some(count) => entries.tail(count.try_into().unwrap_or(usize::MAX)).for_each(add),
        None => entries.for_each(&mut add),
    }
    printer.page(page)?;
    printer.stdout.flush()?;
    if let Some(error) = failure {
        complain(
            format!("{}: {error}", file.path().display()),
            error.kind() == DecodeErrorKind::Unsupported,
        );
    }
    totals.files += 1;
    totals.bytes += bytes.len() as u64;
    ControlFlow::Continue(())
}
