//! The bytes and the batches of a segment.

use super::{CUTS_THE_LOG, FILL, MEND, NONE, UNFLUSHED};

catalog! {
    BATCH_CRC_MISMATCH = "batch-crc-mismatch", Proven, Files, "a batch fails its checksum" {
        meaning: "The bytes of one batch changed after it was written. When a single flipped bit \
            explains the checksum, the finding names it, which points at memory or a disk.",
        broker: CUTS_THE_LOG,
        harmless: UNFLUSHED,
        next: FILL,
        remedy: Fill,
    }
    BATCH_LENGTH_WRONG = "batch-length-wrong", Proven, Files, "a batch's length field is wrong" {
        meaning: "The checksum holds up to the next batch, so the records are intact, but the length \
            leads somewhere else.",
        broker: "Consumers stop here, or silently skip the rest of the segment. A start that recovers \
            the segment cuts it here and deletes every later segment.",
        harmless: NONE,
        next: MEND,
        remedy: Mend,
    }
    BATCH_MAGIC_WRONG = "batch-magic-wrong", Proven, Files, "a batch's format byte is wrong" {
        meaning: "The v2 checksum holds, so the records are intact, but the byte that names the format \
            does not say 2.",
        broker: "Consumers and followers stop at this batch. If the byte reads as an older format, \
            recovery also cuts the log here.",
        harmless: NONE,
        next: MEND,
        remedy: Mend,
    }
    BATCH_OFFSET_WRONG = "batch-offset-wrong", Proven, Files, "batches carry the wrong offsets" {
        meaning: "The base offset lies outside the checksum. These batches pass it, but their offsets \
            do not fit between their neighbours.",
        broker: "It serves the records at the wrong offsets, and consumers drop the records that then \
            seem old. Recovery can empty the segment, or abort the start.",
        harmless: NONE,
        next: MEND,
        remedy: Mend,
    }
    BATCH_EPOCH_WRONG = "batch-epoch-wrong", Proven, Files, "batches carry the wrong leader epoch" {
        meaning: "The leader epoch lies outside the checksum. These batches pass it, but their epoch \
            contradicts their neighbours or the epoch checkpoint.",
        broker: "Recovery copies the wrong epoch into the checkpoint and loses the history after it. \
            Replicas may then be truncated at the wrong offset.",
        harmless: NONE,
        next: MEND,
        remedy: Mend,
    }
    BATCH_UNDECODABLE = "batch-undecodable", Proven, Files, "a batch's content is malformed" {
        meaning: "The checksum holds, but the compressed stream, the records or the record count are \
            malformed. A faulty client wrote it so, or the cleaner put a new checksum on damage.",
        broker: "It notices nothing. Consumers stop at this batch, and the cleaner gives the partition up.",
        harmless: NONE,
        next: "Let `kfsck salvage` fill these offsets from another replica. If all replicas hold \
            the same bytes, move the consumer groups past them.",
        remedy: Fill,
    }
    ZEROED_RANGE = "zeroed-range", Proven, Files, "zeros stand where batches should" {
        meaning: "Part of a segment reads as zeros, as after a lost write or a file system repair.",
        broker: CUTS_THE_LOG,
        harmless: UNFLUSHED,
        next: FILL,
        remedy: Fill,
    }
    GARBAGE_RANGE = "garbage-range", Proven, Files, "bytes of a segment are no batches of this log" {
        meaning: "Bytes were overwritten, inserted or removed, or came from another place. Index \
            entries that this shifted are part of the finding.",
        broker: CUTS_THE_LOG,
        harmless: UNFLUSHED,
        next: FILL,
        remedy: Fill,
    }
    TORN_TAIL = "torn-tail", Proven, Files, "a segment ends inside a batch" {
        meaning: "The last batch of the file is incomplete.",
        broker: "After a crash it cuts the fragment off. After a clean stop it appends behind the \
            fragment, which then fails its checksum.",
        harmless: UNFLUSHED,
        next: FILL,
        remedy: Fill,
    }
    ZERO_TAIL = "zero-tail", Proven, Files, "zeros follow the last batch of a finished segment" {
        meaning: "A broker trims a preallocated segment when it rolls or stops cleanly. No offset is \
            known to be missing.",
        broker: "In the last segment, the start aborts and the next one cuts the zeros off. In an \
            earlier one, consumers stop there, and recovery deletes every later segment.",
        harmless: "A copy of a running broker was laid over a directory with a clean-shutdown marker.",
        next: "Stop the broker, and let `kfsck salvage` write a copy without the zeros.",
        remedy: Mend,
    }
    RECORD_OFFSETS_ODD = "record-offsets-odd", Harmless, Files, "records are numbered oddly inside a batch" {
        meaning: "Under a valid checksum, record offsets fall, repeat or leave the batch's range.",
        broker: "It accepts this from a producer. Consumers may skip the records that seem old.",
        harmless: "A fault in the producing client. The disk is sound.",
        next: "Upgrade the client that wrote these batches.",
    }
}
