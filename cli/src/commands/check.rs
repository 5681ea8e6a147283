//! `kfsck check`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use kfsck::{Check, Code, Depth, Finding};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::exit::{Failure, Status, Totals};
use crate::options::flags::{ConfigFiles, Input, Output};
use crate::options::{manifests, settings};
use crate::output::lines::{RunLine, SectionLine};
use crate::output::reporter::Reporter;
use crate::output::{json, report, units};

#[derive(Debug, Args)]
#[command(mut_arg("paths", settings::paths_or_config))]
pub struct CheckArgs {
    /// How far to look into each batch
    #[arg(long, value_enum, default_value_t)]
    pub depth: DepthArg,
    /// First hold the files against this manifest, made by `kfsck manifest`
    #[arg(long, value_name = "FILE", conflicts_with = "shard")]
    pub manifest: Option<PathBuf>,
    /// Exit with 1 on a warning too
    #[arg(long)]
    pub strict: bool,
    /// List the notes, which explain what looks odd and is fine
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub config: ConfigFiles,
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

#[skip_serializing_none]
#[derive(Serialize)]
struct Settings {
    depth: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    strict: bool,
    manifest: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    config: Vec<String>,
}

pub fn run(args: &CheckArgs) -> Result<Status, Failure> {
    let (inventory, input) = settings::configured(&args.input, &args.config)?;
    let manifest =
        args.manifest.as_ref().map(|path| manifests::open(path, &args.input)).transpose()?;
    let (resources, progress) = settings::resources(&args.input);
    let (depth, caveat) = match args.depth {
        DepthArg::Structure => (Depth::Structure, " (structure only: checksums were not verified)"),
        DepthArg::Checksums => (Depth::Checksums, " (checksums only: records were not decoded)"),
        DepthArg::Records => (Depth::Records, ""),
    };
    let mut reporter = Reporter::new(&args.output);
    if !args.verbose {
        reporter.hide_notes_but(&[
            Code::INDEX_UNVERIFIED,
            Code::REMOTE_METADATA_MISSING,
            Code::REMOTE_ORPHANS,
        ]);
    }
    let settings = Settings {
        depth: depth.to_string(),
        strict: args.strict,
        manifest: args.manifest.as_ref().map(json::path),
        config: args.config.files.iter().map(json::path).collect(),
    };
    reporter.line(&RunLine::new("check", &input, settings));

    let (mut totals, mut section, mut with_deleted_data) = (Totals::default(), None, 0);
    reporter.with_progress(1, &inventory, &progress, |reporter| {
        let mut print = |finding: Finding| {
            let order = finding.section();
            if args.input.shard.is_some() && section.replace(order) != Some(order) {
                reporter.line(&SectionLine { order });
            }
            with_deleted_data += u64::from(finding.code() == Code::DELETED_DATA);
            reporter.finding(&finding);
            reporter.flush()
        };
        if let Some(manifest) = &manifest {
            totals.add(&manifest.verify(&inventory, &resources, &mut print));
        }
        totals
            .add_with_start(&Check::new().depth(depth).resources(resources).run(&inventory, print));
    });

    let shard = args.input.shard.map(|shard| format!("shard {shard}: ")).unwrap_or_default();
    let against = args.manifest.as_ref().map_or("", |_| ", also against the manifest");
    let (coverage, verdict) =
        (report::coverage(&totals), reporter.verdict(report::NO_DAMAGE, &totals));
    let mut text = format!("{shard}{coverage}{against}{caveat}\n{verdict}\n");
    // Silence about replicas must not pass for agreement.
    if inventory.holds_replicas() {
        let command = report::command_on("compare", &input.paths);
        text += &format!("replicas were not compared: run {command}\n");
    }
    if with_deleted_data > 0 {
        let partitions = units::count(with_deleted_data, "partition");
        let command = report::command_on("undelete --dry-run", &input.paths);
        text +=
            &format!("deleted or stray records of {partitions} are still on disk: run {command}\n");
    }
    text += &report::start_warning(totals.start, &input.paths, reporter.painter);
    reporter.summary(&totals, &text);
    reporter.finish()?;
    Ok(totals.status(args.strict))
}
