//! Any records as the topic of a schema registry, and a body under each schema that they define.
//!
//! Each line but the last is a key, a tab and a value. The last is the body.

#![no_main]

use std::ops::ControlFlow;

use kfsck::{Inventory, Payload, Pills, SchemaRegistry};
use kfsck_testdata::{Batch, Log, LogDir, Record};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = input.split(|&byte| byte == b'\n');
    let body = lines.next_back().unwrap_or_default();
    let batches = lines.take(12).map(|line| {
        let mut fields = line.splitn(2, |&byte| byte == b'\t').map(Vec::from);
        Batch::new([Record { key: fields.next(), value: fields.next(), ..Record::default() }])
    });
    let schemas = LogDir::stopped(&batches.fold(Log::default(), Log::push));
    let Ok(registry) = SchemaRegistry::from_inventory(&Inventory::open([schemas.root()]).unwrap())
    else {
        return;
    };

    let payloads = [1, 2, 3].map(|id| [&[0, 0, 0, 0, id], body].concat());
    for payload in &payloads {
        let mut json = Vec::new();
        let decoded = registry.decode(Payload::new(payload), &mut json);
        assert_eq!(decoded.is_ok(), !json.is_empty());
    }
    let topic = LogDir::stopped(&Log::default().push(Batch::of_values(&payloads)));
    let pills = Pills::new().registry(registry).resources(kfsck_fuzz::one_thread());
    let summary =
        pills.run(&Inventory::open([topic.root()]).unwrap(), |_| ControlFlow::Continue(()));
    assert_eq!(summary.unwrap().records(), 3);
});
