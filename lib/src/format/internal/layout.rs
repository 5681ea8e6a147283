//! The terms in which `layouts/` describes a record.

pub(crate) type Fields = &'static [FieldLayout];

/// One type of record in all its versions, which count from 0.
#[derive(Debug)]
pub(crate) struct RecordLayout {
    pub(super) id: i16,
    pub(super) name: &'static str,
    pub(super) key: Fields,
    pub(super) value: Fields,
    pub(super) newest_version: i16,
    /// The first version whose value has varint lengths and tagged fields. No key has them.
    pub(super) flexible_since: i16,
}

/// A type with no key and one version, which is flexible.
pub(super) const fn record(id: i16, name: &'static str, value: Fields) -> RecordLayout {
    RecordLayout { id, name, key: &[], value, newest_version: 0, flexible_since: 0 }
}

/// A coordinator's type with one version, which is flexible.
pub(super) const fn keyed(id: i16, name: &'static str, key: Fields, value: Fields) -> RecordLayout {
    RecordLayout { key, ..record(id, name, value) }
}

impl RecordLayout {
    pub(super) const fn up_to(self, newest_version: i16) -> Self {
        RecordLayout { newest_version, ..self }
    }

    pub(super) const fn flexible_since(self, flexible_since: i16) -> Self {
        RecordLayout { flexible_since, ..self }
    }

    pub(super) const fn never_flexible(self) -> Self {
        self.flexible_since(i16::MAX)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Bool,
    Int8,
    Int16,
    Uint16,
    Int32,
    Int64,
    Float64,
    Uuid,
    String,
    Bytes,
    Struct(Fields),
}

/// What a field means beyond its wire type.
#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    Plain,
    Secret,
    /// The value of the config that this earlier field names, and a secret if that is one.
    ConfigNamedBy(&'static str),
    /// A number that Kafka prints by name. The names count from 0.
    Named(&'static [&'static str]),
    /// Bytes that hold these fields if the group's protocol type is `consumer`.
    ConsumerProtocol(Fields),
}

/// What a tagged field holds when it is not stored.
#[derive(Clone, Copy, Debug)]
pub(super) enum Absent {
    /// Zero, false or empty.
    Zero,
    Int(i64),
    Null,
}

#[derive(Debug)]
pub(crate) struct FieldLayout {
    /// As in Kafka's JSON.
    pub(super) name: &'static str,
    /// For an array, the kind of its elements.
    pub(super) kind: Kind,
    pub(super) is_array: bool,
    pub(super) is_nullable: bool,
    pub(super) tag: Option<u32>,
    pub(super) absent: Absent,
    pub(super) role: Role,
    first_version: i16,
    last_version: i16,
}

const fn field(name: &'static str, kind: Kind) -> FieldLayout {
    FieldLayout {
        name,
        kind,
        is_array: false,
        is_nullable: false,
        tag: None,
        absent: Absent::Zero,
        role: Role::Plain,
        first_version: 0,
        last_version: i16::MAX,
    }
}

macro_rules! constructors {
    ($($function:ident: $kind:ident,)*) => {$(
        pub(super) const fn $function(name: &'static str) -> FieldLayout {
            field(name, Kind::$kind)
        }
    )*};
}

constructors! {
    boolean: Bool,
    int8: Int8,
    int16: Int16,
    uint16: Uint16,
    int32: Int32,
    int64: Int64,
    float64: Float64,
    uuid: Uuid,
    string: String,
    bytes: Bytes,
}

pub(super) const fn nested(name: &'static str, fields: Fields) -> FieldLayout {
    field(name, Kind::Struct(fields))
}

/// An array of structs.
pub(super) const fn list(name: &'static str, fields: Fields) -> FieldLayout {
    nested(name, fields).array()
}

impl FieldLayout {
    pub(super) const fn array(self) -> Self {
        FieldLayout { is_array: true, ..self }
    }

    pub(super) const fn nullable(self) -> Self {
        FieldLayout { is_nullable: true, ..self }
    }

    pub(super) const fn since(self, first_version: i16) -> Self {
        FieldLayout { first_version, ..self }
    }

    pub(super) const fn only_in(self, version: i16) -> Self {
        FieldLayout { first_version: version, last_version: version, ..self }
    }

    pub(super) const fn tag(self, tag: u32) -> Self {
        FieldLayout { tag: Some(tag), ..self }
    }

    pub(super) const fn or(self, default: i64) -> Self {
        FieldLayout { absent: Absent::Int(default), ..self }
    }

    pub(super) const fn or_null(self) -> Self {
        FieldLayout { absent: Absent::Null, ..self.nullable() }
    }

    pub(super) const fn secret(self) -> Self {
        FieldLayout { role: Role::Secret, ..self }
    }

    pub(super) const fn config_named_by(self, field: &'static str) -> Self {
        FieldLayout { role: Role::ConfigNamedBy(field), ..self }
    }

    pub(super) const fn named(self, names: &'static [&'static str]) -> Self {
        FieldLayout { role: Role::Named(names), ..self }
    }

    pub(super) const fn consumer_protocol(self, fields: Fields) -> Self {
        FieldLayout { role: Role::ConsumerProtocol(fields), ..self }
    }

    pub(super) fn is_in(&self, version: i16) -> bool {
        (self.first_version..=self.last_version).contains(&version)
    }
}
