//! A salvage's report, as text.

use kfsck::{SalvageItem, SalvageKind};

use crate::output::style::{self, Painter};
use crate::output::{escape, flag_names, units};

/// Where a message starts, after the longest kind.
const INDENT: usize = 18;

/// A paragraph for each partition in which something changes, and one for the root.
pub fn plan(items: &[&SalvageItem], is_verbose: bool, painter: Painter) -> String {
    let mut text = String::new();
    for group in items.chunk_by(|a, b| a.directory() == b.directory()) {
        if !is_verbose && group.iter().all(|item| item.kind() == SalvageKind::Kept) {
            continue;
        }
        let heading = escape::path(group[0].directory());
        text += &(painter.paint(style::BOLD, heading) + "\n");
        let are_kept = |a: &&SalvageItem, b: &&SalvageItem| {
            !is_verbose && a.kind() == SalvageKind::Kept && b.kind() == SalvageKind::Kept
        };
        for run in group.chunk_by(are_kept) {
            let kind = format!("{:<1$}", run[0].kind(), INDENT - 3);
            let message = style::prose(&sentence(run), INDENT);
            text += &format!("  {} {message}\n", painter.paint(style_of(run[0].kind()), kind));
        }
        text.push('\n');
    }
    text
}

/// Several items are ranges that are kept.
fn sentence(run: &[&SalvageItem]) -> String {
    let item = run[0];
    if let Some((first, last)) = item.offsets().zip(run[1..].last().and_then(|last| last.offsets()))
    {
        let files = units::count(run.chunk_by(|a, b| a.path() == b.path()).count(), "segment");
        return format!("offsets {}-{} are intact ({files})", first.start(), last.end());
    }
    let name = item.path().file_name().unwrap_or_default().to_string_lossy();
    let bytes = item.bytes().filter(|bytes| !bytes.is_empty());
    let bytes = bytes.map(|bytes| format!(", bytes {}-{}", bytes.start, bytes.end - 1));
    let (message, bytes) = (flag_names::of(item.message()), bytes.unwrap_or_default());
    match item.kind() {
        SalvageKind::Filled => format!("{message} ({}{bytes})", item.path().display()),
        SalvageKind::Rebuilt | SalvageKind::LeftOut => format!("{name}{bytes}: {message}"),
        _ if item.bytes().is_some() => format!("{message} ({name}{bytes})"),
        _ => message.into_owned(),
    }
}

fn style_of(kind: SalvageKind) -> anstyle::Style {
    match kind {
        SalvageKind::Lost | SalvageKind::Refused => style::ERROR,
        SalvageKind::InDoubt | SalvageKind::Caution | SalvageKind::BitFixed => style::WARNING,
        SalvageKind::Kept | SalvageKind::LeftOut => style::DIM,
        _ => style::GOOD,
    }
}

pub fn steps(steps: &[SalvageItem], painter: Painter) -> String {
    let mut text = format!("\n{}\n", painter.paint(style::BOLD, "To put the copy in place:"));
    for (number, step) in (1..).zip(steps) {
        text += &format!("{number:>3}. {}\n", style::prose(&flag_names::of(step.message()), 5));
    }
    text
}
