//! The CSV that `kafka-consumer-groups.sh --reset-offsets --from-file` reads.
//!
//! People open such a file in a spreadsheet before they apply it, and any client can name a group.

/// A spreadsheet takes a cell that starts with one of these for a formula, quoted or not.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub group: &'a str,
    pub topic: &'a str,
    pub partition: i32,
    pub offset: i64,
}

/// `topic,partition,offset`, with the group in front when there are several.
pub fn text(rows: &[Row<'_>]) -> String {
    let has_several_groups = rows.iter().any(|row| row.group != rows[0].group);
    let lines = rows.iter().map(|Row { group, topic, partition, offset }| {
        let group = if has_several_groups { quoted(group) + "," } else { String::new() };
        format!("{group}{topic},{partition},{offset}\n")
    });
    lines.collect()
}

/// Whether a group's name is harmless in a cell, and comes out of Kafka's tool as it went in.
pub fn fits_a_cell(group: &str) -> bool {
    // Some spreadsheets split a line at these, whatever the quotes say.
    let mut cells = group.split([',', ';']).map(|cell| cell.trim_start_matches(is_padding));
    // Kafka's tool splits the file into lines before it looks at quotes.
    !group.contains(char::is_control) && !cells.any(|cell| cell.starts_with(FORMULA_STARTS))
}

fn is_padding(character: char) -> bool {
    character.is_whitespace() || character == '"'
}

/// Whether `name` has only the characters that Kafka allows in a topic's name. A leading hyphen is
/// allowed, but these characters cannot spell a call or a link.
fn is_plain(name: &str) -> bool {
    !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn quoted(name: &str) -> String {
    if is_plain(name) { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}
