//! Protobuf schemas as a flat table of messages.
//!
//! `protox` parses them and `prost-reflect` links them. Bodies are read here, without allocation,
//! and as leniently as Java's parser: a field that is unknown, or of another wire type, is skipped.

mod builtin;
mod link;
mod table;
mod wire;
mod check;
mod render;

use std::collections::HashMap;

use prost_reflect::prost_types::field_descriptor_proto::Type;

use self::link::Import;
use self::wire::Value;
use super::body::Levels;
use crate::payload::fault::{Fault, FaultKind};
use crate::payload::frame::{Frame, MessageIndexes};
use crate::payload::json_out::JsonOut;

pub(in crate::payload) use self::check::check_wire_format;

pub(in crate::payload) struct ProtobufSchema {
    messages: Vec<Message>,
    /// The messages of the schema's own file that are not nested, in order.
    top_level: Vec<MessageId>,
    /// Those of them that a payload without framing is likely to be.
    roots: Vec<MessageId>,
    by_name: HashMap<String, MessageId>,
    /// The names of each enum's values.
    enums: Vec<HashMap<i32, String>>,
}

/// A place in [`ProtobufSchema::messages`].
type MessageId = usize;

struct Message {
    full_name: String,
    /// By number.
    fields: Vec<Field>,
    nested: Vec<MessageId>,
    is_map_entry: bool,
    /// Whether a `map<>` field implies it, so that the schema's text does not show it.
    is_implied: bool,
    /// In `proto2`, only the strings of maps must be UTF-8.
    is_proto3: bool,
    has_required: bool,
}

struct Field {
    number: u32,
    name: String,
    /// Of the fields that share this number, only the one written last counts.
    oneof: Option<i32>,
    kind: Type,
    /// The place of its message or enum, if it is one.
    target: usize,
    is_repeated: bool,
    is_required: bool,
}

impl Message {
    #[inline]
    fn field(&self, number: u32) -> Option<&Field> {
        let index = self.fields.binary_search_by_key(&number, |field| field.number).ok()?;
        Some(&self.fields[index])
    }
}

impl ProtobufSchema {
    pub(super) fn compile(name: &str, text: &str, import: Import<'_>) -> Result<Self, String> {
        let file = link::link(name, text, import)?;
        Ok(table::build(&file, text))
    }

    /// With a `writer`, the message is the one of the same name, wherever it stands in this file.
    pub(super) fn check(
        &self,
        frame: &Frame<'_>,
        writer: Option<&Self>,
        levels: Levels,
    ) -> Result<(), Fault> {
        let (indexes, body) = frame.protobuf()?;
        let written = writer.map(|writer| writer.message_at(&indexes)).transpose()?;
        let message = match written.and_then(|written| self.by_name.get(&written.full_name)) {
            Some(&id) => &self.messages[id],
            None => self.message_at(&indexes)?,
        };
        self.check_message(message, body, levels)
    }

    /// Nothing says which message a bare body is, so it passes as any that it could be.
    pub(super) fn check_bare(&self, body: &[u8], levels: Levels) -> Result<(), Fault> {
        let mut verdicts =
            self.roots.iter().map(|&id| self.check_message(&self.messages[id], body, levels));
        let first =
            verdicts.next().unwrap_or_else(|| Err(Fault::not_checked("the schema has no message")));
        if first.is_err() && verdicts.any(|verdict| verdict.is_ok()) { Ok(()) } else { first }
    }

    pub(super) fn decode(
        &self,
        frame: &Frame<'_>,
        levels: Levels,
        mut out: JsonOut<'_>,
    ) -> Result<(), Fault> {
        let (indexes, body) = frame.protobuf()?;
        let message = self.message_at(&indexes)?;
        self.check_message(message, body, levels)?;
        self.render(message, &[Value::Bytes(body)], &mut out)
    }

    /// Java's serializer counts the messages in the text. Others count implied ones too.
    fn message_at(&self, indexes: &MessageIndexes) -> Result<&Message, Fault> {
        let follow = |counts_implied: bool| {
            let (mut siblings, mut found) = (&self.top_level, None);
            for &index in indexes.as_slice() {
                let counted = siblings.iter().map(|&id| &self.messages[id]);
                let mut counted = counted.filter(|message| counts_implied || !message.is_implied);
                let message = counted.nth(index as usize)?;
                (siblings, found) = (&message.nested, Some(message));
            }
            found
        };
        follow(false).or_else(|| follow(true)).ok_or_else(|| {
            let reason = format!("the schema has no message at {:?}", indexes.as_slice());
            Fault::new(FaultKind::BadMessageIndex, reason)
        })
    }
}
