//! The command that applies an exported CSV of offsets.

use std::path::Path;

use super::json::Object;
use super::offsets_csv::Row;
use super::units;
use crate::escape;

pub const HINT: &str =
    "--export FILE writes the offsets that move these groups on, for kafka-consumer-groups.sh\n\n";

pub fn text(path: &Path, rows: &[Row<'_>]) -> String {
    format!(
        "wrote {} to {}. Stop the consumers, try this, then repeat it with --execute for --dry-run:\n  {}\n\n",
        units::count(rows.len() as u64, "offset"),
        escape::path(path),
        command(path, rows)
    )
}

pub fn json(out: &mut Vec<u8>, path: &Path, rows: &[Row<'_>]) {
    Object::line(out, "export")
        .path(path)
        .field("rows", rows.len())
        .field("command", command(path, rows));
}

/// `rows` are in the order of their groups.
fn command(path: &Path, rows: &[Row<'_>]) -> String {
    let groups = rows.chunk_by(|a, b| a.group == b.group).map(|rows| rows[0].group);
    let groups: String =
        groups.map(|group| format!(" --group {}", shell_word(group.as_bytes()))).collect();
    format!(
        "kafka-consumer-groups.sh --bootstrap-server HOST:PORT{groups} --reset-offsets --from-file {} --dry-run",
        shell_word(path.as_os_str().as_encoded_bytes())
    )
}

/// A group's name can hold anything, and must stay one inert word.
fn shell_word(bytes: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-./+:,@".contains(byte);
    let is_quotable = |byte: &u8| (b' '..=b'~').contains(byte) && *byte != b'\'';
    let text = String::from_utf8_lossy(bytes);
    if !bytes.is_empty() && bytes.iter().all(is_plain) {
        return text.into_owned();
    }
    if bytes.iter().all(is_quotable) {
        return format!("'{text}'");
    }
    let spell = |byte: &u8| match is_plain(byte) {
        true => char::from(*byte).to_string(),
        false => format!(r"\x{byte:02x}"),
    };
    format!("$'{}'", bytes.iter().map(spell).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_names_stay_one_word() {
        assert_eq!(shell_word(b"billing"), "billing");
        assert_eq!(shell_word(b"a $(b)"), "'a $(b)'");
        assert_eq!(shell_word(b"a'\n"), r"$'a\x27\x0a'");
    }
}
