//! What keeps a group's commits from its coordinator.

use std::ops::Range;
use std::sync::Arc;

use super::Context;
use super::replay::groups::Groups;
use crate::base::{Offset, Position};
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::engine::log::{FlawKind, LogFault, LogFaultKind, LogFiles, TopicConfig, faults_among};
use crate::engine::run::Resources;
use crate::format::{Batch, Decompressor, InternalTopic, PartitionName};
use crate::io::KafkaFile;

const TOPIC: InternalTopic = InternalTopic::ConsumerOffsets;

/// Whether a coordinator gives up at these bytes (Kafka's `CoordinatorLoaderImpl`). It verifies no
/// checksum, so a changed batch stops it only if that no longer decodes.
pub(crate) fn stops_the_load(
    topic: InternalTopic,
    flaw: &FlawKind,
    (file, bytes): (&KafkaFile, Range<Position>),
    is_in_last_segment: bool,
) -> bool {
    match flaw {
        FlawKind::Damage(damage) => {
            !damage.cause.keeps_the_framing() || decodes(topic, file, bytes).is_none()
        }
        FlawKind::Undecodable(error) => !error.is_unchecked(),
        FlawKind::Padding => !is_in_last_segment,
        FlawKind::BadHeader { .. } | FlawKind::Unreadable(_) => false,
    }
}

fn decodes(topic: InternalTopic, file: &KafkaFile, bytes: Range<Position>) -> Option<()> {
    let stored = file.read_range(bytes.clone()).ok()?;
    let batch = Batch::parse(&stored, bytes.start).ok()?;
    let mut decompressor = Decompressor::with_limits(file.limits());
    for record in batch.records(&mut decompressor).ok()? {
        let record = record.ok()?;
        if !batch.is_control() {
            topic.decode(&record).ok()?;
        }
    }
    Some(())
}

impl Context<'_> {
    /// The finding for a replica that a coordinator cannot load. It matters once the replica leads.
    pub(crate) fn load_failure(
        &self,
        finding: Finding,
        name: &PartitionName,
        broker: Option<i32>,
    ) -> Finding {
        let assignment = self.assignment(&name.topic, name.number).zip(broker);
        match assignment.is_none_or(|(assignment, broker)| assignment.can_elect(broker)) {
            true => finding,
            false => finding
                .at_most(Impact::Tolerable)
                .with_remark("that happens once this replica leads"),
        }
    }

    /// The findings that keep group `id` from its commits. It reads every copy of the group's partition,
    /// since any of them may become the leader.
    pub(crate) fn faults_of_group(&self, groups: &Groups, id: &str) -> Vec<Finding> {
        let coordinators = &groups.coordinators;
        let (Some(number), Some(_)) = (coordinators.partition_of(id), coordinators.source_of(id))
        else {
            let is_stray = groups.by_id.contains_key(id);
            return if is_stray { self.unknown_id(coordinators, "group", id) } else { Vec::new() };
        };
        let name = PartitionName::live(TOPIC.name(), number);
        let mut findings = Vec::new();
        for (root, copy) in self.copies(TOPIC.name(), number) {
            let Some(fault) = first_obstacle(&Arc::new(LogFiles::as_context(root, copy))) else {
                continue;
            };
            let message =
                format!("the coordinator cannot load group {id}, since its partition is damaged");
            let mut finding = Finding::new(Code::COORDINATOR_LOAD_FAILS, &fault.path, message)
                .in_named(Some(&name))
                .with_loss(fault.loss.as_ref());
            if let Some(bytes) = fault.bytes {
                finding = finding.with_bytes(bytes);
            }
            findings.push(self.load_failure(finding, &name, root.node_id()));
        }
        findings.extend(self.unknown_id(coordinators, "group", id));
        if let Some(old) = groups.by_id.get(id).and_then(|group| group.stranded_in) {
            let message = format!(
                "the commits of group {id} lie in {}-{old}, and the group now hashes to {}",
                TOPIC.name(),
                name.plain()
            );
            let path = &coordinators.present[&old].path;
            findings.push(Finding::new(Code::COMMITS_STRANDED, path, message));
        }
        findings
    }

    /// One warning for all groups whose commits lie in a partition that they no longer hash to. Many of
    /// them may be long out of use.
    pub(crate) fn stranded_groups(&self, groups: &Groups) -> Option<Finding> {
        let stranded = groups.by_id.iter().filter(|(_, group)| group.stranded_in.is_some());
        let ids = Vec::from_iter(stranded.map(|(id, _)| id));
        let message = format!(
            "the commits of {} lie in a partition that the group no longer hashes to",
            words::named(&ids, "group")
        );
        let finding = Finding::new(Code::COMMITS_STRANDED, self.path(), message);
        (!ids.is_empty()).then(|| finding.at_most(Impact::Likely))
    }
}

/// The first damage that a load stops at. What a crash explains is gone after recovery.
fn first_obstacle(log: &Arc<LogFiles>) -> Option<LogFault> {
    let config_of = |_: &LogFiles| TopicConfig::by_name(TOPIC.name());
    let faults = faults_among(log, 0..=Offset::MAX, &config_of, &Resources::serial());
    let obstacle = faults.into_iter().find(|read| {
        let (LogFaultKind::Flaw(_, flaw), Some(bytes)) = (&read.fault.kind, &read.fault.bytes)
        else {
            return false;
        };
        let (file, is_last) =
            (&log.segments[read.segment].log, log.ceiling(read.segment).is_none());
        !matches!(read.fault.impact, Impact::Residue(_) | Impact::Harmless)
            && stops_the_load(TOPIC, flaw, (file, bytes.clone()), is_last)
    });
    Some(obstacle?.fault)
}
