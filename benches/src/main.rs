//! Runs the release binary beside its peers, interleaved, and prints ratios and peak memory.
//!
//! Only a ratio within one run means anything: absolute times move with the machine's mood.

mod contests;
mod data;
mod disk;
mod extremes;
mod kafka_tool;
mod measure;
mod object_store;
mod walk;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;

use crate::contests::{Bench, Contest, Goal};
use crate::data::Data;
use crate::measure::Sample;

#[derive(Debug, Parser)]
#[command(about = "Runs kfsck beside its peers")]
struct Options {
    /// Only the rows whose name contains one of these
    names: Vec<String>,
    /// Where the generated segments are kept between runs
    #[arg(long, default_value = "target/bench-data")]
    data: PathBuf,
    /// The size of each segment before compression, in MiB
    #[arg(long, default_value_t = 1024)]
    mebibytes: u64,
    /// How often each command runs. The median counts
    #[arg(long, default_value_t = 7)]
    rounds: usize,
    /// A binary to measure, in place of building the release one
    #[arg(long)]
    kfsck: Option<PathBuf>,
    /// Run the huge and the hostile inputs instead. They take about 20 GiB of disk
    #[arg(long)]
    extremes: bool,
    /// Be one side of the library's row, on the segment that is named
    #[arg(long, hide = true)]
    walk_with: Option<walk::Library>,
}

fn main() -> io::Result<()> {
    let options = Options::parse();
    if let Some(library) = options.walk_with {
        return walk::run(library, Path::new(&options.names.concat()));
    }
    let bench = Bench {
        kfsck: options.kfsck.clone().map_or_else(build_release, Ok)?,
        minio: Default::default(),
        data: Data::new(options.data.join(options.mebibytes.to_string()), options.mebibytes << 20),
    };
    let is_wanted =
        |row: &str| options.names.is_empty() || options.names.iter().any(|name| row.contains(name));
    if options.extremes {
        return extremes::run(&bench, is_wanted);
    }

    println!(
        "| Work | Peer | kfsck ms | Peer ms | Result | Goal | kfsck CPU ms | On one thread | Peak MiB |"
    );
    println!("|---|---|--:|--:|---|---|--:|--:|--:|");
    for contest in contests::all().into_iter().filter(|contest| is_wanted(&contest.name)) {
        match run(&contest, &bench, options.rounds) {
            Ok((ours, peer, share)) => print_row(&contest, ours, peer, share),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                eprintln!("skipped {}: {error}", contest.name)
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn build_release() -> io::Result<PathBuf> {
    if !Command::new(env!("CARGO"))
        .args(["build", "--release", "--package", "kfsck-cli"])
        .status()?
        .success()
    {
        return Err(io::Error::other("the release build failed"));
    }
    // This program runs from a profile's folder in the same target directory.
    let this = std::env::current_exe()?;
    Ok(this.parent().unwrap_or(Path::new(".")).with_file_name("release").join("kfsck"))
}

/// The medians of kfsck and of its peer, and the share of kfsck's first thread. An untimed first round warms the cache.
fn run(contest: &Contest, bench: &Bench, rounds: usize) -> io::Result<(Sample, Sample, f64)> {
    let commands = (contest.commands)(bench)?;
    let (mut ours, mut peer) = (Vec::new(), Vec::new());
    for _ in 0..=rounds.min(contest.max_rounds) {
        for (command, status, samples) in
            [(&commands.peer, 0, &mut peer), (&commands.ours, contest.status, &mut ours)]
        {
            commands.before.iter().try_for_each(|before| measure::run(before, 0).map(drop))?;
            samples.push(measure::run(command, status)?);
        }
    }
    commands.before.iter().try_for_each(|before| measure::run(before, 0).map(drop))?;
    let share = measure::first_threads_share(&commands.ours)?;
    Ok((Sample::median(&ours[1..]), Sample::median(&peer[1..]), share))
}

fn print_row(contest: &Contest, ours: Sample, peer: Sample, share: f64) {
    let ratio = ours.wall.as_secs_f64() / peer.wall.as_secs_f64();
    let verdict = |is_met: bool| if is_met { "" } else { " (missed)" };
    let (result, goal) = match contest.goal {
        Goal::AtMostTimes(most) => {
            (format!("{ratio:.2}x the time"), format!("{most}x{}", verdict(ratio <= most)))
        }
        Goal::TimesFaster(least) => (
            format!("{:.1}x as fast", 1.0 / ratio),
            format!("{least}x{}", verdict(1.0 / ratio >= least)),
        ),
        Goal::None => (format!("{ratio:.2}x the time"), String::new()),
    };
    let [ours_ms, peer_ms, cpu_ms] = [ours.wall, peer.wall, ours.cpu].map(|time| time.as_millis());
    let peak = ours.peak_mebibytes();
    println!(
        "| {} | {} | {ours_ms} | {peer_ms} | {result} | {goal} | {cpu_ms} | {:.1}% | {peak:.1} |",
        contest.name,
        contest.peer,
        100.0 * share
    );
}
