//! Walks two copies record by record, where their digests differ.

use std::collections::VecDeque;

use twox_hash::XxHash3_64;

use super::difference::DifferenceKind;
use super::key_filter::KeyFilter;
use super::pair::Pair;
use crate::base::{DecodeErrorKind, Offset, Offsets, overlap};
use crate::engine::digest::{Span, SpanCursor};
use crate::format::{Batch, Compression, Decompressor, Record, frame};

/// How two records differ, and the odd side, which is 0 if either may be. A record that only the other side
/// has is `Missing`, whether or not compaction explains that.
pub(super) type Unequal = (DifferenceKind, usize);

/// A batch reduced to what is compared.
struct Digested {
    span: Span,
    /// The base offset and the record count, which the cleaner leaves alone if it keeps every record.
    frame: (Option<Offset>, Option<i32>),
    /// The codec, and a digest of the batch, or of its header if it is compressed. The digests must agree
    /// unless the batch was cleaned or recompressed.
    framing: (Compression, u64),
    /// The sum of the digests of its records.
    all_records: u64,
    /// The records, or why there are none.
    records: Result<VecDeque<Item>, DecodeErrorKind>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Item {
    offset: Offset,
    digest: u64,
    key: Option<u64>,
}

struct RecordReader<'a> {
    cursor: Option<SpanCursor<'a>>,
    decompressor: Decompressor,
    scratch: Vec<u8>,
    batch: Option<Digested>,
    /// Records up to this offset are skipped, since the other side could not decode its batch there.
    skips_through: Offset,
}

/// Reports each difference in `window`, with whether it directly continues the one before.
pub(super) fn compare(
    pair: &Pair<'_>,
    window: &Offsets,
    mut report: impl FnMut(Unequal, Offsets, bool),
) {
    let mut readers = [0, 1].map(|side| RecordReader {
        cursor: pair.cursor(side, window),
        decompressor: pair.set.decompressor(),
        scratch: Vec::new(),
        batch: None,
        skips_through: *window.start() - 1,
    });
    let mut before = None;
    let mut tell = |unequal: Option<Unequal>, offsets: Offsets| {
        if let Some((unequal, offsets)) = unequal.zip(overlap(&offsets, window)) {
            report(unequal, offsets, before == Some(unequal));
        }
        before = unequal;
    };
    while !pair.set.is_cancelled() {
        let next = [readers[0].next_offset(), readers[1].next_offset()];
        let Some(offset) = next.into_iter().flatten().min() else { break };
        let [a, b] = &mut readers;
        if let (Some(one), Some(other)) = (&a.batch, &b.batch)
            && one.span.digest == other.span.digest
        {
            tell(None, offset..=offset);
            (a.batch, b.batch) = (None, None);
            continue;
        }
        let is_due = |side: &usize| next[*side] == Some(offset);
        let failure = (0..2).filter(is_due).find_map(|side| {
            let batch = readers[side].batch.as_ref()?;
            Some((side, batch.span, *batch.records.as_ref().err()?))
        });
        if let Some((side, span, kind)) = failure {
            let unequal = match kind {
                DecodeErrorKind::TooLarge => (DifferenceKind::NotDecoded { is_too_large: true }, 0),
                DecodeErrorKind::Unsupported => {
                    (DifferenceKind::NotDecoded { is_too_large: false }, 0)
                }
                _ => (DifferenceKind::Undecodable, side),
            };
            tell(Some(unequal), span.first..=span.last);
            readers[side].batch = None;
            readers[1 - side].skips_through = span.last;
            continue;
        }
        let [a, b] = &mut readers;
        let unequal = match (next[0] == Some(offset), next[1] == Some(offset)) {
            (true, true) if a.pop() != b.pop() || is_reframed(a, b, pair) => {
                (DifferenceKind::Content, 0)
            }
            (true, true) => (DifferenceKind::Rewritten, 0),
            (is_first, _) => {
                let item = if is_first { a.pop() } else { b.pop() };
                if let Some(key) = item.and_then(|item| item.key) {
                    pair.one_sided_keys.borrow_mut().insert(key);
                }
                (DifferenceKind::Missing, usize::from(is_first))
            }
        };
        tell(Some(unequal), offset..=offset);
    }
}

/// Whether the two current batches hold the same records under headers that nothing explains.
fn is_reframed(a: &RecordReader<'_>, b: &RecordReader<'_>, pair: &Pair<'_>) -> bool {
    let (Some(a), Some(b)) = (&a.batch, &b.batch) else { return false };
    let is_rewritten = a.framing.0 == b.framing.0 && a.framing.1 != b.framing.1;
    a.frame == b.frame
        && a.frame.0.is_some()
        && (a.span.last != b.span.last || (is_rewritten && pair.set.is_compacted() != Some(true)))
        && a.all_records == b.all_records
}

impl RecordReader<'_> {
    /// The offset of the next record, or of the next batch that does not decode.
    fn next_offset(&mut self) -> Option<Offset> {
        loop {
            match &mut self.batch {
                Some(Digested { records: Ok(records), .. }) => match records.front() {
                    Some(&Item { offset, .. }) if offset > self.skips_through => {
                        return Some(offset);
                    }
                    Some(_) => {
                        records.pop_front();
                        continue;
                    }
                    None => {}
                },
                Some(batch) => return Some(batch.span.first),
                None => {}
            }
            self.batch = None;
            let (batch, span) = self.cursor.as_mut()?.next_batch()?;
            self.batch = Some(digest(&batch, span, &mut self.decompressor, &mut self.scratch));
        }
    }

    fn pop(&mut self) -> Option<Item> {
        self.batch.as_mut()?.records.as_mut().ok()?.pop_front()
    }
}

fn digest(
    batch: &Batch<'_>,
    span: Span,
    decompressor: &mut Decompressor,
    scratch: &mut Vec<u8>,
) -> Digested {
    let mut records = || {
        let mut digests = VecDeque::new();
        let mut floor = span.first;
        let records = batch.records(decompressor).map_err(|error| error.kind())?;
        if batch.head().is_falsely_empty(batch.as_bytes().len()) {
            return Err(DecodeErrorKind::Invalid);
        }
        for record in records {
            let record = record.map_err(|error| error.kind())?;
            if !(floor..=span.last).contains(&record.offset()) {
                return Err(DecodeErrorKind::Invalid);
            }
            floor = record.offset().saturating_add(1);
            let (digest, key) =
                (record_digest(batch, &record, scratch), record.key().map(KeyFilter::hash));
            digests.push_back(Item { offset: record.offset(), digest, key });
        }
        Ok(digests)
    };
    let records = records();
    let all_records =
        records.iter().flatten().fold(0, |sum: u64, item| sum.wrapping_add(item.digest));
    // Two compressors can give different bytes, so only the header of a compressed batch is compared.
    let header = match batch.magic() {
        2 => &batch.as_bytes()[frame::ATTRIBUTES_AT..frame::HEADER_BYTES],
        _ => &[],
    };
    let framing = match batch.compression() {
        Compression::NONE => span.digest,
        _ => XxHash3_64::oneshot(header),
    };
    let frame = (batch.base_offset(), batch.record_count());
    Digested { span, frame, framing: (batch.compression(), framing), all_records, records }
}

/// Covers all that a consumer, or a broker that rebuilds its producer state, would see.
fn record_digest(batch: &Batch<'_>, record: &Record<'_>, scratch: &mut Vec<u8>) -> u64 {
    scratch.clear();
    let numbers = [
        record.timestamp(),
        batch.producer_id(),
        batch.producer_epoch().map(i64::from),
        batch.sequence_at(record.offset()).map(i64::from),
        Some(i64::from(batch.is_transactional()) + 2 * i64::from(batch.is_control())),
    ];
    scratch.extend(numbers.iter().flat_map(|number| number.unwrap_or(-1).to_le_bytes()));
    let headers = record.headers().flat_map(|header| [Some(header.key()), header.value()]);
    for field in [record.key(), record.value()].into_iter().chain(headers) {
        scratch.extend(field.map_or(u64::MAX, |bytes| bytes.len() as u64).to_le_bytes());
        scratch.extend_from_slice(field.unwrap_or_default());
    }
    XxHash3_64::oneshot(scratch)
}
