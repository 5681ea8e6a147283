//! The segments that a broker has deleted or set aside, and that are still on its disk.

use crate::engine::finding::{Code, Finding, quoted, quoted_path, words};
use crate::format::{FileKind, FileState, InternalTopic, PartitionState};
use crate::io::{KafkaFile, Listing, Partition, or_current};

/// The `.deleted` segments, but for those that the cleaner has replaced.
pub(crate) fn expired_segments<'l>(
    partition: &Partition,
    listing: &'l Listing,
) -> Vec<&'l KafkaFile> {
    let first_base = listing.live(FileKind::Log).next().and_then(KafkaFile::offset);
    let is_expired = |file: &&KafkaFile| {
        (file.kind(), file.state()) == (FileKind::Log, FileState::Deleted)
            && (partition.is_set_aside() || first_base.is_none() || file.offset() < first_base)
    };
    listing.files.iter().filter(is_expired).collect()
}

/// The expired and set-aside segments that hold records. Kafka's internal topics are left out.
pub(crate) fn deleted_segments<'l>(
    partition: &Partition,
    listing: &'l Listing,
) -> Vec<&'l KafkaFile> {
    if partition.topic().is_none_or(|topic| InternalTopic::from_name(topic).is_some()) {
        return Vec::new();
    }
    let mut segments = expired_segments(partition, listing);
    if partition.is_set_aside() {
        segments.extend(listing.live(FileKind::Log));
    }
    segments.retain(|file| file.size() > 0);
    segments
}

/// The note that a partition directory has such segments.
pub(crate) fn deleted_data(partition: &Partition, listing: &Listing) -> Option<Finding> {
    let bytes: u64 = deleted_segments(partition, listing).iter().map(|file| file.size()).sum();
    if bytes == 0 || !partition.scope.is_everything() {
        return None;
    }
    let topic = partition.topic()?;
    let kind = if partition.state() == PartitionState::Stray { "stray" } else { "deleted" };
    let advice = format!(
        "To get them back, run `kfsck undelete {} --topic={} --output undeleted` from another disk.",
        quoted_path(or_current(&partition.log_dir)),
        quoted(topic.replace('.', r"\.").as_bytes()),
    );
    let message = format!(
        "{} of {kind} records lie here, outside the log. `kfsck undelete` brings them back",
        words::size(bytes)
    );
    let finding = Finding::new(Code::DELETED_DATA, partition.path(), message);
    Some(finding.with_shared_cause(&advice).with_advice(advice).in_partition(partition))
}
