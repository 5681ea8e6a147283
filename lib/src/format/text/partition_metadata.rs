//! `partition.metadata` (Kafka's `PartitionMetadataFile`): `version: 0`, then `topic_id: ID`.

use super::{Line, Lines};
use crate::base::{DecodeError, Uuid};

/// A `partition.metadata` file: which incarnation of its topic a directory belongs to.
#[derive(Clone, Debug)]
pub struct PartitionMetadata {
    version: i32,
    topic_id: Uuid,
}

impl PartitionMetadata {
    /// The file's content, as a broker writes it.
    pub(crate) fn text(topic_id: Uuid) -> String {
        format!("version: 0\ntopic_id: {topic_id}")
    }

    /// Reads the file as a broker does, which accepts later versions and ignores further lines.
    pub fn parse(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut lines = Lines::of_utf8(bytes)?;
        let line = lines.require("version line")?;
        let version = line.number(value(&line)?, "version")?;
        if version < 0 {
            return Err(line.invalid("version"));
        }
        let line = lines.require("topic id line")?;
        let topic_id = Uuid::parse(value(&line)?)
            .filter(|&id| id != Uuid::ZERO)
            .ok_or_else(|| line.invalid("topic id").of_a_value())?;
        Ok(PartitionMetadata { version, topic_id })
    }

    /// The version of the file's layout.
    pub fn version(&self) -> i32 {
        self.version
    }

    /// The topic's id.
    pub fn topic_id(&self) -> Uuid {
        self.topic_id
    }
}

/// What follows the colon. A broker never looks at the name before it.
fn value<'a>(line: &Line<'a>) -> Result<&'a str, DecodeError> {
    let pair = std::str::from_utf8(line.bytes).ok().and_then(|text| text.split_once(':'));
    match pair.and_then(|(_, rest)| rest.strip_prefix([' ', '\t'])).map(str::trim_ascii_start) {
        Some(value) if !value.is_empty() => Ok(value),
        _ => Err(line.text().err().unwrap_or_else(|| line.invalid("`name: value` pair"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_topic_id_survives_a_round_trip_through_text() {
        let metadata = PartitionMetadata::parse(b"version: 0\r\ntopic_id: q1Sh-9_ISia_zwGINzRvyQ");
        assert_eq!(metadata.unwrap().topic_id().to_string(), "q1Sh-9_ISia_zwGINzRvyQ");
    }

    #[test]
    fn what_stops_a_broker_is_refused() {
        for (text, message) in [
            ("", "the version line is cut short on line 1"),
            ("version: 0\n", "the topic id line is cut short on line 2"),
            ("version 0\n", "invalid `name: value` pair on line 1"),
            ("version: 0\ntopic_id: ", "invalid `name: value` pair on line 2"),
            ("version: 0\ntopic_id: q1Sh-9_ISia_zwGINzRvyQ\0\0", "invalid topic id on line 2"),
            ("version: 0\ntopic_id: q1Sh", "invalid topic id on line 2"),
            ("version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAAAA", "invalid topic id on line 2"),
        ] {
            assert_eq!(PartitionMetadata::parse(text.as_bytes()).unwrap_err().to_string(), message);
        }
    }
}
