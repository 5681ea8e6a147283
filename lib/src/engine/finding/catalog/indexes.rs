//! The three indexes.

use super::{NO_STEP, NOTHING, REBUILD_INDEXES, REBUILT};

catalog! {
    INDEX_MISSING = "index-missing", Tolerable, Files, "a segment has no .index" {
        meaning: "The segment holds data and has no offset index.",
        broker: "The next start recovers this segment and rebuilds its indexes. If the segment is \
            damaged, that cuts it at the first bad batch.",
        harmless: "A copy that left out the large preallocated files.",
        next: "Let `kfsck salvage` rebuild the index. A start does so too, which is safe only if \
            the partition has no error.",
        remedy: Mend,
    }
    INDEX_CORRUPT = "index-corrupt", Proven, Files, "an .index is malformed" {
        meaning: "Its entries do not rise, or its size is no multiple of an entry.",
        broker: "It uses the file as it is, so fetches can silently skip records.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
        remedy: Mend,
    }
    INDEX_MISMATCH = "index-mismatch", Proven, Files, "an .index contradicts its log" {
        meaning: "Entries point into the middle of a batch, past their own offset or past the end.",
        broker: "It uses the file as it is, so fetches can silently skip records. In the last segment, \
            the log's end can be misread and offsets reused.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
        remedy: Mend,
    }
    INDEX_PADDED = "index-padded", Tolerable, Files, "a finished .index is padded with zeros" {
        meaning: "A broker trims its indexes when a segment rolls and at a clean stop.",
        broker: "It uses the file as it is, and lookups become slow.",
        harmless: "A copy of a running broker was laid over a stopped one.",
        next: REBUILD_INDEXES,
        remedy: Mend,
    }
    INDEX_ORPHAN = "index-orphan", Likely, Files, "an index has no .log" {
        meaning: "The segment that this index belongs to is gone, and its offsets are not known to be \
            missing from the log.",
        broker: "The next start deletes the index.",
        harmless: "A crash while retention was deleting the segment.",
        next: "If the .log should exist, take it from another replica or a backup with \
            `kfsck salvage --from`.",
    }
    INDEX_UNVERIFIED = "index-unverified", Harmless, Files, "an index was checked without its log" {
        meaning: "With no .log beside it, only the order and the size of its entries can be checked.",
        broker: NOTHING,
        harmless: "The file was copied alone.",
        next: "Put the .log beside it to have every entry verified.",
    }
    INDEX_STALE_ENTRIES = "index-stale-entries", Harmless, Files, "an active index holds stale entries" {
        meaning: "An index that was never trimmed has entries that the log does not bear out.",
        broker: "It ignores them while it runs, and rebuilds the index after a crash.",
        harmless: "Truncation leaves old entries in place, and a running broker adds new ones.",
        next: NO_STEP,
    }
    TIMEINDEX_MISSING = "timeindex-missing", Tolerable, Files, "a segment has no .timeindex" {
        meaning: "The segment holds timestamped data and has no time index.",
        broker: "It creates an empty one. Retention and lookups by time then go by the modification \
            time of the .log.",
        harmless: "A copy that left out the large preallocated files.",
        next: REBUILD_INDEXES,
        remedy: Mend,
    }
    TIMEINDEX_EMPTY = "timeindex-empty", Harmless, Files, "a finished segment's .timeindex is empty" {
        meaning: "The segment holds timestamped data, and its time index has no entry.",
        broker: "Retention and lookups by time go by the modification time of the .log.",
        harmless: "The file was missing once, and a broker created it anew.",
        next: NO_STEP,
    }
    TIMEINDEX_CORRUPT = "timeindex-corrupt", Proven, Files, "a .timeindex is malformed" {
        meaning: "Its entries do not rise, or its size is no multiple of an entry.",
        broker: "It trusts the last entry for retention, and the others for lookups by time.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
        remedy: Mend,
    }
    TIMEINDEX_MISMATCH = "timeindex-mismatch", Proven, Files, "a .timeindex contradicts its log" {
        meaning: "Entries name times that their batches do not have, or the last one is not the \
            segment's largest time.",
        broker: "It trusts the last entry for retention, so data can expire early or never. Lookups by \
            time give wrong offsets.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
        remedy: Mend,
    }
    TIMEINDEX_PADDED = "timeindex-padded", Proven, Files, "a finished .timeindex ends in zeros" {
        meaning: "Its last entry reads as the year 1970. On the last segment it is a warning.",
        broker: "Retention by time deletes the segment as soon as no unexpired one precedes it.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
        remedy: Mend,
    }
    TXNINDEX_CORRUPT = "txnindex-corrupt", Proven, Files, "a .txnindex is malformed" {
        meaning: "An entry is cut short, has an unknown version, or has impossible offsets.",
        broker: "An unknown version aborts the start. Otherwise read_committed consumers can be given \
            aborted records.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
        remedy: Mend,
    }
    TXNINDEX_INCOMPLETE = "txnindex-incomplete", Proven, Files, "aborted transactions are not indexed" {
        meaning: "The log holds an aborted transaction that the .txnindex lacks, or the file is missing.",
        broker: "It notices nothing, and read_committed consumers are given the aborted records.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
        remedy: Mend,
    }
    TXNINDEX_MISMATCH = "txnindex-mismatch", Proven, Files, "a .txnindex contradicts its log" {
        meaning: "An entry names no abort marker of its producer, or the wrong first offset.",
        broker: "read_committed consumers are given aborted records, or miss committed ones.",
        harmless: REBUILT,
        next: REBUILD_INDEXES,
        remedy: Mend,
    }
    OPEN_TRANSACTION = "open-transaction", Harmless, Transaction, "a transaction has no marker yet" {
        meaning: "A producer has written transactional records, and neither a commit nor an abort follows.",
        broker: "It gives read_committed consumers nothing from the transaction's first offset on, until \
            the coordinator ends it.",
        harmless: "The transaction was in flight when the files were last written.",
        next: "Nothing needs to be done: the coordinator aborts it when it times out.",
    }
    PREALLOCATED = "preallocated", Harmless, Files, "the active segment's files are preallocated" {
        meaning: "The last segment or its indexes end in zeros that a broker has not trimmed yet.",
        broker: "It trims them when the segment rolls, and after a crash.",
        harmless: "A running or killed broker, a directory set aside, or the metadata log of Kafka 4.4.",
        next: NO_STEP,
    }
}
