//! The replay of one copy: a snapshot, then the log after it (Kafka's `MetadataBatchLoader`).
//!
//! `bootstrap.checkpoint` is not read. The first controller copies its records into the log.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::image::Image;
use crate::base::{Offset, Timestamp, Uuid};
use crate::engine::cluster::replay::fields::{int, structs};
use crate::engine::cluster::replay::reader::ReplayReader;
use crate::engine::cluster::replay::source::{
    CopyInDir, ProblemKind, ReplayProblem, ReplayedCopy, ranked,
};
use crate::engine::log::{LogEnd, LogFiles};
use crate::format::{ControlType, Decoded, FileKind, InternalTopic, Message};
use crate::io::{KafkaFile, Listing, Segment};

#[derive(Debug, Default)]
pub(super) struct Replayed {
    pub(super) image: Image,
    pub(super) last_time: Option<Timestamp>,
    pub(super) voters: Vec<i32>,
    /// The log, and the offset of the snapshot that took the place of its start.
    covered: Option<(Arc<LogFiles>, Offset)>,
    removed_topics: OnceLock<BTreeMap<Uuid, Option<String>>>,
    /// The values of a metadata transaction that has begun and not ended.
    open_transaction: Option<Vec<Vec<u8>>>,
}

type Watch<'w> = &'w mut dyn FnMut(&Image, &Message<'_>);

/// The state from which the log is replayed.
#[derive(Default)]
pub(super) struct ReplayStart {
    pub(super) replayed: Replayed,
    offset: Offset,
    problems: Vec<ReplayProblem>,
}

pub(super) fn replay(log: &Arc<LogFiles>, reader: &mut ReplayReader) -> Replayed {
    replay_with_sequel(log, None, reader)
}

/// For a damaged copy that reaches furthest: replays a shorter copy of the same history, and
/// only the rest from the damaged one. `None` unless that leaves out no record.
pub(super) fn replay_around_damage(
    copies: &[CopyInDir<'_, '_>],
) -> Option<(Replayed, ReplayedCopy)> {
    let ranked = ranked(copies);
    let ((_, furthest), shorter) = ranked.split_first()?;
    shorter.iter().find_map(|(end, log)| {
        let LogEnd { leader_epoch, end_offset } = (*end)?;
        if leader_epoch.is_none()
            || furthest.epoch_history().epoch_at(end_offset - 1) != leader_epoch
        {
            return None;
        }
        let mut reader = ReplayReader::default();
        let replayed = replay_with_sequel(log, Some((furthest, end_offset)), &mut reader);
        let source = reader.into_replayed_copy(furthest.path());
        source.is_complete().then_some((replayed, source))
    })
}

/// `sequel` is another copy, and the offset from which it takes over.
fn replay_with_sequel(
    log: &Arc<LogFiles>,
    sequel: Option<(&Arc<LogFiles>, Offset)>,
    reader: &mut ReplayReader,
) -> Replayed {
    let ReplayStart { mut replayed, offset, problems } = best_start(&log.listing, &log.segments);
    for problem in problems {
        reader.note(problem.kind, &problem.path);
    }
    let problems_before = reader.problems().len();
    for (log, offset) in [(log, offset)].into_iter().chain(sequel) {
        reader.read_gapless_log(log, offset, |batch, record| {
            replayed.last_time = record.timestamp().or(replayed.last_time);
            if !batch.is_control() {
                return replayed.apply(record.value()?);
            }
            if let Ok(control) = Decoded::control(record)
                && let Some(control) = control.value()
            {
                replayed.note_voters(control);
            }
            Some(())
        });
    }
    // A transaction without an end does not count, unless that end may be among the lost records.
    if reader.problems()[problems_before..]
        .iter()
        .any(|problem| problem.kind != ProblemKind::Undecodable)
    {
        replayed.end_transaction(&mut |_, _| {});
    }
    replayed.open_transaction = None;
    replayed.covered = Some((Arc::clone(log), offset));
    replayed
}

/// The newest intact snapshot that the log reaches back to, or else the log's own beginning.
/// Failing both, what is left of the newest snapshot is better than nothing.
fn best_start(listing: &Listing, segments: &[Segment]) -> ReplayStart {
    let log_start = segments.first().map_or(Offset::MAX, Segment::base_offset);
    let mut newest = None;
    for file in listing.live(FileKind::KraftSnapshot).rev() {
        let Some(offset) = file.offset() else { continue };
        if offset < log_start && newest.is_some() {
            break;
        }
        let start = read_snapshot(file, offset);
        // An older snapshot would only lead to the same undecodable records in the log.
        if start.problems.iter().all(|problem| problem.kind == ProblemKind::Undecodable) {
            return start;
        }
        newest.get_or_insert(start);
    }
    if log_start > 0 { newest.unwrap_or_default() } else { Default::default() }
}

/// The state at the earliest offset from which the log goes on, and that offset.
pub(super) fn oldest_start(listing: &Listing, segments: &[Segment]) -> (Replayed, Offset) {
    let log_start = segments.first().map_or(0, Segment::base_offset);
    let snapshots = listing
        .live(FileKind::KraftSnapshot)
        .filter(|file| file.offset().is_some_and(|end| end >= log_start));
    let mut starts = snapshots.filter_map(|file| Some(read_snapshot(file, file.offset()?)));
    let start = (log_start > 0).then(|| starts.find(|start| start.problems.is_empty())).flatten();
    start.map_or_else(Default::default, |start| (start.replayed, start.offset))
}

pub(super) fn read_snapshot(file: &KafkaFile, offset: Offset) -> ReplayStart {
    let mut replayed = Replayed::default();
    let mut reader = ReplayReader::default();
    let mut has_footer = false;
    reader.read_snapshot(file, |batch, record| {
        if !batch.is_control() {
            return replayed.apply(record.value()?);
        }
        let control = Decoded::control(record).ok()?;
        let control = control.value()?;
        replayed.note_voters(control);
        has_footer = control.type_id() == ControlType::SNAPSHOT_FOOTER.id();
        if control.type_id() == ControlType::SNAPSHOT_HEADER.id() {
            // The snapshot that formatting writes covers no record, and says 0.
            replayed.last_time =
                int(control.data()?, "lastContainedLogTimestamp").filter(|&time| time > 0);
        }
        Some(())
    });
    if !has_footer
        && reader.problems().iter().all(|problem| problem.kind == ProblemKind::Undecodable)
    {
        reader.note(ProblemKind::Damaged, file.path());
    }
    ReplayStart { replayed, offset, problems: reader.into_replayed_copy(file.path()).problems }
}

fn decode(value: &[u8]) -> Option<Decoded<'_>> {
    InternalTopic::ClusterMetadata.decode_bytes(None, Some(value)).ok()
}

impl Replayed {
    /// The removed topics. A snapshot omits them, so this also reads what is left of the log before it.
    pub(super) fn removed_topics(&self) -> &BTreeMap<Uuid, Option<String>> {
        self.removed_topics.get_or_init(|| {
            let mut history = Image::default();
            if let Some((log, snapshot_offset)) = &self.covered {
                ReplayReader::default().read_log(log, |batch, record| {
                    if !batch.is_control() && record.offset() < *snapshot_offset {
                        history.apply(decode(record.value()?)?.value()?);
                    }
                    Some(())
                });
            }
            let mut removed = history.removed_topics;
            removed.retain(|id, _| !self.image.topics.contains_key(id));
            removed.extend(self.image.removed_topics.clone());
            removed
        })
    }

    pub(super) fn note_voters(&mut self, control: &Message<'_>) {
        let voters = control.data().into_iter().flat_map(|data| structs(data, "voters"));
        let voters: Vec<_> = voters.filter_map(|voter| int(voter, "voterId")).collect();
        if !voters.is_empty() {
            self.voters = voters;
        }
    }

    pub(super) fn apply(&mut self, value: &[u8]) -> Option<()> {
        self.apply_watched(value, &mut |_, _| {})
    }

    /// `watch` sees each record just before it takes effect.
    pub(super) fn apply_watched(&mut self, value: &[u8], watch: Watch<'_>) -> Option<()> {
        let decoded = decode(value)?;
        let record = decoded.value().filter(|record| record.data().is_some())?;
        match (record.type_name()?, &mut self.open_transaction) {
            ("BeginTransactionRecord", _) => {
                // Transactions do not nest, so the end of one that is still open was lost.
                self.end_transaction(watch);
                self.open_transaction = Some(Vec::new());
            }
            ("EndTransactionRecord", _) => self.end_transaction(watch),
            ("AbortTransactionRecord", open) => *open = None,
            (_, Some(values)) => values.push(value.to_owned()),
            (_, None) => {
                watch(&self.image, record);
                self.image.apply(record)
            }
        }
        Some(())
    }

    fn end_transaction(&mut self, watch: Watch<'_>) {
        for value in self.open_transaction.take().into_iter().flatten() {
            if let Some(record) = decode(&value).as_ref().and_then(Decoded::value) {
                watch(&self.image, record);
                self.image.apply(record);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEGIN: &[u8] = b"\x01\x17\0\0";
    const END: &[u8] = b"\x01\x18\0\0";
    const ABORT: &[u8] = b"\x01\x19\0\0";
    const TOPIC: &[u8] = b"\x01\x02\0\x02tsixteen-byte-id.\0";
    const REMOVE: &[u8] = b"\x01\x09\0sixteen-byte-id.\0";
    const CONFIG: &[u8] = b"\x01\x04\0\x02\x02t\x02n\x02v\0";

    fn image(values: &[&[u8]]) -> Image {
        let mut replayed = Replayed::default();
        values.iter().for_each(|value| replayed.apply(value).unwrap());
        replayed.image
    }

    #[test]
    fn a_transaction_counts_only_once_it_ends() {
        assert_eq!(image(&[BEGIN, TOPIC]).topics.len(), 0);
        assert_eq!(image(&[BEGIN, TOPIC, END]).topics.len(), 1);
        assert_eq!(image(&[BEGIN, TOPIC, ABORT, BEGIN, END]).topics.len(), 0);
        assert_eq!(image(&[BEGIN, ABORT, TOPIC]).topics.len(), 1);
    }

    #[test]
    fn a_removed_topic_takes_its_configs_along() {
        assert_eq!(image(&[TOPIC, CONFIG]).configs_of("topic", "t")["n"].value, "v");
        let removed = image(&[TOPIC, CONFIG, REMOVE]);
        assert!(removed.configs_of("topic", "t").is_empty() && removed.topic_ids.is_empty());
        assert_eq!(Vec::from_iter(removed.removed_topics.into_values()), [Some("t".to_owned())]);
    }
}
