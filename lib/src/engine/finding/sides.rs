//! What a finding about several copies says of each.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Finding;

/// Whether offsets lay below a high watermark, so that consumers could read them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Committed {
    /// A high watermark is above the first of them.
    Yes,
    /// None is. After a crash, a checkpointed high watermark can be five seconds old.
    No,
    /// The copies came without their checkpoints.
    Unknown,
}

impl fmt::Display for Committed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Committed::Yes => "yes",
            Committed::No => "no",
            Committed::Unknown => "unknown",
        })
    }
}

/// One copy's part in a difference.
#[derive(Clone, Debug)]
pub struct Side {
    pub(crate) path: PathBuf,
    pub(crate) leader_epoch: Option<i32>,
}

impl Side {
    /// The copy.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its leader epoch at the first offset that differs, if its log reaches there and has epochs.
    pub fn leader_epoch(&self) -> Option<i32> {
        self.leader_epoch
    }
}

impl Finding {
    /// On a difference between copies, whether its offsets were committed.
    pub fn committed(&self) -> Option<Committed> {
        self.committed
    }

    /// On a difference between copies, the copies. The one at fault, if that is known, is first.
    pub fn sides(&self) -> &[Side] {
        &self.sides
    }

    pub(crate) fn between(self, sides: Vec<Side>, committed: Committed) -> Self {
        Finding { sides, committed: Some(committed), ..self }
    }
}
