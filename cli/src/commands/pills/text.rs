//! Pills, the shapes that were assumed, and where groups stand, as text and as JSON.

use kfsck::{Blocker, GroupPosition, Pill, Severity, TopicShape};

use crate::output::finding::{self, TextFindings};
use crate::output::json::{Bytes, Object, Text};
use crate::output::style::{self, Painter};
use crate::output::{escape, units};

/// How many of the pills ahead of a group the text names.
const MAX_LISTED_AHEAD: usize = 8;

pub fn json(out: &mut Vec<u8>, pill: &Pill) {
    finding::json_line(out, pill.finding())
        .optional("records", pill.records())
        .optional("field", pill.part().map(Text))
        .optional("field_path", pill.field())
        .optional("size", pill.size())
        .optional("excerpt", pill.excerpt().map(|(_, bytes)| Bytes(Some(bytes))))
        .optional("excerpt_position", pill.excerpt().map(|(start, _)| start))
        .optional("producer_id", pill.producer_id())
        .optional("next_good_offset", pill.next_good_offset());
}

pub fn text(findings: &mut TextFindings, pill: &Pill) -> String {
    let excerpt = pill.excerpt().filter(|(_, bytes)| !bytes.is_empty()).map(|(start, bytes)| {
        let mut line = Vec::from(if start > 0 { "..." } else { "" });
        escape::push(&mut line, bytes);
        line.extend(if Some(start + bytes.len()) < pill.size() { &b"..."[..] } else { &[] });
        String::from_utf8_lossy(&line).into_owned()
    });
    let copies = pill.finding().related_paths().len() as u64;
    let facts = [
        pill.producer_id().map(|id| format!("producer id {id}")),
        (copies > 0).then(|| format!("also in {}", units::count(copies, "other replica"))),
        pill.next_good_offset().map(|offset| format!("the next good offset is {offset}")),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join("; ");
    findings.with_evidence(pill.finding(), excerpt, Some(facts).filter(|facts| !facts.is_empty()))
}

pub fn shape_json(out: &mut Vec<u8>, shape: &TopicShape) {
    Object::line(out, "shape")
        .path(shape.path())
        .optional("topic", shape.topic())
        .field("key", shape.key())
        .field("value", shape.value())
        .field("sampled_records", shape.sampled_records());
}

/// A table of what was assumed, followed by a blank line.
pub fn shapes_text(shapes: &[TopicShape], painter: Painter) -> String {
    let name =
        |shape: &TopicShape| shape.topic().map_or_else(|| escape::path(shape.path()), escape::text);
    let rows: Vec<_> =
        shapes.iter().map(|shape| (name(shape), shape.key(), shape.value())).collect();
    let names = rows.iter().map(|row| row.0.chars().count()).fold("TOPIC".len(), usize::max);
    let keys = rows.iter().map(|row| row.1.len()).fold("KEYS TAKEN FOR".len(), usize::max);
    let line = |name: &str, key: &str, value: &str| format!("{name:names$}  {key:keys$}  {value}");
    let heading = painter.paint(style::DIM, line("TOPIC", "KEYS TAKEN FOR", "VALUES TAKEN FOR"));
    let lines = rows.iter().map(|(name, key, value)| line(name, key, value) + "\n");
    if rows.is_empty() {
        String::new()
    } else {
        format!("{heading}\n{}\n", lines.collect::<String>())
    }
}

pub fn group_json(out: &mut Vec<u8>, position: &GroupPosition) {
    let mut line = Object::line(out, "group");
    line.field("group", position.group())
        .field("topic", position.topic())
        .field("partition", position.partition())
        .field("offset", position.offset())
        .optional("end_offset", position.end_offset())
        .optional("remote", position.is_remote().then_some(true));
    if let Some(blocker) = position.blocker() {
        line.field("blocker", blocker.kind().name())
            .optional("code", blocker.code().map(|code| code.name()))
            .field("first_offset", blocker.offsets().start())
            .field("last_offset", blocker.offsets().end())
            .field("records_before", blocker.records_before())
            .optional("resume_offset", blocker.resume_offset())
            .optional("may_skip_readable", blocker.may_skip_readable().then_some(true))
            .field("message", blocker.message())
            .field("advice", blocker.advice());
    }
    line.optional("pills_ahead", position.pills_ahead());
}

pub fn group_text(position: &GroupPosition, painter: Painter) -> String {
    let place = escape::text(&format!(
        "group {}: {}-{} at offset {}",
        position.group(),
        position.topic(),
        position.partition(),
        position.offset()
    ));
    let Some(end) = position.end_offset() else {
        return format!("{place}: not checked, since the partition is not among the paths\n");
    };
    let lag = end.saturating_sub(position.offset());
    let Some(blocker) = position.blocker() else {
        return match lag {
            _ if position.is_remote() => {
                format!(
                    "{place}, lag {lag}: in range, and not checked, since it is in remote storage\n"
                )
            }
            0 => format!("{place}: at the end of the log\n"),
            _ => format!("{place}, lag {lag}: nothing in the way of its next poll\n"),
        };
    };
    let label = if blocker.records_before() == 0 { "stuck" } else { "near" };
    let label = format!("{label}[{}]", blocker.kind().name());
    let lag = if lag > 0 { format!(", lag {lag}") } else { String::new() };
    let mut text = format!(
        "{}: {}\n",
        painter.paint(style::of(Severity::Warning), label),
        painter.paint(style::BOLD, place + &lag)
    );
    for remark in remarks(position, blocker) {
        let remark = style::wrap(&escape::text(&remark), 5);
        text += &format!("   {} {remark}\n", painter.paint(style::GUTTER, "="));
    }
    text + "\n"
}

fn remarks(position: &GroupPosition, blocker: &Blocker) -> Vec<String> {
    let before = units::count(blocker.records_before(), "record");
    let mut remarks = vec![match blocker.records_before() {
        0 => blocker.message().to_owned(),
        _ => format!("after {before}, {}", blocker.message()),
    }];
    remarks.extend(blocker.resume_offset().map(|offset| match blocker.records_before() {
        0 if blocker.may_skip_readable() => {
            format!("it can go on from offset {offset}, which may skip records that it can read")
        }
        0 => format!("it can go on from offset {offset}"),
        _ => format!("it can go on from offset {offset}, which skips the {before} before it too"),
    }));
    if let Some(ahead @ [_, ..]) = position.pills_ahead() {
        let listed: Vec<_> = ahead.iter().take(MAX_LISTED_AHEAD).map(i64::to_string).collect();
        let more = if ahead.len() > listed.len() { ", ..." } else { "" };
        let count = units::count(ahead.len() as u64, "pill");
        remarks.push(format!("{count} still ahead, at {}{more}", listed.join(", ")));
    }
    remarks.push(format!("next: {}", blocker.advice()));
    remarks
}
