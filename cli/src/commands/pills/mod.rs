//! `kfsck pills`.

pub mod args;
pub mod text;

use std::path::PathBuf;

use kfsck::{Expected, GroupPosition, Pills, PillsOutput, Schema, SchemaRegistry, Severity};

use self::args::{Expect, PillsArgs};
use super::export::offsets_csv::Row;
use super::export::{files, reset};
use crate::exit::{Failure, Status, Totals};
use crate::options::flags::Format;
use crate::options::settings;
use crate::output::finding::TextFindings;
use crate::output::stdout::{self, Stdout};
use crate::output::style::{self, Painter};
use crate::output::{progress, report, units};

pub fn run(args: &PillsArgs) -> Result<Status, Failure> {
    let pills = configure(args)?;
    let registry = args.expectations.registry.as_ref();
    let registry = registry.map(|path| settings::reading(&args.input).open([path])).transpose()?;
    let schemas = registry.as_ref().map(SchemaRegistry::from_inventory).transpose()?;
    let pills = schemas.into_iter().fold(pills, Pills::registry);
    let inventory = settings::inventory(&args.input)?;
    let inputs: Vec<_> = registry.iter().chain([&inventory]).collect();
    if let Some(path) = &args.export {
        files::admit(path, &inputs)?;
    }
    let (resources, progress) = settings::resources(&args.input);
    let is_json = args.output.format == Format::Json;
    let painter = Painter::for_stdout(args.output.color);
    let mut text = TextFindings::new(painter);
    let mut stdout = Stdout::new();
    let (mut shapes, mut positions) = (Vec::new(), Vec::new());

    // The first line waits here, so that a run that is refused prints nothing.
    let mut out = Vec::new();
    if is_json {
        report::run_line(&mut out, "pills", &args.input)
            .optional("group", args.group.as_ref())
            .optional("strict", args.strict.then_some(true));
    }
    let shows_progress = !args.output.quiet && args.group.is_none();
    let summary = progress::showing(shows_progress, &inventory, &progress, |bar| {
        pills.resources(resources).run(&inventory, |output| {
            match output {
                PillsOutput::Topic(shape) if is_json => text::shape_json(&mut out, &shape),
                PillsOutput::Topic(shape) => shapes.push(shape),
                PillsOutput::Pill(found) if is_json => text::json(&mut out, &found),
                PillsOutput::Pill(found) => out = text::text(&mut text, &found).into_bytes(),
                PillsOutput::Group(position) => positions.push(*position),
                _ => {}
            }
            progress::print(bar, &mut stdout, &mut out)
        })
    })?;

    let mut totals = Totals::default();
    totals.add(&summary);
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
        stdout::complain(match is_any_held_back {
            true => {
                "kfsck: no file was written: each move may skip readable records, and needs --skip-readable\n"
            }
            false => "kfsck: no group is to be moved, so no file was written\n",
        });
    }
    if is_json {
        positions.iter().for_each(|position| text::group_json(&mut out, position));
        exported.iter().for_each(|file| reset::json(&mut out, &file.path, &file.rows));
        out.extend(report::summary_line(&totals));
    } else {
        if !args.output.quiet {
            out.extend(text::shapes_text(&shapes, painter).bytes());
        }
        out.extend(positions.iter().flat_map(|it| text::group_text(it, painter).into_bytes()));
        if has_rows && args.export.is_none() && !args.output.quiet {
            out.extend(reset::HINT.bytes());
        }
        if is_any_held_back && (!args.output.quiet || !exported.is_empty()) {
            out.extend(reset::HELD_BACK.bytes());
        }
        exported.iter().for_each(|file| out.extend(reset::text(&file.path, &file.rows).bytes()));
        if !args.output.quiet || totals.was_stopped {
            let verdict = verdict(&totals, stuck, args, painter);
            out.extend(format!("{}\n{verdict}\n", report::coverage(&totals)).bytes());
        }
    }
    stdout.finish(out)?;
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
    let mut pills = Pills::new();
    pills = expected(given.expect, &given.schema)?.into_iter().fold(pills, Pills::expect_values);
    pills =
        expected(given.expect_key, &given.key_schema)?.into_iter().fold(pills, Pills::expect_keys);
    pills = given.large_record.into_iter().fold(pills, Pills::large_record_bytes);
    pills = given.large_batch.into_iter().fold(pills, Pills::large_batch_bytes);
    pills = given.large_expanded.into_iter().fold(pills, Pills::large_expanded_bytes);
    pills = args.poll_records.into_iter().fold(pills, Pills::poll_records);
    Ok(args.group.iter().fold(pills, Pills::group))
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
    let is_narrowed = args.input.topic.is_some() || !args.input.partition.is_empty();
    if args.group.is_none() {
        positions.retain(|position| position.blocker().is_some());
    } else if is_narrowed && positions.iter().any(was_seen) {
        positions.retain(was_seen);
    }
}

fn verdict(totals: &Totals, stuck: u64, args: &PillsArgs, painter: Painter) -> String {
    let is_clean = totals.errors + totals.warnings == 0 && totals.is_complete();
    let mut parts = Vec::from_iter((!is_clean).then(|| report::verdict(totals, 0, painter)));
    if stuck > 0 {
        let text = format!("{} at or near a blocker", units::count(stuck, "committed offset"));
        parts.push(painter.paint(style::of(Severity::Warning), text));
    } else if is_clean {
        let text = match args.group {
            Some(_) => {
                "the disk is clean where this group stands: look at the client or the network"
            }
            None => "no pills found",
        };
        parts.push(painter.paint(style::GOOD, text));
    }
    parts.join(", ")
}
