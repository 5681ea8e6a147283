//! Recognises batches that are only the value of a record, where the batch around them is not whole.

use super::chain::Chain;
use super::disk::Disk;
use crate::base::Offset;
use crate::format::frame;
use crate::io::SECTOR;

/// Whether `chain` is a record's value. A value has its length before it, and its record's header count
/// after it. A batch of a log is followed by the next batch, or by the zeros that end its file.
pub(super) fn is_a_payload(chain: &Chain, disk: &Disk) -> bool {
    let (start, end) = (chain.runs[0].start(), chain.runs[chain.runs.len() - 1].end());
    if start.is_multiple_of(SECTOR) {
        return false;
    }
    let before = disk.bytes(start.saturating_sub(5)..start);
    let after = disk.bytes(end..end.next_multiple_of(SECTOR));
    let next_offset = after.first_chunk().map(|&bytes| Offset::from_be_bytes(bytes));
    let is_the_next =
        |offset: Offset| (1..1 << 32).contains(&offset.saturating_sub(chain.outline.last));
    let ends_like_a_value = after.first() == Some(&0)
        && after.iter().any(|&byte| byte != 0)
        && next_offset.is_some_and(|it| !is_the_next(it));
    // The value can go on with a batch that is broken.
    let broken = frame::claimed_size(&disk.bytes(end..end + frame::PREFIX_BYTES as u64));
    let follows_its_length =
        |more: usize| before.ends_with(&varint(chain.outline.bytes + more as u64));
    ends_like_a_value || follows_its_length(0) || broken.is_some_and(follows_its_length)
}

fn varint(number: u64) -> Vec<u8> {
    let zigzag = number << 1;
    let len = (u64::BITS - zigzag.leading_zeros()).div_ceil(7);
    (0..len)
        .map(|at| (zigzag >> (7 * at)) as u8 & 0x7f | if at + 1 < len { 0x80 } else { 0 })
        .collect()
}
