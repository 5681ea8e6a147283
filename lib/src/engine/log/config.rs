//! The settings of a topic that decide what its log should look like.

use crate::format::InternalTopic;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TopicConfig {
    /// Whether the metadata knows the topic, so that what it does not set is a broker's default.
    pub(crate) is_known: bool,
    /// Whether `cleanup.policy` has `compact`. `None` leaves it to a file that is not at hand.
    pub(crate) compacts: Option<bool>,
    pub(crate) is_tiered: Option<bool>,
    /// Whether `remote.log.delete.on.disable` is set, without which tiering cannot be turned off.
    pub(crate) may_have_been_tiered: bool,
    pub(crate) retention: Retention,
    pub(crate) elects_uncleanly: bool,
    pub(crate) max_message_bytes: Option<usize>,
    pub(crate) indexes: IndexSettings,
}

/// When old segments are deleted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retention {
    pub(crate) ms: Limit,
    pub(crate) bytes: Limit,
}

/// A retention limit. `value` is `None` for no limit, which Kafka writes as a negative number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Limit {
    pub(crate) value: Option<i64>,
    pub(crate) origin: SettingOrigin,
}

/// Where a value comes from, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SettingOrigin {
    Topic,
    /// Set through the cluster, for one broker or for all.
    Dynamic,
    File,
    /// Kafka's default, where every setting that could override it is known.
    Default,
    /// Kafka's default, assumed because the broker's settings file is not at hand.
    Assumed,
}

impl Retention {
    pub(crate) const DEFAULT_MS: i64 = 7 * 24 * 3_600_000;

    pub(crate) const NEVER: Retention = Retention { ms: Limit::NONE, bytes: Limit::NONE };
}

impl Limit {
    const NONE: Limit = Limit { value: None, origin: SettingOrigin::Topic };
}

impl Default for Retention {
    fn default() -> Self {
        let assumed = |value| Limit { value, origin: SettingOrigin::Assumed };
        Retention { ms: assumed(Some(Retention::DEFAULT_MS)), bytes: assumed(None) }
    }
}

impl TopicConfig {
    /// What holds for a topic of this name in every cluster.
    pub(crate) fn by_name(topic: &str) -> Self {
        let compacts = match InternalTopic::from_name(topic) {
            Some(InternalTopic::ClusterMetadata) => Some(false),
            Some(InternalTopic::ConsumerOffsets | InternalTopic::TransactionState) => Some(true),
            _ => None,
        };
        let retention = if compacts.is_some() { Retention::NEVER } else { Retention::default() };
        // A compacted topic cannot be tiered.
        let is_tiered = (compacts == Some(true)).then_some(false);
        TopicConfig { compacts, is_tiered, retention, ..TopicConfig::default() }
    }

    pub(crate) fn was_never_tiered(&self) -> bool {
        self.is_tiered == Some(false) && !self.may_have_been_tiered
    }
}

/// How far two clocks are taken to differ at most. Kafka accepts a timestamp this far ahead by default.
pub(crate) const CLOCK_SLACK_MS: i64 = 3_600_000;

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
