//! The plan for the root of a log dir: its checkpoints, its identity and the clean marker.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::item::SalvageKind;
use super::partition::PartitionPlan;
use super::subject::{SalvageSource, SourceShape};
use crate::base::{Error, Offset};
use crate::engine::broker::{MissingPartition, Obstacle, ObstacleCause, Start};
use crate::engine::finding::{Code, Finding, words};
use crate::format::{
    CLEAN_MARKER, CLEANER_OFFSETS, FileKind, FileName, FileState, HIGH_WATERMARKS, LOCK,
    LOG_START_OFFSETS, OffsetCheckpoint, PartitionName, PartitionState, RECOVERY_POINTS,
    REMOTE_INDEX_CACHE, checkpoint_text,
};
use crate::io::{FileNode, LogDir, Partition};

const CHECKPOINTS: [&str; 4] =
    [RECOVERY_POINTS, HIGH_WATERMARKS, LOG_START_OFFSETS, CLEANER_OFFSETS];

#[derive(Default)]
struct Checkpoint {
    rows: BTreeMap<(String, i32), Offset>,
    exists: bool,
    is_malformed: bool,
}

pub(super) struct Root<'a> {
    pub(super) dir: &'a LogDir,
    shape: SourceShape,
    pub(super) folder: Folder,
    checkpoints: BTreeMap<&'static str, Checkpoint>,
    /// The partitions that are assigned or asked for, and have no directory. Each has its finding.
    pub(super) missing_partitions: Vec<(PartitionName, Finding)>,
    /// The files that must not stay beside a copy that has no root of its own, each with the reason.
    pub(super) to_move_aside: Vec<(PathBuf, &'static str)>,
}

impl<'a> Root<'a> {
    pub(super) fn read(subject: &SalvageSource<'a>) -> Self {
        let dir = subject.dir;
        Root {
            dir,
            shape: subject.shape,
            folder: Folder::new(dir.path(), PathBuf::new()),
            checkpoints: CHECKPOINTS.map(|name| (name, Checkpoint::read(dir, name))).into(),
            missing_partitions: subject.named.iter().filter_map(|it| absent(dir, it)).collect(),
            to_move_aside: Vec::new(),
        }
    }

    /// The partition's checkpointed log start. A row of a malformed file counts too: without it, deleted
    /// records would come back.
    pub(super) fn log_start(&self, partition: &Partition) -> Option<Offset> {
        self.checkpoints[LOG_START_OFFSETS].rows.get(&key(partition.name.as_ref())?).copied()
    }

    /// Plans all that does not depend on the partitions.
    pub(super) fn take_in(
        &mut self,
        obstacles: &[Obstacle],
        missing: Vec<MissingPartition>,
        findings: &[Finding],
    ) -> Result<(), Error> {
        // Only the copy of a whole log dir replaces the root. Otherwise the forecast reports its faults.
        if self.shape != SourceShape::LogDir {
            return Ok(());
        }
        // The check's finding has the next step for this cluster.
        let worded = |it: MissingPartition| {
            let advised = findings.iter().find(|finding| finding.path() == it.path).cloned();
            (it.name.clone(), advised.unwrap_or_else(|| it.finding()))
        };
        self.missing_partitions = missing.into_iter().map(worded).collect();
        for obstacle in obstacles.iter().filter(|obstacle| obstacle.start >= Start::Offline) {
            if matches!(obstacle.cause, ObstacleCause::Checkpoint | ObstacleCause::ForeignDirectory)
            {
                continue;
            }
            let general = obstacle.finding_as(Code::START_ABORTS);
            let finding = findings.iter().find(|it| it.path() == obstacle.path).unwrap_or(&general);
            let why = format!(
                "{}: {}. Salvage neither drops nor invents a node's identity",
                words::file_name(finding.path()),
                finding.message()
            );
            self.folder.refuse(finding.path(), &why, finding);
        }
        let unlisted = |cause| Error::io(self.dir.path(), cause);
        let mut entries = self.dir.store.list(self.dir.path()).map_err(unlisted)?;
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        for (name, node) in entries {
            let path = self.dir.path().join(&name);
            let name = name.to_string_lossy();
            if [LOCK, CLEAN_MARKER].contains(&&*name) || CHECKPOINTS.contains(&&*name) {
                continue;
            }
            if FileName::parse(&name).is_some_and(|it| it.state == FileState::Staging) {
                self.folder.leave_out(&path, "it was never finished");
            } else if node.ok() != Some(FileNode::Directory) || name == REMOTE_INDEX_CACHE {
                self.folder.keep(&path);
            } else if PartitionName::parse(&name).is_none() {
                self.folder.leave_out(&path, "a broker would not start with this directory here");
            }
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, partitions: &[PartitionPlan]) {
        for name in CHECKPOINTS {
            self.plan_checkpoint(name, partitions);
        }
        if self.dir.listing.live(FileKind::CleanShutdown).next().is_some() {
            let marker = self.dir.path().join(CLEAN_MARKER);
            match (self.objection_to_the_marker(partitions), self.shape == SourceShape::LogDir) {
                (Some(why), true) => self.folder.leave_out(&marker, why),
                (Some(why), false) => self.to_move_aside.push((marker, why)),
                (None, true) => self.folder.keep(&marker),
                (None, false) => {}
            }
        }
        self.folder.finish(None);
    }

    /// Why the clean shutdown marker must go, if it must. The marker tells the controller that the broker
    /// still has all that it acknowledged.
    fn objection_to_the_marker(&self, partitions: &[PartitionPlan]) -> Option<&'static str> {
        let has_lost = |partition: &PartitionPlan| partition.folder.has(SalvageKind::Lost);
        if partitions.iter().any(has_lost) || !self.missing_partitions.is_empty() {
            return Some("it would vouch for a broker that has lost records");
        }
        let is_stale = partitions.iter().any(|partition| partition.was_written_after_the_stop);
        is_stale.then_some("a log goes on after the stop that it tells of")
    }

    fn plan_checkpoint(&mut self, name: &'static str, partitions: &[PartitionPlan]) {
        let stored = &self.checkpoints[name];
        let path = self.dir.path().join(name);
        let mut rows = stored.rows.clone();
        let mut reasons = Vec::from_iter(stored.is_malformed.then(|| what_malformed_costs(name)));
        let mut is_lowered = false;
        for plan in partitions.iter().filter(|plan| plan.is_whole) {
            let Some(key) = key(plan.name.as_ref()) else { continue };
            let (old, log) = (rows.remove(&key), &plan.log);
            let new = match name {
                // Every byte of the copy is verified and synced.
                RECOVERY_POINTS => Some(log.end),
                LOG_START_OFFSETS => log.start,
                CLEANER_OFFSETS => old.map(|old| old.min(log.first_borrowed.unwrap_or(old))),
                _ => old,
            };
            if name == LOG_START_OFFSETS && new != old {
                reasons.push(changed_log_start(&key, old, new));
            }
            is_lowered |= new < old;
            rows.extend(new.map(|new| (key, new.min(log.end))));
        }
        let is_written = matches!(self.shape, SourceShape::LogDir | SourceShape::Patch);
        if !is_written && name == CLEANER_OFFSETS && is_lowered {
            let why = "the cleaner has to go over the batches from another copy, or it could drop a \
                tombstone and keep its key";
            self.to_move_aside.push((path, why));
        } else if !is_written {
            for reason in reasons.iter().skip(stored.is_malformed.into()) {
                let message = format!("correct {name} before any start: {reason}");
                self.folder.say(SalvageKind::Caution, &path, message);
            }
        } else if stored.is_malformed || rows != stored.rows {
            let lines =
                rows.iter().map(|((topic, number), offset)| format!("{topic} {number} {offset}"));
            self.folder.put(&path, checkpoint_text(lines));
            if !reasons.is_empty() {
                self.folder.rebuilt(&path, reasons.join(". Also, "));
            }
        } else if stored.exists && self.shape == SourceShape::LogDir {
            self.folder.keep(&path);
        }
    }
}

fn absent(dir: &LogDir, name: &PartitionName) -> Option<(PartitionName, Finding)> {
    let is_there = dir.all_partitions.iter().any(|it| it.name.as_ref() == Some(name));
    let path = dir.path().join(name.plain());
    let message = "the partition is neither here nor in a copy that can stand in for it";
    let finding = Finding::new(Code::PARTITION_DIRECTORY_MISSING, &path, message);
    (!is_there).then(|| (name.clone(), finding.in_named(Some(name))))
}

fn changed_log_start(
    (topic, number): &(String, i32),
    old: Option<Offset>,
    new: Option<Offset>,
) -> String {
    match (old, new) {
        (_, Some(new)) => format!("another copy gives the row `{topic} {number} {new}`"),
        (old, None) => format!(
            "the row `{topic} {number} {}` starts that log beyond what was committed, so a broker \
             would delete it. Without the row, records that were deleted on purpose can come back",
            old.unwrap_or(0)
        ),
    }
}

fn what_malformed_costs(name: &str) -> String {
    let cost = match name {
        LOG_START_OFFSETS => {
            ". Where a row could not be read, records that were deleted on purpose can come back"
        }
        HIGH_WATERMARKS => {
            ". A partition whose row could not be read serves its records once its replicas are \
             in sync"
        }
        _ => "",
    };
    format!("it was malformed{cost}")
}

impl Checkpoint {
    fn read(dir: &LogDir, name: &str) -> Self {
        let Some(file) = dir.files().iter().find(|file| file.file_name() == Path::new(name)) else {
            return Checkpoint::default();
        };
        let bytes = file.read().ok();
        let is_malformed =
            bytes.as_ref().is_none_or(|bytes| OffsetCheckpoint::parse(bytes).is_err());
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        let row = |line: &str| match line.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [topic, number, offset] if topic.bytes().all(|byte| byte.is_ascii_graphic()) => {
                let offset = offset.parse().ok().filter(|&offset| offset >= 0)?;
                Some(((topic.to_owned(), number.parse().ok()?), offset))
            }
            _ => None,
        };
        Checkpoint {
            rows: text.split(['\r', '\n']).filter_map(row).collect(),
            exists: true,
            is_malformed,
        }
    }
}

/// A partition's key in the checkpoints. A directory that is set aside has none, nor has the metadata log.
fn key(name: Option<&PartitionName>) -> Option<(String, i32)> {
    let name = name.filter(|name| name.state == PartitionState::Live && !name.is_metadata_log())?;
    Some((name.topic.clone(), name.number))
}
