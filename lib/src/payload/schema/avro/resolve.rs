//! Avro's schema resolution: whether a reader's type can take a value of a writer's.
//!
//! It is asked value by value, so a union branch or a symbol that was never written does no harm.

use super::{AvroSchema, Record, Type, TypeId};
use crate::payload::fault::Fault;

impl AvroSchema {
    /// The type at `wanted`, or the branch of it, that takes `written`, which is no union.
    pub(super) fn resolve(&self, wanted: TypeId, written: &Type) -> Result<&Type, Fault> {
        let wanted = &self.types[wanted];
        let found = if let Type::Union(branches) = wanted {
            let branches = || branches.iter().map(|&branch| &self.types[branch]);
            branches()
                .find(|branch| is_same_kind(written, branch) && is_same_name(written, branch))
                .or_else(|| branches().find(|branch| is_promotable(written, branch)))
        } else {
            // Java's reader compares names only to choose a branch.
            (is_same_kind(written, wanted) || is_promotable(written, wanted)).then_some(wanted)
        };
        found.ok_or_else(|| {
            let name = written.names().map_or(String::new(), |names| format!(" {}", names.own));
            let (written, wanted) = (written.keyword(), wanted.keyword());
            Fault::undecodable(format_args!(
                "written as {written}{name}, which the consumer's {wanted} cannot take"
            ))
        })
    }
}

/// Fails when the reader needs a field that was not written.
pub(super) fn check_fields(written: &Record, wanted: &Record) -> Result<(), Fault> {
    let was_written = |name| written.by_name.contains_key(name);
    let missing = wanted.fields.iter().find(|field| {
        !field.has_default && !was_written(&field.name) && !field.aliases.iter().any(was_written)
    });
    missing.map_or(Ok(()), |field| {
        let reason = "not written, and the consumer's schema has no default";
        Err(Fault::undecodable(reason).in_field(&field.name))
    })
}

pub(super) fn check_symbol(symbol: &String, wanted: Option<&Type>) -> Result<(), Fault> {
    match wanted {
        Some(Type::Enum { symbols, has_default: false, .. }) if !symbols.contains(symbol) => {
            Err(Fault::undecodable(format_args!("the consumer's enum has no symbol {symbol}")))
        }
        _ => Ok(()),
    }
}

fn is_same_kind(written: &Type, wanted: &Type) -> bool {
    match (written, wanted) {
        (Type::Fixed { size, .. }, Type::Fixed { size: wanted_size, .. }) => size == wanted_size,
        _ => std::mem::discriminant(written) == std::mem::discriminant(wanted),
    }
}

fn is_same_name(written: &Type, wanted: &Type) -> bool {
    written.names().zip(wanted.names()).is_none_or(|(written, wanted)| {
        written.own == wanted.own || wanted.aliases.contains(&written.own)
    })
}

fn is_promotable(written: &Type, wanted: &Type) -> bool {
    matches!(
        (written, wanted),
        (Type::Int, Type::Long | Type::Float | Type::Double)
            | (Type::Long, Type::Float | Type::Double)
            | (Type::Float, Type::Double)
            | (Type::String, Type::Bytes { .. })
            | (Type::Bytes { .. }, Type::String)
    )
}
