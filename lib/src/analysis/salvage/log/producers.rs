//! Works out the snapshots and `.txnindex` entries of a repaired log, as a broker's recovery would.
//!
//! Across a hole the log alone would mislead, so the old snapshots and `.txnindex` files have a say.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use super::holes::Missing;
use super::local::LocalLog;
use crate::base::{Offset, Offsets};
use crate::engine::log::{
    BatchFacts, BatchRole, Previous, SnapshotFault, TransactionTracker, Unfinished,
};
use crate::format::{
    AbortedTransaction, Batch, Decompressor, FileKind, FileState, Marker, ProducerSnapshot,
    ProducerState, TXN_ENTRY_BYTES, TransactionIndex,
};
use crate::io::KafkaFile;

/// What a partition's old files remember of its producers.
pub(crate) struct OldProducerState {
    /// The sound snapshots, by offset.
    pub(crate) snapshots: Vec<KafkaFile>,
    indexes: Vec<KafkaFile>,
    /// The first offset of the log.
    start: Offset,
    holes: Vec<Offsets>,
    is_compacted: bool,
}

impl OldProducerState {
    pub(super) fn gather(own: &LocalLog<'_>, start: Offset, missing: &[Missing]) -> Self {
        let listing = &own.evidence.facts.listing;
        let mut unsound = HashSet::new();
        for (file, fault) in own.evidence.model.snapshots() {
            // One that lies beyond the log may be reached again once the holes are filled.
            if !matches!(fault, None | Some(SnapshotFault::Ahead(_))) {
                unsound.insert(file.path());
            }
        }
        // The survey of one segment has not read the snapshots of the others.
        let is_sound = |file: &&KafkaFile| {
            !unsound.contains(file.path())
                && file.read().is_ok_and(|bytes| ProducerSnapshot::parse(&bytes).is_ok())
        };
        let indexes = listing.files.iter().filter(|file| {
            file.kind() == FileKind::TransactionIndex
                && matches!(file.state(), FileState::Live | FileState::Swap)
        });
        OldProducerState {
            snapshots: listing.live(FileKind::ProducerSnapshot).filter(is_sound).cloned().collect(),
            indexes: indexes.cloned().collect(),
            start,
            holes: missing.iter().map(|missing| missing.offsets.clone()).collect(),
            is_compacted: own.has_gaps,
        }
    }

    /// Whether it is known which transactions were open at the first offset.
    pub(crate) fn knows_the_start(&self) -> bool {
        self.start == 0 || self.snapshots.iter().any(|file| file.offset() == Some(self.start))
    }

    pub(super) fn forget_beyond(&mut self, end: Offset) {
        self.snapshots.retain(|file| file.offset().is_none_or(|at| at <= end));
    }

    /// The entries of the old indexes, each with the number of its file. One bad entry does not
    /// spoil the others.
    fn aborts(&self) -> BTreeMap<(i64, Offset), (AbortedTransaction, usize)> {
        let mut aborts = BTreeMap::new();
        for (number, file) in self.indexes.iter().enumerate() {
            let bytes = file.read().unwrap_or_default();
            let entries = bytes.chunks(TXN_ENTRY_BYTES).flat_map(TransactionIndex::new).flatten();
            let possible = entries.filter(|entry| {
                (0..entry.last_offset).contains(&entry.first_offset)
                    && file.offset().is_none_or(|base| entry.last_offset >= base)
            });
            aborts.extend(possible.map(|e| ((e.producer_id, e.last_offset), (e, number))));
        }
        aborts
    }

    fn has_hole_in(&self, offsets: Offsets) -> bool {
        let next = self.holes.partition_point(|hole| hole.end() < offsets.start());
        self.holes.get(next).is_some_and(|hole| hole.start() <= offsets.end())
    }

    fn is_out_of_sight(&self, offset: Offset) -> bool {
        offset < self.start || self.has_hole_in(offset..=offset)
    }
}

pub(crate) struct Producers<'a> {
    memory: &'a OldProducerState,
    aborts: BTreeMap<(i64, Offset), (AbortedTransaction, usize)>,
    /// The snapshots that the log has not reached yet.
    due: &'a [KafkaFile],
    states: HashMap<i64, ProducerState>,
    transactions: TransactionTracker,
    /// Where a producer's data goes on after a hole. Another transaction may have begun there.
    resumed_at: HashSet<(i64, Offset)>,
    decompressor: Decompressor,
}

impl<'a> Producers<'a> {
    pub(crate) fn new(memory: &'a OldProducerState) -> Self {
        let stale = memory
            .snapshots
            .partition_point(|file| file.offset().is_none_or(|at| at < memory.start));
        Producers {
            memory,
            aborts: memory.aborts(),
            due: &memory.snapshots[stale..],
            states: HashMap::new(),
            transactions: TransactionTracker::default(),
            resumed_at: HashSet::new(),
            decompressor: Decompressor::new(),
        }
    }

    /// Adopts the producer state of the old snapshots up to `offset`. A snapshot shows which producers have
    /// expired, and what happened in a hole.
    #[inline]
    pub(crate) fn reach(&mut self, offset: Offset) {
        while let Some((file, later)) = self.due.split_first()
            && let Some(taken_at) = file.offset().filter(|&taken_at| taken_at <= offset)
        {
            self.due = later;
            let bytes = file.read().unwrap_or_default();
            if let Ok(snapshot) = ProducerSnapshot::parse(&bytes) {
                self.adopt(&snapshot, taken_at);
            }
        }
    }

    fn adopt(&mut self, snapshot: &ProducerSnapshot<'_>, taken_at: Offset) {
        let mut states: HashMap<_, _> = snapshot.producers().map(|s| (s.producer_id, s)).collect();
        for open in Vec::from_iter(self.transactions.all_unfinished()) {
            let id = open.producer_id;
            let remembered = states.get(&id).map(|state| state.transaction_first_offset);
            let is_same = remembered.is_some_and(|first| (0..=open.first).contains(&first));
            // Without a hole, the log overrules the snapshot: a broker can have lost its producer state.
            let is_in_sight =
                open.has_records && !self.memory.has_hole_in(open.first..=taken_at - 1);
            if !is_same && !is_in_sight {
                self.transactions.forget(id);
            } else if let Some(state) = self.states.get(&id) {
                states.entry(id).or_insert(*state);
            }
        }
        for state in snapshot.producers().filter(|state| state.transaction_first_offset >= 0) {
            self.transactions.remember(&state);
        }
        self.states = states;
    }

    /// Takes in the next batch, and returns the `.txnindex` entry that it calls for.
    #[inline]
    pub(crate) fn add(&mut self, batch: &Batch<'_>) -> Option<AbortedTransaction> {
        self.reach(batch.last_offset());
        let id = batch.producer_id().filter(|&id| id >= 0)?;
        let (first, last) = (batch.base_offset()?, batch.last_offset());
        let producer_epoch = batch.producer_epoch().unwrap_or(-1);
        let state = self.states.entry(id).or_insert(ProducerState {
            producer_id: id,
            producer_epoch,
            last_sequence: -1,
            last_offset: -1,
            offset_delta: 0,
            timestamp: -1,
            coordinator_epoch: -1,
            transaction_first_offset: -1,
        });
        if std::mem::replace(&mut state.producer_epoch, producer_epoch) != producer_epoch {
            (state.last_sequence, state.last_offset, state.offset_delta) = (-1, -1, 0);
        }
        state.timestamp = batch.max_timestamp().unwrap_or(-1);
        if batch.is_control() {
            let marker = Marker::of(batch, &mut self.decompressor);
            let epoch = marker.map(|marker| marker.coordinator_epoch);
            state.coordinator_epoch = epoch.unwrap_or(state.coordinator_epoch);
        } else {
            state.last_sequence = batch.sequence_at(last).unwrap_or(-1);
            (state.last_offset, state.offset_delta) = (last, (last - first) as i32);
        }
        let facts =
            batch.is_transactional().then(|| BatchFacts::of(batch, &mut self.decompressor))?;
        let open = self.transactions.unfinished(id);
        if facts.is_data() && open.is_some_and(|it| self.memory.has_hole_in(it.last_data..=first)) {
            self.resumed_at.insert((id, first));
        }
        let aborted_from =
            if facts.role == BatchRole::Abort { self.began_at(id, last) } else { None };
        self.transactions.add_batch(&facts);
        let first_offset = aborted_from?;
        let undecided = self.transactions.all_unfinished().map(|open| open.first).min();
        Some(AbortedTransaction {
            producer_id: id,
            first_offset,
            last_offset: last,
            last_stable_offset: undecided.unwrap_or(last + 1),
        })
    }

    /// The first offset of the transaction that the producer's abort at `marker` is about to end.
    fn began_at(&self, id: i64, marker: Offset) -> Option<Offset> {
        let recorded = self.aborts.get(&(id, marker)).map(|(entry, _)| entry.first_offset);
        let recorded = recorded.filter(|&first| self.can_begin_at(id, first));
        recorded.or(self.transactions.unfinished(id).map(|open| open.first))
    }

    /// Whether the producer's present transaction can have begun at `first`. An index has no
    /// checksum, so it is believed only where the log bears it out or cannot know.
    fn can_begin_at(&self, id: i64, first: Offset) -> bool {
        let starts = |open: Unfinished| {
            open.first == first || (open.first < first && self.resumed_at.contains(&(id, first)))
        };
        self.transactions.last_marker(id).is_none_or(|(marker, _)| marker < first)
            && (self.transactions.unfinished(id).is_some_and(starts)
                || self.memory.is_out_of_sight(first))
    }

    /// The transactions that have no marker yet, by producer.
    pub(super) fn open(&self) -> Vec<(ProducerState, Unfinished)> {
        let all = self.transactions.all_unfinished();
        let open = all.filter_map(|it| Some((*self.states.get(&it.producer_id)?, it)));
        open.sorted_unstable_by_key(|(state, _)| state.producer_id).collect()
    }

    /// The producer's last marker before `open`, as far as the log shows it.
    pub(super) fn marker_before(&self, id: i64, open: &Unfinished) -> Previous {
        let (from, previous) = match self.transactions.last_marker(id) {
            Some(last) => last,
            None if self.memory.start == 0 && !self.memory.is_compacted => (0, Previous::Never),
            None => return Previous::Unknown,
        };
        if self.memory.has_hole_in(from..=open.first) { Previous::Unknown } else { previous }
    }

    /// The offset at which an old index aborts the producer's open transaction, and that index.
    pub(super) fn recorded_abort(&self, id: i64) -> Option<(Offset, &'a KafkaFile)> {
        let last_data = self.transactions.unfinished(id)?.last_data;
        let (_, (entry, file)) = self.aborts.range((id, last_data)..=(id, Offset::MAX)).next()?;
        (entry.first_offset <= last_data && self.can_begin_at(id, entry.first_offset))
            .then(|| (entry.last_offset, &self.memory.indexes[*file]))
    }

    /// The producers as a snapshot at `offset` has them.
    pub(crate) fn snapshot_at(&mut self, offset: Offset) -> Vec<ProducerState> {
        self.reach(offset);
        let states = self.states.values().map(|state| {
            let open = self.transactions.unfinished(state.producer_id);
            ProducerState { transaction_first_offset: open.map_or(-1, |it| it.first), ..*state }
        });
        states.sorted_unstable_by_key(|state| state.producer_id).collect()
    }
}
