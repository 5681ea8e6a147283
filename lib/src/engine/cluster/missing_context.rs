//! Findings that say what the files at hand cannot tell, and what to bring.

use std::path::Path;

use super::Context;
use super::replay::coordinators::{
    Coordinators, DEFAULT_PARTITIONS, PartitionCount, coordinator_partition,
};
use super::replay::source::{ProblemKind, ReplayProblem, ReplayedCopy};
use crate::engine::finding::{Code, Finding, words};

impl Context<'_> {
    /// The path that stands for the cluster in a finding.
    pub(crate) fn path(&self) -> &Path {
        self.cluster.log_dirs().first().map_or(Path::new(""), |dir| dir.path())
    }

    /// What keeps the metadata from being known. `unknown` names what depends on it.
    pub(crate) fn unknown_metadata(&self, unknown: &str) -> Vec<Finding> {
        let Some(metadata) = self.metadata().filter(|it| !it.is_blank()) else {
            let (why, advice) = match self.cluster.uses_zookeeper() {
                _ if self.metadata().is_some() => (
                    "the metadata log among the paths holds no records",
                    "Add the log dir of another node.",
                ),
                true => (
                    "this cluster keeps them in ZooKeeper",
                    "Ask ZooKeeper: none of that is on a broker's disk.",
                ),
                false => (
                    "no metadata log is among the paths",
                    "Add a log dir that holds __cluster_metadata-0, from any node.",
                ),
            };
            let message = format!("{unknown} cannot be known: {why}");
            let finding = Finding::new(Code::METADATA_UNAVAILABLE, self.path(), message);
            return vec![finding.with_advice(advice)];
        };
        problems(metadata.source()).collect()
    }

    /// What keeps all of a coordinator's ids from being known. `unknown` names them.
    pub(crate) fn unknown_coordinators(
        &self,
        coordinators: &Coordinators,
        unknown: &str,
    ) -> Vec<Finding> {
        let topic = coordinators.topic.name();
        let missing: Vec<_> = coordinators.missing().collect();
        let absent = match coordinators.count {
            PartitionCount::Unknown if coordinators.present.is_empty() => {
                Some(format!("no partition of {topic} is"))
            }
            _ if missing.is_empty() => None,
            count => {
                let guess =
                    if matches!(count, PartitionCount::Known(_)) { "" } else { "probably " };
                let verb = if missing.len() == 1 { "is" } else { "are" };
                let (numbers, count) = (runs(&missing), count.get().unwrap_or(0));
                Some(format!("{topic}-{numbers}, of {guess}{count}, {verb} not"))
            }
        };
        let absent = absent.map(|absent| {
            let message = format!("{unknown} may be left out: {absent} among the paths");
            Finding::new(Code::COORDINATOR_MISSING, self.path(), message)
        });
        absent.into_iter().chain(Context::replay_problems(coordinators)).collect()
    }

    /// What kept records of the partitions at hand from the replay.
    pub(crate) fn replay_problems(coordinators: &Coordinators) -> impl Iterator<Item = Finding> {
        coordinators.present.values().flat_map(problems)
    }

    /// The findings that keep `id` from being known, with the partition to add to the paths. `noun` is the
    /// kind of id, such as "group".
    pub(crate) fn unknown_id(
        &self,
        coordinators: &Coordinators,
        noun: &str,
        id: &str,
    ) -> Vec<Finding> {
        if let Some(source) = coordinators.source_of(id) {
            return problems(source).collect();
        }
        let count = coordinators.count.get().unwrap_or(DEFAULT_PARTITIONS);
        // A count of 0 says that the topic was never created, so nothing is missing.
        let Some(number) = coordinator_partition(id, count) else { return Vec::new() };
        let partition = format!("{}-{number}", coordinators.topic.name());
        let guess = match coordinators.count {
            PartitionCount::Known(_) => String::new(),
            _ => format!(" (if the topic has {})", words::count(count as u64, "partition")),
        };
        let message = format!(
            "{noun} {id} cannot be known: it is kept in {partition}{guess}, which is not among the paths"
        );
        let from = match self.assignment(coordinators.topic.name(), number) {
            Some(assignment) => words::any_broker(&assignment.replicas),
            None => "a broker that has it".into(),
        };
        let advice = format!("Add the log dir with {partition}, from {from}.");
        vec![Finding::new(Code::COORDINATOR_MISSING, self.path(), message).with_advice(advice)]
    }
}

fn problems(source: &ReplayedCopy) -> impl Iterator<Item = Finding> {
    source.problems.iter().map(incomplete)
}

/// Says what is wrong with a file that an answer rests on.
pub(crate) fn incomplete(problem: &ReplayProblem) -> Finding {
    let fault = match problem.kind {
        ProblemKind::Damaged => "is damaged",
        ProblemKind::Unreadable => "cannot be read in full",
        ProblemKind::Undecodable => "holds records that are malformed or newer than this tool",
        ProblemKind::Gap => "has a gap or an overlap",
    };
    let mut message = format!("the answer may be out of date or partial: this log {fault}");
    if let Some(loss) = &problem.loss {
        message += &format!(" at {}", words::offsets(&loss.offsets));
    }
    Finding::new(Code::CONTEXT_INCOMPLETE, &problem.path, message).with_loss(problem.loss.as_ref())
}

/// "3", or "{0..2,7}" as a shell would expand it.
fn runs(numbers: &[i32]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}..{last}"),
        _ => run[0].to_string(),
    });
    let runs = runs.collect::<Vec<_>>().join(",");
    if numbers.len() == 1 { runs } else { format!("{{{runs}}}") }
}
