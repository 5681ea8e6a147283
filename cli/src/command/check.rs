//! `kfsck check`.

use std::ops::ControlFlow;

use kfsck::{Check, Code, Depth, Finding, Severity};

use crate::args::{CheckArgs, Format};
use crate::exit::{Failure, Status, Totals};
use crate::render::finding::{self, TextFindings};
use crate::render::json::Text;
use crate::render::style::Painter;
use crate::render::{progress, report};
use crate::settings;
use crate::stdout::Stdout;

pub fn run(args: &CheckArgs) -> Result<Status, Failure> {
    let inventory = settings::inventory(&args.input)?;
    let (resources, progress) = settings::resources(&args.input);
    let depth = settings::depth(args.depth);
    let painter = Painter::for_stdout(args.output.color);
    let mut text = TextFindings::new(painter);
    let mut stdout = Stdout::new();
    let mut hidden_notes = 0;

    // The first line waits in the buffer, where it cannot fail.
    if args.output.format == Format::Json {
        let mut line = Vec::new();
        report::run_line(&mut line, "check", &args.input).field("depth", Text(depth));
        let _ = stdout.write(line);
    }
    let summary = progress::showing(!args.output.quiet, &inventory, &progress, |bar| {
        Check::new().depth(depth).resources(resources).run(&inventory, |finding| {
            let mut rendered = Vec::new();
            match args.output.format {
                Format::Json => finding::json(&mut rendered, &finding),
                Format::Text if is_listed(&finding, args) => {
                    rendered = text.full(&finding).into_bytes()
                }
                Format::Text => {
                    hidden_notes += 1;
                    return ControlFlow::Continue(());
                }
            }
            bar.suspend(|| {
                stdout.write(rendered)?;
                stdout.flush()
            })
        })
    });

    let mut totals = Totals::default();
    totals.add(&summary);
    stdout.finish(match args.output.format {
        Format::Json => report::summary_line(&totals),
        Format::Text if args.output.quiet && !totals.was_stopped => Vec::new(),
        Format::Text => {
            let (coverage, verdict) =
                (report::coverage(&totals), report::verdict(&totals, hidden_notes, painter));
            format!("{coverage}{}\n{verdict}\n", caveat(depth)).into_bytes()
        }
    })?;
    Ok(totals.status(args.strict))
}

/// That an index had no log to be held against changes what "no damage" means, so it is never hidden.
fn is_listed(finding: &Finding, args: &CheckArgs) -> bool {
    finding.severity() > Severity::Note
        || args.verbose
        || (finding.code() == Code::INDEX_UNVERIFIED && !args.output.quiet)
}

fn caveat(depth: Depth) -> &'static str {
    match depth {
        Depth::Structure => " (structure only: checksums were not verified)",
        Depth::Checksums => " (checksums only: records were not decoded)",
        _ => "",
    }
}
