//! Programs that are known by their topics' names, and registries that are known by their framing.

use strum::Display;

/// A program that keeps its own state in topics, in encodings of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub(crate) enum Writer {
    /// Around the application's keys and values it puts windows, sequence numbers, and flags for
    /// old and new values.
    #[strum(to_string = "Kafka Streams")]
    Streams,
    /// A worker logs a record of these topics that it cannot read, and goes on.
    #[strum(to_string = "Kafka Connect")]
    Connect,
    MirrorMaker,
}

impl Writer {
    /// Connect's topics can have any name. These are the ones that its documentation suggests.
    pub(crate) fn of_topic(name: &str) -> Option<Self> {
        let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        let is_mirror =
            |kind: &str| name.starts_with(&format!("mm2-{kind}.")) && ends(&[".internal"]);
        if ends(&[
            "-changelog",
            "-repartition",
            "-subscription-registration-topic",
            "-subscription-response-topic",
        ]) || name.contains("-KTABLE-FK-JOIN-SUBSCRIPTION-")
        {
            Some(Writer::Streams)
        } else if is_mirror("offset-syncs")
            || name == "heartbeats"
            || ends(&[".heartbeats", ".checkpoints.internal"])
        {
            Some(Writer::MirrorMaker)
        } else if ["offsets", "configs", "status"].into_iter().any(is_mirror)
            || name.contains("connect") && ends(&["-offsets", "-configs", "-status"])
        {
            Some(Writer::Connect)
        } else {
            None
        }
    }
}

/// The framing of a registry that keeps its schemas outside Kafka's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub(crate) enum OtherFraming {
    /// A zero and an id of eight bytes. With its id of four bytes, it looks like Confluent's.
    Apicurio,
    /// A 3, then a 0 or for a compressed body a 5, and a UUID.
    #[strum(to_string = "AWS Glue")]
    Glue,
}

impl OtherFraming {
    pub(super) const ALL: [OtherFraming; 2] = [OtherFraming::Apicurio, OtherFraming::Glue];

    /// The bytes that name the schema, if the payload is framed in this way.
    pub(super) fn schema_id(self, payload: &[u8]) -> Option<&[u8]> {
        match (self, payload) {
            (OtherFraming::Apicurio, [0, 0, 0, 0, 0, rest @ ..]) => {
                rest.get(..4).filter(|id| *id != [0; 4])
            }
            (OtherFraming::Glue, [3, 0 | 5, rest @ ..]) => rest.get(..16),
            _ => None,
        }
    }
}
