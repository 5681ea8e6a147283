use FaultKind::*;

use super::*;

const MONEY: &str = r#"syntax = "proto3"; package shop; message Money { sint64 minor = 1; }"#;
const PAYMENT: &str = r#"syntax = "proto3"; package shop;
    import "money.proto";
    message Payment {
        option (undeclared.option) = { owner: "billing" };
        string id = 1 [(confluent.field_meta).doc = "not imported"];
        repeated Money parts = 2;
        repeated int32 codes = 3;
        map<string, State> states = 4;
        double rate = 5;
        bytes token = 6;
        Payment earlier = 7;
        message Line { bool taxed = 1; }
    }
    enum State { option allow_alias = true; NEW = 0; PAID = 1; DONE = 2; OVER = 2; }
    message Refund { string reason = 1; }"#;

#[rustfmt::skip]
const BODY: &[u8] = &[
    0,                                   // the first message
    0x0a, 2, b'p', b'1',                 // id
    0x12, 2, 0x08, 5,                    // parts[0].minor: -3
    0x1a, 2, 1, 2,                       // codes, packed
    0x12, 0,                             // parts[1]
    0x18, 3,                             // codes, one more
    0x22, 5, 0x0a, 1, b'k', 0x10, 1,     // states: k = PAID
    0x29, 0, 0, 0, 0, 0, 0, 0xe0, 0x3f,  // rate: 0.5
    0x32, 1, 0xff,                       // token
    0x78, 9,                             // field 15, which a later schema added
];

fn payments() -> SchemaRegistry {
    chain("PROTOBUF", &[("money.proto", MONEY), ("payments", PAYMENT)])
}

fn registry(schema: &str) -> SchemaRegistry {
    chain("PROTOBUF", &[("only", schema)])
}

#[test]
fn fields_are_gathered_and_unknown_ones_kept() {
    assert_eq!(
        decode(&payments(), &framed(2, BODY)),
        concat!(
            r#"{"id":"p1","parts":[{"minor":-3},{}],"codes":[1,2,3],"states":{"k":"PAID"},"#,
            r#""rate":0.5,"token":"/w==","15":[9]}"#
        )
    );
    let twice = [0, 0x3a, 3, 0x0a, 1, b'a', 0x3a, 2, 0x18, 1];
    assert_eq!(decode(&payments(), &framed(2, &twice)), r#"{"earlier":{"id":"a","codes":[1]}}"#);
}

#[test]
fn message_indexes_choose_the_message() {
    let registry = payments();
    assert_eq!(decode(&registry, &framed(2, &[2, 2, 0x0a, 1, b'x'])), r#"{"reason":"x"}"#);
    // Java does not count the map's entry, which stands before `Line`. Other clients do.
    assert_eq!(decode(&registry, &framed(2, &[4, 0, 0, 0x08, 1])), r#"{"taxed":true}"#);
    assert_eq!(decode(&registry, &framed(2, &[4, 0, 2, 0x08, 1])), r#"{"taxed":true}"#);
    for indexes in [&[2, 4][..], &[4, 2, 0], &[1], &[2, 1], &[0xfe, 0xff, 0xff, 0xff, 0x07], &[]] {
        assert_fault(judge(&registry, &framed(2, indexes)), BadMessageIndex, "");
    }
}

#[test]
fn a_map_entry_may_be_spelled_out() {
    let registry = registry(
        r#"syntax = "proto3"; message M { repeated .M.TagsEntry tags = 1;
        message TagsEntry { option map_entry = true; int32 key = 1; string value = 2; } }"#,
    );
    assert_eq!(decode(&registry, &framed(1, &[0, 0x0a, 2, 0x08, 7])), r#"{"tags":{"7":""}}"#);
}

#[test]
fn faults_name_their_field() {
    let registry = payments();
    let verdict = |body: &[u8]| judge(&registry, &framed(2, body));
    assert_fault(verdict(&BODY[..28]), Undecodable, "rate");
    assert_fault(verdict(&[0, 0x0a, 1, 0xff]), InvalidUtf8, "id");
    assert_fault(verdict(&[0, 0x12, 0, 0x12, 1, 0x08]), Undecodable, "parts[1].minor");
    assert_fault(verdict(&[0, 0x1a, 1, 0x80]), Undecodable, "codes");
    assert_fault(verdict(&[0, 0x7a, 0xff, 0xff, 0xff, 0xff, 0x0f]), Undecodable, "15");
    assert_fault(verdict(&[0, 0]), Undecodable, "");
    assert_eq!(verdict(&[0]), Ok(()), "a message of defaults");
    assert_eq!(verdict(&[0, 0x08, 1]), Ok(()), "parsers skip a field of another wire type");
}

#[test]
fn proto2_has_groups_and_required_fields_and_any_bytes_in_strings() {
    let registry = registry(
        "message M { required string name = 1; optional group Extra = 2 { optional int32 n = 3; } }",
    );
    let body = [0, 0x0a, 1, 0xff, 0x13, 0x18, 4, 0x14];
    assert_eq!(decode(&registry, &framed(1, &body)), "{\"name\":\"\u{fffd}\",\"extra\":{\"n\":4}}");
    assert_fault(judge(&registry, &framed(1, &body[..7])), Undecodable, "extra");
    assert_fault(judge(&registry, &framed(1, &[0])), Undecodable, "name");
}

#[test]
fn deep_nesting_is_not_checked() {
    let nested = |depth| {
        let body = (0..depth).fold(Vec::new(), |inner: Vec<u8>, _| {
            [&[0x3a, inner.len() as u8 | 0x80, (inner.len() >> 7) as u8], &inner[..]].concat()
        });
        framed(2, &[&[0], &body[..]].concat())
    };
    assert_eq!(decode(&payments(), &nested(100)).matches("earlier").count(), 100);
    assert_eq!(kind(judge(&payments(), &nested(5000))), Some(NotChecked));
    let groups = [&[0], &[0x7b; 100_000][..]].concat();
    assert_eq!(kind(judge(&payments(), &framed(2, &groups))), Some(NotChecked));
}

#[test]
fn built_in_imports_need_no_reference() {
    let google = "calendar_period color date datetime dayofweek decimal expr fraction interval \
        latlng money month phone_number postal_address quaternion timeofday";
    let names = google.split(' ').map(|name| format!("google/type/{name}"));
    let others = ["confluent/meta", "confluent/type/decimal", "confluent/type/variant"];
    let imports: String = names
        .chain(others.map(String::from))
        .map(|name| format!("import \"{name}.proto\";"))
        .collect();
    let registry = registry(&format!(
        r#"syntax = "proto3"; {imports} import "google/protobuf/timestamp.proto";
        import "google/protobuf/descriptor.proto"; import "google/protobuf/struct.proto";
        extend google.protobuf.FieldOptions {{ bool secret = 5000; }}
        message M {{ google.type.Date day = 1 [(secret) = true]; google.protobuf.Timestamp at = 2;
            confluent.type.Decimal sum = 3; }}"#
    ));
    let body = [0, 0x0a, 2, 0x10, 12, 0x12, 2, 0x08, 60, 0x1a, 2, 0x18, 2];
    assert_eq!(
        decode(&registry, &framed(1, &body)),
        r#"{"day":{"month":12},"at":{"seconds":60},"sum":{"scale":2}}"#
    );
}

#[test]
fn a_consumer_finds_the_message_by_name() {
    let text = "package shop; message Refund { required string reason = 1; }";
    let consumer = schema_file(&[("refund.proto", text)]).unwrap();
    let check = |bytes: &[u8]| payments().check_for(&consumer, Payload::new(bytes));
    assert_eq!(check(&framed(2, &[2, 2, 0x0a, 0])), Ok(()));
    assert_fault(check(&framed(2, &[2, 2])), Undecodable, "reason");
    assert_eq!(check(&[0x0a, 0]), Ok(()));
    assert_fault(check(&[0x0a, 9]), Undecodable, "reason");
}

#[test]
fn without_a_registry_the_wire_format_is_checked_on_request() {
    let none = SchemaRegistry::default();
    let shape = Shape::framed(crate::SchemaKind::Protobuf, &none);
    assert_eq!(shape.judge(&Payload::new(&framed(2, BODY)), &none), Ok(()));
    assert_fault(shape.judge(&Payload::new(&framed(2, &BODY[..28])), &none), Undecodable, "5");
}

#[test]
fn mutations_decode_as_judged() {
    assert_mutations_decode_as_judged(&payments(), 2, BODY);
}

#[test]
fn what_java_links_is_accepted() {
    let proto = r#"syntax = "proto3"; import "google/type/phone_number.proto";
        message M {
            enum A { UNKNOWN = 0; ONE = 1; UNO = 1; } enum B { UNKNOWN = 0; }
            A id = 1; B ID = 2; google.type.PhoneNumber.ShortCode code = 3;
            oneof choice { int32 first = 4; int32 second = 5; }
        }"#;
    let body = [0, 0x08, 1, 0x10, 0, 0x1a, 3, 0x12, 1, b'7', 0x28, 5, 0x20, 4];
    assert_eq!(
        decode(&chain("PROTOBUF", &[("m", proto)]), &framed(1, &body)),
        r#"{"id":"ONE","ID":"UNKNOWN","code":{"number":"7"},"first":4}"#
    );
}

#[test]
fn a_map_of_proto2_needs_utf8_and_whole_values() {
    let proto = "message M { map<string, V> m = 1; } message V { required int32 n = 1; }";
    let registry = chain("PROTOBUF", &[("m", proto)]);
    let verdict = |entry: &[u8]| {
        kind(judge(&registry, &framed(1, &[&[0, 0x0a, entry.len() as u8], entry].concat())))
    };
    assert_eq!(verdict(&[0x0a, 1, b'k', 0x12, 2, 0x08, 1]), None);
    assert_eq!(verdict(&[0x0a, 1, 0xff, 0x12, 2, 0x08, 1]), Some(FaultKind::InvalidUtf8));
    assert_eq!(verdict(&[0x0a, 1, b'k']), Some(FaultKind::Undecodable));
}
