//! The damage that a start would leave for consumers to meet.

use crate::engine::broker::{IndexState, Load, LoadedSegment};
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::{FlawKind, IndexFacts, LogFault, LogModel, SegmentRole};

/// One finding for each file. A segment's own damage stands for what follows from it in its indexes.
pub(super) fn findings(model: &LogModel<'_>, load: &Load<'_>) -> Vec<Finding> {
    let is_blocked = |part: &&LoadedSegment<'_>| {
        let stem = part.facts.log().path().file_stem();
        load.obstacles.iter().any(|obstacle| obstacle.path.file_stem() == stem)
    };
    let parts = load.segments.iter().filter(|part| part.facts.is_known() && !is_blocked(part));
    let findings = parts.flat_map(|part| match in_log(model, part) {
        Some(finding) => vec![finding],
        None if part.indexes == IndexState::Trusted && part.facts.role == SegmentRole::Live => {
            in_indexes(part)
        }
        None => Vec::new(),
    });
    findings.collect()
}

fn in_log(model: &LogModel<'_>, part: &LoadedSegment<'_>) -> Option<Finding> {
    let log = part.facts.log().path();
    let mut damaged = part.flaws().filter(|flaw| !matches!(flaw.kind, FlawKind::Unreadable(_)));
    if let Some(first) = damaged.next() {
        let is_that =
            |fault: &&LogFault| fault.path == log && fault.bytes == Some(first.bytes.clone());
        let loss = model.faults.iter().find(is_that).and_then(|fault| fault.loss.clone());
        let what = match &loss {
            Some(loss) => words::offsets(&loss.offsets),
            None => "bytes that are no batch".into(),
        };
        let message = format!("consumers would still fail at {what}");
        let finding = Finding::new(Code::DAMAGE_REMAINS, log, message)
            .with_bytes(first.bytes.clone())
            .with_loss(loss.as_ref());
        return Some(match damaged.count() + 1 {
            1 => finding,
            all => finding.with_detail(format!("{all} damaged places in this segment")),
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
        |index: &IndexFacts| index.first_disorder.is_some() || !index.mismatches.is_empty();
    let misleads = |index: &IndexFacts| {
        is_wrong(index)
            || index.is_padded()
            || (part.ceiling.is_some() && index.stale_maximum.is_some())
    };
    let mut findings = Vec::new();
    let mut add = |extension, message| {
        let path = facts.log().path().with_extension(extension);
        findings.push(Finding::new(Code::DAMAGE_REMAINS, &path, message));
    };
    if facts.offset_index.as_ref().is_some_and(is_wrong) {
        add("index", "fetches could still skip records");
    }
    if facts.time_index.as_ref().is_some_and(misleads) {
        add("timeindex", "retention and lookups by time would still be misled");
    }
    if !facts.aborts.unindexed.is_empty() || !facts.aborts.misplaced.is_empty() {
        add("txnindex", "read_committed consumers could still be given aborted records");
    }
    findings
}
