//! Producer snapshots and the text files of a partition.

use super::{NO_STEP, NONE};

const REBUILD_EPOCHS: &str = "With the broker stopped, let `kfsck salvage` rebuild the file. Never \
    remove it: on a tiered topic, a leader without it deletes the remote segments.";

catalog! {
    PRODUCER_SNAPSHOT_CORRUPT = "producer-snapshot-corrupt", Tolerable, Files, "a producer snapshot is malformed" {
        meaning: "Its checksum, version or size is wrong.",
        broker: "It deletes the file, loads an older snapshot and replays the log from there.",
        harmless: "A crash before the newest snapshot was flushed.",
        next: "Nothing needs to be done about the file. After a clean stop, look at the disk that \
            changed it.",
    }
    PRODUCER_SNAPSHOT_MISMATCH = "producer-snapshot-mismatch", Tolerable, Files, "a producer snapshot contradicts its log" {
        meaning: "It passes its checksum but describes other batches, as one from another log would.",
        broker: "If it loads this snapshot, it can refuse a producer's writes or accept duplicates.",
        harmless: NONE,
        next: "With the broker stopped, let `kfsck salvage` replay the producers' state.",
        remedy: Mend,
    }
    PRODUCER_SNAPSHOT_MISSING = "producer-snapshot-missing", Tolerable, Files, "a partition has no producer snapshot" {
        meaning: "The log has idempotent or transactional producers, and a clean stop leaves a snapshot.",
        broker: "It silently starts with no producer state: retries can be written twice, and open \
            transactions are forgotten.",
        harmless: "A copy that left the snapshots out.",
        next: "With the broker stopped, let `kfsck salvage` replay the producers' state.",
        remedy: Mend,
    }
    PRODUCER_SNAPSHOT_AHEAD = "producer-snapshot-ahead", Harmless, Files, "a producer snapshot lies beyond the log" {
        meaning: "Its name is an offset above the end of the log.",
        broker: "It deletes the file.",
        harmless: "A crash that kept the snapshot and not the last writes, or a copy of a running broker.",
        next: NO_STEP,
    }
    EPOCH_CHECKPOINT_MALFORMED = "epoch-checkpoint-malformed", Proven, Loading, "leader-epoch-checkpoint is malformed" {
        meaning: "The file does not follow the checkpoint layout.",
        broker: "It takes the whole log dir offline, or aborts the start.",
        harmless: NONE,
        next: REBUILD_EPOCHS,
        remedy: Mend,
    }
    EPOCH_CHECKPOINT_MISMATCH = "epoch-checkpoint-mismatch", Tolerable, Files, "leader-epoch-checkpoint contradicts its log" {
        meaning: "Its rows do not rise, or they give batches another epoch than the batches carry.",
        broker: "It notices nothing. After a change of leader, replicas can be truncated at the wrong offset.",
        harmless: "After a crash the newest rows can be missing. It is then a note.",
        next: REBUILD_EPOCHS,
        remedy: Mend,
    }
    EPOCH_CHECKPOINT_MISSING = "epoch-checkpoint-missing", Tolerable, Files, "a partition has no leader-epoch-checkpoint" {
        meaning: "The batches carry leader epochs, and the file that lists them is absent.",
        broker: "It creates an empty one, and cannot tell followers where the old epochs end.",
        harmless: "A crash, or a partial copy. It is then a note.",
        next: REBUILD_EPOCHS,
        remedy: Mend,
    }
    REMOTE_EPOCHS_MISSING = "remote-epochs-missing", Proven, Files, "leader-epoch-checkpoint does not cover the remote offsets" {
        meaning: "The topic is tiered, and this file is the only map to its remote segments. It is \
            missing, begins above the log start, or gives those segments other epochs than they \
            have. After a crash, a file that only begins too late is a warning.",
        broker: "As the leader it cannot serve these offsets, and it deletes their segments from \
            remote storage.",
        harmless: "A crash within a minute of remote retention, which leaves an older log start behind.",
        next: "Before any start, let `kfsck salvage --from` restore the file from another replica or \
            __remote_log_metadata.",
        remedy: Fill,
    }
    PARTITION_METADATA_MALFORMED = "partition-metadata-malformed", Proven, Loading, "partition.metadata is malformed" {
        meaning: "The file does not hold a version and a topic id.",
        broker: "It aborts the start, or takes the whole log dir offline.",
        harmless: NONE,
        next: "Before any start, let `kfsck salvage` restore the file. Do not delete it.",
        remedy: Mend,
    }
    PARTITION_METADATA_MISSING = "partition-metadata-missing", Proven, Files, "a KRaft partition has no partition.metadata" {
        meaning: "The directory holds data, and nothing says which topic id it belongs to.",
        broker: "It renames the directory to -stray and serves the partition empty.",
        harmless: "A crash before the first append. The log is then empty, and there is no finding.",
        next: "Before any start, let `kfsck salvage` restore the file.",
        remedy: Mend,
    }
}
