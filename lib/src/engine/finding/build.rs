//! How a rule makes a finding, and how a report joins those that say the same.

use std::hash::Hash;
use std::ops::Range;
use std::path::Path;

use super::faults::Loss;
use super::problem::leaves_unchecked;
use super::{Code, Committed, Finding, Impact, NextStep, Problem, Remedy, Side, Step};
use crate::base::{Offsets, Position, Timestamp};
use crate::format::PartitionName;
use crate::io::Partition;

impl Finding {
    /// Its problem has the concern, the impact and the remedy that the catalogue gives `code`.
    pub(crate) fn new(code: Code, path: &Path, message: impl Into<String>) -> Self {
        let problem = Problem {
            concern: code.0.concern,
            impact: code.0.impact,
            path: path.to_owned(),
            hides_records: leaves_unchecked(code.0.impact, code.0.concern),
            remedy: code.0.remedy,
            awaits_a_step: true,
            ..Problem::default()
        };
        Finding {
            problem,
            code,
            certainty: None,
            message: message.into(),
            detail: None,
            remarks: Vec::new(),
            file_size: None,
            intact_records_after: None,
            section: 0,
            next_step: None,
            advice: None,
            times: None,
            shared_cause: None,
        }
    }

    pub(crate) fn in_partition(self, partition: &Partition) -> Self {
        self.in_named(partition.name.as_ref())
    }

    pub(crate) fn in_named(mut self, name: Option<&PartitionName>) -> Self {
        self.problem.partition = name.map(|name| PartitionName::live(&name.topic, name.number));
        self
    }

    /// The same finding once the directory `from` is called `to`.
    pub(crate) fn moved(mut self, from: &Path, to: &Path) -> Self {
        for path in self.problem.related.iter_mut().chain([&mut self.problem.path]) {
            if let Ok(inside) = path.strip_prefix(from) {
                *path = to.components().chain(inside.components()).collect();
            }
        }
        self
    }

    /// Lowers the impact to `cap`, if it weighs more. What was not checked stays so.
    pub(crate) fn at_most(mut self, cap: Impact) -> Self {
        if cap.weight() < self.problem.impact.weight() && self.problem.impact != Impact::Unchecked {
            self.problem.impact = cap;
        }
        self
    }

    pub(crate) fn with_detail(self, detail: impl Into<String>) -> Self {
        Finding { detail: Some(detail.into()), ..self }
    }

    pub(crate) fn with_remark(mut self, remark: impl Into<String>) -> Self {
        self.add_remark(remark);
        self
    }

    pub(crate) fn add_remark(&mut self, remark: impl Into<String>) {
        self.remarks.push(remark.into());
    }

    pub(crate) fn with_shared_cause(self, cause: impl Into<String>) -> Self {
        Finding { shared_cause: Some(cause.into()), ..self }
    }

    /// Says that retention cannot free these bytes while the problem lasts.
    pub(crate) fn hold_back(&mut self, bytes: u64, remark: String) {
        self.problem.held_bytes = Some(bytes);
        self.add_remark(remark);
    }

    /// Sets advice that holds in any cluster, so that no step is chosen. This method, `with_remedy`,
    /// `with_remedy_of` and `with_step` each replace the advice and the step that were set before.
    pub(crate) fn with_advice(mut self, advice: impl Into<String>) -> Self {
        (self.problem.awaits_a_step, self.problem.step) = (false, None);
        Finding { advice: Some(advice.into()), next_step: None, ..self }
    }

    /// Sets the remedy. `advice` is used where the cluster is not known well enough to choose a step.
    pub(crate) fn with_remedy(mut self, remedy: Option<Remedy>, advice: &str) -> Self {
        self = self.with_advice(advice);
        (self.problem.remedy, self.problem.awaits_a_step) = (remedy, true);
        self
    }

    /// The advice and the remedy of another kind of finding.
    pub(crate) fn with_remedy_of(self, code: Code) -> Self {
        self.with_remedy(code.0.remedy, code.next_step())
    }

    pub(crate) fn with_step(mut self, step: Step) -> Self {
        let next_step = NextStep::of(&step);
        self = self.with_advice(step.advice(next_step.commands()));
        self.next_step = Some(next_step);
        self.problem.step = Some(Box::new(step));
        self
    }

    pub(crate) fn with_bytes(mut self, bytes: Range<Position>) -> Self {
        self.problem.bytes = Some(bytes);
        self
    }

    pub(crate) fn with_segment_bytes(self, bytes: Range<Position>, file_size: u64) -> Self {
        Finding { file_size: Some(file_size), ..self.with_bytes(bytes) }
    }

    pub(crate) fn with_offsets(mut self, offsets: Offsets, are_exact: bool) -> Self {
        (self.problem.offsets, self.problem.offsets_are_exact) = (Some(offsets), are_exact);
        self
    }

    pub(crate) fn with_loss(self, loss: Option<&Loss>) -> Self {
        match loss {
            Some(loss) => self.with_offsets(loss.offsets.clone(), loss.is_exact),
            None => self,
        }
    }

    /// Timestamps need not rise along a log, so either may be the earlier.
    pub(crate) fn with_times(self, one: Option<Timestamp>, other: Option<Timestamp>) -> Self {
        Finding { times: one.zip(other).map(|(a, b)| a.min(b)..=a.max(b)), ..self }
    }

    pub(crate) fn with_records_after(self, records: u64) -> Self {
        Finding { intact_records_after: Some(records), ..self }
    }

    pub(crate) fn between(mut self, sides: Vec<Side>, committed: Committed) -> Self {
        (self.problem.sides, self.problem.committed) = (sides, Some(committed));
        self
    }

    pub(crate) fn with_related<'a>(mut self, paths: impl IntoIterator<Item = &'a Path>) -> Self {
        for path in paths {
            self.relate(path);
        }
        self
    }

    pub(crate) fn relate(&mut self, path: &Path) {
        // Repeats come close together, and a list can have thousands of paths.
        let mut recent = self.problem.related.iter().rev().take(8);
        if path != self.problem.path && !recent.any(|related| related == path) {
            self.problem.related.push(path.to_owned());
        }
    }

    /// What is wrong, to be quoted in another sentence.
    pub(crate) fn phrase(&self) -> &str {
        self.detail.as_deref().unwrap_or(&self.message)
    }

    /// Whether both findings have the same code.
    pub(crate) fn is_like(&self, other: &Finding) -> bool {
        self.code == other.code
    }

    /// A key that is equal for findings that differ only in their paths, so that a report shows them once.
    pub(crate) fn statement(&self) -> impl Eq + Hash + use<> {
        (self.code, self.problem.partition.clone(), self.offsets(), self.message.clone())
    }

    /// Takes on the impact of a finding that is told as a part of this one, if that weighs more.
    pub(crate) fn absorb(&mut self, other: &Problem) {
        if other.impact.weight() > self.problem.impact.weight() && !self.problem.is_unchecked() {
            self.problem.impact = other.impact;
        }
    }
}
