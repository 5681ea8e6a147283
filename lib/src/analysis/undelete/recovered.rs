//! The partitions that come back, and the words for what speaks for their names.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::candidates::{Candidates, EndSign};
use super::link::Sampled;
use super::naming::{Names, Sign};
use super::run::{Run, spliced};
use crate::base::{Offset, Timestamp, Uuid};
use crate::format::{
    FileKind, FileName, FileState, PARTITION_METADATA, PartitionMetadata, PartitionName,
    is_indexable,
};
use crate::io::KafkaFile;

/// Kafka's default `segment.bytes`.
const SEGMENT_BYTES: u64 = 1 << 30;

/// One partition directory of an [`UndeletePlan`](crate::UndeletePlan).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecoveredPartition {
    /// The name of its directory. An earlier topic of the same name has `.earlier-N` after the topic.
    pub directory: String,
    /// Its topic and its number, if the evidence names them.
    pub name: Option<(String, i32)>,
    /// The id that its topic had.
    pub topic_id: Option<Uuid>,
    /// From its first offset to its last.
    pub offsets: RangeInclusive<Offset>,
    /// What was not found: between those offsets, and up to where the log is known to have ended.
    pub gaps: Vec<RangeInclusive<Offset>>,
    /// From the earliest to the latest time of a batch.
    pub times: RangeInclusive<Timestamp>,
    /// Its batches, markers included.
    pub batches: u64,
    /// Those among them that were put together from blocks that are not adjacent.
    pub rejoined_batches: u64,
    /// Its data records. A compressed message of format v0 or v1 counts as one.
    pub records: u64,
    /// The size of its segments.
    pub bytes: u64,
    /// The disks and directories that it comes from.
    pub sources: Vec<PathBuf>,
    /// What speaks for its name. The wording may change.
    pub evidence: Vec<String>,
    /// What its records look like, without any of their bytes.
    pub description: String,
    /// Without a name: the partitions that nothing rules out.
    pub candidates: Vec<String>,
    runs: Vec<Run>,
}

/// Builds the recovered partitions: the named ones sorted by name, then one for each unnamed chain.
pub(super) fn all(
    chains: Vec<Sampled>,
    names: Names,
    candidates: &Candidates,
) -> Vec<RecoveredPartition> {
    let mut chains = Vec::from_iter(chains.into_iter().map(Some));
    let mut named = Vec::from_iter(
        names.partitions.into_iter().enumerate().filter(|(_, (own, _))| !own.is_empty()),
    );
    named.sort_by_key(|&(at, _)| {
        let it = &candidates.partitions[at];
        (&it.name.topic, std::cmp::Reverse(it.topic), it.name.number)
    });
    let (mut all, mut incarnations) = (Vec::new(), HashMap::<&str, Vec<usize>>::new());
    for (at, (own, signs)) in named {
        let (candidate, topic) = (&candidates.partitions[at], candidates.topic_of(at));
        let newer = incarnations.entry(&topic.name).or_default();
        newer.extend((newer.last() != Some(&candidate.topic)).then_some(candidate.topic));
        let earlier =
            if newer.len() > 1 { format!(".earlier-{}", newer.len() - 1) } else { String::new() };
        let directory = format!("{}{earlier}-{}", topic.name, candidate.name.number);
        let own = own.into_values().filter_map(|at| chains[at].take());
        let Some(mut it) = RecoveredPartition::of(directory, own) else { continue };
        (it.name, it.topic_id) = (Some((topic.name.clone(), candidate.name.number)), topic.id);
        it.evidence = signs.iter().map(|sign| evidence(sign, &candidate.name)).collect();
        // If topics shared this name, the highest checkpoint row or commit may be that of another of them.
        let end = candidate.end.filter(|&(_, sign)| {
            sign == EndSign::LiveLog || !candidates.has_a_namesake(candidate.topic)
        });
        let tail = end.map(|(end, _)| it.offsets.end() + 1..=end - 1);
        it.gaps.extend(tail.filter(|gap| !gap.is_empty()));
        all.push(it);
    }
    for ((at, possible), number) in names.unnamed.into_iter().zip(1..) {
        let (directory, own) = (format!("unnamed-{number}-0"), chains[at].take().into_iter());
        let Some(mut it) = RecoveredPartition::of(directory, own) else { continue };
        let possible = possible.into_iter().map(|at| candidates.partitions[at].name.plain());
        it.candidates = possible.sorted().dedup().collect();
        all.push(it);
    }
    all
}

fn evidence(sign: &Sign, name: &PartitionName) -> String {
    let name = name.plain();
    match sign {
        Sign::Directory(path) => format!("its batches are in {}", path.display()),
        Sign::End(end, EndSign::LiveLog) => {
            format!("it ends at offset {end}, where the surviving {name} begins")
        }
        Sign::End(end, EndSign::Checkpoint) => {
            format!("it ends at offset {end}, as {name} does in a checkpoint on the disk")
        }
        Sign::End(end, EndSign::Commit) => {
            format!("it ends at offset {end}, which a group committed for {name}")
        }
        Sign::Keys(it) => format!("its keys hash to partition {} of {}", it.number, it.count),
        Sign::Coordinator(id) => format!("the coordinator has producer {id} writing to {name}"),
        Sign::Fills(first, end) => format!("offsets {first}-{} fill its gap exactly", end - 1),
        Sign::Snapshot => "a producer snapshot on the disk ties its parts together".into(),
        Sign::Likeness => {
            "it looks like the rest of this topic, and fits no other partition".into()
        }
    }
}

impl RecoveredPartition {
    /// Joins `chains`, which must be sorted by offset, into one partition. `None` if there are none.
    fn of(directory: String, mut chains: impl Iterator<Item = Sampled>) -> Option<Self> {
        let Sampled { mut chain, sample } = chains.next()?;
        let mut gaps = Vec::new();
        for next in chains {
            let gap = chain.outline.end()..=next.chain.outline.first - 1;
            gaps.extend((!gap.is_empty()).then_some(gap));
            chain.append(next.chain);
        }
        let source = |run: &Run| match &run.source.owner {
            Some(owner) => owner.directory.clone(),
            None => run.source.file.path().to_owned(),
        };
        Some(RecoveredPartition {
            directory,
            name: None,
            topic_id: None,
            offsets: chain.outline.offsets(),
            gaps,
            times: chain.outline.times.clone(),
            batches: chain.outline.batches,
            rejoined_batches: chain.runs.iter().filter(|run| run.extents.len() > 1).count() as u64,
            records: chain.outline.records,
            bytes: chain.outline.bytes,
            sources: chain.runs.iter().map(source).sorted().dedup().collect(),
            evidence: Vec::new(),
            description: sample.description(),
            candidates: Vec::new(),
            runs: chain.runs,
        })
    }

    /// Its segments and its topic id, as if they lay in `directory`.
    pub(super) fn files(&self, directory: &Path) -> Vec<KafkaFile> {
        let (mut files, mut rest) = (Vec::new(), &self.runs[..]);
        while let Some(first) = rest.first() {
            let (base, mut bytes) = (first.outline.first, 0);
            let fits = |run: &&Run| {
                bytes += run.outline.bytes;
                bytes <= SEGMENT_BYTES && is_indexable(base, run.outline.last)
            };
            let (segment, later) = rest.split_at(rest.iter().take_while(fits).count().max(1));
            let path = directory.join(FileKind::Log.name_at(base));
            files.push(spliced(segment, path, FileState::Live));
            rest = later;
        }
        let name =
            FileName { kind: FileKind::PartitionMetadata, state: FileState::Live, offset: None };
        if let Some(id) = self.topic_id {
            let text = PartitionMetadata::text(id).into_bytes();
            files.push(KafkaFile::made_up(directory.join(PARTITION_METADATA), name, Ok(text)));
        }
        files
    }
}
