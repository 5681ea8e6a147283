//! The state of each transactional id (Kafka's `TransactionStateManager`).

use std::collections::{BTreeMap, HashMap};

use super::cluster::Cluster;
use super::coordinators::{CoordinatorState, Coordinators};
use super::fields::{int, ints, optional_int, structs, text};
use super::metadata::Metadata;
use crate::base::Timestamp;
use crate::format::{Batch, InternalTopic, Record, Struct};

/// The transactional ids in the partitions of `__transaction_state` that are at hand.
#[derive(Debug)]
pub(crate) struct Transactions {
    pub(crate) by_id: BTreeMap<String, Transaction>,
    pub(crate) coordinators: Coordinators,
    /// When a coordinator last wrote.
    pub(crate) last_update: Option<Timestamp>,
    id_by_producer: HashMap<i64, String>,
}

/// The last that a coordinator stored about a transactional id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Transaction {
    pub(crate) producer_id: i64,
    pub(crate) producer_epoch: i16,
    /// A producer gets a new id when its epoch runs out. These are the ids around that change.
    pub(crate) previous_producer_id: Option<i64>,
    pub(crate) next_producer_id: Option<i64>,
    pub(crate) state: TransactionState,
    /// Whether the end of each transaction raises the epoch, as from transaction version 2 on.
    pub(crate) bumps_epoch: bool,
    /// By topic.
    pub(crate) partitions: BTreeMap<String, Vec<i32>>,
    pub(crate) start_time: Option<Timestamp>,
    pub(crate) update_time: Timestamp,
}

/// Named as in Kafka, so that `Debug` prints what its tools do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TransactionState {
    Empty,
    Ongoing,
    PrepareCommit,
    PrepareAbort,
    CompleteCommit,
    CompleteAbort,
    Dead,
    PrepareEpochFence,
    Unknown(i8),
}

impl Transactions {
    /// `metadata` only tells how many partitions there should be.
    pub(crate) fn load(cluster: &Cluster<'_>, metadata: Option<&Metadata>) -> Self {
        let (coordinators, by_id) = Coordinators::replay::<TransactionShard>(cluster, metadata);
        let mut id_by_producer = HashMap::new();
        for (id, transaction) in &by_id {
            let Transaction { producer_id, previous_producer_id, next_producer_id, .. } =
                *transaction;
            let producers = [Some(producer_id), previous_producer_id, next_producer_id];
            id_by_producer
                .extend(producers.into_iter().flatten().map(|producer| (producer, id.clone())));
        }
        let last_update = by_id.values().map(|transaction| transaction.update_time).max();
        Transactions { by_id, coordinators, last_update, id_by_producer }
    }

    /// The transactional id whose current, previous or next producer id this is, with its state.
    pub(crate) fn of_producer(&self, producer_id: i64) -> Option<(&str, &Transaction)> {
        let id = self.id_by_producer.get(&producer_id)?;
        Some((id, self.by_id.get(id)?))
    }
}

impl Transaction {
    pub(crate) fn includes(&self, topic: &str, partition: i32) -> bool {
        self.partitions.get(topic).is_some_and(|numbers| numbers.contains(&partition))
    }

    fn read(data: &Struct<'_>) -> Option<Self> {
        Some(Transaction {
            producer_id: int(data, "producerId")?,
            producer_epoch: int(data, "producerEpoch")?,
            previous_producer_id: optional_int(data, "previousProducerId"),
            next_producer_id: optional_int(data, "nextProducerId"),
            state: TransactionState::from_id(int(data, "transactionStatus")?),
            bumps_epoch: int::<i16>(data, "clientTransactionVersion").is_some_and(|v| v >= 2),
            partitions: structs(data, "transactionPartitions")
                .map(|topic| Some((text(topic, "topic")?, ints(topic, "partitionIds")?)))
                .collect::<Option<_>>()?,
            start_time: optional_int(data, "transactionStartTimestampMs"),
            update_time: int(data, "transactionLastUpdateTimestampMs")?,
        })
    }
}

impl TransactionState {
    fn from_id(id: i8) -> Self {
        match id {
            0 => Self::Empty,
            1 => Self::Ongoing,
            2 => Self::PrepareCommit,
            3 => Self::PrepareAbort,
            4 => Self::CompleteCommit,
            5 => Self::CompleteAbort,
            6 => Self::Dead,
            7 => Self::PrepareEpochFence,
            _ => Self::Unknown(id),
        }
    }

    /// Whether the coordinator is done, and will write no more markers for this transaction.
    pub(crate) fn is_finished(self) -> bool {
        matches!(self, Self::Empty | Self::CompleteCommit | Self::CompleteAbort | Self::Dead)
    }
}

/// The transactional id of a record, and its state unless the record deletes it.
pub(super) fn read_record(record: &Record<'_>) -> Option<(String, Option<Transaction>)> {
    let record = InternalTopic::TransactionState.decode(record).ok()?;
    let id = text(record.key()?.data()?, "transactionalId")?;
    match record.value() {
        Some(value) => Some((id, Some(Transaction::read(value.data()?)?))),
        None => Some((id, None)),
    }
}

#[derive(Default)]
struct TransactionShard(BTreeMap<String, Transaction>);

impl CoordinatorState for TransactionShard {
    const TOPIC: InternalTopic = InternalTopic::TransactionState;
    type Item = Transaction;

    fn apply(&mut self, batch: &Batch<'_>, record: &Record<'_>) -> Option<()> {
        if batch.is_control() {
            return Some(());
        }
        match read_record(record)? {
            (id, Some(transaction)) => self.0.insert(id, transaction),
            (id, None) => self.0.remove(&id),
        };
        Some(())
    }

    fn finish(self) -> BTreeMap<String, Transaction> {
        self.0
    }
}
