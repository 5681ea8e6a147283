//! Why a key or value cannot be read.

use std::fmt;

use super::json::{self, JsonError, JsonProblem};

/// Why a key or value cannot be read, or could not be checked.
///
/// It displays as the field and the reason. Both may quote names from the payload or its schema,
/// which are untrusted text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(Box<Details>);

/// Boxed, so that a verdict on a sound payload fits in a register.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: FaultKind,
    field: String,
    reason: String,
    position: Option<usize>,
    is_soft_deleted: bool,
    tolerance: Option<Tolerance>,
}

/// A fault that Java's deserializers let pass with their default settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tolerance {
    AvroTail,
    /// A string that is not UTF-8, or a boolean that is neither 0 nor 1.
    AvroValue,
    JsonTail,
    JsonSchema,
    /// Text that is not UTF-8.
    Text,
}

impl Tolerance {
    pub(crate) fn who_fails(self) -> &'static str {
        match self {
            Tolerance::AvroTail => {
                "Confluent's Java deserializer ignores the rest. It fails only with \
                 avro.fail.on.trailing.data=true, as do readers that insist on the end"
            }
            Tolerance::AvroValue => {
                "Avro's Java reader makes something of it and goes on. Stricter readers fail"
            }
            Tolerance::JsonTail => {
                "Jackson 2 reads the first value and ignores the rest. Most other parsers fail"
            }
            Tolerance::JsonSchema => {
                "Only consumers that validate fail, such as Confluent's Java deserializer with \
                 json.fail.invalid.schema=true"
            }
            Tolerance::Text => {
                "Java's StringDeserializer replaces such bytes and goes on. Consumers that decode \
                 strictly, or parse the bytes themselves, fail"
            }
        }
    }
}

/// The broad reason for a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// There are no bytes, and the format needs some.
    Empty,
    /// The bytes are not one JSON value.
    MalformedJson,
    /// Text is not UTF-8.
    InvalidUtf8,
    /// The magic byte and the schema id are wrong, missing or cut short.
    WrongMagic,
    /// A number or a UUID has another length than its type.
    WrongWidth,
    /// The registry has no schema of that id.
    UnknownSchemaId,
    /// The Protobuf message indexes name no message of the schema.
    BadMessageIndex,
    /// The body does not decode under its schema.
    Undecodable,
    /// Bytes are left after the body.
    TrailingBytes,
    /// The body is JSON that its JSON Schema rejects.
    SchemaViolation,
    /// The schema was deleted from the registry. Consumers may still be able to read the body.
    DeletedSchema,
    /// A limit was reached, or the schema is unusable. The payload may well be sound.
    NotChecked,
}

/// Keeps a path or a reason that quotes its input to one line of a report.
const MAX_TEXT_BYTES: usize = 240;

impl Fault {
    #[cold]
    pub(super) fn new(kind: FaultKind, reason: impl fmt::Display) -> Self {
        Fault(Box::new(Details {
            kind,
            field: String::new(),
            reason: shorten(reason.to_string()),
            position: None,
            is_soft_deleted: false,
            tolerance: None,
        }))
    }

    #[cold]
    pub(super) fn undecodable(reason: impl fmt::Display) -> Self {
        Fault::new(FaultKind::Undecodable, reason)
    }

    #[cold]
    pub(super) fn not_checked(reason: impl fmt::Display) -> Self {
        Fault::new(FaultKind::NotChecked, reason)
    }

    #[cold]
    pub(super) fn soft_deleted(id: impl fmt::Display) -> Self {
        let reason = format!("schema {id} was soft-deleted");
        let mut fault = Fault::new(FaultKind::DeletedSchema, reason);
        fault.0.is_soft_deleted = true;
        fault
    }

    /// Whether the payload is sound, and the registry still serves its deleted schema by id.
    pub(crate) fn is_soft_deleted(&self) -> bool {
        self.0.is_soft_deleted
    }

    #[cold]
    pub(super) fn tolerated(mut self, tolerance: Tolerance) -> Self {
        self.0.tolerance = Some(tolerance);
        self
    }

    pub(crate) fn tolerance(&self) -> Option<Tolerance> {
        self.0.tolerance
    }

    #[cold]
    pub(super) fn empty() -> Self {
        Fault::new(FaultKind::Empty, "it is empty, which is not the same as null")
    }

    /// `start` is where the JSON begins in the payload.
    #[cold]
    fn json(error: JsonError, start: usize) -> Self {
        let kind = match error.problem {
            JsonProblem::InvalidUtf8 => FaultKind::InvalidUtf8,
            JsonProblem::TooDeep => FaultKind::NotChecked,
            _ => FaultKind::MalformedJson,
        };
        let position = start + error.position;
        Fault::new(kind, format_args!("{} at byte {position}", error.problem.text())).at(position)
    }

    pub(super) fn at(mut self, position: usize) -> Self {
        self.0.position = Some(position);
        self
    }

    /// The byte of the payload where reading failed, if one can be named.
    pub(crate) fn position(&self) -> Option<usize> {
        self.0.position
    }

    /// The path grows from the inside out as a failed read unwinds, so a sound one never pays.
    #[cold]
    pub(super) fn in_field(self, name: &str) -> Self {
        self.under(name.to_owned())
    }

    #[cold]
    pub(super) fn in_item(self, index: impl fmt::Display) -> Self {
        self.under(format!("[{index}]"))
    }

    fn under(mut self, mut path: String) -> Self {
        if !self.0.field.is_empty() && !self.0.field.starts_with('[') {
            path.push('.');
        }
        self.0.field = shorten(path + &self.0.field);
        self
    }

    /// The broad reason.
    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }

    /// The path to the field concerned, such as `items[2].sku`.
    pub fn field(&self) -> Option<&str> {
        Some(self.0.field.as_str()).filter(|field| !field.is_empty())
    }

    /// The reason alone, without the field. The wording may change.
    pub fn reason(&self) -> &str {
        &self.0.reason
    }
}

fn shorten(mut text: String) -> String {
    if text.len() > MAX_TEXT_BYTES {
        text.truncate((0..=MAX_TEXT_BYTES).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0));
        text.push_str("...");
    }
    text
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field() {
            Some(field) => write!(f, "field {field}: {}", self.reason()),
            None => f.write_str(self.reason()),
        }
    }
}

impl std::error::Error for Fault {}

/// Whether `bytes` are one JSON value. `start` is where they begin in the payload.
#[inline]
pub(super) fn check_json(bytes: &[u8], start: usize) -> Result<(), Fault> {
    json::validate(bytes).map_err(|error| {
        let is_whole = matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..]);
        match error.problem {
            JsonProblem::TextAfterValue if is_whole => {
                Fault::json(error, start).tolerated(Tolerance::JsonTail)
            }
            _ => Fault::json(error, start),
        }
    })
}
