//! Bytes that cannot be read as batches: which offsets they hide, and whether a crash explains them.

use super::durability::Durability;
use super::fault::{LogFault, LogFaultKind};
use super::model::{LogModel, SegmentModel};
use super::survey::batch::FlawKind;
use super::survey::segment::{SegmentFlaw, SegmentRole};
use crate::base::Offset;
use crate::engine::finding::{Impact, Loss, Residue};
use crate::io::{DamageCause, DamageFacts};

/// What is known of the offsets on either side of a flaw.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    /// The lowest and the highest offset that the flaw can hide.
    lowest: Option<Offset>,
    highest: Option<Offset>,
    /// Whether every offset between the two did exist.
    are_tight: bool,
}

pub(super) fn locate(model: &mut LogModel<'_>) {
    for index in 0..model.segments.len() {
        let facts = model.segments[index].facts;
        if facts.failure.is_some() {
            let unread = LogFault::new(LogFaultKind::Unread, Impact::Unchecked, facts.log().path());
            model.add(LogFault { segment: Some(index), ..unread });
        }
        let mut next_unexplained = None;
        for (number, flaw) in facts.flaws.iter().enumerate() {
            // Zeros after a torn write are the rest of a preallocated file.
            let follows_a_flaw = number > 0 && facts.flaws[number - 1].after.is_none();
            if follows_a_flaw && matches!(flaw.kind, FlawKind::Padding) {
                continue;
            }
            let mut bounds = Bounds::of(model, &model.segments[index], number);
            bounds.lowest = bounds.lowest.max(next_unexplained);
            let fault = fault_of(model, index, number, bounds);
            next_unexplained = fault.offsets().map(|lost| lost.end().saturating_add(1));
            let may_shift = fault.damage().is_some_and(|damage| !is_one_batch(damage));
            let id = model.add(fault);
            if may_shift {
                model.segments[index].shifted_from.get_or_insert((flaw.bytes.start, id));
            }
        }
    }
}

fn is_one_batch(damage: &DamageFacts) -> bool {
    damage.claim.as_ref().is_some_and(|claim| claim.is_whole_damage)
}

fn fault_of(model: &LogModel<'_>, index: usize, number: usize, bounds: Bounds) -> LogFault {
    let segment = &model.segments[index];
    let (role, flaw) = (segment.facts.role, &segment.facts.flaws[number]);
    let loss = if role.has_log_offsets() { loss_of(segment, flaw, bounds) } else { None };
    let mut kind = LogFaultKind::Flaw(number, flaw.kind.clone());
    let impact = match &flaw.kind {
        FlawKind::Damage(damage) => {
            residue(model, segment, flaw, damage, bounds).map_or(Impact::Proven, Impact::Residue)
        }
        FlawKind::Padding if loss.is_some() => Impact::Proven,
        FlawKind::Padding => {
            kind = LogFaultKind::ZeroTail;
            let is_last = segment.is_live() && segment.ceiling.is_none();
            let may_be_active =
                role == SegmentRole::Alone || model.durability.allows_padding(is_last);
            if may_be_active { Impact::Harmless } else { Impact::Proven }
        }
        FlawKind::Undecodable(error) | FlawKind::BadHeader { error, .. } => {
            if error.is_unchecked() { Impact::Unchecked } else { Impact::Proven }
        }
        FlawKind::Unreadable(_) => Impact::Unchecked,
    };
    let is_bounded = flaw.after.is_some() || segment.ceiling.is_some();
    let highest = if is_bounded { bounds.highest } else { None };
    let hole = bounds.lowest.unwrap_or(0)..=highest.unwrap_or(Offset::MAX);
    LogFault {
        segment: Some(index),
        bytes: Some(flaw.bytes.clone()),
        loss,
        hole: (segment.is_live() && flaw.own_batch().is_none()).then_some(hole),
        ..LogFault::new(kind, impact, segment.facts.log().path())
    }
}

fn loss_of(segment: &SegmentModel<'_>, flaw: &SegmentFlaw, bounds: Bounds) -> Option<Loss> {
    if let Some(batch) = flaw.own_batch() {
        let first = segment.true_offset(batch.position, batch.first_offset)?;
        let last = segment.true_offset(batch.position, batch.last_offset)?;
        return Some(Loss { offsets: first..=last, is_exact: true });
    }
    match flaw.kind {
        FlawKind::Damage(ref damage) => bounds.narrowed_by(damage),
        FlawKind::BadHeader { first_offset, count, .. } => {
            let counted = first_offset.saturating_add(i64::from(count.max(1)) - 1);
            match bounds.highest {
                Some(highest) if bounds.are_tight => Loss::new(first_offset..=highest, true),
                Some(highest) => Loss::new(first_offset..=highest.min(counted), false),
                None => Loss::new(first_offset..=counted, false),
            }
        }
        _ => Loss::new(bounds.lowest?..=bounds.highest?, bounds.are_tight),
    }
}

/// The crash residue that `damage` is, if any. A crash explains only damage that ends the log, where no file
/// says that it was flushed.
fn residue(
    model: &LogModel<'_>,
    segment: &SegmentModel<'_>,
    flaw: &SegmentFlaw,
    damage: &DamageFacts,
    bounds: Bounds,
) -> Option<Residue> {
    if flaw.after.is_some() {
        return None;
    }
    if segment.facts.role == SegmentRole::Alone {
        return Durability::default().explain(&damage.cause, bounds.lowest);
    }
    // A crash can leave an empty segment after the one that it cut.
    let was_active =
        segment.ends_the_log && (segment.ceiling.is_none() || model.durability.has_crashed());
    let was_flushed = written_end(model, segment).is_some_and(|end| bounds.starts_below(end));
    if !was_active || was_flushed {
        return None;
    }
    model.durability.explain(&damage.cause, bounds.lowest)
}

/// The offset that the log is known to have reached, by a checkpoint or by an index that was closed.
fn written_end(model: &LogModel<'_>, segment: &SegmentModel<'_>) -> Option<Offset> {
    if !segment.is_live() {
        return None;
    }
    match model.durability.flushed_end() {
        None if !model.durability.has_crashed() => {
            let closed = segment.facts.indexes().filter(|index| !index.is_padded());
            Some(closed.filter_map(|index| index.highest_offset).max()?.saturating_add(1))
        }
        flushed => flushed,
    }
}

impl Bounds {
    fn of(model: &LogModel<'_>, segment: &SegmentModel<'_>, number: usize) -> Self {
        let flaws = &segment.facts.flaws;
        let (bytes, trusted) = (&flaws[number].bytes, &segment.trusted);
        let split = trusted.partition_point(|stretch| stretch.bytes.end <= bytes.start);
        let before = trusted[..split].last().map(|stretch| stretch.last.saturating_add(1));
        let lowest = before.or(segment.facts.log().offset());

        let touches_the_next = flaws.get(number + 1).is_some_and(|it| it.bytes.start == bytes.end);
        let next_damaged = match flaws[number].damage() {
            Some(damage) if touches_the_next => damage.offset_after,
            _ => None,
        };
        let next_trusted = trusted.get(split).map(|stretch| stretch.first);
        let certain_end = next_damaged.or(next_trusted).or(segment.ceiling);
        let is_clean = model.durability.is_clean();
        let hides_first_offset =
            flaws[number].after.is_some_and(|batch| !batch.knows_its_first_offset());
        let are_tight = model.compaction.is_dense()
            && !hides_first_offset
            && (certain_end.is_some() || is_clean);

        let open = Bounds { lowest, highest: None, are_tight };
        let written_end =
            written_end(model, segment).filter(|&end| is_clean || open.starts_below(end));
        Bounds { highest: certain_end.or(written_end).map(|end| end.saturating_sub(1)), ..open }
    }

    /// Whether the flaw can hide an offset below `offset`. With no lower bound, it can.
    fn starts_below(self, offset: Offset) -> bool {
        self.lowest.is_none_or(|lowest| lowest < offset)
    }

    /// The offsets that `damage` hides. Its first batch header narrows the bounds, if it fits between them.
    fn narrowed_by(self, damage: &DamageFacts) -> Option<Loss> {
        let leave_no_doubt = self.are_tight && self.highest.is_some();
        // A header that may itself be damaged does not overrule neighbours that leave no doubt.
        let may_be_damaged = matches!(
            damage.cause,
            DamageCause::ChecksumMismatch | DamageCause::Garbage | DamageCause::Zeroed { .. }
        );
        let claim = damage.claim.as_ref().filter(|claim| {
            let first = claim.first_offset.unwrap_or(claim.last_offset);
            self.lowest.is_none_or(|lowest| first >= lowest)
                && self.highest.is_none_or(|highest| claim.last_offset <= highest)
                && !(may_be_damaged && leave_no_doubt)
        });
        let Some(claim) = claim else {
            return Loss::new(self.lowest?..=self.highest?, self.are_tight);
        };

        // A cut takes the batches after the one that it goes through, too.
        let cuts_more = damage.cause == DamageCause::Truncated
            && self.highest.is_some_and(|highest| highest > claim.last_offset);
        let is_last_claimed = claim.is_whole_damage && !cuts_more;
        let last = match self.highest {
            Some(highest) if !is_last_claimed => highest,
            _ => claim.last_offset,
        };
        let is_exact =
            (claim.first_offset.is_some() || self.are_tight) && (is_last_claimed || leave_no_doubt);
        Loss::new(claim.first_offset.or(self.lowest)?..=last, is_exact)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Offsets;
    use crate::io::scan::entry::Claim;

    /// The loss between offsets 10 and 29, of damage whose header claims 12 to 19.
    fn loss(cause: DamageCause, are_tight: bool) -> (Offsets, bool) {
        let claim = Claim { first_offset: Some(12), last_offset: 19, is_whole_damage: true };
        let damage = DamageFacts { claim: Some(claim), ..DamageFacts::bare(0..99, cause) };
        let bounds = Bounds { lowest: Some(10), highest: Some(29), are_tight };
        let Loss { offsets, is_exact } = bounds.narrowed_by(&damage).unwrap();
        (offsets, is_exact)
    }

    #[test]
    fn a_header_that_may_be_damaged_counts_only_in_a_log_with_gaps() {
        assert_eq!(loss(DamageCause::ChecksumMismatch, true), (10..=29, true));
        assert_eq!(loss(DamageCause::ChecksumMismatch, false), (12..=19, true));
    }

    #[test]
    fn a_cut_reaches_as_far_as_the_log_is_known_to_have() {
        assert_eq!(loss(DamageCause::Truncated, true), (12..=29, true));
        assert_eq!(loss(DamageCause::Truncated, false), (12..=29, false));
    }
}
