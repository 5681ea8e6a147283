//! A partition's log, written out with the side files that a broker's recovery would give it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::batch::Batch;
use crate::codec::Codec;
use crate::damage::reseal_snapshot;

const FIRST_TIMESTAMP: i64 = 1_790_000_000_000;
const INDEX_INTERVAL: usize = 4096;

/// A log under construction. Batches get the next offset, the current epoch and a rising time.
#[derive(Clone, Debug)]
pub struct Log {
    segments: Vec<(i64, Vec<Batch>)>,
    end: i64,
    epoch: i32,
}

/// One entry of a producer snapshot.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Producer {
    pub id: i64,
    pub last_sequence: i32,
    pub last_offset: i64,
    /// The first offset of its open transaction.
    pub open_since: Option<i64>,
}

impl Default for Log {
    fn default() -> Self {
        Log::starting_at(0)
    }
}

impl Log {
    /// An empty log whose first segment has this base.
    pub fn starting_at(base: i64) -> Self {
        Log { segments: vec![(base, Vec::new())], end: base, epoch: 0 }
    }

    /// Segments at 0, 200 and 400, each of 20 batches of ten records.
    pub fn sample() -> Self {
        Log::default().fill(20).roll().fill(20).roll().fill(20)
    }

    /// Appends a batch.
    pub fn push(mut self, batch: Batch) -> Self {
        let base_timestamp = batch.base_timestamp.or(Some(Log::time_at(self.end)));
        let batch =
            Batch { base_offset: self.end, leader_epoch: self.epoch, base_timestamp, ..batch };
        self.end = batch.last_offset() + 1;
        let batches = &mut self.segments.last_mut().unwrap().1;
        if batch.magic < 2 && batch.codec == Codec::None {
            let singles = batch
                .records
                .iter()
                .map(|record| Batch { records: vec![record.clone()], ..batch.clone() });
            batches.extend(singles);
        } else {
            batches.push(batch);
        }
        self
    }

    /// Appends `count` batches of ten records, each about 1 KiB.
    pub fn fill(self, count: usize) -> Self {
        (0..count).fold(self, |log, _| log.push(Batch::sample(10)))
    }

    /// Leaves a gap of `count` offsets.
    pub fn skip(self, count: i64) -> Self {
        Log { end: self.end + count, ..self }
    }

    /// Starts a new segment.
    pub fn roll(mut self) -> Self {
        self.segments.push((self.end, Vec::new()));
        self
    }

    /// Starts a new leader epoch.
    pub fn elect(self, epoch: i32) -> Self {
        Log { epoch, ..self }
    }

    /// The time that the batch at `offset` gets, unless it has its own.
    pub fn time_at(offset: i64) -> i64 {
        FIRST_TIMESTAMP + offset * 1000
    }

    /// The next offset to be written.
    pub fn end_offset(&self) -> i64 {
        self.end
    }

    /// The base of the last segment.
    pub fn last_base(&self) -> i64 {
        self.segments.last().unwrap().0
    }

    /// All batches end to end, as if in one segment.
    pub fn bytes(&self) -> Vec<u8> {
        self.segments.iter().flat_map(|(_, batches)| batches).flat_map(Batch::encode).collect()
    }

    /// Writes a partition directory as a clean stop leaves it.
    pub fn write(&self, directory: &Path) {
        fs::create_dir_all(directory).unwrap();
        for (name, bytes) in self.files() {
            fs::write(directory.join(name), bytes).unwrap();
        }
    }

    /// The files of that directory, by name.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        let mut write = |name: String, bytes: Vec<u8>| _ = files.insert(name, bytes);
        let mut producers = BTreeMap::new();
        let mut epochs: Vec<(i32, i64)> = Vec::new();
        for (number, (base, batches)) in self.segments.iter().enumerate() {
            let (log, index, time_index) = index(*base, batches);
            write(format!("{base:020}.log"), log);
            write(format!("{base:020}.index"), index);
            write(format!("{base:020}.timeindex"), time_index);
            let aborts: Vec<_> =
                batches.iter().filter_map(|batch| follow(&mut producers, batch)).collect();
            if !aborts.is_empty() {
                write(format!("{base:020}.txnindex"), txn_index_bytes(&aborts));
            }
            let end = self.segments.get(number + 1).map_or(self.end, |(next, _)| *next);
            write(
                format!("{end:020}.snapshot"),
                snapshot_bytes(&Vec::from_iter(producers.values().copied())),
            );
            for batch in batches.iter().filter(|batch| batch.magic == 2) {
                if epochs.last().is_none_or(|&(epoch, _)| epoch < batch.leader_epoch) {
                    epochs.push((batch.leader_epoch, batch.base_offset));
                }
            }
        }
        let rows: String =
            epochs.iter().map(|(epoch, start)| format!("{epoch} {start}\n")).collect();
        write(
            "leader-epoch-checkpoint".into(),
            format!("0\n{}\n{rows}", epochs.len()).into_bytes(),
        );
        write(
            "partition.metadata".into(),
            b"version: 0\ntopic_id: kfsckTestTopicIdAAAAAA".to_vec(),
        );
        files
    }
}

/// The `.log`, `.index` and `.timeindex` of one segment.
fn index(base: i64, batches: &[Batch]) -> (Vec<u8>, Vec<u8>, Vec<u8>) {
    let (mut log, mut offsets, mut times) = (Vec::new(), Vec::new(), Vec::<(i64, i64)>::new());
    let (mut indexed_at, mut largest) = (0, (-1, base));
    let mut add_time = |largest: (i64, i64)| {
        if largest.0 > times.last().map_or(-1, |&(time, _)| time) {
            times.push(largest);
        }
    };
    for batch in batches {
        if batch.largest_timestamp() > largest.0 {
            largest = (batch.largest_timestamp(), batch.last_offset());
        }
        if log.len() - indexed_at > INDEX_INTERVAL {
            indexed_at = log.len();
            offsets.push((batch.last_offset(), indexed_at));
            add_time(largest);
        }
        log.extend(batch.encode());
    }
    add_time(largest);
    (log, index_bytes(base, &offsets), time_index_bytes(base, &times))
}

/// Updates the producer's state, and returns the `.txnindex` entry that the batch calls for.
fn follow(producers: &mut BTreeMap<i64, Producer>, batch: &Batch) -> Option<[i64; 4]> {
    let id = Some(batch.producer_id).filter(|&id| id >= 0)?;
    let producer = producers.entry(id).or_insert(Producer {
        id,
        last_sequence: -1,
        last_offset: -1,
        open_since: None,
    });
    if batch.attributes & Batch::CONTROL != 0 {
        let first = producer.open_since.take()?;
        let is_abort = batch.records.first()?.key.as_ref()?[3] == 0;
        return is_abort.then_some([id, first, batch.base_offset, batch.base_offset + 1]);
    }
    let span = (batch.last_offset() - batch.base_offset) as i32;
    producer.last_sequence = if batch.base_sequence < 0 {
        -1
    } else {
        batch.base_sequence.wrapping_add(span) & i32::MAX
    };
    producer.last_offset = batch.last_offset();
    if batch.attributes & Batch::TRANSACTIONAL != 0 && !batch.records.is_empty() {
        producer.open_since.get_or_insert(batch.base_offset);
    }
    None
}

/// An `.index` of absolute offsets and positions.
pub fn index_bytes(base: i64, entries: &[(i64, usize)]) -> Vec<u8> {
    entries
        .iter()
        .flat_map(|&(offset, position)| [(offset - base) as i32, position as i32])
        .flat_map(i32::to_be_bytes)
        .collect()
}

/// A `.timeindex` of timestamps and absolute offsets.
pub fn time_index_bytes(base: i64, entries: &[(i64, i64)]) -> Vec<u8> {
    entries
        .iter()
        .flat_map(|&(time, offset)| {
            [&time.to_be_bytes()[..], &((offset - base) as i32).to_be_bytes()].concat()
        })
        .collect()
}

/// A `.txnindex` of producer id, first offset, marker offset and last stable offset.
pub fn txn_index_bytes(entries: &[[i64; 4]]) -> Vec<u8> {
    entries
        .iter()
        .flat_map(|entry| {
            [0, 0].into_iter().chain(entry.iter().flat_map(|field| field.to_be_bytes()))
        })
        .collect()
}

/// A producer snapshot.
pub fn snapshot_bytes(producers: &[Producer]) -> Vec<u8> {
    let mut bytes = vec![0, 1, 0, 0, 0, 0];
    bytes.extend((producers.len() as i32).to_be_bytes());
    for producer in producers {
        bytes.extend(producer.id.to_be_bytes());
        bytes.extend(0i16.to_be_bytes());
        bytes.extend(producer.last_sequence.to_be_bytes());
        bytes.extend(producer.last_offset.to_be_bytes());
        bytes.extend(0i32.to_be_bytes());
        bytes.extend(FIRST_TIMESTAMP.to_be_bytes());
        bytes.extend((-1i32).to_be_bytes());
        bytes.extend(producer.open_since.unwrap_or(-1).to_be_bytes());
    }
    reseal_snapshot(&mut bytes);
    bytes
}
