//! Encodes batches in all three message formats. Any field can be set to anything.

use crate::codec::Codec;
use crate::damage::reseal;

/// A record to be encoded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// From the batch's base offset.
    pub offset_delta: i32,
    /// From the batch's base timestamp.
    pub timestamp_delta: i64,
    /// `None` is null.
    pub key: Option<Vec<u8>>,
    /// `None` is a tombstone.
    pub value: Option<Vec<u8>>,
    /// Keys and nullable values. Legacy formats drop them.
    pub headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

/// A batch to be encoded. Fields that are `None` follow from the records.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Batch {
    pub magic: u8,
    pub codec: Codec,
    pub base_offset: i64,
    pub leader_epoch: i32,
    /// The attribute bits above the codec.
    pub attributes: u16,
    pub last_offset_delta: Option<i32>,
    /// `None` lets a [`Log`](crate::Log) choose a time.
    pub base_timestamp: Option<i64>,
    pub max_timestamp: Option<i64>,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub base_sequence: i32,
    pub records: Vec<Record>,
}

impl Batch {
    /// Attribute bit: the timestamps are the leader's.
    pub const LOG_APPEND_TIME: u16 = 0x08;
    /// Attribute bit: part of a transaction.
    pub const TRANSACTIONAL: u16 = 0x10;
    /// Attribute bit: control records.
    pub const CONTROL: u16 = 0x20;
    /// Attribute bit: the base timestamp is a delete horizon.
    pub const DELETE_HORIZON: u16 = 0x40;

    /// An uncompressed v2 batch of `records`, which get consecutive offsets.
    pub fn new(records: impl IntoIterator<Item = Record>) -> Self {
        Batch {
            magic: 2,
            codec: Codec::None,
            base_offset: 0,
            leader_epoch: 0,
            attributes: 0,
            last_offset_delta: None,
            base_timestamp: None,
            max_timestamp: None,
            producer_id: -1,
            producer_epoch: -1,
            base_sequence: -1,
            records: (0..)
                .zip(records)
                .map(|(offset_delta, record)| Record { offset_delta, ..record })
                .collect(),
        }
    }

    /// A batch of these values, with null keys.
    pub fn of_values<V: AsRef<[u8]>>(values: impl IntoIterator<Item = V>) -> Self {
        Batch::new(
            values
                .into_iter()
                .map(|value| Record { value: Some(value.as_ref().to_vec()), ..Record::default() }),
        )
    }

    /// A batch of `count` keyed records of about 100 bytes, a millisecond apart.
    pub fn sample(count: usize) -> Self {
        Batch::new((0..count).map(|number| Record {
            timestamp_delta: number as i64,
            key: Some(format!("key-{number}").into_bytes()),
            value: Some(
                format!(r#"{{"number":{number},"text":"{}"}}"#, "sample ".repeat(9)).into_bytes(),
            ),
            ..Record::default()
        }))
    }

    /// The marker that ends a transaction of `producer_id`.
    pub fn marker(producer_id: i64, is_commit: bool) -> Self {
        let record = Record {
            key: Some(vec![0, 0, 0, is_commit.into()]),
            value: Some(vec![0; 6]),
            ..Record::default()
        };
        Batch {
            attributes: Batch::TRANSACTIONAL | Batch::CONTROL,
            producer_id,
            producer_epoch: 0,
            ..Batch::new([record])
        }
    }

    /// The same batch from an idempotent producer.
    pub fn by(self, producer_id: i64, base_sequence: i32) -> Self {
        Batch { producer_id, producer_epoch: 0, base_sequence, ..self }
    }

    /// The same batch inside a transaction of `producer_id`.
    pub fn in_transaction(self, producer_id: i64) -> Self {
        Batch { attributes: self.attributes | Batch::TRANSACTIONAL, ..self.by(producer_id, 0) }
    }

    /// The same batch at this offset.
    pub fn at(self, base_offset: i64) -> Self {
        Batch { base_offset, ..self }
    }

    /// The same batch in this format and codec.
    pub fn stored_as(self, magic: u8, codec: Codec) -> Self {
        Batch { magic, codec, ..self }
    }

    /// The same batch with its first record at this time.
    pub fn timed(self, base_timestamp: i64) -> Self {
        Batch { base_timestamp: Some(base_timestamp), ..self }
    }

    /// What the cleaner leaves when it keeps only the records at these offset deltas.
    pub fn compacted_to(mut self, deltas: &[i32]) -> Self {
        self.last_offset_delta = Some(self.last_delta());
        self.records.retain(|record| deltas.contains(&record.offset_delta));
        self
    }

    fn last_delta(&self) -> i32 {
        self.last_offset_delta
            .unwrap_or_else(|| self.records.last().map_or(0, |record| record.offset_delta))
    }

    /// The last offset that the batch spans.
    pub fn last_offset(&self) -> i64 {
        self.base_offset + i64::from(self.last_delta())
    }

    /// The largest timestamp as stored, or -1.
    pub fn largest_timestamp(&self) -> i64 {
        let largest_delta =
            self.records.iter().map(|record| record.timestamp_delta).max().unwrap_or(0);
        let of_records = self.base_timestamp.map_or(-1, |base| base + largest_delta);
        if self.magic == 0 { -1 } else { self.max_timestamp.unwrap_or(of_records) }
    }

    /// The bytes on disk. In a legacy format with no codec, that is one message for each record.
    pub fn encode(&self) -> Vec<u8> {
        if self.magic < 2 {
            self.encode_legacy()
        } else {
            self.encode_v2_around(&self.codec.compress(&self.encode_records()))
        }
    }

    /// The v2 records, before compression.
    pub fn encode_records(&self) -> Vec<u8> {
        let (mut out, mut body) = (Vec::new(), Vec::new());
        for record in &self.records {
            body.clear();
            body.push(0);
            varint(&mut body, record.timestamp_delta);
            varint(&mut body, record.offset_delta.into());
            varint_bytes(&mut body, record.key.as_deref());
            varint_bytes(&mut body, record.value.as_deref());
            varint(&mut body, record.headers.len() as i64);
            for (key, value) in &record.headers {
                varint_bytes(&mut body, Some(key));
                varint_bytes(&mut body, value.as_deref());
            }
            varint_bytes(&mut out, Some(&body));
        }
        out
    }

    /// The v2 header, with a valid checksum over any `payload`.
    pub fn encode_v2_around(&self, payload: &[u8]) -> Vec<u8> {
        let mut out = [
            &self.base_offset.to_be_bytes()[..],
            &(49 + payload.len() as i32).to_be_bytes(),
            &self.leader_epoch.to_be_bytes(),
            &[2, 0, 0, 0, 0],
            &(self.attributes | u16::from(self.codec.id())).to_be_bytes(),
            &self.last_delta().to_be_bytes(),
            &self.base_timestamp.unwrap_or(-1).to_be_bytes(),
            &self.largest_timestamp().to_be_bytes(),
            &self.producer_id.to_be_bytes(),
            &self.producer_epoch.to_be_bytes(),
            &self.base_sequence.to_be_bytes(),
            &(self.records.len() as i32).to_be_bytes(),
            payload,
        ]
        .concat();
        reseal(&mut out, 0);
        out
    }

    fn encode_legacy(&self) -> Vec<u8> {
        let is_wrapped = self.codec != Codec::None;
        let base = if is_wrapped && self.magic == 1 { 0 } else { self.base_offset };
        let messages = self.records.iter().flat_map(|record| {
            let timestamp = self.base_timestamp.map_or(-1, |base| base + record.timestamp_delta);
            let attributes = if is_wrapped { 0 } else { self.attributes as u8 };
            self.message(
                base + i64::from(record.offset_delta),
                attributes,
                timestamp,
                &record.key,
                &record.value,
            )
        });
        let messages: Vec<u8> = messages.collect();
        if !is_wrapped {
            return messages;
        }
        let last = self.base_offset
            + self.records.last().map_or(0, |record| i64::from(record.offset_delta));
        let attributes = self.attributes as u8 | self.codec.id();
        self.message(
            last,
            attributes,
            self.largest_timestamp(),
            &None,
            &Some(self.codec.compress(&messages)),
        )
    }

    fn message(
        &self,
        offset: i64,
        attributes: u8,
        timestamp: i64,
        key: &Option<Vec<u8>>,
        value: &Option<Vec<u8>>,
    ) -> Vec<u8> {
        let mut body = vec![self.magic, attributes];
        if self.magic == 1 {
            body.extend(timestamp.to_be_bytes());
        }
        for field in [key, value] {
            body.extend(field.as_ref().map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
            body.extend(field.iter().flatten());
        }
        [
            &offset.to_be_bytes()[..],
            &(body.len() as i32 + 4).to_be_bytes(),
            &crc32fast::hash(&body).to_be_bytes(),
            &body,
        ]
        .concat()
    }
}

fn varint(out: &mut Vec<u8>, value: i64) {
    let mut zigzag = ((value << 1) ^ (value >> 63)) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

fn varint_bytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    varint(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.extend_from_slice(bytes.unwrap_or_default());
}
