//! The tool's `--index-sanity-check`: the file's size, and its last entry against its first.

use super::{DumpLogFile, checked};
use crate::base::Offset;
use crate::engine::finding::Impact;
use crate::format::{
    FileKind, OFFSET_ENTRY_BYTES, OffsetIndex, TIME_ENTRY_BYTES, TimeIndex, TimeIndexEntry,
};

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
            FileKind::TimeIndex => {
                self.time_index_fault(&bytes, base).or(self.partial_entry(TIME_ENTRY_BYTES))
            }
            _ if self.is_empty_index() => None,
            _ => self.offset_index_fault(&bytes, base).or(self.partial_entry(OFFSET_ENTRY_BYTES)),
        };
        self.open_log();
        fault.map(|fault| self.fail(fault)).is_none()
    }

    fn offset_index_fault(&self, bytes: &[u8], base: Offset) -> Option<String> {
        let last_slot = self.slots(OFFSET_ENTRY_BYTES).checked_sub(1)?;
        below_base(OffsetIndex::entry_at(bytes, base, last_slot)?.offset, base)
    }

    fn time_index_fault(&self, bytes: &[u8], base: Offset) -> Option<String> {
        let entries = TimeIndex::new(bytes, base).entries();
        let is_padded = entries.len() < self.slots(TIME_ENTRY_BYTES);
        let first = TimeIndex::entry_at(bytes, base, 0)?.timestamp;
        let TimeIndexEntry { timestamp: last, offset } = entries.last()?;
        // The tool takes the padding for an entry of time 0, and so fails every active segment.
        if is_padded && first <= 0 {
            return None;
        }
        if last < first {
            return Some(format!("the last entry's time {last} is before the first's, {first}"));
        }
        match below_base(offset, base) {
            None if is_padded => {
                Some(checked(&self.file, Impact::Proven).first()?.message().into())
            }
            fault => fault,
        }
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
