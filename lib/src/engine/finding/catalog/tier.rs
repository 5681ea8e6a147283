//! The objects of tiered storage.

use super::{NO_STEP, NOTHING};

const RESTORE: &str = "If a log dir still holds these offsets, copy its partition directory now, before \
    local retention takes it. Then restore the object under its own name, from an older version or a \
    copy of the bucket. No broker uploads it again.";
const FAILS_FETCHES: &str =
    "The leader goes on choosing this segment, and fetches of its offsets fail.";

catalog! {
    REMOTE_OBJECT_MISSING = "remote-object-missing", Proven, Bucket, "a remote segment lacks an object" {
        meaning: "The segment is live, and the bucket does not have all that was uploaded for it. It is a \
            warning if another upload or a log dir among the paths holds its offsets.",
        broker: FAILS_FETCHES,
        harmless: "The bucket and the disks were copied at different times. Without __remote_log_metadata, \
            the first upload of a partition may be half deleted, which is then a warning.",
        next: RESTORE,
    }
    REMOTE_OBJECT_DAMAGED = "remote-object-damaged", Proven, Bucket, "an object of a remote segment is cut or altered" {
        meaning: "Its size, its content or its manifest contradicts the rest of the upload, or what \
            __remote_log_metadata records. Damaged batches have the codes that they have on a disk. It is a \
            warning if another upload or a log dir among the paths holds its offsets.",
        broker: "The leader goes on choosing this segment. Fetches of its offsets fail, or skip records, or \
            give aborted ones.",
        harmless: "None.",
        next: RESTORE,
    }
    REMOTE_OFFSETS_MISSING = "remote-offsets-missing", Proven, Bucket, "no remote segment holds offsets that are not local" {
        meaning: "They lie between the log start and the first local segment, or between two uploads. It is \
            a warning if a log dir among the paths holds them.",
        broker: "A fetch of them is out of range, and the consumer resets its position.",
        harmless: "The bucket was copied before the disks.",
        next: RESTORE,
    }
    REMOTE_CONTENT_DIFFERS = "remote-content-differs", Proven, Bucket, "two copies of an offset differ in one leader epoch" {
        meaning: "An upload overlaps another or a local log, and their batches differ under valid checksums.",
        broker: "Consumers get one version or the other, as leaders change and local segments expire.",
        harmless: "None.",
        next: "Keep both copies. `kfsck compare` on all log dirs and the bucket says which the others side with.",
    }
    REMOTE_ORPHANS = "remote-orphans", Harmless, Bucket, "objects that no broker will read or delete" {
        meaning: "__remote_log_metadata has no record of their segments, or has them as deleted. They cost \
            money, and lose nothing.",
        broker: NOTHING,
        harmless: "A topic was deleted while it had no leader, or the bucket was copied before the disks.",
        next: "Leave them, unless the cost matters. They can be the last copy of a deleted topic, and a \
            bucket can serve several clusters.",
    }
    REMOTE_METADATA_MISSING = "remote-metadata-missing", Harmless, Paths, "nothing says which uploads are live" {
        meaning: "No log dir among the paths has __remote_log_metadata for this partition, so every whole \
            upload is taken to be live. Uploads that are gone from either end do not show, nor do orphans. \
            Without a replica, records below the log start can be read again.",
        broker: NOTHING,
        harmless: "A bucket was named alone, or with a broker that lacks that part of the topic.",
        next: NO_STEP,
    }
    REMOTE_UNREADABLE = "remote-unreadable", Unchecked, Bucket, "remote segments could not be read" {
        meaning: "They are encrypted and no key opens them, or the store did not give them. Their names and \
            sizes were checked as far as they could be. They may be sound, and the run is incomplete.",
        broker: NOTHING,
        harmless: "An encrypted tier, an archive storage class or a store that throttles.",
        next: "Remove that cause, and run again. The records may well be sound.",
    }
}
