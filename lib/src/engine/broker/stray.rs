//! A partition that the metadata does not have where it lies, and the words for it.

use std::path::PathBuf;

use super::release::StrayFate;
use crate::base::Uuid;
use crate::engine::finding::{Code, Finding, Impact, words};

/// A partition that would be renamed to `-stray`, or deleted.
pub(crate) struct Stray {
    pub(crate) fate: StrayFate,
    pub(crate) reason: StrayReason,
    pub(crate) impact: Impact,
    pub(crate) records: u64,
    pub(super) path: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StrayReason {
    NoTopicId,
    UnknownTopic(Uuid),
    DeletedTopic,
    NotAssigned,
}

impl Stray {
    pub(crate) fn finding(&self) -> Finding {
        let fate = match self.fate {
            StrayFate::SetAside => "set the partition aside as stray",
            StrayFate::Deleted => "delete the partition as stray",
        };
        let message =
            format!("a start would {fate}, with {}", words::count(self.records, "intact record"));
        let finding = Finding::new(Code::PARTITION_STRAY, &self.path, message).at_most(self.impact);
        match self.reason {
            StrayReason::NoTopicId => finding
                .with_detail("it has no partition.metadata")
                .with_remedy_of(Code::PARTITION_METADATA_MISSING),
            StrayReason::UnknownTopic(id) => {
                finding.with_detail(format!("the metadata knows no topic with the id {id}"))
            }
            StrayReason::DeletedTopic => finding.with_detail("its topic was deleted"),
            StrayReason::NotAssigned => {
                finding.with_detail("this broker is not among its replicas")
            }
        }
    }
}
