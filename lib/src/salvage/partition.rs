//! The plan for one partition directory: its log, and the fate of every other file in it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::folder::{Content, Folder};
use super::item::{SalvageItem, SalvageKind};
use super::log::{self, Evidence, History, LogPlan};
use super::topic::Topic;
use super::{Salvage, kraft};
use crate::base::Offset;
use crate::base::error::Error;
use crate::finding::code::Code;
use crate::finding::{Finding, Severity, words};
use crate::format::file_name::{
    EPOCH_CHECKPOINT, FileKind, FileName, FileState, LOCK, PartitionName, PartitionState,
};
use crate::format::index::TIME_ENTRY_BYTES;
use crate::layout::file::KafkaFile;
use crate::layout::inventory::Inventory;
use crate::replay::metadata::Metadata;
use crate::survey::partition::PartitionFacts;
use crate::survey::root::{Checkpointed, RootFacts};

pub(super) struct PartitionPlan {
    pub(super) name: Option<PartitionName>,
    pub(super) folder: Folder,
    pub(super) log: LogPlan,
    pub(super) index_interval: u64,
    /// Whether it is a directory's worth of files, and not one segment.
    pub(super) is_whole: bool,
    pub(super) was_written_after_the_stop: bool,
}

/// What is known beyond the partition's own directory.
pub(super) struct Known<'a> {
    pub(super) root: &'a RootFacts<'a>,
    pub(super) log_start: Option<Offset>,
    pub(super) metadata: Option<&'a Metadata>,
    pub(super) copies: Option<&'a Inventory>,
}

pub(super) fn plan(
    settings: &Salvage,
    facts: &PartitionFacts<'_>,
    findings: &[Finding],
    known: &Known<'_>,
) -> Result<PartitionPlan, Error> {
    let partition = facts.partition;
    let is_whole = partition.scope.is_everything();
    let own_name = partition.path().file_name().filter(|_| is_whole);
    let mut folder =
        Folder::new(partition.path(), own_name.map_or("segments".into(), PathBuf::from));
    let topic = Topic { facts, root: known.root, metadata: known.metadata, copies: known.copies };
    let config = topic.config();
    let evidence = Evidence {
        facts,
        findings,
        checkpointed: Checkpointed {
            log_start: known.log_start,
            ..known.root.checkpointed(partition)
        },
        shutdown: known.root.shutdown_of(partition),
        topic_id: if is_whole {
            topic.plan_id(&mut folder)
        } else {
            log::topic_id_of(&facts.listing)
        },
        is_compacted: config.compacts == Some(true),
        copies: known.copies,
        fixes_bits: settings.fixes_bits,
        resources: &settings.resources,
    };
    let mut log = log::plan(&evidence, &mut folder)?;

    let is_metadata_log = evidence.is_metadata_log();
    let chosen_interval = settings.index_interval.filter(|_| !is_metadata_log);
    let index_interval = chosen_interval.map_or(config.indexes.interval_bytes, u64::from);
    // Recovery aborts the start if a rebuilt index outgrows segment.index.bytes.
    let most_entries = log.segments.last().map_or(0, |last| last.size() / index_interval.max(1));
    if is_whole && (most_entries + 2) * TIME_ENTRY_BYTES as u64 > config.indexes.max_bytes {
        log.roll();
    }

    if is_whole {
        plan_epochs(facts, &log.history, &mut folder);
        plan_other_files(facts, findings, &log, &mut folder);
    }
    report_rebuilt(findings, &log, &mut folder);
    if is_whole {
        kraft::plan(facts, findings, &log, &mut folder);
    } else if !facts.transactions.is_empty() && !log.memory.knows_the_start() {
        let message = "no snapshot says which transactions were open where this segment begins, \
            so its .txnindex may miss their first records. Salvage the whole partition to be sure";
        folder.say(SalvageKind::Caution, partition.path(), message);
    }
    if partition.state() == PartitionState::Delete {
        folder
            .items
            .retain(|item| !matches!(item.kind(), SalvageKind::Lost | SalvageKind::InDoubt));
    } else if folder.has(SalvageKind::Lost) && !is_metadata_log {
        folder.say(SalvageKind::Caution, partition.path(), better_cure(&topic));
    }
    let name = partition.name.clone();
    let folder = folder.finish(name.as_ref());

    let was_written_after_the_stop =
        findings.iter().any(|finding| finding.code() == Code::CLEAN_MARKER_CONTRADICTED);
    Ok(PartitionPlan { name, folder, log, index_interval, is_whole, was_written_after_the_stop })
}

/// A follower fetches only the end of a log again, so a hole in a replica stays for good.
fn better_cure(topic: &Topic<'_>) -> String {
    const REFILL: &str = "the better cure is to move this directory out of the log dir and start \
        the broker, which fetches it all again. A copy with a hole rejoins the in-sync replicas, \
        and can lead";
    let own = topic.root.node_id();
    let others = |brokers: &[i32]| {
        let others = brokers.iter().filter(|&&id| Some(id) != own).map(i32::to_string);
        Some(others.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
    };
    match topic.assignment().map(|known| (others(&known.isr), others(&known.replicas))) {
        Some((Some(in_sync), _)) => format!(
            "replicas on other brokers ({in_sync}) were in sync. If one of them is intact and \
             leads, {REFILL}"
        ),
        Some((None, Some(behind))) => format!(
            "the replicas on other brokers ({behind}) were not in sync, so none of them can refill \
             this one. They may still have these offsets: name their log dirs with --from"
        ),
        Some((None, None)) => {
            "this is the only replica, so only a backup can have these offsets: name it with --from"
                .into()
        }
        None => format!("if another replica is intact and leads, {REFILL}"),
    }
}

fn plan_epochs(facts: &PartitionFacts<'_>, history: &History, folder: &mut Folder) {
    let path = facts.partition.path().join(EPOCH_CHECKPOINT);
    let why = match facts.epoch_checkpoint.as_ref().map(|file| file.get()) {
        Some(Some(stored)) if history.has_rows(stored.entries()) => return folder.keep(&path),
        Some(Some(_)) => "its rows did not fit the log",
        Some(None) => "it was malformed",
        None if history.has_rows(&[]) => return,
        None => "it was missing",
    };
    folder.put(&path, Content::Text(history.text()));
    folder.rebuilt(&path, why);
}

fn plan_other_files(
    facts: &PartitionFacts<'_>,
    findings: &[Finding],
    log: &LogPlan,
    folder: &mut Folder,
) {
    let is_used = |file: &KafkaFile| log.own_files.contains(file.path());
    let sound: HashSet<_> = log.memory.snapshots.iter().map(KafkaFile::path).collect();
    for file in &facts.listing.files {
        let path = file.path();
        match (file.kind(), file.state()) {
            (FileKind::Log, _) if is_used(file) => {}
            (_, FileState::Copy) => keep_unless_fatal(file.path(), folder),
            (_, FileState::Deleted) => folder.leave_out(path, "it was about to be deleted"),
            (_, FileState::Cleaned | FileState::Staging) => {
                folder.leave_out(path, "it was never finished")
            }
            (_, FileState::Swap) => {
                folder.leave_out(path, "a replacement that the copy does not need")
            }
            (FileKind::Log, _) => folder.leave_out(path, "a .swap file replaces it"),
            (FileKind::OffsetIndex | FileKind::TimeIndex | FileKind::TransactionIndex, _) => {
                if !log.has_segment(file.offset()) {
                    folder.leave_out(path, "its segment is not in the copy");
                }
            }
            (FileKind::ProducerSnapshot, _) => match sound.contains(path) {
                true => folder.keep(path),
                false if file.offset() > Some(log.end) => {
                    folder.leave_out(path, "it lies beyond the log")
                }
                false => folder.leave_out(
                    path,
                    alarm_at(findings, path).map_or("it is cut short", what_is_wrong),
                ),
            },
            (FileKind::EpochCheckpoint | FileKind::PartitionMetadata, _) => {}
            (FileKind::KraftSnapshot | FileKind::QuorumState, _) => {}
            _ if file.file_name() == LOCK => {}
            _ => folder.keep(path),
        }
    }
    for path in facts.listing.foreign.iter().chain(&facts.listing.directories) {
        keep_unless_fatal(path, folder);
    }
}

fn keep_unless_fatal(path: &Path, folder: &mut Folder) {
    match FileName::kind_by_suffix(&words::file_name(path)) {
        Some(_) => folder.leave_out(path, "a broker would not start with this name here"),
        None => folder.keep(path),
    }
}

fn alarm_at<'f>(findings: &'f [Finding], path: &Path) -> Option<&'f Finding> {
    findings.iter().find(|finding| finding.severity() > Severity::Note && finding.path() == path)
}

/// Every index is rebuilt, and producer state where it is needed. Only what was wrong is news.
fn report_rebuilt(findings: &[Finding], log: &LogPlan, folder: &mut Folder) {
    for finding in findings.iter().filter(|finding| finding.severity() > Severity::Note) {
        let name = FileName::parse(&words::file_name(finding.path()));
        let is_an_index = name.is_some_and(|name| {
            matches!(
                name.kind,
                FileKind::OffsetIndex | FileKind::TimeIndex | FileKind::TransactionIndex
            ) && log.has_segment(name.offset)
        });
        let is_told = |item: &SalvageItem| item.path() == finding.path();
        if finding.code() == Code::PRODUCER_SNAPSHOT_MISSING
            || (is_an_index && !folder.items.iter().any(is_told))
        {
            folder.rebuilt(finding.path(), what_is_wrong(finding));
        }
    }
}

/// A message that only names the file says less than its detail.
fn what_is_wrong(finding: &Finding) -> &str {
    let names_the_file = finding.message().starts_with(&words::file_name(finding.path()));
    finding.detail().filter(|_| names_the_file).unwrap_or(finding.message())
}
