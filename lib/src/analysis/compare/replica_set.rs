//! The copies of one partition, and what is known of them so far.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::Path;

use itertools::Itertools;

use super::difference::{Difference, DifferenceKind};
use super::matching::CopyOrigin;
use super::outcome::Verdict;
use crate::base::{Offset, Offsets};
use crate::engine::cluster::{Context, Groups, Metadata};
use crate::engine::digest::{DigestedLog, Fingerprint, SpanCursor};
use crate::engine::finding::{Committed, Impact};
use crate::engine::log::TopicConfig;
use crate::engine::run::Progress;
use crate::format::{Decompressor, PartitionName};
use crate::io::TempSpace;

/// What is the same for every partition of a run.
#[derive(Clone, Copy)]
pub(super) struct RunContext<'a> {
    pub(super) is_strict: bool,
    pub(super) keeps_samples: bool,
    pub(super) progress: &'a Progress,
    pub(super) temp_space: &'a TempSpace,
}

/// Offsets that one copy lacks at an end of its log.
pub(super) struct Shortfall {
    pub(super) member: usize,
    /// The copy that holds the offsets.
    pub(super) holder: usize,
    pub(super) offsets: Offsets,
    pub(super) committed: Committed,
}

/// One copy.
pub(super) struct ComparedCopy<'a> {
    pub(super) origin: CopyOrigin<'a>,
    pub(super) print: Cow<'a, Fingerprint>,
    /// `None` when only a manifest is at hand.
    pub(super) log: Option<DigestedLog>,
    /// The first member that belongs to the same topic of this name.
    pub(super) incarnation: usize,
}

pub(super) struct ReplicaSet<'a> {
    pub(super) name: Option<PartitionName>,
    pub(super) members: Vec<ComparedCopy<'a>>,
    pub(super) differences: Vec<Difference>,
    pub(super) lags: Vec<Shortfall>,
    pub(super) setting: RunContext<'a>,
    /// The cluster that the copies lie in, if that is one.
    pub(super) context: Option<&'a dyn ClusterFacts>,
    is_compacted: OnceCell<Option<bool>>,
}

/// What a comparison asks of its cluster. It hides the lifetime of the inventory from every other type.
pub(super) trait ClusterFacts {
    fn metadata(&self) -> Option<&Metadata>;
    fn groups(&self) -> &Groups;
    fn config(&self, topic: &str) -> TopicConfig;
}

impl ClusterFacts for Context<'_> {
    fn metadata(&self) -> Option<&Metadata> {
        Context::metadata(self)
    }

    fn groups(&self) -> &Groups {
        Context::groups(self)
    }

    fn config(&self, topic: &str) -> TopicConfig {
        Context::config(self, topic, None)
    }
}

impl<'a> ReplicaSet<'a> {
    /// A set of the copies, with no differences found yet. `prints` are for the `origins` that have files.
    pub(super) fn new(
        name: Option<PartitionName>,
        origins: Vec<CopyOrigin<'a>>,
        prints: Vec<(DigestedLog, Fingerprint)>,
        setting: RunContext<'a>,
        context: Option<&'a dyn ClusterFacts>,
    ) -> Self {
        let (members, differences, lags, is_compacted) = Default::default();
        let mut set =
            ReplicaSet { name, members, differences, lags, setting, context, is_compacted };
        let mut prints = prints.into_iter();
        for origin in origins {
            let (log, print) = match origin.listed {
                Some(print) => (None, Cow::Borrowed(print)),
                None => {
                    let (log, print) = prints.next().expect("each log was fingerprinted");
                    (Some(log), Cow::Owned(print))
                }
            };
            let mut member = ComparedCopy { origin, print, log, incarnation: set.members.len() };
            let fits = |known: &&ComparedCopy<'_>| {
                let mut same =
                    set.members.iter().filter(|other| other.incarnation == known.incarnation);
                same.all(|other| set.may_be_one_topic(other, &member))
            };
            member.incarnation =
                set.members.iter().find(fits).map_or(member.incarnation, |m| m.incarnation);
            set.members.push(member);
        }
        set
    }

    /// Compares topic ids, or else cluster ids: old topics have no id, and all metadata logs have the same.
    fn may_be_one_topic(&self, one: &ComparedCopy<'_>, other: &ComparedCopy<'_>) -> bool {
        match (one.print.topic_id, other.print.topic_id) {
            (Some(one), Some(other)) if !self.is_raft_log() => one == other,
            _ => {
                let clusters = one.origin.cluster_id.as_ref().zip(other.origin.cluster_id.as_ref());
                clusters.is_none_or(|(one, other)| one == other)
            }
        }
    }

    pub(super) fn are_one_topic(&self, one: usize, other: usize) -> bool {
        self.members[one].incarnation == self.members[other].incarnation
    }

    /// The copies of `member`'s topic, itself included.
    pub(super) fn peers(&self, member: usize) -> impl Iterator<Item = usize> + Clone {
        (0..self.members.len()).filter(move |&peer| self.are_one_topic(member, peer))
    }

    pub(super) fn print(&self, member: usize) -> &Fingerprint {
        &self.members[member].print
    }

    pub(super) fn path(&self, member: usize) -> &Path {
        &self.members[member].origin.path
    }

    pub(super) fn is_remote(&self, member: usize) -> bool {
        self.members[member].origin.is_remote
    }

    /// The copy that reaches furthest in the newer history of a fork.
    pub(super) fn newest(&self, fork: &Difference) -> usize {
        fork.others.iter().copied().max_by_key(|&at| self.print(at).end).unwrap_or(fork.odd)
    }

    fn has_incarnations(&self) -> bool {
        self.members.iter().any(|member| member.incarnation != 0)
    }

    /// The incarnation that the cluster's metadata names, if there are several and it names one.
    pub(super) fn current_incarnation(&self) -> Option<usize> {
        if !self.has_incarnations() {
            return Some(0);
        }
        let id = self.context?.metadata()?.topic(&self.name.as_ref()?.topic)?.id;
        self.members.iter().find(|member| member.print.topic_id == Some(id)).map(|m| m.incarnation)
    }

    pub(super) fn is_raft_log(&self) -> bool {
        self.name.as_ref().is_some_and(PartitionName::is_metadata_log)
    }

    /// Whether the topic is compacted. One sign that it is outweighs all others. `None` if nothing tells.
    pub(super) fn is_compacted(&self) -> Option<bool> {
        *self.is_compacted.get_or_init(|| {
            let shown = self.members.iter().map(|member| member.print.is_compacted).max().flatten();
            let configured = match (&self.name, self.context) {
                _ if shown == Some(true) => None,
                (Some(name), Some(context)) => context.config(&name.topic).compacts,
                (Some(name), None) => TopicConfig::by_name(&name.topic).compacts,
                (None, _) => None,
            };
            shown.max(configured)
        })
    }

    pub(super) fn cursor(&self, member: usize, offsets: &Offsets) -> Option<SpanCursor<'_>> {
        let member = &self.members[member];
        Some(SpanCursor::new(member.log.as_ref()?, &member.print, offsets.clone()))
    }

    pub(super) fn decompressor(&self) -> Decompressor {
        let mut files =
            self.members.iter().flat_map(|member| &member.log).flat_map(|log| log.segments.iter());
        files.next().map_or_else(Decompressor::new, |it| Decompressor::with_limits(it.log.limits()))
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.setting.progress.is_cancelled()
    }

    /// Whether `offset` is committed. Any of the `witnesses` can prove it by its high watermark, but the
    /// answer is `No` only if `holder`, the copy that has the offset, has a high watermark.
    pub(super) fn committed(
        &self,
        offset: Offset,
        mut witnesses: impl Iterator<Item = usize>,
        holder: usize,
    ) -> Committed {
        let high_watermark = |member: usize| self.print(member).high_watermark;
        match witnesses.any(|it| Committed::at(offset, high_watermark(it)) == Committed::Yes) {
            true => Committed::Yes,
            false if high_watermark(holder).is_some() => Committed::No,
            false => Committed::Unknown,
        }
    }

    /// Where the copy ends. One whose last batches are at fault may claim offsets that never were.
    pub(super) fn credible_end(&self, member: usize) -> Offset {
        let print = self.print(member);
        let ends = self.members.iter().enumerate().filter(|&(at, _)| at != member);
        let end_of_others = ends.map(|(_, other)| other.print.end).max().unwrap_or(0);
        // The batches after one that claims too much look misnumbered, and are not compared.
        let has_misnumbered = print.faults.iter().any(|fault| fault.is_misnumbering);
        let reaches_the_end = |difference: &Difference| {
            matches!(
                difference.cause,
                DifferenceKind::Content | DifferenceKind::Missing | DifferenceKind::Undecodable
            ) && difference.blames(member)
                && (has_misnumbered || *difference.offsets.end() >= end_of_others - 1)
        };
        match self.differences.iter().any(reaches_the_end) {
            true => print.end.min(print.high_watermark.unwrap_or(0).max(end_of_others)),
            false => print.end,
        }
    }

    /// Whether another copy has batches in the first segments that this one has lost.
    fn has_lost_its_start(&self, member: usize) -> bool {
        let own = self.print(member);
        let first_batch =
            self.peers(member).filter_map(|it| Some(self.print(it).spans.first()?.first));
        first_batch.min().is_some_and(|first| own.hides(&(first..=own.start - 1)))
    }

    pub(super) fn is_damaged(&self, member: usize) -> bool {
        let mut own = self.differences.iter().filter(|difference| difference.odd == member);
        self.print(member).faults.iter().any(|fault| fault.impact == Impact::Proven)
            || own.any(|difference| difference.cause == DifferenceKind::Undecodable)
            || self.has_lost_its_start(member)
    }

    pub(super) fn is_unread(&self, member: usize) -> bool {
        self.print(member).faults.iter().any(|fault| fault.impact == Impact::Unchecked)
    }

    pub(super) fn verdict(&self) -> Verdict {
        let any_cause =
            |is: fn(DifferenceKind) -> bool| self.differences.iter().any(|d| is(d.cause));
        let mut all = 0..self.members.len();
        // The sum covers every batch, however the spans were cut.
        let sum = |member: &ComparedCopy<'_>| {
            member.print.spans.iter().fold(0, |sum: u64, span| sum.wrapping_add(span.digest))
        };
        let are_sound = self.members.iter().all(|member| member.print.faults.is_empty());
        if self.has_incarnations() {
            Verdict::OtherTopic
        } else if any_cause(DifferenceKind::is_divergence) {
            Verdict::Diverged
        } else if all.clone().any(|member| self.is_damaged(member)) {
            Verdict::Damaged
        } else if any_cause(DifferenceKind::is_doubt) || all.any(|member| self.is_unread(member)) {
            Verdict::Undecided
        } else if !self.lags.is_empty() || any_cause(DifferenceKind::is_fork) {
            Verdict::Lagging
        } else if are_sound && self.members.iter().map(sum).all_equal() {
            Verdict::Identical
        } else {
            Verdict::Equivalent
        }
    }
}
