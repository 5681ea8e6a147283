//! Segments and the offsets that they should hold.

use super::{FILL, NO_STEP, NONE};

catalog! {
    SEGMENT_TRUNCATED = "segment-truncated", Proven, Gap, "a segment ends too early" {
        meaning: "The file ends at a batch boundary, but its indexes, a producer snapshot or the \
            recovery point show that it held more.",
        broker: "It notices nothing. Consumers skip the offsets, and at the end of a log they are reused.",
        harmless: "Files or checkpoints that were copied at different times from a running broker.",
        next: FILL,
        remedy: Fill,
    }
    SEGMENT_MISSING = "segment-missing", Proven, Gap, "a segment is gone" {
        meaning: "Indexes, producer snapshots or checkpoints tell of offsets that no .log holds. \
            It is a warning when they only suggest so.",
        broker: "It notices nothing, and consumers silently skip the offsets. If it leads without its \
            first segments, its followers delete theirs.",
        harmless: "Compaction, on a follower whose own cleaner has not run yet. For the first segments, \
            a crash while retention deleted them.",
        next: FILL,
        remedy: Fill,
    }
    OFFSETS_MISSING = "offsets-missing", Proven, Gap, "whole batches are gone from inside a segment" {
        meaning: "Offsets jump, and the indexes or producer snapshots still know the batches between. \
            It is a warning when the files only suggest so.",
        broker: "It notices nothing, and consumers silently skip the offsets.",
        harmless: "Compaction, on a follower whose own cleaner has not run yet.",
        next: FILL,
        remedy: Fill,
    }
    OFFSET_GAP = "offset-gap", Harmless, Files, "offsets have gaps" {
        meaning: "Some offsets have no batch, and no other file says that they should.",
        broker: "Consumers pass over gaps.",
        harmless: "Compaction, now or under an earlier policy, here or on the leader.",
        next: "If this topic was never compacted, look for these offsets on another replica.",
    }
    OFFSETS_REMOTE = "offsets-remote", Harmless, Files, "the log begins in remote storage" {
        meaning: "The topic is tiered. The offsets between the log start and the first local segment \
            are not on this disk, and are checked only if the bucket is among the paths.",
        broker: "It serves them from remote storage.",
        harmless: "Always.",
        next: NO_STEP,
    }
    SEGMENT_OVERLAP = "segment-overlap", Proven, Files, "two segments claim the same offsets" {
        meaning: "A segment's name is an offset that the segment before it still holds.",
        broker: "It notices nothing. Which of the two a consumer is served depends on where it fetches.",
        harmless: NONE,
        next: "If both hold the same batches, `kfsck salvage` keeps them once. If not, find out with \
            `kfsck dump --batches` which file does not belong.",
        remedy: Mend,
    }
    SEGMENT_NAME_MISMATCH = "segment-name-mismatch", Proven, Files, "a segment starts below its name" {
        meaning: "The file holds offsets below the one in its name, so it was renamed or replaced.",
        broker: "Fetches for those offsets never reach this file. Recovery aborts the start.",
        harmless: NONE,
        next: "Stop the broker and run `kfsck salvage`, which names the file after its first offset.",
        remedy: Mend,
    }
    SEGMENT_OFFSET_OVERFLOW = "segment-offset-overflow", Tolerable, Files, "a segment spans too many offsets" {
        meaning: "Offsets lie more than 2^31-1 above the file's name, which an index cannot express. \
            The cleaner of old releases wrote such segments. The data is sound.",
        broker: "From Kafka 2.0 it splits the segment when it recovers or cleans it.",
        harmless: "Always.",
        next: "Let a broker of Kafka 2.0 or later load the partition.",
    }
    SEGMENT_TOO_LARGE = "segment-too-large", Proven, Files, "a segment is 2 GiB or more" {
        meaning: "Kafka addresses a segment with 31 bits and never writes a larger one.",
        broker: "The start aborts.",
        harmless: NONE,
        next: "Before any start, let `kfsck salvage` split the segment.",
        remedy: Mend,
    }
    SWAP_LOSES_DATA = "swap-loses-data", Proven, Files, "a .swap file would replace more than it holds" {
        meaning: "A finished replacement is damaged, or is merely the first part of a segment in a \
            partition that shows no compaction.",
        broker: "The next start deletes the segment and puts the .swap file in its place, unchecked.",
        harmless: NONE,
        next: "Before any start, let `kfsck salvage` write a copy without the .swap files.",
        remedy: Mend,
    }
}
