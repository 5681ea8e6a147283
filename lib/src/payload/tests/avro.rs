use FaultKind::*;

use super::*;

const ORDER: &str = r#"{"type":"record","name":"Order","namespace":"shop","fields":[
    {"name":"id","type":{"type":"string","avro.java.string":"String"}},
    {"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","PAID"]}},
    {"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
    {"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
    {"name":"items","type":{"type":"array","items":{"type":"record","name":"Item","fields":[
        {"name":"sku","type":"string"},{"name":"gift","type":"boolean"}]}}},
    {"name":"sizes","type":{"type":"map","values":"float"}},
    {"name":"tag","type":{"type":"fixed","name":"Tag","size":2}},
    {"name":"note","type":["null","string"],"default":"registries accept this default"}]}"#;

#[rustfmt::skip]
const BODY: &[u8] = &[
    4, b'o', b'1',                  // id
    2,                              // state: the second symbol
    0xd0, 0x0f,                     // at: 1000
    2, 0xfb,                        // price: -5 hundredths
    2, 2, b'a', 0,                  // items: a block of one,
    1, 6, 2, b'b', 1, 0,            // a block of one that gives its size, and the end
    2, 2, b'w', 0, 0, 0xc0, 0x3f, 0, // sizes: w = 1.5
    0xca, 0xfe,                     // tag
    0,                              // note: null
];

fn registry(schema: &str) -> SchemaRegistry {
    chain("AVRO", &[("orders", schema)])
}

#[test]
fn every_type_decodes() {
    assert_eq!(
        decode(&registry(ORDER), &framed(1, BODY)),
        concat!(
            r#"{"id":"o1","state":"PAID","at":1000,"price":-0.05,"#,
            r#""items":[{"sku":"a","gift":false},{"sku":"b","gift":true}],"#,
            r#""sizes":{"w":1.5},"tag":"yv4=","note":null}"#
        )
    );
    assert_eq!(decode(&registry(r#""double""#), &framed(1, &f64::NAN.to_le_bytes())), r#""NaN""#);
    assert_eq!(decode(&registry(r#""bytes""#), &framed(1, b"raw")), r#""cmF3""#);
}

#[test]
fn a_decimal_at_the_top_has_no_length() {
    let decimal = r#"{"type":"bytes","logicalType":"decimal","precision":9,"scale":1}"#;
    assert_eq!(decode(&registry(decimal), &framed(1, &[2, 0x34])), "56.4");
}

#[test]
fn what_java_parses_is_accepted() {
    let schema = r#"/* licence */ {"type":"record","name":"R","namespace":"my-db.2024", "fields":[
        {"name":"größe","type":"Later"}, // defined below
        {"name":"a","type":{"type":"enum","name":"Bare","namespace":"","symbols":["1-st"]}},
        {"name":"b","type":"Bare"},
        {"name":"c","type":{"type":"fixed","name":"Later","size":1,"doc":"// no comment"}}]}"#;
    assert_eq!(
        decode(&registry(schema), &framed(1, &[0xff, 0, 0, 0xff])),
        r#"{"größe":"/w==","a":"1-st","b":"1-st","c":"/w=="}"#
    );
    assert_eq!(kind(judge(&registry(r#"["Nowhere"]"#), &framed(1, &[0]))), Some(NotChecked));
}

#[test]
fn what_java_lets_pass_does_not_hide_what_stops_it() {
    let mut body = BODY.to_vec();
    body[11] = 7;
    let fault = |body: &[u8]| judge(&registry(ORDER), &framed(1, body)).unwrap_err();
    assert!(fault(&body).tolerance().is_some());
    let cut = fault(&body[..23]);
    assert_eq!((cut.field(), cut.tolerance()), (Some("sizes.w"), None));
}

#[test]
fn faults_name_their_field() {
    let registry = registry(ORDER);
    let with = |at: usize, byte| {
        let mut body = BODY.to_vec();
        body[at] = byte;
        judge(&registry, &framed(1, &body))
    };
    assert_fault(with(0, 1), Undecodable, "id");
    assert_fault(with(3, 4), Undecodable, "state");
    assert_fault(with(15, 0xff), InvalidUtf8, "items[1].sku");
    assert_fault(with(11, 7), Undecodable, "items[0].gift");
    assert_fault(with(13, 5), Undecodable, "items");
    assert_fault(with(28, 4), Undecodable, "note");
    assert_fault(judge(&registry, &framed(1, &BODY[..23])), Undecodable, "sizes.w");
    assert_fault(judge(&registry, &framed(1, &[BODY, b"!"].concat())), TrailingBytes, "");
}

#[test]
fn crafted_counts_and_depths_are_not_followed() {
    let huge = [0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f];
    let verdict = |schema, body: &[u8]| kind(judge(&registry(schema), &framed(1, body)));
    assert_eq!(verdict(r#"{"type":"array","items":"null"}"#, &huge), Some(NotChecked));
    assert_eq!(verdict(r#"{"type":"array","items":"int"}"#, &huge), Some(Undecodable));
    assert_eq!(verdict(r#""string""#, &huge), Some(Undecodable));

    let list = r#"{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}"#;
    assert_eq!(verdict(list, &[2, 2, 2, 0]), None);
    assert_eq!(verdict(list, &[2; 100_000]), Some(NotChecked));
    let endless = r#"{"type":"record","name":"E","fields":[{"name":"e","type":"E"}]}"#;
    assert_eq!(verdict(endless, &[]), Some(NotChecked));

    let arrays =
        |depth| r#"{"type":"array","items":"#.repeat(depth) + r#""int""# + &"}".repeat(depth);
    assert_eq!(kind(judge(&registry(&arrays(126)), &framed(1, &[0]))), None);
    assert_eq!(kind(judge(&registry(&arrays(10_000)), &framed(1, &[0]))), Some(NotChecked));
}

#[test]
fn a_small_body_cannot_decode_to_a_huge_text() {
    let item = json!({ "type": "record", "name": "R", "fields": [{ "name": "n".repeat(5000), "type": "null" }] });
    let registry = registry(&json!({ "type": "array", "items": item }).to_string());
    let ten_thousand = framed(1, &[0xa0, 0x9c, 0x01, 0]);
    assert_eq!(
        kind(registry.decode(Payload::new(&ten_thousand), &mut Vec::new())),
        Some(NotChecked)
    );
}

#[test]
fn references_reach_nested_types_through_other_references() {
    let city = r#"{"type":"record","name":"geo.City","fields":[
        {"name":"size","type":{"type":"enum","name":"Size","symbols":["S","L"]}}]}"#;
    let address =
        r#"{"type":"record","name":"Address","fields":[{"name":"city","type":"geo.City"}]}"#;
    let either = r#"["Address","geo.Size"]"#;
    let registry = chain("AVRO", &[("geo.City", city), ("Address", address), ("either", either)]);
    assert_eq!(decode(&registry, &framed(3, &[0, 2])), r#"{"city":{"size":"L"}}"#);
    assert_eq!(decode(&registry, &framed(3, &[2, 0])), r#""S""#);
}

#[test]
fn a_consumer_reads_by_schema_resolution() {
    let registry = registry(ORDER);
    let read_with = |fields: &str| {
        let text = format!(r#"{{"type":"record","name":"Mine","fields":[{fields}]}}"#);
        let consumer = schema_file(&[("mine.avsc", &text)]).unwrap();
        registry.check_for(&consumer, Payload::new(&framed(1, BODY)))
    };
    let state = |more| format!(r#"{{"name":"state","type":{{"type":"enum","name":"S",{more}}}}}"#);
    for compatible in [
        r#"{"name":"at","type":["null","double"]},{"name":"id","type":"bytes"}"#,
        r#"{"name":"key","aliases":["id"],"type":"string"}"#,
        r#"{"name":"added","type":"int","default":0}"#,
        r#"{"name":"note","type":"null"}"#,
        &state(r#""symbols":["OTHER"],"default":"OTHER""#),
    ] {
        assert_eq!(read_with(compatible), Ok(()), "{compatible}");
    }
    assert_fault(read_with(r#"{"name":"added","type":"int"}"#), Undecodable, "added");
    assert_fault(read_with(r#"{"name":"at","type":"int"}"#), Undecodable, "at");
    assert_fault(read_with(r#"{"name":"note","type":"string"}"#), Undecodable, "note");
    assert_fault(read_with(&state(r#""symbols":["NEW"]"#)), Undecodable, "state");
    let numbers = r#"{"name":"items","type":{"type":"array","items":"int"}}"#;
    assert_fault(read_with(numbers), Undecodable, "items[0]");
}

#[test]
fn without_the_writer_a_consumer_reads_framed_and_bare_bodies() {
    let consumer = schema_file(&[("order.avsc", ORDER)]).unwrap();
    let check =
        |consumer, bytes: &[u8]| SchemaRegistry::default().check_for(consumer, Payload::new(bytes));
    assert_eq!(check(&consumer, BODY), Ok(()));
    assert_eq!(check(&consumer, &framed(9, BODY)), Ok(()));
    assert_fault(check(&consumer, &BODY[..2]), Undecodable, "id");
    assert_fault(check(&consumer, b""), Empty, "");

    let unknown = registry(ORDER).check_for(&consumer, Payload::new(&framed(9, &BODY[..2])));
    assert_fault(unknown, UnknownSchemaId, "");

    let double = schema_file(&[("double.avsc", r#""double""#)]).unwrap();
    assert_eq!(check(&double, &1.0f64.to_le_bytes()), Ok(()), "it only starts like a frame");
}

#[test]
fn mutations_decode_as_judged() {
    assert_mutations_decode_as_judged(&registry(ORDER), 1, BODY);
}
