//! A topic's settings, by Kafka's order: its own, the broker's dynamic ones, the cluster's dynamic
//! defaults, `server.properties`, and Kafka's defaults.

use super::replay::metadata::Metadata;
use crate::engine::log::{IndexSettings, Limit, Retention, SettingOrigin, TopicConfig};
use crate::io::{RETENTION_TIMES, ServerConfig};

struct Sources<'a> {
    metadata: Option<&'a Metadata>,
    file: Option<&'a ServerConfig>,
    topic: &'a str,
    broker: Option<i32>,
}

impl TopicConfig {
    pub(crate) fn of(
        metadata: Option<&Metadata>,
        file: Option<&ServerConfig>,
        topic: &str,
        broker: Option<i32>,
    ) -> Self {
        let (sources, by_name) =
            (Sources { metadata, file, topic, broker }, TopicConfig::by_name(topic));
        let bytes =
            |name, key| sources.number(name, key).and_then(|(bytes, _)| bytes.try_into().ok());
        let is_on =
            |name| sources.get(name, name).is_some_and(|(on, _)| on.eq_ignore_ascii_case("true"));
        let is_known = metadata.is_some_and(|metadata| metadata.topic(topic).is_some());
        let is_complete = is_known && metadata.is_some_and(|it| it.source().is_complete());
        let is_tiered = is_on("remote.storage.enable");
        // The coordinators create their topics with a policy of their own.
        let policy = sources.get("cleanup.policy", "log.cleanup.policy");
        let policy = policy
            .filter(|&(_, origin)| origin == SettingOrigin::Topic || by_name.compacts.is_none());
        let deletes = policy.map_or(by_name.compacts.is_none(), |(it, _)| it.contains("delete"));
        let defaults = IndexSettings::default();
        TopicConfig {
            is_known,
            is_tiered: (is_tiered || is_complete).then_some(is_tiered).or(by_name.is_tiered),
            may_have_been_tiered: is_on("remote.log.delete.on.disable"),
            compacts: match policy {
                // A topic's own policy may be kept in ZooKeeper.
                Some((policy, _)) if is_known || policy.contains("compact") => {
                    Some(policy.contains("compact"))
                }
                _ => by_name.compacts,
            },
            retention: if deletes { sources.retention() } else { Retention::NEVER },
            elects_uncleanly: is_on("unclean.leader.election.enable"),
            max_message_bytes: bytes("max.message.bytes", "message.max.bytes")
                .map(|it: u64| it as usize),
            indexes: IndexSettings {
                interval_bytes: bytes("index.interval.bytes", "log.index.interval.bytes")
                    .unwrap_or(defaults.interval_bytes),
                max_bytes: bytes("segment.index.bytes", "log.index.size.max.bytes")
                    .unwrap_or(defaults.max_bytes),
            },
        }
    }
}

impl<'a> Sources<'a> {
    /// A setting's value and where it was set. `name` is its name on a topic, and `key` on a broker.
    fn get(&self, name: &str, key: &str) -> Option<(&'a str, SettingOrigin)> {
        if let Some(metadata) = self.metadata {
            let of_broker = self.broker.and_then(|id| metadata.broker_configs(id).get(key));
            if let Some(own) = metadata.topic_configs(self.topic).get(name) {
                return Some((own.value.trim(), SettingOrigin::Topic));
            } else if let Some(dynamic) = of_broker.or(metadata.default_broker_configs().get(key)) {
                return Some((dynamic.value.trim(), SettingOrigin::Dynamic));
            }
        }
        Some((self.file?.text(key)?, SettingOrigin::File))
    }

    fn number(&self, name: &str, key: &str) -> Option<(i64, SettingOrigin)> {
        let (text, origin) = self.get(name, key)?;
        Some((text.parse().ok()?, origin))
    }

    fn retention(&self) -> Retention {
        const BYTES: &str = "log.retention.bytes";
        let [(in_ms, _), coarser @ ..] = RETENTION_TIMES;
        let mut keys = RETENTION_TIMES.iter().map(|(key, _)| *key).chain([BYTES]);
        let file = self.file.filter(|file| !keys.any(|key| file.uses_config_provider(key)));
        let scaled = |(key, unit): (&str, i64)| {
            Some((file?.number(key)?.saturating_mul(unit), SettingOrigin::File))
        };
        let ms = self.number("retention.ms", in_ms).or(coarser.into_iter().find_map(scaled));
        let unset = if file.is_some() { SettingOrigin::Default } else { SettingOrigin::Assumed };
        let limit = |set: Option<(i64, SettingOrigin)>, default| {
            let (value, origin) = set.unwrap_or((default, unset));
            Limit { value: (value >= 0).then_some(value), origin }
        };
        Retention {
            ms: limit(ms, Retention::DEFAULT_MS),
            bytes: limit(self.number("retention.bytes", BYTES), -1),
        }
    }
}
