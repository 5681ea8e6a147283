//! Where two copies have the same offsets in the same epoch, their batches must be the same.
//!
//! The offsets are cut wherever a copy begins or ends, and each copy sums its checksums between the
//! cuts. So an upload is fetched again only where it differs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::{Offset, OffsetSet, Offsets};
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::{LogCursor, LogEnd, LogFiles, OpenUpload, Rider};
use crate::engine::run::Progress;
use crate::format::Batch;
use crate::io::{Entry, Segment};

/// Batches that follow one another without a gap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Run {
    first: Offset,
    last: Offset,
    last_epoch: Option<i32>,
    sum: u64,
}

impl Run {
    #[inline]
    fn of(batch: &Batch<'_>) -> Self {
        let (first, last) = (batch.head().known_first_offset(), batch.last_offset());
        let sum = u64::from(batch.stored_checksum()).wrapping_mul(last as u64 | 1);
        Run { first, last, last_epoch: batch.leader_epoch(), sum }
    }
}

/// Joins the batches of one copy into runs that end at the cuts.
pub(super) struct Digests {
    cuts: Arc<BTreeSet<Offset>>,
    next_cut: Offset,
    runs: Vec<Run>,
}

impl Digests {
    pub(super) fn at(cuts: &Arc<BTreeSet<Offset>>) -> Self {
        Digests { cuts: Arc::clone(cuts), next_cut: Offset::MIN, runs: Vec::new() }
    }

    #[inline]
    fn add(&mut self, batch: Run) {
        match self.runs.last_mut() {
            Some(run)
                if run.last.checked_add(1) == Some(batch.first) && batch.first < self.next_cut =>
            {
                *run = Run { first: run.first, sum: run.sum.wrapping_add(batch.sum), ..batch };
            }
            _ => {
                let later = self.cuts.range(batch.first.saturating_add(1)..).next();
                self.next_cut = later.copied().unwrap_or(Offset::MAX);
                self.runs.push(batch);
            }
        }
    }

    pub(super) fn finish(&mut self) -> Vec<Run> {
        std::mem::take(&mut self.runs)
    }
}

impl Rider for Digests {
    type Gathered = Vec<Run>;

    #[inline]
    fn gather(batches: &mut Vec<Run>, entry: &Entry<'_>) {
        if let Entry::Batch(batch) = entry {
            batches.push(Run::of(batch));
        }
    }

    fn take(&mut self, batches: Vec<Run>) {
        batches.into_iter().for_each(|batch| self.add(batch));
    }
}

/// The first offset, the last and its epoch.
type RunKey = (Offset, Offset, Option<i32>);

pub(super) struct Overlaps {
    pub(super) boundaries: Arc<BTreeSet<Offset>>,
    /// From here on, nothing is uploaded and every replica has the offsets itself.
    end: Offset,
    /// The checksum sum and the segments of the first upload that holds each run. An epoch has one
    /// leader, so two runs that end in the same epoch must have the same batches.
    seen: BTreeMap<RunKey, (u64, Arc<[Segment]>)>,
    differing: Vec<(Offsets, [Arc<[Segment]>; 2])>,
}

impl Overlaps {
    pub(super) fn new(uploads: &[OpenUpload<'_>], replicas: &[LogFiles]) -> Self {
        let remote =
            uploads.iter().flat_map(|it| [Some(it.upload.start), it.end.map(|end| end + 1)]);
        let local =
            replicas.iter().flat_map(|log| [log.first_base(), Some(LogEnd::of(log).end_offset)]);
        let end = remote.clone().chain(replicas.iter().map(LogFiles::first_base)).flatten().max();
        let boundaries = Arc::new(remote.chain(local).flatten().collect());
        Overlaps { boundaries, end: end.unwrap_or(0), seen: BTreeMap::new(), differing: Vec::new() }
    }

    pub(super) fn add(&mut self, log: &LogFiles, runs: Vec<Run>) {
        for Run { first, last, last_epoch, sum } in runs {
            let key = (first, last, last_epoch);
            match self.seen.get(&key) {
                Some((known, other)) if *known != sum => {
                    self.differing.push((first..=last, [other, &log.segments].map(Arc::clone)));
                }
                None if log.has_a_bucket => {
                    _ = self.seen.insert(key, (sum, Arc::clone(&log.segments)))
                }
                _ => {}
            }
        }
    }

    /// Reads the local logs as far as the uploads reach, and returns the offsets that they hold.
    pub(super) fn read_replicas(
        &mut self,
        replicas: &[LogFiles],
        progress: &Progress,
    ) -> Vec<Offsets> {
        let mut held = Vec::new();
        for log in replicas {
            let (mut cursor, mut digests) =
                (LogCursor::at_start(&log.segments), Digests::at(&self.boundaries));
            while let Some(batch) = cursor.next_batch().map(|batch| Run::of(&batch))
                && batch.first < self.end
                && !progress.is_cancelled()
            {
                digests.add(batch);
            }
            let runs = digests.finish();
            held.extend(runs.iter().map(|run| run.first..=run.last));
            self.add(log, runs);
        }
        held
    }

    pub(super) fn differences(&self) -> Vec<Finding> {
        let mut reported = OffsetSet::default();
        let finding = |(within, copies): &(Offsets, [Arc<[Segment]>; 2])| {
            let offsets = differing_batches(copies, within)?;
            let is_new = !reported.outside(&offsets).is_empty();
            reported.insert(offsets.clone());
            let [one, other] = copies.each_ref().map(|segments| {
                let holder = segments.iter().rfind(|it| it.base_offset() <= *offsets.start());
                holder.unwrap_or(&segments[0]).log.path()
            });
            let message =
                format!("two copies differ at {}, under valid checksums", words::offsets(&offsets));
            let finding = Finding::new(Code::REMOTE_CONTENT_DIFFERS, one, message);
            let finding = finding.with_remark(format!("the other is {}", other.display()));
            is_new.then(|| finding.with_offsets(offsets, true).with_related([other]))
        };
        self.differing.iter().filter_map(finding).collect()
    }
}

/// From the first to the last batch that differs.
fn differing_batches(copies: &[Arc<[Segment]>; 2], within: &Offsets) -> Option<Offsets> {
    let mut cursors =
        copies.each_ref().map(|segments| LogCursor::at_offset(segments, *within.start()));
    let mut found: Option<Offsets> = None;
    loop {
        let [Some(one), Some(other)] =
            cursors.each_mut().map(|it| Some(Run::of(&it.next_batch()?)))
        else {
            return found;
        };
        if one.first > *within.end() {
            return found;
        }
        if one != other {
            found = Some(found.map_or(one.first, |found| *found.start())..=one.last);
        }
    }
}
