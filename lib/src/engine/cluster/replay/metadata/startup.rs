//! The replay that a starting node makes of its own recovered log (Kafka's `KafkaRaftClient`).
//!
//! Unlike the replay in `load.rs`, it does not work around damage: the node tries one snapshot, and takes
//! batches in the order of the file, whatever their offsets say.

use super::load::{Replayed, read_snapshot};
use crate::base::{Offset, Position};
use crate::engine::cluster::replay::reader::ReplayReader;
use crate::engine::cluster::replay::source::ProblemKind;
use crate::engine::log::{IndexSettings, LogCursor};
use crate::format::{Decompressor, IndexSpacing};
use crate::io::{KafkaFile, Segment};

/// `logs` are the segments by base offset.
pub(super) fn replay(
    snapshot: Option<&KafkaFile>,
    logs: &[KafkaFile],
    reader: &mut ReplayReader,
) -> Replayed {
    let from = snapshot.and_then(KafkaFile::offset).unwrap_or(0);
    let mut replayed = snapshot.map(|file| read_snapshot(file, from).replayed).unwrap_or_default();
    let first =
        logs.partition_point(|log| log.offset().is_none_or(|base| base <= from)).saturating_sub(1);
    let (mut highest, mut last) = (0, 0);
    for (number, log) in logs.iter().enumerate().skip(first) {
        let segment = Segment::alone(log);
        let Some(start) = (if number == first { search(&segment, from) } else { Some(0) }) else {
            continue;
        };
        let Ok(mut entries) = segment.read() else {
            reader.note(ProblemKind::Unreadable, log.path());
            continue;
        };
        let mut decompressor = Decompressor::with_limits(log.limits());
        while let Some(entry) = entries.next_entry() {
            let Some(batch) = entry.intact_batch().filter(|it| it.position() >= start) else {
                continue;
            };
            (last, highest) = (batch.last_offset(), highest.max(batch.last_offset()));
            if batch.is_control() {
                continue;
            }
            for record in batch.decodable_records(&mut decompressor) {
                if record.value().and_then(|value| replayed.apply(value)).is_none() {
                    reader.note(ProblemKind::Undecodable, log.path());
                }
            }
        }
    }
    // The controller keeps its state by offset, and cannot write below the highest that it has seen.
    if highest > last.saturating_add(1) && last >= from {
        let why = format!("a batch has the offset {highest}, and the log ends at {last}");
        replayed.image.contradiction.get_or_insert(why);
    }
    replayed
}

/// The first batch that reaches `offset`, from the entry that a rebuilt index has for it.
fn search(segment: &Segment, offset: Offset) -> Option<Position> {
    // The metadata log has no settings of its own.
    let mut spacing = IndexSpacing::new(IndexSettings::default().interval_bytes);
    let (mut cursor, mut found) = (LogCursor::in_segment(segment), None);
    while let Some(batch) = cursor.next_batch() {
        let gets_an_entry = spacing.is_due(batch.position());
        if gets_an_entry && batch.last_offset() <= offset {
            spacing.add_entry(batch.position());
            found = None;
        }
        if batch.last_offset() >= offset {
            found.get_or_insert(batch.position());
        }
        if gets_an_entry && batch.last_offset() > offset {
            break;
        }
    }
    found
}
