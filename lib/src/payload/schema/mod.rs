//! Compiled schemas of the three kinds, and a consumer's own.

mod body;
mod avro;
mod protobuf;
mod json_schema;
mod compiled;
mod file;

use std::fmt;
use std::path::Path;

use strum::Display;

use crate::base::Error;

pub(super) use self::body::Levels;
pub(super) use self::compiled::{Compiled, Encrypted, SchemaText};
pub(super) use self::protobuf::check_wire_format;

/// The language of a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[non_exhaustive]
pub enum SchemaKind {
    /// Apache Avro.
    #[strum(to_string = "Avro")]
    Avro,
    /// Protocol Buffers, `proto2` or `proto3`.
    #[strum(to_string = "Protobuf")]
    Protobuf,
    /// JSON Schema. Draft 7 is assumed where `$schema` names none.
    #[strum(to_string = "JSON Schema")]
    JsonSchema,
}

/// The schema that a consumer reads with.
pub struct Schema(pub(super) Compiled);

impl Schema {
    /// Compiles an `.avsc` file, a `.proto` file or a JSON Schema.
    ///
    /// A `.proto` file may import the files beside and below it, Google's well-known types and
    /// those built into Confluent's registry. A `$ref` never leaves the file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        file::compile(path.as_ref()).map(Schema)
    }

    /// The schema's language.
    pub fn kind(&self) -> SchemaKind {
        self.0.kind()
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schema").field("kind", &self.kind()).finish_non_exhaustive()
    }
}
