//! What the first records of a chain or a log look like, and how their keys were partitioned.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use super::chain::Chain;
use crate::engine::finding::words;
use crate::engine::log::{LogCursor, LogFiles};
use crate::format::partitioner::Partitioner;
use crate::format::{Batch, Decompressor, InternalTopic, Record};

/// How many keys prove a partitioning. So many hash to one of two partitions by chance once in a million.
const TELLING_KEYS: usize = 21;
const ENOUGH_KEYS: usize = 32;
const ENOUGH_RECORDS: usize = 512;
const MAX_PARTITIONS: u32 = 100_000;
const MAX_LOOKS: usize = 16;

/// What the records of one topic usually share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Look {
    shape: Shape,
    codec: u8,
    has_key: bool,
    has_producer: bool,
    is_transactional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Shape {
    /// JSON, with a hash of the first field's name.
    Json(u32),
    /// The schema registry's framing, with the schema id.
    Framed([u8; 4]),
    Text,
    Binary,
}

/// The keys all hash to the partition `number` out of `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Hashed {
    pub(super) partitioner: Partitioner,
    pub(super) count: i32,
    pub(super) number: i32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    pub(super) looks: BTreeSet<Look>,
    /// The first sequence of each producer, by its id and epoch.
    pub(super) first_sequences: BTreeMap<(i64, i16), i32>,
    pub(super) transactional_producers: BTreeSet<i64>,
    /// The hashes of each key, by each partitioner.
    keys: BTreeSet<[u32; 2]>,
    records: usize,
    /// How many records are not those of Kafka's own topics.
    others: usize,
}

impl Sample {
    pub(super) fn of_chain(chain: &Chain, decompressor: &mut Decompressor) -> Self {
        let mut sample = Sample::default();
        let _ =
            chain.runs.iter().try_for_each(|run| run.walk(|batch| sample.add(batch, decompressor)));
        sample
    }

    pub(super) fn of_log(log: &LogFiles, decompressor: &mut Decompressor) -> Self {
        let (mut sample, mut cursor) = (Sample::default(), LogCursor::at_start(&log.segments));
        while cursor
            .next_batch()
            .is_some_and(|batch| sample.add(&batch, decompressor).is_continue())
        {}
        sample
    }

    fn add(&mut self, batch: &Batch<'_>, decompressor: &mut Decompressor) -> ControlFlow<()> {
        self.transactional_producers.extend(batch.transaction_owner());
        if batch.is_control() {
            // The metadata log has control records of its own, outside any transaction.
            self.records += usize::from(!batch.is_transactional());
            return ControlFlow::Continue(());
        }
        if let Some((producer, sequence)) =
            batch.producer_id().zip(batch.producer_epoch()).zip(batch.base_sequence())
        {
            self.first_sequences.entry(producer).or_insert(sequence);
        }
        for record in batch.decodable_records(decompressor) {
            self.records += 1;
            self.others += usize::from(self.others > 0 || !is_kafkas_own(&record));
            self.keys.extend(record.key().map(|key| Partitioner::ALL.map(|it| it.hash(key))));
            if let Some(value) = record.value()
                && self.looks.len() < MAX_LOOKS
            {
                self.looks.insert(Look {
                    shape: Shape::of(value),
                    codec: batch.compression().id(),
                    has_key: record.key().is_some(),
                    has_producer: batch.producer_id().is_some(),
                    is_transactional: batch.is_transactional(),
                });
            }
            if self.keys.len() >= ENOUGH_KEYS || self.records >= ENOUGH_RECORDS {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }

    /// Takes in the sample of the batches that follow.
    pub(super) fn append(&mut self, next: Sample) {
        self.looks.extend(next.looks);
        self.keys.extend(next.keys.into_iter().take(ENOUGH_KEYS.saturating_sub(self.keys.len())));
        self.transactional_producers.extend(next.transactional_producers);
        next.first_sequences.into_iter().for_each(|(producer, first)| {
            _ = self.first_sequences.entry(producer).or_insert(first)
        });
    }

    pub(super) fn is_of_an_internal_topic(&self) -> bool {
        self.records > 0 && self.others == 0
    }

    /// The partitioner, partition count and partition that the keys show, if they do. The hashes of one
    /// partition's keys differ by multiples of the number of partitions.
    pub(super) fn hashed(&self) -> Option<Hashed> {
        if self.keys.len() < TELLING_KEYS {
            return None;
        }
        let first = self.keys.first()?;
        Partitioner::ALL.into_iter().enumerate().find_map(|(at, partitioner)| {
            let count =
                self.keys.iter().fold(0, |so_far, key| gcd(so_far, key[at].abs_diff(first[at])));
            // A CRC is linear, so keys that are much alike can share its last bit.
            let least = if partitioner == Partitioner::Crc32 { 3 } else { 2 };
            (least..=MAX_PARTITIONS).contains(&count).then(|| Hashed {
                partitioner,
                count: count as i32,
                number: (first[at] % count) as i32,
            })
        })
    }

    /// Whether it shares none of `looks`, and both have some.
    pub(super) fn looks_unlike(&self, looks: &BTreeSet<Look>) -> bool {
        !self.looks.is_empty() && !looks.is_empty() && self.looks.is_disjoint(looks)
    }

    /// Whether the keys agree with `hashed`. One in eight may differ, since a producer can also name
    /// the partition itself.
    pub(super) fn fits(&self, Hashed { partitioner, count, number }: Hashed) -> bool {
        let differs = |key: &&[u32; 2]| key[partitioner as usize] % count as u32 != number as u32;
        self.keys.iter().filter(differs).count() <= self.keys.len() / 8
    }

    /// Describes the records to a person who has to name their topic. It quotes no byte of a record.
    pub(super) fn description(&self) -> String {
        let Some(look) = self.looks.first() else { return "no values".into() };
        let mut parts = vec![match look.shape {
            Shape::Json(_) => "JSON values".to_owned(),
            Shape::Framed(id) => format!("values of schema {}", i32::from_be_bytes(id)),
            Shape::Text => "text values".to_owned(),
            Shape::Binary => "binary values".to_owned(),
        }];
        parts.push(match self.hashed() {
            Some(it) => format!("keys that hash to partition {} of {}", it.number, it.count),
            None => if self.keys.is_empty() { "no keys" } else { "keys" }.to_owned(),
        });
        parts.extend((look.codec != 0).then(|| crate::format::Compression(look.codec).to_string()));
        let producers = BTreeSet::from_iter(self.first_sequences.keys().map(|(id, _)| id));
        let producers = Vec::from_iter(producers.into_iter().map(i64::to_string));
        let noun = if look.is_transactional { "transactional producer" } else { "producer" };
        parts.push(if producers.is_empty() {
            "no producer id".into()
        } else {
            words::named(&producers, noun)
        });
        parts.join(", ")
    }
}

impl Shape {
    fn of(value: &[u8]) -> Self {
        match value {
            [b'{' | b'[', ..] => {
                let first_name = value.split(|&byte| byte == b'"').nth(1).unwrap_or_default();
                Shape::Json(Partitioner::Crc32.hash(first_name))
            }
            &[0, 0, b, c, d, ..] => Shape::Framed([0, b, c, d]),
            _ if std::str::from_utf8(value).is_ok() => Shape::Text,
            _ => Shape::Binary,
        }
    }
}

fn is_kafkas_own(record: &Record<'_>) -> bool {
    InternalTopic::ALL.into_iter().filter_map(|topic| topic.decode(record).ok()).any(|decoded| {
        let mut parts = decoded.key().into_iter().chain(decoded.value()).peekable();
        parts.peek().is_some() && parts.all(|message| message.data().is_some())
    })
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}
