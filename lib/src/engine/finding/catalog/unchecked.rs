//! What could not be checked.

use super::NOTHING;

catalog! {
    UNREADABLE = "unreadable", Unchecked, Disk, "something could not be read" {
        meaning: "The operating system refused, or the file shrank. The bytes may be sound, and the run \
            is incomplete.",
        broker: "If it cannot read them either, it takes the log dir offline.",
        harmless: "kfsck runs as a user who may not read the file, or a running broker removed it.",
        next: "Run again as the broker's user. After an I/O error, copy the disk before anything else.",
    }
    LIMIT_REACHED = "limit-reached", Unchecked, Files, "something is too large to check" {
        meaning: "A batch, as stored or decompressed, exceeds its limit on memory, or a file or an archive \
            does, or a segment has too many faults to keep. The run is incomplete.",
        broker: NOTHING,
        harmless: "A topic with very large batches.",
        next: "Raise `Limits::max_batch_bytes` or `Limits::max_expanded_bytes` and run again.",
    }
    REMOTE_NOT_CHECKED = "remote-not-checked", Unchecked, Paths, "offsets that were asked for are in remote storage" {
        meaning: "The topic is tiered, and they lie between the log start and the first local segment. \
            They are neither deleted nor out of range. The run is incomplete.",
        broker: "It serves them from remote storage.",
        harmless: "Any tiered topic.",
        next: "Add the bucket to the paths. A dump or a search can ask for later offsets instead.",
    }
    UNSUPPORTED_FORMAT = "unsupported-format", Unchecked, Files, "a format is newer than this tool" {
        meaning: "A version or codec is unknown to this build. The run is incomplete.",
        broker: "A release that does not know it either cannot read it, and neither can its consumers.",
        harmless: "A later Kafka release, or a vendor's build.",
        next: "Use a newer kfsck. If no broker of yours writes such a format, treat it as damage.",
    }
}
