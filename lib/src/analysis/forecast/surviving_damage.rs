//! The damage that a start would leave for consumers to meet.

use crate::engine::broker::{IndexState, Load, LoadedSegment};
use crate::engine::finding::{Code, Finding, faults, words};
use crate::engine::log::{FlawKind, IndexFacts, LogFault, LogModel, SegmentFlaw, SegmentRole};

/// One finding for each file. A segment's own damage stands for what follows from it in its indexes.
pub(super) fn findings(model: &LogModel<'_>, load: &Load<'_>) -> Vec<Finding> {
    let is_blocked = |part: &&LoadedSegment<'_>| {
        load.obstacles
            .iter()
            .any(|obstacle| obstacle.path.file_stem() == part.facts.log().path().file_stem())
    };
    let parts = load.parts.iter().filter(|part| part.facts.is_known() && !is_blocked(part));
    let findings = parts.flat_map(|part| match in_log(model, part) {
        Some(finding) => vec![finding],
        None if part.indexes == IndexState::Trusted => in_indexes(part),
        None => Vec::new(),
    });
    findings.collect()
}

fn in_log(model: &LogModel<'_>, part: &LoadedSegment<'_>) -> Option<Finding> {
    let log = part.facts.log().path();
    let is_damage = |fault: &&SegmentFlaw| {
        part.bytes.contains(&fault.flaw.bytes.start)
            && !matches!(fault.flaw.kind, FlawKind::Unreadable(_))
    };
    let mut faults = part.facts.flaws.iter().filter(is_damage);
    if let Some(first) = faults.next() {
        let is_that =
            |fault: &&LogFault| fault.path == log && fault.bytes == Some(first.flaw.bytes.clone());
        let loss = model.faults.iter().find(is_that).and_then(|fault| fault.loss.clone());
        let what = loss
            .as_ref()
            .map_or("bytes that are no batch".into(), |loss| words::offsets(&loss.offsets));
        let finding = Finding::new(
            Code::DAMAGE_REMAINS,
            log,
            format!("consumers would still fail at {what}"),
        );
        let finding =
            faults::with_loss(finding, loss.as_ref()).with_bytes(first.flaw.bytes.clone());
        return Some(match faults.count() as u64 {
            0 => finding,
            more => finding.with_detail(format!(
                "{} in this segment",
                words::count(more + 1, "damaged place")
            )),
        });
    }
    let own = part.stretches_before(part.bytes.start)..part.stretches_before(part.bytes.end);
    let mut stretches = part.true_stretches()[own.clone()].iter().zip(&part.facts.stretches[own]);
    let (placed, stored) = stretches.find(|(placed, stored)| placed.first != stored.first)?;
    let message = format!(
        "{} would still be served as {}",
        words::offsets(&(placed.first..=placed.last)),
        words::offsets(&(stored.first..=stored.last))
    );
    Some(Finding::new(Code::DAMAGE_REMAINS, log, message).with_bytes(placed.bytes.clone()))
}

fn in_indexes(part: &LoadedSegment<'_>) -> Vec<Finding> {
    let facts = part.facts;
    let is_wrong =
        |index: &&IndexFacts| index.first_disorder.is_some() || !index.mismatches.is_empty();
    let misleads = |index: &&IndexFacts| {
        is_wrong(index)
            || index.is_padded()
            || (part.ceiling.is_some() && index.stale_maximum.is_some())
    };
    let aborts = &facts.aborts;
    let shows_aborted = !aborts.unindexed.is_empty() || !aborts.misplaced.is_empty();
    let remains = [
        (
            facts.offset_index.as_ref().filter(is_wrong).is_some(),
            "index",
            "fetches could still skip records",
        ),
        (
            facts.time_index.as_ref().filter(misleads).is_some(),
            "timeindex",
            "retention and lookups by time would still be misled",
        ),
        (
            shows_aborted,
            "txnindex",
            "read_committed consumers could still be given aborted records",
        ),
    ];
    let remains =
        remains.into_iter().filter(|&(remains, ..)| remains && facts.role == SegmentRole::Live);
    let findings = remains.map(|(_, extension, message)| {
        Finding::new(Code::DAMAGE_REMAINS, &facts.log().path().with_extension(extension), message)
    });
    findings.collect()
}
