//! `__transaction_state` (Kafka's `TransactionLog` and `TransactionState`).

use crate::format::internal::layout::*;

#[rustfmt::skip]
pub(crate) const RECORDS: &[RecordLayout] = &[
    keyed(0, "TransactionLog", &[string("transactionalId")], &[
        int64("producerId"),
        int64("previousProducerId").since(1).tag(0).or(-1),
        int64("nextProducerId").since(1).tag(1).or(-1),
        int16("producerEpoch"), int16("nextProducerEpoch").since(1).tag(3).or(-1),
        int32("transactionTimeoutMs"), int8("transactionStatus").named(STATES),
        list("transactionPartitions", &[string("topic"), int32("partitionIds").array()]).nullable(),
        int64("transactionLastUpdateTimestampMs"), int64("transactionStartTimestampMs"),
        int16("clientTransactionVersion").since(1).tag(2),
    ]).up_to(1).flexible_since(1),
];

const STATES: &[&str] = &[
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "CompleteCommit",
    "CompleteAbort",
    "Dead",
    "PrepareEpochFence",
];
