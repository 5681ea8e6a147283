//! The transactions that are open in each partition, with the coordinator's word on them.

use super::description::Description;
use crate::base::{Offset, Timestamp};
use crate::engine::cluster::{Advisor, Context, TransactionStatus};
use crate::engine::run::Resources;

/// A transaction that has records and no marker in one partition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TransactionDescription {
    /// The cluster, when its log dirs name one.
    pub cluster_id: Option<String>,
    /// The partition's topic.
    pub topic: String,
    /// The partition's number.
    pub partition: i32,
    /// The producer's id.
    pub producer_id: i64,
    /// Its epoch when it last wrote.
    pub producer_epoch: i16,
    /// Where `read_committed` consumers stop.
    pub first_offset: Offset,
    /// When it began, by the coordinator's clock or else by its first record.
    pub start_time: Option<Timestamp>,
    /// From then to the last activity that the files show, not to today.
    pub age_ms: Option<i64>,
    /// What will become of it.
    pub status: TransactionStatus,
    /// The producer's transactional id, if the coordinator's log knows it.
    pub transactional_id: Option<String>,
    /// That id's state, as Kafka names it: `Ongoing`, `CompleteCommit` and so on.
    pub coordinator_state: Option<String>,
}

pub(super) fn describe(
    resources: &Resources,
    context: &Context<'_>,
    description: &mut Description<TransactionDescription>,
) {
    let first = description.items.len();
    description.each_partition(context, resources, |replicas, facts, description| {
        let Some(name) = &facts.partition.name else { return };
        for open in facts.open_transactions() {
            let verdict = context.judge(facts, &open);
            let hanging = verdict.hanging(context, facts, &open);
            let advisor = Advisor::new(std::slice::from_ref(context), replicas.best().dir);
            description.note(hanging.map(|finding| advisor.advise(finding, &[])));
            description.items.push(TransactionDescription {
                cluster_id: context.cluster.id().map(str::to_owned),
                topic: name.topic.clone(),
                partition: name.number,
                producer_id: open.producer_id,
                producer_epoch: open.producer_epoch,
                first_offset: open.first_offset,
                start_time: verdict.started,
                age_ms: verdict.age_ms,
                status: verdict.status,
                transactional_id: verdict.coordinated.map(|(id, _)| id.to_owned()),
                coordinator_state: verdict.coordinated.map(|(_, it)| format!("{:?}", it.state)),
            });
        }
    });
    let own = &mut description.items[first..];
    own.sort_by(|a, b| {
        (&a.topic, a.partition, a.first_offset).cmp(&(&b.topic, b.partition, b.first_offset))
    });
    if own.iter().any(|transaction| transaction.status == TransactionStatus::Unknown) {
        let coordinators = &context.transactions().coordinators;
        description.note(context.unknown_coordinators(coordinators, "the coordinator's word"));
    }
}
