//! What a broker's next start would do.

use super::{FILL, NONE, NOTHING};

catalog! {
    START_ABORTS = "start-aborts", Error, "a start would abort" {
        meaning: "Loading this file throws an exception that ends the process.",
        broker: "It exits. If it was loading logs, it has already removed the clean marker, so the start \
            after that recovers them.",
        harmless: NONE,
        next: "Apply the remedy that the finding names, then run `kfsck forecast` again.",
    }
    START_OFFLINE = "start-offline", Error, "a start would take the log dir offline" {
        meaning: "The broker takes the fault in this file for a failed disk.",
        broker: "It serves nothing from this log dir, and halts if it has no other or if the metadata \
            log is there.",
        harmless: NONE,
        next: "Apply the remedy that the finding names, then run `kfsck forecast` again.",
    }
    START_IMPAIRED = "start-impaired", Error, "a start would succeed, and the broker would not work" {
        meaning: "The broker passes over the fault, and then lacks what the file held.",
        broker: "Depending on the file it serves no partition, compacts nothing or forgets offsets.",
        harmless: NONE,
        next: "Apply the remedy that the finding names, then run `kfsck forecast` again.",
    }
    START_REMOVES_OFFSETS = "start-removes-offsets", Error, "a start would delete records" {
        meaning: "Recovery, a .swap file, the log start or a wrong time index takes them. It is a note \
            where that is meant, as after compaction or a request to delete records.",
        broker: "It deletes them without a copy. As a follower it then fetches the end of the log again, \
            but not a hole in the middle.",
        harmless: "Another in-sync replica leads, and holds them all.",
        next: FILL,
        remedy: Fill,
    }
    START_MISREADS_END = "start-misreads-end", Error, "a start would misread the end of a log" {
        meaning: "The broker takes the end from the last index entry and the headers after it, unverified.",
        broker: "New records get offsets that are in use, or offsets after a jump.",
        harmless: NONE,
        next: "Before any start, mend the segment with `kfsck salvage`.",
        remedy: Mend,
    }
    DAMAGE_REMAINS = "damage-remains", Warning, "damage would outlast the start" {
        meaning: "The start neither verifies nor repairs this file.",
        broker: "It serves the file as it is. Consumers and followers stop, skip records or are given \
            aborted ones, and a wrong time index misleads retention.",
        harmless: NONE,
        next: "Run `kfsck check` on the partition, for the details and the remedy.",
    }
    REJOIN_TRUNCATES = "rejoin-truncates", Error, "a replica would truncate its log on rejoining" {
        meaning: "The last leader's epochs do not include these offsets. It is a warning if no high \
            watermark shows that they were committed.",
        broker: "As a follower it cuts them off, and fetches the leader's records in their place.",
        harmless: "Writes with acks=1 that a deposed leader never replicated.",
        next: "Before this broker starts, save the records with `kfsck dump --isolation \
            read-committed`.",
    }
    START_UNKNOWN = "start-unknown", Warning, "the files at hand do not tell what a start would do" {
        meaning: "Something that the start depends on was unreadable, was not selected, or is beyond the \
            model. The forecast is incomplete.",
        broker: NOTHING,
        harmless: "A forecast of part of a log dir.",
        next: "Run the forecast on all log dirs of the broker, as the broker's user.",
    }
}
