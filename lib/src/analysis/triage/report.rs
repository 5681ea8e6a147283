//! What a triage hands to its caller.

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;

use strum::Display;

use crate::analysis::forecast::outcome::Unexamined;
use crate::analysis::salvage::item::StepAction;
use crate::base::Offset;
use crate::engine::finding::{Finding, Summary};

/// The verdict on a cluster, and the plan that brings it back. The wording of its texts may change.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TriageReport {
    /// Whether the cluster may be started.
    pub safety: Safety,
    /// What the faults mean for records and groups.
    pub consequences: Vec<Consequence>,
    /// The errors and warnings, one for each cause and the worst first.
    pub findings: Vec<Finding>,
    /// What the verdict does not cover.
    pub unexamined: Vec<Unexamined>,
    /// The plan, in order.
    pub steps: Vec<PlanStep>,
    /// The ids of the nodes whose log dirs or manifests were given.
    pub nodes: Vec<i32>,
    /// Those among them that a manifest stands in for.
    pub listed_nodes: Vec<i32>,
    /// The log dirs that served only as copies, since an earlier one has their node's id.
    pub copies: Vec<PathBuf>,
    /// Every replica on those nodes, by topic, partition and node.
    pub replicas: Vec<ReplicaState>,
    /// What was read, and the counts of the findings.
    pub summary: Summary,
}

/// Whether a cluster may be started, from best to worst. It displays as its JSON name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Safety {
    /// Nothing that was examined stands in the way.
    #[default]
    Safe,
    /// It is safe once the plan's steps before the start are done.
    AfterRepair,
    /// Something that a start depends on could not be examined.
    Unknown,
    /// A person has to choose first.
    AfterDecision,
}

/// What the faults mean for some offsets of a partition, or for a group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Consequence {
    /// What becomes of them.
    pub kind: ConsequenceKind,
    /// The topic.
    pub topic: String,
    /// The partition's number.
    pub partition: i32,
    /// The offsets concerned, where they are known.
    pub offsets: Option<RangeInclusive<Offset>>,
    /// The group that is hurt.
    pub group: Option<String>,
    /// Why, in a phrase.
    pub message: String,
}

/// The kind of a [`Consequence`]. It displays as its JSON name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ConsequenceKind {
    /// No replica has the records.
    Lost,
    /// No copy among the paths has them, and a replica that was not given may.
    NotAtHand,
    /// They leave the log at the start, and the plan saves them to a file.
    Saved,
    /// The plan brings them back from another copy.
    Recoverable,
    /// A group is stuck, or has read what the log will not have.
    GroupHurt,
}

/// One step of the plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanStep {
    /// The part of the plan that it belongs to.
    pub stage: Stage,
    /// What kind of action it is.
    pub action: StepAction,
    /// The nodes that it concerns.
    pub nodes: Vec<i32>,
    /// For a step to [run](StepAction::Run): its POSIX shell line, which deletes nothing.
    pub command: Option<String>,
    /// What it is for.
    pub reason: String,
    /// For a [decision](StepAction::Decide): the options to choose from.
    pub options: Vec<PlanOption>,
    /// For a decision: the files that have to be brought from other hosts.
    pub transfers: Vec<Transfer>,
}

/// The parts of a plan, in their order. It displays as its JSON name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Stage {
    /// Keep what a start would delete.
    Save,
    /// Bring files from nodes that only a manifest tells of.
    Fetch,
    /// Repair the nodes, and remove what blocks their start.
    Repair,
    /// Keep what the repaired replicas would truncate.
    SaveTails,
    /// Choose what the files do not decide.
    Decide,
    /// Make sure that the repairs have worked.
    Verify,
    /// Start the controllers.
    StartControllers,
    /// Start the brokers.
    Start,
    /// Start the nodes that have to learn the metadata from the others.
    StartLate,
    /// Move groups and end transactions, on the running cluster.
    Clients,
}

/// One option of a decision.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanOption {
    /// What it does and what it costs.
    pub effect: String,
    /// The shell line that does it, if one can.
    pub command: Option<String>,
}

/// Files of a partition that one node needs from another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The node that has them.
    pub from: i32,
    /// The name of the partition's directory there.
    pub directory: String,
    /// The names of the files in it.
    pub files: Vec<String>,
    /// The directory to put them in.
    pub into: PathBuf,
}

/// One node's copy of a partition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReplicaState {
    /// The topic.
    pub topic: String,
    /// The partition's number.
    pub partition: i32,
    /// The node.
    pub node: i32,
    /// The offsets that it would have after a start without repair.
    pub offsets: Range<Offset>,
    /// Whether an error or a warning is about it.
    pub is_at_fault: bool,
    /// The offsets that those errors and warnings are about.
    pub faulty_offsets: Vec<RangeInclusive<Offset>>,
}
