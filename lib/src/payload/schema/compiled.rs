//! One face for the three kinds of schema.

use super::SchemaKind;
use super::avro::AvroSchema;
use super::body::Levels;
use super::json_schema::JsonSchema;
use super::protobuf::ProtobufSchema;
use crate::payload::fault::{Fault, check_json};
use crate::payload::frame::Frame;
use crate::payload::json;
use crate::payload::json_out::JsonOut;

/// The text of a schema that another refers to, and the name by which it does.
pub(in crate::payload) struct SchemaText<'a> {
    pub(in crate::payload) name: &'a str,
    pub(in crate::payload) text: &'a str,
}

/// The fields that a registry's rules replace by ciphertext of the same type.
#[derive(PartialEq, Eq, Hash)]
pub(in crate::payload) enum Encrypted {
    Nothing,
    /// Those that have one of these among their `confluent:tags`.
    Tagged(Vec<String>),
    /// The schema's text does not show which.
    Any,
}

pub(in crate::payload) enum Compiled {
    Avro(AvroSchema),
    Protobuf(ProtobufSchema),
    Json(JsonSchema),
}

impl Compiled {
    /// Each of `references` comes after those that it needs itself. The error is the reason.
    pub(in crate::payload) fn new(
        kind: SchemaKind,
        text: &str,
        references: &[SchemaText<'_>],
        encrypted: &Encrypted,
    ) -> Result<Self, String> {
        let import = |name: &str| {
            let source = references.iter().find(|source| source.name == name);
            Ok(source.map(|source| source.text.to_owned()))
        };
        match kind {
            SchemaKind::Avro => AvroSchema::compile(text, references).map(Compiled::Avro),
            SchemaKind::Protobuf => {
                ProtobufSchema::compile("<schema>", text, &import).map(Compiled::Protobuf)
            }
            SchemaKind::JsonSchema => {
                JsonSchema::compile(text, references, encrypted).map(Compiled::Json)
            }
        }
    }

    pub(in crate::payload) fn kind(&self) -> SchemaKind {
        match self {
            Compiled::Avro(_) => SchemaKind::Avro,
            Compiled::Protobuf(_) => SchemaKind::Protobuf,
            Compiled::Json(_) => SchemaKind::JsonSchema,
        }
    }

    /// Checks that a consumer with this schema can read what `writer`, or else itself, wrote.
    pub(in crate::payload) fn check(
        &self,
        frame: &Frame<'_>,
        writer: Option<&Compiled>,
        levels: Levels,
    ) -> Result<(), Fault> {
        match (self, writer) {
            (Compiled::Avro(schema), None) => {
                schema.read(frame.body(), None, levels, JsonOut::nowhere())
            }
            (Compiled::Avro(reader), Some(Compiled::Avro(writer))) => {
                writer.read(frame.body(), Some(reader), levels, JsonOut::nowhere())
            }
            (Compiled::Protobuf(schema), None) => schema.check(frame, None, levels),
            (Compiled::Protobuf(reader), Some(Compiled::Protobuf(writer))) => {
                reader.check(frame, Some(writer), levels)
            }
            (Compiled::Json(schema), None | Some(Compiled::Json(_))) => {
                schema.check(frame.body(), frame.body_start())
            }
            (_, Some(writer)) => Err(writer.kind().instead_of(self.kind(), frame)),
        }
    }

    /// Checks a payload that has no framing.
    pub(in crate::payload) fn check_bare(&self, body: &[u8], levels: Levels) -> Result<(), Fault> {
        let verdict = match self {
            Compiled::Avro(schema) => schema.read(body, None, levels, JsonOut::nowhere()),
            Compiled::Protobuf(schema) => schema.check_bare(body, levels),
            Compiled::Json(schema) => schema.check(body, 0),
        };
        verdict.map_err(|fault| if body.is_empty() { Fault::empty() } else { fault })
    }

    /// Appends the body as JSON. After a fault, `out` may hold a part of it.
    pub(in crate::payload) fn decode(
        &self,
        frame: &Frame<'_>,
        levels: Levels,
        out: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        let body = frame.body();
        match self {
            Compiled::Avro(schema) => schema.read(body, None, levels, JsonOut::for_body(body, out)),
            Compiled::Protobuf(schema) => {
                schema.decode(frame, levels, JsonOut::for_body(body, out))
            }
            Compiled::Json(_) => {
                check_json(body, frame.body_start())?;
                json::compact(body, out);
                Ok(())
            }
        }
    }
}

impl SchemaKind {
    #[cold]
    pub(in crate::payload) fn instead_of(self, expected: SchemaKind, frame: &Frame<'_>) -> Fault {
        Fault::undecodable(format_args!("schema {} is {self}, not {expected}", frame.id))
    }
}
