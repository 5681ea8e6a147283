//! The rows of the table: what kfsck does, against which peer, and with what goal.

use std::ffi::OsString;
use std::io;

use kfsck_testdata::Codec;

use crate::data::{Data, Shape};

pub struct Contest {
    pub name: String,
    pub peer: &'static str,
    pub goal: Goal,
    /// A slow peer gets fewer rounds.
    pub max_rounds: usize,
    /// Generates the data when it is first needed.
    pub commands: Box<MakeCommands>,
}

type MakeCommands = dyn Fn(&Data) -> io::Result<Commands>;

pub struct Commands {
    /// The arguments for kfsck.
    pub kfsck: Vec<OsString>,
    /// The peer's program and its arguments.
    pub peer: Vec<OsString>,
}

#[derive(Clone, Copy)]
pub enum Goal {
    AtMostTimes(f64),
    TimesFaster(f64),
    None,
}

pub fn all() -> Vec<Contest> {
    let plain = Shape::Batched(Codec::None);
    let mut contests = vec![
        against_cat("check --depth checksums", plain, Goal::AtMostTimes(1.5)),
        against_cat("check", plain, Goal::AtMostTimes(2.0)),
        against_cat("check --mmap", plain, Goal::None),
        against_cat("check --depth checksums", Shape::Single, Goal::None),
        against_cat("check", Shape::Single, Goal::None),
        against_cat("check", Shape::Preallocated, Goal::None),
    ];
    let codecs = [Codec::Lz4, Codec::Snappy, Codec::Gzip, Codec::Zstd];
    contests.extend(codecs.map(|codec| against_cat("check", Shape::Batched(codec), Goal::None)));
    contests.push(against_cat("dump", plain, Goal::None));
    contests.push(against_cat("dump --format json", plain, Goal::None));
    contests.push(crate::kafka_tool::dump_log(plain));
    contests.push(against_cmp(plain, Goal::TimesFaster(2.5)));
    contests.push(against_cmp(Shape::Single, Goal::None));
    contests.push(against_ripgrep("search -cF", "rg -acF", RARE_LITERAL, Goal::AtMostTimes(1.5)));
    contests.push(against_ripgrep("search -c", "rg -ac", RARE_REGEX, Goal::None));
    contests.push(against_cat("pills", plain, Goal::AtMostTimes(10.0)));
    contests
}

/// Each matches a few records.
const RARE_LITERAL: &str = r#"order_id":1234,"#;
const RARE_REGEX: &str = r"SKU-00012\d.,.quantity.:[19]";

fn against_ripgrep(
    ours: &'static str,
    peer: &'static str,
    pattern: &'static str,
    goal: Goal,
) -> Contest {
    let shape = Shape::Batched(Codec::None);
    Contest {
        name: format!("`{ours}`, {shape}"),
        peer: "`rg`",
        goal,
        max_rounds: usize::MAX,
        commands: Box::new(move |data| {
            let segment = data.segment(shape)?;
            Ok(Commands {
                kfsck: command(ours, [pattern.into(), segment.partition]),
                peer: command(peer, [pattern.into(), segment.log]),
            })
        }),
    }
}

fn against_cat(arguments: &'static str, shape: Shape, goal: Goal) -> Contest {
    Contest {
        name: format!("`{arguments}`, {shape}"),
        peer: "`cat`",
        goal,
        max_rounds: usize::MAX,
        commands: Box::new(move |data| {
            let segment = data.segment(shape)?;
            Ok(Commands {
                kfsck: command(arguments, [segment.partition]),
                peer: command("cat", [segment.log]),
            })
        }),
    }
}

fn against_cmp(shape: Shape, goal: Goal) -> Contest {
    Contest {
        name: format!("`compare`, two replicas, {shape}"),
        peer: "`cmp`",
        goal,
        max_rounds: usize::MAX,
        commands: Box::new(move |data| {
            let (one, other) = (data.segment(shape)?, data.replica(shape)?);
            Ok(Commands {
                kfsck: command("compare", [one.partition, other.partition]),
                peer: command("cmp", [one.log, other.log]),
            })
        }),
    }
}

/// The words of `line`, then `paths`.
pub fn command(line: &str, paths: impl IntoIterator<Item = impl Into<OsString>>) -> Vec<OsString> {
    line.split(' ').map(OsString::from).chain(paths.into_iter().map(Into::into)).collect()
}
