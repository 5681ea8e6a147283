//! The settings of a topic that decide what its log should look like.

use crate::format::InternalTopic;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TopicConfig {
    /// Whether the metadata knows the topic, so that what it does not set is a broker's default.
    pub(crate) is_known: bool,
    /// Whether `cleanup.policy` has `compact`. `None` leaves it to a file that is not at hand.
    pub(crate) compacts: Option<bool>,
    pub(crate) is_tiered: Option<bool>,
    pub(crate) retention: Retention,
    pub(crate) max_message_bytes: Option<usize>,
    pub(crate) indexes: IndexSettings,
}

/// When segments are deleted for their age.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Retention {
    AfterMs(i64),
    Never,
    #[default]
    Unknown,
}

impl TopicConfig {
    /// What holds for a topic of this name in every cluster.
    pub(crate) fn by_name(topic: &str) -> Self {
        let compacts = match InternalTopic::from_name(topic) {
            Some(InternalTopic::ClusterMetadata) => Some(false),
            Some(InternalTopic::ConsumerOffsets | InternalTopic::TransactionState) => Some(true),
            _ => None,
        };
        TopicConfig { compacts, ..TopicConfig::default() }
    }
}

/// A topic's `index.interval.bytes` and `segment.index.bytes`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IndexSettings {
    pub(crate) interval_bytes: u64,
    pub(crate) max_bytes: u64,
}

impl Default for IndexSettings {
    fn default() -> Self {
        IndexSettings { interval_bytes: 4096, max_bytes: 10 << 20 }
    }
}
