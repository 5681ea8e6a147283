//! Faults of offset order: within a segment, against its name and against the next one.

use super::fault::{LogFault, LogFaultKind};
use super::model::{LogModel, Misnumbered, SegmentModel};
use super::placement::{FileBounds, place};
use super::survey::segment::{SegmentFacts, SegmentRole};
use super::survey::stretches::Stretch;
use crate::base::Offset;
use crate::engine::finding::{Impact, Loss};

impl LogModel<'_> {
    /// What the log's other files say of the offsets in `segment`.
    pub(crate) fn bounds_of(
        &self,
        segment: &SegmentFacts,
        ceiling: Option<Offset>,
        has_gaps: bool,
    ) -> FileBounds {
        let (rows, base) = (self.durability.checkpointed, segment.base());
        let is_in_the_log = matches!(segment.role, SegmentRole::Live | SegmentRole::Swap);
        let clean_end =
            self.durability.flushed_end().filter(|&end| self.durability.is_clean() && end > base);
        // Only ends inside this segment count: a foreign segment could end at any of the other bases.
        let is_inside = |&end: &Offset| end > base && ceiling.is_none_or(|next| end <= next);
        let later =
            &self.snapshot_offsets[self.snapshot_offsets.partition_point(|&it| it <= base)..];
        let snapshots = later.iter().copied().take_while(is_inside);
        let landmarks = snapshots.chain(rows.recovery_point).chain(rows.high_watermark);
        FileBounds {
            size: segment.log().size(),
            // A KRaft snapshot is named after its end, and counts from 0.
            base: segment.log().offset().and(Some(base)),
            end: if is_in_the_log { ceiling.or(clean_end) } else { None },
            landmarks: landmarks.filter(|end| is_in_the_log && is_inside(end)).collect(),
            has_gaps,
        }
    }
}

pub(super) fn find(model: &mut LogModel<'_>) {
    // How many gaps there are shows only once the batches that are out of order are set aside.
    let mut all_verdicts =
        Vec::from_iter(model.segments.iter().map(|it| StretchVerdicts::of(model, it, true)));
    for verdicts in &all_verdicts {
        model.compaction.see(false, count_gaps(&verdicts.trusted));
    }
    if !model.compaction.allows_gaps() {
        all_verdicts =
            model.segments.iter().map(|it| StretchVerdicts::of(model, it, false)).collect();
        model.compaction.recount(all_verdicts.iter().map(|it| count_gaps(&it.trusted)).sum());
    }
    for (index, StretchVerdicts { trusted, wrong }) in all_verdicts.into_iter().enumerate() {
        model.segments[index].trusted = trusted;
        let of_the_file = [overlap(model, index), below_name(model, index)];
        model.faults.extend(of_the_file.into_iter().flatten());
        for group in wrong.chunk_by(|a, b| a.stretch.bytes.end == b.stretch.bytes.start) {
            add_misnumbered(model, index, group);
        }
    }
}

/// The verdict on one file's stretches.
#[derive(Default)]
struct StretchVerdicts {
    trusted: Vec<Stretch>,
    wrong: Vec<WrongStretch>,
}

struct WrongStretch {
    stretch: Stretch,
    /// Its true first offset if `is_placed`, or else the offset after the stretch before it.
    first: Offset,
    /// The offset after its true last one if `is_placed`, or else where the next placed stretch begins.
    end: Option<Offset>,
    is_placed: bool,
}

impl StretchVerdicts {
    fn of(model: &LogModel<'_>, segment: &SegmentModel<'_>, has_gaps: bool) -> Self {
        let (facts, mut verdicts) = (segment.facts, StretchVerdicts::default());
        if let [only] = &facts.stretches[..]
            && only.first == facts.base()
            && only.span() > 0
            && only.proven_shift.unwrap_or(0) == 0
        {
            return StretchVerdicts { trusted: vec![only.clone()], ..verdicts };
        }
        let bounds = model.bounds_of(facts, segment.ceiling, has_gaps);
        let placed = place(&facts.stretches, &bounds);
        let (mut next_free, mut next_placed) = (facts.base(), 0);
        for (index, stretch) in facts.stretches.iter().enumerate() {
            while placed.get(next_placed).is_some_and(|it| next_placed <= index || it.is_none()) {
                next_placed += 1;
            }
            let after = placed.get(next_placed).copied().flatten();
            let limit = after.or(segment.ceiling);
            let is_in_order = (next_free..=stretch.last).contains(&stretch.first)
                && limit.is_none_or(|limit| stretch.last < limit);
            // A jump alone proves nothing in a log that may be compacted, unless it passes its end.
            let is_proven = |&first: &Offset| {
                !is_in_order
                    || bounds.end.is_some_and(|end| first < end && end <= stretch.first)
                    || model.compaction.is_compacted() == Some(false)
                    || stretch.is_indexed_at(first, &bounds)
                    || stretch.proven_shift.is_some()
            };
            let first = placed[index].filter(is_proven).or(is_in_order.then_some(stretch.first));
            let end = first.map(|first| first.saturating_add(stretch.span()));
            if first != Some(stretch.first) {
                verdicts.wrong.push(WrongStretch {
                    stretch: stretch.clone(),
                    first: first.unwrap_or(next_free),
                    end: end.or(after).or(bounds.end),
                    is_placed: first.is_some(),
                });
            }
            if let Some(first) = first {
                let moved = stretch.moved_to(first);
                next_free = moved.last.saturating_add(1);
                verdicts.trusted.push(moved);
            }
        }
        verdicts
    }
}

/// How often offsets jump between two batches that touch.
pub(super) fn count_gaps(stretches: &[Stretch]) -> u64 {
    let jumps = stretches.windows(2).filter(|pair| {
        pair[0].bytes.end == pair[1].bytes.start && pair[0].last.saturating_add(1) < pair[1].first
    });
    jumps.count() as u64 + stretches.iter().map(|stretch| stretch.inner_gaps).sum::<u64>()
}

/// Adds one fault for `group`, which is adjacent stretches with wrong offsets.
fn add_misnumbered(model: &mut LogModel<'_>, index: usize, group: &[WrongStretch]) {
    let segment = &model.segments[index];
    let (first, last) = (&group[0], &group[group.len() - 1]);
    let bytes = first.stretch.bytes.start..last.stretch.bytes.end;
    let stored = first.stretch.first..=last.stretch.last;
    let is_exact = group.len() == 1 && first.is_placed;
    let correction = is_exact.then(|| first.first.wrapping_sub(first.stretch.first));
    let room = last.end.map(|end| first.first..=end.saturating_sub(1));
    let room = room.filter(|room| !room.is_empty());

    let offsets = room.clone().unwrap_or(stored.clone());
    let batches = group.iter().map(|wrong| wrong.stretch.batches).sum();
    let kind = LogFaultKind::Misnumbered { stored, batches, correction };
    let fault = model.add(LogFault {
        segment: Some(index),
        bytes: Some(bytes.clone()),
        loss: segment.facts.role.has_log_offsets().then_some(Loss { offsets, is_exact }),
        hole: if segment.is_live() { room } else { None },
        ..LogFault::new(kind, Impact::Proven, segment.facts.log().path())
    });
    model.segments[index].misnumbered.push(Misnumbered { bytes, correction, fault });
}

fn overlap(model: &LogModel<'_>, index: usize) -> Option<LogFault> {
    let shared = model.segments[index].ceiling?..=model.segments[index].trusted.last()?.last;
    let next = model.segments[index + 1].facts.log();
    Some(LogFault {
        segment: Some(index),
        loss: Some(Loss::new(shared, true)?),
        ..LogFault::new(LogFaultKind::Overlap, Impact::Proven, next.path())
    })
}

fn below_name(model: &LogModel<'_>, index: usize) -> Option<LogFault> {
    let SegmentModel { facts, trusted, .. } = &model.segments[index];
    let offsets = trusted.first()?.first..=facts.base().saturating_sub(1).min(trusted.last()?.last);
    Some(LogFault {
        segment: Some(index),
        loss: Some(Loss::new(offsets, true)?),
        ..LogFault::new(LogFaultKind::BelowName, Impact::Proven, facts.log().path())
    })
}
