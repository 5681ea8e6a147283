//! Gathers a segment's facts from its batches, in their order.

use super::aborts::{AbortAudit, AbortFacts};
use super::batch::{BatchFacts, Flaw, FlawKind};
use super::broker_reads::BrokerReads;
use super::index_audit::{OffsetIndexAudit, TimeIndexAudit};
use super::items::ScanItem;
use super::producers::SnapshotAudit;
use super::recovery::{Recovery, RecoveryTrial};
use super::row::Row;
use super::segment::{EpochRun, Extent, SegmentFacts, SegmentFlaw, SegmentRole};
use super::stretches::Stretches;
use super::totals::Totals;
use super::transactions::TransactionTracker;
use crate::base::Error;
use crate::engine::log::config::IndexSettings;
use crate::io::{KafkaFile, Segment};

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
