//! Checks a run of batches against the indexes, the epochs and the producer snapshot of its segment.
//!
//! A misdirected write brings a page of another file, or of another place in this one. The batches
//! inside it pass their checksums, and only these files know that they do not belong.

use super::file::KafkaFile;
use crate::base::{Offset, Position};
use crate::format::{
    Batch, EPOCH_CHECKPOINT, EpochHistory, FileKind, HEADER_BYTES, Head, OffsetIndex,
    OffsetIndexEntry, ProducerSnapshot, ProducerState, TimeIndex,
};
use crate::io::scan::evidence::{RunEvidence, RunJudge};

/// How many index entries after a run are tried, to see that the index fits the file.
const MAX_PROBES: usize = 8;

/// What a segment's directory said of its end, when it was listed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SegmentEnd {
    pub(super) next_base: Option<Offset>,
    /// The offset of the last producer snapshot that was taken while it was active or as it rolled.
    pub(super) snapshot: Option<Offset>,
}

pub(crate) struct SideFiles {
    log: KafkaFile,
    /// Read at the first question.
    content: Option<SideFileContent>,
}

struct SideFileContent {
    offset_index: Vec<u8>,
    time_index: Vec<u8>,
    epochs: EpochHistory,
    /// By the offset of their last batch.
    producers: Vec<ProducerState>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Vote {
    Against = -1,
    Silent = 0,
    For = 1,
}

impl Vote {
    /// One file's vote. An agreement is rarely chance, so it outweighs any contradiction in the same file.
    fn of(agrees: bool, contradicts: bool) -> Vote {
        match (agrees, contradicts) {
            (true, _) => Vote::For,
            (false, true) => Vote::Against,
            (false, false) => Vote::Silent,
        }
    }
}

impl SideFiles {
    pub(crate) fn of(log: &KafkaFile) -> Self {
        SideFiles { log: log.clone(), content: None }
    }
}

impl RunJudge for SideFiles {
    fn weigh(&mut self, run: &[Batch<'_>]) -> RunEvidence {
        let Some((base, last)) = self.log.offset().zip(run.last()) else {
            return RunEvidence::Balance(0);
        };
        let content = self.content.get_or_insert_with(|| SideFileContent::read(&self.log, base));
        let index = OffsetIndex::new(&content.offset_index, base);
        let by_time = by_time(&TimeIndex::new(&content.time_index, base), run);
        let by_position = match by_position(&index, run) {
            // Where all batches have one size, another log has the same offsets at the same bytes.
            Vote::For if by_time == Vote::Against => return RunEvidence::OutOfPlace,
            Vote::For => return RunEvidence::InPlace,
            Vote::Silent => Vote::Silent,
            Vote::Against => match fits_further_on(&index, &self.log, last.range().end) {
                Some(true) => return RunEvidence::OutOfPlace,
                // Bytes were inserted or removed, or the index itself is damaged.
                Some(false) => Vote::Silent,
                None => Vote::Against,
            },
        };
        let votes = [
            by_position,
            by_time,
            by_epoch(&content.epochs, run),
            by_producer(&content.producers, run),
            by_segment(base, self.log.end.next_base, run),
        ];
        RunEvidence::Balance(votes.iter().map(|&vote| vote as i32).sum())
    }
}

impl SideFileContent {
    /// A file that is missing or malformed says nothing.
    fn read(log: &KafkaFile, base: Offset) -> Self {
        let read = |name: &str| log.sibling(name)?.read().ok();
        let snapshot =
            log.end.snapshot.and_then(|offset| read(&FileKind::ProducerSnapshot.name_at(offset)));
        let snapshot = snapshot.as_deref().and_then(|bytes| ProducerSnapshot::parse(bytes).ok());
        let mut producers = Vec::from_iter(snapshot.iter().flat_map(ProducerSnapshot::producers));
        producers.sort_unstable_by_key(|producer| producer.last_offset);
        SideFileContent {
            offset_index: read(&FileKind::OffsetIndex.name_at(base)).unwrap_or_default(),
            time_index: read(&FileKind::TimeIndex.name_at(base)).unwrap_or_default(),
            epochs: EpochHistory::parse(&read(EPOCH_CHECKPOINT).unwrap_or_default()),
            producers,
        }
    }
}

/// Tells each live segment of a directory where it ends. `files` are sorted by offset.
pub(super) fn note_segment_ends(files: &mut [KafkaFile]) {
    let snapshots = files.iter().filter(|file| file.is_live(FileKind::ProducerSnapshot));
    let snapshots = Vec::from_iter(snapshots.filter_map(KafkaFile::offset));
    let mut next_base = None;
    for log in files.iter_mut().rev().filter(|file| file.is_live(FileKind::Log)) {
        let taken =
            snapshots.partition_point(|&offset| next_base.is_none_or(|next| offset <= next));
        let snapshot = snapshots[..taken]
            .last()
            .copied()
            .filter(|&at| log.offset().is_none_or(|base| at > base));
        log.end = SegmentEnd { next_base, snapshot };
        next_base = log.offset();
    }
}

fn first_offset(batch: &Batch<'_>) -> Offset {
    batch.head().known_first_offset()
}

/// The batch of `run` that holds `offset`.
fn holder<'r, 'a>(run: &'r [Batch<'a>], offset: Offset) -> Option<&'r Batch<'a>> {
    let batch = run.get(run.partition_point(|batch| batch.last_offset() < offset))?;
    (first_offset(batch) <= offset).then_some(batch)
}

/// The offset index's vote. An entry points at the start of a batch, and names an offset above all
/// batches before that.
fn by_position(index: &OffsetIndex<'_>, run: &[Batch<'_>]) -> Vote {
    let last = &run[run.len() - 1];
    let (mut agrees, mut contradicts) = (false, false);
    for entry in index.entries_from(run[0].position()) {
        if entry.position >= last.range().end {
            contradicts |= entry.offset <= last.last_offset();
            break;
        }
        match run.binary_search_by_key(&entry.position, Batch::position) {
            Ok(at) if entry.offset >= first_offset(&run[at]) => {
                agrees |= holder(run, entry.offset).is_some();
            }
            // A compressed legacy wrapper does not tell its first offset.
            Ok(at) if run[at].base_offset().is_none() => {}
            _ => contradicts = true,
        }
    }
    Vote::of(agrees, contradicts)
}

/// Whether the header of a batch that the entry could name lies where the entry points.
pub(super) fn points_at_its_batch(entry: &OffsetIndexEntry, log: &KafkaFile) -> bool {
    let header = log.read_range(entry.position..entry.position + HEADER_BYTES as u64);
    let header = header.unwrap_or_default();
    let Some(head) = Head::new(&header).filter(Head::is_plausible) else { return false };
    (log.offset().unwrap_or(Offset::MIN)..=entry.offset).contains(&head.known_first_offset())
}

/// Whether the entries from `position` on point at their batches. `None` if there are too few to tell.
fn fits_further_on(index: &OffsetIndex<'_>, log: &KafkaFile, position: Position) -> Option<bool> {
    let entries = Vec::from_iter(index.entries_from(position).take(MAX_PROBES));
    if entries.iter().any(|entry| points_at_its_batch(entry, log)) {
        return Some(true);
    }
    // The first may lie in the damage that follows the run.
    (entries.len() > 1).then_some(false)
}

/// The time index's vote. An entry has the time of the batch that it names, and no earlier batch is later.
fn by_time(index: &TimeIndex<'_>, run: &[Batch<'_>]) -> Vote {
    let (mut agrees, mut contradicts) = (false, false);
    for batch in run {
        let entry = index.first_from(first_offset(batch));
        let Some((entry, time)) = entry.zip(batch.max_timestamp()) else { continue };
        if entry.offset <= batch.last_offset() && batch.base_offset().is_some() {
            agrees |= time == entry.timestamp;
            contradicts |= time != entry.timestamp && batch.leader_epoch().is_some();
        } else {
            contradicts |= time > entry.timestamp;
        }
    }
    Vote::of(agrees, contradicts)
}

/// The vote of `leader-epoch-checkpoint`. It is never for the run, since many logs have the same epochs.
/// A newer epoch than its last row is no contradiction, since a crash can lose the newest rows.
fn by_epoch(history: &EpochHistory, run: &[Batch<'_>]) -> Vote {
    let is_wrong = |batch: &Batch<'_>| {
        let recorded = history.epoch_at(batch.last_offset());
        let epoch = batch.leader_epoch();
        recorded.is_some()
            && epoch.is_some()
            && epoch != recorded
            && (epoch < history.latest() || recorded < history.latest())
    };
    Vote::of(false, run.iter().all(is_wrong))
}

/// The producer snapshot's vote. A snapshot knows the last batch of each producer.
fn by_producer(producers: &[ProducerState], run: &[Batch<'_>]) -> Vote {
    let from = producers.partition_point(|it| it.last_offset < first_offset(&run[0]));
    let (mut agrees, mut contradicts) = (false, false);
    let ending_here = producers[from..].iter();
    for producer in ending_here.take_while(|it| it.last_offset <= run[run.len() - 1].last_offset())
    {
        let Some(batch) = holder(run, producer.last_offset) else { continue };
        let is_its_last = batch.last_offset() == producer.last_offset
            && batch.producer_id() == Some(producer.producer_id);
        agrees |= is_its_last;
        contradicts |= !is_its_last;
    }
    Vote::of(agrees, contradicts)
}

/// The vote of the segment's offset range. It takes two batches outside the range to vote against: one
/// alone may merely have a wrong base offset, which its checksum does not cover.
fn by_segment(base: Offset, next_base: Option<Offset>, run: &[Batch<'_>]) -> Vote {
    let lies_outside = |batch: &&Batch<'_>| {
        batch.last_offset() < base || next_base.is_some_and(|next| batch.last_offset() >= next)
    };
    let begins_it = base > 0 && run[0].position() == 0 && first_offset(&run[0]) == base;
    Vote::of(begins_it, run.iter().filter(lies_outside).count() > 1)
}
