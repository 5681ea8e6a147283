//! Writes a Protobuf body as JSON. It has been checked, which also bounds the recursion here.

use std::collections::BTreeMap;

use super::check::occurrences;
use super::wire::{Value, unpack};
use super::{Field, Message, ProtobufSchema, Type};
use crate::payload::fault::Fault;
use crate::payload::json_out::JsonOut;
use crate::payload::schema::body::{Body, Levels};

/// A message's values are gathered by field before they are written, which takes memory.
const MAX_VALUES: usize = 1 << 20;

impl ProtobufSchema {
    /// A message that is written several times counts as one with the fields of all.
    pub(super) fn render(
        &self,
        message: &Message,
        parts: &[Value<'_>],
        out: &mut JsonOut<'_>,
    ) -> Result<(), Fault> {
        let mut by_field = BTreeMap::<_, Vec<_>>::new();
        let (mut chosen, mut count) = (BTreeMap::new(), 0);
        for part in parts {
            let mut body = Body::new(part.bytes());
            while let Some(tag @ (number, wire_type)) = body.tag()? {
                let field = message.field(number).filter(|field| field.takes(wire_type));
                let rival = field.and_then(|field| chosen.insert(field.oneof?, number));
                if let Some(rival) = rival.filter(|&rival| rival != number) {
                    by_field.remove(&(rival, true));
                }
                by_field
                    .entry((number, field.is_some()))
                    .or_default()
                    .push(body.value(tag, Levels::ALL)?);
                count += 1;
                if count > MAX_VALUES {
                    return Err(Fault::not_checked("too many fields to decode"));
                }
            }
        }
        out.raw("{");
        for ((number, is_known), values) in by_field {
            match message.field(number) {
                Some(field) if is_known => self.render_field(field, &values, out)?,
                _ => render_unknown(number, &values, out),
            }
        }
        out.raw("}");
        Ok(())
    }

    fn render_field(
        &self,
        field: &Field,
        values: &[Value<'_>],
        out: &mut JsonOut<'_>,
    ) -> Result<(), Fault> {
        out.member(&field.name);
        if !field.is_repeated {
            return self.render_one(field, values, out);
        }
        if let Some((key, value)) = self.map_fields(field) {
            out.raw("{");
            for entry in values {
                out.member(&key_text(key, occurrences(key, entry.bytes()).last()));
                let parts: Vec<_> = occurrences(value, entry.bytes()).take(MAX_VALUES).collect();
                self.render_one(value, &parts, out)?;
            }
            out.raw("}");
            return Ok(());
        }
        out.raw("[");
        for &value in values {
            let mut item = |value| {
                out.item();
                self.render_one(field, &[value], out)
            };
            match value {
                Value::Bytes(packed) if field.is_number() => unpack(field, packed, item)?,
                _ => item(value)?,
            }
        }
        out.raw("]");
        Ok(())
    }

    fn map_fields(&self, field: &Field) -> Option<(&Field, &Field)> {
        let entry = self.messages.get(field.target)?;
        let is_map = field.kind == Type::Message && entry.is_map_entry;
        if is_map { entry.field(1).zip(entry.field(2)) } else { None }
    }

    /// The last of `values` wins, and none stands for the type's default.
    fn render_one(
        &self,
        field: &Field,
        values: &[Value<'_>],
        out: &mut JsonOut<'_>,
    ) -> Result<(), Fault> {
        out.check_room()?;
        let last = values.last().copied().unwrap_or(Value::Number(0));
        let number = last.number();
        match field.kind {
            Type::Message | Type::Group => {
                self.render(&self.messages[field.target], values, out)?
            }
            Type::String => out.string(&String::from_utf8_lossy(last.bytes())),
            Type::Bytes => out.base64(last.bytes()),
            Type::Bool => out.plain(number != 0),
            Type::Float => out.float(f32::from_bits(number as u32)),
            Type::Double => out.float(f64::from_bits(number)),
            Type::Enum => match self.enums[field.target].get(&(number as i32)) {
                Some(name) => out.string(name),
                None => out.plain(number as i32),
            },
            kind => out.plain(integer(kind, number)),
        }
        Ok(())
    }
}

/// A field that the schema lacks is evidence too, so it appears under its number.
fn render_unknown(number: u32, values: &[Value<'_>], out: &mut JsonOut<'_>) {
    out.member(&number.to_string());
    out.raw("[");
    for value in values {
        out.item();
        match *value {
            Value::Number(number) => out.plain(number),
            Value::Bytes(bytes) => out.base64(bytes),
        }
    }
    out.raw("]");
}

fn key_text(key: &Field, value: Option<Value<'_>>) -> String {
    let value = value.unwrap_or(Value::Number(0));
    match key.kind {
        Type::String => String::from_utf8_lossy(value.bytes()).into_owned(),
        Type::Bool => (value.number() != 0).to_string(),
        kind => integer(kind, value.number()).to_string(),
    }
}

fn integer(kind: Type, stored: u64) -> i128 {
    let zigzag = |stored: u64| i128::from(stored >> 1) ^ -i128::from(stored & 1);
    match kind {
        Type::Int32 | Type::Sfixed32 => (stored as i32).into(),
        Type::Int64 | Type::Sfixed64 => (stored as i64).into(),
        Type::Uint32 => (stored as u32).into(),
        Type::Sint32 => zigzag((stored as u32).into()),
        Type::Sint64 => zigzag(stored),
        _ => stored.into(),
    }
}

impl<'a> Value<'a> {
    fn number(self) -> u64 {
        match self {
            Value::Number(number) => number,
            Value::Bytes(_) => 0,
        }
    }

    fn bytes(self) -> &'a [u8] {
        match self {
            Value::Number(_) => &[],
            Value::Bytes(bytes) => bytes,
        }
    }
}
