//! The copies of one partition: which to believe, and the offsets that the cluster would report.
//!
//! Only the end of each copy is read, so this is quick on a log of any size.

use std::cmp::Reverse;
use std::sync::Arc;

use super::replay::metadata::topic::{Assignment, Topic};
use super::replay::source::ReplayProblem;
use crate::base::{Offset, Uuid};
use crate::engine::log::{
    Checkpointed, LogEnd, LogFiles, LogStart, RootFacts, Shutdown, TopicConfig, faults_among,
};
use crate::engine::run::Resources;
use crate::io::{LogDir, Partition};

pub(crate) struct Replicas<'a> {
    /// Never empty. The one to believe is first.
    copies: Vec<ReplicaEnd<'a>>,
    /// From the metadata log, if that knows this incarnation of the topic.
    pub(crate) assignment: Option<&'a Assignment>,
    is_tiered: Option<bool>,
}

pub(crate) struct ReplicaEnd<'a> {
    pub(crate) dir: &'a LogDir,
    pub(crate) partition: &'a Partition,
    pub(crate) topic_id: Option<Uuid>,
    pub(crate) end: LogEnd,
    pub(crate) shutdown: Shutdown,
    pub(crate) node_id: Option<i32>,
    first_base: Offset,
    checkpointed: Checkpointed,
    /// Its files, if a checkpoint or a snapshot says that it went further.
    short_log: Option<Arc<LogFiles>>,
}

impl<'a> ReplicaEnd<'a> {
    fn read(root: &RootFacts<'a>, partition: &'a Partition) -> Self {
        // A directory that cannot be listed counts as an empty log here. The survey reports the error.
        let log = LogFiles::as_context(root, partition);
        let end = LogEnd::of(&log);
        let is_short = log.durability.known_end() > Some(end.end_offset);
        ReplicaEnd {
            dir: root.dir,
            partition,
            topic_id: log.topic_id(),
            end,
            shutdown: log.durability.shutdown,
            node_id: log.node_id,
            first_base: log.first_base().unwrap_or(0),
            checkpointed: log.durability.checkpointed,
            short_log: is_short.then(|| Arc::new(log)),
        }
    }
}

impl<'a> Replicas<'a> {
    pub(super) fn read(
        directories: impl Iterator<Item = (&'a RootFacts<'a>, &'a Partition)>,
        topic: Option<&'a Topic>,
        number: i32,
        is_tiered: Option<bool>,
    ) -> Option<Self> {
        let mut copies: Vec<_> =
            directories.map(|(root, partition)| ReplicaEnd::read(root, partition)).collect();
        let assignment = topic.and_then(|topic| topic.partitions.get(&number));
        let is_other_topic =
            |copy: &ReplicaEnd<'_>| topic.is_some_and(|it| it.disowns(copy.topic_id));
        let leader = assignment.and_then(|assignment| assignment.leader);
        copies
            .sort_by_key(|copy| (is_other_topic(copy), Reverse(copy.end), copy.node_id != leader));

        let best = copies.first()?;
        let assignment = if is_other_topic(best) { None } else { assignment };
        let id = best.topic_id;
        copies.retain(|copy| copy.topic_id.zip(id).is_none_or(|(own, best)| own == best));
        Some(Replicas { copies, assignment, is_tiered })
    }

    /// The copy to believe: one of the topic's current incarnation if there is any, with the highest last
    /// leader epoch, and then the highest end offset.
    pub(crate) fn best(&self) -> &ReplicaEnd<'a> {
        &self.copies[0]
    }

    pub(crate) fn count(&self) -> usize {
        self.copies.len()
    }

    /// The losses by which any copy would reach further than the best one does.
    pub(crate) fn lost_ends(&self, config: TopicConfig) -> Vec<ReplayProblem> {
        let beyond = self.best().end.end_offset..=Offset::MAX;
        let logs = self.copies.iter().filter_map(|copy| copy.short_log.as_ref());
        let faults = logs
            .flat_map(|log| faults_among(log, beyond.clone(), &|_| config, &Resources::serial()));
        let problems = faults.filter_map(|read| ReplayProblem::of(&read.fault));
        problems
            .filter(|it| it.loss.as_ref().is_some_and(|loss| beyond.contains(loss.offsets.end())))
            .collect()
    }

    pub(crate) fn log_start(&self) -> LogStart {
        let ReplicaEnd { checkpointed, first_base, end, .. } = self.best();
        let row = checkpointed.log_start.map(|row| row.min(end.end_offset));
        LogStart::of(row, end.end_offset.min(*first_base), self.is_tiered)
    }

    /// The offset up to which consumers could read, if the files tell.
    ///
    /// A checkpoint is up to five seconds old after a crash. What every in-sync replica holds is
    /// committed too, so that counts when they are all at hand.
    pub(crate) fn high_watermark(&self) -> Option<Offset> {
        let best = self.best();
        let same_history =
            || self.copies.iter().filter(|copy| copy.end.leader_epoch == best.end.leader_epoch);
        let checkpointed = same_history().filter_map(|copy| copy.checkpointed.high_watermark).max();
        let held_by_all = self.assignment.and_then(|assignment| {
            if best.shutdown == Shutdown::Clean {
                return None;
            }
            let end_on = |&node: &i32| {
                Some(same_history().find(|copy| copy.node_id == Some(node))?.end.end_offset)
            };
            assignment.isr.iter().map(end_on).min()?
        });
        Some(checkpointed.max(held_by_all)?.clamp(self.log_start().local, best.end.end_offset))
    }

    /// Whether the metadata shows that the copy in `partition` lacks nothing that was committed.
    pub(crate) fn is_current(&self, partition: &Partition) -> bool {
        let copy = self.copies.iter().find(|copy| std::ptr::eq(copy.partition, partition));
        let Some((copy, assignment)) = copy.zip(self.assignment) else { return false };
        let is_at_hand = |&node: &i32| self.copies.iter().any(|copy| copy.node_id == Some(node));
        copy.end == self.best().end
            && (assignment.isr.iter().any(is_at_hand) || assignment.replicas.iter().all(is_at_hand))
    }
}
