//! What a rule has established, as values. Code that acts on a finding reads only its problem.

use std::ops::Range;
use std::path::PathBuf;

use super::sides::{Committed, Side};
use super::step::{Remedy, Step};
use crate::base::{Offset, Offsets, Position};
use crate::format::PartitionName;
use crate::io::DamageCause;

#[derive(Clone, Debug, Default)]
pub(crate) struct Problem {
    pub(crate) concern: Concern,
    pub(crate) impact: Impact,
    /// The file or directory at fault, and others that show the fault or suffer from it.
    pub(crate) path: PathBuf,
    pub(crate) related: Vec<PathBuf>,
    pub(crate) partition: Option<PartitionName>,
    pub(crate) bytes: Option<Range<Position>>,
    pub(crate) offsets: Option<Offsets>,
    pub(crate) offsets_are_exact: bool,
    /// How many records it is about. It is set only where the choice of a step depends on that.
    pub(crate) records: Option<u64>,
    /// How many bytes it keeps retention or the cleaner from freeing.
    pub(crate) held_bytes: Option<u64>,
    pub(crate) cause: Option<DamageCause>,
    pub(crate) hides_records: bool,
    pub(crate) committed: Option<Committed>,
    pub(crate) sides: Vec<Side>,
    pub(crate) remedy: Option<Remedy>,
    /// Whether the advisor has yet to turn the remedy into a step.
    pub(crate) awaits_a_step: bool,
    pub(crate) step: Option<Box<Step>>,
}

/// How far a fault or a problem is known to matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Impact {
    /// It looks odd, and a healthy broker leaves it.
    #[default]
    Harmless,
    Residue(Residue),
    /// It calls for attention, and a start does not make it worse for any record that is served.
    Tolerable,
    /// The files are sound, and a start would still lose something or run out of something.
    Costly,
    /// The files suggest harm, and do not prove it.
    Likely,
    Proven,
    /// It was not judged, and may well be sound.
    Unchecked,
}

/// Damage at the end of a log that is no fault of the disk's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Residue {
    /// A crash cut a write short, and nothing says that it was committed.
    Uncommitted,
    /// A crash cut a write short that other replicas had already acknowledged.
    Committed { high_watermark: Offset },
    /// The file is outside its log dir, so it may have been copied during a write.
    OfACopy,
}

/// What a problem is about, and so which kind of step can deal with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Concern {
    /// What the files of one copy hold.
    #[default]
    Files,
    /// Offsets that no batch holds, and that other files refer to.
    Gap,
    /// A file that a broker fails on even in a directory that it is about to delete.
    Loading,
    /// The outcome of a start.
    Start,
    /// A partition directory that the metadata does not assign to this broker, or that has another topic id.
    Assignment,
    /// A partition whose directory is gone.
    Directory,
    /// Replicas whose logs have diverged.
    Histories,
    /// What the peers of a replica would lose if it led.
    Election,
    /// What the clients of a coordinator would lose if it led.
    Coordinator,
    /// A transaction with no marker.
    Transaction,
    /// Deleted records that are still on disk.
    DeletedRecords,
    /// How the cluster is set up and used: its retention, hosts, controllers and clients.
    Operation,
    /// A read that failed.
    Disk,
    /// An archive that is cut or corrupt, so that any file may be missing from it.
    Archive,
    /// Remote storage.
    Bucket,
    /// Something that an answer needs, and the paths lack.
    Paths,
}

impl Problem {
    /// Whether it calls for attention.
    pub(crate) fn is_alarm(&self) -> bool {
        self.impact != Impact::Harmless
    }

    pub(crate) fn is_proven(&self) -> bool {
        self.impact == Impact::Proven
    }

    pub(crate) fn is_unchecked(&self) -> bool {
        leaves_unchecked(self.impact, self.concern)
    }
}

/// Whether such a problem leaves something unchecked. A broken archive does, although its fault is
/// proven: it hides whatever came after the break.
pub(super) fn leaves_unchecked(impact: Impact, concern: Concern) -> bool {
    impact == Impact::Unchecked || concern == Concern::Archive
}

impl Impact {
    /// Proof weighs most, and what is harmless least. The rest weigh the same.
    pub(crate) fn weight(self) -> u8 {
        match self {
            Impact::Harmless => 0,
            Impact::Proven => 2,
            _ => 1,
        }
    }
}

impl Concern {
    /// Whether it is about where a partition belongs, which no copy of its files changes.
    pub(crate) fn is_placement(self) -> bool {
        matches!(self, Concern::Assignment | Concern::Directory)
    }

    /// Whether it is about all replicas of a partition together.
    pub(crate) fn is_among_replicas(self) -> bool {
        matches!(self, Concern::Histories | Concern::Election)
    }

    pub(crate) fn occurs_with_sound_files(self) -> bool {
        matches!(self, Concern::Transaction | Concern::DeletedRecords | Concern::Operation)
    }
}
