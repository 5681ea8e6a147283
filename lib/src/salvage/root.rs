//! The plan for the root of a log dir: its checkpoints, its identity and the clean marker.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::folder::{Content, Folder};
use super::item::SalvageKind;
use super::partition::PartitionPlan;
use super::subject::{Shape, Subject, or_current};
use super::topic::BEYOND_REPAIR;
use crate::base::Offset;
use crate::base::error::Error;
use crate::finding::code::Code;
use crate::finding::{Finding, Severity, words};
use crate::format::file_name::{
    CLEAN_MARKER, CLEANER_OFFSETS, FileKind, FileName, FileState, HIGH_WATERMARKS, LOCK,
    LOG_START_OFFSETS, PartitionName, PartitionState, RECOVERY_POINTS, REMOTE_INDEX_CACHE,
};
use crate::format::text::checkpoint::OffsetCheckpoint;
use crate::layout::log_dir::LogDir;
use crate::layout::partition::Partition;

const CHECKPOINTS: [&str; 4] =
    [RECOVERY_POINTS, HIGH_WATERMARKS, LOG_START_OFFSETS, CLEANER_OFFSETS];

type Rows = BTreeMap<(String, i32), Offset>;

#[derive(Default)]
struct Checkpoint {
    rows: Rows,
    exists: bool,
    is_malformed: bool,
}

pub(super) struct Root<'a> {
    dir: &'a LogDir,
    is_written: bool,
    folder: Folder,
    checkpoints: BTreeMap<&'static str, Checkpoint>,
}

impl<'a> Root<'a> {
    pub(super) fn read(subject: &Subject<'a>) -> Self {
        let dir = subject.dir;
        Root {
            dir,
            is_written: subject.shape == Shape::LogDir,
            folder: Folder::new(dir.path(), PathBuf::new()),
            checkpoints: CHECKPOINTS.map(|name| (name, Checkpoint::read(dir, name))).into(),
        }
    }

    /// The row of a malformed file counts too: without it, deleted records would come back.
    pub(super) fn log_start(&self, partition: &Partition) -> Option<Offset> {
        self.checkpoints[LOG_START_OFFSETS].rows.get(&key(partition.name.as_ref())?).copied()
    }

    /// Plans all that does not depend on the partitions.
    pub(super) fn take_in(&mut self, findings: &[Finding]) -> Result<(), Error> {
        let is_cured = |code| [Code::CHECKPOINT_MALFORMED, Code::FOREIGN_DIRECTORY].contains(&code);
        for finding in findings.iter().filter(|finding| finding.severity() == Severity::Error) {
            let (path, message) = (finding.path(), finding.message());
            let name = words::file_name(path);
            if !self.is_written {
                let message =
                    format!("the copy has no root files, so this stays: {name}: {message}");
                self.folder.say(SalvageKind::Caution, path, message);
            } else if !is_cured(finding.code()) && !BEYOND_REPAIR.contains(&finding.code()) {
                let message = format!(
                    "{name}: {message}. Salvage neither drops nor invents a node's identity. {}",
                    finding.advice()
                );
                self.folder.say(SalvageKind::Refused, path, message);
            }
        }
        if !self.is_written {
            return Ok(());
        }
        let unlisted = |cause| Error::io(self.dir.path(), cause);
        let entries = fs::read_dir(or_current(self.dir.path())).map_err(unlisted)?;
        let names = entries.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>, _>>();
        let mut names = names.map_err(unlisted)?;
        names.sort_unstable();
        for name in names {
            let path = self.dir.path().join(&name);
            let name = name.to_string_lossy();
            match FileName::parse(&name) {
                _ if [LOCK, CLEAN_MARKER].contains(&&*name) || CHECKPOINTS.contains(&&*name) => {}
                Some(FileName { state: FileState::Staging, .. }) => {
                    self.folder.leave_out(&path, "it was never finished");
                }
                _ if !path.is_dir() || name == REMOTE_INDEX_CACHE => self.folder.keep(&path),
                _ if PartitionName::parse(&name).is_some() => {}
                _ => self
                    .folder
                    .leave_out(&path, "a broker would not start with this directory here"),
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self, partitions: &[PartitionPlan]) -> Folder {
        for name in CHECKPOINTS {
            self.plan_checkpoint(name, partitions);
        }
        let is_clean = self.dir.listing.live(FileKind::CleanShutdown).next().is_some();
        let marker = self.dir.path().join(CLEAN_MARKER);
        match objection_to_the_marker(partitions) {
            _ if !is_clean || !self.is_written => {}
            Some(why) => self.folder.leave_out(&marker, why),
            None => self.folder.keep(&marker),
        }
        self.folder.finish(None)
    }

    fn plan_checkpoint(&mut self, name: &'static str, partitions: &[PartitionPlan]) {
        let stored = &self.checkpoints[name];
        let path = self.dir.path().join(name);
        let mut rows = stored.rows.clone();
        let mut reasons = Vec::from_iter(stored.is_malformed.then(|| what_malformed_costs(name)));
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
            if let Some(old) = old.filter(|_| new.is_none()) {
                let (topic, number) = &key;
                reasons.push(format!(
                    "the row `{topic} {number} {old}` starts that log beyond its end, so a broker \
                     would delete all of it. Without the row, records that were deleted on purpose \
                     can come back"
                ));
            }
            rows.extend(new.map(|new| (key, new.min(log.end))));
        }
        if !self.is_written {
            let beyond_the_end = reasons.iter().skip(stored.is_malformed.into());
            for reason in beyond_the_end {
                let message = format!("correct {name} before any start: {reason}");
                self.folder.say(SalvageKind::Caution, &path, message);
            }
        } else if stored.is_malformed || rows != stored.rows {
            self.folder.put(&path, Content::Text(text(&rows)));
            if !reasons.is_empty() {
                self.folder.rebuilt(&path, reasons.join(". Also, "));
            }
        } else if stored.exists {
            self.folder.keep(&path);
        }
    }
}

/// The marker tells the controller that the broker still has all that it acknowledged.
pub(super) fn objection_to_the_marker(partitions: &[PartitionPlan]) -> Option<&'static str> {
    if partitions.iter().any(|partition| partition.folder.has(SalvageKind::Lost)) {
        return Some("it would vouch for a broker that has lost records");
    }
    let is_stale = partitions.iter().any(|partition| partition.was_written_after_the_stop);
    is_stale.then_some("a log goes on after the stop that it tells of")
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

/// A directory that is set aside has no rows of its own, and neither has the metadata log.
fn key(name: Option<&PartitionName>) -> Option<(String, i32)> {
    let name = name.filter(|name| name.state == PartitionState::Live && !name.is_metadata_log())?;
    Some((name.topic.clone(), name.number))
}

fn text(rows: &Rows) -> String {
    let lines = rows.iter().map(|((topic, number), offset)| format!("{topic} {number} {offset}\n"));
    format!("0\n{}\n{}", rows.len(), lines.collect::<String>())
}
