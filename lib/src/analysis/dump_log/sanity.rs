//! The tool's `--index-sanity-check`: the file's size, and its last entry against its first.

use super::{DumpLogFile, checked};
use crate::base::Offset;
use crate::engine::finding::Impact;
use crate::format::{FileKind, OFFSET_ENTRY_BYTES, OffsetIndex, TIME_ENTRY_BYTES, TimeIndex};

impl DumpLogFile {
    /// Whether this is an `.index` without room for one entry, which the tool does not look into.
    pub fn is_empty_index(&self) -> bool {
        self.kind() == FileKind::OffsetIndex
            && self.file.size() < OFFSET_ENTRY_BYTES as u64
            && self.file.open().is_ok()
    }

    /// Makes the tool's shallow check of an `.index` or a `.timeindex`, and says whether it passed.
    pub fn check_sanity(&mut self) -> bool {
        let Some(bytes) = self.load() else { return false };
        let base = self.offset().unwrap_or(0);
        let fault = match self.kind() {
            FileKind::TimeIndex => self.time_index_fault(&bytes, base),
            _ if self.is_empty_index() => None,
            _ => self.offset_index_fault(&bytes, base),
        };
        self.open_log();
        fault.map(|fault| self.fail(fault)).is_none()
    }

    fn offset_index_fault(&self, bytes: &[u8], base: Offset) -> Option<String> {
        let last_slot = self.slots(OFFSET_ENTRY_BYTES).checked_sub(1);
        let last = last_slot.and_then(|slot| OffsetIndex::entry_at(bytes, base, slot));
        last.and_then(|last| below_base(last.offset, base))
            .or_else(|| self.partial_entry(OFFSET_ENTRY_BYTES))
    }

    fn time_index_fault(&self, bytes: &[u8], base: Offset) -> Option<String> {
        let entries = TimeIndex::new(bytes, base).entries();
        let is_padded = entries.len() < self.slots(TIME_ENTRY_BYTES);
        let ends = TimeIndex::entry_at(bytes, base, 0).zip(entries.last());
        // The tool takes the padding for an entry of time 0, and so fails every active segment.
        let fault = ends.filter(|(first, _)| !is_padded || first.timestamp > 0).and_then(|ends| {
            let (first, last) = (ends.0.timestamp, ends.1.timestamp);
            if last < first {
                return Some(format!(
                    "the last entry's time {last} is before the first's, {first}"
                ));
            }
            below_base(ends.1.offset, base).or_else(|| {
                let faults =
                    if is_padded { checked(&self.file, Impact::Proven) } else { Vec::new() };
                Some(faults.first()?.message().to_owned())
            })
        });
        fault.or_else(|| self.partial_entry(TIME_ENTRY_BYTES))
    }

    /// How many entries the file has room for. The tool takes all of them for entries.
    pub(super) fn slots(&self, entry_bytes: usize) -> usize {
        usize::try_from(self.file.size() / entry_bytes as u64).unwrap_or(usize::MAX)
    }

    fn partial_entry(&self, entry_bytes: usize) -> Option<String> {
        let is_whole = self.file.size().is_multiple_of(entry_bytes as u64);
        (!is_whole).then(|| "the index ends inside an entry".to_owned())
    }
}

fn below_base(last: Offset, base: Offset) -> Option<String> {
    (last < base).then(|| format!("the last entry's offset {last} is below the segment's, {base}"))
}
