//! The CSV that `kafka-consumer-groups.sh --reset-offsets --from-file` reads.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use crate::exit::Failure;

pub struct Row<'a> {
    pub group: &'a str,
    pub topic: &'a str,
    pub partition: i32,
    pub offset: i64,
}

/// Writes `topic,partition,offset`, with the group in front when there are several.
///
/// An existing file is never replaced: it may be the only record of earlier offsets, or an input.
pub fn export(path: &Path, rows: &[Row<'_>]) -> Result<(), Failure> {
    let has_several_groups = rows.iter().any(|row| row.group != rows[0].group);
    let lines = rows.iter().map(|Row { group, topic, partition, offset }| {
        let group = if has_several_groups { quoted(group) + "," } else { String::new() };
        format!("{group}{},{partition},{offset}\n", quoted(topic))
    });
    let text: String = lines.collect();
    let written = OpenOptions::new()
        .write(true)
        .create_new(true)
        .open(path)
        .and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| {
        Failure::Refused(format!("{}: cannot write the offsets: {error}", path.display()))
    })
}

/// A group's name can hold anything, and must stay one field.
fn quoted(name: &str) -> String {
    let is_plain = !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}
