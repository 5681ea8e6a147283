//! Words the runs and the obstacles of a partition as pills.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::anomalies::{Anomalies, AnomalyKind};
use super::bad_bytes::BadBytes;
use super::output::{Effect, Pill};
use super::profile::Profile;
use super::runs::MergedRun;
use super::topic_scan::TopicScan;
use super::topics::TopicCopy;
use crate::base::Offset;
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::format::RecordPart;
use crate::io::KafkaFile;

/// The pills of one partition, by offset. `runs` were taken out of `per_copy`.
pub(super) fn pills(
    profile: &Profile,
    replicas: &[TopicCopy],
    runs: Vec<MergedRun>,
    per_copy: Vec<Anomalies>,
) -> Vec<Pill> {
    let mut pills = log_faults(per_copy);
    pills.extend(runs.into_iter().map(|it| of_run(profile, &replicas[it.replica], it)));
    pills.sort_by_key(|pill| pill.finding.offsets().map_or(Offset::MAX, |it| *it.start()));
    skip_adjoining_errors(&mut pills);
    pills
}

/// A pill for each fault of the logs. Damage is one copy's own. A batch that was written malformed, and an
/// upload, are in every copy and get one pill.
pub(super) fn log_faults(per_copy: Vec<Anomalies>) -> Vec<Pill> {
    let mut pills: Vec<Pill> = Vec::new();
    let mut of_earlier_copies = HashMap::<_, usize>::new();
    let key = |finding: &Finding| {
        let damaged_file = finding.cause().map(|_| finding.path().to_owned());
        finding.offsets().map(|_| (finding.statement(), damaged_file))
    };
    for anomalies in per_copy {
        let mut of_this_copy = Vec::new();
        for BadBytes { pill, .. } in anomalies.log_faults {
            let key = key(&pill.finding);
            if let Some(&twin) = key.as_ref().and_then(|key| of_earlier_copies.get(key)) {
                pills[twin].finding.relate(pill.finding.path());
                continue;
            }
            of_this_copy.extend(key.map(|key| (key, pills.len())));
            pills.push(pill);
        }
        of_earlier_copies.extend(of_this_copy);
    }
    pills
}

/// Moves each next good offset past the errors that cover it. `pills` are in the order of their offsets.
fn skip_adjoining_errors(pills: &mut [Pill]) {
    let errors: Vec<(RangeInclusive<Offset>, usize)> = (pills.iter().enumerate())
        .filter(|(_, pill)| pill.effect == Effect::Stops && pill.finding.offsets_are_exact())
        .filter_map(|(index, pill)| Some((pill.finding.offsets()?, index)))
        .collect();
    for index in (0..pills.len()).rev() {
        let Some(next) = pills[index].next_good_offset else { continue };
        let begun = &errors[..errors.partition_point(|(offsets, _)| *offsets.start() <= next)];
        // Only a key's run, a value's run and each replica's damage can overlap, so a short search is enough.
        let covering = begun.iter().rev().take(8).find(|(offsets, _)| offsets.contains(&next));
        if let Some(&(_, other)) = covering.filter(|&&(_, other)| other != index) {
            pills[index].next_good_offset = pills[other].next_good_offset;
        }
    }
}

pub(super) fn of_run(profile: &Profile, replica: &TopicCopy, merged: MergedRun) -> Pill {
    let MergedRun { kind, run, copies, .. } = merged;
    let is_change = matches!(kind, AnomalyKind::Successor(_));
    let is_scattered = run.is_scattered() && !is_change;
    let offsets = run.first..=if is_change { run.first } else { run.last };
    let place = match (words::offsets(&offsets), words::count(run.records, "record")) {
        (offsets, records) if is_scattered => format!("{records} among {offsets}"),
        (offsets, records) if run.records > 1 && !is_change => format!("{offsets} ({records})"),
        (offsets, _) => offsets,
    };
    let evidence = *run.evidence;
    let message = format!("{place}: {}", complaint(kind, evidence.code, profile, run.records));
    let mut finding = Finding::new(evidence.code, evidence.file.path(), message)
        .with_bytes(evidence.batch)
        .with_offsets(offsets, !is_scattered)
        .with_related(copies.iter().map(KafkaFile::path));
    if matches!(kind, AnomalyKind::Habit(_) | AnomalyKind::Unusual(_)) {
        finding = finding.at_most(Impact::Likely);
    }
    if matches!(kind, AnomalyKind::Unusual(_)) {
        finding = finding.with_advice(
            "The record may be sound: the files do not prove what its consumers need. If you know, \
             say so with `Pills::expect_values`.",
        );
    }
    if let Some(tolerance) = evidence.tolerance
        && !is_change
    {
        finding = finding.with_remark(tolerance.who_fails());
    }
    let effect = match kind {
        AnomalyKind::Unreadable(_) | AnomalyKind::Misnumbered => Effect::Stops,
        AnomalyKind::Successor(_) => Effect::ChangesFormat,
        AnomalyKind::SoftDeletedSchema(_) => Effect::Harmless,
        AnomalyKind::NotChecked(_) => Effect::Unchecked,
        _ => Effect::MayStop,
    };
    if effect == Effect::Harmless {
        finding = finding.with_advice(
            "Consumers still get the schema by its id. Do not delete it permanently while these \
             records are needed.",
        );
    }
    if !is_change && !matches!(kind, AnomalyKind::Tombstone | AnomalyKind::NullKey) {
        let is_one =
            run.records == 1 || matches!(kind, AnomalyKind::Misnumbered | AnomalyKind::LargeBatch);
        let which = if is_one { String::new() } else { format!("at offset {}, ", run.first) };
        finding = finding.with_detail(which + &evidence.reason);
    }
    Pill {
        finding: finding.in_partition(&replica.log.partition),
        records: Some(run.records),
        part: evidence.part,
        field: evidence.field,
        excerpt: evidence.excerpt,
        size: Some(evidence.size),
        producer_id: evidence.producer_id,
        next_good_offset: if is_change || is_scattered { None } else { run.last.checked_add(1) },
        effect,
    }
}

fn complaint(kind: AnomalyKind, code: Code, profile: &Profile, records: u64) -> String {
    let shape = |part| profile.rule(part).name();
    match kind {
        AnomalyKind::Unreadable(part) | AnomalyKind::Unusual(part) | AnomalyKind::Habit(part) => {
            match code {
                Code::PILL_EMPTY => format!("the {part} is empty, not {}", shape(part)),
                Code::PILL_MALFORMED_JSON => format!("the {part} is not valid JSON"),
                Code::PILL_INVALID_UTF8 => format!("the {part} is not valid UTF-8"),
                Code::PILL_UNKNOWN_SCHEMA => format!("the {part} names an unknown schema"),
                Code::PILL_UNDECODABLE => format!("the {part} does not decode under its schema"),
                Code::PILL_TRAILING_BYTES => format!("the {part} has bytes left over"),
                Code::PILL_SCHEMA_VIOLATION => format!("the {part} breaks its JSON Schema"),
                _ => format!("the {part} is not {}", shape(part)),
            }
        }
        AnomalyKind::Successor(part) => {
            let later = profile.rule(part).successor.map(|(_, later)| later.to_string());
            let (later, records) = (later.unwrap_or_default(), words::count(records, "record"));
            format!("the {part}s change from {} to {later}, for {records}", shape(part))
        }
        AnomalyKind::Misnumbered => "the offset deltas are broken".into(),
        AnomalyKind::SoftDeletedSchema(part) => format!("the {part} names a soft-deleted schema"),
        AnomalyKind::DeletedSchema(part) => format!("the {part} names a deleted schema"),
        AnomalyKind::NotChecked(part) => format!("the {part} is not checked"),
        AnomalyKind::Timestamp => "the timestamp cannot be right".into(),
        AnomalyKind::LargeRecord => "the record is oversized".into(),
        AnomalyKind::LargeBatch => "the batch is oversized".into(),
        AnomalyKind::Tombstone => "a tombstone, in a topic that is not compacted".into(),
        AnomalyKind::NullKey => "the key is null, in a compacted topic".into(),
    }
}

/// The one warning of a topic whose keys or values have no usual format.
pub(super) fn no_usual_format(scan: &TopicScan<'_>) -> Option<Pill> {
    let parts = [RecordPart::Value, RecordPart::Key];
    let part = parts.into_iter().find(|&part| scan.profile.rule(part).has_no_usual_format())?;
    let replica = scan.topic.first_copy()?;
    let message = format!("the topic's {part}s come in several formats, and are not checked");
    let finding = Finding::new(Code::PILL_MIXED_FORMATS, &replica.path, message);
    Some(Pill { part: Some(part), ..Pill::bare(finding.in_partition(&replica.log.partition)) })
}

/// The one warning of a topic with a habit. `example` is its first departure, and counts all of them.
pub(super) fn habit(profile: &Profile, example: Pill, records: u64) -> Option<Pill> {
    let (part, departures) = (example.part?, example.records?);
    let message = format!(
        "{departures} of the topic's {records} {part}s are not {}, all through it",
        profile.rule(part).name()
    );
    let first = *example.finding.offsets()?.start();
    let finding = Finding::new(Code::PILL_MIXED_FORMATS, example.finding.path(), message)
        .with_detail(format!("the first is at offset {first}"))
        .in_named(example.finding.problem.partition.as_ref());
    Some(Pill { finding, next_good_offset: None, ..example })
}
