//! The metadata log, the root of a log dir, and files that are not live data.

use super::{NO_STEP, NONE};

catalog! {
    KRAFT_SNAPSHOT_INCOMPLETE = "kraft-snapshot-incomplete", Proven, Files, "a KRaft snapshot has no footer" {
        meaning: "The file ends at a batch boundary before its last record. In a snapshot that is not \
            the newest it is a warning, as is any damage there.",
        broker: "It loads the newest snapshot as it is, and so forgets metadata.",
        harmless: NONE,
        next: "Run `kfsck salvage`. It leaves the file out if an older snapshot and the log hold \
            all of it, and otherwise says how to rebuild the node.",
        remedy: Mend,
    }
    KRAFT_SNAPSHOT_MISSING = "kraft-snapshot-missing", Proven, Files, "no snapshot covers the start of the metadata log" {
        meaning: "The metadata log starts above 0, and no snapshot holds what came before.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "Restore __cluster_metadata-0 from a backup. A node can fetch it again only while the \
            other voters have a leader without it, so never take it from a sole voter.",
        remedy: FetchMetadata,
    }
    QUORUM_STATE_MALFORMED = "quorum-state-malformed", Proven, Files, "quorum-state is malformed" {
        meaning: "The file is not a JSON object with a data_version.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "A node starts without the file, and forgets its last vote. Move it aside only on a \
            sole voter, or while the other voters have a leader without this node.",
        remedy: ForgetVote,
    }
    CHECKPOINT_MALFORMED = "checkpoint-malformed", Proven, Files, "an offset checkpoint is malformed" {
        meaning: "One of the four checkpoints in the root does not follow its layout. The partitions \
            are checked without it.",
        broker: "It takes the log dir offline. If only a number is unreadable, it ignores the whole \
            file, stops its cleaner or serves no partition, depending on the file.",
        harmless: NONE,
        next: "Let `kfsck salvage` rebuild the file. Do not just remove it: a crash is then \
            followed by a full recovery, or deleted records come back.",
        remedy: Mend,
    }
    META_PROPERTIES_MALFORMED = "meta-properties-malformed", Proven, Files, "meta.properties is malformed" {
        meaning: "The file does not name the node and its cluster.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "Restore the file from a backup. Formatting the directory anew gives it another identity.",
    }
    FILE_NAME_INVALID = "file-name-invalid", Proven, Loading, "a file has a segment's ending but no offset" {
        meaning: "A name in a partition directory ends like one of Kafka's and does not start with a \
            number, as the ._ files of macOS do.",
        broker: "The start aborts, with an error that names no file.",
        harmless: NONE,
        next: "Move the file out of the partition directory.",
        remedy: MoveAside,
    }
    FOREIGN_DIRECTORY = "foreign-directory", Proven, Files, "a log dir holds a directory that is no partition" {
        meaning: "Its name is not TOPIC-NUMBER. lost+found is the usual one.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "Move the directory away, or point log.dirs at a folder below the mount point.",
        remedy: MoveAside,
    }
    FOREIGN_FILE = "foreign-file", Harmless, Files, "a file is not Kafka's" {
        meaning: "Neither its name nor its content is recognised. It is not checked.",
        broker: "It ignores the file.",
        harmless: "Always.",
        next: NO_STEP,
    }
    SEGMENT_COPY = "segment-copy", Harmless, Files, "a file under another name is a segment" {
        meaning: "It is recognised by its content and checked by itself, without indexes or neighbours.",
        broker: "It does not serve the file.",
        harmless: "Always.",
        next: NO_STEP,
    }
    LEFTOVER_FILES = "leftover-files", Harmless, Files, "files await deletion or replacement" {
        meaning: "Files ending in .deleted, .cleaned, .tmp or .part are not live data, and are checked \
            only when named. A .log.swap is checked.",
        broker: "The next start deletes them, and puts finished .swap files in place.",
        harmless: "Retention, compaction or a snapshot was under way.",
        next: "Nothing needs to be done. A .deleted segment is intact, and `kfsck salvage` fills \
            holes from it.",
    }
    DELETED_DATA = "deleted-data", Harmless, DeletedRecords, "deleted or stray records are still on disk" {
        meaning: "They are in .deleted segments, or in a -delete or -stray directory. No consumer gets \
            them, and `dump` and `search` pass them over unless they are named.",
        broker: "It removes deleted files a minute later, or at its next start. It keeps a -stray directory.",
        harmless: "They were meant to go.",
        next: "To get them back, run `kfsck undelete LOG_DIR --output DIR`, with DIR on another disk.",
    }
    INACTIVE_PARTITION = "inactive-partition", Harmless, Files, "a partition directory is not served" {
        meaning: "It ends in -delete, -future or -stray. Damage to the data of a -delete directory is a \
            warning at most.",
        broker: "It removes a -delete directory, goes on filling a -future one, and keeps a -stray one.",
        harmless: "A deleted topic, a move between log dirs, or a reassignment.",
        next: "If a -stray directory holds data that should be served, keep it, and find out why the \
            metadata does not assign it here.",
    }
    UNCLEAN_SHUTDOWN = "unclean-shutdown", Harmless, Files, "the broker did not stop cleanly" {
        meaning: "There is no .kafka_cleanshutdown. The broker was killed, or is running.",
        broker: "The next start recovers each partition from its recovery point on.",
        harmless: "A running broker, or a copy of one.",
        next: "If no error is reported, nothing needs to be done.",
    }
}
