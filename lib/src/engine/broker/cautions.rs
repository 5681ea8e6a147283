//! What is wrong with a partition that loads, and shows only once its broker is up.

use super::conditions::Conditions;
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::engine::log::{LogCursor, LogModel, newest_kraft_snapshot, served_segments};
use crate::format::PartitionState;

/// From this many producers on, a partition is reported if nearly all of them wrote only one batch.
const MANY_PRODUCERS: u64 = 1000;
/// From this many on, it is a warning. A broker keeps some hundred bytes of heap per producer and partition.
const TOO_MANY_PRODUCERS: u64 = 100_000;

/// `check` and `forecast` both report these.
pub(crate) fn findings(model: &LogModel<'_>, conditions: &Conditions<'_>) -> Vec<Finding> {
    if model.facts.partition.state() != PartitionState::Live {
        return Vec::new();
    }
    let findings =
        [snapshot_inside_a_batch(model), epoch_ahead(model, conditions), many_producers(model)];
    findings.into_iter().flatten().collect()
}

/// Reports a KRaft snapshot that ends inside a batch.
/// A node takes one between batches, and goes on from there.
fn snapshot_inside_a_batch(model: &LogModel<'_>) -> Option<Finding> {
    let snapshot = newest_kraft_snapshot(&model.facts.listing)?;
    if !model.faults.is_empty() {
        return None;
    }
    let end = snapshot.offset()?;
    let mut cursor = LogCursor::at_offset(&served_segments(&model.facts.listing).into(), end);
    let batch = cursor.next_batch()?;
    let offsets = batch.base_offset().filter(|&first| first < end)?..=batch.last_offset();
    let message =
        format!("the snapshot ends at {end}, inside the batch of {}", words::offsets(&offsets));
    let finding = Finding::new(Code::KRAFT_SNAPSHOT_MISALIGNED, snapshot.path(), message);
    Some(finding.with_offsets(offsets, true))
}

/// Reports a leader epoch above the metadata's. A broker learns of an epoch from its own metadata log before
/// it writes a batch in that epoch.
fn epoch_ahead(model: &LogModel<'_>, conditions: &Conditions<'_>) -> Option<Finding> {
    let (facts, knowledge) = (model.facts, conditions.knowledge);
    let is_settled = model.faults.is_empty()
        && !conditions.root.is_running
        && conditions.software.is_kraft == Some(true);
    if !is_settled || knowledge.own.is_none() {
        return None;
    }
    let topic = knowledge
        .newest?
        .topic_by_id(facts.topic_id()?)
        .filter(|it| Some(&*it.name) == facts.partition.topic())?;
    let known = topic.partitions.get(&facts.partition.number()?)?.leader_epoch;
    let mut ahead =
        facts.segments.iter().flat_map(|it| it.epochs()).filter(|run| run.epoch > known);
    let (last, first) = (ahead.clone().next_back()?, ahead.next()?);
    let message = format!(
        "the log has leader epoch {}, and the metadata has only reached {known}",
        last.epoch
    );
    let offsets = *first.first.offsets.start()..=*last.last.offsets.end();
    let finding = Finding::new(Code::LEADER_EPOCH_AHEAD, facts.partition.path(), message);
    Some(finding.with_offsets(offsets, true))
}

fn many_producers(model: &LogModel<'_>) -> Option<Finding> {
    let mut snapshots = model.facts.segments.iter().flat_map(|segment| &segment.snapshots);
    let newest = snapshots.rfind(|facts| facts.snapshot.get().is_some())?;
    let (all, once) = (newest.producers, newest.used_once);
    if all < MANY_PRODUCERS || once * 10 < all * 9 {
        return None;
    }
    let share = if once == all { "each".into() } else { format!("{once} of them") };
    let message = format!("the partition has {all} producers, {share} used once");
    let cap = if all < TOO_MANY_PRODUCERS { Impact::Harmless } else { Impact::Tolerable };
    Some(Finding::new(Code::MANY_PRODUCERS, newest.file().path(), message).at_most(cap))
}
