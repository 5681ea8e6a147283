//! Makes one log of a partition's uploads and its local segments.
//!
//! Uploads overlap, and a leader serves an offset from the last upload that starts at or below it. So each is
//! cut where the next begins. Offsets that no upload holds get an empty segment, which is reported as a loss.

use std::cmp::Reverse;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::chain;

use super::cursor::LogCursor;
use super::durability::Durability;
use super::files::LogFiles;
use super::uploads::{OpenUpload, Tier};
use crate::base::{Offset, OffsetSet, Offsets, overlap};
use crate::format::tier::ObjectKind;
use crate::format::{
    EPOCH_CHECKPOINT, EpochHistory, FileKind, FileName, FileState, OFFSET_ENTRY_BYTES, OffsetIndex,
    PARTITION_METADATA, PartitionMetadata, TIME_ENTRY_BYTES, TXN_ENTRY_BYTES, TimeIndex,
    TransactionIndex,
};
use crate::io::tier::Unopened;
use crate::io::{Absence, KafkaFile, Partition, Segment};

/// How many uploads on either side of the wanted offsets are opened too, since they may overlap them.
const MARGIN: usize = 3;

/// The remote part of a log.
struct RemotePart {
    files: Vec<KafkaFile>,
    history: EpochHistory,
    end: Option<Offset>,
}

/// The offsets that one upload gives the log.
struct Link<'u> {
    upload: &'u OpenUpload<'u>,
    last: Offset,
    /// Whether its `.log` ends before `last`.
    is_cut_short: bool,
}

impl LogFiles {
    /// Puts the older uploads in front of this local log. Uploads far from `wanted` may be left out.
    pub(crate) fn after_uploads(self, tier: &Tier<'_>, wanted: &Offsets) -> Self {
        let Some(local) = self.first_base() else { return self };
        let mut files = self.listing.files.clone();
        if *wanted.start() < local && tier.log_start.is_none_or(|start| start < local) {
            files.extend(RemotePart::of(tier, wanted, Some(local - 1)).files);
        }
        let mut log = LogFiles { has_a_bucket: true, served_from: tier.log_start, ..self };
        log.assemble(files);
        log
    }

    /// The log that the uploads make by themselves. `partition` is their directory.
    pub(crate) fn of_uploads(partition: &Partition, tier: &Tier<'_>, wanted: &Offsets) -> Self {
        let RemotePart { mut files, history, end } = RemotePart::of(tier, wanted, None);
        let small_file = |name: &str, text: String| {
            let parsed = FileName::parse(name).expect("it is one of Kafka's names");
            KafkaFile::made_up(partition.path().join(name), parsed, Ok(text.into_bytes()))
        };
        let next = end.map(|end| end + 1);
        let metadata = PartitionMetadata::text(tier.bucket.key.topic_id);
        files.push(small_file(PARTITION_METADATA, metadata));
        if history.start().is_some() {
            files.push(small_file(EPOCH_CHECKPOINT, history.below(next.unwrap_or(0)).text()));
        }
        LogFiles { served_from: tier.log_start, ..LogFiles::uploaded(partition, files, next) }
    }

    /// One upload as a log of its own, with all its files.
    pub(crate) fn of_one_upload(partition: &Partition, upload: &OpenUpload<'_>) -> Option<Self> {
        let (mut files, next) =
            (upload.files.as_ref().ok()?.clone(), upload.end.map(|end| end + 1));
        // Only closed segments are uploaded. An empty segment after this one marks it as closed.
        files.extend(next.map(|next| empty_segment(partition.path().to_owned(), next, Ok(()))));
        Some(LogFiles::uploaded(partition, files, next))
    }

    fn uploaded(partition: &Partition, files: Vec<KafkaFile>, next: Option<Offset>) -> Self {
        let mut log = LogFiles::empty(partition.clone());
        (log.durability, log.has_a_bucket) = (Durability::uploaded(next), true);
        log.assemble(files);
        log
    }
}

impl RemotePart {
    /// Joins the uploads around `wanted`. The chain ends at offset `until`, or else with the last upload.
    fn of(tier: &Tier<'_>, wanted: &Offsets, until: Option<Offset>) -> Self {
        let mut served = tier.served();
        served.retain(|(upload, _)| until.is_none_or(|last| upload.start <= last));
        let up_to = |offset: Offset| served.partition_point(|(upload, _)| upload.start <= offset);
        let from = up_to(*wanted.start()).saturating_sub(1 + MARGIN);
        let to = (up_to(*wanted.end()) + MARGIN).clamp(from, served.len());
        let opened = tier.open(&served[from..to]);
        let history = tier.lineage(&served, &opened);

        // Where nothing records it, an upload may be half copied, and the first one half deleted.
        let may_be_deleted = |it: &OpenUpload<'_>| {
            it.may_be_half_deleted(it.upload.start == served[0].0.start)
                && matches!(it.files, Err(Unopened::Incomplete))
        };
        let may_be_copied =
            |it: &OpenUpload<'_>| it.files.is_err() && it.may_be_unfinished(tier.bucket.key.layout);
        let expected = opened.iter().filter(|it| !may_be_copied(it) && !may_be_deleted(it));
        let own_end =
            expected.clone().map(|it| it.end_within(&history).unwrap_or(it.upload.start)).max();
        let end = if to == served.len() { until.or(own_end) } else { own_end };
        let first_upload = expected.map(|it| it.upload.start).next();
        let start = if from == 0 { tier.first_offset(first_upload) } else { first_upload };
        let Some(offsets) = start.zip(end).map(|(start, end)| start..=end) else {
            return RemotePart { files: Vec::new(), history, end };
        };
        let links = links(&opened, &history, &offsets);
        let held =
            OffsetSet::from_iter(links.iter().map(|link| link.upload.upload.start..=link.last));
        let mut files =
            Vec::from_iter(held.outside(&offsets).iter().map(|gap| stand_in(tier, &opened, gap)));
        files.extend(links.iter().flat_map(Link::files));
        RemotePart { files, history, end }
    }
}

fn links<'u>(
    opened: &'u [OpenUpload<'u>],
    history: &EpochHistory,
    offsets: &Offsets,
) -> Vec<Link<'u>> {
    let candidates = opened.iter().filter_map(|upload| {
        let last = upload.end_within(history)?.min(upload.stored_end()?).min(*offsets.end());
        (last >= upload.upload.start.max(*offsets.start())).then_some(Link {
            upload,
            last,
            is_cut_short: false,
        })
    });
    let mut candidates = Vec::from_iter(candidates);
    candidates.sort_by_key(|link| (link.upload.upload.start, Reverse(link.last)));
    let mut links = Vec::<Link<'_>>::new();
    for link in candidates {
        match links.last_mut() {
            Some(before) if before.last >= link.last => continue,
            Some(before) => before.last = before.last.min(link.upload.upload.start - 1),
            None => {}
        }
        links.push(link);
    }
    // Offsets that a truncated `.log` lacks, and the next upload lacks too, count as lost from its end.
    let mut ceiling = *offsets.end();
    for link in links.iter_mut().rev() {
        let promised = link.upload.end_within(history).map_or(link.last, |end| end.min(ceiling));
        (link.is_cut_short, link.last) = (promised > link.last, promised);
        ceiling = link.upload.upload.start - 1;
    }
    links
}

impl Link<'_> {
    /// The segment with its indexes, as if the broker had rolled it after `last`.
    fn files(&self) -> Vec<KafkaFile> {
        let Some(segment) = self.upload.segment() else { return Vec::new() };
        let Segment { log, offset_index, time_index, transaction_index } = segment.clone();
        if self.is_cut_short || self.upload.end == Some(self.last) {
            return chain!([log], offset_index, time_index, transaction_index).collect();
        }
        let (base, last) = (segment.base_offset(), self.last);
        let position = LogCursor::at_offset(&Arc::from([segment]), last + 1).start().1.position;
        let cut = |index: Option<KafkaFile>, entry_bytes: usize, count: &dyn Fn(&[u8]) -> usize| {
            index.map(|file| {
                file.cut_at((count(&file.read().unwrap_or_default()) * entry_bytes) as u64)
            })
        };
        let offset_index = cut(offset_index, OFFSET_ENTRY_BYTES, &|bytes| {
            OffsetIndex::new(bytes, base).entries().take_while(|it| it.offset <= last).count()
        });
        let time_index = cut(time_index, TIME_ENTRY_BYTES, &|bytes| {
            TimeIndex::new(bytes, base).entries().take_while(|it| it.offset <= last).count()
        });
        let transaction_index = cut(transaction_index, TXN_ENTRY_BYTES, &|bytes| {
            let entries = TransactionIndex::new(bytes).map_while(Result::ok);
            entries.take_while(|it| it.last_offset <= last).count()
        });
        chain!([log.cut_at(position)], offset_index, time_index, transaction_index).collect()
    }
}

/// An empty segment that stands in for offsets that no link holds. It is marked unreadable if an upload that
/// could not be opened may hold them.
fn stand_in(tier: &Tier<'_>, opened: &[OpenUpload<'_>], gap: &Offsets) -> KafkaFile {
    let after = opened.partition_point(|it| it.upload.start <= *gap.end());
    let from =
        opened.partition_point(|it| it.upload.start < *gap.start()).saturating_sub(1 + MARGIN);
    let reaches_it = |it: &&OpenUpload<'_>| match it.offsets() {
        Some(offsets) => overlap(&offsets, gap).is_some(),
        None => gap.contains(&it.upload.start),
    };
    let meant = Vec::from_iter(opened[from..after].iter().filter(reaches_it));
    let unread = meant.iter().find_map(|&it| Some((it, it.why_unread()?)));
    let path = |it: &OpenUpload<'_>| tier.bucket.path_of(&it.upload, ObjectKind::Log);
    if let Some((upload, cause)) = unread {
        return empty_segment(path(upload), *gap.start(), Err(cause));
    }
    let (path, absence) = match meant.last() {
        None => (tier.bucket.path.clone(), Some(Absence::NoUpload)),
        Some(it) if matches!(it.files, Err(Unopened::Incomplete)) => {
            (path(it), Some(Absence::ObjectMissing))
        }
        // An empty `.log` needs no stand-in to be taken for what it is.
        Some(it) if it.file(FileKind::Log).is_some_and(|log| log.size() == 0) => (path(it), None),
        Some(it) => (path(it), Some(Absence::ObjectDamaged)),
    };
    let mut segment = empty_segment(path, *gap.start(), Ok(()));
    segment.absence = absence;
    segment
}

fn empty_segment(path: PathBuf, base: Offset, outcome: io::Result<()>) -> KafkaFile {
    let name = FileName { kind: FileKind::Log, state: FileState::Live, offset: Some(base) };
    KafkaFile::made_up(path, name, outcome.map(|()| Vec::new())).as_remote()
}
