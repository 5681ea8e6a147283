//! The text checkpoints (Kafka's `CheckpointFile`): a version line, a count line, then the rows.
//!
//! A file that ends before the count has no rows. A wrong count or a blank line is malformed.

use super::{Line, Lines};
use crate::base::{DecodeError, Offset};

/// The file that has these rows.
pub(crate) fn checkpoint_text(rows: impl ExactSizeIterator<Item = String>) -> String {
    let count = rows.len();
    format!("0\n{count}\n{}", String::from_iter(rows.map(|row| row + "\n")))
}

/// One of the four checkpoints in the root of a log dir: an offset for each partition.
#[derive(Clone, Debug)]
pub struct OffsetCheckpoint<'a> {
    entries: Vec<OffsetCheckpointEntry<'a>>,
}

/// A row of an [`OffsetCheckpoint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OffsetCheckpointEntry<'a> {
    /// The partition's topic.
    pub topic: &'a str,
    /// The partition's number.
    pub partition: i32,
    /// Its recovery point, high watermark, log start or first dirty offset, by the file's name.
    pub offset: Offset,
}

impl<'a> OffsetCheckpoint<'a> {
    /// Reads the file as strictly as a broker does.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let entries = rows(bytes, |line, [topic, partition, offset]| {
            let partition = line.value(partition, "partition number")?;
            Ok(OffsetCheckpointEntry { topic, partition, offset: line.value(offset, "offset")? })
        })?;
        Ok(OffsetCheckpoint { entries })
    }

    /// The rows in file order.
    pub fn entries(&self) -> &[OffsetCheckpointEntry<'a>] {
        &self.entries
    }
}

/// A partition's `leader-epoch-checkpoint`: where each leader's writes begin.
#[derive(Clone, Debug)]
pub struct EpochCheckpoint {
    entries: Vec<EpochEntry>,
}

/// A row of an [`EpochCheckpoint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EpochEntry {
    /// The leader epoch.
    pub epoch: i32,
    /// The first offset written in it.
    pub start_offset: Offset,
}

impl EpochCheckpoint {
    /// Reads the file as strictly as a broker does: negative numbers are refused, disorder is not.
    pub fn parse(bytes: &[u8]) -> Result<Self, DecodeError> {
        let entries = rows(bytes, |line, [epoch, start_offset]| {
            let epoch = line.value(epoch, "epoch")?;
            let start_offset = line.value(start_offset, "start offset")?;
            if epoch < 0 || start_offset < 0 {
                return Err(line.invalid("negative number").of_a_value());
            }
            Ok(EpochEntry { epoch, start_offset })
        })?;
        Ok(EpochCheckpoint { entries })
    }

    /// The rows in file order.
    pub fn entries(&self) -> &[EpochEntry] {
        &self.entries
    }
}

fn rows<'a, T, const FIELDS: usize>(
    bytes: &'a [u8],
    read: impl Fn(&Line<'a>, [&'a str; FIELDS]) -> Result<T, DecodeError>,
) -> Result<Vec<T>, DecodeError> {
    let mut lines = Lines::of_utf8(bytes)?;
    let Some(version) = lines.next() else { return Ok(Vec::new()) };
    if version.number::<i32>(version.text()?, "version")? != 0 {
        return Err(version.invalid("version"));
    }
    let Some(count) = lines.next() else { return Ok(Vec::new()) };
    let declared: usize = count.number(count.text()?, "row count")?;
    let rows = lines
        .map(|line| read(&line, fields(line.text()?).ok_or_else(|| line.invalid("row"))?))
        .collect::<Result<Vec<T>, _>>()?;
    if rows.len() != declared {
        return Err(count.invalid("row count"));
    }
    Ok(rows)
}

/// Splits as Java does, where space before the first field makes an empty field of its own.
fn fields<const N: usize>(row: &str) -> Option<[&str; N]> {
    const SPACES: [char; 4] = [' ', '\t', '\x0b', '\x0c'];
    if row.starts_with(SPACES) {
        return None;
    }
    row.split(SPACES).filter(|field| !field.is_empty()).collect::<Vec<_>>().try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_reads_the_same() {
        for text in ["0\n1\na.b 3 77\n", "0\r\n1\r\na.b 3 77\r\n", "0\r1\ra.b\t3  77 "] {
            let entry = OffsetCheckpointEntry { topic: "a.b", partition: 3, offset: 77 };
            assert_eq!(OffsetCheckpoint::parse(text.as_bytes()).unwrap().entries(), [entry]);
        }
    }

    #[test]
    fn a_file_that_ends_before_its_count_has_no_rows() {
        for text in ["", "0\n", "0\n0\n"] {
            assert_eq!(EpochCheckpoint::parse(text.as_bytes()).unwrap().entries(), []);
        }
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        for (text, message) in [
            ("1\n0\n", "invalid version on line 1"),
            ("0\n2\n0 0\n", "invalid row count on line 2"),
            ("0\n1\n0 0\n\n", "invalid row on line 4"),
            ("0\n1\n0 1x\n", "invalid start offset on line 3"),
            ("0\n1\n-1 0\n", "invalid negative number on line 3"),
            ("\0\0\0", "invalid text (NUL bytes) on line 1"),
            ("\u{feff}0\n0\n", "invalid text (byte-order mark) on line 1"),
        ] {
            assert_eq!(EpochCheckpoint::parse(text.as_bytes()).unwrap_err().to_string(), message);
        }
    }
}
