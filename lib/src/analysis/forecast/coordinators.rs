//! Whether a coordinator could load its partition (Kafka's `CoordinatorLoaderImpl`).

use crate::engine::broker::{Load, LoadedSegment};
use crate::engine::cluster::Node;
use crate::engine::finding::{Code, Finding, Severity, words};
use crate::engine::log::{Flaw, FlawKind};
use crate::format::{Batch, Decompressor, InternalTopic, PartitionName};
use crate::io::{DamageCause, KafkaFile};

pub(super) fn load_failure(
    node: &Node<'_, '_>,
    name: &PartitionName,
    load: &Load<'_>,
) -> Option<Finding> {
    let topic = InternalTopic::from_name(&name.topic);
    let topic = topic.filter(|it| {
        matches!(it, InternalTopic::ConsumerOffsets | InternalTopic::TransactionState)
    })?;
    let (log, flaw) = load.parts.iter().find_map(|part| {
        let mut left = part
            .facts
            .flaws
            .iter()
            .map(|it| &it.flaw)
            .filter(|it| part.bytes.contains(&it.bytes.start));
        let flaw = left.find(|flaw| stops_the_load(topic, part, flaw))?;
        Some((part.facts.log(), flaw))
    })?;
    let context = node.context;
    let (coordinators, mut ids, noun, loss) = match topic {
        InternalTopic::ConsumerOffsets => {
            let groups = context.groups();
            (
                &groups.coordinators,
                Vec::from_iter(groups.by_id.keys()),
                "group",
                "all committed offsets",
            )
        }
        _ => {
            let transactions = context.transactions();
            (
                &transactions.coordinators,
                Vec::from_iter(transactions.by_id.keys()),
                "transactional id",
                "the state of transactions",
            )
        }
    };
    ids.retain(|id| coordinators.partition_of(id) == Some(name.number));
    let who = if ids.is_empty() { format!("its {noun}s") } else { words::named(&ids, noun) };
    let message =
        format!("the coordinator could not load the partition, and {who} would lose {loss}");
    let finding = Finding::new(Code::COORDINATOR_LOAD_FAILS, log.path(), message)
        .with_bytes(flaw.bytes.clone());
    let assignment = context.assignment(&name.topic, name.number).zip(node.id);
    Some(match assignment.is_none_or(|(assignment, broker)| assignment.can_elect(broker)) {
        true => finding,
        false => {
            finding.at_most(Severity::Warning).with_remark("that happens once this replica leads")
        }
    })
}

/// The loader verifies no checksum, so a changed batch stops it only if it no longer decodes.
fn stops_the_load(topic: InternalTopic, part: &LoadedSegment<'_>, flaw: &Flaw) -> bool {
    match &flaw.kind {
        FlawKind::Damage(damage) => {
            let is_framed = matches!(
                damage.cause,
                DamageCause::FlippedBit { .. } | DamageCause::ChecksumMismatch
            );
            !is_framed || decodes(topic, part.facts.log(), flaw).is_none()
        }
        FlawKind::Undecodable(error) => !error.is_unchecked(),
        FlawKind::Padding => part.ceiling.is_some(),
        FlawKind::BadHeader { .. } | FlawKind::Unreadable(_) => false,
    }
}

fn decodes(topic: InternalTopic, file: &KafkaFile, flaw: &Flaw) -> Option<()> {
    let bytes = file.read_range(flaw.bytes.clone()).ok()?;
    let batch = Batch::parse(&bytes, flaw.bytes.start).ok()?;
    let mut decompressor = Decompressor::with_limits(file.limits());
    for record in batch.records(&mut decompressor).ok()? {
        let record = record.ok()?;
        if !batch.is_control() {
            topic.decode(&record).ok()?;
        }
    }
    Some(())
}
