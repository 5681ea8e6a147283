//! What a broker's disk shows of a tiered partition's remote offsets.

use std::path::Path;

use super::Context;
use super::replay::remote::{self, RemoteLogs};
use crate::base::{Offset, Offsets, Uuid, overlap};
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::engine::log::{LogFiles, LogStart, PartitionFacts, RemoteLog, RootFacts, Shutdown};
use crate::format::EPOCH_CHECKPOINT;
use crate::io::Partition;

impl Context<'_> {
    /// The offsets of `partition` that only remote storage holds. `row` is its checkpointed log start.
    pub(crate) fn remote_offsets(
        &self,
        partition: &Partition,
        row: Option<Offset>,
        first_base: Offset,
    ) -> Option<Offsets> {
        let name = partition.live_name()?;
        // Most logs would have no remote offsets even if tiered, and then the metadata need not be loaded.
        LogStart::of(row, first_base, Some(true)).remote()?;
        LogStart::of(row, first_base, self.is_tiered(&name.topic)).remote()
    }

    /// The finding for those of the `wanted` offsets that only remote storage holds, if `log` lacks its uploads.
    pub(crate) fn remote_part(&self, log: &LogFiles, wanted: &Offsets) -> Option<Finding> {
        if !log.is_whole() || log.has_a_bucket {
            return None;
        }
        let first_base = log.first_base().filter(|base| wanted.start() < base)?;
        let remote =
            self.remote_offsets(&log.partition, log.durability.checkpointed.log_start, first_base)?;
        let bucket = self.bucket_that_lacks(&log.partition, log.topic_id());
        Some(without_uploads(&log.partition, overlap(wanted, &remote)?, bucket))
    }

    /// The partition's remote segments, if `__remote_log_metadata` is at hand and knows of any.
    pub(crate) fn remote_log(&self, topic_id: Option<Uuid>, number: i32) -> Option<&RemoteLog> {
        self.remote_logs().by_partition.get(&(topic_id?, number))
    }

    pub(super) fn remote_logs(&self) -> &RemoteLogs {
        self.remote_logs.get_or_init(|| remote::load(&self.cluster, self.metadata()))
    }

    /// The finding for a `leader-epoch-checkpoint` by which a leader would not find all `remote` offsets.
    pub(crate) fn remote_epochs_missing(
        &self,
        root: &RootFacts<'_>,
        facts: &PartitionFacts<'_>,
        remote: &Offsets,
    ) -> Option<Finding> {
        let name = facts.partition.name.as_ref()?;
        // A file that does not parse has a finding of its own.
        if facts.epoch_checkpoint.as_ref().is_some_and(|file| file.get().is_none()) {
            return None;
        }
        let history = facts.epoch_history();
        let (offsets, detail) =
            match (self.remote_log(facts.topic_id(), name.number), history.start()) {
                (_, None) if facts.epoch_checkpoint.is_none() => {
                    (remote.clone(), "the file does not exist".to_owned())
                }
                (_, None) => (remote.clone(), "it has no usable rows".to_owned()),
                (Some(log), _) => (
                    log.out_of_reach(&history, remote)?,
                    "__remote_log_metadata has them in epochs that the file does not give them"
                        .to_owned(),
                ),
                (None, Some(first)) if first > *remote.start() => (
                    *remote.start()..=(first - 1).min(*remote.end()),
                    format!("its first row is for offset {first}"),
                ),
                (None, Some(_)) => return None,
            };
        // After a crash the checkpointed log start can be a minute old. Retention may since have deleted
        // these offsets, and their epochs from the file.
        let may_have_expired = root.shutdown != Shutdown::Clean
            && history.start().is_some_and(|first| first > *offsets.end());
        if may_have_expired && self.is_tiered(&name.topic).is_none() && *remote.start() > 0 {
            return None;
        }
        let message = format!("a leader would delete the remote {}", words::offsets(&offsets));
        let path = facts.partition.path().join(EPOCH_CHECKPOINT);
        let finding = Finding::new(Code::REMOTE_EPOCHS_MISSING, &path, message)
            .with_detail(detail)
            .with_offsets(offsets, true);
        Some(if may_have_expired { finding.at_most(Impact::Likely) } else { finding })
    }
}

/// The finding for remote offsets that a command was asked about, and has no uploads for. They are missing if
/// they should be in `bucket`, and otherwise not checked.
pub(crate) fn without_uploads(
    partition: &Partition,
    offsets: Offsets,
    bucket: Option<&Path>,
) -> Finding {
    if let Some(bucket) = bucket {
        return not_in_bucket(partition, offsets, bucket);
    }
    let message = format!("{} in remote storage, and not checked", words::offsets_are(&offsets));
    Finding::new(Code::REMOTE_NOT_CHECKED, partition.path(), message)
        .with_offsets(offsets, true)
        .in_partition(partition)
}

/// The finding for the remote offsets of a partition of which the cluster's `bucket` has nothing.
pub(crate) fn not_in_bucket(partition: &Partition, offsets: Offsets, bucket: &Path) -> Finding {
    let detail = format!("{} has no object of this partition", bucket.display());
    missing(partition.path(), offsets).with_detail(detail).in_partition(partition)
}

/// The finding for offsets that should be in a bucket, and are not.
pub(crate) fn missing(path: &Path, offsets: Offsets) -> Finding {
    let message = format!("{} in no remote segment", words::offsets_are(&offsets));
    let mut finding =
        Finding::new(Code::REMOTE_OFFSETS_MISSING, path, message).with_offsets(offsets, true);
    finding.problem.hides_records = true;
    finding
}
