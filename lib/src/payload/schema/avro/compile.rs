//! From the text of an Avro schema and its references to a table of types.
//!
//! Like the Java clients of a registry, it checks neither the spelling of names nor defaults.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::{AvroSchema, Field, Names, Record, Type, TypeId};
use crate::payload::schema::compiled::SchemaText;

impl AvroSchema {
    pub(in crate::payload::schema) fn compile(
        text: &str,
        references: &[SchemaText<'_>],
    ) -> Result<Self, String> {
        let mut table = Table::default();
        for reference in references {
            table.add(&parse(reference.text)?, "")?;
        }
        let root = table.add(&parse(text)?, "")?;
        match table.undefined.first() {
            Some(name) => Err(format!("unknown type {name}")),
            None => Ok(AvroSchema { types: table.types, root }),
        }
    }
}

fn parse(text: &str) -> Result<Value, String> {
    let mut text = text.to_owned();
    json_strip_comments::strip(&mut text).map_err(|error| error.to_string())?;
    serde_json::from_str(&text).map_err(|error| error.to_string())
}

/// Recursion here is as deep as the JSON was, which its parser limits.
#[derive(Default)]
struct Table {
    types: Vec<Type>,
    /// By full name.
    by_name: HashMap<String, TypeId>,
    /// The full names that are in use, and not defined yet.
    undefined: BTreeSet<String>,
}

impl Table {
    /// `namespace` is that of the named type around `schema`.
    fn add(&mut self, schema: &Value, namespace: &str) -> Result<TypeId, String> {
        if let Some(branches) = schema.as_array() {
            let branches = branches.iter().map(|branch| self.add(branch, namespace));
            let union = Type::Union(branches.collect::<Result<_, _>>()?);
            return Ok(self.push(union));
        }
        let added = match schema.as_str().map_or_else(|| text(schema, "type"), Ok)? {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "int" => Type::Int,
            "long" => Type::Long,
            "float" => Type::Float,
            "double" => Type::Double,
            "string" => Type::String,
            "bytes" => Type::Bytes { scale: decimal_scale(schema) },
            name if schema.is_string() => return Ok(self.refer_to(name, namespace)),
            "array" => Type::Array(self.add(&schema["items"], namespace)?),
            "map" => Type::Map(self.add(&schema["values"], namespace)?),
            "record" | "error" | "enum" | "fixed" => return self.define(schema, namespace),
            name => return Ok(self.refer_to(name, namespace)),
        };
        Ok(self.push(added))
    }

    fn push(&mut self, added: Type) -> TypeId {
        self.types.push(added);
        self.types.len() - 1
    }

    /// A name is looked up in its namespace, then in none. It may also be defined further on.
    fn refer_to(&mut self, name: &str, namespace: &str) -> TypeId {
        let full_name = qualified(name, namespace);
        if let Some(&known) = self.by_name.get(&full_name).or(self.by_name.get(name)) {
            return known;
        }
        self.undefined.insert(full_name.clone());
        self.reserve(full_name)
    }

    fn reserve(&mut self, full_name: String) -> TypeId {
        let id = self.push(Type::Null);
        self.by_name.insert(full_name, id);
        id
    }

    fn define(&mut self, schema: &Value, outer: &str) -> Result<TypeId, String> {
        let full_name =
            qualified(text(schema, "name")?, schema["namespace"].as_str().unwrap_or(outer));
        // The place is taken first, so that a record's fields can refer to the record.
        let id = match self.undefined.remove(&full_name) {
            true => self.by_name[&full_name],
            false => self.reserve(full_name.clone()),
        };
        let (namespace, own) = split(&full_name);
        let aliases = texts(&schema["aliases"]).map(|alias| split(alias).1.to_owned());
        let names = Names { own: own.to_owned(), aliases: aliases.collect() };
        self.types[id] = match text(schema, "type")? {
            "fixed" => {
                let size = schema["size"].as_u64().ok_or("a fixed type has no size")?;
                Type::Fixed { names, size: size as usize, scale: decimal_scale(schema) }
            }
            "enum" => Type::Enum {
                names,
                symbols: texts(list(schema, "symbols")?).map(str::to_owned).collect(),
                has_default: schema["default"].is_string(),
            },
            _ => Type::Record(self.record(names, list(schema, "fields")?, namespace)?),
        };
        Ok(id)
    }

    fn record(&mut self, names: Names, fields: &Value, namespace: &str) -> Result<Record, String> {
        let mut record = Record { names, ..Record::default() };
        for (index, field) in fields.as_array().into_iter().flatten().enumerate() {
            let name = text(field, "name")?.to_owned();
            let aliases = Vec::from_iter(texts(&field["aliases"]).map(str::to_owned));
            for alias in &aliases {
                record.by_name.entry(alias.clone()).or_insert(index);
            }
            record.by_name.insert(name.clone(), index);
            record.fields.push(Field {
                name,
                aliases,
                type_id: self.add(&field["type"], namespace)?,
                has_default: field.get("default").is_some(),
            });
        }
        Ok(record)
    }
}

/// A name with a dot has its own namespace.
fn qualified(name: &str, namespace: &str) -> String {
    match name.contains('.') || namespace.is_empty() {
        true => name.trim_start_matches('.').to_owned(),
        false => format!("{namespace}.{name}"),
    }
}

fn split(full_name: &str) -> (&str, &str) {
    full_name.rsplit_once('.').unwrap_or(("", full_name))
}

/// A decimal whose figures make no sense counts as its plain type.
fn decimal_scale(schema: &Value) -> Option<usize> {
    if schema["logicalType"] != "decimal" {
        return None;
    }
    let precision = schema["precision"].as_u64()?;
    let scale = schema.get("scale").map_or(Some(0), Value::as_u64)?;
    (precision > 0 && scale <= precision).then_some(scale as usize)
}

fn text<'a>(object: &'a Value, key: &str) -> Result<&'a str, String> {
    object[key].as_str().ok_or_else(|| format!("a \"{key}\" is missing, or is no string"))
}

fn list<'a>(object: &'a Value, key: &str) -> Result<&'a Value, String> {
    Some(&object[key]).filter(|it| it.is_array()).ok_or_else(|| format!("a type has no \"{key}\""))
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
