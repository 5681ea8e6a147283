//! Records of Kafka's internal topics, all about the partition `t-0`.

use std::ops::RangeInclusive;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use crate::batch::Record;

/// The id that [`Log::write`](crate::Log::write) gives every topic.
const TOPIC_ID: [u8; 16] = 0x91fb_1c91_37ac_b53a_2989_c21d_0000_0000_u128.to_be_bytes();

/// Who holds `t-0`, and who may lead it.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Assignment {
    pub replicas: Vec<i32>,
    pub isr: Vec<i32>,
    pub elr: Vec<i32>,
    pub last_known_elr: Vec<i32>,
    pub leader: Option<i32>,
    pub leader_epoch: i32,
}

impl Assignment {
    /// Brokers 1 to `count`, all in sync, led by the first.
    pub fn in_sync(count: i32) -> Self {
        let all = Vec::from_iter(1..=count);
        Assignment { replicas: all.clone(), isr: all, leader: Some(1), ..Assignment::default() }
    }
}

/// A transaction's state, numbered as in the coordinator's log.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum TransactionStatus {
    Empty,
    Ongoing,
    PrepareCommit,
    PrepareAbort,
    CompleteCommit,
    CompleteAbort,
}

fn short_text(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

fn compact_text(text: &str) -> Vec<u8> {
    [&[text.len() as u8 + 1], text.as_bytes()].concat()
}

fn compact_ints(ints: &[i32]) -> Vec<u8> {
    [ints.len() as u8 + 1]
        .into_iter()
        .chain(ints.iter().flat_map(|int| int.to_be_bytes()))
        .collect()
}

fn keyless(fields: &[&[u8]]) -> Record {
    Record { value: Some(fields.concat()), ..Record::default() }
}

impl Record {
    /// A group's commit for partition 0 of `topic`. A `leader_epoch` of -1 is none.
    pub fn commit(group: &str, topic: &str, offset: i64, leader_epoch: i32) -> Self {
        let key = [vec![0, 1], short_text(group), short_text(topic), vec![0; 4]];
        let value = [&[0, 3][..], &offset.to_be_bytes(), &leader_epoch.to_be_bytes(), &[0; 10]];
        Record { key: Some(key.concat()), ..keyless(&value) }
    }

    /// The metadata records that create the topic `t` with one partition.
    pub fn topic(assignment: &Assignment) -> [Self; 2] {
        Record::topic_with_id("t", &TOPIC_ID, assignment)
    }

    /// The same for a topic with the id `kfsckOtherTopicIdAAAAA`, which lives on broker 1.
    pub fn other_topic(name: &str) -> [Self; 2] {
        let id = BASE64_URL_SAFE_NO_PAD.decode("kfsckOtherTopicIdAAAAA").unwrap();
        Record::topic_with_id(name, &id, &Assignment::in_sync(1))
    }

    /// The same with `count` partitions.
    pub fn topic_of_partitions(name: &str, count: u8) -> Vec<Self> {
        const NUMBER_ENDS_AT: usize = 6;
        let [topic, first] = Record::other_topic(name);
        let partition = |number| {
            let mut record = first.clone();
            record.value.as_mut().unwrap()[NUMBER_ENDS_AT] = number;
            record
        };
        [topic].into_iter().chain((0..count).map(partition)).collect()
    }

    fn topic_with_id(name: &str, id: &[u8], assignment: &Assignment) -> [Self; 2] {
        let tagged = |tag, ints: &[i32]| {
            let ints = compact_ints(ints);
            [vec![tag, ints.len() as u8], ints].concat()
        };
        let unassigned_directories = vec![0; 16 * assignment.replicas.len()];
        let partition = keyless(&[
            &[1, 3, 2, 0, 0, 0, 0],
            id,
            &compact_ints(&assignment.replicas),
            &compact_ints(&assignment.isr),
            &[1, 1],
            &assignment.leader.unwrap_or(-1).to_be_bytes(),
            &assignment.leader_epoch.to_be_bytes(),
            &[0, 0, 0, 0, assignment.replicas.len() as u8 + 1],
            &unassigned_directories,
            &[2],
            &tagged(1, &assignment.elr),
            &tagged(2, &assignment.last_known_elr),
        ]);
        [keyless(&[&[1, 2, 0], &compact_text(name), id, &[0]]), partition]
    }

    /// The metadata record that deletes the topic `t`.
    pub fn topic_removed() -> Self {
        keyless(&[&[1, 9, 0], &TOPIC_ID, &[0]])
    }

    /// The registration, in epoch 1, of a broker whose software knows `metadata.version` up to `level`.
    pub fn broker(id: i32, level: i16, is_migrating: bool) -> Self {
        keyless(&[
            &[1, 0, 2],
            &id.to_be_bytes(),
            &[is_migrating.into()],
            &[7; 16],
            &1i64.to_be_bytes(),
            // No endpoint, and one feature.
            &[1, 2],
            &compact_text("metadata.version"),
            &1i16.to_be_bytes(),
            &level.to_be_bytes(),
            &[0; 5],
        ])
    }

    /// The metadata record that fences a broker.
    pub fn fence(id: i32, broker_epoch: i64) -> Self {
        keyless(&[&[1, 7, 0], &id.to_be_bytes(), &broker_epoch.to_be_bytes(), &[0]])
    }

    /// The metadata record that sets the cluster's `metadata.version`.
    pub fn metadata_version(level: i16) -> Self {
        keyless(&[&[1, 12, 0], &compact_text("metadata.version"), &level.to_be_bytes(), &[0]])
    }

    /// The metadata record that sets a topic's config.
    pub fn config(topic: &str, name: &str, value: &str) -> Self {
        keyless(&[&[1, 4, 0, 2], &[topic, name, value].map(compact_text).concat(), &[0]])
    }

    /// The record of a finished upload. `epochs` are pairs of a leader epoch and its first offset.
    pub fn remote_segment(offsets: RangeInclusive<i64>, epochs: &[(i32, i64)]) -> Self {
        Record::uploaded(offsets, epochs, 0, 4096)
    }

    /// The same, with the segment's largest time and its size. Its id is the offset after it.
    pub fn uploaded(
        offsets: RangeInclusive<i64>,
        epochs: &[(i32, i64)],
        time: i64,
        size: u32,
    ) -> Self {
        let row = |(epoch, start): &(i32, i64)| {
            [&epoch.to_be_bytes()[..], &start.to_be_bytes(), &[0]].concat()
        };
        let segment_id = (*offsets.end() as u128 + 1).to_be_bytes();
        keyless(&[
            &[1, 0, 0],
            &compact_text("t"),
            &TOPIC_ID,
            &[0, 0, 0, 0, 0],
            &segment_id,
            &[0],
            &offsets.start().to_be_bytes(),
            &offsets.end().to_be_bytes(),
            // The broker, that time and the time of the event.
            &[0; 4],
            &time.to_be_bytes(),
            &[0; 8],
            &[epochs.len() as u8 + 1],
            &epochs.iter().flat_map(row).collect::<Vec<_>>(),
            &size.to_be_bytes(),
            &[0, 1, 0],
        ])
    }

    /// The coordinator's record of a producer's state, as it was at `time`.
    pub fn transaction(producer_id: i64, status: TransactionStatus, time: i64) -> Self {
        use TransactionStatus::{Ongoing, PrepareAbort, PrepareCommit};
        let partitions = match status {
            Ongoing | PrepareCommit | PrepareAbort => {
                [&[0, 0, 0, 1][..], &short_text("t"), &[0, 0, 0, 1, 0, 0, 0, 0]].concat()
            }
            _ => vec![0; 4],
        };
        let value = keyless(&[
            &[0, 0],
            &producer_id.to_be_bytes(),
            &[0, 0],
            &60_000i32.to_be_bytes(),
            &[status as u8],
            &partitions,
            &time.to_be_bytes(),
            &time.to_be_bytes(),
        ]);
        Record {
            key: Some([vec![0, 0], short_text(&format!("id-{producer_id}"))].concat()),
            ..value
        }
    }
}
