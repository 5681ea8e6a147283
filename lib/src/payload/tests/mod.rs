//! Tests of the layer as a whole, on payloads and schemas that are written out here.

mod json;
mod avro;
mod protobuf;
mod json_schema;
mod registry;
mod files;
mod shapes;

use kfsck_testdata::Rng;
use serde_json::{Value, json};

use super::fault::{Fault, FaultKind};
use super::frame::Payload;
use super::registry::SchemaRegistry;
use super::schema::Schema;
use super::shape::{Format, Shape};

/// A key and a value of the registry's topic.
type Row = (String, Option<String>);

fn schema_key(subject: &str, version: i32) -> String {
    json!({ "keytype": "SCHEMA", "subject": subject, "version": version, "magic": 1 }).to_string()
}

/// Registers version 1 of `subject`. `more` adds to the record's value.
fn row(subject: &str, id: i32, text: &str, more: Value) -> Row {
    let mut value = json!({ "subject": subject, "version": 1, "id": id, "schema": text });
    value.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    (schema_key(subject, 1), Some(value.to_string()))
}

/// Numbers the schemas from 1. Each has its name for a subject, and refers to the one before it.
fn chain(schema_type: &str, schemas: &[(&str, &str)]) -> SchemaRegistry {
    let rows = schemas.iter().enumerate().map(|(index, (name, text))| {
        let references: Vec<_> = (schemas[..index].last().iter())
            .map(|(name, _)| json!({ "name": name, "subject": name, "version": 1 }))
            .collect();
        row(
            name,
            index as i32 + 1,
            text,
            json!({ "schemaType": schema_type, "references": references }),
        )
    });
    SchemaRegistry::from_records(&rows.collect::<Vec<_>>())
}

fn framed(id: i32, body: &[u8]) -> Vec<u8> {
    [&[0], &id.to_be_bytes()[..], body].concat()
}

fn judge(registry: &SchemaRegistry, payload: &[u8]) -> Result<(), Fault> {
    Shape::new(Format::Registered(None)).judge(&Payload::new(payload), registry)
}

fn decode(registry: &SchemaRegistry, payload: &[u8]) -> String {
    let mut out = Vec::new();
    registry.decode(Payload::new(payload), &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn kind(verdict: Result<(), Fault>) -> Option<FaultKind> {
    verdict.err().map(|fault| fault.kind())
}

#[track_caller]
fn assert_fault(verdict: Result<(), Fault>, kind: FaultKind, field: &str) {
    let fault = verdict.unwrap_err();
    assert_eq!((fault.kind(), fault.field().unwrap_or("")), (kind, field), "{fault}");
}

/// Compiles the first of these files.
fn schema_file(files: &[(&str, &str)]) -> Result<Schema, crate::Error> {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    Schema::from_file(directory.path().join(files[0].0))
}

/// Replaces, inserts or removes a few bytes, or cuts the end off.
fn mutate(random: &mut Rng, original: &[u8], alphabet: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..=random.below(3) {
        let at = random.below(bytes.len() + 1);
        let byte =
            *alphabet.get(random.below(alphabet.len() * 2 + 1)).unwrap_or(&random.bytes(1)[0]);
        match random.below(8) {
            0 => bytes.truncate(at),
            1..=3 if at < bytes.len() => bytes[at] = byte,
            4 | 5 if at < bytes.len() => drop(bytes.remove(at)),
            _ => bytes.insert(at, byte),
        }
    }
    bytes
}

/// Whatever is done to `body`, it decodes to valid JSON just when it is judged sound.
fn assert_mutations_decode_as_judged(registry: &SchemaRegistry, id: i32, body: &[u8]) {
    let mut random = Rng::new(7);
    for _ in 0..20_000 {
        let payload = framed(id, &mutate(&mut random, body, &[0, 1, 2, 0x7f, 0x80, 0xff]));
        let mut out = Vec::new();
        let decoded = registry.decode(Payload::new(&payload), &mut out);
        assert_eq!(decoded, judge(registry, &payload), "{payload:02x?}");
        assert_eq!(decoded.is_ok(), super::json::validate(&out).is_ok(), "{payload:02x?}");
        assert_eq!(decoded.is_err(), out.is_empty());
    }
}
