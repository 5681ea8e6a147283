//! Offset order: within a segment, against its name and against the next one.
//!
//! The base offset lies outside the checksum. Where two stretches of batches are out of order, the
//! wrong one is the one that would exactly fill the room between its other neighbours.

use super::fault::{Impact, LogFault, LogFaultKind};
use super::model::{LogModel, Misnumbered, SegmentModel};
use super::survey::index_audit::IndexMismatchKind;
use super::survey::stretches::Stretch;
use crate::base::Offset;
use crate::engine::finding::Loss;
use crate::format::FileKind;

/// How well a stretch would fit some room, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    Loosely,
    WithOneBitFlipped,
    Exactly,
}

/// The offsets from `first` to before `end`.
#[derive(Clone, Copy, Debug)]
struct Room {
    first: Offset,
    end: Option<Offset>,
}

impl Room {
    fn fit(self, stretch: &Stretch) -> Fit {
        let slack =
            self.end.map(|end| end.saturating_sub(self.first).saturating_sub(stretch.span()));
        let starts = self.first..=self.first.saturating_add(slack.unwrap_or(i32::MAX.into()));
        match slack {
            Some(0) => Fit::Exactly,
            Some(..0) => Fit::No,
            _ if (0..64).any(|bit| starts.contains(&(stretch.first ^ (1 << bit)))) => {
                Fit::WithOneBitFlipped
            }
            _ => Fit::Loosely,
        }
    }
}

/// The verdict on one file's stretches.
struct Sorting {
    floor: Offset,
    trusted: Vec<Stretch>,
    wrong: Vec<(Stretch, Room)>,
    /// The first offset, when the whole file starts below its name.
    below_name: Option<Offset>,
}

pub(super) fn place(model: &mut LogModel<'_>) {
    for index in 0..model.segments.len() {
        let segment = &model.segments[index];
        let clean_end = match segment.is_live() && model.durability.is_clean() {
            true => model.durability.flushed_end(),
            false => None,
        };
        let end = segment.ceiling.or(clean_end);
        let mut sorting = Sorting::of(&segment.facts.stretches, segment.facts.base(), end);
        if let Some(room) = room_for_last_stretch(model, segment, &sorting) {
            sorting.reject_last(room);
        }
        let of_the_file = [overlap(model, index, &sorting), below_name(model, index, &sorting)];
        model.faults.extend(of_the_file.into_iter().flatten());
        sorting.wrong.sort_by_key(|(stretch, _)| stretch.bytes.start);
        for group in sorting.wrong.chunk_by(|(a, _), (b, _)| a.bytes.end == b.bytes.start) {
            add_misnumbered(model, index, group);
        }
        model.segments[index].trusted = sorting.trusted;
        model.compaction.see(false, model.segments[index].inner_gaps());
    }
}

impl Sorting {
    fn of(stretches: &[Stretch], base: Offset, end: Option<Offset>) -> Self {
        let mut sorting =
            Sorting { floor: base, trusted: Vec::new(), wrong: Vec::new(), below_name: None };
        let mut rest = stretches;
        while let Some((stretch, later)) = rest.split_first() {
            let room = Room {
                first: sorting.next_free(0),
                end: later.first().map(|next| next.first).or(end),
            };
            if stretch.first >= room.first && stretch.last >= stretch.first {
                sorting.trusted.push(stretch.clone());
            } else if sorting.trusted.is_empty()
                && sorting.wrong.is_empty()
                && is_misnamed(stretch, room)
            {
                sorting.below_name = Some(stretch.first);
                sorting.floor = stretch.first;
                continue;
            } else if let Some(room) = sorting.room_for_previous(rest, room) {
                sorting.reject_last(room);
                continue;
            } else {
                sorting.reject(stretch.clone(), room);
            }
            rest = later;
        }
        sorting
    }

    /// The first offset after the trusted stretches, leaving out the last `ignored` of them.
    fn next_free(&self, ignored: usize) -> Offset {
        self.trusted
            .iter()
            .nth_back(ignored)
            .map_or(self.floor, |stretch| stretch.last.saturating_add(1))
    }

    /// The room of the last trusted stretch, if it is likelier to be wrong than the first of `rest`.
    fn room_for_previous(&self, rest: &[Stretch], own_room: Room) -> Option<Room> {
        let (previous, stretch) = (self.trusted.last()?, &rest[0]);
        let room = Room { first: self.next_free(1), end: Some(stretch.first) };
        let was_corrected =
            self.wrong.last().is_some_and(|(wrong, _)| wrong.bytes == previous.bytes);
        if was_corrected || stretch.first < self.floor || stretch.last < stretch.first {
            return None;
        }
        // Where both fit alike, blame the side with fewer batches in the way.
        const LOOK: usize = 64;
        let in_the_way = self
            .trusted
            .iter()
            .rev()
            .take(LOOK)
            .take_while(|earlier| earlier.last >= stretch.first);
        let too_low = rest.iter().take(LOOK).take_while(|later| later.first <= previous.last);
        let batches = |stretch: &Stretch| stretch.batches;
        let (earlier, later): (u64, u64) =
            (in_the_way.map(batches).sum(), too_low.map(batches).sum());
        ((room.fit(previous), later) > (own_room.fit(stretch), earlier)).then_some(room)
    }

    fn reject_last(&mut self, room: Room) {
        if let Some(last) = self.trusted.pop() {
            self.reject(last, room);
        }
    }

    fn reject(&mut self, stretch: Stretch, room: Room) {
        if room.fit(&stretch) == Fit::Exactly {
            let last = room.first.saturating_add(stretch.span() - 1);
            self.trusted.push(Stretch { first: room.first, last, ..stretch.clone() });
        }
        self.wrong.push((stretch, room));
    }
}

/// Whether a first stretch below the file's name is the name's fault, not its own.
fn is_misnamed(stretch: &Stretch, room: Room) -> bool {
    let fits = match room.fit(stretch) {
        Fit::No => false,
        Fit::Exactly => true,
        Fit::Loosely | Fit::WithOneBitFlipped => stretch.batches == 1,
    };
    !fits && (0..=stretch.last).contains(&stretch.first)
}

/// The room of a last stretch that no later batch contradicts, but other files do.
fn room_for_last_stretch(
    model: &LogModel<'_>,
    segment: &SegmentModel<'_>,
    sorting: &Sorting,
) -> Option<Room> {
    let last = sorting.trusted.last()?;
    let first = sorting.next_free(1);
    if !segment.is_live() || last.first == first || segment.ceiling == last.last.checked_add(1) {
        return None;
    }
    if let Some(ceiling) = segment.ceiling.filter(|&ceiling| last.last >= ceiling) {
        let room = Room { first, end: Some(ceiling) };
        let fit = room.fit(last);
        return (fit == Fit::Exactly || (fit != Fit::No && last.first >= ceiling)).then_some(room);
    }
    let (durability, is_last_segment) = (&model.durability, segment.ceiling.is_none());
    let clean_end =
        if is_last_segment && durability.is_clean() { durability.flushed_end() } else { None };
    // After damage, the end of a clean stop is all that there is to go by.
    if let Some(end) = clean_end.filter(|&end| last.last >= end) {
        let start = end.saturating_sub(last.span());
        if start > first && last.batches == 1 && (start ^ last.first).count_ones() == 1 {
            return Some(Room { first: start, end: Some(end) });
        }
    }
    // The log once ended where this stretch would end without the jump before it.
    let end = first.checked_add(last.span())?;
    let mut snapshots = model.facts.listing.live(FileKind::ProducerSnapshot);
    let is_in_the_jump = end < last.first && is_last_segment && !model.compaction.has_run();
    let was_the_end =
        durability.flushed_end() == Some(end) || snapshots.any(|file| file.offset() == Some(end));
    let mut wrong_times = segment.facts.time_index.iter().flat_map(|index| &index.mismatches);
    let time_index_agrees = wrong_times.any(|mismatch| {
        mismatch.kind == IndexMismatchKind::WrongTime
            && last.bytes.contains(&mismatch.seen_to)
            && mismatch.last_offset == end - 1
    });
    // A log that is never cleaned has no gaps, and no file has heard of these offsets.
    let is_one_bit_off = is_last_segment
        && last.batches == 1
        && (first ^ last.first).count_ones() == 1
        && model.compaction.is_compacted() == Some(false)
        && !model.is_metadata_log()
        && durability.known_end().is_none_or(|known| last.last >= known && end >= known);
    (clean_end == Some(end)
        || (was_the_end && is_in_the_jump)
        || time_index_agrees
        || is_one_bit_off)
        .then_some(Room { first, end: Some(end) })
}

/// `group` are wrong stretches that touch.
fn add_misnumbered(model: &mut LogModel<'_>, index: usize, group: &[(Stretch, Room)]) {
    let segment = &model.segments[index];
    let ((first, first_room), (last, last_room)) = (&group[0], &group[group.len() - 1]);
    let (bytes, stored) = (first.bytes.start..last.bytes.end, first.first..=last.last);
    let is_exact = group.len() == 1 && first_room.fit(first) == Fit::Exactly;
    let correction = is_exact.then(|| first_room.first.wrapping_sub(first.first));
    let room = last_room.end.map(|end| first_room.first..=end.saturating_sub(1));
    let room = room.filter(|room| !room.is_empty());

    let offsets = room.clone().unwrap_or(stored.clone());
    let batches = group.iter().map(|(stretch, _)| stretch.batches).sum();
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

fn overlap(model: &LogModel<'_>, index: usize, sorting: &Sorting) -> Option<LogFault> {
    let shared = model.segments[index].ceiling?..=sorting.trusted.last()?.last;
    let next = model.segments[index + 1].facts.log();
    Some(LogFault {
        segment: Some(index),
        loss: Some(Loss::new(shared, true)?),
        ..LogFault::new(LogFaultKind::Overlap, Impact::Proven, next.path())
    })
}

fn below_name(model: &LogModel<'_>, index: usize, sorting: &Sorting) -> Option<LogFault> {
    let facts = model.segments[index].facts;
    let offsets = sorting.below_name?..=(facts.base() - 1).min(sorting.trusted.last()?.last);
    Some(LogFault {
        segment: Some(index),
        loss: Some(Loss { offsets, is_exact: true }),
        ..LogFault::new(LogFaultKind::BelowName, Impact::Proven, facts.log().path())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sorts batches of ten offsets that claim these first offsets, in a segment from 100 to `end`.
    /// It gives the first offsets that are believed, and those that are called wrong.
    fn sort(firsts: &[Offset], end: Option<Offset>) -> (Vec<Offset>, Vec<Offset>) {
        let stretch = |(at, &first): (u64, &Offset)| Stretch {
            bytes: at * 100..(at + 1) * 100,
            first,
            last: first + 9,
            batches: 1,
            inner_gaps: 0,
        };
        let sorting = Sorting::of(&Vec::from_iter((0..).zip(firsts).map(stretch)), 100, end);
        let wrong = sorting.wrong.iter().map(|(stretch, _)| stretch.first).collect();
        (sorting.trusted.iter().map(|stretch| stretch.first).collect(), wrong)
    }

    #[test]
    fn a_batch_that_fills_the_room_between_its_neighbours_is_put_there() {
        assert_eq!(sort(&[100, 110 ^ 4096, 120], Some(130)), (vec![100, 110, 120], vec![4206]));
        assert_eq!(sort(&[100, 110 ^ 64, 120], Some(130)), (vec![100, 110, 120], vec![46]));
    }

    #[test]
    fn a_batch_with_more_room_than_it_needs_gets_no_offsets() {
        assert_eq!(sort(&[100, 7, 150], Some(160)), (vec![100, 150], vec![7]));
    }

    #[test]
    fn gaps_alone_make_no_batch_wrong() {
        assert_eq!(sort(&[100, 150, 900], None), (vec![100, 150, 900], vec![]));
    }
}
