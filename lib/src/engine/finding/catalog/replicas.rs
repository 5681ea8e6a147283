//! How the copies of a partition differ.

use super::{NO_STEP, NONE, NOTHING};

const UNNOTICED: &str = "Nothing: brokers never compare what they already hold. Consumers get \
    either version, depending on which replica leads.";
const REPLACE: &str = "This replica has to be fetched again from the copy to trust. That is safe \
    only while its broker is stopped and out of the ISR, and the other copy's broker runs as the \
    leader. `kfsck compare` on the whole log dirs of the brokers prints the step.";

catalog! {
    CONTENT_DIFFERS = "content-differs", Proven, Files, "copies hold different records at the same offsets" {
        meaning: "Every checksum holds, so `check` cannot see it. Memory went bad before a checksum \
            was computed, the cleaner rewrote a damaged batch, or a file was edited. A majority names \
            the odd copy, but only within one leader epoch.",
        broker: UNNOTICED,
        harmless: NONE,
        next: REPLACE,
        remedy: Replace,
    }
    EPOCH_DIFFERS = "epoch-differs", Proven, Files, "copies stamp the same batches with different leader epochs" {
        meaning: "The records agree. The epoch lies outside the checksum, so damage to it passes.",
        broker: "A recovery rebuilds the epoch checkpoint from it, and may then truncate at the wrong \
            offset.",
        harmless: NONE,
        next: REPLACE,
        remedy: Replace,
    }
    RECORDS_MISSING = "records-missing", Proven, Files, "a copy lacks records that compaction cannot explain" {
        meaning: "Another copy holds records inside the range that this one covers. It is a warning \
            when nothing tells whether the topic is compacted, and later records have the same keys.",
        broker: "It serves the log with the gap, and never fetches the records again.",
        harmless: "Compaction, when partition directories are compared without their log dirs.",
        next: REPLACE,
        remedy: Replace,
    }
    UNCLEAN_ELECTION = "unclean-election", Proven, Histories, "a new leader was elected without committed records" {
        meaning: "A copy holds offsets below its high watermark that a later leader epoch does not \
            have. If the new leader wrote too, both histories hold committed records and neither is \
            right.",
        broker: "When the old replica rejoins, it deletes its records from the fork on.",
        harmless: NONE,
        next: "Before its broker starts, save the old history's records with `kfsck dump \
            --isolation read-committed`.",
    }
    UNCOMMITTED_TAIL = "uncommitted-tail", Tolerable, Histories, "a deposed leader holds records that were never committed" {
        meaning: "They lie above its high watermark, and a later leader went on without them. Producers \
            with acks=1 were told that they were written.",
        broker: "When the replica rejoins, it deletes them.",
        harmless: "Any leader that dies while it is being written to.",
        next: "To keep them, save them with `kfsck dump --isolation read-committed` before the \
            broker starts.",
    }
    HISTORIES_UNDECIDED = "histories-undecided", Unchecked, Histories, "histories fork, and no high watermark is at hand" {
        meaning: "It is an unclean election or an uncommitted tail. The run is incomplete.",
        broker: "When the replica with the older epoch rejoins, it deletes its records from the fork on.",
        harmless: "The older records were never committed.",
        next: "Compare the partitions inside their log dirs, beside replication-offset-checkpoint.",
    }
    TOMBSTONE_LOST = "tombstone-lost", Proven, Files, "a copy still serves keys that were deleted" {
        meaning: "The replica was away for longer than delete.retention.ms, and the tombstones were \
            cleaned away before it fetched them. It is a warning on a copy that is still behind.",
        broker: UNNOTICED,
        harmless: "A backup that is older than the deletions, for the warning.",
        next: REPLACE,
        remedy: Replace,
    }
    MARKER_LOST = "marker-lost", Proven, Files, "a copy lacks the marker that ended a transaction" {
        meaning: "The marker was cleaned away before the replica fetched it. The producer's next marker \
            decides the transaction in its place, or it stays open for ever.",
        broker: "It serves aborted records as committed, hides committed ones, or holds read_committed \
            consumers back.",
        harmless: NONE,
        next: REPLACE,
        remedy: Replace,
    }
    OTHER_TOPIC = "other-topic", Proven, Files, "copies belong to different topics of the same name" {
        meaning: "Their topic ids differ, or they have none and come from different clusters. Their \
            offsets have nothing to do with one another.",
        broker: "It sets a directory with a stale topic id aside, and fetches the current topic.",
        harmless: "The topic was deleted and created again while a broker was down, or since a backup.",
        next: "Make sure that the paths come from one cluster. Save the old topic's records with \
            `kfsck dump` if they are still wanted.",
    }
    REPLICA_LAGS = "replica-lags", Proven, Files, "a copy ends earlier than another" {
        meaning: "It is a plain prefix of the longer copy. It is a note, unless `Compare::strict` is given and \
            the offsets may have been committed.",
        broker: "A follower fetches the rest. Electing it first would lose them.",
        harmless: "A follower that is behind, or copies taken at different times.",
        next: "Let the replica catch up, or take the backup again.",
    }
    REPLICA_STARTS_LATER = "replica-starts-later", Proven, Files, "a copy starts later than another" {
        meaning: "It is a note, and `Compare::strict` makes it an error. First segments that no broker \
            deleted are `segment-missing` too.",
        broker: "Followers take over their leader's log start, and delete the segments below it.",
        harmless: "Each replica applies retention and tiering by itself.",
        next: "If this copy is a backup, copy the first segments again.",
    }
    REPLICA_MISSING = "replica-missing", Proven, Files, "a log dir lacks a partition that another has" {
        meaning: "It is reported only under `Compare::strict`.",
        broker: "It creates the partition empty if it is assigned to it.",
        harmless: "Brokers hold different partitions unless every topic is on every broker.",
        next: "If this log dir is a backup, copy the partition again.",
    }
    BYTES_DIFFER = "bytes-differ", Harmless, Files, "copies hold the same records in different bytes" {
        meaning: "The batches were compressed or framed differently, on a topic that is not compacted.",
        broker: NOTHING,
        harmless: "A tool rewrote the copy.",
        next: NO_STEP,
    }
    FILES_NEEDED = "files-needed", Unchecked, Paths, "manifests differ, and only the files can tell why" {
        meaning: "Each replica compacts by itself, so digests of a compacted log differ whether or not \
            the records agree. The run is incomplete.",
        broker: NOTHING,
        harmless: "Compaction.",
        next: "Bring the copies of this partition to one host, and compare the directories.",
    }
    EDGE_NOT_COMPARED = "edge-not-compared", Harmless, Paths, "a copy starts or ends inside a manifest's range" {
        meaning: "The part of that one range that both copies hold has no digest of its own. Its \
            checksums were verified when the manifest was made, and its leader epochs agree.",
        broker: NOTHING,
        harmless: "Retention, or a lag of more than the batches that a manifest lists singly.",
        next: "Compare the directories if these offsets matter.",
    }
}
