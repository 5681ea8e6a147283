//! Any body under rich Avro, Protobuf and JSON schemas, or under any text that is given as one.

#![no_main]

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use kfsck::{Expected, Inventory, Payload, Pills, Resources, Schema, SchemaRegistry};
use kfsck_testdata::schemas::registry_log;
use kfsck_testdata::{Batch, Log, LogDir};

/// The type in a registry, the name of a file, and a schema.
const SCHEMAS: [(&str, &str, &str); 3] = [
    (
        "AVRO",
        "s.avsc",
        r#"{"type":"record","name":"Node","fields":[
            {"name":"next","type":["null","Node"]},
            {"name":"tags","type":{"type":"map","values":{"type":"array","items":["null","double","string"]}}},
            {"name":"state","type":{"type":"enum","name":"State","symbols":["A","B"]}},
            {"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
            {"name":"id","type":{"type":"fixed","name":"Id","size":2}}]}"#,
    ),
    (
        "PROTOBUF",
        "s.proto",
        r#"syntax = "proto3";
           message Node {
             Node next = 1; repeated sint64 numbers = 2; map<string, Leaf> leaves = 3;
             oneof choice { float ratio = 4; bytes blob = 5; State state = 6; }
             message Leaf { string name = 1; fixed64 id = 2; }
           }
           enum State { A = 0; B = 1; }"#,
    ),
    (
        "JSON",
        "s.json",
        r##"{"type":"object","required":["id"],"properties":{"id":{"pattern":"^a+$"},
            "next":{"anyOf":[{"$ref":"#"},{"type":"array","items":{"$ref":"#"}}]}}}"##,
    ),
];

static BUILT_IN: LazyLock<Arc<SchemaRegistry>> =
    LazyLock::new(|| registry(&SCHEMAS.map(|(kind, _, text)| (kind, text))));

fn registry(schemas: &[(&str, &str)]) -> Arc<SchemaRegistry> {
    let dir = LogDir::stopped(&registry_log(schemas));
    SchemaRegistry::from_inventory(&Inventory::open([dir.root()]).unwrap()).unwrap().into()
}

libfuzzer_sys::fuzz_target!(|input: (u8, Option<&str>, &[u8])| {
    let (choice, own_text, body) = input;
    let index = usize::from(choice) % SCHEMAS.len();
    let (kind, file_name, text) = SCHEMAS[index];
    let (registry, id) = match own_text {
        Some(text) => (registry(&[(kind, text)]), 1),
        None => (Arc::clone(&BUILT_IN), index as u8 + 1),
    };
    let payload = [&[0, 0, 0, 0, id], body].concat();

    let mut json = Vec::new();
    let decoded = registry.decode(Payload::new(&payload), &mut json);
    assert_eq!(decoded.is_ok(), !json.is_empty());
    assert!(str::from_utf8(&json).is_ok());

    // Validation is reached through files, which is slow, so only some inputs take it.
    if choice >= 224 {
        let dir = LogDir::stopped(&Log::default().push(Batch::of_values([&payload])));
        dir.write(file_name, own_text.unwrap_or(text));
        let Ok(schema) = Schema::from_file(dir.path(file_name)) else { return };
        let pills =
            (Pills::new().registry(registry).expect_values(Expected::Schema(schema.into())))
                .resources(Resources::default().threads(NonZeroUsize::MIN));
        let summary =
            pills.run(&Inventory::open([dir.root()]).unwrap(), |_| ControlFlow::Continue(()));
        assert!(summary.unwrap().errors() <= 1);
    }
});
