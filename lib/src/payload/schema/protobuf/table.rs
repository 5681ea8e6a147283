//! Copies linked descriptors into plain tables, which threads can read without reference counts.

use std::collections::{HashMap, HashSet};

use prost_reflect::prost_types::field_descriptor_proto::Type;
use prost_reflect::{Cardinality, FieldDescriptor, FileDescriptor, Kind, Syntax};

use super::link::spelled;
use super::{Field, Message, MessageId, ProtobufSchema};

type Places = HashMap<String, usize>;

pub(super) fn build(file: &FileDescriptor, text: &str) -> ProtobufSchema {
    let pool = file.parent_pool();
    let by_name: Places =
        pool.all_messages().map(|message| message.full_name().to_owned()).zip(0..).collect();
    let enum_places: Places =
        pool.all_enums().map(|values| values.full_name().to_owned()).zip(0..).collect();
    // A schema that was printed from a descriptor spells its map entries out.
    let shows_map_entries = text.contains("map_entry");

    let messages = pool.all_messages().map(|message| {
        let mut fields: Vec<_> =
            message.fields().map(|field| copy_field(&field, &by_name, &enum_places)).collect();
        fields.sort_by_key(|field| field.number);
        Message {
            full_name: message.full_name().to_owned(),
            nested: message.child_messages().map(|child| by_name[child.full_name()]).collect(),
            is_map_entry: message.is_map_entry(),
            is_implied: message.is_map_entry() && !shows_map_entries,
            is_proto3: message.parent_file().syntax() == Syntax::Proto3,
            has_required: fields.iter().any(|field| field.is_required),
            fields,
        }
    });
    let messages: Vec<_> = messages.collect();
    let enums = pool.all_enums().map(|values| {
        values.values().map(|value| (value.number(), spelled(value.name()))).collect()
    });
    let top_level: Vec<_> = file.messages().map(|message| by_name[message.full_name()]).collect();
    let roots = roots(&messages, &top_level);
    ProtobufSchema { messages, top_level, roots, by_name, enums: enums.collect() }
}

fn copy_field(field: &FieldDescriptor, messages: &Places, enums: &Places) -> Field {
    let (kind, target) = match field.kind() {
        Kind::Message(message) if field.is_group() => (Type::Group, messages[message.full_name()]),
        Kind::Message(message) => (Type::Message, messages[message.full_name()]),
        Kind::Enum(values) => (Type::Enum, enums[values.full_name()]),
        _ => (field.field_descriptor_proto().r#type(), 0),
    };
    Field {
        number: field.number(),
        name: spelled(field.name()),
        oneof: field.field_descriptor_proto().oneof_index,
        kind,
        target,
        is_repeated: field.cardinality() == Cardinality::Repeated,
        is_required: field.cardinality() == Cardinality::Required,
    }
}

/// The top-level messages that are no part of another, or all of them if each is.
fn roots(messages: &[Message], top_level: &[MessageId]) -> Vec<MessageId> {
    let parts: HashSet<_> = (messages.iter().enumerate())
        .flat_map(|(id, message)| message.fields.iter().filter(move |field| field.target != id))
        .filter(|field| field.kind == Type::Message)
        .map(|field| field.target)
        .collect();
    let roots: Vec<_> = top_level.iter().copied().filter(|id| !parts.contains(id)).collect();
    if roots.is_empty() { top_level.to_vec() } else { roots }
}
