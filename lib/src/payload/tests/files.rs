use super::*;
use crate::{ErrorKind, SchemaKind};

#[track_caller]
fn assert_refused(files: &[(&str, &str)], cause: &str) {
    let error = schema_file(files).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadSchema);
    assert!(error.path().ends_with(files[0].0) && error.to_string().contains(cause), "{error}");
}

#[test]
fn the_name_and_then_the_content_tell_the_kind() {
    let kind = |name, text| schema_file(&[(name, text)]).unwrap().kind();
    assert_eq!(kind("a.AVSC", r#"{"type":"string"}"#), SchemaKind::Avro);
    assert_eq!(kind("a.json", "\u{feff}{\"type\":\"string\"}"), SchemaKind::JsonSchema);
    assert_eq!(kind("a.json", r#"{"type":"record","name":"R","fields":[]}"#), SchemaKind::Avro);
    assert_eq!(kind("a.proto", "message M {}"), SchemaKind::Protobuf);
}

#[test]
fn imports_are_found_beside_the_file() {
    let order = r#"import "shop/money.proto"; import "parts/line.proto";
        message Order { required Money total = 1; optional Line line = 2; }"#;
    let schema = schema_file(&[
        ("shop/order.proto", order),
        ("shop/money.proto", "message Money { required int64 minor = 1; }"),
        ("shop/parts/line.proto", "message Line {}"),
    ]);
    let verdict = SchemaRegistry::default().check_for(&schema.unwrap(), Payload::new(&[0x0a, 0]));
    assert_fault(verdict, FaultKind::Undecodable, "total.minor");
}

#[test]
fn errors_name_the_file_and_the_cause() {
    assert_refused(&[("a.avsc", "{\n\"type\":")], "line 2");
    assert_refused(&[("a.avsc", r#"{"type":"array","items":"Absent"}"#)], "Absent");
    assert_refused(&[("a.json", r#"{"type":"whole number"}"#)], "whole number");
    assert_refused(&[("a.proto", "message M {\n= }")], "a.proto:2");
    assert_refused(&[("a.proto", "message M {\noptional Absent a = 1; }")], "a.proto:2");
    assert_refused(&[("a.proto", r#"import "b.proto";"#)], "b.proto is missing");
    assert_refused(&[("a.proto", r#"import "a.proto";"#)], "imports itself");
    assert_refused(&[("in/a.proto", r#"import "../b.proto";"#), ("b.proto", "")], "a.proto:1");
    assert_refused(&[("a.proto", &"message M {".repeat(100_000))], "nested");

    let directory = tempfile::tempdir().unwrap();
    let kind = |path| Schema::from_file(path).unwrap_err().kind();
    assert_eq!(kind(directory.path().join("absent.avsc")), ErrorKind::Io);
    assert_eq!(kind(directory.path().to_owned()), ErrorKind::BadSchema);
}
