//! One pass that turns files into compact facts. It reads each byte once and passes no verdict.
//!
//! Worker threads verify and decode. They hand over a few words per batch, so everything that
//! depends on order runs on the calling thread as plain sequential code.

pub(crate) mod single_segment;
pub(crate) mod batch;
pub(crate) mod index_audit;
pub(crate) mod partition;
mod plan;
pub(crate) mod producers;
pub(crate) mod recovery;
pub(crate) mod root;
pub(crate) mod site;
pub(crate) mod segment;
pub(crate) mod stretches;
pub(crate) mod tally;
pub(crate) mod transactions;
pub(crate) mod broker_reads;

use std::fmt;
use std::ops::ControlFlow;

use self::batch::ScanItem;
use self::partition::PartitionFacts;
use self::plan::{Loaded, Request};
use self::recovery::IndexSettings;
use self::root::RootFacts;
use self::segment::SegmentSurvey;
use crate::base::{DecodeError, Error};
use crate::engine::run::sweep::sweep;
use crate::engine::run::{Event, Resources, Sweeper, count_faults};
use crate::format::Decompressor;
use crate::io::{Entry, KafkaFile, LogDir, Partition};

/// How far into a batch a check looks. Each depth includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Depth {
    /// Batch headers, indexes and the small files. A changed payload goes unnoticed.
    Structure,
    /// Every checksum.
    Checksums,
    /// Every compressed stream and every record.
    #[default]
    Records,
}

impl fmt::Display for Depth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Depth::Structure => "structure",
            Depth::Checksums => "checksums",
            Depth::Records => "records",
        })
    }
}

/// Why a small file gave no facts.
#[derive(Debug)]
pub(crate) enum Unusable {
    Unreadable(Error),
    Malformed(DecodeError),
}

/// A small file, and what it says.
#[derive(Debug)]
pub(crate) struct Parsed<T> {
    pub(crate) file: KafkaFile,
    pub(crate) content: Result<T, Unusable>,
}

impl<T> Parsed<T> {
    fn read(file: &KafkaFile, parse: impl FnOnce(&[u8]) -> Result<T, DecodeError>) -> Self {
        let bytes = file.read().map_err(Unusable::Unreadable);
        let content = bytes.and_then(|bytes| parse(&bytes).map_err(Unusable::Malformed));
        Parsed { file: file.clone(), content }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.content.as_ref().ok()
    }
}

/// What the survey has finished. A log dir comes before its partitions.
pub(crate) enum Surveyed<'s, 'a> {
    LogDir(&'s RootFacts<'a>),
    Partition(&'s RootFacts<'a>, &'s PartitionFacts<'a>),
    Unlisted(&'a Partition, Error),
}

/// Surveys the partitions of `log_dirs` that `is_wanted` accepts.
pub(crate) fn survey<'a>(
    log_dirs: impl Iterator<Item = &'a LogDir>,
    is_wanted: &dyn Fn(&Partition) -> bool,
    depth: Depth,
    resources: &Resources,
    report: impl FnMut(Surveyed<'_, 'a>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let choose = |_: &LogDir, partition: &Partition| is_wanted(partition).then(Default::default);
    survey_for_start(log_dirs, &choose, depth, resources, report)
}

/// Gives the settings that a partition would be recovered with, or `None` to pass it over.
pub(crate) type Choose<'c> = &'c dyn Fn(&LogDir, &Partition) -> Option<IndexSettings>;

/// Like [`survey`], for those who ask what recovery would do.
pub(crate) fn survey_for_start<'a>(
    log_dirs: impl Iterator<Item = &'a LogDir>,
    choose: Choose<'_>,
    depth: Depth,
    resources: &Resources,
    mut report: impl FnMut(Surveyed<'_, 'a>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut root: Option<RootFacts<'a>> = None;
    let mut partition: Option<PartitionFacts<'a>> = None;
    let mut segment: Option<SegmentSurvey> = None;
    let surveyor = Surveyor { depth, requests: std::marker::PhantomData };
    sweep(&surveyor, resources, log_dirs.flat_map(|dir| plan::steps(dir, choose)), |event| {
        match (event, &mut segment, &mut partition) {
            (Event::Chunk(pieces), Some(segment), Some(partition)) => {
                segment.take_in(pieces, &mut partition.transactions);
            }
            (Event::Failed((), error), Some(segment), _) => segment.fail(error),
            (Event::Outcome(loaded), ..) => {
                if let Some((finished, partition)) = segment.take().zip(partition.as_mut()) {
                    partition.add(finished.finish());
                }
                match loaded {
                    Loaded::Root(facts) => return report(Surveyed::LogDir(root.insert(*facts))),
                    Loaded::Partition(facts) => partition = Some(*facts),
                    Loaded::Unlisted(unlisted, error) => {
                        return report(Surveyed::Unlisted(unlisted, error));
                    }
                    Loaded::Segment(survey) => segment = Some(*survey),
                    Loaded::PartitionEnd => {
                        if let Some((root, finished)) = root.as_ref().zip(partition.take()) {
                            return report(Surveyed::Partition(root, &finished));
                        }
                    }
                }
            }
            _ => unreachable!("a segment is announced before it is scanned"),
        }
        ControlFlow::Continue(())
    })
}

struct Surveyor<'a> {
    depth: Depth,
    requests: std::marker::PhantomData<&'a LogDir>,
}

impl<'a> Sweeper for Surveyor<'a> {
    type Task = Request<'a>;
    type Outcome = Loaded<'a>;
    type Context = ();
    type Chunk = Vec<ScanItem>;

    const CHUNK_BYTES: u64 = 4 << 20;

    fn verifies_checksums(&self) -> bool {
        self.depth >= Depth::Checksums
    }

    fn perform(&self, request: Request<'a>) -> Loaded<'a> {
        request.load()
    }

    fn new_chunk(&self) -> Vec<ScanItem> {
        Vec::new()
    }

    fn faults_kept(pieces: &Vec<ScanItem>) -> usize {
        count_faults(pieces.iter().map(|piece| match piece {
            ScanItem::Batch(batch) => Some((batch.last_offset, batch.leader_epoch)),
            ScanItem::Flaw(_) => None,
        }))
    }

    #[inline(always)]
    fn visit(
        &self,
        (): &(),
        pieces: &mut Vec<ScanItem>,
        entry: Entry<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()> {
        batch::summarise(entry, self.depth, decompressor, pieces);
        ControlFlow::Continue(())
    }
}
