//! Chooses which copy of a partition to replay, and records what was wrong with that copy.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Arc;

use super::reader::ReplayReader;
use crate::engine::finding::{Impact, Loss};
use crate::engine::log::{LogEnd, LogFault, LogFaultKind, LogFiles, RootFacts};
use crate::io::{Listing, Partition, Scope};

/// The copy of a partition that was replayed.
#[derive(Clone, Debug)]
pub(crate) struct ReplayedCopy {
    /// The partition directory.
    pub(crate) path: PathBuf,
    /// What may have kept records from the replay.
    pub(crate) problems: Vec<ReplayProblem>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ReplayProblem {
    pub(crate) kind: ProblemKind,
    pub(crate) path: PathBuf,
    pub(crate) loss: Option<Loss>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProblemKind {
    /// Damage, other than what a crash leaves.
    Damaged,
    /// A read failed, a limit was reached, or a codec or a message format is not supported.
    Unreadable,
    /// An intact record is malformed, or of a type or version newer than this library.
    Undecodable,
    /// The log skips or repeats offsets.
    Gap,
}

impl ReplayProblem {
    /// What a fault of the log means to a replay of its records, if anything.
    pub(crate) fn of(fault: &LogFault) -> Option<Self> {
        let kind = match fault.impact {
            _ if fault.is_misplacement() => ProblemKind::Gap,
            _ if !fault.may_hide_records() || fault.is_only_misframed() => return None,
            _ if matches!(fault.kind, LogFaultKind::ZeroTail) => return None,
            Impact::Unchecked => ProblemKind::Unreadable,
            _ if fault.is_gap() => ProblemKind::Gap,
            _ => ProblemKind::Damaged,
        };
        Some(ReplayProblem { kind, path: fault.path.clone(), loss: fault.loss.clone() })
    }
}

impl ReplayedCopy {
    /// Whether every record of the copy was replayed.
    pub(crate) fn is_complete(&self) -> bool {
        self.problems.is_empty()
    }
}

/// A live directory of a partition, with the root of its log dir.
pub(crate) type CopyInDir<'r, 'a> = (&'r RootFacts<'a>, &'a Partition);

/// The copies with their ends, the furthest first. One that cannot be listed has no end.
pub(super) fn ranked(copies: &[CopyInDir<'_, '_>]) -> Vec<(Option<LogEnd>, Arc<LogFiles>)> {
    let mut ranked = Vec::new();
    for &(root, partition) in copies {
        let log = LogFiles::list(root, &partition.with_scope(Scope::Everything));
        let end = log.as_ref().ok().map(LogEnd::of);
        let log = log.unwrap_or_else(|_| LogFiles::of(root, partition, Listing::default()));
        ranked.push((end, Arc::new(log)));
    }
    ranked.sort_by_key(|&(end, _)| Reverse(end));
    ranked
}

/// Replays the copy that reaches furthest. Among equals, it takes the first without a problem.
pub(super) fn replay_best<T>(
    copies: &[CopyInDir<'_, '_>],
    mut replay: impl FnMut(&Arc<LogFiles>, &mut ReplayReader) -> T,
) -> Option<(T, ReplayedCopy)> {
    let ranked = ranked(copies);
    let furthest = ranked.first()?.0;

    let mut first = None;
    for (end, log) in ranked.into_iter().take_while(|&(end, _)| end == furthest) {
        let mut reader = ReplayReader::default();
        if end.is_none() {
            reader.note(ProblemKind::Unreadable, log.path());
        }
        let state = replay(&log, &mut reader);
        let source = reader.into_replayed_copy(log.path());
        if source.is_complete() {
            return Some((state, source));
        }
        first.get_or_insert((state, source));
    }
    first
}
