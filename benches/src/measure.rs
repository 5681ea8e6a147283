//! Times one process, and asks GNU time for its processor time and peak memory.

use std::ffi::OsString;
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const NOT_FOUND: i32 = 127;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: u64,
}

impl Sample {
    pub fn peak_mebibytes(&self) -> f64 {
        self.peak_bytes as f64 / f64::from(1 << 20)
    }

    /// The median times, and the highest peak.
    pub fn median(samples: &[Sample]) -> Sample {
        let median = |time: fn(&Sample) -> Duration| {
            let mut times: Vec<_> = samples.iter().map(time).collect();
            times.sort();
            times[times.len() / 2]
        };
        Sample {
            wall: median(|sample| sample.wall),
            cpu: median(|sample| sample.cpu),
            peak_bytes: samples.iter().map(|sample| sample.peak_bytes).max().unwrap_or(0),
        }
    }
}

/// Runs `command` with its output discarded. Another exit status would make any time meaningless.
pub fn run(command: &[OsString], expected_status: i32) -> io::Result<Sample> {
    let name = command[0].to_string_lossy();
    let mut timed = Command::new("time");
    timed.args(["--format", "\n%U %S %M"]).args(command);

    let start = Instant::now();
    let spawned = timed.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let mut child =
        spawned.map_err(|error| io::Error::other(format!("GNU time is needed: {error}")))?;
    let mut report = String::new();
    child.stderr.take().expect("it was piped").read_to_string(&mut report)?;
    let status = child.wait()?;
    let wall = start.elapsed();

    let figures: Vec<f64> =
        report.lines().last().unwrap_or_default().split(' ').flat_map(str::parse).collect();
    match (status.code(), figures.as_slice()) {
        (Some(status), &[user, system, kibibytes]) if status == expected_status => Ok(Sample {
            wall,
            cpu: Duration::from_secs_f64(user + system),
            peak_bytes: kibibytes as u64 * 1024,
        }),
        (Some(NOT_FOUND), _) => {
            Err(io::Error::new(io::ErrorKind::NotFound, format!("{name} is not installed")))
        }
        _ => Err(io::Error::other(format!("{name} failed with {status}: {report}"))),
    }
}

/// The part of its processor time that a process spends on its first thread. That part cannot be
/// spread over more cores. Linux keeps both figures until the parent has waited.
pub fn first_threads_share(command: &[OsString]) -> io::Result<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let mut process = Command::new(&command[0]);
    let mut child =
        process.args(&command[1..]).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let read = |file: &str| std::fs::read_to_string(format!("/proc/{}/{file}", child.id()));
    let field =
        |text: &str, index| text.split(' ').nth(index).and_then(|it| it.parse::<f64>().ok());
    let status = loop {
        match read("stat")?.rsplit_once(") ") {
            Some((_, status)) if status.starts_with('Z') => break status.to_owned(),
            _ => std::thread::sleep(Duration::from_millis(20)),
        }
    };
    let first = field(&read("schedstat")?, 0).map(|nanoseconds| nanoseconds / 1e9);
    child.wait()?;
    let all = field(&status, 11).zip(field(&status, 12)).map(|(user, system)| user + system);
    let share = first.zip(all).map(|(first, ticks)| first / first.max(ticks / TICKS_PER_SECOND));
    share.ok_or_else(|| io::Error::other("/proc has another form than expected"))
}
