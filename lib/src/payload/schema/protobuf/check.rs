//! Checks a Protobuf body against a message.

use super::wire::{Value, unpack};
use super::{Field, Message, ProtobufSchema, Type};
use crate::payload::fault::Fault;
use crate::payload::frame::Frame;
use crate::payload::schema::body::{Body, Levels, text};

/// Checks all that can be without the schema.
pub(in crate::payload) fn check_wire_format(frame: &Frame<'_>) -> Result<(), Fault> {
    let mut body = Body::new(frame.protobuf()?.1);
    while let Some(tag) = body.tag()? {
        body.value(tag, Levels::ALL).map_err(|fault| fault.in_field(&tag.0.to_string()))?;
    }
    Ok(())
}

impl ProtobufSchema {
    pub(super) fn check_message(
        &self,
        message: &Message,
        bytes: &[u8],
        levels: Levels,
    ) -> Result<(), Fault> {
        let mut body = Body::new(bytes);
        while let Some(tag @ (number, wire_type)) = body.tag()? {
            let field = message.field(number).filter(|field| field.takes(wire_type));
            let before = &bytes[..bytes.len() - body.rest().len()];
            let verdict = body.value(tag, levels).and_then(|value| match (field, value) {
                (Some(field), Value::Bytes(bytes)) => {
                    self.check_content(message, field, bytes, levels)
                }
                _ => Ok(()),
            });
            verdict.map_err(|fault| match field {
                Some(field) if field.is_repeated && !field.is_number() => {
                    fault.in_item(occurrences(field, before).count()).in_field(&field.name)
                }
                Some(field) => fault.in_field(&field.name),
                None => fault.in_field(&number.to_string()),
            })?;
        }
        // A map's entry without a value has an empty one.
        if message.is_map_entry
            && let Some(value) = message.field(2).filter(|it| it.kind == Type::Message)
            && occurrences(value, bytes).next().is_none()
        {
            check_required(&self.messages[value.target], &[])?;
        }
        if message.has_required { check_required(message, bytes) } else { Ok(()) }
    }

    fn check_content(
        &self,
        message: &Message,
        field: &Field,
        bytes: &[u8],
        levels: Levels,
    ) -> Result<(), Fault> {
        match field.kind {
            Type::Message | Type::Group => {
                self.check_message(&self.messages[field.target], bytes, levels.inside()?)
            }
            Type::String if message.is_proto3 || message.is_map_entry => text(bytes).map(|_| ()),
            Type::String | Type::Bytes => Ok(()),
            _ => unpack(field, bytes, |_| Ok(())),
        }
    }
}

fn check_required(message: &Message, bytes: &[u8]) -> Result<(), Fault> {
    let mut required = message.fields.iter().filter(|field| field.is_required);
    match required.find(|field| occurrences(field, bytes).next().is_none()) {
        Some(field) => Err(Fault::undecodable("it is required and missing").in_field(&field.name)),
        None => Ok(()),
    }
}

/// The values of one field, as far as `bytes` can be read.
pub(super) fn occurrences<'a>(field: &Field, bytes: &'a [u8]) -> impl Iterator<Item = Value<'a>> {
    let mut body = Body::new(bytes);
    std::iter::from_fn(move || {
        loop {
            let tag @ (number, wire_type) = body.tag().ok()??;
            let value = body.value(tag, Levels::ALL).ok()?;
            if number == field.number && field.takes(wire_type) {
                return Some(value);
            }
        }
    })
}
