//! A log dir as a whole: its checkpoints, its identity and its place in the cluster.

use super::{FILL, NO_STEP, NONE, NOTHING};

catalog! {
    HIGH_WATERMARK_BEYOND_END = "high-watermark-beyond-end", Proven, Files, "the high watermark lies above the end of the log" {
        meaning: "Offsets were committed that this copy does not hold. After a crash it is a warning, \
            since the checkpoint is flushed and the log is not.",
        broker: "It lowers the high watermark. If it leads, it gives those offsets to new records.",
        harmless: "Files that were copied at different times from a running broker.",
        next: FILL,
        remedy: Fill,
    }
    LOG_START_WRONG = "log-start-wrong", Proven, Files, "the checkpointed log start is too high" {
        meaning: "It lies above the end of the log. It is a warning if the log is empty, or if it only \
            lies above the high watermark of a clean stop.",
        broker: "It deletes every segment below that offset, whatever the retention.",
        harmless: "A crash just after the records were deleted on purpose.",
        next: "Unless these records were meant to go, run `kfsck salvage` before any start. It \
            takes the log start from another replica, or drops one that lies beyond the log.",
        remedy: Fill,
    }
    CLEAN_MARKER_CONTRADICTED = "clean-marker-contradicted", Tolerable, Files, "the log goes on after its clean stop" {
        meaning: "A clean stop flushes the whole log, yet the recovery point lies below its end. The \
            marker and the log come from different moments.",
        broker: "It skips recovery, and so trusts indexes and a tail that may never have been flushed.",
        harmless: "A copy of a running broker was laid over a stopped one.",
        next: "Before any start, let `kfsck salvage` write a verified copy without the marker.",
        remedy: Mend,
    }
    META_PROPERTIES_MISSING = "meta-properties-missing", Proven, Files, "a KRaft log dir has no meta.properties" {
        meaning: "Nothing says which node of which cluster the directory belongs to.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "Restore the file from a backup. Formatting the directory anew gives it another identity.",
    }
    META_PROPERTIES_MISMATCH = "meta-properties-mismatch", Proven, Files, "meta.properties contradicts the broker's other files" {
        meaning: "The cluster registered this directory.id for another node or cluster, or two disks of \
            a broker share one id. It is a warning when only neighbouring directories suggest so.",
        broker: "The start aborts.",
        harmless: "A copy that was given a new identity on purpose.",
        next: "Correct the file. All log dirs of a broker have its node.id and cluster.id, and each has \
            a directory.id of its own.",
    }
    PARTITION_DUPLICATED = "partition-duplicated", Proven, Files, "a partition is in two log dirs of one broker" {
        meaning: "Both directories are live, as after a failed move between disks or a partial restore.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "Run `kfsck compare` on the two directories. Keep the one that it trusts, and move \
            the other out of its log dir. If it trusts neither, salvage one from the other \
            first.",
    }
    PARTITION_STRAY = "partition-stray", Proven, Assignment, "the metadata does not assign a partition to this broker" {
        meaning: "Its topic id is unknown, or the broker is not among its replicas. It is a warning or a \
            note when the cluster may just have moved on.",
        broker: "It renames the directory to -stray. If a partition of that name is assigned to it, it \
            serves that one empty.",
        harmless: "The topic was deleted, or the replica moved, while the broker was down.",
        next: "If the data should be served, do not start the broker. Restore the metadata log that \
            belongs with it, or let `kfsck salvage` correct an id that nothing else knows.",
    }
    TOPIC_ID_MISMATCH = "topic-id-mismatch", Proven, Assignment, "partition.metadata names another topic" {
        meaning: "The metadata has this id for a topic of another name.",
        broker: "It starts, and does not serve the partition.",
        harmless: NONE,
        next: "Read its records with `kfsck dump`. If they are this topic's, copy the file from \
            another replica. If not, the directory is misnamed: give it its own name back, and \
            check again before any start.",
    }
    PARTITION_DIRECTORY_MISSING = "partition-directory-missing", Proven, Directory, "an assigned partition has no directory" {
        meaning: "The metadata assigns the partition to this log dir. It is a warning when nothing shows \
            that the broker had created it yet.",
        broker: "It creates the partition empty. If it leads, it serves it from offset 0.",
        harmless: "The broker stopped just as the partition was assigned.",
        next: "Before any start, let `kfsck salvage --from` restore the directory from another \
            replica. A broker that leads without it makes the other replicas delete the partition too.",
        remedy: Fill,
    }
    FILE_OWNER_DIFFERS = "file-owner-differs", Likely, Files, "files belong to another user than the rest" {
        meaning: "A copy, or a tool that was run as root, created them.",
        broker: "It opens segments and indexes for writing. If it may not, it takes the log dir offline.",
        harmless: "The broker runs as root, or may write to them through its group.",
        next: "Give them to the broker's user with chown.",
    }
    RETENTION_PINNED = "retention-pinned", Tolerable, Operation, "a timestamp in the future holds retention up" {
        meaning: "Retention goes by a segment's largest timestamp, and stops at the first segment that it \
            keeps. It is a note when the topic's retention is not known.",
        broker: "It deletes neither this segment nor any later one for its age, until that time has passed.",
        harmless: "A topic that is limited by retention.bytes.",
        next: "Nothing is lost. message.timestamp.after.max.ms keeps such records out. Only a limit \
            by size or a later log start frees the space sooner, and either deletes records \
            whatever their age.",
    }
    CLEANER_BLOCKED = "cleaner-blocked", Likely, Files, "an old open transaction holds the cleaner up" {
        meaning: "The cleaner stops at the first offset of an open transaction. This one is overdue, and \
            its coordinator's log is not at hand to say whether it hangs.",
        broker: "It compacts nothing from that offset on.",
        harmless: "A producer with a very long transaction timeout.",
        next: "On the running cluster, look for it with `kafka-transactions.sh find-hanging`.",
    }
    BROKER_RUNNING = "broker-running", Harmless, Operation, "a running broker holds the log dir" {
        meaning: "Its lock is held. The files are judged as a crash at this moment would leave them.",
        broker: NOTHING,
        harmless: "Always.",
        next: NO_STEP,
    }
    FILES_CHANGED = "files-changed", Harmless, Files, "a running broker changed files while they were read" {
        meaning: "Segments grew, rolled, were compacted or were deleted. What looked wrong about them is \
            not reported.",
        broker: NOTHING,
        harmless: "Always.",
        next: "Run again to check what took their place.",
    }
}
