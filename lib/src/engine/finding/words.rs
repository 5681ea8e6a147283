//! Phrases that findings share.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};
use std::path::Path;

use crate::base::Offsets;
use crate::format::PartitionName;

/// "1 batch", "2 batches".
pub fn count<N: Display + PartialEq + From<u8>>(number: N, singular: &str) -> String {
    let (stem, ending) = match singular {
        _ if number == N::from(1) => (singular, ""),
        _ if singular.ends_with("ch") => (singular, "es"),
        _ if singular.ends_with("ry") => (&singular[..singular.len() - 1], "ies"),
        _ => (singular, "s"),
    };
    format!("{number} {stem}{ending}")
}

/// "offset 7", "offsets 7-9".
pub(crate) fn offsets(range: &Offsets) -> String {
    match (range.start(), range.end()) {
        (first, last) if first == last => format!("offset {first}"),
        (first, last) => format!("offsets {first}-{last}"),
    }
}

/// "offset 7 is", "offsets 7-9 are".
pub(crate) fn offsets_are(range: &Offsets) -> String {
    format!("{} {}", offsets(range), if range.start() == range.end() { "is" } else { "are" })
}

/// "broker 2", "broker 2 or 3".
pub(crate) fn any_broker(ids: &[i32]) -> String {
    format!("broker {}", Vec::from_iter(ids.iter().map(i32::to_string)).join(" or "))
}

/// "broker 2", "brokers 2 and 3".
pub(crate) fn brokers(ids: &[i32]) -> String {
    numbered(ids, "broker")
}

/// "node 2", "nodes 2 and 3".
pub(crate) fn nodes(ids: &[i32]) -> String {
    numbered(ids, "node")
}

fn numbered(ids: &[i32], noun: &str) -> String {
    let ids = Vec::from_iter(BTreeSet::from_iter(ids).into_iter().map(i32::to_string));
    match &ids[..] {
        [earlier @ .., last] if !earlier.is_empty() => {
            format!("{noun}s {} and {last}", earlier.join(", "))
        }
        _ => format!("{noun} {}", ids.concat()),
    }
}

/// "partition a-0", "7 partitions (a-0, ...)".
pub(crate) fn partitions<'n>(names: impl IntoIterator<Item = &'n PartitionName>) -> String {
    let mut names = Vec::from_iter(names);
    names.sort_by_key(|name| (&name.topic, name.number));
    names.dedup();
    named(&Vec::from_iter(names.into_iter().map(PartitionName::plain)), "partition")
}

/// "group a", "7 groups (a, b, c, d, e and 2 more)".
pub(crate) fn named(names: &[impl AsRef<str>], singular: &str) -> String {
    const SHOWN: usize = 5;
    let shown = Vec::from_iter(names.iter().take(SHOWN).map(AsRef::as_ref)).join(", ");
    let all = count(names.len() as u64, singular);
    match names.len() {
        1 => format!("{singular} {shown}"),
        0..=SHOWN => format!("{all} ({shown})"),
        more => format!("{all} ({shown} and {} more)", more - SHOWN),
    }
}

/// "7 days", "90 minutes", "1500 ms".
pub(crate) fn duration(ms: i64) -> String {
    let units = [(86_400_000, "day"), (3_600_000, "hour"), (60_000, "minute"), (1000, "second")];
    match units.into_iter().find(|(unit, _)| ms > 0 && ms % unit == 0) {
        Some((unit, name)) => count((ms / unit) as u64, name),
        None => format!("{ms} ms"),
    }
}

/// "512 B", "1.5 GiB".
pub fn size(bytes: u64) -> String {
    match bytes.checked_ilog(1024).unwrap_or(0).min(4) {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / 1024f64.powi(power as i32))
        }
    }
}

/// The last part of a path, to name a neighbour.
pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A path as one inert shell word, for a suggested command.
pub fn quoted_path(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    // A leading hyphen would be taken for a flag.
    let prefix: &[u8] = if bytes.starts_with(b"-") { b"./" } else { b"" };
    quoted(&[prefix, bytes].concat())
}

/// Bytes as one inert word of a POSIX shell, on one line that is safe for a terminal.
///
/// No argument of a program can hold a NUL, so that byte is spelled out.
pub fn quoted(bytes: &[u8]) -> String {
    // A character that the output escapes for the terminal would change the word, so it goes to `printf`.
    let is_shown = |it: char| !it.is_control() && !('\u{2028}'..='\u{2069}').contains(&it);
    match std::str::from_utf8(bytes) {
        Ok(text) if !text.is_empty() && bytes.iter().all(is_plain) => text.to_owned(),
        Ok(text) if text.chars().all(is_shown) => format!("'{}'", text.replace('\'', r"'\''")),
        _ => through_printf(bytes),
    }
}

fn is_plain(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-./+:,@".contains(byte)
}

/// Quotes `bytes` as the output of a `printf`. `$'...'` would be shorter, but dash does not know it.
fn through_printf(bytes: &[u8]) -> String {
    // `$(...)` drops trailing newlines, so each is added back as `${IFS#??}`: `IFS` ends in a newline.
    let newlines = bytes.iter().rev().take_while(|&&byte| byte == b'\n').count();
    let mut format = String::new();
    for byte in &bytes[..bytes.len() - newlines] {
        match byte {
            0 => format.push_str(r"\\000"),
            // A leading hyphen would be taken for a flag.
            b'-' if format.is_empty() => format.push_str(r"\055"),
            _ if is_plain(byte) => format.push(char::from(*byte)),
            _ => write!(format, r"\{byte:03o}").expect("a string grows"),
        }
    }
    format!("\"$(printf '{format}'){}\"", "${IFS#??}".repeat(newlines))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_names_become_one_inert_word() {
        assert_eq!(quoted(b"d/orders-0"), "d/orders-0");
        assert_eq!(quoted(b"a b; rm $(x)"), "'a b; rm $(x)'");
        assert_eq!(quoted(b"it's"), r"'it'\''s'");
        assert_eq!(quoted(b"a\x1b'\xff"), r#""$(printf 'a\033\047\377')""#);
        assert_eq!(quoted(b"a\0"), r#""$(printf 'a\\000')""#);
        assert_eq!(quoted_path(Path::new("-rf")), "./-rf");
    }

    #[test]
    #[cfg(unix)]
    fn the_shell_reads_each_word_back_as_it_was() {
        let singles = (1..=u8::MAX).flat_map(|byte| [vec![byte], vec![byte, b'7', 0x1b, byte]]);
        let others = ["", "a\n\n", "$(echo x)\t`echo y`", "%s\r\\n", "\u{202e}'\"", "~ * #"];
        let names: Vec<_> = singles.chain(others.map(Vec::from)).collect();
        let words: Vec<_> = names.iter().map(|name| quoted(name)).collect();
        let script = format!(r"printf '%s\000' {}", words.join(" "));
        assert!(!script.contains(char::is_control));
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(output.stdout, [names.join(&0), vec![0]].concat());
    }

    #[test]
    fn nouns_agree_with_their_number() {
        assert_eq!(
            [count(1, "batch"), count(2, "batch"), count(0, "entry")],
            ["1 batch", "2 batches", "0 entries"]
        );
    }
}
