//! The tree that a record decodes to. Strings and bytes borrow the record.

use crate::base::Uuid;

/// The value of a [`Field`], or an element of an array.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A null string, byte string, array or struct.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer of any width.
    Int(i64),
    /// A double.
    Float(f64),
    /// The id of a topic, a directory or the like.
    Uuid(Uuid),
    /// A string as stored. Kafka writes UTF-8, and does not check it when reading.
    String(&'a [u8]),
    /// Opaque bytes.
    Bytes(&'a [u8]),
    /// Values of one kind.
    Array(Vec<Value<'a>>),
    /// Named values.
    Struct(Struct<'a>),
}

impl<'a> Value<'a> {
    /// The value of a field, if this is a struct that has it.
    pub fn get(&self, name: &str) -> Option<&Value<'a>> {
        self.as_struct()?.get(name)
    }

    /// The boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(value) = *self { Some(value) } else { None }
    }

    /// The integer, if this is one.
    pub fn as_i64(&self) -> Option<i64> {
        if let Value::Int(value) = *self { Some(value) } else { None }
    }

    /// The id, if this is one.
    pub fn as_uuid(&self) -> Option<Uuid> {
        if let Value::Uuid(id) = *self { Some(id) } else { None }
    }

    /// The string, if this is one and is valid UTF-8.
    pub fn as_str(&self) -> Option<&'a str> {
        if let Value::String(bytes) = *self { str::from_utf8(bytes).ok() } else { None }
    }

    /// The bytes, if this is a byte string or a string.
    pub fn as_bytes(&self) -> Option<&'a [u8]> {
        if let Value::Bytes(bytes) | Value::String(bytes) = *self { Some(bytes) } else { None }
    }

    /// The elements, if this is an array.
    pub fn as_array(&self) -> Option<&[Value<'a>]> {
        if let Value::Array(elements) = self { Some(elements) } else { None }
    }

    /// The struct, if this is one.
    pub fn as_struct(&self) -> Option<&Struct<'a>> {
        if let Value::Struct(inner) = self { Some(inner) } else { None }
    }

    fn has_secret(&self) -> bool {
        match self {
            Value::Array(elements) => elements.iter().any(Value::has_secret),
            Value::Struct(inner) => inner.has_secret(),
            _ => false,
        }
    }
}

/// Named values: the body of a [`Message`](crate::Message), or a struct inside it.
#[derive(Clone, Debug, PartialEq)]
pub struct Struct<'a> {
    pub(super) fields: Vec<Field<'a>>,
    pub(super) unknown_tags: Vec<UnknownTag<'a>>,
}

impl<'a> Struct<'a> {
    /// The value of the field with this name in Kafka's JSON, such as `topicId`.
    ///
    /// A field that the record's version lacks is `None`. A tagged field that was not stored has
    /// its default.
    pub fn get(&self, name: &str) -> Option<&Value<'a>> {
        self.field(name).map(Field::value)
    }

    /// The field with this name.
    pub fn field(&self, name: &str) -> Option<&Field<'a>> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The fields of the record's version, in the order of Kafka's JSON.
    pub fn fields(&self) -> &[Field<'a>] {
        &self.fields
    }

    /// The tagged fields that this library has no name for. A newer Kafka may add them at will.
    pub fn unknown_tags(&self) -> &[UnknownTag<'a>] {
        &self.unknown_tags
    }

    pub(super) fn has_secret(&self) -> bool {
        self.fields.iter().any(|field| field.is_secret || field.value.has_secret())
            || self.unknown_tags.iter().any(UnknownTag::is_secret)
    }
}

/// One named value of a [`Struct`].
#[derive(Clone, Debug, PartialEq)]
pub struct Field<'a> {
    pub(super) name: &'static str,
    pub(super) value: Value<'a>,
    /// For a number that Kafka prints by name.
    pub(super) labels: &'static [&'static str],
    pub(super) is_secret: bool,
    /// Whether this is a tagged field at its default, which Kafka neither stores nor prints.
    pub(super) is_default_tag: bool,
}

impl<'a> Field<'a> {
    /// The name in Kafka's JSON.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The value, secret or not.
    pub fn value(&self) -> &Value<'a> {
        &self.value
    }

    /// The name that Kafka prints in place of the number, such as a transaction's `Ongoing`.
    pub fn label(&self) -> Option<&'static str> {
        self.labels.get(usize::try_from(self.value.as_i64()?).ok()?).copied()
    }

    /// Whether the value is a password, a key or a token. Configs are judged by their names.
    pub fn is_secret(&self) -> bool {
        self.is_secret
    }
}

/// A tagged field that this library has no name for.
#[derive(Clone, Debug, PartialEq)]
pub struct UnknownTag<'a> {
    pub(super) tag: u32,
    pub(super) bytes: &'a [u8],
    pub(super) is_secret: bool,
}

impl<'a> UnknownTag<'a> {
    /// The field's number.
    pub fn tag(&self) -> u32 {
        self.tag
    }

    /// The value as stored.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Whether it stands beside fields that can be secret, and so may be one too.
    pub fn is_secret(&self) -> bool {
        self.is_secret
    }
}
