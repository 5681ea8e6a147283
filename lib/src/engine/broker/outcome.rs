//! What a start would make of one partition directory and its files.

use std::path::{Path, PathBuf};

use fieldwork::Fieldwork;
use strum::Display;

use super::obstacle::{Obstacle, Start};
use super::removal::{Expiry, Removal};
use super::segment::LoadedSegment;
use super::stray::Stray;
use crate::base::Offset;
use crate::engine::finding::{Code, Finding, Impact};
use crate::format::EpochEntry;

/// What a start would make of one partition directory.
#[derive(Default)]
pub(crate) struct Load<'f> {
    /// In the order in which the broker would meet them.
    pub(crate) obstacles: Vec<Obstacle>,
    pub(crate) removals: Vec<Removal>,
    /// What retention takes moments later. Those segments are still among `segments`.
    pub(crate) expiries: Vec<Expiry>,
    pub(crate) changes: Vec<FileChange>,
    /// The segments that are left, by base offset.
    pub(crate) segments: Vec<LoadedSegment<'f>>,
    pub(crate) start_offset: Offset,
    pub(crate) end_offset: Offset,
    /// Where the log really ends, if the broker would misread that.
    pub(crate) true_end: Option<Offset>,
    pub(crate) epochs: Vec<EpochEntry>,
    pub(crate) scanned_bytes: u64,
    pub(crate) stray: Option<Stray>,
}

impl Load<'_> {
    /// The outcome for this partition. The first failure ends the loading, so that failure alone decides.
    pub(crate) fn start(&self) -> Start {
        let mut outcomes = self.obstacles.iter().map(|obstacle| obstacle.start);
        let failure = outcomes.clone().find(|&start| start >= Start::Offline);
        failure.or_else(|| outcomes.find(|&start| start == Start::Unknown)).unwrap_or(Start::Ok)
    }

    pub(crate) fn blockers(&self) -> u64 {
        self.obstacles.iter().filter(|obstacle| obstacle.start >= Start::Offline).count() as u64
    }

    /// The intact records that would be deleted or set aside, though nobody asked for that.
    pub(crate) fn lost_records(&self) -> u64 {
        let harmful = self.removals.iter().filter(|removal| removal.impact == Impact::Proven);
        let stray = self.stray.iter().filter(|stray| stray.impact == Impact::Proven);
        harmful.map(|removal| removal.intact_records).chain(stray.map(|stray| stray.records)).sum()
    }

    pub(crate) fn misread_end(&self) -> Option<Finding> {
        let (true_end, log) = (self.true_end?, self.segments.last()?.facts.log());
        let message = format!(
            "the broker would take {} for the end of the log, which is {true_end}",
            self.end_offset
        );
        let remark = match self.end_offset < true_end {
            true => {
                "the records from there on would be hidden, and their offsets given to new ones"
            }
            false => "new records would follow after a jump, and replicas would disagree",
        };
        Some(Finding::new(Code::START_MISREADS_END, log.path(), message).with_remark(remark))
    }
}

/// Something that a start would do to a file or a directory.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct FileChange {
    /// The file or directory, under the name that it has now.
    path: PathBuf,
    /// What would happen to it.
    #[field(copy)]
    action: FileAction,
}

/// What is done in a [`FileChange`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum FileAction {
    /// It is deleted. A `.log` takes its indexes along.
    Delete,
    /// It is shortened.
    #[non_exhaustive]
    Cut {
        /// The bytes that are left.
        size: u64,
    },
    /// This `.index` is written anew, and with it the segment's other indexes.
    Rebuild,
    /// A `.swap` file loses its suffix, or a partition directory becomes `-stray`.
    Rename,
    /// A segment is replaced by several, because its offsets do not fit one index.
    Split,
    /// A partition directory is created, empty.
    Create,
}

impl FileChange {
    pub(crate) fn new(path: &Path, action: FileAction) -> Self {
        FileChange { path: path.to_owned(), action }
    }
}
