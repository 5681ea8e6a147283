//! One partition under examination: its model, and the findings about it so far.

use std::path::Path;

use super::kraft;
use crate::base::Position;
use crate::engine::finding::{Code, Finding, Severity};
use crate::engine::log::{
    FaultId, LogFault, LogFaultKind, LogModel, PartitionFacts, RootFacts, SegmentFacts,
    SegmentModel, SegmentRole,
};
use crate::format::{FileKind, FileState, PartitionState};

pub(super) struct PartitionCheck<'a> {
    pub(super) root: &'a RootFacts<'a>,
    pub(super) facts: &'a PartitionFacts<'a>,
    pub(super) model: &'a LogModel<'a>,
    /// Those of the model's faults come first, in the same order.
    findings: Vec<Finding>,
}

impl<'a> PartitionCheck<'a> {
    pub(super) fn new(root: &'a RootFacts<'a>, model: &'a LogModel<'a>) -> Self {
        let finding = |fault: &LogFault| match fault
            .segment
            .map(|index| model.segments[index].facts)
        {
            Some(file)
                if file.role == SegmentRole::KraftSnapshot
                    && matches!(fault.kind, LogFaultKind::Flaw(..) | LogFaultKind::ZeroTail) =>
            {
                kraft::as_snapshot_finding(model.facts, file.log(), model.finding(fault))
            }
            _ => model.finding(fault),
        };
        let findings = model.faults.iter().map(finding).collect();
        PartitionCheck { root, facts: model.facts, model, findings }
    }

    pub(super) fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Records that what is wrong with the file at `path` is a consequence of `fault`.
    pub(super) fn fold(&mut self, fault: FaultId, path: &Path) {
        self.findings[fault.0].relate(path);
    }

    /// The error or warning about `path`, and about `position` in it if there are several.
    pub(super) fn alarm_at(
        &mut self,
        path: &Path,
        position: Option<Position>,
    ) -> Option<&mut Finding> {
        let is_about_it = |finding: &&mut Finding| {
            let is_related = finding.code() == Code::LOG_START_WRONG
                && finding.related_paths().iter().any(|related| related == path);
            finding.severity() > Severity::Note && (finding.path() == path || is_related)
        };
        let is_there = |finding: &Finding| match (finding.bytes(), position) {
            (Some(bytes), Some(position)) => (bytes.start..=bytes.end).contains(&position),
            _ => false,
        };
        let alarms = self.findings.iter_mut().rev().filter(is_about_it);
        alarms.max_by_key(|finding| (is_there(finding), finding.severity()))
    }

    pub(super) fn has_error(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity() == Severity::Error)
    }

    /// Whether the directory is named like a partition, so that files can be missed in it.
    pub(super) fn is_partition_directory(&self) -> bool {
        self.facts.partition.name.is_some()
    }

    /// Whether the next start verifies this segment, and so rebuilds its indexes.
    pub(super) fn is_recovered(&self, segment: &SegmentModel<'_>) -> bool {
        let durability = &self.model.durability;
        let recovery_point = durability.rows.recovery_point.unwrap_or(0);
        self.model.is_metadata_log()
            || (durability.has_crashed()
                && segment.ceiling.is_none_or(|next| next > recovery_point))
    }

    /// A finding about one of the segment's indexes, which does no harm if the next start rebuilds it.
    pub(super) fn unless_rebuilt(&self, segment: &SegmentModel<'_>, finding: Finding) -> Finding {
        let is_rebuilt = self.is_recovered(segment) || segment.facts.segment.offset_index.is_none();
        if !is_rebuilt || finding.severity() == Severity::Note || finding.code().means_unchecked() {
            return finding;
        }
        let advice =
            "Nothing needs to be done if no error is reported: a start rebuilds these indexes.";
        finding.at_most(Severity::Warning).with_advice(advice)
    }

    /// Whether an interrupted swap has yet to put this index of `segment` in place.
    pub(super) fn awaits(&self, segment: &SegmentFacts, kind: FileKind) -> bool {
        let mut siblings = self.facts.listing.within(&(segment.base()..=segment.base()));
        siblings.any(|file| (file.kind(), file.state()) == (kind, FileState::Swap))
    }

    /// The findings about what was asked for, by file and position.
    pub(super) fn into_findings(self) -> Vec<Finding> {
        let partition = self.facts.partition;
        let is_asked_for = |finding: &Finding| {
            partition.scope.includes(finding.path())
                || finding.related_paths().iter().any(|path| partition.scope.names(path))
        };
        // The data is about to go, but a broker still loads the directory first.
        let cap = |code| match code {
            Code::FILE_NAME_INVALID
            | Code::START_ABORTS
            | Code::START_OFFLINE
            | Code::EPOCH_CHECKPOINT_MALFORMED
            | Code::PARTITION_METADATA_MALFORMED => Severity::Error,
            _ if partition.state() == PartitionState::Delete => Severity::Warning,
            _ => Severity::Error,
        };
        let mut findings = Vec::new();
        for finding in self.findings.into_iter().filter(is_asked_for) {
            let cap = cap(finding.code());
            findings.push(finding.at_most(cap).in_partition(partition));
        }
        fn place(finding: &Finding) -> impl Ord {
            (finding.path(), finding.bytes().map(|bytes| bytes.start))
        }
        findings.sort_by(|a, b| place(a).cmp(&place(b)));
        findings
    }
}
