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
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(in crate::payload) enum Encrypted {
    #[default]
    Nothing,
    /// Those that have one of these among their `confluent:tags`.
    Tagged(Vec<String>),
    /// The schema's text does not show which.
    Any,
}

pub(in crate::payload) struct Compiled(Language);

enum Language {
    Avro(AvroSchema),
    Protobuf(ProtobufSchema),
    Json(Box<JsonSchema>),
}

impl Compiled {
    /// Each of `references` comes after those that it needs itself. The error is the reason.
    pub(in crate::payload) fn new(
        kind: SchemaKind,
        text: &str,
        references: &[SchemaText<'_>],
        encrypted: &Encrypted,
    ) -> Result<Self, String> {
        match kind {
            SchemaKind::Avro => {
                Ok(Compiled(Language::Avro(AvroSchema::compile(text, references)?)))
            }
            SchemaKind::Protobuf => Compiled::protobuf("<schema>", text, &|name| {
                let source = references.iter().find(|source| source.name == name);
                Ok(source.map(|source| source.text.to_owned()))
            }),
            SchemaKind::JsonSchema => Ok(Compiled(Language::Json(Box::new(JsonSchema::compile(
                text, references, encrypted,
            )?)))),
        }
    }

    pub(super) fn protobuf(
        name: &str,
        text: &str,
        import: super::protobuf::Import<'_>,
    ) -> Result<Self, String> {
        Ok(Compiled(Language::Protobuf(ProtobufSchema::compile(name, text, import)?)))
    }

    pub(in crate::payload) fn kind(&self) -> SchemaKind {
        match self.0 {
            Language::Avro(_) => SchemaKind::Avro,
            Language::Protobuf(_) => SchemaKind::Protobuf,
            Language::Json(_) => SchemaKind::JsonSchema,
        }
    }

    /// Checks a payload that names this schema.
    pub(in crate::payload) fn check(&self, frame: &Frame<'_>, levels: Levels) -> Result<(), Fault> {
        self.read(frame, None, levels)
    }

    /// Checks that a consumer with this schema can read what `writer`, or else itself, wrote.
    pub(super) fn read(
        &self,
        frame: &Frame<'_>,
        writer: Option<&Compiled>,
        levels: Levels,
    ) -> Result<(), Fault> {
        match (&self.0, writer) {
            (Language::Avro(schema), None) => {
                schema.read(frame.body(), None, levels, JsonOut::nowhere())
            }
            (Language::Avro(reader), Some(Compiled(Language::Avro(writer)))) => {
                writer.read(frame.body(), Some(reader), levels, JsonOut::nowhere())
            }
            (Language::Protobuf(schema), None) => schema.check(frame, None, levels),
            (Language::Protobuf(reader), Some(Compiled(Language::Protobuf(writer)))) => {
                reader.check(frame, Some(writer), levels)
            }
            (Language::Json(schema), None | Some(Compiled(Language::Json(_)))) => {
                schema.check(frame.body(), frame.body_start())
            }
            (_, Some(writer)) => Err(writer.kind().instead_of(self.kind(), frame)),
        }
    }

    /// Checks a payload that has no framing.
    pub(super) fn check_bare(&self, body: &[u8], levels: Levels) -> Result<(), Fault> {
        let verdict = match &self.0 {
            Language::Avro(schema) => schema.read(body, None, levels, JsonOut::nowhere()),
            Language::Protobuf(schema) => schema.check_bare(body, levels),
            Language::Json(schema) => schema.check(body, 0),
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
        match &self.0 {
            Language::Avro(schema) => schema.read(body, None, levels, JsonOut::for_body(body, out)),
            Language::Protobuf(schema) => {
                schema.decode(frame, levels, JsonOut::for_body(body, out))
            }
            Language::Json(_) => {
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
