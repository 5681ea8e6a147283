//! What the model of one upload shows: its batches, and the indexes that were uploaded with them.

use super::objects::Audited;
use crate::analysis::check::partition::PartitionCheck;
use crate::analysis::check::{epochs, indexes, producers, transactions};
use crate::engine::finding::{Finding, Impact, Summary};
use crate::engine::log::{EpochRun, LogFaultKind, LogModel, RootFacts, SegmentFacts};
use crate::format::{EpochHistory, FileKind};
use crate::io::LogDir;

pub(super) fn audit(
    audited: &mut Audited<'_>,
    bucket: &LogDir,
    model: &LogModel<'_>,
    lineage: &EpochHistory,
    summary: &mut Summary,
) {
    let segment = &model.facts.segments[0];
    summary.files += audited.upload.upload.objects.len() as u64;
    summary.bytes += audited.upload.upload.stored_bytes();
    summary.batches += segment.totals.batches;
    summary.records += segment.totals.records;

    let mut in_batches = Vec::new();
    for fault in model.faults.iter().filter(|fault| fault.impact != Impact::Harmless) {
        let finding = model.finding(fault);
        match (fault.impact, &fault.kind) {
            (Impact::Unchecked, _) => {
                audited.not_read(segment.log().path(), finding.phrase().into())
            }
            // The overlap is with an empty segment that the model adds to mark where the upload ends.
            (_, LogFaultKind::Overlap) => {
                audited.damaged(segment.log().path(), finding.phrase().into())
            }
            _ => in_batches.push(finding),
        }
    }
    if !in_batches.is_empty() {
        // The batches' faults name the offsets, so they replace the finding about the object's size.
        let (of_the_log, others): (Vec<_>, _) = std::mem::take(&mut audited.faults)
            .into_iter()
            .partition(|it| it.path() == segment.log().path());
        for size in of_the_log.iter().filter_map(Finding::detail) {
            in_batches[0].add_remark(size);
        }
        audited.faults = [in_batches, others].concat();
    } else if model.faults.is_empty() {
        side_files(audited, bucket, model);
        against_its_record(audited, segment);
        against_the_lineage(audited, lineage);
    }
}

/// Checks the uploaded indexes, snapshot and epochs by the rules for a disk. Nothing rebuilds an object,
/// so each alarm counts as damage.
fn side_files(audited: &mut Audited<'_>, bucket: &LogDir, model: &LogModel<'_>) {
    for file in &model.facts.listing.files {
        if let Some(why) = file.undecodable(&(0..file.size())) {
            audited.damaged(file.path(), why);
        }
    }
    let root = RootFacts::load(bucket);
    let mut check = PartitionCheck::new(&root, model);
    indexes::check(&mut check);
    transactions::check(&mut check);
    producers::check(&mut check);
    epochs::check(&mut check, None);
    // An object that is missing or cut has its finding, and the indexes in it would repeat that.
    let is_explained = !audited.faults.is_empty();
    for finding in check.into_findings().iter().filter(|it| it.problem.is_alarm()) {
        if finding.problem.is_unchecked() {
            audited.not_read(finding.path(), finding.phrase().into());
        } else if !is_explained {
            let detail = finding.detail().map_or(String::new(), |detail| format!(": {detail}"));
            audited.damaged(finding.path(), format!("{}{detail}", finding.message()));
        }
    }
}

fn against_its_record(audited: &mut Audited<'_>, segment: &SegmentFacts) {
    let Some(stated) = audited.upload.stated() else { return };
    let is_in_its_epoch = |run: &EpochRun| {
        let ends = [run.first.offsets.start(), run.last.offsets.end()];
        ends.iter()
            .all(|&&offset| stated.epochs.epoch_at(offset).is_none_or(|epoch| epoch == run.epoch))
    };
    // A segment whose batches have no time is recorded with that of its file.
    let has_other_time =
        segment.totals.max_timestamp >= 0 && segment.totals.max_timestamp != stated.max_timestamp;
    let what = match (segment.epochs().all(is_in_its_epoch), has_other_time) {
        (false, _) => "other leader epochs",
        (true, true) => "another largest timestamp",
        (true, false) => return,
    };
    if audited.faults.is_empty() {
        let detail = format!("its batches have {what} than were recorded for it");
        audited.damaged(segment.log().path(), detail);
    }
}

/// Checks the upload's epoch checkpoint against the log's leader epochs. It lists the epochs of the whole
/// log up to the upload's end, and a new follower takes them over.
fn against_the_lineage(audited: &mut Audited<'_>, lineage: &EpochHistory) {
    let (upload, own) = (&audited.upload, audited.upload.checkpoint());
    let Some((file, end)) = upload.file(FileKind::EpochCheckpoint).zip(upload.end) else { return };
    let path = file.path().to_owned();
    if audited.unread.is_some() || !audited.faults.is_empty() {
        return;
    }
    let Some(first) = own.start() else {
        return audited.damaged(&path, "it lists no leader epoch".into());
    };
    let shared = first.max(lineage.start().unwrap_or(end + 1))..=end;
    if upload.end_within(lineage) == Some(end)
        && let Some(offset) = own.first_difference(lineage, shared)
    {
        let detail = format!("it gives offset {offset} another leader epoch than the log does");
        audited.damaged(&path, detail);
    }
}
