//! From the text of an Avro schema and its references to a table of types.

use std::collections::HashMap;

use apache_avro::schema::{
    Aliases, FixedSchema, InnerDecimalSchema, Name, RecordSchema, Schema as Parsed,
};
use serde_json::{Value, json};

use super::{AvroSchema, Field, Names, Record, Type, TypeId};
use crate::payload::schema::compiled::SchemaText;

/// Stands in for a field's default, of which only the presence matters.
const HAS_DEFAULT: &str = "kfsck.has_default";

impl AvroSchema {
    pub(in crate::payload::schema) fn compile(
        text: &str,
        references: &[SchemaText<'_>],
    ) -> Result<Self, String> {
        // As the fields of one record, each text sees every type that those before it define.
        let mut fields = Vec::new();
        for text in references.iter().map(|source| source.text).chain([text]) {
            let mut schema = serde_json::from_str(text).map_err(|error| error.to_string())?;
            simplify(&mut schema);
            fields.push(json!({ "name": format!("part{}", fields.len()), "type": schema }));
        }
        let whole = json!({ "type": "record", "name": "kfsck_parts", "fields": fields });
        let parsed = Parsed::parse(&whole).map_err(|error| error.to_string())?;

        let mut table = Table::default();
        let whole = table.add(&parsed)?;
        let Type::Record(whole) = &table.types[whole] else { return Err("no schema".to_owned()) };
        let root = whole.fields.last().ok_or("no schema")?.type_id;
        Ok(AvroSchema { types: table.types, root })
    }
}

/// Drops what does not affect the bytes. The parser rejects defaults that registries accept.
fn simplify(schema: &mut Value) {
    match schema {
        Value::Array(branches) => branches.iter_mut().for_each(simplify),
        Value::Object(object) => {
            if object.get("logicalType").is_some_and(|logical| logical != "decimal") {
                object.remove("logicalType");
            }
            let is_enum = object.get("type").is_some_and(|name| name == "enum");
            if !is_enum && object.remove("default").is_some() {
                object.insert(HAS_DEFAULT.to_owned(), true.into());
            }
            if object.contains_key("fields")
                && object.get("type").is_some_and(|name| name == "error")
            {
                object.insert("type".to_owned(), "record".into());
            }
            for key in ["type", "fields", "items", "values"] {
                object.get_mut(key).into_iter().for_each(simplify);
            }
        }
        _ => {}
    }
}

/// Recursion here is as deep as the JSON was, which its parser limits.
#[derive(Default)]
struct Table {
    types: Vec<Type>,
    by_name: HashMap<Name, TypeId>,
}

impl Table {
    fn add(&mut self, parsed: &Parsed) -> Result<TypeId, String> {
        let added = match parsed {
            Parsed::Null => Type::Null,
            Parsed::Boolean => Type::Boolean,
            Parsed::Int => Type::Int,
            Parsed::Long => Type::Long,
            Parsed::Float => Type::Float,
            Parsed::Double => Type::Double,
            Parsed::String => Type::String,
            Parsed::Bytes => Type::Bytes { scale: None },
            Parsed::Array(array) => Type::Array(self.add(&array.items)?),
            Parsed::Map(map) => Type::Map(self.add(&map.types)?),
            Parsed::Union(union) => {
                let branches = union.variants().iter().map(|branch| self.add(branch));
                Type::Union(branches.collect::<Result<_, _>>()?)
            }
            Parsed::Fixed(fixed) => self.fixed(fixed, None),
            Parsed::Decimal(decimal) => match &decimal.inner {
                InnerDecimalSchema::Bytes => Type::Bytes { scale: Some(decimal.scale) },
                InnerDecimalSchema::Fixed(fixed) => self.fixed(fixed, Some(decimal.scale)),
            },
            Parsed::Enum(choice) => Type::Enum {
                names: self.name_next(&choice.name, &choice.aliases),
                symbols: choice.symbols.clone(),
                has_default: choice.default.is_some(),
            },
            Parsed::Record(record) => return self.add_record(record),
            Parsed::Ref { name } => {
                return self
                    .by_name
                    .get(name)
                    .copied()
                    .ok_or_else(|| format!("unknown type {name}"));
            }
            _ => return Err("unsupported logical type".to_owned()),
        };
        self.types.push(added);
        Ok(self.types.len() - 1)
    }

    fn fixed(&mut self, fixed: &FixedSchema, scale: Option<usize>) -> Type {
        Type::Fixed { names: self.name_next(&fixed.name, &fixed.aliases), size: fixed.size, scale }
    }

    fn add_record(&mut self, parsed: &RecordSchema) -> Result<TypeId, String> {
        // The place is taken first, so that the fields can refer to the record.
        let names = self.name_next(&parsed.name, &parsed.aliases);
        let id = self.types.len();
        self.types.push(Type::Null);

        let mut record = Record { names, ..Record::default() };
        for (index, field) in parsed.fields.iter().enumerate() {
            for alias in &field.aliases {
                record.by_name.entry(alias.clone()).or_insert(index);
            }
            record.by_name.insert(field.name.clone(), index);
            record.fields.push(Field {
                name: field.name.clone(),
                aliases: field.aliases.clone(),
                type_id: self.add(&field.schema)?,
                has_default: field.custom_attributes.contains_key(HAS_DEFAULT),
            });
        }
        self.types[id] = Type::Record(record);
        Ok(id)
    }

    /// Gives a name to the type that is added next.
    fn name_next(&mut self, name: &Name, aliases: &Aliases) -> Names {
        self.by_name.insert(name.clone(), self.types.len());
        let aliases = aliases.iter().flatten().map(|alias| alias.name().to_owned());
        Names { own: name.name().to_owned(), aliases: aliases.collect() }
    }
}
