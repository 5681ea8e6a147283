//! One partition under examination: its model, and the findings about it so far.

use std::path::Path;

use crate::base::Position;
use crate::engine::finding::{Finding, Impact, Problem};
use crate::engine::log::{
    FaultId, LogModel, PartitionFacts, RootFacts, SegmentFacts, SegmentModel,
};
use crate::format::{FileKind, FileState};

pub(super) struct PartitionCheck<'a> {
    pub(super) root: &'a RootFacts<'a>,
    pub(super) facts: &'a PartitionFacts<'a>,
    pub(super) model: &'a LogModel<'a>,
    /// The first are the findings of `model.faults`, in the same order, so a `FaultId` indexes them.
    findings: Vec<Finding>,
}

impl<'a> PartitionCheck<'a> {
    pub(super) fn new(root: &'a RootFacts<'a>, model: &'a LogModel<'a>) -> Self {
        let findings = model.faults.iter().map(|fault| model.finding(fault)).collect();
        PartitionCheck { root, facts: model.facts, model, findings }
    }

    /// Adds a finding, if a rule has found one.
    pub(super) fn report(&mut self, finding: impl Into<Option<Finding>>) {
        self.findings.extend(finding.into().map(|it| self.model.capped_if_deleted(it)));
    }

    /// Records that what is wrong with the file at `path` is a consequence of `fault`.
    pub(super) fn relate_to_fault(&mut self, fault: FaultId, path: &Path) {
        self.findings[fault.0].relate(path);
    }

    /// The gravest warning or error about `path`. One whose bytes include `position` is preferred.
    pub(super) fn alarm_at(
        &mut self,
        path: &Path,
        position: Option<Position>,
    ) -> Option<&mut Finding> {
        let is_there = |problem: &Problem| match (&problem.bytes, position) {
            (Some(bytes), Some(position)) => (bytes.start..=bytes.end).contains(&position),
            _ => false,
        };
        let alarms =
            self.findings.iter_mut().rev().filter(|it| it.problem.is_alarm() && it.path() == path);
        alarms.max_by_key(|it| (is_there(&it.problem), it.problem.impact.weight()))
    }

    pub(super) fn has_proven_harm(&self) -> bool {
        self.findings.iter().any(|finding| finding.problem.is_proven())
    }

    /// Whether the directory is named like a partition, so that a file that it lacks is a finding.
    pub(super) fn is_partition_directory(&self) -> bool {
        self.facts.partition.name.is_some()
    }

    /// Whether the next start verifies this segment, and so rebuilds its indexes.
    pub(super) fn is_recovered(&self, segment: &SegmentModel<'_>) -> bool {
        let durability = &self.model.durability;
        self.model.is_metadata_log()
            || (durability.has_crashed() && durability.checkpointed.is_unflushed(segment.ceiling))
    }

    /// Lowers a finding about an index of `segment` to a warning, if the next start rebuilds that index.
    pub(super) fn unless_rebuilt(&self, segment: &SegmentModel<'_>, finding: Finding) -> Finding {
        let is_rebuilt = self.is_recovered(segment) || segment.facts.segment.offset_index.is_none();
        if !is_rebuilt || !finding.problem.is_alarm() || finding.problem.is_unchecked() {
            return finding;
        }
        let advice =
            "Nothing needs to be done if no error is reported: a start rebuilds these indexes.";
        finding.at_most(Impact::Tolerable).with_advice(advice)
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
        let asked_for = self.findings.into_iter().filter(is_asked_for);
        let mut findings = Vec::from_iter(asked_for.map(|it| it.in_partition(partition)));
        fn place(finding: &Finding) -> impl Ord {
            (finding.path(), finding.bytes().map(|bytes| bytes.start))
        }
        findings.sort_by(|a, b| place(a).cmp(&place(b)));
        findings
    }
}
