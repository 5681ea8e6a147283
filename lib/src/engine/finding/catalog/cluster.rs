//! What takes the metadata log or a coordinator's topic to see.

use super::NOTHING;

catalog! {
    HANGING_TRANSACTION = "hanging-transaction", Tolerable, Transaction, "a transaction will never be ended" {
        meaning: "The partition has transactional records with no marker, and the coordinator will not \
            write one. It is reported only when neither copy can merely be behind.",
        broker: "It gives read_committed consumers nothing from the transaction's first offset on, and \
            the cleaner stops there.",
        harmless: "Files that were copied from a running broker more than twenty minutes apart.",
        next: "If the coordinator committed it, do not abort it: let `kfsck salvage` restore the \
            marker. Otherwise end it on the running cluster with `kafka-transactions.sh abort`. \
            The finding says which.",
    }
    METADATA_UNAVAILABLE = "metadata-unavailable", Harmless, Paths, "the cluster's metadata is not at hand" {
        meaning: "Leaders, replicas and configs are in the KRaft metadata log, or in ZooKeeper.",
        broker: NOTHING,
        harmless: "A ZooKeeper cluster, or a broker that keeps its metadata log in another directory.",
        next: "Add a log dir that holds __cluster_metadata-0, from any node of the cluster.",
    }
    COORDINATOR_MISSING = "coordinator-missing", Unchecked, Paths, "a coordinator's partition is not at hand" {
        meaning: "Each group and each transactional id is kept in one partition of an internal topic, \
            chosen by a hash of its name. The answer is incomplete without it.",
        broker: NOTHING,
        harmless: "One broker seldom holds every partition of these topics.",
        next: "Add the log dirs of the other brokers, or just these partition directories beside the rest.",
    }
    PARTITION_UNAVAILABLE = "partition-unavailable", Harmless, Paths, "a partition that a group reads is not at hand" {
        meaning: "The group's offset is known, and the end of the log that it refers to is not.",
        broker: NOTHING,
        harmless: "The partition lives on other brokers, or its topic was deleted.",
        next: "Add the log dir of a broker that has the partition.",
    }
    CONTEXT_INCOMPLETE = "context-incomplete", Unchecked, Paths, "an answer rests on a file that was not fully read" {
        meaning: "Records that were damaged, unreadable or unknown may have changed the answer.",
        broker: NOTHING,
        harmless: "Record types from a later Kafka release.",
        next: "Run `kfsck check` on the file, and add another broker's log dir for a sound copy.",
    }
}
