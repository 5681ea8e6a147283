//! The one catalogue of findings. It feeds the reports, `kfsck explain` and `docs/findings.md`.

use super::code::Code;

macro_rules! remedy {
    () => {
        None
    };
    ($remedy:ident) => {
        Some(crate::engine::finding::step::Remedy::$remedy)
    };
}

/// Defines a constant on [`Code`] for each entry, and `CODES`, the list of them.
///
/// The impact is the most that its problem can have, and gives the severity.
/// `next` must be safe in every cluster. With a `remedy`, the advisor words a step in its place.
macro_rules! catalog {
    ($($id:ident = $name:literal, $impact:ident, $concern:ident, $title:literal {
        meaning: $meaning:expr, broker: $broker:expr, harmless: $harmless:expr, next: $next:expr,
        $(remedy: $remedy:ident,)?
    })*) => {
        use crate::engine::finding::code::{Code, Explanation};

        pub(super) const CODES: &[Code] = &[$(Code::$id),*];

        impl Code {$(
            #[doc = concat!("`", $name, "`: ", $title, ".")]
            pub const $id: Code = Code(&Explanation {
                name: $name,
                impact: crate::engine::finding::Impact::$impact,
                concern: crate::engine::finding::Concern::$concern,
                title: $title,
                meaning: $meaning,
                broker: $broker,
                harmless: $harmless,
                next: $next,
                remedy: remedy!($($remedy)?),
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
mod tier;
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
    tier::CODES,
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
const FILL: &str = "Before any start, write a repaired copy with `kfsck salvage --from`, which takes \
    the other replicas. Leave the directory in place: a broker that leads without it makes the \
    other replicas delete the partition too. `kfsck check` on all log dirs prints the command.";
const MEND: &str = "Before any start, write a repaired copy with `kfsck salvage`, which mends the \
    field. `kfsck check` on all log dirs prints the command.";
const REBUILD_INDEXES: &str = "With the broker stopped, let `kfsck salvage` rebuild the indexes. Do \
    not delete them: a broker's own rebuild cuts a damaged segment at its first bad batch.";
