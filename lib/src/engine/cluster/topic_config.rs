//! A topic's settings, as far as the metadata log holds them. A properties file is not at hand.

use super::replay::metadata::Metadata;
use crate::engine::log::{IndexSettings, Retention, TopicConfig};

impl TopicConfig {
    pub(crate) fn of(metadata: &Metadata, topic: &str, broker: Option<i32>) -> Self {
        let own = metadata.topic_configs(topic);
        let setting = |name: &str, default: &str| {
            let of_broker = broker.and_then(|id| metadata.broker_configs(id).get(default));
            let config = own.get(name).or(of_broker);
            Some(config.or(metadata.default_broker_configs().get(default))?.value.trim())
        };
        let number = |name, default| setting(name, default)?.parse::<i64>().ok();
        let bytes = |name, default| number(name, default).and_then(|bytes| bytes.try_into().ok());
        let policy = setting("cleanup.policy", "log.cleanup.policy");
        let is_tiered = own
            .get("remote.storage.enable")
            .is_some_and(|on| on.value.trim().eq_ignore_ascii_case("true"));
        let is_known = metadata.topic(topic).is_some();
        let defaults = IndexSettings::default();
        TopicConfig {
            is_known,
            is_tiered: (is_tiered || (is_known && metadata.source().is_complete()))
                .then_some(is_tiered),
            compacts: match policy {
                Some(policy) => Some(policy.contains("compact")),
                None => TopicConfig::by_name(topic).compacts,
            },
            max_message_bytes: number("max.message.bytes", "message.max.bytes")
                .and_then(|bytes| bytes.try_into().ok()),
            retention: match number("retention.ms", "log.retention.ms") {
                _ if policy.is_some_and(|policy| !policy.contains("delete")) => Retention::Never,
                _ if is_tiered => Retention::Unknown,
                Some(..0) => Retention::Never,
                Some(ms) => Retention::AfterMs(ms),
                None => Retention::Unknown,
            },
            indexes: IndexSettings {
                interval_bytes: bytes("index.interval.bytes", "log.index.interval.bytes")
                    .unwrap_or(defaults.interval_bytes),
                max_bytes: bytes("segment.index.bytes", "log.index.size.max.bytes")
                    .unwrap_or(defaults.max_bytes),
            },
        }
    }
}
