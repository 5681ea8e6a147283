//! What a broker deletes soon after a start that went well.

use crate::base::{Offsets, Timestamp};
use crate::engine::broker::{Expiry, Load, Software};
use crate::engine::cluster::{Context, Metadata};
use crate::engine::finding::{BOOTSTRAP, Code, Finding, Impact, quoted, words};
use crate::engine::log::{LogCursor, LogModel, PartitionFacts, SettingOrigin, expired_segments};
use crate::format::PartitionState;
use crate::io::Segment;

const MINUTE_MS: i64 = 60_000;
const DEFAULT_OFFSETS_RETENTION_MINUTES: i64 = 7 * 24 * 60;

pub(super) fn retention(
    facts: &PartitionFacts<'_>,
    load: &Load<'_>,
    software: &Software,
) -> Vec<Finding> {
    let all: u64 = facts.segments.iter().map(|segment| segment.totals.records).sum();
    let takes_most = 2 * load.expiries.iter().map(|expiry| expiry.records).sum::<u64>() > all;
    let finding = |expiry: &Expiry| {
        if expiry.records == 0 {
            return None;
        }
        let offsets = expiry.offsets.clone()?;
        let (by, name, limit) = match (expiry.is_by_size, expiry.limit.value?) {
            (true, bytes) => ("size", "retention.bytes", words::size(bytes as u64)),
            (false, ms) => ("time", "retention.ms", words::duration(ms)),
        };
        let share =
            if expiry.records == all { "all".into() } else { format!("{} of", expiry.records) };
        let (records, span) = (words::count(all, "record"), words::offsets(&offsets));
        let message = format!("retention by {by} would delete {share} its {records}, {span}");
        let advice = how_to_keep(name, expiry.limit.origin, facts.partition.topic()?, software);
        let finding = Finding::new(Code::RETENTION_DELETES, facts.partition.path(), message)
            .at_most(if takes_most { Impact::Costly } else { Impact::Harmless })
            .with_offsets(offsets, true)
            .with_detail(format!("{name} is {limit}, {}", origin(expiry.limit.origin)))
            .with_advice(advice);
        Some(match facts.config.is_known {
            true => finding,
            false => {
                finding.with_remark("the topic's own settings are not at hand, and may keep them")
            }
        })
    };
    load.expiries.iter().filter_map(finding).collect()
}

fn origin(origin: SettingOrigin) -> &'static str {
    match origin {
        SettingOrigin::Topic => "set on the topic",
        SettingOrigin::Dynamic => "set for the brokers through the cluster",
        SettingOrigin::File => "by server.properties",
        SettingOrigin::Default => "Kafka's default",
        SettingOrigin::Assumed => {
            "if Kafka's default holds, which is assumed without server.properties"
        }
    }
}

fn how_to_keep(name: &str, origin: SettingOrigin, topic: &str, software: &Software) -> String {
    if origin >= SettingOrigin::File {
        return format!("To keep them, set log.{name}=-1 in server.properties before the start.");
    }
    let lift = format!(
        "`kafka-configs.sh {BOOTSTRAP} --alter --topic={} --add-config {name}=-1`",
        quoted(topic.as_bytes())
    );
    match software.rules.can_delay_retention {
        true => format!(
            "server.properties cannot override it. To keep them, start with \
             log.initial.task.delay.ms=86400000 there, run {lift}, and restart without that line."
        ),
        false => format!(
            "server.properties cannot override it. To keep them, copy the partition out of the log \
             dir, and run {lift} within 30 seconds of the start, or before it through another broker."
        ),
    }
}

/// The records in a `-delete` directory, or in the `.deleted` segments before a log's start.
/// It is routine while most of the partition lives on, here or where it was moved.
pub(super) fn deleted_records(
    context: &Context<'_>,
    model: &LogModel<'_>,
    load: &Load<'_>,
) -> Option<Finding> {
    let facts = model.facts;
    let is_gone = facts.partition.state() == PartitionState::Delete;
    let live: u64 = load.segments.iter().map(|part| part.records).sum();
    let (mut records, mut offsets) = (if is_gone { live } else { 0 }, None::<Offsets>);
    let files = expired_segments(facts.partition, &facts.listing).into_iter();
    let mut cursor = LogCursor::at_start(&files.map(Segment::alone).collect());
    while let Some(batch) = cursor.next_batch() {
        if !batch.is_control() {
            records += batch.record_count().unwrap_or(1).max(0) as u64;
        }
        let first = offsets.map_or(batch.head().known_first_offset(), |so_far| *so_far.start());
        offsets = Some(first..=batch.last_offset());
    }
    if records == 0 || model.is_metadata_log() {
        return None;
    }
    let count = words::count(records, "deleted record");
    let message = format!("a start would remove {count} that can still be saved");
    let topic = context.topic_by_id(facts.topic_id());
    let is_routine = if is_gone { topic.is_some() } else { records <= live };
    let mut finding = Finding::new(Code::START_REMOVES_DELETED, facts.partition.path(), message)
        .at_most(if is_routine { Impact::Harmless } else { Impact::Tolerable });
    finding.problem.records = Some(records);
    Some(match offsets {
        Some(offsets) if !is_gone => {
            finding.with_offsets(offsets, true).with_detail("they are in .deleted files")
        }
        _ => finding.with_detail("the directory is queued for deletion"),
    })
}

/// The groups whose committed offsets would expire (Kafka's `OffsetMetadataManager`).
pub(super) fn commits(context: &Context<'_>, now: Timestamp) -> Vec<Finding> {
    const KEY: &str = "offsets.retention.minutes";
    let files =
        context.configs().map(|(_, file)| file).filter(|file| !file.uses_config_provider(KEY));
    let (minutes, from) = match files.map(|file| file.number(KEY)).min() {
        Some(Some(minutes)) => (minutes, SettingOrigin::File),
        Some(None) => (DEFAULT_OFFSETS_RETENTION_MINUTES, SettingOrigin::Default),
        None => (DEFAULT_OFFSETS_RETENTION_MINUTES, SettingOrigin::Assumed),
    };
    let (kept_for, groups) = (minutes.saturating_mul(MINUTE_MS), context.groups());
    let last_commit =
        groups.by_id.values().flat_map(|group| group.offsets.values()).map(|it| it.time).max();
    let stopped_at =
        context.metadata().and_then(Metadata::last_time).max(last_commit).unwrap_or(now);
    let (mut recent, mut idle) = (Vec::new(), Vec::new());
    // A group with members is safe: they time out after the start, and its retention counts from then.
    for (id, group) in groups.by_id.iter().filter(|(_, group)| group.members.is_empty()) {
        let since = group.offsets.values().map(|commit| group.changed_at.unwrap_or(commit.time));
        match since.filter(|&since| now.saturating_sub(since) >= kept_for).max() {
            Some(since) if stopped_at.saturating_sub(since) < kept_for / 2 => {
                recent.push(id.as_str())
            }
            Some(_) => idle.push(id.as_str()),
            None => {}
        }
    }
    let finding = |(ids, impact): (Vec<&str>, _)| {
        let any = groups.coordinators.present.values().next();
        let source = groups.coordinators.source_of(ids.first()?).or(any)?;
        let message = format!("committed offsets of {} would expire", words::named(&ids, "group"));
        let detail = format!("{KEY} is {}, {}", words::duration(kept_for), origin(from));
        let finding = Finding::new(Code::COMMITS_EXPIRE, &source.path, message);
        Some(finding.at_most(impact).with_detail(detail))
    };
    [(recent, Impact::Costly), (idle, Impact::Harmless)].into_iter().filter_map(finding).collect()
}
