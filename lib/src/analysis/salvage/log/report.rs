//! Tells where each range of a planned log comes from, what stays out, and what is lost.

use std::collections::HashSet;

use super::discard::{DiscardReason, DiscardedBytes};
use super::holes::{FilledHoles, HolePlace};
use super::local::LocalLog;
use super::piece::{Mends, Piece, PieceOrigin};
use crate::analysis::salvage::folder::Folder;
use crate::analysis::salvage::item::{SalvageItem, SalvageKind};
use crate::base::{Offset, OffsetSet, overlap};
use crate::engine::finding::{Loss, words};
use crate::format::{FileKind, frame};

pub(super) fn describe_ranges(
    pieces: &[Piece],
    LocalLog { evidence, discards, has_gaps, .. }: &LocalLog<'_>,
    FilledHoles { missing, unexplained, .. }: &FilledHoles,
    log_start: Offset,
    folder: &mut Folder,
) {
    // A range goes on across a gap that compaction left, and ends at one that has a line of its own.
    let lost = missing.iter().map(|it| it.offsets.clone());
    let reported = OffsetSet::from_iter(lost.chain(unexplained.iter().map(|(it, _)| it.clone())));
    let is_one_range = |a: &Piece, b: &Piece| {
        let is_unbroken = a.last + 1 == b.first || !reported.overlaps(&(a.last + 1..=b.first - 1));
        a.touches(b) && is_unbroken && a.origin == b.origin && a.is_as_stored() && b.is_as_stored()
    };
    let mut ranges: Vec<_> = pieces.chunk_by(is_one_range).map(range).collect();

    let end = pieces.last().map(|piece| piece.last);
    let fixable = discards.iter().filter_map(|discard| discard.fixed.as_ref());
    let fixable: OffsetSet = fixable.map(|fixed| fixed.last..=fixed.last).collect();
    for missing in missing {
        let Some(offsets) = overlap(&missing.offsets, &(log_start..=Offset::MAX)) else {
            continue;
        };
        let is_tail = end.is_none_or(|end| *offsets.start() > end)
            && evidence.facts.partition.scope.is_everything();
        let mut message =
            Loss { offsets: offsets.clone(), is_exact: missing.is_exact }.sentence("lost");
        if is_tail {
            message += ". The log now ends before them, so a leader would use them again";
        }
        if *has_gaps {
            message += ". A key whose tombstone was among them is served again";
        }
        if !evidence.fixes_bits && fixable.overlaps(&offsets) {
            message +=
                ". One flipped bit explains a checksum here: `Salvage::fix_bits` flips it back";
        }
        let lost = SalvageItem::new(SalvageKind::Lost, &folder.source, message);
        ranges.push(lost.with_offsets(offsets, missing.is_exact));
    }
    for (offsets, place) in unexplained.iter().filter(|(offsets, _)| *offsets.end() >= log_start) {
        let why = match place {
            HolePlace::Head if evidence.model.is_metadata_log() => continue,
            HolePlace::Head => {
                "before the first segment, though a checkpoint has the log start there. That is \
                 normal just after retention"
            }
            HolePlace::Inside => {
                "in no segment. No other file says that they existed, so compaction may be the \
                 reason"
            }
            HolePlace::Tail => {
                "beyond the log, though the high watermark has them as committed. Another \
                 replica may hold them: name it with `Salvage::plan`'s copies"
            }
        };
        let message = format!("{} {why}", words::offsets_are(offsets));
        let caution = SalvageItem::new(SalvageKind::Caution, &folder.source, message);
        ranges.push(caution.with_offsets(offsets.clone(), false));
    }
    ranges.sort_by_key(|item| item.offsets().map(|offsets| *offsets.start()));
    let others = std::mem::replace(&mut folder.items, ranges);

    let fixed = pieces.iter().filter(|piece| piece.mends.bit.is_some());
    let fixed: HashSet<_> = fixed.map(|piece| (piece.file.path(), &piece.bytes)).collect();
    for DiscardedBytes { file, bytes, kind, why, .. } in discards {
        if *kind == DiscardReason::Zeros {
            let item = SalvageItem::new(SalvageKind::LeftOut, file.path(), why);
            folder.items.push(item.with_bytes(bytes.clone()));
        } else {
            let is_fixed = fixed.contains(&(file.path(), bytes));
            let why = if is_fixed { "the batch before its bit was fixed" } else { why };
            folder.leave_out_bytes(file.path(), bytes.clone(), why);
        }
    }
    folder.items.extend(others);
}

fn range(group: &[Piece]) -> SalvageItem {
    let (piece, last) = (&group[0], &group[group.len() - 1]);
    let offsets = piece.first..=last.last;
    let item = |kind, message: String| {
        SalvageItem::new(kind, piece.file.path(), message).with_offsets(offsets.clone(), true)
    };
    let these = words::offsets_are(&offsets);
    let item = match (&piece.origin, piece.mends.bit) {
        (PieceOrigin::Made(marker, _), _) => {
            let (id, kind) =
                (marker.producer_id, if marker.is_commit { "commit" } else { "abort" });
            let proof = match piece.file.kind() {
                FileKind::TransactionIndex => words::file_name(piece.file.path()),
                _ => "the coordinator's log".into(),
            };
            let message = format!(
                "{these} the {kind} marker of producer {id}, written anew ({proof} proves it)"
            );
            let mut item = item(SalvageKind::MarkerWritten, message);
            item.producer_id = Some(id);
            return item;
        }
        (_, Some((byte, bit))) => {
            // Of the 2^32 ways in which a checksum can differ, each bit of the batch explains one.
            let odds = (1 << 32) / (8 * (piece.size() - frame::PREFIX_BYTES as u64));
            let message = format!(
                "{these} restored by flipping bit {bit} of byte {byte} back. Other damage would \
                 look like this about once in {odds} times"
            );
            let mut item = item(SalvageKind::BitFixed, message);
            item.odds = Some(odds);
            item
        }
        (PieceOrigin::Borrowed, _) if piece.is_as_stored() => {
            item(SalvageKind::Filled, format!("{these} taken from another copy"))
        }
        (PieceOrigin::Borrowed, _) => {
            let wrong = wrong_fields(piece);
            item(SalvageKind::Filled, format!("{these} taken from another copy, which had {wrong}"))
        }
        _ if piece.is_as_stored() => item(SalvageKind::Kept, format!("{these} intact")),
        _ => item(SalvageKind::Mended, format!("{these} intact, and had {}", wrong_fields(piece))),
    };
    item.with_bytes(piece.bytes.start..last.bytes.end)
}

fn wrong_fields(piece: &Piece) -> String {
    let Mends { shift, wrong_epoch, framing, .. } = piece.mends;
    let (stored, epoch) = (piece.first.wrapping_sub(shift), piece.epoch.unwrap_or(-1));
    let fields = [
        (shift != 0).then(|| format!("the base offset {stored}")),
        wrong_epoch.map(|wrong| format!("leader epoch {wrong} in place of {epoch}")),
        framing.map(|_| "a wrong length or format byte".into()),
    ];
    fields.into_iter().flatten().collect::<Vec<_>>().join(" and ")
}
