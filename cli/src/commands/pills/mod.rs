//! `kfsck pills`.

pub mod args;
mod lines;
mod text;

use std::path::PathBuf;

use kfsck::{Expected, GroupPosition, Pills, PillsOutput, Schema, SchemaRegistry};
use serde::Serialize;
use serde_with::skip_serializing_none;

use self::args::{Expect, PillsArgs};
use self::lines::{PillLine, PositionLine, ShapeLine};
use super::export::files;
use super::export::offsets_csv::Row;
use super::export::reset::{self, ExportLine};
use crate::exit::{Failure, Status, Totals};
use crate::options::settings;
use crate::options::with::With;
use crate::output::lines::RunLine;
use crate::output::reporter::Reporter;
use crate::output::style::{self, Painter};
use crate::output::{report, stdout, units};

#[skip_serializing_none]
#[derive(Serialize)]
struct Settings<'a> {
    group: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    strict: bool,
}

pub fn run(args: &PillsArgs) -> Result<Status, Failure> {
    let pills = configure(args)?;
    let registry = args.expectations.registry.as_ref();
    let reading = settings::reading(&args.input)?;
    let registry = registry.map(|path| reading.open([path])).transpose()?;
    let schemas = registry.as_ref().map(SchemaRegistry::from_inventory).transpose()?;
    let pills = pills.with(schemas, Pills::registry);
    let inventory = settings::inventory(&args.input)?;
    let inputs: Vec<_> = registry.iter().chain([&inventory]).collect();
    if let Some(path) = &args.export {
        files::admit(path, &inputs)?;
    }
    let (resources, progress) = settings::resources(&args.input);
    let mut reporter = Reporter::new(&args.output);
    let settings = Settings { group: args.group.as_deref(), strict: args.strict };
    reporter.line(&RunLine::new("pills", &args.input, settings));

    let (mut shapes, mut positions) = (Vec::new(), Vec::new());
    // For one group only a few batches are read.
    let passes = if args.group.is_some() { 0 } else { 1 };
    let summary = reporter.with_progress(passes, &inventory, &progress, |reporter| {
        pills.resources(resources).run(&inventory, |output| {
            match output {
                PillsOutput::Topic(shape) => {
                    reporter.line(&ShapeLine::of(&shape));
                    shapes.push(shape);
                }
                PillsOutput::Pill(pill) if reporter.is_json() => {
                    reporter.line(&PillLine::of(&pill))
                }
                PillsOutput::Pill(pill) => {
                    let text = text::pill(&mut reporter.findings, &pill);
                    reporter.text(text);
                }
                PillsOutput::Group(position) => positions.push(*position),
                _ => {}
            }
            reporter.flush()
        })
    })?;

    let mut totals = Totals::of(&summary);
    keep_worth_showing(&mut positions, args);
    totals.unchecked += u64::from(positions.iter().any(|position| position.end_offset().is_none()));
    let stuck = positions.iter().filter(|position| position.blocker().is_some()).count() as u64;
    let (rows, is_any_held_back) = moves(&positions, args.skip_readable);
    let has_rows = !rows.is_empty();
    let exported = match &args.export {
        Some(path) if !totals.was_stopped => files::write(path, &inputs, rows)?,
        _ => Vec::new(),
    };
    if args.export.is_some() && exported.is_empty() {
        stdout::say(match is_any_held_back {
            true => {
                "no file was written: each move may skip readable records, and needs --skip-readable"
            }
            false => "no group is to be moved, so no file was written",
        });
    }
    let painter = reporter.painter;
    if !args.output.quiet {
        reporter.text(text::shapes(&shapes, painter));
    }
    for position in &positions {
        reporter.line(&PositionLine::of(position));
        reporter.text(text::group(position, painter));
    }
    if has_rows && args.export.is_none() && !args.output.quiet {
        reporter.text(reset::HINT);
    }
    if is_any_held_back && (!args.output.quiet || !exported.is_empty()) {
        reporter.text(reset::HELD_BACK);
    }
    for file in &exported {
        reporter.line(&ExportLine::of(&file.path, &file.rows));
        reporter.text(reset::text(&file.path, &file.rows));
    }
    let verdict = verdict(&totals, &positions, stuck, args, painter);
    reporter.summary(&totals, &format!("{}\n{verdict}\n", report::coverage(&totals)));
    reporter.finish()?;
    Ok(if args.strict && stuck > 0 { Status::ErrorsFound } else { totals.status(args.strict) })
}

/// The rows to export, and whether a move was left out for want of `--skip-readable`.
fn moves(positions: &[GroupPosition], skips_readable: bool) -> (Vec<Row<'_>>, bool) {
    let (mut rows, mut is_any_held_back) = (Vec::new(), false);
    for position in positions {
        let Some(blocker) = position.blocker() else { continue };
        let Some(offset) = blocker.resume_offset() else { continue };
        if blocker.may_skip_readable() && !skips_readable {
            is_any_held_back = true;
            continue;
        }
        let (group, topic, partition) = (position.group(), position.topic(), position.partition());
        rows.push(Row { group, topic, partition, offset });
    }
    (rows, is_any_held_back)
}

fn configure(args: &PillsArgs) -> Result<Pills, Failure> {
    let given = &args.expectations;
    Ok(Pills::new()
        .with(expected(given.expect, &given.schema)?, Pills::expect_values)
        .with(expected(given.expect_key, &given.key_schema)?, Pills::expect_keys)
        .with(given.large_record, Pills::large_record_bytes)
        .with(given.large_batch, Pills::large_batch_bytes)
        .with(given.large_expanded, Pills::large_expanded_bytes)
        .with(args.poll_records, Pills::poll_records)
        .with(&args.group, Pills::group))
}

fn expected(format: Option<Expect>, schema: &Option<PathBuf>) -> Result<Option<Expected>, Failure> {
    if let Some(path) = schema {
        return Ok(Some(Expected::Schema(Schema::from_file(path)?.into())));
    }
    Ok(format.map(|format| match format {
        Expect::Json => Expected::Json,
        Expect::Utf8 => Expected::Utf8,
        Expect::Avro => Expected::Avro,
        Expect::Protobuf => Expected::Protobuf,
    }))
}

/// One group is shown in full, less what the filters left out. Of all groups, only the stuck are.
fn keep_worth_showing(positions: &mut Vec<GroupPosition>, args: &PillsArgs) {
    let was_seen = |position: &GroupPosition| position.end_offset().is_some();
    if args.group.is_none() {
        positions.retain(|position| position.blocker().is_some());
    } else if args.input.is_narrowed() && positions.iter().any(was_seen) {
        positions.retain(was_seen);
    }
}

fn verdict(
    totals: &Totals,
    positions: &[GroupPosition],
    stuck: u64,
    args: &PillsArgs,
    painter: Painter,
) -> String {
    let is_clean = totals.errors + totals.warnings == 0 && totals.is_complete();
    let mut parts = Vec::from_iter((!is_clean).then(|| report::verdict("", totals, 0, painter)));
    if stuck > 0 {
        let text = format!("{} at or near a blocker", units::count(stuck, "committed offset"));
        parts.push(painter.paint(style::WARNING, text));
    } else if is_clean {
        let is_done =
            |it: &GroupPosition| it.leftover().is_some() || it.end_offset() == Some(it.offset());
        let text = match args.group {
            Some(_)
                if positions.iter().any(|it| it.leftover().is_some())
                    && positions.iter().all(is_done) =>
            {
                "the group is not stuck: its lag holds no committed record"
            }
            Some(_) => {
                "the disk is clean where this group stands: look at the client or the network"
            }
            None => "no pills found",
        };
        parts.push(painter.paint(style::GOOD, text));
    }
    parts.join(", ")
}
