//! The plan for `leader-epoch-checkpoint`.
//!
//! The local batches tell their own epochs. Those of a tiered log's remote offsets have to come from
//! elsewhere, since a leader deletes the remote segments that the file does not lead to.

use std::ops::RangeInclusive;

use super::folder::Folder;
use super::item::SalvageKind;
use super::log::LogPlan;
use super::topic::TopicIdentity;
use crate::base::Offset;
use crate::engine::finding::words;
use crate::engine::log::Shutdown;
use crate::format::{EPOCH_CHECKPOINT, EpochHistory};

pub(super) fn plan(topic: &TopicIdentity<'_, '_>, log: &mut LogPlan, folder: &mut Folder) {
    let (facts, first_base) = (topic.facts, log.first_base());
    let path = facts.partition.path().join(EPOCH_CHECKPOINT);
    let mut origin = None;
    if let Some(remote) = topic.context.remote_offsets(facts.partition, log.start, first_base) {
        let Some(found) = with_remote_epochs(topic, &log.history, &remote) else {
            let message = format!(
                "{} in remote storage, and nothing at hand has their leader epochs. Without those, \
                 a leader deletes them. Add another replica, or a log dir with \
                 __remote_log_metadata, with `Salvage::plan`'s copies",
                words::offsets_are(&remote)
            );
            return folder.say(SalvageKind::Refused, &path, message);
        };
        (log.history, origin) = found;
    }

    let mut why = match facts.epoch_checkpoint.as_ref().map(|file| file.get()) {
        Some(Some(stored)) if log.history.rows() == stored.entries() => return folder.keep(&path),
        Some(Some(_)) => "its rows did not fit the log",
        Some(None) => "it was malformed",
        None if log.history.rows().is_empty() => return,
        None => "it was missing",
    }
    .to_owned();
    if let Some(origin) = origin {
        why += &format!(". The epochs of the remote offsets are from {origin}");
    }
    folder.put(&path, log.history.text());
    folder.rebuilt(&path, why);
    let knows_the_start = topic.root.knows_the_log_starts() || topic.config().is_tiered.is_some();
    if first_base > 0 && !knows_the_start && !facts.partition.is_metadata_log() {
        let message = "nothing at hand says whether the topic is tiered. If it is, do not use this \
            copy, whose leader would delete the remote segments: salvage the partition inside its log dir";
        folder.say(SalvageKind::Caution, &path, message);
    }
}

/// Puts the epochs of the `remote` offsets before `local`. Also names their source, unless that is the
/// partition's own checkpoint. `None` if nothing at hand has those epochs.
fn with_remote_epochs(
    topic: &TopicIdentity<'_, '_>,
    local: &EpochHistory,
    remote: &RangeInclusive<Offset>,
) -> Option<(EpochHistory, Option<String>)> {
    let (name, local_start) = (topic.name()?, remote.end() + 1);
    let remote_log = topic.context.remote_log(topic.id, name.number);
    let leads_to_all = |history: &EpochHistory| match remote_log {
        Some(log) => history.start().is_some() && log.out_of_reach(history, remote).is_none(),
        None => history.start().is_some_and(|start| start <= *remote.start()),
    };
    let join =
        |earlier: &EpochHistory| earlier.followed_by(local, local_start).filter(leads_to_all);

    let own = topic.facts.epoch_history();
    if leads_to_all(local) && local.start() == own.start() {
        return Some((local.clone(), None));
    }
    if let Some(history) = join(&own) {
        return Some((history, None));
    }
    if let Some(history) = remote_log.and_then(|log| join(&log.epochs(remote)?)) {
        return Some((history, Some("__remote_log_metadata".into())));
    }
    for copy in topic.copies.of_topic(name, topic.id) {
        // A copy that is behind, or of another history, does not know who led up to here.
        let theirs = copy.log.epoch_history();
        let epochs = theirs.epoch_at(local_start).zip(local.epoch_at(local_start));
        if copy.end.end_offset >= local_start
            && epochs.is_none_or(|(theirs, ours)| theirs == ours)
            && let Some(history) = join(&theirs)
        {
            return Some((history, Some(copy.partition.path().display().to_string())));
        }
    }
    // After a crash the log start can be out of date. The first remote offsets may then have expired,
    // so that no file has their epochs.
    let may_have_expired =
        topic.root.shutdown != Shutdown::Clean && remote_log.is_none() && *local == own;
    (may_have_expired && own.start().is_some()).then_some((own, None))
}
