//! The one catalogue of findings. It feeds the reports, `kfsck explain` and `docs/findings.md`.

use super::code::Code;

/// Defines a constant on [`Code`] for each entry, and `CODES`, the list of them.
macro_rules! catalog {
    ($($id:ident = $name:literal, $severity:ident, $title:literal {
        meaning: $meaning:expr, broker: $broker:expr, harmless: $harmless:expr, next: $next:expr,
    })*) => {
        use crate::finding::code::{Code, Explanation};

        pub(super) const CODES: &[Code] = &[$(Code::$id),*];

        impl Code {$(
            #[doc = concat!("`", $name, "`: ", $title, ".")]
            pub const $id: Code = Code(&Explanation {
                name: $name,
                severity: crate::finding::Severity::$severity,
                title: $title,
                meaning: $meaning,
                broker: $broker,
                harmless: $harmless,
                next: $next,
            });
        )*}
    };
}

mod batches;
mod segments;
mod indexes;
mod partition_files;
mod log_dir;
mod broker;
mod start;
mod cluster;
mod archives;
mod replicas;
mod manifests;
mod pills;
mod unchecked;

pub(super) const GROUPS: &[&[Code]] = &[
    batches::CODES,
    segments::CODES,
    indexes::CODES,
    partition_files::CODES,
    log_dir::CODES,
    broker::CODES,
    start::CODES,
    cluster::CODES,
    archives::CODES,
    replicas::CODES,
    manifests::CODES,
    pills::CODES,
    unchecked::CODES,
];

const NONE: &str = "None.";
const NOTHING: &str = "Nothing.";
const NO_STEP: &str = "Nothing needs to be done.";
const CUTS_THE_LOG: &str = "Consumers and followers stop at this batch. A start that recovers the \
    segment cuts it here and deletes every later segment.";
const UNFLUSHED: &str = "A crash can leave this at the very end of a log, above the recovery point. \
    It is then a warning.";
const REBUILT: &str = "After a crash, the indexes from the recovery point on are rebuilt. It is then \
    a warning.";
const REFETCH: &str = "If another replica is intact and in sync, stop this broker and move the \
    partition directory out of the log dir, so that it is fetched again. Otherwise, before any start, \
    write a repaired copy with `kfsck salvage LOG_DIR --from OTHER_COPY --output NEW_DIR`.";
const MEND: &str = "Before any start, run `kfsck salvage LOG_DIR --output NEW_DIR`, which mends the \
    field in a copy. Or, if another replica is intact and in sync, move the partition directory out \
    of the log dir, so that it is fetched again.";
const REBUILD_INDEXES: &str = "Stop the broker and run `kfsck salvage LOG_DIR --output NEW_DIR`. If \
    the .log has no error, deleting the segment's .index file is enough: the next start rebuilds all \
    its indexes. With an error, that would cut the segment at its first bad batch.";
