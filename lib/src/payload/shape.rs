//! The usual shape of a topic's keys or values, and the verdict on one of them.

use std::fmt;

use super::fault::{Fault, FaultKind, Tolerance, check_json};
use super::frame::{Payload, SchemaId};
use super::json;
use super::registry::SchemaRegistry;
use super::schema::{SchemaKind, check_wire_format};
use super::writers::{OtherFraming, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Json,
    Text,
    /// The numbers and UUIDs of Kafka's own serializers.
    FixedWidth(usize),
    /// Confluent's framing, with schemas that the registry holds.
    Registered(Option<SchemaKind>),
    /// Confluent's framing, where there is no registry or it does not fit the topic. Only what
    /// needs no schema is checked.
    Framed(Option<SchemaKind>),
    FramedBy(OtherFraming),
    /// The encoding of a program that nobody else writes for. Nothing is checked.
    OwnedBy(Writer),
    /// Binary data that nothing can be said against.
    Opaque,
    /// Several formats, none of them rare enough to call a mistake. Nothing is checked.
    Mixed,
    /// The sample is too small to say. Nothing is checked.
    Undecided,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(super) format: Format,
    /// Whether empty payloads are so common that they must be meant.
    pub(super) may_be_empty: bool,
    /// The times that Kafka Streams appends to the key of a window.
    pub(super) window_bytes: usize,
}

impl Shape {
    /// A shape that is given, not learned.
    pub(crate) fn new(format: Format) -> Self {
        Shape { format, may_be_empty: false, window_bytes: 0 }
    }

    /// Framing with schemas of one kind, checked as far as `registry` allows.
    pub(crate) fn framed(kind: SchemaKind, registry: &SchemaRegistry) -> Self {
        let format = if registry.is_empty() { Format::Framed } else { Format::Registered };
        Shape::new(format(Some(kind)))
    }

    pub(crate) fn format(&self) -> Format {
        self.format
    }

    /// Whether [`judge`](Self::judge) can find anything.
    pub(crate) fn is_checked(&self) -> bool {
        !matches!(
            self.format,
            Format::OwnedBy(_) | Format::Opaque | Format::Mixed | Format::Undecided
        )
    }

    /// Whether a sample proves it. Other data can start with a zero, keep one width or be valid
    /// text for a long while, but is not JSON and does not decode under a schema by chance.
    pub(crate) fn is_provable(&self) -> bool {
        matches!(self.format, Format::Json | Format::Registered(_) | Format::Framed(Some(_)))
    }

    /// Whether a consumer that expects this shape can read `payload`. A copy of one that was just
    /// made would stall the processor, so it is borrowed.
    #[inline(always)]
    pub(crate) fn judge(
        &self,
        payload: &Payload<'_>,
        registry: &SchemaRegistry,
    ) -> Result<(), Fault> {
        let bytes = payload.bytes();
        match self.format {
            Format::OwnedBy(_) | Format::Opaque | Format::Mixed | Format::Undecided => Ok(()),
            _ if bytes.is_empty() && self.may_be_empty => Ok(()),
            Format::Json | Format::FixedWidth(_) if bytes.is_empty() => Err(Fault::empty()),
            Format::Json => check_json(bytes, 0).map_err(|fault| as_java_reads_text(fault, bytes)),
            Format::Text => json::first_invalid_utf8(bytes).map_or(Ok(()), |position| {
                let reason = format!("invalid UTF-8 at byte {position}");
                Err(Fault::new(FaultKind::InvalidUtf8, reason)
                    .at(position)
                    .tolerated(Tolerance::Text))
            }),
            Format::FixedWidth(width) if bytes.len() == width => Ok(()),
            Format::FixedWidth(width) => {
                let reason = format!("its length is {}, not {width}", bytes.len());
                Err(Fault::new(FaultKind::WrongWidth, reason))
            }
            Format::Registered(kind) => self.judge_framed(payload, kind, Some(registry)),
            Format::Framed(kind) => self.judge_framed(payload, kind, None),
            Format::FramedBy(framing) => framing.schema_id(bytes).map(drop).ok_or_else(|| {
                Fault::new(FaultKind::WrongMagic, format_args!("it lacks {framing}'s header"))
            }),
        }
    }

    fn judge_framed(
        &self,
        payload: &Payload<'_>,
        kind: Option<SchemaKind>,
        registry: Option<&SchemaRegistry>,
    ) -> Result<(), Fault> {
        let frame = payload.without_last(self.window_bytes).require_frame()?;
        // A first byte of 1 is far more often a mistake than the version that a GUID follows.
        if matches!(frame.id, SchemaId::Guid(_))
            && !frame.is_in_header()
            && registry.is_none_or(|registry| !registry.knows(frame.id))
        {
            return Err(Fault::new(FaultKind::WrongMagic, "the magic byte is 0x01, not 0x00"));
        }
        match (registry, kind) {
            (Some(registry), _) => registry.check(&frame, kind),
            (None, Some(SchemaKind::Protobuf)) => check_wire_format(&frame),
            (None, Some(SchemaKind::JsonSchema)) => check_json(frame.body(), frame.body_start()),
            (None, _) => Ok(()),
        }
    }
}

/// Java's `StringDeserializer` replaces what is not UTF-8, and hands the text on to a parser.
#[cold]
fn as_java_reads_text(fault: Fault, bytes: &[u8]) -> Fault {
    let is_json_then = || json::validate(String::from_utf8_lossy(bytes).as_bytes()).is_ok();
    match fault.kind() {
        FaultKind::InvalidUtf8 if is_json_then() => fault.tolerated(Tolerance::Text),
        _ => fault,
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.format {
            Format::Json => f.write_str("JSON"),
            Format::Text => f.write_str("UTF-8 text"),
            Format::FixedWidth(width) => write!(f, "{width} bytes wide"),
            Format::Registered(Some(kind)) => write!(f, "Confluent-framed {kind}"),
            Format::Registered(None) => f.write_str("Confluent-framed"),
            Format::Framed(Some(kind)) => write!(f, "Confluent-framed {kind}, schemas unknown"),
            Format::Framed(None) => f.write_str("Confluent-framed, schemas unknown"),
            Format::FramedBy(framing) => write!(f, "framed by {framing}, schemas unknown"),
            Format::OwnedBy(writer) => write!(f, "an encoding of {writer}"),
            Format::Opaque => f.write_str("opaque"),
            Format::Mixed => f.write_str("mixed"),
            Format::Undecided => f.write_str("too few to tell"),
        }?;
        if self.window_bytes > 0 { f.write_str(", windowed") } else { Ok(()) }
    }
}
