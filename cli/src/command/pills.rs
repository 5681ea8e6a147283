//! `kfsck pills`.

use std::path::PathBuf;

use kfsck::{Expected, GroupPosition, Pills, PillsOutput, Schema, Severity};

use crate::args::{Expect, Format, PillsArgs};
use crate::exit::{Failure, Status, Totals};
use crate::render::finding::TextFindings;
use crate::render::offsets_csv::{self, Row};
use crate::render::style::{self, Painter};
use crate::render::{pill, progress, report, reset, units};
use crate::settings;
use crate::stdout::{self, Stdout};

pub fn run(args: &PillsArgs) -> Result<Status, Failure> {
    if let Some(path) = args.export.as_ref().filter(|path| path.exists()) {
        return Err(Failure::Refused(format!("{}: exists, and is not replaced", path.display())));
    }
    let pills = configure(args)?;
    let inventory = settings::inventory(&args.input)?;
    let (resources, progress) = settings::resources(&args.input);
    let is_json = args.output.format == Format::Json;
    let painter = Painter::for_stdout(args.output.color);
    let mut text = TextFindings::new(painter);
    let mut stdout = Stdout::new();
    let (mut shapes, mut positions) = (Vec::new(), Vec::new());

    // The first line waits here, so that a run that is refused prints nothing.
    let mut out = Vec::new();
    if is_json {
        report::run_line(&mut out, "pills", &args.input).optional("group", args.group.as_ref());
    }
    let shows_progress = !args.output.quiet && args.group.is_none();
    let summary = progress::showing(shows_progress, &inventory, &progress, |bar| {
        pills.resources(resources).run(&inventory, |output| {
            match output {
                PillsOutput::Topic(shape) if is_json => pill::shape_json(&mut out, &shape),
                PillsOutput::Topic(shape) => shapes.push(shape),
                PillsOutput::Pill(found) if is_json => pill::json(&mut out, &found),
                PillsOutput::Pill(found) => out = pill::text(&mut text, &found).into_bytes(),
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
    let rows: Vec<_> = positions.iter().filter_map(reset_row).collect();
    let export = args.export.as_deref().filter(|_| !rows.is_empty());
    export.map_or(Ok(()), |path| offsets_csv::export(path, &rows))?;
    if is_json {
        positions.iter().for_each(|position| pill::group_json(&mut out, position));
        export.inspect(|path| reset::json(&mut out, path, &rows));
        out.extend(report::summary_line(&totals));
    } else {
        if !args.output.quiet {
            out.extend(pill::shapes_text(&shapes, painter).bytes());
        }
        out.extend(positions.iter().flat_map(|it| pill::group_text(it, painter).into_bytes()));
        match (export, &args.export) {
            (Some(path), _) => out.extend(reset::text(path, &rows).bytes()),
            (None, Some(_)) => {
                stdout::complain("kfsck: no group needs moving, so no file was written\n")
            }
            (None, None) if !rows.is_empty() && !args.output.quiet => {
                out.extend(reset::HINT.bytes())
            }
            (None, None) => {}
        }
        if !args.output.quiet || totals.was_stopped {
            let verdict = verdict(&totals, stuck, args, painter);
            out.extend(format!("{}\n{verdict}\n", report::coverage(&totals)).bytes());
        }
    }
    stdout.finish(out)?;
    Ok(if args.strict && stuck > 0 { Status::ErrorsFound } else { totals.status(args.strict) })
}

fn reset_row(position: &GroupPosition) -> Option<Row<'_>> {
    let offset = position.blocker()?.resume_offset()?;
    Some(Row {
        group: position.group(),
        topic: position.topic(),
        partition: position.partition(),
        offset,
    })
}

fn configure(args: &PillsArgs) -> Result<Pills, Failure> {
    let given = &args.expectations;
    let mut pills = Pills::new();
    pills = expected(given.expect, &given.schema)?.into_iter().fold(pills, Pills::expect_values);
    pills =
        expected(given.expect_key, &given.key_schema)?.into_iter().fold(pills, Pills::expect_keys);
    let registry =
        given.registry.as_deref().map(|path| settings::registry(path, &args.input)).transpose()?;
    pills = registry.into_iter().fold(pills, Pills::registry);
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
