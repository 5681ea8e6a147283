//! What a broker's next start would do.

use super::{FILL, NONE, NOTHING};

catalog! {
    START_ABORTS = "start-aborts", Proven, Start, "a start would abort" {
        meaning: "Loading this file throws an exception that ends the process.",
        broker: "It exits. If it was loading logs, it has already removed the clean marker, so the start \
            after that recovers them.",
        harmless: NONE,
        next: "Apply the remedy that the finding names, then run `kfsck forecast` again.",
    }
    START_OFFLINE = "start-offline", Proven, Start, "a start would take the log dir offline" {
        meaning: "The broker takes the fault in this file for a failed disk.",
        broker: "It serves nothing from this log dir, and halts if it has no other or if the metadata \
            log is there.",
        harmless: NONE,
        next: "Apply the remedy that the finding names, then run `kfsck forecast` again.",
    }
    START_IMPAIRED = "start-impaired", Proven, Start, "a start would succeed, and the broker would not work" {
        meaning: "The broker passes over the fault, and then lacks what the file held.",
        broker: "Depending on the file it serves no partition, compacts nothing or forgets offsets.",
        harmless: NONE,
        next: "Apply the remedy that the finding names, then run `kfsck forecast` again.",
    }
    START_REMOVES_OFFSETS = "start-removes-offsets", Proven, Files, "a start would delete records" {
        meaning: "Recovery, a .swap file, the log start or a wrong time index takes them. It is a note \
            where that is meant, as after compaction or a request to delete records.",
        broker: "It deletes them without a copy. As a follower it then fetches the end of the log again, \
            but not a hole in the middle.",
        harmless: "Another in-sync replica leads, and holds them all.",
        next: FILL,
        remedy: Fill,
    }
    START_MISREADS_END = "start-misreads-end", Proven, Files, "a start would misread the end of a log" {
        meaning: "The broker takes the end from the last index entry and the headers after it, unverified.",
        broker: "New records get offsets that are in use, or offsets after a jump.",
        harmless: NONE,
        next: "Before any start, mend the segment with `kfsck salvage`.",
        remedy: Mend,
    }
    DAMAGE_REMAINS = "damage-remains", Tolerable, Files, "damage would outlast the start" {
        meaning: "The start neither verifies nor repairs this file.",
        broker: "It serves the file as it is. Consumers and followers stop, skip records or are given \
            aborted ones, and a wrong time index misleads retention.",
        harmless: NONE,
        next: "Run `kfsck check` on the partition, for the details and the remedy.",
    }
    REJOIN_TRUNCATES = "rejoin-truncates", Proven, Histories, "a replica would truncate its log on rejoining" {
        meaning: "The last leader's epochs do not include these offsets. It is a warning if no high \
            watermark shows that they were committed.",
        broker: "As a follower it cuts them off, and fetches the leader's records in their place.",
        harmless: "Writes with acks=1 that a deposed leader never replicated.",
        next: "Before this broker starts, save the records with `kfsck dump --isolation \
            read-committed`.",
    }
    ELECTION_TRUNCATES = "election-truncates", Proven, Election, "an empty or shorter replica can become the leader" {
        meaning: "The metadata counts this replica as in sync, or allows an unclean election, and it \
            lacks offsets that its peers have. It is a warning if no high watermark shows that they \
            were committed.",
        broker: "Once it leads, the other replicas cut their logs back to its end.",
        harmless: "Writes that a crash interrupted before they were replicated.",
        next: FILL,
        remedy: Fill,
    }
    RETENTION_DELETES = "retention-deletes", Costly, Operation, "retention would delete records after a start" {
        meaning: "The first pass of retention comes 30 seconds after a start, and counts the time for \
            which the broker was down. It is a note unless it takes most of the partition.",
        broker: "It deletes the oldest segments that exceed retention.ms or retention.bytes.",
        harmless: "The records are meant to expire.",
        next: "To keep them, lift the limit that the finding names before retention first runs.",
    }
    COMMITS_EXPIRE = "commits-expire", Costly, Operation, "committed offsets would expire after a start" {
        meaning: "The group has had no member for longer than offsets.retention.minutes. It is a note \
            if most of that time had passed while the cluster still ran.",
        broker: "Within ten minutes it deletes the offsets, unless a member has joined. The consumers \
            then start from auto.offset.reset.",
        harmless: "The group is no longer used.",
        next: "To keep them, raise offsets.retention.minutes in the server.properties of every broker \
            before the start. `kfsck describe groups --export` saves them.",
    }
    START_REMOVES_DELETED = "start-removes-deleted", Tolerable, DeletedRecords, "deleted records are still on disk, until a start" {
        meaning: "A broker renames what it deletes to .deleted or -delete, and removes it a minute \
            later. This one stopped in between.",
        broker: "It removes them for good.",
        harmless: "The records, or their topic, were meant to go.",
        next: "To keep them, run `kfsck undelete LOG_DIR --output DIR` before the start, with DIR on \
            another disk.",
    }
    DISK_NEARLY_FULL = "disk-nearly-full", Costly, Operation, "recovery may run out of disk" {
        meaning: "The broker did not stop cleanly, so it rebuilds indexes and snapshots, and there is \
            little room for them.",
        broker: "From Kafka 4.0 it takes a failed write for a corrupt segment: it empties that, and \
            deletes all later ones. Earlier releases take the log dir offline.",
        harmless: "These files are a copy, and the broker's own disk has room.",
        next: "Before the start, make room on this disk, by enlarging it or by removing files that are \
            not Kafka's.",
    }
    COORDINATOR_LOAD_FAILS = "coordinator-load-fails", Proven, Coordinator, "a coordinator could not load its partition" {
        meaning: "Damage in __consumer_offsets or __transaction_state outlasts the start. It is a \
            warning if this replica would not lead.",
        broker: "The load stops at the damage. The groups or transactional ids of this partition lose \
            their state, or are not served at all.",
        harmless: NONE,
        next: FILL,
        remedy: Fill,
    }
    METADATA_HISTORY_DIFFERS = "metadata-history-differs", Proven, Operation, "the controllers have another history than this node" {
        meaning: "A controller was formatted anew or restored from an older copy, under the same \
            cluster id.",
        broker: "It takes the controllers' word, and treats every partition that they do not know as \
            stray.",
        harmless: "The controllers' files were copied earlier than this node's, and are not the ones that will start.",
        next: "Do not start this node with these controllers. Restore the controllers' own metadata log.",
    }
    KRAFT_SNAPSHOT_MISALIGNED = "kraft-snapshot-misaligned", Likely, Files, "a KRaft snapshot ends inside a batch" {
        meaning: "A node takes a snapshot only between two batches. This one was renamed, or belongs \
            to another log.",
        broker: "It replays the whole batch after the snapshot, and so applies records twice.",
        harmless: NONE,
        next: "Find out where the snapshot came from. Run `kfsck forecast` to see whether the replay fails.",
    }
    LEADER_EPOCH_AHEAD = "leader-epoch-ahead", Likely, Files, "a log has leader epochs that the metadata does not" {
        meaning: "The partition is newer than the metadata log, or comes from another cluster.",
        broker: "New batches get a lower epoch than old ones. Followers then truncate wrongly, and \
            consumers are refused for an unknown leader epoch.",
        harmless: "The metadata log was copied earlier than the partition, and is not the one that will start.",
        next: "Restore the metadata log that belongs with the partition, or a newer one.",
    }
    MANY_PRODUCERS = "many-producers", Tolerable, Operation, "a partition has many producers that wrote once" {
        meaning: "A client makes a new idempotent producer for each send. It is a note below 100,000.",
        broker: "It keeps each in memory for producer.id.expiration.ms, a day by default, and loads them \
            all at a start. A flood of them exhausts its heap.",
        harmless: "The heap is sized for them.",
        next: "Have the client keep one producer, or lower producer.id.expiration.ms.",
    }
    MANY_INDEX_FILES = "many-index-files", Costly, Operation, "a broker has more index files than it may map by default" {
        meaning: "A broker maps each .index and .timeindex that it uses into memory. Linux allows a \
            process 65,530 maps unless vm.max_map_count is raised.",
        broker: "It dies with \"Map failed\" once it has used too many, as when it recovers them all.",
        harmless: "vm.max_map_count is higher on the broker's host.",
        next: "On the broker's host, set vm.max_map_count to at least twice the number of index files.",
    }
    RELEASE_NEWER = "release-newer", Harmless, Operation, "the release is newer than the model" {
        meaning: "The forecast is that of the newest release that this kfsck knows.",
        broker: NOTHING,
        harmless: "A start rarely changes between releases.",
        next: "Use a newer kfsck. If that is a vendor's version number, name the Apache Kafka release in it.",
    }
    START_UNKNOWN = "start-unknown", Unchecked, Paths, "the files at hand do not tell what a start would do" {
        meaning: "Something that the start depends on was unreadable, was not selected, or is beyond the \
            model. The forecast is incomplete.",
        broker: NOTHING,
        harmless: "A forecast of part of a log dir.",
        next: "Run the forecast on all log dirs of the broker, as the broker's user.",
    }
}
