//! What a finding about several copies says of each.

use std::path::PathBuf;

use fieldwork::Fieldwork;
use strum::Display;

use crate::base::Offset;

/// Whether offsets lay below a high watermark, so that consumers could read them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Committed {
    /// A high watermark is above the first of them.
    Yes,
    /// None is. After a crash, a checkpointed high watermark can be five seconds old.
    No,
    /// The copies came without their checkpoints.
    Unknown,
}

impl Committed {
    pub(crate) fn at(offset: Offset, high_watermark: Option<Offset>) -> Self {
        match high_watermark {
            Some(mark) if mark > offset => Committed::Yes,
            Some(_) => Committed::No,
            None => Committed::Unknown,
        }
    }
}

/// One copy's part in a difference.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct Side {
    /// The copy.
    pub(crate) path: PathBuf,
    /// Its leader epoch at the first offset that differs, if its log reaches there and has epochs.
    pub(crate) leader_epoch: Option<i32>,
}
