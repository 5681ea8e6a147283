//! Verdicts on `leader-epoch-checkpoint`.

use super::files::unusable;
use super::partition::PartitionCheck;
use crate::base::Offsets;
use crate::engine::cluster::{Context, tiered};
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::engine::log::{EpochMismatch, LogModel, Parsed, PartitionFacts};
use crate::format::{EPOCH_CHECKPOINT, EpochCheckpoint, EpochEntry, EpochHistory};

pub(super) fn check(check: &mut PartitionCheck<'_>, context: Option<&Context<'_>>) {
    let (facts, model) = (check.facts, check.model);
    check.report(facts.epoch_checkpoint.as_ref().and_then(|file| verdict(model, file)));
    let is_tiered = context.is_some_and(|context| check_remote(check, context));
    let has_epochs = facts.segments.iter().any(|segment| segment.epochs().next().is_some());
    if facts.epoch_checkpoint.is_none()
        && has_epochs
        && !is_tiered
        && check.is_partition_directory()
    {
        let path = facts.partition.path().join(EPOCH_CHECKPOINT);
        let message = "the batches carry leader epochs, and no file lists them";
        let cap = if model.durability.is_clean() { Impact::Tolerable } else { Impact::Harmless };
        check.report(Finding::new(Code::EPOCH_CHECKPOINT_MISSING, &path, message).at_most(cap));
    }
}

fn verdict(model: &LogModel<'_>, checkpoint: &Parsed<EpochCheckpoint>) -> Option<Finding> {
    let mismatch =
        |message| Finding::new(Code::EPOCH_CHECKPOINT_MISMATCH, checkpoint.file.path(), message);
    let rows = match &checkpoint.content {
        Ok(content) => content.entries(),
        Err(why) => return Some(unusable(Code::EPOCH_CHECKPOINT_MALFORMED, &checkpoint.file, why)),
    };
    if let Some(EpochEntry { epoch, .. }) = EpochHistory::first_disorder(rows) {
        let message = format!("the row for epoch {epoch} does not rise above the one before");
        return Some(mismatch(message));
    }
    let EpochMismatch { offset, stored, recorded, may_be_unflushed } = model.epoch_mismatch?;
    let message =
        format!("it puts offset {offset} in epoch {recorded}, and the batch there says {stored}");
    let cap = if may_be_unflushed { Impact::Harmless } else { Impact::Tolerable };
    Some(mismatch(message).at_most(cap))
}

/// Holds the checkpoint against the offsets in remote storage, and says whether there are any.
fn check_remote(check: &mut PartitionCheck<'_>, context: &Context<'_>) -> bool {
    let facts = check.facts;
    let remote = facts.segments.first().and_then(|first| {
        context.remote_offsets(
            facts.partition,
            check.model.durability.checkpointed.log_start,
            first.base(),
        )
    });
    let Some(remote) = remote else { return false };
    if !facts.partition.scope.is_everything() {
        return false;
    }
    if context.buckets.of(facts.partition, facts.topic_id()).is_none() {
        check.report(without_uploads(facts, context, remote.clone()));
    }
    if let Some(finding) = context.remote_epochs_missing(check.root, facts, &remote) {
        check.report(finding);
    } else if let Some(file) = facts.epoch_checkpoint.as_ref().filter(|file| file.get().is_none())
        && let Some(malformed) = check.alarm_at(file.file.path(), None)
    {
        let remote = words::offsets(&remote);
        malformed
            .add_remark(format!("without this file, a leader would delete the remote {remote}"));
    }
    true
}

/// The finding for remote offsets of a partition that has no uploads among the paths. Unless they are
/// missing, it is only a note, since nobody has asked for their records.
fn without_uploads(facts: &PartitionFacts<'_>, context: &Context<'_>, remote: Offsets) -> Finding {
    let path = facts.partition.path();
    if let Some(bucket) = context.bucket_that_lacks(facts.partition, facts.topic_id()) {
        return tiered::not_in_bucket(facts.partition, remote, bucket);
    }
    let message = format!("{} in remote storage, and not checked", words::offsets_are(&remote));
    Finding::new(Code::OFFSETS_REMOTE, path, message).with_offsets(remote, true)
}
