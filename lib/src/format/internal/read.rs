//! Reads any layout (the rules of Kafka's `MessageDataGenerator`).
//!
//! ```text
//! classic:   i16 length of a string, i32 length of bytes or of an array; negative for null
//! flexible:  each length is an unsigned varint holding n + 1, or 0 for null; a struct ends in
//!            a count of tagged fields, then (tag, size, value)*, all unsigned varints
//! ```

use nom::Parser;
use nom::bytes::complete::take;
use nom::combinator::cond;
use nom::number::complete::{be_f64, be_i8, be_i16, be_i32, be_i64, be_u8, be_u16, be_u128};

use super::layout::{Absent, FieldLayout, Fields, Kind, RecordLayout, Role};
use super::layouts::consumer_offsets::NEWEST_CONSUMER_PROTOCOL;
use super::secret::{is_secret_config, may_hold_secret};
use super::value::{Field, Struct, UnknownTag, Value};
use crate::base::{DecodeError, DecodeErrorKind, Uuid, WireCursor};

/// One byte can decode to several values, so the tree is capped. No real record comes close.
const MAX_VALUES: usize = 1 << 20;

type Read<T> = Result<T, DecodeError>;

pub(super) fn read_key<'a>(cursor: &mut WireCursor<'a>, layout: &RecordLayout) -> Read<Struct<'a>> {
    Reader::classic(0, 0).fields(cursor, layout.key)
}

pub(super) fn read_value<'a>(
    cursor: &mut WireCursor<'a>,
    layout: &RecordLayout,
    version: i16,
) -> Read<Struct<'a>> {
    let mut reader = Reader::classic(version, layout.newest_version);
    reader.is_flexible = reader.version >= layout.flexible_since;
    reader.fields(cursor, layout.value)
}

struct Reader {
    version: i16,
    /// Whether the bytes are of a newer version. Kafka reads those up to their first inner struct.
    is_guessing: bool,
    is_flexible: bool,
    /// Whether a classic group gave `consumer` as its protocol type, which precedes its members.
    is_consumer_group: bool,
    values_left: usize,
}

impl Reader {
    fn classic(version: i16, newest_version: i16) -> Self {
        Reader {
            version: version.clamp(0, newest_version),
            is_guessing: version > newest_version,
            is_flexible: false,
            is_consumer_group: false,
            values_left: MAX_VALUES,
        }
    }

    fn fields<'a>(&mut self, cursor: &mut WireCursor<'a>, layouts: Fields) -> Read<Struct<'a>> {
        let mut read =
            Struct { fields: Vec::with_capacity(layouts.len()), unknown_tags: Vec::new() };
        for layout in in_version(layouts, self.version) {
            self.count_value(cursor)?;
            let value = match layout.tag {
                Some(_) => self.default(layout),
                None => self.field(cursor, layout)?,
            };
            if layout.name == "protocolType" {
                self.is_consumer_group = value.as_str() == Some("consumer");
            }
            read.fields.push(Field {
                is_secret: is_secret(layout, &read, &value),
                ..named(layout, value)
            });
        }
        if self.is_flexible {
            self.tagged_fields(cursor, layouts, &mut read)?;
        }
        Ok(read)
    }

    fn tagged_fields<'a>(
        &mut self,
        cursor: &mut WireCursor<'a>,
        layouts: Fields,
        read: &mut Struct<'a>,
    ) -> Read<()> {
        for _ in 0..cursor.unsigned_varint("count of tagged fields")? {
            self.count_value(cursor)?;
            let tag = cursor.unsigned_varint("tag")?;
            let size = cursor.unsigned_varint("size of a tagged field")?;
            let mut section = cursor.section(size as usize, "tagged field")?;
            let mut known = in_version(layouts, self.version).enumerate();
            let Some((index, layout)) = known.find(|(_, layout)| layout.tag == Some(tag)) else {
                let is_secret = may_hold_secret(layouts);
                read.unknown_tags.push(UnknownTag { tag, bytes: section.rest(), is_secret });
                continue;
            };
            let value = self.field(&mut section, layout)?;
            section.finish(layout.name)?;
            read.fields[index] = Field {
                is_secret: is_secret(layout, read, &value),
                is_default_tag: value == self.default(layout),
                ..named(layout, value)
            };
        }
        Ok(())
    }

    fn field<'a>(&mut self, cursor: &mut WireCursor<'a>, layout: &FieldLayout) -> Read<Value<'a>> {
        let start = cursor.position();
        let value = match layout.kind {
            _ if layout.is_array => self.array(cursor, layout)?,
            Kind::Struct(_) if layout.is_nullable && is_null_struct(cursor, layout)? => Value::Null,
            _ => self.single(cursor, layout)?,
        };
        match (layout.role, value) {
            (_, Value::Null) if !layout.is_nullable => {
                Err(DecodeError::new(DecodeErrorKind::Invalid, layout.name, start))
            }
            // Clients write these bytes and no broker checks them, so they need not parse.
            (Role::ConsumerProtocol(fields), Value::Bytes(bytes)) if self.is_consumer_group => {
                Ok(self.consumer_protocol(bytes, fields).map_or(Value::Bytes(bytes), Value::Struct))
            }
            (_, value) => Ok(value),
        }
    }

    fn array<'a>(&mut self, cursor: &mut WireCursor<'a>, layout: &FieldLayout) -> Read<Value<'a>> {
        let Some(count) = self.length(cursor, layout)? else { return Ok(Value::Null) };
        let mut elements = Vec::new();
        for _ in 0..count {
            self.count_value(cursor)?;
            let null = cursor.error(DecodeErrorKind::Invalid, layout.name);
            match self.single(cursor, layout)? {
                Value::Null => return Err(null),
                element => elements.push(element),
            }
        }
        Ok(Value::Array(elements))
    }

    fn single<'a>(&mut self, cursor: &mut WireCursor<'a>, layout: &FieldLayout) -> Read<Value<'a>> {
        let name = layout.name;
        match layout.kind {
            Kind::Bool => cursor.parse(name, be_u8.map(|byte| Value::Bool(byte != 0))),
            Kind::Int8 => cursor.parse(name, be_i8.map(int)),
            Kind::Int16 => cursor.parse(name, be_i16.map(int)),
            Kind::Uint16 => cursor.parse(name, be_u16.map(int)),
            Kind::Int32 => cursor.parse(name, be_i32.map(int)),
            Kind::Int64 => cursor.parse(name, be_i64.map(int)),
            Kind::Float64 => cursor.parse(name, be_f64.map(Value::Float)),
            Kind::Uuid => cursor
                .parse(name, be_u128.map(u128::to_be_bytes).map(Uuid::from_bytes).map(Value::Uuid)),
            Kind::String if !self.is_flexible => {
                let string = be_i16.flat_map(|len| cond(len >= 0, take(len as usize)));
                Ok(cursor.parse(name, string)?.map_or(Value::Null, Value::String))
            }
            Kind::String => Ok(self.sized(cursor, layout)?.map_or(Value::Null, Value::String)),
            Kind::Bytes => Ok(self.sized(cursor, layout)?.map_or(Value::Null, Value::Bytes)),
            Kind::Struct(_) if self.is_guessing => {
                Err(cursor.error(DecodeErrorKind::Unsupported, "record version"))
            }
            Kind::Struct(fields) => self.fields(cursor, fields).map(Value::Struct),
        }
    }

    fn sized<'a>(
        &self,
        cursor: &mut WireCursor<'a>,
        layout: &FieldLayout,
    ) -> Read<Option<&'a [u8]>> {
        self.length(cursor, layout)?.map(|len| cursor.bytes(len, layout.name)).transpose()
    }

    /// A length or a count, unless it stands for null.
    fn length(&self, cursor: &mut WireCursor<'_>, layout: &FieldLayout) -> Read<Option<usize>> {
        if self.is_flexible {
            Ok((cursor.unsigned_varint(layout.name)? as usize).checked_sub(1))
        } else {
            Ok(cursor.i32(layout.name)?.try_into().ok())
        }
    }

    fn consumer_protocol<'a>(&mut self, bytes: &'a [u8], fields: Fields) -> Option<Struct<'a>> {
        let mut cursor = WireCursor::new(bytes, 0);
        let version = cursor.i16("version").ok()?;
        let mut reader = Reader::classic(version, NEWEST_CONSUMER_PROTOCOL);
        reader.values_left = self.values_left;
        let read = reader.fields(&mut cursor, fields);
        self.values_left = reader.values_left;
        read.ok()
    }

    fn default(&self, layout: &FieldLayout) -> Value<'static> {
        match (layout.absent, layout.kind) {
            (Absent::Null, _) => Value::Null,
            (Absent::Int(value), _) => Value::Int(value),
            _ if layout.is_array => Value::Array(Vec::new()),
            (_, Kind::Bool) => Value::Bool(false),
            (_, Kind::Int8 | Kind::Int16 | Kind::Uint16 | Kind::Int32 | Kind::Int64) => {
                Value::Int(0)
            }
            (_, Kind::Float64) => Value::Float(0.0),
            (_, Kind::Uuid) => Value::Uuid(Uuid::ZERO),
            (_, Kind::String) => Value::String(&[]),
            (_, Kind::Bytes) => Value::Bytes(&[]),
            (_, Kind::Struct(layouts)) => {
                let layouts = in_version(layouts, self.version);
                let fields = layouts.map(|layout| named(layout, self.default(layout))).collect();
                Value::Struct(Struct { fields, unknown_tags: Vec::new() })
            }
        }
    }

    fn count_value(&mut self, cursor: &WireCursor<'_>) -> Read<()> {
        let too_large = || cursor.error(DecodeErrorKind::TooLarge, "number of values");
        self.values_left = self.values_left.checked_sub(1).ok_or_else(too_large)?;
        Ok(())
    }
}

fn int<'a>(number: impl Into<i64>) -> Value<'a> {
    Value::Int(number.into())
}

fn in_version(layouts: Fields, version: i16) -> impl Iterator<Item = &'static FieldLayout> {
    layouts.iter().filter(move |layout| layout.is_in(version))
}

pub(super) fn named<'a>(layout: &FieldLayout, value: Value<'a>) -> Field<'a> {
    let labels = if let Role::Named(labels) = layout.role { labels } else { &[] };
    let is_default_tag = layout.tag.is_some();
    Field { name: layout.name, value, labels, is_secret: false, is_default_tag }
}

/// Reads the mark before a nullable struct. Kafka encodes it differently under a tag.
fn is_null_struct(cursor: &mut WireCursor<'_>, layout: &FieldLayout) -> Read<bool> {
    Ok(match layout.tag {
        Some(_) => cursor.unsigned_varint(layout.name)? == 0,
        None => cursor.i8(layout.name)? < 0,
    })
}

fn is_secret(layout: &FieldLayout, siblings: &Struct<'_>, value: &Value<'_>) -> bool {
    match layout.role {
        _ if matches!(value, Value::Null) => false,
        Role::Secret => true,
        Role::ConfigNamedBy(name) => {
            siblings.get(name).and_then(Value::as_bytes).is_none_or(is_secret_config)
        }
        _ => false,
    }
}
