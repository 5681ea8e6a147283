//! The facts about one segment, gathered from its batches in order.

use std::ops::Range;

use super::aborts::{AbortAudit, AbortFacts};
use super::batch::{BatchFacts, BatchFlags, BatchRole, Flaw, FlawKind, ScanItem};
use super::broker_reads::BrokerReads;
use super::index_audit::{IndexFacts, OffsetIndexAudit, TimeIndexAudit};
use super::producers::{SnapshotAudit, SnapshotFacts};
use super::recovery::{Recovery, RecoveryTrial};
use super::row::Row;
use super::stretches::{Stretch, Stretches};
use super::transactions::TransactionTracker;
use crate::base::{Error, NO_TIMESTAMP, Offset, Offsets, Position, Timestamp};
use crate::engine::log::config::IndexSettings;
use crate::format::{FileKind, FileState};
use crate::io::{DamageFacts, KafkaFile, Segment};

/// What a file of batches is to a broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SegmentRole {
    Live,
    Swap,
    KraftSnapshot,
    /// A copy or a leftover, which no other file says anything about.
    Alone,
}

impl SegmentRole {
    pub(super) fn of(file: &KafkaFile) -> Self {
        match (file.kind(), file.state()) {
            (FileKind::Log, FileState::Live) => SegmentRole::Live,
            (FileKind::Log, FileState::Swap) => SegmentRole::Swap,
            (FileKind::KraftSnapshot, FileState::Live) => SegmentRole::KraftSnapshot,
            _ => SegmentRole::Alone,
        }
    }

    /// The offsets inside a KRaft snapshot are not the log's.
    pub(crate) fn has_log_offsets(self) -> bool {
        self != SegmentRole::KraftSnapshot
    }
}

/// A file of batches, with the files to hold against it.
pub(super) struct SegmentFiles {
    pub(super) segment: Segment,
    pub(super) role: SegmentRole,
    pub(super) snapshots: Vec<KafkaFile>,
    /// False for the siblings of a file that was named alone. Only their names count.
    pub(super) is_scanned: bool,
}

impl SegmentFiles {
    pub(super) fn alone(file: &KafkaFile) -> Self {
        let (segment, role) = (Segment::alone(file), SegmentRole::of(file));
        SegmentFiles { segment, role, snapshots: Vec::new(), is_scanned: true }
    }

    pub(super) fn side_files(&self) -> impl Iterator<Item = &KafkaFile> {
        let Segment { offset_index, time_index, transaction_index, .. } = &self.segment;
        [offset_index, time_index, transaction_index].into_iter().flatten().chain(&self.snapshots)
    }
}

#[derive(Debug)]
pub(crate) struct SegmentFacts {
    pub(crate) segment: Segment,
    pub(crate) role: SegmentRole,
    pub(crate) is_scanned: bool,
    /// Why the file could not be opened.
    pub(crate) failure: Option<Error>,
    pub(crate) stretches: Vec<Stretch>,
    pub(crate) flaws: Vec<SegmentFlaw>,
    /// The runs of leader epochs. Every batch is in one, even a batch without an epoch.
    pub(crate) runs: Vec<EpochRun>,
    pub(crate) totals: Totals,
    pub(crate) offset_index: Option<IndexFacts>,
    pub(crate) time_index: Option<IndexFacts>,
    pub(crate) aborts: AbortFacts,
    pub(crate) snapshots: Vec<SnapshotFacts>,
    pub(crate) recovery: Recovery,
    pub(crate) reads: BrokerReads,
}

/// A flaw, with the intact batches around it in its segment.
#[derive(Debug)]
pub(crate) struct SegmentFlaw {
    pub(crate) bytes: Range<Position>,
    pub(crate) kind: FlawKind,
    pub(crate) before: Option<BatchFacts>,
    /// The next batch, or the flawed batch itself if its header is sound.
    pub(crate) after: Option<BatchFacts>,
    pub(crate) records_before: u64,
}

/// Neighbouring batches of one leader epoch. A flawed batch is a run of its own.
#[derive(Clone, Debug)]
pub(crate) struct EpochRun {
    pub(crate) epoch: i32,
    pub(crate) first: Extent,
    pub(crate) last: Extent,
    pub(crate) batches: u64,
}

/// Where a batch lies, in its file and in its log.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub(crate) bytes: Range<Position>,
    pub(crate) offsets: Offsets,
}

/// A segment's totals. A batch is counted by [`add`](Self::add), or in a row by [`add_row`](Self::add_row).
#[derive(Clone, Debug)]
pub(crate) struct Totals {
    pub(crate) batches: u64,
    /// Data records in batches that decode.
    pub(crate) records: u64,
    pub(crate) min_timestamp: Timestamp,
    pub(crate) max_timestamp: Timestamp,
    pub(crate) newest: Newest,
    /// A bit for each message format.
    pub(crate) magics: u8,
    /// A bit for each codec id, of the data batches that decode.
    pub(crate) codecs: u8,
    pub(crate) flags: BatchFlags,
    pub(crate) has_producers: bool,
    /// Batches whose records do not have the offsets that the header gives them.
    pub(crate) odd_batches: u64,
    pub(crate) first_odd_batch: Option<BatchFacts>,
    pub(crate) first_batch: Option<BatchFacts>,
    pub(crate) last_batch: Option<BatchFacts>,
}

/// The first batch that has a segment's largest timestamp.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Newest {
    pub(crate) position: Position,
    pub(crate) last_offset: Offset,
}

impl SegmentFlaw {
    pub(crate) fn damage(&self) -> Option<&DamageFacts> {
        match &self.kind {
            FlawKind::Damage(damage) => Some(damage),
            _ => None,
        }
    }

    /// The flawed batch, when it still counts as one because its header is sound.
    pub(crate) fn own_batch(&self) -> Option<BatchFacts> {
        self.after.filter(|batch| batch.position == self.bytes.start)
    }
}

impl SegmentFacts {
    pub(crate) fn log(&self) -> &KafkaFile {
        &self.segment.log
    }

    pub(crate) fn base(&self) -> Offset {
        self.segment.base_offset()
    }

    /// How many bytes at the end are preallocated zeros.
    pub(crate) fn padding(&self) -> u64 {
        let padding = self.flaws.last().filter(|it| matches!(it.kind, FlawKind::Padding));
        padding.map_or(0, |it| it.bytes.end - it.bytes.start)
    }

    /// Whether some batch bears a mark that only the cleaner leaves.
    pub(crate) fn has_cleaned_batches(&self) -> bool {
        self.totals.flags.has(BatchFlags::CLEANED)
    }

    /// The runs of the batches that have a leader epoch.
    pub(crate) fn epochs(&self) -> impl DoubleEndedIterator<Item = &EpochRun> + Clone {
        self.runs.iter().filter(|run| run.epoch != -1)
    }

    /// The offset index and the time index, where they exist.
    pub(crate) fn indexes(&self) -> impl Iterator<Item = &IndexFacts> {
        [&self.offset_index, &self.time_index].into_iter().flatten()
    }

    /// Whether it is a KRaft snapshot that ends before its footer.
    pub(crate) fn lacks_footer(&self) -> bool {
        // The preview in Kafka 2.8 wrote neither header nor footer.
        self.role == SegmentRole::KraftSnapshot
            && self.totals.first_batch.is_none_or(|batch| batch.role == BatchRole::SnapshotHeader)
            && self.totals.last_batch.is_none_or(|batch| batch.role != BatchRole::SnapshotFooter)
    }

    /// Whether the facts describe the whole file.
    pub(crate) fn is_known(&self) -> bool {
        self.is_scanned && self.failure.is_none()
    }
}

/// A segment whose batches are still arriving.
pub(super) struct SegmentSurvey {
    facts: SegmentFacts,
    stretches: Stretches,
    offset_index: Option<OffsetIndexAudit>,
    time_index: Option<TimeIndexAudit>,
    aborts: AbortAudit,
    snapshots: SnapshotAudit,
    recovery: RecoveryTrial,
    /// For a file that is no part of the log, whose transactions must not mix with the log's.
    own_transactions: TransactionTracker,
    /// How many of the last flaws have no batch after them yet.
    open_flaws: usize,
}

impl SegmentSurvey {
    /// Reads the indexes and snapshots, so that each can be verified as the log goes by.
    pub(super) fn load(subject: SegmentFiles, settings: IndexSettings) -> Self {
        let SegmentFiles { segment, role, snapshots, is_scanned } = subject;
        let Segment { offset_index, time_index, transaction_index, .. } = &segment;
        let [offset_index, time_index, transaction_index] =
            [offset_index, time_index, transaction_index]
                .map(|it| if is_scanned { it.as_ref() } else { None });
        let base = segment.base_offset();
        SegmentSurvey {
            stretches: Stretches::new(base),
            offset_index: offset_index.map(OffsetIndexAudit::load),
            time_index: time_index.map(TimeIndexAudit::load),
            aborts: AbortAudit::load(transaction_index),
            snapshots: SnapshotAudit::load(if is_scanned { &snapshots } else { &[] }, base),
            recovery: RecoveryTrial::new(base, settings),
            own_transactions: TransactionTracker::default(),
            open_flaws: 0,
            facts: SegmentFacts {
                segment,
                role,
                is_scanned,
                failure: None,
                stretches: Vec::new(),
                flaws: Vec::new(),
                runs: Vec::new(),
                totals: Totals::default(),
                offset_index: None,
                time_index: None,
                aborts: AbortFacts::default(),
                snapshots: Vec::new(),
                recovery: Recovery::default(),
                reads: BrokerReads::default(),
            },
        }
    }

    pub(super) fn role(&self) -> SegmentRole {
        self.facts.role
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.facts.failure = Some(error);
    }

    pub(super) fn take_in(&mut self, items: Vec<ScanItem>, transactions: &mut TransactionTracker) {
        let mut own = std::mem::take(&mut self.own_transactions);
        let transactions =
            if self.facts.role == SegmentRole::Live { transactions } else { &mut own };
        for item in items {
            match item {
                ScanItem::Batch(batch) => self.add_batch(batch, transactions),
                ScanItem::Row(row) => {
                    self.add_row(&row, transactions);
                    row.recycle();
                }
                ScanItem::Flaw(flaw) => self.add_flaw(*flaw),
            }
        }
        self.own_transactions = own;
    }

    #[inline]
    fn add_batch(&mut self, mut batch: BatchFacts, transactions: &mut TransactionTracker) {
        let previous = self.facts.totals.last_batch.as_ref();
        let previous_offset = previous.map(|previous| previous.last_offset);
        if !batch.knows_its_first_offset()
            && previous.is_none_or(|previous| previous.bytes().end == batch.position)
        {
            let next = previous_offset.map_or(self.facts.base(), |last| last.saturating_add(1));
            batch.first_offset = next.min(batch.last_offset);
        }
        if self.open_flaws > 0 {
            for flaw in self.facts.flaws.iter_mut().rev().take(self.open_flaws) {
                flaw.after = Some(batch);
            }
            self.open_flaws = 0;
        }
        self.stretches.add(&batch);
        if let Some(audit) = &mut self.offset_index {
            audit.add_batch(&batch, previous_offset, &mut self.stretches);
        }
        if let Some(audit) = &mut self.time_index {
            audit.add_batch(&batch, &mut self.stretches);
        }
        self.snapshots.add_batch(&batch);
        self.add_epoch(&batch, 1);
        self.recovery.add_batch(&batch, &self.facts.totals);
        self.facts.totals.add(batch);
        if let Some(ending) = transactions.add_batch(&batch) {
            self.recovery.add_marker(&batch, ending.ended.is_some(), &self.facts.totals);
            self.aborts.add_marker(&batch, ending);
        }
    }

    fn add_row(&mut self, row: &Row, transactions: &mut TransactionTracker) {
        self.stretches.add_row(row);
        if let Some(audit) = &mut self.offset_index {
            audit.add_row(row, &mut self.stretches);
        }
        if let Some(audit) = &mut self.time_index {
            audit.add_row(row, &mut self.stretches);
        }
        self.snapshots.add_row(row);
        self.add_epoch(&row.last, row.len() as u64);
        self.recovery.add_row(row, &self.facts.totals);
        self.facts.totals.add_row(row);
        transactions.add_row(row);
    }

    /// Takes in `count` batches of one epoch, which end with `batch`.
    #[inline]
    fn add_epoch(&mut self, batch: &BatchFacts, count: u64) {
        let epoch = batch.leader_epoch;
        let last = Extent { bytes: batch.bytes(), offsets: batch.first_offset..=batch.last_offset };
        let flawed = self.facts.flaws.last().and_then(SegmentFlaw::own_batch);
        let is_apart =
            flawed.is_some_and(|it| [it.position, it.bytes().end].contains(&batch.position));
        match self.facts.runs.last_mut() {
            Some(run) if run.epoch == epoch && !is_apart => {
                run.last = last;
                run.batches += count;
            }
            _ => self.facts.runs.push(EpochRun { epoch, first: last.clone(), last, batches: 1 }),
        }
    }

    #[cold]
    fn add_flaw(&mut self, flaw: Flaw) {
        if let Some(audit) = &mut self.offset_index
            && !matches!(flaw.kind, FlawKind::Undecodable(_))
        {
            audit.pass_over(&flaw.bytes);
        }
        let totals = &self.facts.totals;
        self.recovery.add_flaw(&flaw, totals);
        let (Flaw { bytes, kind }, before, records_before) =
            (flaw, totals.last_batch, totals.records);
        self.facts.flaws.push(SegmentFlaw { bytes, kind, before, after: None, records_before });
        self.open_flaws += 1;
    }

    pub(super) fn finish(mut self) -> SegmentFacts {
        let mut facts = self.facts;
        let (is_known, size) = (facts.is_known(), facts.segment.log.size());
        facts.stretches = self.stretches.finish();
        facts.aborts = self.aborts.finish(is_known);
        facts.snapshots = self.snapshots.finish();
        facts.recovery = self.recovery.finish(&facts.totals, size, is_known);
        if let Some(audit) = &mut self.offset_index {
            audit.pass_end(&facts.totals, size);
        }
        if let Some(audit) = &mut self.time_index {
            audit.pass_end(&facts.totals, size);
        }
        facts.reads = BrokerReads::of(&facts, self.offset_index.as_ref());
        facts.offset_index = self.offset_index.map(|audit| audit.finish(is_known));
        facts.time_index = self.time_index.map(|audit| audit.finish(is_known));
        facts
    }
}

impl Default for Totals {
    fn default() -> Self {
        Totals {
            batches: 0,
            records: 0,
            min_timestamp: Timestamp::MAX,
            max_timestamp: NO_TIMESTAMP,
            newest: Newest::default(),
            magics: 0,
            codecs: 0,
            flags: BatchFlags::default(),
            has_producers: false,
            odd_batches: 0,
            first_odd_batch: None,
            first_batch: None,
            last_batch: None,
        }
    }
}

impl Totals {
    fn add_row(&mut self, row: &Row) {
        self.batches += row.len() as u64;
        self.records += row.records();
        self.codecs |= 1 << row.last.codec.id();
        self.min_timestamp = self.min_timestamp.min(row.min_timestamp);
        if row.max_timestamp() > self.max_timestamp
            && let Some(newest) = row.reaching_time(row.max_timestamp(), 0).map(|it| row.batch(it))
        {
            self.max_timestamp = newest.max_timestamp;
            self.newest = Newest { position: newest.position, last_offset: newest.last_offset };
        }
        self.flags.add_if(true, row.flags);
        self.has_producers |= row.has_producers;
        self.last_batch = Some(row.last);
    }

    #[inline]
    pub(super) fn add(&mut self, batch: BatchFacts) {
        self.batches += 1;
        if batch.is_data() && !batch.flags.has(BatchFlags::UNDECODABLE) {
            self.records += u64::from(batch.records);
            self.codecs |= 1 << batch.codec.id();
        }
        if batch.first_timestamp != NO_TIMESTAMP {
            self.min_timestamp = self.min_timestamp.min(batch.first_timestamp);
        }
        if batch.max_timestamp > self.max_timestamp {
            self.max_timestamp = batch.max_timestamp;
            self.newest = Newest { position: batch.position, last_offset: batch.last_offset };
        }
        self.magics |= 1 << batch.magic;
        self.flags.add_if(true, batch.flags);
        self.has_producers |= batch.producer_id >= 0;
        if batch.flags.has(BatchFlags::ODD_OFFSETS) {
            self.odd_batches += 1;
            self.first_odd_batch.get_or_insert(batch);
        }
        self.first_batch.get_or_insert(batch);
        self.last_batch = Some(batch);
    }
}
