//! Whether a transaction that is open in a partition will ever be ended.

use super::Context;
use super::replay::decisions::{Outcome, Unended};
use super::replay::transactions::Transaction;
use crate::base::Timestamp;
use crate::engine::finding::{Code, Finding, Remedy, Step};
use crate::engine::log::{OpenTransaction, PartitionFacts, Shutdown};
use crate::format::InternalTopic;

/// The longest timeout that a broker allows by default, and the margin that Kafka adds to it.
const OVERDUE_MS: i64 = (15 + 5) * 60_000;

/// What will become of a transaction that has no marker in a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransactionStatus {
    /// The coordinator knows it, and will end it when the producer does or when it times out.
    InProgress,
    /// The coordinator has no such transaction, so only an operator can end it.
    Hanging,
    /// The coordinator's log is not at hand, or one of the two copies may merely be behind.
    Unknown,
}

pub(crate) struct TransactionVerdict<'a> {
    pub(crate) status: TransactionStatus,
    /// The transactional id, with the last state that the coordinator stored for it.
    pub(crate) coordinated: Option<(&'a str, &'a Transaction)>,
    pub(crate) started: Option<Timestamp>,
    /// From the start to the last activity that the files show.
    pub(crate) age_ms: Option<i64>,
}

impl Context<'_> {
    pub(crate) fn judge(
        &self,
        facts: &PartitionFacts<'_>,
        open: &OpenTransaction,
    ) -> TransactionVerdict<'_> {
        let (topic, number) =
            (facts.partition.topic().unwrap_or_default(), facts.partition.number().unwrap_or(-1));
        let transactions = self.transactions();
        let coordinated = transactions.of_producer(open.producer_id);
        let in_progress = coordinated
            .map(|(_, state)| state)
            .filter(|state| !state.state.is_finished() && state.includes(topic, number));
        let has_its_word = match coordinated {
            Some((id, _)) => {
                transactions.coordinators.source_of(id).is_some_and(|source| source.is_complete())
            }
            None => transactions.coordinators.is_complete(),
        };

        let log_time = facts.segments.iter().map(|segment| segment.totals.max_timestamp).max();
        let now = self.last_activity(log_time);
        let started = in_progress.and_then(|state| state.start_time).or(open.first_timestamp);
        let status = match in_progress {
            Some(_) => TransactionStatus::InProgress,
            None if has_its_word
                && self.copies_are_settled(facts, open, coordinated, (now, log_time)) =>
            {
                TransactionStatus::Hanging
            }
            None => TransactionStatus::Unknown,
        };
        let age_ms = now.zip(started).map(|(now, started)| now.saturating_sub(started).max(0));
        TransactionVerdict { status, coordinated, started, age_ms }
    }

    /// The time of the last activity that the files show. The brokers' own clocks are preferred, since
    /// producers can stamp their records with any time.
    fn last_activity(&self, log_time: Option<Timestamp>) -> Option<Timestamp> {
        let coordinated = self.transactions().last_update;
        self.metadata().and_then(|metadata| metadata.last_time()).or(log_time).max(coordinated)
    }

    /// Whether the copies of the partition and of the coordinator's log are recent enough to trust: neither
    /// lacks the marker or the coordinator's record merely because it is behind.
    fn copies_are_settled(
        &self,
        facts: &PartitionFacts<'_>,
        open: &OpenTransaction,
        coordinated: Option<(&str, &Transaction)>,
        (now, log_time): (Option<Timestamp>, Option<Timestamp>),
    ) -> bool {
        let is_overdue = |at: Option<Timestamp>, since: Option<Timestamp>| {
            at.zip(since).is_some_and(|(at, since)| at.saturating_sub(since) > OVERDUE_MS)
        };
        let replicas =
            facts.partition.name.as_ref().and_then(|name| self.replicas(&name.topic, name.number));
        let Some(replicas) = replicas.filter(|replicas| replicas.is_current(facts.partition))
        else {
            // The metadata does not show that this copy is current, so its log must go on past any timeout.
            let finished =
                coordinated.map(|(_, state)| state).filter(|state| state.state.is_finished());
            let since = open.last_timestamp.max(finished.map(|state| state.update_time));
            return is_overdue(log_time, since);
        };
        let coordinators = &self.transactions().coordinators;
        let is_current = |&number: &i32| {
            let copies = self.replicas(InternalTopic::TransactionState.name(), number);
            copies.is_some_and(|copies| copies.is_current(copies.best().partition))
        };
        let coordinator_is_current = match coordinated {
            Some((id, _)) => coordinators.partition_of(id).iter().all(is_current),
            None => coordinators.present.keys().all(is_current),
        };
        // A running broker's files are copied at different moments, so they count only past any timeout.
        is_overdue(now, open.last_timestamp)
            || (replicas.best().shutdown == Shutdown::Clean && coordinator_is_current)
    }
}

impl TransactionVerdict<'_> {
    /// Whether the transaction is older than any timeout, and its status is unknown.
    pub(crate) fn is_overdue(&self) -> bool {
        self.status == TransactionStatus::Unknown && self.age_ms.is_some_and(|age| age > OVERDUE_MS)
    }

    /// The finding, if the transaction is hanging.
    pub(crate) fn hanging(
        &self,
        context: &Context<'_>,
        facts: &PartitionFacts<'_>,
        open: &OpenTransaction,
    ) -> Option<Finding> {
        if self.status != TransactionStatus::Hanging {
            return None;
        }
        let name = facts.partition.name.as_ref()?;
        let (first, producer) = (open.first_offset, open.producer_id);
        let message = format!(
            "read_committed consumers are stuck at offset {first}, behind a transaction that nothing will end"
        );
        let finding = Finding::new(Code::HANGING_TRANSACTION, facts.partition.path(), message)
            .in_partition(facts.partition);
        let abort = Step::AbortTransaction { name: name.clone(), first_offset: first };
        let (Some((id, _)), decisions) = (self.coordinated, context.decisions(producer)) else {
            let detail =
                format!("producer {producer} has no marker, and the coordinator does not know it");
            let finding = finding.with_detail(detail);
            return Some(match open.is_before_a_gap {
                true => finding.with_advice(MAY_BE_COMMITTED),
                false => finding.with_step(abort),
            });
        };
        let unended = Unended {
            topic: &name.topic,
            partition: name.number,
            producer_epoch: open.producer_epoch,
            first_timestamp: open.first_timestamp,
            previous: open.previous,
        };
        let outcome = decisions.as_ref().map_or(Outcome::Unknown, |known| known.outcome(&unended));
        let said = |what| {
            let detail =
                format!("producer {producer} ({id}) has no marker, and the coordinator {what}");
            finding.with_detail(detail)
        };
        Some(match outcome {
            Outcome::Ended { is_commit: true, .. } => said("committed the transaction")
                .with_remark(COMMITTED)
                .with_remedy(Some(Remedy::Mend), RESTORE),
            Outcome::Ended { .. } => said("aborted the transaction").with_step(abort),
            Outcome::NotEnded => said("has no such transaction").with_step(abort),
            Outcome::Unknown => {
                let finding = said("no longer tells how the transaction ended");
                match open.is_before_a_gap || decisions.is_none_or(|known| known.has_a_commit()) {
                    true => finding.with_advice(MAY_BE_COMMITTED),
                    false => finding.with_step(abort),
                }
            }
        })
    }
}

const COMMITTED: &str =
    "an abort would discard committed records: the commit marker has to be restored";
const RESTORE: &str = "With the broker stopped, let `kfsck salvage` restore the marker.";
const MAY_BE_COMMITTED: &str = "It may have been committed, and an abort would then discard its \
    records. Compare the replicas, one of which may have the marker, or ask the producer's owner.";
