//! Finds where the last few matching records of a partition begin, reading back only as far as needed.

use std::collections::VecDeque;

use super::filter::Filter;
use crate::base::Offset;
use crate::engine::log::LogFiles;
use crate::format::Decompressor;
use crate::io::{Buffer, Scanner};

/// How much further back each attempt starts.
pub(super) const GROWTH: i64 = 8;

/// The offset at which the last `count` matches in `log` begin, or `None` if it has fewer.
pub(super) fn first_offset(log: &LogFiles, filter: &Filter, count: u64) -> Option<Offset> {
    if count == 0 {
        return Some(Offset::MAX);
    }
    let mut decompressor = Decompressor::new();
    let mut wanted = count;
    for (index, segment) in log.wanted().rev() {
        decompressor.set_limits(segment.log.limits());
        let Ok(mut scanner) = segment.log.scanner(Buffer::default()) else { continue };
        let upper = filter.offsets.as_ref().map_or(Offset::MAX, |offsets| *offsets.end());
        segment.seek_offset(&mut scanner, upper);
        let near_end = scanner.place().last_offset.unwrap_or(upper.min(segment.base_offset()));

        let mut reach = i64::try_from(wanted).unwrap_or(i64::MAX);
        let found = loop {
            let from = near_end.saturating_sub(reach);
            segment.seek_offset(&mut scanner, from);
            let is_whole = scanner.place().position == 0;
            let found = last_matches(index, &mut scanner, filter, wanted, &mut decompressor);
            if found.len() as u64 == wanted || is_whole || from < segment.base_offset() {
                break found;
            }
            reach = reach.saturating_mul(GROWTH);
        };
        wanted -= found.len() as u64;
        if wanted == 0 {
            return found.front().copied();
        }
    }
    None
}

fn last_matches(
    segment: usize,
    scanner: &mut Scanner<'_>,
    filter: &Filter,
    count: u64,
    decompressor: &mut Decompressor,
) -> VecDeque<Offset> {
    let mut offsets = VecDeque::new();
    let mut add = |offset| {
        if offsets.len() as u64 == count {
            offsets.pop_front();
        }
        offsets.push_back(offset);
    };
    while let Some(entry) = scanner.next_entry() {
        let Some(batch) = entry.intact_batch() else { continue };
        if filter.drops_as_aborted(segment, &batch) {
            continue;
        }
        let Ok(Some(kept)) = filter.apply(&batch, decompressor, &mut None) else { continue };
        if filter.is_for_batches {
            add(batch.last_offset());
        } else if !batch.is_control() {
            kept.records().for_each(|record| add(record.offset()));
        }
    }
    offsets
}
