//! Pills, the shapes that were assumed, and where groups stand, as text.

use itertools::Itertools;
use kfsck::{Blocker, GroupPosition, Leftover, Pill, TopicShape};

use crate::output::finding::TextFindings;
use crate::output::style::{self, Painter};
use crate::output::table::Table;
use crate::output::{escape, flag_names, units};

/// How many of the pills ahead of a group the text names.
const MAX_LISTED_AHEAD: usize = 8;

pub fn pill(findings: &mut TextFindings, pill: &Pill) -> String {
    let excerpt = pill.excerpt().filter(|(_, bytes)| !bytes.is_empty()).map(|(start, bytes)| {
        let dots = |is_cut| if is_cut { "..." } else { "" };
        let after = dots(pill.size().is_some_and(|size| start + bytes.len() < size));
        format!("{}{}{after}", dots(start > 0), escape::escaped(bytes))
    });
    let copies = pill.finding().related_paths().len() as u64;
    let facts = [
        pill.producer_id().map(|id| format!("producer id {id}")),
        (copies > 0).then(|| format!("also in {}", units::count(copies, "other replica"))),
        pill.next_good_offset().map(|offset| format!("the next good offset is {offset}")),
    ];
    let facts = facts.into_iter().flatten().join("; ");
    findings.with_evidence(pill.finding(), excerpt, Some(facts).filter(|facts| !facts.is_empty()))
}

/// A table of what was assumed, followed by a blank line.
pub fn shapes(shapes: &[TopicShape], painter: Painter) -> String {
    let mut table = Table::with_headings(["TOPIC", "KEYS TAKEN FOR", "VALUES TAKEN FOR"]);
    for shape in shapes {
        let name = shape.topic().map_or_else(|| shape.path().display().to_string(), str::to_owned);
        table.add([name, shape.key().to_owned(), shape.value().to_owned()]);
    }
    table.render(painter)
}

pub fn group(position: &GroupPosition, painter: Painter) -> String {
    let (group, topic, number) = (position.group(), position.topic(), position.partition());
    let place =
        escape::text(&format!("group {group}: {topic}-{number} at offset {}", position.offset()));
    let Some(end) = position.end_offset() else {
        return format!("{place}: not checked, since the partition is not among the paths\n");
    };
    let lag = end.saturating_sub(position.offset());
    let Some(blocker) = position.blocker() else {
        let state = match (lag, position.leftover()) {
            _ if position.is_remote() => "in range, and not checked, since it is in remote storage",
            (1, Some(_)) => "all that is left is the marker that ends a transaction",
            (_, Some(Leftover::Markers)) => "all that is left are markers that end transactions",
            (_, Some(_)) => {
                "all that is left are aborted records, which read_committed consumers skip"
            }
            (0, None) => return format!("{place}: at the end of the log\n"),
            (_, None) => "nothing in the way of its next poll",
        };
        return format!("{place}, lag {lag}: {state}\n");
    };
    let label = if blocker.records_before() == 0 { "stuck" } else { "near" };
    let label = format!("{label}[{}]", blocker.kind().name());
    let lag = if lag > 0 { format!(", lag {lag}") } else { String::new() };
    let mut text = format!(
        "{}: {}\n",
        painter.paint(style::WARNING, label),
        painter.paint(style::BOLD, place + &lag)
    );
    text.extend(remarks(position, blocker).iter().map(|remark| painter.remark(remark)));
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
        let count = units::count(ahead.len(), "pill");
        remarks.push(format!("{count} still ahead, at {}{more}", listed.join(", ")));
    }
    remarks.push(format!("next: {}", flag_names::of(blocker.advice())));
    remarks
}
