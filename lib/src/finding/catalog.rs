//! The one catalogue of findings. It feeds the reports, `kfsck explain` and `docs/findings.md`.

use super::Severity;
use super::code::{Code, Explanation};

macro_rules! catalog {
    ($($id:ident = $name:literal, $severity:ident, $title:literal {
        meaning: $meaning:expr, broker: $broker:expr, harmless: $harmless:expr, next: $next:expr,
    })*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(super) enum Id { $($id),* }

        pub(super) const ALL: &[Code] = &[$(Code::$id),*];

        impl Code {
            $(#[doc = concat!("`", $name, "`: ", $title, ".")]
            pub const $id: Code = Code(Id::$id);)*
        }

        impl Id {
            pub(super) fn explanation(self) -> &'static Explanation {
                match self {$(Id::$id => &Explanation {
                    name: $name,
                    severity: Severity::$severity,
                    title: $title,
                    meaning: $meaning,
                    broker: $broker,
                    harmless: $harmless,
                    next: $next,
                }),*}
            }
        }
    };
}

const NONE: &str = "None.";
const NOTHING: &str = "Nothing.";
const NO_STEP: &str = "Nothing needs to be done.";
const CUTS_THE_LOG: &str = "Consumers and followers stop at this batch. A start that recovers the \
    segment cuts it here and deletes every later segment.";
const UNFLUSHED: &str = "A crash can leave this at the very end of a log, above the recovery point. \
    It is then a warning.";
const REBUILT: &str = "After a crash, the indexes from the recovery point on are rebuilt. It is then \
    a warning.";
const REFETCH: &str = "Keep a copy of the partition directory. If another replica is intact and in \
    sync, stop this broker and move the directory away, so that it is fetched again. If this is the \
    only copy, save its records with `kfsck dump` before any start.";
const REBUILD_INDEXES: &str = "Stop the broker and delete the segment's .index file: the next start \
    rebuilds all its indexes. Do so only while the .log has no error, since a rebuild cuts a segment \
    at its first bad batch.";

catalog! {
    BATCH_CRC_MISMATCH = "batch-crc-mismatch", Error, "a batch fails its checksum" {
        meaning: "The bytes of one batch changed after it was written. When a single flipped bit \
            explains the checksum, the finding names it, which points at memory or a disk.",
        broker: CUTS_THE_LOG,
        harmless: UNFLUSHED,
        next: REFETCH,
    }
    BATCH_LENGTH_WRONG = "batch-length-wrong", Error, "a batch's length field is wrong" {
        meaning: "The checksum holds up to the next batch, so the records are intact, but the length \
            leads somewhere else.",
        broker: "Consumers stop here, or silently skip the rest of the segment. A start that recovers \
            the segment cuts it here and deletes every later segment.",
        harmless: NONE,
        next: REFETCH,
    }
    BATCH_MAGIC_WRONG = "batch-magic-wrong", Error, "a batch's format byte is wrong" {
        meaning: "The v2 checksum holds, so the records are intact, but the byte that names the format \
            does not say 2.",
        broker: "Consumers and followers stop at this batch. If the byte reads as an older format, \
            recovery also cuts the log here.",
        harmless: NONE,
        next: REFETCH,
    }
    BATCH_OFFSET_WRONG = "batch-offset-wrong", Error, "batches carry the wrong offsets" {
        meaning: "The base offset lies outside the checksum. These batches pass it, but their offsets \
            do not fit between their neighbours.",
        broker: "It serves the records at the wrong offsets, and consumers drop the records that then \
            seem old. Recovery can empty the segment, or abort the start.",
        harmless: NONE,
        next: REFETCH,
    }
    BATCH_EPOCH_WRONG = "batch-epoch-wrong", Error, "batches carry the wrong leader epoch" {
        meaning: "The leader epoch lies outside the checksum. These batches pass it, but their epoch \
            contradicts their neighbours or the epoch checkpoint.",
        broker: "Recovery copies the wrong epoch into the checkpoint and loses the history after it. \
            Replicas may then be truncated at the wrong offset.",
        harmless: NONE,
        next: REFETCH,
    }
    BATCH_UNDECODABLE = "batch-undecodable", Error, "a batch's content is malformed" {
        meaning: "The checksum holds, but the compressed stream, the records or the record count are \
            malformed. A faulty client wrote it so, or the cleaner put a new checksum on damage.",
        broker: "It notices nothing. Consumers stop at this batch, and the cleaner gives the partition up.",
        harmless: NONE,
        next: "Check the other replicas: if they hold the same bytes, move the consumer groups past \
            these offsets. If not, replace this replica.",
    }
    ZEROED_RANGE = "zeroed-range", Error, "zeros stand where batches should" {
        meaning: "Part of a segment reads as zeros, as after a lost write or a file system repair.",
        broker: CUTS_THE_LOG,
        harmless: UNFLUSHED,
        next: REFETCH,
    }
    GARBAGE_RANGE = "garbage-range", Error, "bytes of a segment are no batches of this log" {
        meaning: "Bytes were overwritten, inserted or removed, or came from another place. Index \
            entries that this shifted are part of the finding.",
        broker: CUTS_THE_LOG,
        harmless: UNFLUSHED,
        next: REFETCH,
    }
    TORN_TAIL = "torn-tail", Error, "a segment ends inside a batch" {
        meaning: "The last batch of the file is incomplete.",
        broker: "After a crash it cuts the fragment off. After a clean stop it appends behind the \
            fragment, which then fails its checksum.",
        harmless: UNFLUSHED,
        next: REFETCH,
    }
    ZERO_TAIL = "zero-tail", Error, "zeros follow the last batch of a finished segment" {
        meaning: "A broker trims a preallocated segment when it rolls or stops cleanly. No offset is \
            known to be missing.",
        broker: "In the last segment, the start aborts and the next one cuts the zeros off. In an \
            earlier one, consumers stop there, and recovery deletes every later segment.",
        harmless: "A copy of a running broker was laid over a directory with a clean-shutdown marker.",
        next: "Stop the broker, keep a copy, and truncate the file at the first of these bytes.",
    }
    RECORD_OFFSETS_ODD = "record-offsets-odd", Note, "records are numbered oddly inside a batch" {
        meaning: "Under a valid checksum, record offsets fall, repeat or leave the batch's range.",
        broker: "It accepts this from a producer. Consumers may skip the records that seem old.",
        harmless: "A fault in the producing client. The disk is sound.",
        next: "Upgrade the client that wrote these batches.",
    }

    SEGMENT_TRUNCATED = "segment-truncated", Error, "a segment ends too early" {
        meaning: "The file ends at a batch boundary, but its indexes, a producer snapshot or the \
            recovery point show that it held more.",
        broker: "It notices nothing. Consumers skip the offsets, and at the end of a log they are reused.",
        harmless: "Files or checkpoints that were copied at different times from a running broker.",
        next: REFETCH,
    }
    SEGMENT_MISSING = "segment-missing", Error, "a segment is gone" {
        meaning: "Indexes, producer snapshots or the recovery point tell of offsets that no .log holds. \
            It is a warning when they only suggest so.",
        broker: "It notices nothing, and consumers silently skip the offsets.",
        harmless: "Compaction, on a follower whose own cleaner has not run yet.",
        next: REFETCH,
    }
    OFFSETS_MISSING = "offsets-missing", Error, "whole batches are gone from inside a segment" {
        meaning: "Offsets jump, and the indexes or producer snapshots still know the batches between. \
            It is a warning when the files only suggest so.",
        broker: "It notices nothing, and consumers silently skip the offsets.",
        harmless: "Compaction, on a follower whose own cleaner has not run yet.",
        next: REFETCH,
    }
    OFFSET_GAP = "offset-gap", Note, "offsets have gaps" {
        meaning: "Some offsets have no batch, and no other file says that they should.",
        broker: "Consumers pass over gaps.",
        harmless: "Compaction, now or under an earlier policy, here or on the leader.",
        next: "If this topic was never compacted, look for these offsets on another replica.",
    }
    SEGMENT_OVERLAP = "segment-overlap", Error, "two segments claim the same offsets" {
        meaning: "A segment's name is an offset that the segment before it still holds.",
        broker: "It notices nothing. Which of the two a consumer is served depends on where it fetches.",
        harmless: NONE,
        next: "Find out with `kfsck dump --batches` which file does not belong, and move it away while \
            the broker is stopped.",
    }
    SEGMENT_NAME_MISMATCH = "segment-name-mismatch", Error, "a segment starts below its name" {
        meaning: "The file holds offsets below the one in its name, so it was renamed or replaced.",
        broker: "Fetches for those offsets never reach this file. Recovery aborts the start.",
        harmless: NONE,
        next: "Stop the broker, give the file the name of its first offset, and delete its indexes.",
    }
    SEGMENT_OFFSET_OVERFLOW = "segment-offset-overflow", Warning, "a segment spans too many offsets" {
        meaning: "Offsets lie more than 2^31-1 above the file's name, which an index cannot express. \
            The cleaner of old releases wrote such segments. The data is sound.",
        broker: "From Kafka 2.0 it splits the segment when it recovers or cleans it.",
        harmless: "Always.",
        next: "Let a broker of Kafka 2.0 or later load the partition.",
    }
    SEGMENT_TOO_LARGE = "segment-too-large", Error, "a segment is 2 GiB or more" {
        meaning: "Kafka addresses a segment with 31 bits and never writes a larger one.",
        broker: "The start aborts.",
        harmless: NONE,
        next: REFETCH,
    }
    SWAP_LOSES_DATA = "swap-loses-data", Error, "a .swap file would replace more than it holds" {
        meaning: "A finished replacement is damaged, or is merely the first part of a segment in a \
            partition that shows no compaction.",
        broker: "The next start deletes the segment and puts the .swap file in its place, unchecked.",
        harmless: NONE,
        next: "While the broker is stopped, move the .swap files away. The segment beside them is intact \
            unless it has a finding of its own.",
    }

    INDEX_MISSING = "index-missing", Warning, "a segment has no .index" {
        meaning: "The segment holds data and has no offset index.",
        broker: "The next start recovers this segment and rebuilds its indexes. If the segment is \
            damaged, that cuts it at the first bad batch.",
        harmless: "A copy that left out the large preallocated files.",
        next: "If the .log has no error, start the broker. If it has, deal with that first.",
    }
    INDEX_CORRUPT = "index-corrupt", Error, "an .index is malformed" {
        meaning: "Its entries do not rise, or its size is no multiple of an entry.",
        broker: "It uses the file as it is, so fetches can silently skip records.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
    }
    INDEX_MISMATCH = "index-mismatch", Error, "an .index contradicts its log" {
        meaning: "Entries point into the middle of a batch, past their own offset or past the end.",
        broker: "It uses the file as it is, so fetches can silently skip records. In the last segment, \
            the log's end can be misread and offsets reused.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
    }
    INDEX_PADDED = "index-padded", Warning, "a finished .index is padded with zeros" {
        meaning: "A broker trims its indexes when a segment rolls and at a clean stop.",
        broker: "It uses the file as it is, and lookups become slow.",
        harmless: "A copy of a running broker was laid over a stopped one.",
        next: REBUILD_INDEXES,
    }
    INDEX_ORPHAN = "index-orphan", Warning, "an index has no .log" {
        meaning: "The segment that this index belongs to is gone, and its offsets are not known to be \
            missing from the log.",
        broker: "The next start deletes the index.",
        harmless: "A crash while retention was deleting the segment.",
        next: "If the .log should exist, take it from another replica or a backup.",
    }
    INDEX_UNVERIFIED = "index-unverified", Note, "an index was checked without its log" {
        meaning: "With no .log beside it, only the order and the size of its entries can be checked.",
        broker: NOTHING,
        harmless: "The file was copied alone.",
        next: "Put the .log beside it to have every entry verified.",
    }
    INDEX_STALE_ENTRIES = "index-stale-entries", Note, "an active index holds stale entries" {
        meaning: "An index that was never trimmed has entries that the log does not bear out.",
        broker: "It ignores them while it runs, and rebuilds the index after a crash.",
        harmless: "Truncation leaves old entries in place, and a running broker adds new ones.",
        next: NO_STEP,
    }
    TIMEINDEX_MISSING = "timeindex-missing", Warning, "a segment has no .timeindex" {
        meaning: "The segment holds timestamped data and has no time index.",
        broker: "It creates an empty one. Retention and lookups by time then go by the modification \
            time of the .log.",
        harmless: "A copy that left out the large preallocated files.",
        next: REBUILD_INDEXES,
    }
    TIMEINDEX_EMPTY = "timeindex-empty", Note, "a finished segment's .timeindex is empty" {
        meaning: "The segment holds timestamped data, and its time index has no entry.",
        broker: "Retention and lookups by time go by the modification time of the .log.",
        harmless: "The file was missing once, and a broker created it anew.",
        next: NO_STEP,
    }
    TIMEINDEX_CORRUPT = "timeindex-corrupt", Error, "a .timeindex is malformed" {
        meaning: "Its entries do not rise, or its size is no multiple of an entry.",
        broker: "It trusts the last entry for retention, and the others for lookups by time.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
    }
    TIMEINDEX_MISMATCH = "timeindex-mismatch", Error, "a .timeindex contradicts its log" {
        meaning: "Entries name times that their batches do not have, or the last one is not the \
            segment's largest time.",
        broker: "It trusts the last entry for retention, so data can expire early or never. Lookups by \
            time give wrong offsets.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
    }
    TIMEINDEX_PADDED = "timeindex-padded", Error, "a finished .timeindex ends in zeros" {
        meaning: "Its last entry reads as the year 1970. On the last segment it is a warning.",
        broker: "Retention by time deletes the segment as soon as no unexpired one precedes it.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
    }
    TXNINDEX_CORRUPT = "txnindex-corrupt", Error, "a .txnindex is malformed" {
        meaning: "An entry is cut short, has an unknown version, or has impossible offsets.",
        broker: "An unknown version aborts the start. Otherwise read_committed consumers can be given \
            aborted records.",
        harmless: REBUILT,
        next: "Stop the broker and delete this file and the segment's .index: the next start rebuilds \
            both. Do so only while the .log has no error.",
    }
    TXNINDEX_INCOMPLETE = "txnindex-incomplete", Error, "aborted transactions are not indexed" {
        meaning: "The log holds an aborted transaction that the .txnindex lacks, or the file is missing.",
        broker: "It notices nothing, and read_committed consumers are given the aborted records.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
    }
    TXNINDEX_MISMATCH = "txnindex-mismatch", Error, "a .txnindex contradicts its log" {
        meaning: "An entry names no abort marker of its producer, or the wrong first offset.",
        broker: "read_committed consumers are given aborted records, or miss committed ones.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
    }
    OPEN_TRANSACTION = "open-transaction", Note, "a transaction has no marker yet" {
        meaning: "A producer has written transactional records, and neither a commit nor an abort follows.",
        broker: "It gives read_committed consumers nothing from the transaction's first offset on, until \
            the coordinator ends it.",
        harmless: "The transaction was in flight when the files were last written.",
        next: "Nothing needs to be done: the coordinator aborts it when it times out.",
    }
    PREALLOCATED = "preallocated", Note, "the active segment's files are preallocated" {
        meaning: "The last segment or its indexes end in zeros that a broker has not trimmed yet.",
        broker: "It trims them when the segment rolls, and after a crash.",
        harmless: "A running or killed broker, a directory set aside, or the metadata log of Kafka 4.4.",
        next: NO_STEP,
    }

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
        next: "If the log has no error, remove .kafka_cleanshutdown before the start, so that the state \
            is replayed.",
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
        next: "Copy the file from another replica, or move it away: a broker starts without it.",
    }
    EPOCH_CHECKPOINT_MISMATCH = "epoch-checkpoint-mismatch", Warning, "leader-epoch-checkpoint contradicts its log" {
        meaning: "Its rows do not rise, or they give batches another epoch than the batches carry.",
        broker: "It notices nothing. After a change of leader, replicas can be truncated at the wrong offset.",
        harmless: "After a crash the newest rows can be missing. It is then a note.",
        next: "Copy the file from another replica, or correct it from `kfsck dump --batches`.",
    }
    EPOCH_CHECKPOINT_MISSING = "epoch-checkpoint-missing", Warning, "a partition has no leader-epoch-checkpoint" {
        meaning: "The batches carry leader epochs, and the file that lists them is absent.",
        broker: "It creates an empty one, and cannot tell followers where the old epochs end.",
        harmless: "A crash, or a partial copy. It is then a note.",
        next: "Copy the file from another replica.",
    }
    PARTITION_METADATA_MALFORMED = "partition-metadata-malformed", Error, "partition.metadata is malformed" {
        meaning: "The file does not hold a version and a topic id.",
        broker: "It aborts the start, or takes the whole log dir offline.",
        harmless: NONE,
        next: "Copy the file from another partition or replica of the same topic. Do not delete it.",
    }
    PARTITION_METADATA_MISSING = "partition-metadata-missing", Error, "a KRaft partition has no partition.metadata" {
        meaning: "The directory holds data, and nothing says which topic id it belongs to.",
        broker: "It renames the directory to -stray and serves the partition empty.",
        harmless: "A crash before the first append. The log is then empty, and there is no finding.",
        next: "Before any start, copy the file from another partition or replica of the same topic.",
    }

    KRAFT_SNAPSHOT_INCOMPLETE = "kraft-snapshot-incomplete", Error, "a KRaft snapshot has no footer" {
        meaning: "The file ends at a batch boundary before its last record. In a snapshot that is not \
            the newest it is a warning, as is any damage there.",
        broker: "It loads the newest snapshot as it is, and so forgets metadata.",
        harmless: NONE,
        next: "Move the file away if an older snapshot and the log after it exist. Otherwise let the \
            node fetch its metadata again from a healthy quorum.",
    }
    KRAFT_SNAPSHOT_MISSING = "kraft-snapshot-missing", Error, "no snapshot covers the start of the metadata log" {
        meaning: "The metadata log starts above 0, and no snapshot holds what came before.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "Restore the snapshot, or let the node fetch its metadata again from a healthy quorum.",
    }
    QUORUM_STATE_MALFORMED = "quorum-state-malformed", Error, "quorum-state is malformed" {
        meaning: "The file is not a JSON object with a data_version.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "Move the file away while the node is stopped. It forgets its last vote, and starts.",
    }
    CHECKPOINT_MALFORMED = "checkpoint-malformed", Error, "an offset checkpoint is malformed" {
        meaning: "One of the four checkpoints in the root does not follow its layout. The partitions \
            are checked without it.",
        broker: "It takes the log dir offline. If only a number is unreadable, it ignores the whole \
            file, stops its cleaner or serves no partition, depending on the file.",
        harmless: NONE,
        next: "Correct the line, or move the file away. Without the recovery points a crash is followed \
            by a full recovery, and without the log starts deleted records come back.",
    }
    META_PROPERTIES_MALFORMED = "meta-properties-malformed", Error, "meta.properties is malformed" {
        meaning: "The file does not name the node and its cluster.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "Restore the file from a backup. Formatting the directory anew gives it another identity.",
    }

    FILE_NAME_INVALID = "file-name-invalid", Error, "a file has a segment's ending but no offset" {
        meaning: "A name in a partition directory ends like one of Kafka's and does not start with a \
            number, as the ._ files of macOS do.",
        broker: "The start aborts, with an error that names no file.",
        harmless: NONE,
        next: "Move the file out of the partition directory.",
    }
    FOREIGN_DIRECTORY = "foreign-directory", Error, "a log dir holds a directory that is no partition" {
        meaning: "Its name is not TOPIC-NUMBER. lost+found is the usual one.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "Move the directory away, or point log.dirs at a folder below the mount point.",
    }
    FOREIGN_FILE = "foreign-file", Note, "a file is not Kafka's" {
        meaning: "Neither its name nor its content is recognised. It is not checked.",
        broker: "It ignores the file.",
        harmless: "Always.",
        next: NO_STEP,
    }
    SEGMENT_COPY = "segment-copy", Note, "a file under another name is a segment" {
        meaning: "It is recognised by its content and checked by itself, without indexes or neighbours.",
        broker: "It does not serve the file.",
        harmless: "Always.",
        next: NO_STEP,
    }
    LEFTOVER_FILES = "leftover-files", Note, "files await deletion or replacement" {
        meaning: "Files ending in .deleted, .cleaned, .tmp or .part are not live data, and are checked \
            only when named. A .log.swap is checked.",
        broker: "The next start deletes them, and puts finished .swap files in place.",
        harmless: "Retention, compaction or a snapshot was under way.",
        next: "Nothing needs to be done. A .deleted segment is intact, and can fill a hole.",
    }
    INACTIVE_PARTITION = "inactive-partition", Note, "a partition directory is not served" {
        meaning: "It ends in -delete, -future or -stray. Damage to the data of a -delete directory is a \
            warning at most.",
        broker: "It removes a -delete directory, goes on filling a -future one, and keeps a -stray one.",
        harmless: "A deleted topic, a move between log dirs, or a reassignment.",
        next: "If a -stray directory holds data that should be served, keep it, and find out why the \
            metadata does not assign it here.",
    }
    UNCLEAN_SHUTDOWN = "unclean-shutdown", Note, "the broker did not stop cleanly" {
        meaning: "There is no .kafka_cleanshutdown. The broker was killed, or is running.",
        broker: "The next start recovers each partition from its recovery point on.",
        harmless: "A running broker, or a copy of one.",
        next: "If no error is reported, nothing needs to be done.",
    }

    UNREADABLE = "unreadable", Warning, "something could not be read" {
        meaning: "The operating system refused, or the file shrank. The bytes may be sound, and the run \
            is incomplete.",
        broker: "If it cannot read them either, it takes the log dir offline.",
        harmless: "kfsck runs as a user who may not read the file, or a running broker removed it.",
        next: "Run again as the broker's user. After an I/O error, copy the disk before anything else.",
    }
    LIMIT_REACHED = "limit-reached", Warning, "a batch is too large to check" {
        meaning: "Stored or decompressed, it exceeds the memory limit. The run is incomplete.",
        broker: NOTHING,
        harmless: "A topic with very large batches.",
        next: "Raise --max-batch-bytes or --max-expanded-bytes and run again.",
    }
    UNSUPPORTED_FORMAT = "unsupported-format", Warning, "a format is newer than this tool" {
        meaning: "A version or codec is unknown to this build. The run is incomplete.",
        broker: "A release that does not know it either cannot read it, and neither can its consumers.",
        harmless: "A later Kafka release, or a vendor's build.",
        next: "Use a newer kfsck. If no broker of yours writes such a format, treat it as damage.",
    }
}
