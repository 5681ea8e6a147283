//! `kfsck pills`.

mod causes;
mod corpus;
mod export;
mod groups;
mod records;

use kfsck_testdata::{Batch, Log, LogDir, Record};
use serde_json::Value;

use crate::support::kfsck;

const ORDER_SCHEMA: &str =
    r#"{"type":"record","name":"Order","fields":[{"name":"sku","type":"string"}]}"#;

fn json(number: usize) -> Vec<u8> {
    format!(r#"{{"order":{number},"note":"long enough to need a few index entries"}}"#).into()
}

/// An order under schema 1.
fn avro(number: usize) -> Vec<u8> {
    [&b"\0\0\0\0\x01\x10"[..], format!("sku-{:04}", number % 10_000).as_bytes()].concat()
}

/// Batches of ten of these values, with text keys.
fn log_of(values: impl IntoIterator<Item = Vec<u8>>) -> Log {
    let record =
        |value| Record { key: Some(b"key".into()), value: Some(value), ..Record::default() };
    let records: Vec<_> = values.into_iter().map(record).collect();
    records.chunks(10).map(|records| Batch::new(records.to_vec())).fold(Log::default(), Log::push)
}

/// `count` values of JSON, but for those at `bad`, which are cut short.
fn json_but(count: usize, bad: &[usize]) -> Log {
    log_of((0..count).map(|at| if bad.contains(&at) { br#"{"order":"#.into() } else { json(at) }))
}

/// A finding as "code first-last next", with a dash for what it lacks.
fn brief(finding: &Value) -> String {
    let field = |key: &str| finding[key].as_i64().map_or("-".into(), |number| number.to_string());
    let code = finding["code"].as_str().unwrap();
    format!(
        "{code} {}-{} {}",
        field("first_offset"),
        field("last_offset"),
        field("next_good_offset")
    )
}

fn found(flags: &str, dir: &LogDir) -> Vec<String> {
    kfsck(&format!("pills --format json {flags}"), dir.root()).alarms().iter().map(brief).collect()
}
