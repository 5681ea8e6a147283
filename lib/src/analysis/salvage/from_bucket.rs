//! Plain partitions out of a bucket alone, for a cluster that is gone.

use std::collections::HashSet;

use super::folder::{Folder, PlannedContent};
use super::item::SalvageKind;
use super::log::LogPlan;
use crate::base::Error;
use crate::engine::cluster::Context;
use crate::engine::cluster::buckets::ALL_OFFSETS;
use crate::engine::log::PartitionFacts;
use crate::io::{Inventory, LogDir};

/// Presents the bucket of `source` as a folder of partition directories. `None` if there is no bucket.
/// The log dirs of `copies` can say which uploads are live.
pub(super) fn as_folder(
    source: &Inventory,
    copies: Option<&Inventory>,
) -> Result<Option<Inventory>, Error> {
    let Some(bucket) = source.buckets.first() else { return Ok(None) };
    if let Some(other) = source.all_dirs().find(|dir| !std::ptr::eq(*dir, bucket)) {
        let reason = "salvage takes one log dir or one bucket. Name the others with `Salvage::plan`'s copies";
        return Err(Error::refused(other.path(), reason));
    }
    let contexts = Context::with_buckets(copies.iter().flat_map(|it| it.log_dirs()), [bucket]);
    let (mut folder, mut names) = (LogDir::new(&bucket.store, bucket.path()), HashSet::new());
    for partition in bucket.partitions() {
        let log = Context::of_remote(&contexts, partition).uploaded_log(partition, &ALL_OFFSETS);
        if let Some(error) = log.segments.iter().find_map(|segment| segment.log.open().err()) {
            return Err(error);
        }
        if log.segments.is_empty() {
            continue;
        }
        if !names.insert(&partition.name) {
            let reason =
                "the bucket has two topics of this name. Salvage each one's directory by itself";
            return Err(Error::refused(partition.path(), reason));
        }
        folder.all_partitions.push(log.partition);
    }
    if folder.all_partitions.is_empty() {
        return Err(Error::refused(bucket.path(), "it holds no live upload"));
    }
    Ok(Some(source.only(folder)))
}

/// Adjusts the plan of a partition that was assembled from uploads or undeleted batches. Its files are in
/// no directory, so they are written from memory and nothing is quarantined.
pub(super) fn finish_assembled(facts: &PartitionFacts<'_>, folder: &mut Folder) {
    for (name, content) in &mut folder.files {
        let made_up = facts.listing.files.iter().find(|file| file.file_name() == name);
        if let (PlannedContent::Unchanged, Some(file)) = (&content, made_up) {
            *content = PlannedContent::Bytes(file.read().unwrap_or_default());
        }
    }
    folder.items.retain(|item| item.kind() != SalvageKind::Rebuilt);
    folder.items.iter_mut().for_each(|item| item.quarantined_as = None);
}

pub(super) fn add_cautions(
    facts: &PartitionFacts<'_>,
    log: &LogPlan,
    stays_open: bool,
    folder: &mut Folder,
) {
    let path = facts.partition.path();
    let mut message = format!("offsets from {} on were never uploaded, if there were any", log.end);
    if log.first_base() > 0 {
        message += ". A bucket does not tell the log start, so the first records may have been deleted on request";
    }
    folder.say(SalvageKind::Caution, path, message);
    let left_open = if stays_open { facts.open_transactions() } else { Vec::new() };
    for open in left_open {
        let message = format!(
            "the transaction of producer {} from offset {} ended after the last upload. Until it is \
             ended again, read_committed consumers stop there",
            open.producer_id, open.first_offset
        );
        folder.say(SalvageKind::InDoubt, path, message);
    }
}
