//! Finds the chains that a live log still has, and those that are copies of one another.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use super::chain::Chain;
use super::run::{Anchor, Owner, Run};
use crate::base::{Offset, Uuid};
use crate::engine::log::{LogCursor, LogFiles};
use crate::engine::run::Resources;
use crate::io::Segment;

/// For each anchor, the chains that have it: the chain's index, and 0 for its first anchor or 1 for its last.
struct Anchors(HashMap<Anchor, Vec<(usize, usize)>>);

impl Anchors {
    fn of(chains: &[Chain]) -> Self {
        let mut anchors = HashMap::<_, Vec<_>>::new();
        for (at, chain) in chains.iter().enumerate() {
            for (end, anchor) in chain.outline.anchors.into_iter().enumerate() {
                anchors.entry(anchor).or_default().push((at, end));
            }
        }
        Anchors(anchors)
    }

    /// Reads each job, which comes with the index of the log or chain that holds it. For every anchor in it,
    /// calls `found` with that index, the anchor's chain, and which end of the chain the anchor is.
    fn find<Job: Send>(
        &self,
        jobs: impl Iterator<Item = ((usize, Job), u64)>,
        read: impl Fn(Job, &mut dyn FnMut(Anchor)) + Sync,
        resources: &Resources,
        mut found: impl FnMut(usize, usize, usize),
    ) {
        let offsets = BTreeSet::from_iter(self.0.keys().map(|anchor| anchor.last_offset));
        let work = |(holder, job): (usize, Job)| {
            let mut ends = Vec::<(usize, usize)>::new();
            read(job, &mut |anchor| {
                if offsets.contains(&anchor.last_offset) {
                    ends.extend(self.0.get(&anchor).into_iter().flatten());
                }
            });
            (holder, ends)
        };
        let jobs = jobs.take_while(|_| !resources.progress.is_cancelled());
        let _ = resources.for_each(8 << 20, jobs, work, |(holder, ends)| {
            ends.into_iter().for_each(|(chain, end)| found(holder, chain, end));
            ControlFlow::Continue(())
        });
    }
}

/// How many of these headers, each a base offset and a checksum, are those of a batch in `chains`.
pub(super) fn count_held(headers: &[(Offset, u32)], chains: &[Chain]) -> u64 {
    let mut absent = BTreeSet::from_iter(headers.iter().copied());
    for run in chains.iter().flat_map(|chain| &chain.runs) {
        let next = absent.range((run.outline.first, 0)..).next();
        if next.is_some_and(|&(offset, _)| offset <= run.outline.last) {
            run.for_each(|it| {
                _ = absent.remove(&(it.head().known_first_offset(), it.stored_checksum()))
            });
        }
    }
    headers.iter().filter(|header| !absent.contains(header)).count() as u64
}

/// Drops the batches that the live `logs` still hold. A chain that overlaps a log gets that partition as its
/// owner, and keeps only the batches below the log's first segment.
pub(super) fn without_the_living(
    chains: Vec<Chain>,
    logs: &[LogFiles],
    resources: &Resources,
) -> Vec<Chain> {
    let anchors = Anchors::of(&chains);
    let offsets = BTreeSet::from_iter(anchors.0.keys().map(|anchor| anchor.last_offset));
    let segments = logs.iter().enumerate().flat_map(|(holder, log)| {
        let may_have_one = |&(at, segment): &(usize, &Segment)| {
            let next = offsets.range(segment.base_offset()..).next();
            next.is_some_and(|&it| log.ceiling(at).is_none_or(|end| it < end))
        };
        let wanted = log.segments.iter().enumerate().filter(may_have_one);
        Vec::from_iter(wanted.map(|(_, it)| ((holder, it), it.log.size())))
    });
    let read = |segment: &Segment, see: &mut dyn FnMut(Anchor)| {
        let mut cursor = LogCursor::in_segment(segment);
        while let Some(batch) = cursor.next_batch() {
            see(Anchor::of(&batch));
        }
    };
    let mut holders = vec![None; chains.len()];
    anchors.find(segments, read, resources, |holder, chain, _| {
        _ = holders[chain].get_or_insert(holder)
    });

    let lost_part = |(chain, holder): (Chain, Option<usize>)| {
        let Some(log) = holder.map(|at| &logs[at]) else { return Some(chain) };
        let owner = Owner {
            name: log.partition.name.clone()?,
            topic_id: log.topic_id(),
            directory: log.path().to_owned(),
        };
        Chain { owner: Some(owner), ..chain }.within(&(Offset::MIN..=log.first_base()? - 1))
    };
    chains.into_iter().zip(holders).filter_map(lost_part).collect()
}

/// Makes one chain of those that have the same batches where they overlap.
pub(super) fn without_copies(chains: Vec<Chain>, resources: &Resources) -> Vec<Chain> {
    let held = held_anchors(&chains, resources);
    let owners =
        chains.iter().map(|chain| chain.owner.as_ref().map(|it| (it.name.plain(), it.topic_id)));
    let mut groups = Groups { parents: Vec::from_iter(0..chains.len()), owners: owners.collect() };
    let mut placed_markers = BTreeSet::new();
    for &(holder, chain, _) in held.iter().filter(|&&(.., end)| end == 0) {
        let agree_to_the_end =
            held.contains(&(holder, chain, 1)) || held.contains(&(chain, holder, 1));
        // Markers alone must not tie two partitions together.
        if agree_to_the_end
            && (!chains[chain].outline.anchors[0].is_marker || placed_markers.insert(chain))
        {
            groups.unite(holder, chain);
        }
    }
    let mut chains =
        Vec::from_iter(chains.into_iter().enumerate().map(|(at, chain)| (groups.of(at), chain)));
    chains.sort_by_key(|(group, chain)| (*group, chain.outline.first));
    let mut united: Vec<(usize, Chain)> = Vec::new();
    for (group, chain) in chains {
        let Some((_, so_far)) = united.last_mut().filter(|(last, _)| *last == group) else {
            united.push((group, chain));
            continue;
        };
        so_far.owner = so_far.owner.take().or(chain.owner.clone());
        if let Some(rest) = chain.within(&(so_far.outline.end()..=Offset::MAX)) {
            so_far.append(rest);
        }
    }
    united.into_iter().map(|(_, chain)| chain).collect()
}

/// Each `(holder, chain, end)` where chain `holder` contains the first (0) or last (1) anchor of `chain`.
fn held_anchors(chains: &[Chain], resources: &Resources) -> BTreeSet<(usize, usize, usize)> {
    let anchors = Anchors::of(chains);
    let mut sorted = Vec::from_iter(anchors.0.iter());
    sorted.sort_unstable_by_key(|&(anchor, _)| anchor);
    let may_have_one = |holder: usize, run: &Run| {
        let later =
            &sorted[sorted.partition_point(|(anchor, _)| anchor.last_offset < run.outline.first)..];
        let mut within =
            later.iter().take_while(|(anchor, _)| anchor.last_offset <= run.outline.last);
        within.any(|(anchor, ends)| {
            run.outline.times.contains(&anchor.time)
                && ends.iter().any(|&(chain, _)| chain != holder)
        })
    };
    let runs = (0..).zip(chains).flat_map(|(at, chain)| chain.runs.iter().map(move |it| (at, it)));
    let runs = runs.filter(|&(holder, run)| may_have_one(holder, run));
    let jobs = runs.map(|(holder, run)| ((holder, run), run.outline.bytes));
    let read = |run: &Run, see: &mut dyn FnMut(Anchor)| run.for_each(|it| see(Anchor::of(it)));
    let mut held = BTreeSet::new();
    anchors.find(jobs, read, resources, |holder, chain, end| {
        held.extend((holder != chain).then_some((holder, chain, end)))
    });
    held
}

/// A union-find over the chains, which groups those that are copies of one another.
struct Groups {
    parents: Vec<usize>,
    /// For each root, the partition whose directory has one of its chains.
    owners: Vec<Option<(String, Option<Uuid>)>>,
}

impl Groups {
    fn of(&mut self, mut at: usize) -> usize {
        while self.parents[at] != at {
            self.parents[at] = self.parents[self.parents[at]];
            at = self.parents[at];
        }
        at
    }

    /// Merges two groups, unless their owners differ: a producer can send the same batches to two topics.
    fn unite(&mut self, one: usize, other: usize) {
        let (one, other) = (self.of(one), self.of(other));
        if self.owners[one].is_none() {
            self.parents[one] = other;
        } else if self.owners[other].is_none() || self.owners[one] == self.owners[other] {
            self.parents[other] = one;
        }
    }
}

#[cfg(test)]
mod tests {
    use kfsck_testdata::Batch;

    use super::super::run::Source;
    use super::*;
    use crate::io::{Buffer, DiskImage};

    #[test]
    fn a_header_is_held_only_by_a_batch_with_its_offset_and_checksum() {
        let (file, bytes) = (tempfile::NamedTempFile::new().unwrap(), Batch::sample(3).encode());
        std::fs::write(&file, &bytes).unwrap();
        let image = DiskImage::open(file.path()).unwrap();
        let mut scanner = image.file.scanner(Buffer::default()).unwrap();
        let batch = scanner.next_entry().unwrap().intact_batch().unwrap();
        let chains = Chain::all_in(vec![Run::of(&Source::new(&image.file, None), &batch)]);

        let sum = batch.stored_checksum();
        assert_eq!(count_held(&[(0, sum), (0, sum)], &chains), 2);
        assert_eq!(count_held(&[(0, !sum), (1, sum)], &chains), 0);
    }
}
