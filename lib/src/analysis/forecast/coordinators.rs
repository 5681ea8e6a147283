//! Whether a coordinator could load its partition after a start.

use crate::engine::broker::Load;
use crate::engine::cluster::coordinator_faults::stops_the_load;
use crate::engine::cluster::replay::transactions::Transactions;
use crate::engine::cluster::{Groups, Node};
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::SegmentFlaw;
use crate::format::{InternalTopic, PartitionName};

pub(super) fn load_failure(
    node: &Node<'_, '_>,
    name: &PartitionName,
    load: &Load<'_>,
) -> Option<Finding> {
    let topic = InternalTopic::from_name(&name.topic);
    let topic = topic.filter(|it| {
        matches!(it, InternalTopic::ConsumerOffsets | InternalTopic::TransactionState)
    })?;
    let (log, flaw) = load.segments.iter().find_map(|part| {
        let (file, is_last) = (part.facts.log(), part.ceiling.is_none());
        let stops_it =
            |it: &&SegmentFlaw| stops_the_load(topic, &it.kind, (file, it.bytes.clone()), is_last);
        Some((file, part.flaws().find(stops_it)?))
    })?;
    let context = node.context;
    let (coordinators, mut ids, noun, loss) = if topic == InternalTopic::ConsumerOffsets {
        let Groups { coordinators, by_id } = context.groups();
        (coordinators, Vec::from_iter(by_id.keys()), "group", "all committed offsets")
    } else {
        let Transactions { coordinators, by_id, .. } = context.transactions();
        (
            coordinators,
            Vec::from_iter(by_id.keys()),
            "transactional id",
            "the state of transactions",
        )
    };
    ids.retain(|id| coordinators.partition_of(id) == Some(name.number));
    let who = if ids.is_empty() { format!("its {noun}s") } else { words::named(&ids, noun) };
    let message =
        format!("the coordinator could not load the partition, and {who} would lose {loss}");
    let finding = Finding::new(Code::COORDINATOR_LOAD_FAILS, log.path(), message)
        .with_bytes(flaw.bytes.clone());
    Some(context.load_failure(finding, name, node.id))
}
