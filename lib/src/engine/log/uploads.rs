//! The uploads of one partition, each with what the cluster and its own objects say of it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use super::cursor::LogCursor;
use super::remote::RemoteLog;
use super::survey::batch::Depth;
use super::survey::single_segment::survey_alone;
use crate::base::{Offset, OffsetSet, Offsets, merged};
use crate::engine::run::Resources;
use crate::format::tier::{Layout, ObjectKind, RemoteSegment, UploadManifest};
use crate::format::{EpochHistory, FileKind, FileName, FileState};
use crate::io::tier::{Opened, Part, RemotePartition, Unopened, Upload, concurrently};
use crate::io::{FileNode, KafkaFile, Listing, Segment};

/// How many of the last uploads are asked for the newest leader's epochs, when only some are wanted.
const MAX_WITNESSES: usize = 8;

/// A partition's directory in a bucket, with what the brokers' disks add.
pub(crate) struct Tier<'a> {
    pub(crate) bucket: &'a RemotePartition,
    /// `None` if its part of `__remote_log_metadata` is not at hand.
    pub(crate) metadata: Option<&'a RemoteLog>,
    pub(crate) log_start: Option<Offset>,
    /// A replica's `leader-epoch-checkpoint`, if that leads to all the remote offsets.
    pub(crate) history: Option<EpochHistory>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing<'a> {
    /// A leader serves it.
    Live(&'a RemoteSegment),
    /// The metadata is not at hand, or is older than the upload.
    Unknown,
    /// Its copy or its deletion has begun.
    Unfinished,
    Orphan,
}

/// An upload that is, or may be, served.
pub(crate) struct OpenUpload<'a> {
    pub(crate) upload: Upload,
    pub(crate) recorded: Option<&'a RemoteSegment>,
    pub(crate) manifest: Option<UploadManifest>,
    /// Its `.log` and its indexes, under the names that they had on the broker.
    pub(crate) files: Result<Vec<KafkaFile>, Unopened>,
    /// The last offset that it should hold, if anything tells.
    pub(crate) end: Option<Offset>,
    pub(crate) epochs: EpochHistory,
    /// Whether its indexes go on after its last batch.
    is_cut: bool,
}

impl<'a> Tier<'a> {
    /// Every upload by its start, with the live ones of which no object is left.
    pub(crate) fn standings(&self) -> Vec<(Upload, Standing<'a>)> {
        let live = self.metadata.iter().flat_map(|log| &log.live);
        let mut live =
            HashMap::<_, _>::from_iter(live.map(|it| ((*it.offsets.start(), it.id), it)));
        let mut all = Vec::new();
        for upload in &self.bucket.uploads {
            let standing = match (live.remove(&(upload.start, upload.id)), self.metadata) {
                (Some(segment), _) => Standing::Live(segment),
                (None, Some(log)) if log.unfinished.contains(&upload.id) => Standing::Unfinished,
                (None, Some(log)) if log.last_start.is_some_and(|last| upload.start <= last) => {
                    Standing::Orphan
                }
                (None, _) => Standing::Unknown,
            };
            all.push((upload.clone(), standing));
        }
        for ((start, id), segment) in live {
            all.push((Upload { start, id, objects: Vec::new() }, Standing::Live(segment)));
        }
        all.sort_by_key(|(upload, _)| (upload.start, upload.id));
        all
    }

    /// The uploads that are served, or may be, each with its record in `__remote_log_metadata`.
    pub(crate) fn served(&self) -> Vec<(Upload, Option<&'a RemoteSegment>)> {
        let served = self.standings().into_iter().filter_map(|(upload, standing)| match standing {
            Standing::Live(segment) => Some((upload, Some(segment))),
            Standing::Unknown => Some((upload, None)),
            Standing::Unfinished | Standing::Orphan => None,
        });
        served.collect()
    }

    /// The offsets of live uploads whose `.log` is gone, and that no other upload holds. It opens none.
    pub(crate) fn known_to_be_missing(&self) -> Vec<Offsets> {
        let (mut held, mut gone) = (OffsetSet::default(), Vec::new());
        for (upload, recorded) in self.served() {
            match (recorded, upload.size_of(ObjectKind::Log)) {
                (Some(segment), Some(_)) => held.insert(segment.offsets.clone()),
                (Some(segment), None) => gone.push(segment.offsets.clone()),
                (None, _) => {}
            }
        }
        merged(gone).iter().flat_map(|offsets| held.outside(offsets)).collect()
    }

    pub(crate) fn open(
        &self,
        uploads: &[(Upload, Option<&'a RemoteSegment>)],
    ) -> Vec<OpenUpload<'a>> {
        let bucket = self.bucket;
        concurrently(&bucket.path, uploads.to_vec(), |(upload, recorded)| {
            let next = uploads.get(uploads.partition_point(|(it, _)| it.start <= upload.start));
            OpenUpload::of(bucket.open(&upload), upload, recorded, next.map(|(it, _)| it.start))
        })
    }

    /// The first offset that should be there, given where the first upload begins. Retention can
    /// have gone beyond a log start that is a minute old.
    pub(crate) fn first_offset(&self, first_upload: Option<Offset>) -> Option<Offset> {
        let after_expired = self.metadata.and_then(|log| log.deleted_up_to?.checked_add(1));
        let after_expired = after_expired.map(|next| next.min(first_upload.unwrap_or(next)));
        self.log_start.map(|start| start.max(after_expired.unwrap_or(0))).or(first_upload)
    }

    /// The epochs by which uploads are chosen: a replica's, or else those of the newest leader that
    /// uploaded anything. `opened` may be only some of `served`.
    pub(crate) fn lineage(
        &self,
        served: &[(Upload, Option<&'a RemoteSegment>)],
        opened: &[OpenUpload<'a>],
    ) -> EpochHistory {
        if let Some(history) = &self.history {
            return history.clone();
        }
        let others = match opened.len() < served.len() {
            true => self.open(&served[served.len().saturating_sub(MAX_WITNESSES)..]),
            false => Vec::new(),
        };
        let mut newest = Vec::from_iter(opened.iter().chain(&others));
        newest.sort_by_key(|it| Reverse((it.epochs.latest(), it.end)));
        // An altered checkpoint would reject the sound uploads, so most uploads must agree with the one used.
        let mut witnesses = newest.iter().take(MAX_WITNESSES).map(|it| it.checkpoint());
        let is_borne_out = |history: &EpochHistory| {
            let agreeing = opened.iter().filter(|it| it.end_within(history) == it.end).count();
            history.start().is_some() && 2 * agreeing > opened.len()
        };
        witnesses.find(is_borne_out).unwrap_or_default()
    }
}

impl<'a> OpenUpload<'a> {
    fn of(
        Opened { manifest, parts }: Opened,
        upload: Upload,
        recorded: Option<&'a RemoteSegment>,
        next_start: Option<Offset>,
    ) -> Self {
        let files_with = |end: Option<Offset>| {
            let files = parts.iter().flatten().filter_map(|part| as_file(part, upload.start, end));
            Vec::from_iter(files)
        };
        let stated = recorded.or(manifest.as_ref().and_then(|it| Some(&it.segment.as_ref()?.1)));
        let (mut end, mut indexed) = (None, None);
        if let Some(segment) = stated.filter(|it| *it.offsets.start() == upload.start) {
            end = Some(*segment.offsets.end());
        } else if let Some(segment) = segment_of(&files_with(None)) {
            end = last_offset(&segment, next_start);
            indexed = indexed_beyond(segment, end, next_start);
        }
        let (end, is_cut) = (indexed.or(end), indexed.is_some());
        let (files, epochs) = (files_with(end), stated.map(|it| it.epochs.clone()));
        let (files, is_stated) = (parts.map(|_| files), epochs.is_some());
        let epochs = epochs.unwrap_or_default();
        let mut opened = OpenUpload { upload, recorded, manifest, files, end, epochs, is_cut };
        if !is_stated {
            opened.epochs = opened.checkpoint();
        }
        opened
    }

    pub(crate) fn offsets(&self) -> Option<Offsets> {
        Some(self.upload.start..=self.end?)
    }

    /// What the metadata, or else its manifest, says of it.
    pub(crate) fn stated(&self) -> Option<&RemoteSegment> {
        self.recorded.or(self.manifest.as_ref().and_then(|it| Some(&it.segment.as_ref()?.1)))
    }

    pub(crate) fn file(&self, kind: FileKind) -> Option<&KafkaFile> {
        self.files.iter().flatten().find(|file| file.kind() == kind)
    }

    pub(crate) fn segment(&self) -> Option<Segment> {
        segment_of(self.files.as_ref().ok()?)
    }

    /// The epochs of the whole log up to its end, as its leader had them.
    pub(crate) fn checkpoint(&self) -> EpochHistory {
        let file = self.file(FileKind::EpochCheckpoint);
        EpochHistory::parse(&file.and_then(|file| file.read().ok()).unwrap_or_default())
    }

    /// The upload's last offset whose epoch agrees with `history`.
    /// After an unclean election, that can be short of its end.
    pub(crate) fn end_within(&self, history: &EpochHistory) -> Option<Offset> {
        let (end, first) =
            (self.end?, self.upload.start.max(history.start().unwrap_or(Offset::MAX)));
        Some(self.epochs.first_difference(history, first..=end).map_or(end, |fork| fork - 1))
    }

    /// Whether it may be a copy that never finished, and so promises nothing. The `.log` is written
    /// first, and a manifest last.
    pub(crate) fn may_be_unfinished(&self, layout: Layout) -> bool {
        let lacking = Vec::from_iter(self.upload.lacking(layout));
        let is_begun = !lacking.is_empty() && !lacking.contains(&ObjectKind::Log);
        is_begun && self.recorded.is_none() && self.manifest.is_none()
    }

    /// Whether a deletion may have taken the objects that it lacks. Retention begins with the first upload.
    pub(crate) fn may_be_half_deleted(&self, is_first: bool) -> bool {
        is_first && self.recorded.is_none()
    }

    /// Why it could not be opened, if it may well be sound.
    pub(crate) fn why_unread(&self) -> Option<io::Error> {
        match &self.files {
            Err(Unopened::Unreadable(cause)) => {
                Some(io::Error::new(cause.kind(), cause.to_string()))
            }
            Err(Unopened::Locked) => {
                let key = &self.manifest.as_ref()?.encryption.as_ref()?.key_id;
                let reason = format!(
                    "it is encrypted: name the private key of {key} with `InventoryOptions::decryption_key`"
                );
                Some(io::Error::new(io::ErrorKind::PermissionDenied, reason))
            }
            Err(Unopened::BadManifest(error)) if error.is_unchecked() => {
                Some(io::Error::other("its manifest has a newer version than this tool knows"))
            }
            // Where the end has to be read from the object, that may have failed.
            Ok(_) if self.stored_end().is_none() => {
                let log = self.file(FileKind::Log)?;
                let error = log.read_range(log.size().saturating_sub(1)..log.size()).err()?;
                Some(io::Error::other(error.reason().to_string()))
            }
            _ => None,
        }
    }

    /// The last offset that its `.log` has room for. One that was cut ends early.
    pub(crate) fn stored_end(&self) -> Option<Offset> {
        let segment = self.segment()?;
        let by_manifest = self.manifest.as_ref().map(|it| it.chunks.original_bytes);
        let bytes = self.recorded.map(|it| it.bytes).or(by_manifest);
        let is_cut = self.is_cut || bytes.is_some_and(|bytes| segment.log.size() < bytes);
        if is_cut { last_offset(&segment, None) } else { self.end }
    }
}

/// One part of an upload as a broker's file. A producer snapshot is named after `end + 1`.
fn as_file(part: &Part, start: Offset, end: Option<Offset>) -> Option<KafkaFile> {
    let (kind, offset) = match part.kind {
        ObjectKind::Log => (FileKind::Log, Some(start)),
        ObjectKind::OffsetIndex => (FileKind::OffsetIndex, Some(start)),
        ObjectKind::TimeIndex => (FileKind::TimeIndex, Some(start)),
        ObjectKind::TransactionIndex => (FileKind::TransactionIndex, Some(start)),
        ObjectKind::ProducerSnapshot => (FileKind::ProducerSnapshot, Some(end?.checked_add(1)?)),
        ObjectKind::Epochs => (FileKind::EpochCheckpoint, None),
        ObjectKind::Indexes | ObjectKind::Manifest => return None,
    };
    let name = FileName { kind, state: FileState::Live, offset };
    let node = Ok(FileNode::File { len: part.size, owner: None });
    Some(KafkaFile::new(&part.store, part.path.clone(), name, node).as_remote())
}

fn segment_of(files: &[KafkaFile]) -> Option<Segment> {
    Segment::live_in(&Listing::of(files.to_vec())).pop()
}

/// The last offset by the indexes of an upload whose batches end at `last`, if it was cut between two batches.
fn indexed_beyond(
    segment: Segment,
    last: Option<Offset>,
    next_start: Option<Offset>,
) -> Option<Offset> {
    let end = last.map_or(segment.base_offset(), |last| last + 1);
    if Some(end) == next_start || segment.fits_its_indexes(end) {
        return None;
    }
    let facts = survey_alone(segment, Depth::Checksums, &Resources::serial());
    facts.indexed_beyond().filter(|&indexed| indexed >= end)
}

/// The last offset of an upload, read from its tail. A tiered log has no gaps, so a batch that jumps has a
/// wrong offset. Damage at the end is taken to reach `next_start`, where the next upload begins.
fn last_offset(segment: &Segment, next_start: Option<Offset>) -> Option<Offset> {
    let mut cursor = LogCursor::at_index_entry(&Arc::from([segment.clone()]), Offset::MAX);
    let is_at_the_start = cursor.start().1.position == 0;
    let (mut last, mut next, mut skipped) =
        (None, is_at_the_start.then(|| segment.base_offset()), 0);
    while let Some((_, entry)) = cursor.next_entry() {
        // A record takes a byte at the least.
        let follows = |first: Offset| {
            next.is_none_or(|next| (0..=skipped).contains(&first.wrapping_sub(next)))
        };
        match entry.intact_batch().filter(|it| it.base_offset().is_none_or(follows)) {
            Some(batch) => {
                last = Some(batch.last_offset()).filter(|&it| it < Offset::MAX);
                (next, skipped) = (last.map(|last| last + 1), 0);
            }
            None => skipped += (entry.range().end - entry.range().start) as Offset,
        }
    }
    match next_start {
        Some(start) if skipped > 0 => last.map(|last| last.max(start - 1)),
        _ => last,
    }
}
