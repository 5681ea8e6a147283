//! The metadata log, in which nothing may be missing: a node that starts on less forgets topics.

use super::folder::Folder;
use super::item::SalvageKind;
use super::log::LogPlan;
use crate::finding::{Finding, Severity, words};
use crate::format::file_name::FileKind;
use crate::layout::file::KafkaFile;
use crate::survey::partition::PartitionFacts;

const HOW_TO_REBUILD: &str = "Name another node's log dir or a backup with --from. Or rebuild the \
    node: while a majority of the other controllers is healthy, stop it, move __cluster_metadata-0 \
    out of its log dir, keep meta.properties, and start it, so that it fetches the log again. A \
    controller must catch up before the next one is touched. Never do this to the only \
    controller: restore that from a backup. With --topic, salvage repairs the other partitions";

/// Refuses any loss, and plans the KRaft snapshots and `quorum-state`.
pub(super) fn plan(
    facts: &PartitionFacts<'_>,
    findings: &[Finding],
    log: &LogPlan,
    folder: &mut Folder,
) {
    let alarm = |file: &KafkaFile| {
        findings
            .iter()
            .find(|found| found.severity() > Severity::Note && found.path() == file.path())
    };
    for state in facts.listing.live(FileKind::QuorumState) {
        match alarm(state) {
            Some(finding) => {
                let message = format!(
                    "quorum-state holds the node's last vote, which salvage neither drops nor \
                     invents. {}",
                    finding.advice()
                );
                folder.say(SalvageKind::Refused, state.path(), message);
            }
            None => folder.keep(state.path()),
        }
    }

    let snapshots = || facts.listing.live(FileKind::KraftSnapshot);
    let newest_sound = snapshots().rfind(|file| alarm(file).is_none()).and_then(KafkaFile::offset);
    let start = log.segments.first().map(|segment| segment.base);
    let mut gap = start.filter(|&start| start > newest_sound.unwrap_or(0)).map(|start| {
        let offsets = newest_sound.unwrap_or(0)..=start - 1;
        format!("{} in neither the log nor a sound snapshot", words::offsets_are(&offsets))
    });
    for snapshot in snapshots() {
        let offset = snapshot.offset();
        match alarm(snapshot) {
            None => folder.keep(snapshot.path()),
            // The first snapshot holds what formatting wrote, which may be in no log.
            Some(_) if offset < newest_sound || (Some(0) < offset && offset <= Some(log.end)) => {
                folder.leave_out(
                    snapshot.path(),
                    "damaged, and the log and the other snapshots hold all of it",
                );
            }
            Some(_) => {
                gap = Some(format!(
                    "only the damaged {} has the metadata",
                    words::file_name(snapshot.path())
                ))
            }
        }
    }
    if !facts.partition.name.as_ref().is_some_and(|name| name.is_metadata_log()) {
        return;
    }
    let hole = folder.has(SalvageKind::Lost).then(|| "the metadata log has a hole".into());
    if let Some(fault) = hole.or(gap) {
        let message = format!("{fault}, which no copy may hide. {HOW_TO_REBUILD}");
        folder.say(SalvageKind::Refused, facts.partition.path(), message);
    }
}
