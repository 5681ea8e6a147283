//! The rows of the table: what kfsck does, against which peer, and with what goal.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use kfsck_testdata::minio::Minio;
use kfsck_testdata::{Codec, Plugin};

use crate::data::{self, Data, Shape};
use crate::object_store::{against_a_download, against_a_listing};
use crate::{disk, extremes, kafka_tool};

const PLAIN: Shape = Shape::Batched(Codec::None);
/// Each matches a few records.
const RARE_LITERAL: &str = r#"order_id":1234,"#;
const RARE_REGEX: &str = r"SKU-00012\d.,.quantity.:[19]";

/// The binary to measure, and the data to give it.
pub struct Bench {
    pub kfsck: PathBuf,
    pub data: Data,
    /// Started when a row first needs it.
    pub minio: OnceCell<Option<Minio>>,
}

pub struct Contest {
    pub name: String,
    pub peer: &'static str,
    pub goal: Goal,
    /// A slow peer gets fewer rounds.
    pub max_rounds: usize,
    /// The exit status that kfsck must give.
    pub status: i32,
    /// Generates the data when it is first needed.
    pub commands: Box<MakeCommands>,
}

type MakeCommands = dyn Fn(&Bench) -> io::Result<Commands>;

/// A program and its arguments.
pub type CommandLine = Vec<OsString>;

pub struct Commands {
    pub ours: CommandLine,
    pub peer: CommandLine,
    /// Runs before each of the two, and is not timed.
    pub before: Option<CommandLine>,
}

#[derive(Clone, Copy)]
pub enum Goal {
    AtMostTimes(f64),
    TimesFaster(f64),
    None,
}

pub fn all() -> Vec<Contest> {
    use Goal::{AtMostTimes, TimesFaster};
    let deep = "--deep-iteration --skip-record-metadata";
    let deep_check = |codec, times| {
        kafka_tool::against("check", deep, Shape::Batched(codec), TimesFaster(times))
    };
    let printing = |ours, goal| kafka_tool::against(ours, "--print-data-log", PLAIN, goal);
    vec![
        against_cat("check --depth checksums", PLAIN, Goal::None),
        against_cat("check --depth checksums", Shape::Single, AtMostTimes(1.5)),
        against_cat("check", PLAIN, AtMostTimes(1.0)),
        against_cat("check --mmap", PLAIN, Goal::None),
        against_cat("check", Shape::Single, AtMostTimes(2.0)),
        near_valid_headers(1 << 10, "1 KiB"),
        near_valid_headers(100 << 20, "100 MiB"),
        against_cat("check", Shape::Preallocated, Goal::None),
        cold_check(),
        small_partitions(),
        deep_check(Codec::Lz4, 8.0),
        deep_check(Codec::Snappy, 7.0),
        deep_check(Codec::Gzip, 6.0),
        deep_check(Codec::Zstd, 6.0),
        against_ripgrep("search -cF", "rg -acF", RARE_LITERAL, AtMostTimes(1.0)),
        against_ripgrep("search -c", "rg -ac", RARE_REGEX, Goal::None),
        against_cat("pills", PLAIN, AtMostTimes(4.0)),
        many_groups(),
        against_cmp(PLAIN, TimesFaster(3.5)),
        against_cmp(Shape::Single, TimesFaster(1.5)),
        triage(PLAIN, AtMostTimes(1.3)),
        triage(Shape::Single, Goal::None),
        printing("dump-log --print-data-log --files", TimesFaster(25.0)),
        printing("dump --format json", TimesFaster(12.0)),
        against_cat("dump", PLAIN, Goal::None),
        against_a_download(Plugin::Aiven, 0, AtMostTimes(1.25)),
        against_a_download(Plugin::Aiven, 30, AtMostTimes(2.0)),
        against_a_download(Plugin::AivenZstd(4 << 20), 0, Goal::None),
        against_a_listing(10_000),
        against_a_listing(100_000),
        disk::against_cat(PLAIN, AtMostTimes(2.0)),
        disk::against_cat(Shape::Single, Goal::None),
        against_cp(false),
        against_cp(true),
        record_walk(PLAIN, TimesFaster(3.0)),
        record_walk(Shape::Single, Goal::None),
    ]
}

impl Contest {
    pub fn new(
        name: String,
        peer: &'static str,
        goal: Goal,
        commands: impl Fn(&Bench) -> io::Result<Commands> + 'static,
    ) -> Self {
        Contest {
            name,
            peer,
            goal,
            max_rounds: usize::MAX,
            status: 0,
            commands: Box::new(commands),
        }
    }
}

impl Bench {
    pub fn minio(&self) -> io::Result<&Minio> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "minio and mc are not installed");
        self.minio.get_or_init(Minio::start).as_ref().ok_or_else(missing)
    }

    /// kfsck with the words of `line`, then `paths`.
    pub fn kfsck(
        &self,
        line: &str,
        paths: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> CommandLine {
        [vec![self.kfsck.clone().into()], command(line, paths)].concat()
    }
}

/// The words of `line`, then `paths`.
pub fn command(line: &str, paths: impl IntoIterator<Item = impl Into<OsString>>) -> CommandLine {
    line.split(' ').map(OsString::from).chain(paths.into_iter().map(Into::into)).collect()
}

fn against_cat(ours: &'static str, shape: Shape, goal: Goal) -> Contest {
    Contest::new(format!("`{ours}`, {shape}"), "`cat`", goal, move |bench| {
        let segment = bench.data.segment(shape)?;
        let ours = bench.kfsck(ours, [segment.partition]);
        Ok(Commands { ours, peer: command("cat", [segment.log]), before: None })
    })
}

fn triage(shape: Shape, goal: Goal) -> Contest {
    Contest::new(format!("`triage`, three replicas, {shape}"), "`check`", goal, move |bench| {
        let cluster = [bench.data.three_brokers(shape)?];
        // At time 0 nothing has expired.
        let (ours, peer) = (bench.kfsck("triage --at 0", &cluster), bench.kfsck("check", &cluster));
        Ok(Commands { ours, peer, before: None })
    })
}

fn near_valid_headers(claimed_bytes: usize, claim: &str) -> Contest {
    let name = format!("`check`, nothing but headers that each claim {claim}");
    let contest = Contest::new(name, "`cat`", Goal::AtMostTimes(20.0), move |bench| {
        let partition = extremes::near_valid(bench, claimed_bytes)?.join("orders-0");
        let peer = command("cat", [data::segment_file(&partition, 0, "log")]);
        Ok(Commands { ours: bench.kfsck("check", [partition]), peer, before: None })
    });
    Contest { max_rounds: 3, status: 1, ..contest }
}

fn many_groups() -> Contest {
    let (name, goal) = ("`pills`, 100,000 groups on 100 MiB".into(), Goal::AtMostTimes(2.0));
    Contest::new(name, "`describe groups`", goal, |bench| {
        let log_dir = [bench.data.groups(100_000, 1, 1)?];
        let (ours, peer) =
            (bench.kfsck("pills", &log_dir), bench.kfsck("describe groups", &log_dir));
        Ok(Commands { ours, peer, before: None })
    })
}

fn cold_check() -> Contest {
    Contest::new(format!("`check`, {PLAIN}, cold cache"), "`cat`", Goal::None, |bench| {
        let segment = bench.data.segment(PLAIN)?;
        let mut input = OsString::from("if=");
        input.push(&segment.log);
        Ok(Commands {
            ours: bench.kfsck("check", [segment.partition]),
            peer: command("cat", [segment.log]),
            before: Some(command("dd iflag=nocache count=0 status=none", [input])),
        })
    })
}

fn small_partitions() -> Contest {
    Contest::new("`check`, 10,000 small partitions".into(), "`find`, `cat`", Goal::None, |bench| {
        let log_dir = bench.data.small_partitions(10_000, 1)?;
        let cat_each = ["-type", "f", "-exec", "cat", "{}", "+"].map(OsString::from);
        let peer = [command("find", [&log_dir]), cat_each.into()].concat();
        Ok(Commands { ours: bench.kfsck("check", [log_dir]), peer, before: None })
    })
}

fn against_ripgrep(
    ours: &'static str,
    peer: &'static str,
    pattern: &'static str,
    goal: Goal,
) -> Contest {
    Contest::new(format!("`{ours}`, {PLAIN}"), "`rg`", goal, move |bench| {
        let segment = bench.data.segment(PLAIN)?;
        let ours = bench.kfsck(ours, [pattern.into(), segment.partition]);
        Ok(Commands { ours, peer: command(peer, [pattern.into(), segment.log]), before: None })
    })
}

fn against_cmp(shape: Shape, goal: Goal) -> Contest {
    Contest::new(format!("`compare`, two replicas, {shape}"), "`cmp`", goal, move |bench| {
        let (one, other) = (bench.data.segment(shape)?, bench.data.replica(shape)?);
        let ours = bench.kfsck("compare", [one.partition, other.partition]);
        Ok(Commands { ours, peer: command("cmp", [one.log, other.log]), before: None })
    })
}

/// With a hole, the segment is read once more, and a replica fills it.
fn against_cp(has_a_hole: bool) -> Contest {
    let name = format!("`salvage`, {PLAIN}{}", if has_a_hole { ", a hole filled" } else { "" });
    Contest::new(name, "`cp`, `sync`", Goal::AtMostTimes(2.0), move |bench| {
        let intact = bench.data.segment(PLAIN)?.partition;
        let source = if has_a_hole { bench.data.with_a_hole(PLAIN)? } else { intact.clone() };
        let folder = bench.data.folder("copies", |folder| std::fs::create_dir_all(folder))?;
        let copy = folder.join("orders-0");
        let shell = |script: &str, paths: &[&PathBuf]| {
            [command("sh -c", [script]), paths.iter().map(OsString::from).collect()].concat()
        };
        let paths =
            [source.as_os_str(), "--from".as_ref(), intact.as_ref(), "-o".as_ref(), copy.as_ref()];
        Ok(Commands {
            ours: bench.kfsck("salvage", paths),
            peer: shell(r#"cp -a "$0" "$1" && sync"#, &[&source, &copy]),
            before: Some(shell(r#"rm -rf "$0" "$0.quarantine" && sync"#, &[&copy])),
        })
    })
}

fn record_walk(shape: Shape, goal: Goal) -> Contest {
    Contest::new(format!("Library record walk, {shape}"), "kafka-protocol", goal, move |bench| {
        let (this, log) = (std::env::current_exe()?, bench.data.segment(shape)?.log);
        let walk = |library: &str| {
            vec![(&this).into(), "--walk-with".into(), library.into(), (&log).into()]
        };
        Ok(Commands { ours: walk("kfsck"), peer: walk("kafka-protocol"), before: None })
    })
}
