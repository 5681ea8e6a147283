//! The rest of a partition directory: `partition.metadata`, leftovers and foreign files.

use super::partition::PartitionCheck;
use crate::engine::finding::{Code, Finding, faults, words};
use crate::engine::log::{Parsed, RootFacts, Shutdown, Unusable, deleted_data};
use crate::format::{FileName, FileState, PARTITION_METADATA, PartitionState};
use crate::io::KafkaFile;

pub(super) fn check(check: &mut PartitionCheck<'_>, needs_topic_id: bool) {
    let (partition, listing) = (check.facts.partition, &check.facts.listing);
    topic_id(check, needs_topic_id);
    let of_others: Vec<_> = check.facts.files_of_others(check.root).collect();
    check.report(other_owners(&of_others, check.root));

    let why = match partition.state() {
        PartitionState::Live => None,
        PartitionState::Delete => Some("the directory is queued for deletion"),
        PartitionState::Future => {
            Some("the directory is a replica on its way from another log dir")
        }
        PartitionState::Stray => Some("the directory was set aside as not assigned to this broker"),
    };
    check.report(why.map(|why| Finding::new(Code::INACTIVE_PARTITION, partition.path(), why)));

    check.report(deleted_data(partition, listing));

    let is_leftover =
        |file: &&KafkaFile| !matches!(file.state(), FileState::Live | FileState::Copy);
    let leftovers: Vec<_> = listing.files.iter().filter(is_leftover).map(KafkaFile::path).collect();
    if !leftovers.is_empty() && partition.scope.is_everything() {
        let files = words::count(leftovers.len() as u64, "file");
        let message = format!("{files} left from deletion or replacement");
        let finding = Finding::new(Code::LEFTOVER_FILES, partition.path(), message);
        check.report(finding.with_related(leftovers));
    }

    let copies = listing.files.iter().filter(|file| file.state() == FileState::Copy);
    let strangers = copies.map(|copy| (copy.path(), copy.holds_batches()));
    // In the root of a log dir, foreign files are the log dir's to report.
    let foreign = if listing.has_root_files() { &[][..] } else { &listing.foreign };
    for (path, is_segment) in strangers.chain(foreign.iter().map(|path| (path.as_path(), false))) {
        let name = words::file_name(path);
        let is_loaded = check.is_partition_directory()
            && (check.model.durability.shutdown != Shutdown::Unknown
                || !check.facts.segments.is_empty());
        let (code, message) = match FileName::kind_by_suffix(&name) {
            Some(_) if is_loaded => (
                Code::FILE_NAME_INVALID,
                format!("a broker cannot read an offset from the name {name}"),
            ),
            _ if is_segment => {
                (Code::SEGMENT_COPY, "a segment under another name, checked by itself".into())
            }
            _ if partition.scope.names(path) => continue,
            _ => (Code::FOREIGN_FILE, "not a Kafka file".into()),
        };
        check.report(Finding::new(code, path, message));
    }
}

fn topic_id(check: &mut PartitionCheck<'_>, is_needed: bool) {
    let facts = check.facts;
    if let Some(metadata) = &facts.metadata {
        return check.report(if_unusable(Code::PARTITION_METADATA_MALFORMED, metadata));
    }
    // The file is written before the first append, and ZooKeeper clusters before 2.8 have none.
    let has_data = facts.segments.iter().any(|segment| segment.log().size() > 0);
    let is_served =
        check.is_partition_directory() && facts.partition.state() == PartitionState::Live;
    if has_data && is_served && is_needed && !check.model.is_metadata_log() {
        let path = facts.partition.path().join(PARTITION_METADATA);
        let message = "the next start would set the partition aside, for want of a topic id";
        check.report(Finding::new(Code::PARTITION_METADATA_MISSING, &path, message));
    }
}

/// One finding for the files of a directory that belong to another user than the rest.
pub(super) fn other_owners(files: &[&KafkaFile], root: &RootFacts<'_>) -> Option<Finding> {
    let first = files.first()?;
    let message = match files.len() {
        1 => "the file belongs to another user than the rest".to_owned(),
        count => format!("{count} files belong to another user than the rest"),
    };
    let usual = root.owner().map(|usual| format!(", and the log dir's checkpoints user {usual}'s"));
    let finding = Finding::new(Code::FILE_OWNER_DIFFERS, first.path(), message)
        .with_detail(format!("it is user {}'s{}", first.owner?, usual.unwrap_or_default()));
    Some(finding.with_related(files.iter().map(|file| file.path())))
}

pub(super) fn if_unusable<T>(malformed: Code, file: &Parsed<T>) -> Option<Finding> {
    Some(unusable(malformed, &file.file, file.content.as_ref().err()?))
}

/// The finding for a small file that gave no facts.
pub(super) fn unusable(malformed: Code, file: &KafkaFile, why: &Unusable) -> Finding {
    match why {
        Unusable::Unreadable(error) => faults::unreadable(error),
        Unusable::Malformed(error) => faults::malformed(malformed, file.path(), error),
    }
}
