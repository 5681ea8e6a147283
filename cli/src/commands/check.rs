//! `kfsck check`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use kfsck::{Check, Code, Depth, Finding, Inventory, Severity};

use crate::exit::{Failure, Status, Totals};
use crate::options::flags::{Format, Input, Output};
use crate::options::{manifests, settings};
use crate::output::finding::{self, TextFindings};
use crate::output::json::Text;
use crate::output::stdout::Stdout;
use crate::output::style::Painter;
use crate::output::{progress, report};

#[derive(Debug, Args)]
pub struct CheckArgs {
    /// How far to look into each batch
    #[arg(long, value_enum, default_value_t)]
    pub depth: DepthArg,
    /// First hold the files against this manifest, made by `kfsck manifest`
    #[arg(long, value_name = "FILE", conflicts_with = "shard")]
    pub manifest: Option<std::path::PathBuf>,
    /// Exit with 1 on a warning too
    #[arg(long)]
    pub strict: bool,
    /// List the notes, which explain what looks odd and is fine
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum DepthArg {
    /// Batch headers, indexes and the small files; no checksums
    Structure,
    /// Also every checksum
    Checksums,
    /// Also every compressed stream and every record
    #[default]
    Records,
}

pub fn run(args: &CheckArgs) -> Result<Status, Failure> {
    let inventory = settings::inventory(&args.input)?;
    let manifest =
        args.manifest.as_ref().map(|path| manifests::open(path, &args.input)).transpose()?;
    let (resources, progress) = settings::resources(&args.input);
    let depth = depth(args.depth);
    let painter = Painter::for_stdout(args.output.color);
    let mut text = TextFindings::new(painter);
    let mut stdout = Stdout::new();
    let mut hidden_notes = 0;
    let mut section = None;

    // The first line waits in the buffer, where it cannot fail.
    if args.output.format == Format::Json {
        let mut line = Vec::new();
        report::run_line(&mut line, "check", &args.input)
            .field("depth", Text(depth))
            .optional("strict", args.strict.then_some(true))
            .optional("manifest", args.manifest.as_ref());
        let _ = stdout.write(line);
    }
    let mut totals = Totals::default();
    let summary = progress::showing(!args.output.quiet, &inventory, &progress, |bar| {
        let mut print = |finding: Finding| {
            let mut rendered = Vec::new();
            match args.output.format {
                Format::Json => {
                    let is_new = section.replace(finding.section()) != Some(finding.section());
                    if is_new && args.input.shard.is_some() {
                        report::section_line(&mut rendered, finding.section());
                    }
                    finding::json(&mut rendered, &finding)
                }
                Format::Text if is_listed(&finding, args) => {
                    rendered = text.full(&finding).into_bytes()
                }
                Format::Text => hidden_notes += 1,
            }
            progress::print(bar, &mut stdout, &mut rendered)
        };
        if let Some(manifest) = &manifest {
            totals.add(&manifest.verify(&inventory, &resources, &mut print));
        }
        Check::new().depth(depth).resources(resources).run(&inventory, print)
    });

    totals.add_with_start(&summary);
    stdout.finish(match args.output.format {
        Format::Json => report::summary_line(&totals),
        Format::Text if args.output.quiet && !totals.was_stopped => Vec::new(),
        Format::Text => {
            let (coverage, verdict) =
                (report::coverage(&totals), report::verdict(&totals, hidden_notes, painter));
            let shard =
                args.input.shard.map(|shard| format!("shard {shard}: ")).unwrap_or_default();
            let against = args.manifest.as_ref().map_or("", |_| ", also against the manifest");
            let hint = replicas_hint(&inventory, &args.input.paths);
            let start = report::start_warning(totals.start, &args.input.paths, painter);
            format!("{shard}{coverage}{against}{}\n{verdict}\n{hint}{start}", caveat(depth))
                .into_bytes()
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

fn depth(depth: DepthArg) -> Depth {
    match depth {
        DepthArg::Structure => Depth::Structure,
        DepthArg::Checksums => Depth::Checksums,
        DepthArg::Records => Depth::Records,
    }
}

/// The last line of a check that met replicas, whose silence about them must not pass for agreement.
fn replicas_hint(inventory: &Inventory, paths: &[PathBuf]) -> String {
    if !inventory.holds_replicas() {
        return String::new();
    }
    format!("replicas were not compared: run {}\n", report::command_on("compare", paths))
}
