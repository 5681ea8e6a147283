//! What each log dir needs, gathered from the steps that the advisor has chosen for its faults.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::evidence::Evidence;
use super::members::Members;
use crate::engine::finding::{Move, Problem, Step};
use crate::format::{PartitionName, PartitionState};

#[derive(Default)]
pub(super) struct Needs {
    /// The partitions to repair, by the name of their directories.
    pub(super) partitions: BTreeMap<String, PartitionName>,
    /// Those among them that a salvage cannot mend, since their checksums hold. They come whole from a peer.
    pub(super) replaced: Vec<PartitionName>,
    /// The root's checkpoints that are to be written anew.
    pub(super) root_files: Vec<PathBuf>,
    /// The files and directories to move out of the log dir. They are in the way, and no broker reads them.
    pub(super) in_the_way: Vec<PathBuf>,
    /// What has to go so that the node learns the metadata from the others.
    pub(super) refetched: Option<Move>,
}

impl Needs {
    /// One for each of the members' disks.
    pub(super) fn of_all(members: &Members<'_, '_>, evidence: &Evidence<'_>) -> Vec<Needs> {
        let mut all = Vec::from_iter(members.disks.iter().map(|_| Needs::default()));
        for problem in evidence.problems() {
            if let Some(at) = members.disk_of(&problem.path) {
                all[at].add(problem, members.disks[at].root.dir.path());
            }
        }
        // A replica that can lead must have all that its peers have of its history.
        for ((topic, number, _), replicas) in &evidence.replicas.0 {
            for own in replicas.loaded.iter().chain(&replicas.empty) {
                if own
                    .broker
                    .is_some_and(|broker| replicas.lacking_as_leader(own, broker).is_some())
                    && let Some(at) = members.disk_of(&own.path)
                    && !members.disks[at].root.is_running
                {
                    all[at].repair(PartitionName::live(topic, *number));
                }
            }
        }
        for (needs, disk) in all.iter_mut().zip(&members.disks) {
            if !disk.is_writable() {
                *needs = Needs::default();
            }
        }
        all
    }

    fn add(&mut self, problem: &Problem, log_dir: &Path) {
        let entry = problem.path.strip_prefix(log_dir).ok().and_then(|it| it.iter().next());
        let directory = entry.and_then(|name| PartitionName::parse(name.to_str()?));
        match (problem.step.as_deref(), directory) {
            // No start reads what is set aside.
            (_, Some(name)) if name.state != PartitionState::Live => {}
            (Some(Step::Salvage { .. }), Some(name)) => self.repair(name),
            (Some(Step::Salvage { .. }), None) => {
                self.root_files.push(problem.path.clone());
                if let Some(name) = &problem.partition {
                    self.repair(name.clone());
                }
            }
            (Some(Step::Refetch { .. } | Step::HandOver { .. }), Some(name)) => {
                if !self.replaced.contains(&name) {
                    self.replaced.push(name.clone());
                }
                self.repair(name);
            }
            (Some(Step::MoveAside(aside)), _) if !self.in_the_way.contains(&aside.path) => {
                self.in_the_way.push(aside.path.clone())
            }
            (Some(Step::RefetchMetadata(aside)), _) => self.refetch(aside.clone()),
            _ => {}
        }
    }

    fn repair(&mut self, name: PartitionName) {
        self.partitions.insert(name.plain(), name);
    }

    /// Notes what must move aside for a refetch of the metadata. A move of the whole log covers a file in it.
    pub(super) fn refetch(&mut self, aside: Move) {
        if self.refetched.as_ref().is_none_or(|earlier| earlier.path.starts_with(&aside.path)) {
            self.refetched = Some(aside);
        }
    }
}
