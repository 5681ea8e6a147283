//! The metadata log, in which nothing may be missing: a node that starts on less forgets topics.

use super::folder::Folder;
use super::item::SalvageKind;
use super::log::LogPlan;
use crate::engine::cluster::Advisor;
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::{LogModel, Parsed, SegmentFacts};
use crate::format::FileKind;
use crate::io::KafkaFile;

/// Refuses any loss, and plans the KRaft snapshots and `quorum-state`.
pub(super) fn plan(
    model: &LogModel<'_>,
    findings: &[Finding],
    log: &LogPlan,
    advisor: &Advisor<'_, '_>,
    folder: &mut Folder,
) {
    let facts = model.facts;
    if let Some(Parsed { file, content }) = &facts.quorum_state {
        let its_finding = findings.iter().find(|finding| finding.path() == file.path());
        match (content, its_finding) {
            (Err(_), Some(finding)) => {
                let why = "quorum-state holds the node's last vote, which salvage neither drops nor invents";
                folder.refuse(file.path(), why, finding);
            }
            _ => folder.keep(file.path()),
        }
    }

    let is_sound = |file: &KafkaFile| {
        let surveyed = facts.others.iter().find(|other| other.log().path() == file.path());
        !surveyed.is_some_and(SegmentFacts::lacks_footer)
            && model.faults.iter().all(|fault| fault.path != file.path())
    };
    let snapshots = || facts.listing.live(FileKind::KraftSnapshot);
    let newest_sound = snapshots().rfind(|file| is_sound(file)).and_then(KafkaFile::offset);
    let start = log.segments.first().map(|segment| segment.base);
    let mut gap = start.filter(|&start| start > newest_sound.unwrap_or(0)).map(|start| {
        let offsets = newest_sound.unwrap_or(0)..=start - 1;
        format!("{} in neither the log nor a sound snapshot", words::offsets_are(&offsets))
    });
    for snapshot in snapshots() {
        let offset = snapshot.offset();
        // The first snapshot holds what formatting wrote, which may be in no log.
        let is_in_the_log = offset.is_some_and(|end| (1..=log.end).contains(&end));
        if is_sound(snapshot) {
            folder.keep(snapshot.path());
        } else if offset < newest_sound || is_in_the_log {
            let why = "damaged, and the log and the other snapshots hold all of it";
            folder.leave_out(snapshot.path(), why);
        } else {
            let name = words::file_name(snapshot.path());
            gap = Some(format!("only the damaged {name} has the metadata"));
        }
    }
    if !model.is_metadata_log() {
        return;
    }
    let has_orphans = facts.segments.is_empty() && !facts.lone_indexes.is_empty();
    let has_hole = folder.has(SalvageKind::Lost) || (has_orphans && log.segments.is_empty());
    if let Some(fault) = has_hole.then(|| "the metadata log has a hole".into()).or(gap) {
        let path = facts.partition.path();
        let why = format!(
            "{fault}, which no copy may hide. Another node's log dir or a backup can fill it, named \
             with `Salvage::plan`'s copies, and `Salvage::partitions_only` \
             can repair the other partitions"
        );
        let rebuild = Finding::new(Code::KRAFT_SNAPSHOT_MISSING, path, "");
        folder.refuse(path, &why, &advisor.advise(rebuild, &[]));
    }
}
