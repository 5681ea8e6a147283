//! Avro schemas as a flat table of types.
//!
//! The `apache-avro` crate refuses names that a registry serves. Its decoder builds every value,
//! recurses as deep as the input says and cannot name the field at fault. So both jobs are done here.

mod compile;
mod resolve;
mod read;

use std::collections::HashMap;

use strum::IntoStaticStr;

pub(in crate::payload) struct AvroSchema {
    types: Vec<Type>,
    root: TypeId,
}

/// A place in [`AvroSchema::types`].
type TypeId = usize;

#[derive(IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum Type {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    String,
    /// With a scale, this and `Fixed` are decimals.
    Bytes {
        scale: Option<usize>,
    },
    Fixed {
        names: Names,
        size: usize,
        scale: Option<usize>,
    },
    Enum {
        names: Names,
        symbols: Vec<String>,
        has_default: bool,
    },
    Record(Record),
    Array(TypeId),
    Map(TypeId),
    Union(Vec<TypeId>),
}

/// A type's name and aliases without their namespaces, which schema resolution ignores.
#[derive(Default)]
struct Names {
    own: String,
    aliases: Vec<String>,
}

#[derive(Default)]
struct Record {
    names: Names,
    fields: Vec<Field>,
    /// The place in `fields` of each name and alias.
    by_name: HashMap<String, usize>,
}

struct Field {
    name: String,
    aliases: Vec<String>,
    type_id: TypeId,
    has_default: bool,
}

impl Type {
    fn names(&self) -> Option<&Names> {
        match self {
            Type::Fixed { names, .. } | Type::Enum { names, .. } => Some(names),
            Type::Record(record) => Some(&record.names),
            _ => None,
        }
    }

    fn keyword(&self) -> &'static str {
        self.into()
    }
}
