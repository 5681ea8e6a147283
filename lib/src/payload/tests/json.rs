use super::{Rng, mutate};
use crate::payload::json::{JsonProblem, MAX_DEPTH, compact, validate};

fn problem(bytes: &[u8]) -> Option<(JsonProblem, usize)> {
    validate(bytes).err().map(|error| (error.problem, error.position))
}

/// A skipped value is held to the grammar alone, as ours is, but not to UTF-8.
fn serde_accepts(bytes: &[u8]) -> bool {
    str::from_utf8(bytes)
        .is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok())
}

#[test]
fn faults_have_a_reason_and_a_place() {
    use JsonProblem::*;
    let cases: [(&[u8], _, _); 13] = [
        (b"", Truncated, 0),
        (br#"{"a":"cut"#, Truncated, 9),
        (b"[tru", Truncated, 4),
        (b"<html>", ExpectedValue, 0),
        (b"[1,]", ExpectedValue, 3),
        (b"{'a':1}", ExpectedName, 1),
        (br#"{"a" 1}"#, ExpectedColon, 5),
        (b"[1}", ExpectedCommaOrEnd, 2),
        (b"[1.e3]", ExpectedDigit, 3),
        (br#""\u12g4""#, BadEscape, 5),
        (b"\"a long line\nbreak\"", ControlCharacter, 12),
        (b"{} {}", TextAfterValue, 3),
        (b"[\"caf\xe9\"]", InvalidUtf8, 5),
    ];
    for (bytes, expected, position) in cases {
        assert_eq!(problem(bytes), Some((expected, position)), "{}", bytes.escape_ascii());
    }
}

#[test]
fn nesting_is_followed_up_to_the_limit() {
    let nested = |pairs| r#"[{"a":"#.repeat(pairs) + "0" + &"}]".repeat(pairs);
    assert_eq!(problem(nested(MAX_DEPTH / 2).as_bytes()), None);
    assert_eq!(problem(nested(100_000).as_bytes()), Some((JsonProblem::TooDeep, 3 * MAX_DEPTH)));
}

#[test]
fn every_byte_in_every_place_of_a_string_or_number_agrees_with_serde() {
    for original in [*b"\"!#] nineteen bytes \"", *b"[1234567890123456789]"] {
        for (place, byte) in (1..20).flat_map(|place| (0..=255).map(move |byte| (place, byte))) {
            let mut bytes = original;
            bytes[place] = byte;
            assert_eq!(validate(&bytes).is_ok(), serde_accepts(&bytes), "{}", bytes.escape_ascii());
        }
    }
}

#[test]
fn a_string_can_stop_anywhere_in_a_long_value() {
    for len in [62, 63, 64, 65, 127, 128, 129, 200] {
        let original = format!(r#"["{}"]"#, "x".repeat(len - 4)).into_bytes();
        for (place, byte) in (0..len).flat_map(|place| b"\"\\\n !\xe9".map(|byte| (place, byte))) {
            let mut bytes = original.clone();
            bytes[place] = byte;
            assert_eq!(validate(&bytes).is_ok(), serde_accepts(&bytes), "{}", bytes.escape_ascii());
        }
    }
}

#[test]
fn mutations_agree_with_serde() {
    let originals = [
        r#"{"id":"o-17","total":-12.5e+3,"tags":["é","\u00e9\n\"",null],"to":{"ok":true,"n":[]}}"#,
        " [ 0 , 1E9 , { \"a\" : false , \"\" : { } } ,\r\n\t\"日本語 and some more text\" ] ",
        "-0.10",
        r#""\ud800\\""#,
    ];
    let (mut random, mut accepted) = (Rng::new(1), 0);
    for original in originals.iter().cycle().take(200_000) {
        let bytes = mutate(&mut random, original.as_bytes(), b"{}[]\",:\\ \n-+.0123eEu");
        assert_eq!(validate(&bytes).is_ok(), serde_accepts(&bytes), "{}", bytes.escape_ascii());
        accepted += usize::from(serde_accepts(&bytes));
    }
    assert!(accepted > 10_000, "only {accepted} mutations were valid");
}

#[test]
fn compacting_leaves_strings_alone() {
    let mut out = Vec::new();
    compact(b" { \"a \\\" b\" :\n[ 1.50 , \" \" ] }\n", &mut out);
    assert_eq!(out, br#"{"a \" b":[1.50," "]}"#);
}
