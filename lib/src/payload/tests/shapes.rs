use FaultKind::*;

use super::*;
use crate::SchemaKind;
use crate::payload::class::Class;
use crate::payload::frame::SchemaId;
use crate::payload::writers::OtherFraming;

const NOW: u64 = 1_790_000_000_000;

fn registry() -> SchemaRegistry {
    let second = r#"{"type":"record","name":"R","fields":[
        {"name":"a","type":"string"},{"name":"b","type":"int"}]}"#;
    SchemaRegistry::from_records(&[
        row("a", 1, r#""string""#, json!({})),
        row("b", 2, second, json!({})),
        row("c", 3, r#""int""#, json!({})),
        row("d", 4, "{}", json!({ "schemaType": "JSON" })),
    ])
}

fn object(n: usize) -> Vec<u8> {
    format!(r#"{{"n":{n}}}"#).into()
}

fn avro_string(n: usize) -> Vec<u8> {
    let text = format!("user-{n}");
    [&[text.len() as u8 * 2], text.as_bytes()].concat()
}

fn learn(sample: &[Vec<u8>], registry: &SchemaRegistry) -> Shape {
    Shape::learn(&sample.iter().map(|bytes| Payload::new(bytes)).collect::<Vec<_>>(), registry)
}

/// The format of a sample spread over `0..5000`, and the faults that all of them then have.
fn survey(
    registry: &SchemaRegistry,
    payload: impl FnMut(usize) -> Vec<u8>,
) -> (Format, Vec<(usize, FaultKind)>) {
    let topic: Vec<_> = (0..5000).map(payload).collect();
    let shape = learn(&topic.iter().step_by(25).cloned().collect::<Vec<_>>(), registry);
    let verdicts = topic.iter().map(|bytes| kind(shape.judge(&Payload::new(bytes), registry)));
    (shape.format(), verdicts.enumerate().filter_map(|(n, kind)| Some((n, kind?))).collect())
}

#[track_caller]
fn assert_no_pills(format: Format, mut payload: impl FnMut(usize) -> Vec<u8>) {
    for registry in [registry(), SchemaRegistry::default()] {
        assert_eq!(survey(&registry, &mut payload), (format, vec![]));
    }
}

#[test]
fn one_payload_has_a_class() {
    let class = |bytes: &[u8]| Class::of(Payload::new(bytes));
    assert_eq!(class(b""), Class::Empty);
    assert_eq!(class(b" [1]"), Class::Json);
    assert_eq!(class(b"[INFO] up"), Class::Text);
    assert_eq!(class(b"42"), Class::Text);
    assert_eq!(class(&framed(7, b"x")), Class::Framed(SchemaId::Number(7)));
    assert_eq!(class(&7u64.to_be_bytes()), Class::Binary);
}

#[test]
fn pills_in_the_sample_are_still_pills() {
    let (format, faults) = survey(&registry(), |n| match n {
        0 => b"<html>".to_vec(),
        25 => b"{\"n\":".to_vec(),
        50 => Vec::new(),
        51 => b"{\"n\":\"\xe9\"}".to_vec(),
        52 => b"null".to_vec(),
        _ => object(n),
    });
    assert_eq!(format, Format::Json);
    assert_eq!(faults, [(0, MalformedJson), (25, MalformedJson), (50, Empty), (51, InvalidUtf8)]);

    let text = survey(&registry(), |n| if n == 0 { vec![0xe9] } else { vec![b'a'; n % 7] });
    assert_eq!(text, (Format::Text, vec![(0, InvalidUtf8)]));
    let longs =
        survey(&registry(), |n| if n == 0 { vec![0; 4] } else { (n as u64).to_be_bytes().into() });
    assert_eq!(longs, (Format::FixedWidth(8), vec![(0, WrongWidth)]));
}

#[test]
fn framing_is_checked_as_far_as_the_registry_allows() {
    let topic = |n| match n {
        0 => object(n),
        1 => vec![0, 0, 0],
        2 => framed(99, &avro_string(n)),
        3 => framed(1, &[40]),
        4 => framed(4, b"{}"),
        5..3000 => framed(1, &avro_string(n)),
        _ => framed(2, &[avro_string(n), vec![2]].concat()),
    };
    let framing = vec![(0, WrongMagic), (1, WrongMagic)];
    let all = [&framing[..], &[(2, UnknownSchemaId), (3, Undecodable), (4, Undecodable)]].concat();
    assert_eq!(survey(&registry(), topic), (Format::Registered(Some(SchemaKind::Avro)), all));
    let unrelated = SchemaRegistry::from_records(&[row("x", 1, r#""boolean""#, json!({}))]);
    for registry in [SchemaRegistry::default(), unrelated] {
        assert_eq!(survey(&registry, topic), (Format::Framed(None), framing.clone()));
    }

    let json = survey(&SchemaRegistry::default(), |n| {
        framed(9, &object(n)[..if n == 7 { 3 } else { object(n).len() }])
    });
    assert_eq!(json, (Format::Framed(Some(SchemaKind::JsonSchema)), vec![(7, MalformedJson)]));
}

#[test]
fn random_bytes_are_opaque() {
    let mut random = Rng::new(3);
    for (least, spread) in [(1, 1), (1, 4), (0, 100), (4, 1), (8, 1), (16, 1), (32, 1)] {
        assert_no_pills(Format::Opaque, |_| {
            let len = least + random.below(spread);
            random.bytes(len)
        });
    }
}

#[test]
fn numbers_are_neither_framed_nor_text() {
    for start in [0, 1 << 24, 3 << 24, NOW, u64::MAX - 9999] {
        assert_no_pills(Format::FixedWidth(8), |n| (start + n as u64).to_be_bytes().into());
    }
    assert_no_pills(Format::FixedWidth(4), |n| (n as i32 - 100).to_be_bytes().into());
    assert_no_pills(Format::FixedWidth(8), |n| (n as f64 / 7.0).to_be_bytes().into());
    assert_no_pills(Format::FixedWidth(4), |n| (n as f32 / 7.0).to_be_bytes().into());
    assert_no_pills(Format::Opaque, |n| (NOW + 256 * n as u64).to_be_bytes().into());
    let mut random = Rng::new(5);
    assert_no_pills(Format::FixedWidth(16), |_| {
        [random.bytes(6), vec![0x4a, 0, 0x91], random.bytes(7)].concat()
    });
}

#[test]
fn varints_have_no_fixed_width() {
    let varint = |n: usize| if n == 1 { vec![2] } else { vec![n as u8 | 0x80, 0x80, 1] };
    assert_no_pills(Format::Opaque, |n| [vec![0x08], varint(n)].concat());
    assert_eq!(
        survey(&SchemaRegistry::default(), |n| framed(3, &varint(n))),
        (Format::Opaque, vec![])
    );
    let avro = Format::Registered(Some(SchemaKind::Avro));
    assert_eq!(survey(&registry(), |n| framed(3, &varint(n))), (avro, vec![]));
}

#[test]
fn windowed_keys_are_no_pills() {
    for window_bytes in [8, 12, 16] {
        let window =
            |n: usize| (NOW + 60_000 * n as u64).to_be_bytes().repeat(2)[..window_bytes].to_vec();
        let name = |n| if n == 1 { "a longer name" } else { "user-123" };
        assert_no_pills(Format::Opaque, |n| [name(n).into(), window(n)].concat());
        assert_no_pills(Format::Opaque, |n| [object(n), window(n)].concat());
        let avro = survey(&registry(), |n| [framed(1, &avro_string(n)), window(n)].concat());
        assert_eq!(avro, (Format::Registered(Some(SchemaKind::Avro)), vec![]));
    }
}

#[test]
fn text_that_happens_to_be_json_is_text() {
    let or_word = |n: usize, usual: String| if n == 1 { b"none".to_vec() } else { usual.into() };
    assert_no_pills(Format::Text, |n| or_word(n, n.to_string()));
    assert_no_pills(Format::Text, |n| or_word(n, format!("\"{n}\"")));
    assert_no_pills(Format::Text, |n| {
        if n % 3 == 0 { object(n) } else { format!("[INFO] {n}").into() }
    });
}

#[test]
fn one_bare_string_field_is_not_text() {
    let field = |n| {
        if n == 1 {
            [vec![0x0a, 0xc8, 1], vec![b'x'; 200]]
        } else {
            [vec![0x0a, 40], vec![b'x'; 40]]
        }
    };
    assert_no_pills(Format::Opaque, |n| field(n).concat());
}

#[test]
fn bare_avro_strings_are_not_text() {
    let long = [vec![0x90, 3], vec![b'x'; 200]].concat();
    let string = |len: usize| [vec![2 * len as u8], vec![b'x'; len]].concat();
    assert_no_pills(Format::Opaque, |n| {
        [string(36), if n == 1 { long.clone() } else { string(20 + n % 30) }].concat()
    });
}

#[test]
fn other_registries_are_known_by_their_framing() {
    let apicurio = [&[0][..], &7u64.to_be_bytes()].concat();
    let glue = [&[3, 0][..], &[0xab; 16]].concat();
    for (framing, header) in OtherFraming::ALL.into_iter().zip([apicurio, glue]) {
        let topic = |n| if n == 1 { object(n) } else { [header.clone(), avro_string(n)].concat() };
        assert_eq!(survey(&registry(), topic), (Format::FramedBy(framing), vec![(1, WrongMagic)]));
    }
}

#[test]
fn common_departures_make_a_topic_mixed() {
    assert_no_pills(
        Format::Mixed,
        |n| if n % 7 == 0 { b"plain words".to_vec() } else { object(n) },
    );
    assert_no_pills(
        Format::Mixed,
        |n| if n < 3000 { object(n) } else { framed(1, &avro_string(n)) },
    );
    assert_no_pills(Format::Json, |n| if n % 3 == 0 { Vec::new() } else { object(n) });
}

#[test]
fn a_tiny_sample_decides_only_on_proof() {
    let format = |sample: &[Vec<u8>]| learn(sample, &registry()).format();
    assert_eq!(format(&[]), Format::Undecided);
    assert_eq!(format(&[b"one".into(), b"two".into()]), Format::Undecided);
    assert_eq!(format(&[framed(3, &[0x80, 0x80, 1])]), Format::Undecided, "it may be a long");
    assert_eq!(format(&[object(1), object(2), b"hello".into()]), Format::Undecided);
    assert_eq!(format(&[object(1), object(2), b"{\"cut".into()]), Format::Json);
    let avro = Format::Registered(Some(SchemaKind::Avro));
    assert_eq!(format(&[framed(1, &avro_string(1))]), avro);
}

#[test]
fn a_header_counts_only_if_it_fits() {
    let bodies: Vec<_> = (0..20).map(object).collect();
    let format = |header: &[u8]| {
        let sample: Vec<_> =
            bodies.iter().map(|body| Payload::new(body).with_header(Some(header))).collect();
        Shape::learn(&sample, &registry()).to_string()
    };
    assert_eq!(format(&framed(4, &[])), "Confluent-framed JSON Schema");
    assert_eq!(format(&framed(1, &[])), "JSON", "a header copied from an Avro topic upstream");
}
