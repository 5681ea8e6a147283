//! The keys of a bucket. An id may contain `-`, so names are read from the right, by length.

use std::fmt;

use crate::base::{Offset, Uuid};
use crate::format::file_name::PartitionName;

const ID_CHARS: usize = 22;
const OFFSET_DIGITS: usize = 20;

/// The plugin that wrote a bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Kafka's `LocalTieredStorage`: plain copies, in `TOPIC-PARTITION-TOPICID/`.
    Kafka,
    /// Aiven's plugin: three objects for a segment, in `PREFIXTOPIC-TOPICID/PARTITION/`.
    Aiven,
}

/// One of the objects that a segment is uploaded as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ObjectKind {
    Log,
    OffsetIndex,
    TimeIndex,
    TransactionIndex,
    ProducerSnapshot,
    Epochs,
    /// The five before, one after another.
    Indexes,
    Manifest,
}

const SUFFIXES: [(&str, ObjectKind); 8] = [
    ("log", ObjectKind::Log),
    ("index", ObjectKind::OffsetIndex),
    ("timeindex", ObjectKind::TimeIndex),
    ("txnindex", ObjectKind::TransactionIndex),
    ("snapshot", ObjectKind::ProducerSnapshot),
    ("leader_epoch_checkpoint", ObjectKind::Epochs),
    ("indexes", ObjectKind::Indexes),
    ("rsm-manifest", ObjectKind::Manifest),
];

impl Layout {
    /// The objects that every finished upload has.
    pub(crate) fn required(self) -> &'static [ObjectKind] {
        use ObjectKind::*;
        match self {
            Layout::Kafka => &[Log, OffsetIndex, TimeIndex, ProducerSnapshot, Epochs],
            Layout::Aiven => &[Log, Indexes, Manifest],
        }
    }
}

/// `START-SEGMENTID.SUFFIX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ObjectName {
    pub(crate) start: Offset,
    pub(crate) id: Uuid,
    pub(crate) kind: ObjectKind,
}

impl ObjectName {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let (stem, suffix) = name.split_once('.')?;
        let &(_, kind) = SUFFIXES.iter().find(|(known, _)| *known == suffix)?;
        let (start, id) = split_id(stem)?;
        let is_padded = start.len() == OFFSET_DIGITS && start.bytes().all(|it| it.is_ascii_digit());
        is_padded.then_some(ObjectName { start: start.parse().ok()?, id, kind })
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (suffix, _) = SUFFIXES[self.kind as usize];
        write!(f, "{:020}-{}.{suffix}", self.start, self.id)
    }
}

/// What the directories above a partition's objects say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PartitionKey {
    pub(crate) layout: Layout,
    /// In Aiven's layout a prefix can be joined to the topic, which only a manifest tells apart.
    pub(crate) name: PartitionName,
    pub(crate) topic_id: Uuid,
}

impl PartitionKey {
    pub(crate) fn parse(parent: &str, directory: &str) -> Option<Self> {
        if let Ok(number @ 0..) = directory.parse() {
            let (topic, topic_id) = split_id(parent)?;
            let name = PartitionName::live(topic, number);
            return Some(PartitionKey { layout: Layout::Aiven, name, topic_id });
        }
        let (name, topic_id) = split_id(directory)?;
        Some(PartitionKey { layout: Layout::Kafka, name: PartitionName::parse(name)?, topic_id })
    }
}

fn split_id(name: &str) -> Option<(&str, Uuid)> {
    let (before, text) = name.split_at_checked(name.len().checked_sub(ID_CHARS)?)?;
    let id = Uuid::parse(text).filter(|id| id.to_string() == text)?;
    Some((before.strip_suffix('-')?, id))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "-4Gwp04ZQsKX7m-gvRb_Kg";

    #[test]
    fn every_kind_of_name_reads_back() {
        for (suffix, kind) in SUFFIXES {
            let text = format!("00000000000000000107-{ID}.{suffix}");
            let name = ObjectName::parse(&text).unwrap();
            assert_eq!((name.start, name.kind, name.to_string()), (107, kind, text));
        }
        assert_eq!(ObjectName::parse("00000000000000000158-0000000002.checkpoint"), None);
    }

    #[test]
    fn dashes_in_an_id_or_a_topic_do_not_move_the_split() {
        let kafka = PartitionKey::parse("x", &format!("order-audit-12-{ID}")).unwrap();
        let aiven = PartitionKey::parse(&format!("order-audit-{ID}"), "12").unwrap();
        assert_eq!(kafka.name, PartitionName::live("order-audit", 12));
        assert_eq!(aiven, PartitionKey { layout: Layout::Aiven, ..kafka });
    }
}
