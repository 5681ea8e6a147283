//! What is usual for one topic.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;

use super::output::PayloadFormat;
use super::rule::Rule;
use super::sample::TopicSample;
use super::settings::{Expected, Pills};
use super::topics::ListedTopic;
use crate::base::Timestamp;
use crate::format::RecordPart;
use crate::payload::{Class, SchemaId, SchemaRegistry, Writer};

/// Kafka's default `max.message.bytes`, and about a consumer's `max.partition.fetch.bytes`.
const LARGE_BATCH_BYTES: usize = (1 << 20) + 12;
const LARGE_EXPANDED_BYTES: usize = 16 << 20;
/// A record is large above this size, if it is also so many times the size of nearly all others.
const LARGE_RECORD_BYTES: usize = 128 << 10;
const LARGE_RECORD_FACTOR: usize = 16;
/// A topic with more runs of tombstones has them on purpose.
pub(super) const MAX_STRAY_TOMBSTONES: usize = 3;

const DAY_MS: i64 = 86_400_000;
/// The years 2001 to 2096, in seconds. Read as milliseconds, they are all in early 1970.
const SECONDS: RangeInclusive<i64> = 1_000_000_000..=4_000_000_000;
/// The year 2096.
const LATEST_MS: i64 = *SECONDS.end() * 1000;

#[derive(Default)]
pub(super) struct Profile {
    pub(super) key: Rule,
    pub(super) value: Rule,
    /// The ids in the sample, if the keys or the values have Confluent's framing.
    pub(super) schema_ids: BTreeSet<i32>,
    pub(super) sampled: usize,
    pub(super) has_keys: bool,
    pub(super) large_record: usize,
    pub(super) large_batch: usize,
    pub(super) large_expanded: usize,
    pub(super) expects_tombstones: bool,
    pub(super) needs_keys: bool,
    /// Timestamps above this are far ahead.
    horizon: Timestamp,
    checks_times: bool,
}

impl Profile {
    pub(super) fn of(
        topic: &ListedTopic<'_>,
        settings: &Pills,
        registry: &Arc<SchemaRegistry>,
    ) -> Self {
        if topic.is_internal() {
            return Profile::lenient();
        }
        let sample = TopicSample::take(topic);
        let writer = topic.name.and_then(Writer::of_topic);
        let rule = |expected: &Option<Expected>, part| match expected {
            Some(expected) => Rule::given(expected, registry),
            None => Rule::learn(&sample, part, writer, registry),
        };
        let usual_size = quantile(sample.records().map(|record| record.size), 95).unwrap_or(0);
        let large_batch = LARGE_BATCH_BYTES.max(topic.config.max_message_bytes.unwrap_or(0));
        let large_expanded = LARGE_EXPANDED_BYTES.max(large_batch);
        let is_tombstone = sample.records().map(|it| it.payload(RecordPart::Value).is_none());
        let tombstone_runs = is_tombstone.dedup().filter(|&is_tombstone| is_tombstone).count();
        let (key, value) =
            (rule(&settings.key, RecordPart::Key), rule(&settings.value, RecordPart::Value));
        // Consumers that take any value do not stop at a null, or at a key in another encoding.
        let takes_anything = value.has_no_usual_format();
        Profile {
            schema_ids: schema_ids(&sample, &key, &value),
            key: if takes_anything && key.is_learned_text() { Rule::default() } else { key },
            value,
            sampled: sample.records().count(),
            has_keys: sample.payloads(RecordPart::Key).next().is_some(),
            large_record: (settings.large_record_bytes)
                .unwrap_or(LARGE_RECORD_BYTES.max(usual_size.saturating_mul(LARGE_RECORD_FACTOR))),
            large_batch: settings.large_batch_bytes.unwrap_or(large_batch),
            large_expanded: settings.large_expanded_bytes.unwrap_or(large_expanded),
            expects_tombstones: topic.is_compacted
                || takes_anything
                || writer.is_some()
                || tombstone_runs > MAX_STRAY_TOMBSTONES,
            needs_keys: topic.is_compacted,
            horizon: horizon(&sample, topic.cluster_time),
            checks_times: true,
        }
    }

    fn lenient() -> Self {
        let [large_record, large_batch, large_expanded] = [usize::MAX; 3];
        Profile {
            large_record,
            large_batch,
            large_expanded,
            expects_tombstones: true,
            ..Profile::default()
        }
    }

    pub(super) fn rule(&self, part: RecordPart) -> &Rule {
        if part == RecordPart::Key { &self.key } else { &self.value }
    }

    /// What is wrong with a timestamp.
    #[inline]
    pub(super) fn time_fault(&self, time: Timestamp) -> Option<&'static str> {
        if time > *SECONDS.end() && time <= self.horizon || !self.checks_times {
            return None;
        }
        match time {
            ..0 => Some("is negative"),
            0 => Some("is the first instant of 1970"),
            _ if SECONDS.contains(&time) => Some("looks like seconds, not milliseconds"),
            _ if SECONDS.contains(&(time / 1_000_000)) => {
                Some("looks like microseconds, not milliseconds")
            }
            _ if SECONDS.contains(&(time / 1_000_000_000)) => {
                Some("looks like nanoseconds, not milliseconds")
            }
            _ if time > self.horizon => Some("is far ahead of the topic's others"),
            _ => None,
        }
    }
}

fn schema_ids(sample: &TopicSample, key: &Rule, value: &Rule) -> BTreeSet<i32> {
    let parts = [(RecordPart::Key, key), (RecordPart::Value, value)];
    let framed =
        parts.into_iter().filter(|(_, rule)| matches!(rule.format(), PayloadFormat::Schema(_)));
    let id_of = |payload| match Class::of(payload) {
        Class::Framed(SchemaId::Number(id)) => Some(id),
        _ => None,
    };
    framed.flat_map(|(part, _)| sample.payloads(part)).filter_map(id_of).collect()
}

/// The time above which a timestamp is too far ahead. It ignores this machine's clock, so that the same
/// files always give the same report.
fn horizon(sample: &TopicSample, cluster_time: Option<Timestamp>) -> Timestamp {
    let times = sample.records().filter_map(|record| record.timestamp);
    let recent = quantile(times.filter(|time| (*SECONDS.end()..LATEST_MS).contains(time)), 90);
    // Without the cluster's clock, allow a year: a late record may just follow a long silence.
    let horizon = match cluster_time {
        Some(now) => Some(now.max(recent.unwrap_or(now)).saturating_add(7 * DAY_MS)),
        None => recent.map(|recent| recent + 366 * DAY_MS),
    };
    horizon.unwrap_or(LATEST_MS).min(LATEST_MS)
}

fn quantile<T: Ord + Copy>(values: impl Iterator<Item = T>, percent: usize) -> Option<T> {
    let mut values: Vec<_> = values.collect();
    let place = values.len().checked_sub(1)? * percent / 100;
    Some(*values.select_nth_unstable(place).1)
}
