use std::fmt;

use super::Severity;
use super::catalog::GROUPS;
use super::problem::{Concern, Impact, leaves_unchecked};
use super::step::Remedy;

/// The kind of a [`Finding`](crate::Finding), with its entry in the catalogue.
///
/// Names never change and are never reused. New codes are added.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Code(pub(super) &'static Explanation);

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Explanation {
    pub(super) name: &'static str,
    pub(super) impact: Impact,
    pub(super) concern: Concern,
    pub(super) title: &'static str,
    pub(super) meaning: &'static str,
    pub(super) broker: &'static str,
    pub(super) harmless: &'static str,
    pub(super) next: &'static str,
    pub(super) remedy: Option<Remedy>,
}

impl Code {
    /// Every code, grouped by the files that it concerns.
    pub fn all() -> impl Iterator<Item = Code> {
        GROUPS.iter().copied().flatten().copied()
    }

    /// The code with this name.
    pub fn from_name(name: &str) -> Option<Code> {
        Code::all().find(|code| code.name() == name)
    }

    /// The stable name, such as `batch-crc-mismatch`.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The highest severity that a finding with this code has.
    pub fn severity(self) -> Severity {
        Severity::of(self.0.impact)
    }

    /// What it means, in a few words.
    pub fn title(self) -> &'static str {
        self.0.title
    }

    /// What it means.
    pub fn meaning(self) -> &'static str {
        self.0.meaning
    }

    /// What a broker does on meeting it.
    pub fn broker_behaviour(self) -> &'static str {
        self.0.broker
    }

    /// How it can come about with nothing wrong.
    pub fn harmless_causes(self) -> &'static str {
        self.0.harmless
    }

    /// What to do about it.
    pub fn next_step(self) -> &'static str {
        self.0.next
    }

    /// Whether it reports something that could not be checked, which leaves a run incomplete.
    pub fn means_unchecked(self) -> bool {
        leaves_unchecked(self.0.impact, self.0.concern)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
