//! Offset order: within a segment, against its name and against the next one.
//!
//! The base offset lies outside the checksum. Where two stretches of batches are out of order, the
//! wrong one is the one that would exactly fill the room between its other neighbours.

use super::partition::{Log, Misnumbered, PartitionCheck};
use crate::base::Offset;
use crate::engine::finding::{Code, Finding, Severity, words};
use crate::engine::log::{IndexMismatchKind, SegmentRole, Shutdown, Stretch};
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

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    for index in 0..check.logs.len() {
        let log = &check.logs[index];
        let clean_end =
            check.flushed_end().filter(|_| log.is_live() && check.shutdown == Shutdown::Clean);
        let mut sorting =
            Sorting::of(&log.facts.stretches, log.facts.base(), log.ceiling.or(clean_end));
        if let Some(room) = room_for_last_stretch(check, log, &sorting) {
            sorting.reject_last(room);
        }
        let findings = [
            overlap(check, index, &sorting),
            name_mismatch(log, &sorting),
            overflow(log, &sorting),
        ];
        for finding in findings.into_iter().flatten() {
            check.report(finding);
        }
        sorting.wrong.sort_by_key(|(stretch, _)| stretch.bytes.start);
        for group in sorting.wrong.chunk_by(|(a, _), (b, _)| a.bytes.end == b.bytes.start) {
            report_misnumbered(check, index, group);
        }
        check.logs[index].trusted = sorting.trusted;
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
    check: &PartitionCheck<'_>,
    log: &Log<'_>,
    sorting: &Sorting,
) -> Option<Room> {
    let last = sorting.trusted.last().filter(|_| log.is_live())?;
    let first = sorting.next_free(1);
    if last.first == first || log.ceiling == last.last.checked_add(1) {
        return None;
    }
    if let Some(ceiling) = log.ceiling.filter(|&ceiling| last.last >= ceiling) {
        let room = Room { first, end: Some(ceiling) };
        let fit = room.fit(last);
        return (fit == Fit::Exactly || (fit != Fit::No && last.first >= ceiling)).then_some(room);
    }
    // After damage, the end of a clean stop is all that there is to go by.
    if let Some(end) = check.flushed_end().filter(|&end| last.last >= end && log.ceiling.is_none())
        && check.shutdown == Shutdown::Clean
        && let start = end.saturating_sub(last.span())
        && start > first
        && last.batches == 1
        && (start ^ last.first).count_ones() == 1
    {
        return Some(Room { first: start, end: Some(end) });
    }
    // The log once ended where this stretch would end without the jump before it.
    let end = first.checked_add(last.span())?;
    let mut snapshots = check.facts.listing.live(FileKind::ProducerSnapshot);
    let is_in_the_jump = end < last.first && log.ceiling.is_none() && !check.shows_compaction();
    let was_the_end =
        check.flushed_end() == Some(end) || snapshots.any(|file| file.offset() == Some(end));
    let is_clean_end = log.ceiling.is_none()
        && check.shutdown == Shutdown::Clean
        && check.flushed_end() == Some(end);
    let time_index_agrees =
        log.facts.time_index.iter().flat_map(|index| &index.mismatches).any(|mismatch| {
            mismatch.kind == IndexMismatchKind::WrongTime
                && last.bytes.contains(&mismatch.seen_to)
                && mismatch.last_offset == end - 1
        });
    (is_clean_end || (was_the_end && is_in_the_jump) || time_index_agrees)
        .then_some(Room { first, end: Some(end) })
}

fn report_misnumbered(check: &mut PartitionCheck<'_>, index: usize, group: &[(Stretch, Room)]) {
    let log = &check.logs[index];
    let ((first, first_room), (last, last_room)) = (&group[0], &group[group.len() - 1]);
    let bytes = first.bytes.start..last.bytes.end;
    let claimed = first.first..=last.last;
    let is_exact = group.len() == 1 && first_room.fit(first) == Fit::Exactly;
    let room = last_room
        .end
        .map(|end| first_room.first..=end.saturating_sub(1))
        .filter(|room| !room.is_empty());

    let batches = words::count(group.iter().map(|(stretch, _)| stretch.batches).sum(), "batch");
    let stored = words::offsets(&claimed);
    let message = match &room {
        Some(room) if is_exact => format!("{} stored as {stored}", words::offsets_are(room)),
        _ => format!("{} out of order", words::offsets_are(&claimed)),
    };
    let difference = first.first ^ first_room.first;
    let detail = match difference.count_ones() {
        1 if is_exact => format!(
            "bit {} of the base offset is flipped in {batches}",
            difference.trailing_zeros()
        ),
        _ => format!("the base offset is wrong in {batches}"),
    };
    let file = log.facts.log();
    let mut finding = Finding::new(Code::BATCH_OFFSET_WRONG, file.path(), message)
        .with_detail(detail)
        .with_segment_bytes(bytes.clone(), file.size());
    if log.facts.role != SegmentRole::KraftSnapshot {
        finding = finding.with_offsets(room.clone().unwrap_or(claimed.clone()), is_exact);
    }
    let is_live = log.is_live();
    let finding = check.report(finding);
    check.holes.extend(room.filter(|_| is_live).map(|room| (room, finding)));
    let correction = is_exact.then(|| first_room.first.wrapping_sub(first.first));
    check.logs[index].misnumbered.push(Misnumbered { bytes, correction, finding });
}

fn overlap(check: &PartitionCheck<'_>, index: usize, sorting: &Sorting) -> Option<Finding> {
    let log = &check.logs[index];
    let shared = log.ceiling?..=sorting.trusted.last()?.last;
    let (this, next) = (log.facts.log().path(), check.logs[index + 1].facts.log().path());
    (!shared.is_empty()).then(|| {
        Finding::new(
            Code::SEGMENT_OVERLAP,
            next,
            format!("{} claimed by two segments", words::offsets_are(&shared)),
        )
        .with_detail(format!("{} runs on to offset {}", words::file_name(this), shared.end()))
        .with_offsets(shared, true)
        .with_related([this])
    })
}

fn name_mismatch(log: &Log<'_>, sorting: &Sorting) -> Option<Finding> {
    let hidden = sorting.below_name?..=(log.facts.base() - 1).min(sorting.trusted.last()?.last);
    let message = format!("{} below the offset in the segment's name", words::offsets_are(&hidden));
    Some(
        Finding::new(Code::SEGMENT_NAME_MISMATCH, log.facts.log().path(), message)
            .with_offsets(hidden, true),
    )
}

fn overflow(log: &Log<'_>, sorting: &Sorting) -> Option<Finding> {
    let last = sorting.trusted.last().filter(|_| log.is_live())?.last;
    (last.saturating_sub(log.facts.base()) > i32::MAX.into()).then(|| {
        let message = format!("offset {last} is too far above the segment's base for an index");
        Finding::new(Code::SEGMENT_OFFSET_OVERFLOW, log.facts.log().path(), message)
            .at_most(Severity::Warning)
    })
}
