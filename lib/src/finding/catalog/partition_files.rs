//! Producer snapshots and the text files of a partition.

use super::{NO_STEP, NONE};

catalog! {
    PRODUCER_SNAPSHOT_CORRUPT = "producer-snapshot-corrupt", Warning, "a producer snapshot is malformed" {
        meaning: "Its checksum, version or size is wrong.",
        broker: "It deletes the file, loads an older snapshot and replays the log from there.",
        harmless: "A crash before the newest snapshot was flushed.",
        next: "Start the broker. After a clean stop, also look at the disk that changed the file.",
    }
    PRODUCER_SNAPSHOT_MISMATCH = "producer-snapshot-mismatch", Warning, "a producer snapshot contradicts its log" {
        meaning: "It passes its checksum but describes other batches, as one from another log would.",
        broker: "If it loads this snapshot, it can refuse a producer's writes or accept duplicates.",
        harmless: NONE,
        next: "Stop the broker and delete this file, so that the state is replayed from an older one.",
    }
    PRODUCER_SNAPSHOT_MISSING = "producer-snapshot-missing", Warning, "a partition has no producer snapshot" {
        meaning: "The log has idempotent or transactional producers, and a clean stop leaves a snapshot.",
        broker: "It silently starts with no producer state: retries can be written twice, and open \
            transactions are forgotten.",
        harmless: "A copy that left the snapshots out.",
        next: "Run `kfsck salvage`. If no log has an error, removing .kafka_cleanshutdown before the start \
            is enough to have the state replayed.",
    }
    PRODUCER_SNAPSHOT_AHEAD = "producer-snapshot-ahead", Note, "a producer snapshot lies beyond the log" {
        meaning: "Its name is an offset above the end of the log.",
        broker: "It deletes the file.",
        harmless: "A crash that kept the snapshot and not the last writes, or a copy of a running broker.",
        next: NO_STEP,
    }
    EPOCH_CHECKPOINT_MALFORMED = "epoch-checkpoint-malformed", Error, "leader-epoch-checkpoint is malformed" {
        meaning: "The file does not follow the checkpoint layout.",
        broker: "It takes the whole log dir offline, or aborts the start.",
        harmless: NONE,
        next: "Let `kfsck salvage` rebuild the file from the batches, or move it away: a broker starts \
            without it.",
    }
    EPOCH_CHECKPOINT_MISMATCH = "epoch-checkpoint-mismatch", Warning, "leader-epoch-checkpoint contradicts its log" {
        meaning: "Its rows do not rise, or they give batches another epoch than the batches carry.",
        broker: "It notices nothing. After a change of leader, replicas can be truncated at the wrong offset.",
        harmless: "After a crash the newest rows can be missing. It is then a note.",
        next: "Let `kfsck salvage` rebuild the file from the batches.",
    }
    EPOCH_CHECKPOINT_MISSING = "epoch-checkpoint-missing", Warning, "a partition has no leader-epoch-checkpoint" {
        meaning: "The batches carry leader epochs, and the file that lists them is absent.",
        broker: "It creates an empty one, and cannot tell followers where the old epochs end.",
        harmless: "A crash, or a partial copy. It is then a note.",
        next: "Let `kfsck salvage` rebuild the file from the batches.",
    }
    PARTITION_METADATA_MALFORMED = "partition-metadata-malformed", Error, "partition.metadata is malformed" {
        meaning: "The file does not hold a version and a topic id.",
        broker: "It aborts the start, or takes the whole log dir offline.",
        harmless: NONE,
        next: "Let `kfsck salvage` restore the file, or copy it from another partition or replica of the \
            same topic. Do not delete it.",
    }
    PARTITION_METADATA_MISSING = "partition-metadata-missing", Error, "a KRaft partition has no partition.metadata" {
        meaning: "The directory holds data, and nothing says which topic id it belongs to.",
        broker: "It renames the directory to -stray and serves the partition empty.",
        harmless: "A crash before the first append. The log is then empty, and there is no finding.",
        next: "Before any start, let `kfsck salvage` restore the file, or copy it from another partition \
            or replica of the same topic.",
    }
}
