//! Runs the release binary beside its peers, interleaved, and prints ratios and peak memory.
//!
//! Only a ratio within one run means anything: absolute times move with the machine's mood.

mod contests;
mod data;
mod measure;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;

use crate::contests::{Contest, Goal};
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
}

fn main() -> io::Result<()> {
    let options = Options::parse();
    let kfsck = options.kfsck.clone().map_or_else(build_release, Ok)?;
    let data = Data::new(options.data.join(options.mebibytes.to_string()), options.mebibytes << 20);

    println!("| Work | Peer | kfsck ms | Peer ms | Result | Goal | kfsck CPU ms | Peak MiB |");
    println!("|---|---|--:|--:|---|---|--:|--:|");
    let is_wanted = |contest: &Contest| {
        options.names.is_empty() || options.names.iter().any(|name| contest.name.contains(name))
    };
    for contest in contests::all().into_iter().filter(is_wanted) {
        match run(&contest, &kfsck, &data, options.rounds) {
            Ok((ours, peer)) => print_row(&contest, ours, peer),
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

/// The medians of kfsck and of its peer. An untimed first round warms the cache.
fn run(
    contest: &Contest,
    kfsck: &Path,
    data: &Data,
    rounds: usize,
) -> io::Result<(Sample, Sample)> {
    let commands = (contest.commands)(data)?;
    let (mut ours, mut peer) = (Vec::new(), Vec::new());
    for _ in 0..=rounds.min(contest.max_rounds) {
        peer.push(measure::run(Command::new(&commands.peer[0]).args(&commands.peer[1..]))?);
        ours.push(measure::run(Command::new(kfsck).args(&commands.kfsck))?);
    }
    Ok((Sample::median(&ours[1..]), Sample::median(&peer[1..])))
}

fn print_row(contest: &Contest, ours: Sample, peer: Sample) {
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
    let peak = ours.peak_bytes as f64 / f64::from(1 << 20);
    println!(
        "| {} | {} | {ours_ms} | {peer_ms} | {result} | {goal} | {cpu_ms} | {peak:.1} |",
        contest.name, contest.peer
    );
}
