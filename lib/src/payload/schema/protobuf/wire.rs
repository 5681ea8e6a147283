//! Protobuf's wire format: a varint of field number and wire type, then the value.

use super::{Field, Type};
use crate::payload::fault::Fault;
use crate::payload::schema::body::{Body, Levels};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WireType {
    Varint,
    Fixed64,
    Sized,
    Group,
    GroupEnd,
    Fixed32,
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Number(u64),
    /// The content of a sized value, or the fields of a group.
    Bytes(&'a [u8]),
}

impl Field {
    pub(super) fn wire_type(&self) -> WireType {
        match self.kind {
            Type::Double | Type::Fixed64 | Type::Sfixed64 => WireType::Fixed64,
            Type::Float | Type::Fixed32 | Type::Sfixed32 => WireType::Fixed32,
            Type::String | Type::Bytes | Type::Message => WireType::Sized,
            Type::Group => WireType::Group,
            _ => WireType::Varint,
        }
    }

    pub(super) fn is_number(&self) -> bool {
        !matches!(self.wire_type(), WireType::Sized | WireType::Group)
    }

    /// Whether a value of this wire type is the field's. Repeated numbers may come packed.
    pub(super) fn takes(&self, wire_type: WireType) -> bool {
        wire_type == self.wire_type()
            || wire_type == WireType::Sized && self.is_repeated && self.is_number()
    }
}

impl<'a> Body<'a> {
    /// The next field's number and wire type, unless the message is at its end.
    #[inline]
    pub(super) fn tag(&mut self) -> Result<Option<(u32, WireType)>, Fault> {
        if self.rest().is_empty() {
            return Ok(None);
        }
        let tag = self.unsigned("a field's tag")? as u32;
        let wire_type = match tag & 7 {
            _ if tag >> 3 == 0 => return Err(Fault::undecodable("a field has the number 0")),
            0 => WireType::Varint,
            1 => WireType::Fixed64,
            2 => WireType::Sized,
            3 => WireType::Group,
            4 => WireType::GroupEnd,
            5 => WireType::Fixed32,
            other => return Err(Fault::undecodable(format_args!("there is no wire type {other}"))),
        };
        Ok(Some((tag >> 3, wire_type)))
    }

    #[inline]
    pub(super) fn value(
        &mut self,
        (number, wire_type): (u32, WireType),
        levels: Levels,
    ) -> Result<Value<'a>, Fault> {
        Ok(match wire_type {
            WireType::Varint => Value::Number(self.unsigned("a number")?),
            WireType::Fixed64 => Value::Number(u64::from_le_bytes(self.array("a 64-bit number")?)),
            WireType::Fixed32 => {
                Value::Number(u32::from_le_bytes(self.array("a 32-bit number")?).into())
            }
            WireType::Sized => {
                let len = self.unsigned("a length")?;
                Value::Bytes(self.claimed(len.into())?)
            }
            WireType::Group => Value::Bytes(self.group(number, levels.inside()?)?),
            WireType::GroupEnd => return Err(Fault::undecodable("a group ends that is not open")),
        })
    }

    fn group(&mut self, number: u32, levels: Levels) -> Result<&'a [u8], Fault> {
        let start = self.rest();
        loop {
            let len = start.len() - self.rest().len();
            match self.tag()? {
                Some(tag) if tag == (number, WireType::GroupEnd) => return Ok(&start[..len]),
                Some(tag) => self.value(tag, levels)?,
                None => return Err(Fault::undecodable("the body ends inside a group")),
            };
        }
    }
}

/// Calls `each` with the numbers of a packed field.
pub(super) fn unpack<'a>(
    field: &Field,
    packed: &'a [u8],
    mut each: impl FnMut(Value<'a>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut body = Body::new(packed);
    while !body.rest().is_empty() {
        each(body.value((field.number, field.wire_type()), Levels::ALL)?)?;
    }
    Ok(())
}
