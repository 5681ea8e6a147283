//! The topic of a schema registry.

use serde_json::json;

use crate::{Batch, Log, Record};

/// A log that registers these types (`AVRO`, `PROTOBUF` or `JSON`) and texts, with ids from 1.
pub fn registry_log(schemas: &[(&str, &str)]) -> Log {
    let records = (1..).zip(schemas).map(|(id, (kind, text))| {
        let subject = format!("subject-{id}");
        let key = json!({ "keytype": "SCHEMA", "subject": subject, "version": 1, "magic": 1 });
        let value = json!({ "subject": subject, "version": 1, "id": id, "schemaType": kind, "schema": text });
        Record { key: Some(key.to_string().into()), value: Some(value.to_string().into()), ..Record::default() }
    });
    Log::default().push(Batch::new(records))
}
