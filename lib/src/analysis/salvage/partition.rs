//! The plan for one partition directory: its log, and the fate of every other file in it.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::copies::Copies;
use super::folder::Folder;
use super::item::SalvageKind;
use super::log::{self, LogPlan, PartitionEvidence};
use super::root::Root;
use super::settings::Salvage;
use super::subject::SalvageSource;
use super::target::{Destination, Target};
use super::topic::TopicIdentity;
use super::{epochs, from_bucket, kraft};
use crate::analysis::check::CheckRun;
use crate::base::{Error, Offset, Uuid};
use crate::engine::cluster::{Advisor, Context, Outcome, Unended};
use crate::engine::finding::{Finding, Summary, words};
use crate::engine::log::{
    Checkpointed, Depth, LogModel, Modelled, PartitionFacts, RootFacts, model_log_dirs,
};
use crate::format::{
    FileKind, FileName, FileState, LOCK, PartitionName, PartitionState, TIME_ENTRY_BYTES,
};
use crate::io::{Inventory, KafkaFile, LogDir, Partition};

pub(super) struct PartitionPlan {
    pub(super) name: Option<PartitionName>,
    pub(super) topic_id: Option<Uuid>,
    pub(super) folder: Folder,
    pub(super) log: LogPlan,
    pub(super) index_interval: u64,
    /// Whether it is a directory's worth of files, and not one segment.
    pub(super) is_whole: bool,
    pub(super) was_written_after_the_stop: bool,
    /// The findings that the partition is in the wrong place, which the copy does not cure.
    pub(super) uncured: Vec<Finding>,
    pub(super) is_compacted: bool,
    /// Its place in the cluster that it is fitted to.
    pub(super) destination: Option<Destination>,
}

/// What is known beyond a partition's own directory.
pub(super) struct Planner<'p, 'a> {
    pub(super) settings: &'p Salvage,
    pub(super) subject: &'p SalvageSource<'p>,
    pub(super) contexts: &'p [Context<'a>],
    pub(super) copies: &'p Copies<'p>,
    pub(super) target: Option<&'p Target<'p>>,
}

impl<'p, 'a> Planner<'p, 'a> {
    pub(super) fn context_of(&self, dir: &LogDir) -> &'p Context<'a> {
        Context::of(self.contexts, dir).expect("every log dir is in a cluster")
    }

    /// Checks the partitions of `inventory` that are wanted, and plans each. The `root`, which
    /// is the subject's, is planned on the way.
    pub(super) fn plan_all(
        &self,
        inventory: &Inventory,
        is_wanted: &dyn Fn(&Partition) -> bool,
        mut root: Option<&mut Root<'_>>,
    ) -> Result<Vec<PartitionPlan>, Error> {
        let check = CheckRun::new(inventory, self.contexts);
        let choose =
            |dir: &LogDir, it: &Partition| if is_wanted(it) { check.choose(dir, it) } else { None };
        let (mut partitions, mut failure) = (Vec::new(), None);
        let (dirs, resources) = (inventory.log_dirs().iter(), &self.settings.resources);
        let flow = model_log_dirs(dirs, &choose, Depth::Records, resources, |modelled| {
            let findings = check.findings(modelled, &mut Summary::default());
            let planned = match (modelled, &mut root) {
                (Modelled::LogDir(facts), Some(root)) if facts.dir.path() == root.dir.path() => {
                    let missing = check.missing_partitions(facts);
                    root.take_in(&check.obstacles(facts), missing, &findings)
                }
                (Modelled::LogDir(_), _) => Ok(()),
                (Modelled::Partition(of, model), root) => {
                    let log_start = match root {
                        Some(root) => root.log_start(model.facts.partition),
                        None => model.durability.checkpointed.log_start,
                    };
                    self.plan(of, model, &findings, log_start).map(|plan| partitions.push(plan))
                }
                (Modelled::Unlisted(_, error), _) => {
                    Err(Error::refused(error.path(), error.reason().to_string()))
                }
            };
            failure = planned.err();
            if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        match (failure, inventory.log_dirs().first()) {
            (Some(error), _) => Err(error),
            (None, Some(dir)) if flow.is_break() => Err(Error::interrupted(dir.path())),
            _ => Ok(partitions),
        }
    }

    fn plan(
        &self,
        root: &RootFacts<'_>,
        model: &LogModel<'_>,
        findings: &[Finding],
        log_start: Option<Offset>,
    ) -> Result<PartitionPlan, Error> {
        let facts = model.facts;
        let (partition, context) = (facts.partition, self.context_of(root.dir));
        let is_whole = partition.scope.is_everything();
        let own_name = match (&partition.remote, partition.path().file_name()) {
            (Some(remote), _) => remote.key.name.plain().into(),
            (None, Some(name)) if is_whole => PathBuf::from(name),
            (None, _) => "segments".into(),
        };
        let mut folder = Folder::new(partition.path(), own_name);
        let mut topic =
            TopicIdentity { id: facts.topic_id(), facts, root, context, copies: self.copies };
        let keeps_its_place = is_whole && self.target.is_none();
        if keeps_its_place {
            topic.id = topic.plan_id(&mut folder);
        }
        let (topic_id, config) = (topic.id, topic.config());
        let checkpointed = Checkpointed { log_start, ..root.checkpointed(partition) };
        let log_start = topic.log_start(checkpointed);
        let outcome_of = |producer_id, unended: &Unended<'_>| {
            let of_the_target = || self.target?.witness_of(topic_id)?.decisions(producer_id);
            let decisions = context.decisions(producer_id).or_else(of_the_target);
            decisions.map_or(Outcome::Unknown, |it| it.outcome(unended))
        };
        let uploads_from = |first| {
            if partition.remote.is_some() {
                return None;
            }
            let uploads = context.buckets.of(partition, topic_id)?;
            Some(context.uploaded_log(uploads, &(first..=Offset::MAX)))
        };
        let evidence = PartitionEvidence {
            uploads_from: &uploads_from,
            facts,
            model,
            checkpointed: Checkpointed { log_start, ..checkpointed },
            topic_id,
            cluster_id: root.cluster_id(),
            remote_end: topic.remote_end(log_start),
            peers_end: topic.peers_end(self.settings.patch.is_some()),
            outcome_of: &outcome_of,
            copies: &self.copies.roots,
            fixes_bits: self.settings.fixes_bits,
            leaves_its_cluster: self.target.is_some(),
            resources: &self.settings.resources,
        };
        let mut log = log::plan(&evidence, &mut folder)?;

        let is_metadata_log = model.is_metadata_log();
        let index_interval = match self.settings.index_interval {
            Some(chosen) if !is_metadata_log => chosen.into(),
            _ => config.indexes.interval_bytes,
        };
        // Recovery aborts the start if a rebuilt index outgrows segment.index.bytes.
        let last_size = log.segments.last().map_or(0, |last| last.size());
        let most_entries = last_size / index_interval.max(1);
        if is_whole && (most_entries + 2) * TIME_ENTRY_BYTES as u64 > config.indexes.max_bytes {
            log.roll();
        }

        if keeps_its_place {
            epochs::plan(&topic, &mut log, &mut folder);
            plan_other_files(facts, findings, &log, &mut folder);
        }
        report_rebuilt(model, findings, &log, &mut folder);
        if is_whole {
            kraft::plan(model, findings, &log, &Advisor::new(self.contexts, root.dir), &mut folder);
        } else if !facts.transactions.is_empty() && !log.memory.knows_the_start() {
            let message = "no snapshot says which transactions were open where this segment begins, \
                so its .txnindex may miss their first records. Salvage the whole partition to be sure";
            folder.say(SalvageKind::Caution, partition.path(), message);
        }
        if partition.state() == PartitionState::Delete && self.target.is_none() {
            let is_loss = |kind| matches!(kind, SalvageKind::Lost | SalvageKind::InDoubt);
            folder.items.retain(|item| !is_loss(item.kind()));
        } else if folder.has(SalvageKind::Lost) && !is_metadata_log && partition.remote.is_none() {
            folder.say(SalvageKind::Caution, partition.path(), topic.where_else_to_look());
        }

        if partition.assembled.is_some() {
            from_bucket::finish_assembled(facts, &mut folder);
        }
        if partition.remote.is_some() {
            from_bucket::add_cautions(facts, &log, self.target.is_none(), &mut folder);
        }
        let destination = self.target.and_then(|target| target.fit(facts, &mut log, &mut folder));

        let is_uncured = |finding: &&Finding| {
            finding.problem.concern.is_placement()
                && finding.problem.is_alarm()
                && topic_id == facts.topic_id()
        };
        folder.finish(partition.name.as_ref());
        Ok(PartitionPlan {
            name: partition.name.clone(),
            folder,
            topic_id,
            log,
            index_interval,
            is_whole,
            is_compacted: model.compaction.allows_gaps(),
            destination,
            was_written_after_the_stop: model.written_after_the_stop().is_some(),
            uncured: findings.iter().filter(is_uncured).cloned().collect(),
        })
    }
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
            (FileKind::ProducerSnapshot, _) if !sound.contains(path) => {
                let why = alarm_at(findings, path).map_or("it is cut short", Finding::phrase);
                let is_beyond = file.offset().is_some_and(|at| at > log.end);
                folder.leave_out(path, if is_beyond { "it lies beyond the log" } else { why })
            }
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
    findings.iter().find(|finding| finding.problem.is_alarm() && finding.path() == path)
}

/// Reports the indexes that were wrong, and a missing producer snapshot. The sound indexes are rebuilt
/// too, but are not reported.
fn report_rebuilt(model: &LogModel<'_>, findings: &[Finding], log: &LogPlan, folder: &mut Folder) {
    if let Some(missing) = model.missing_snapshot()
        && model.facts.partition.scope.is_everything()
    {
        folder.rebuilt(missing.path(), missing.phrase());
    }
    for finding in findings.iter().filter(|finding| finding.problem.is_alarm()) {
        let name = FileName::parse(&words::file_name(finding.path()));
        let is_an_index =
            name.is_some_and(|name| name.kind.is_index() && log.has_segment(name.offset));
        if is_an_index && folder.items.iter().all(|item| item.path() != finding.path()) {
            folder.rebuilt(finding.path(), finding.phrase());
        }
    }
}
