//! `kfsck search`, and the decoding that it shares with `dump`.

use kfsck_testdata::schemas::registry_log;
use kfsck_testdata::shared::Shared;
use kfsck_testdata::{Batch, Codec, Log, LogDir, Record};

use crate::support::{kfsck, list};

fn record(key: &str, value: &[u8], header: Option<(&str, &str)>) -> Record {
    let headers = Vec::from_iter(header.map(|(key, value)| (key.into(), Some(value.into()))));
    Record { key: Some(key.into()), value: Some(value.into()), headers, ..Record::default() }
}

fn fruit() -> Batch {
    Batch::new([
        record("apple", b"red", None),
        record("cherry", b"Red apple pie", None),
        record("plum", b"\xca\xfe a.c", Some(("trace", "apple"))),
        Record::default(),
    ])
}

fn offsets(arguments: &str, dir: &LogDir) -> String {
    kfsck(&format!("search -f %o, {arguments}"), dir.root()).stdout
}

#[test]
fn every_kind_of_pattern_matches_inside_one_field() {
    let dir = LogDir::stopped(&Log::default().push(fruit()).push(Batch::marker(1, true)));
    for (arguments, expected) in [
        ("apple", "0,1,2,"),
        ("^apple$", "0,2,"),
        ("apple --in key", "0,"),
        ("apple --in value,header", "1,2,"),
        ("trace --in header", "2,"),
        ("red", "0,"),
        ("-i ^red", "0,1,"),
        ("-F a.c", "2,"),
        ("-Fi A.C", "2,"),
        ("--hex-pattern cafe", "2,"),
        ("-v apple", "3,"),
        ("-v apple --in key", "1,2,3,"),
        ("(?s-u)apple.*red", ""),
        ("apple --offsets 1-", "1,2,"),
        ("apple --tail 1", "2,"),
        ("apple -n 2", "0,1,"),
    ] {
        assert_eq!(offsets(arguments, &dir), expected, "{arguments}");
    }
}

#[test]
fn it_looks_through_every_codec_and_format() {
    let modern = Codec::ALL.map(|codec| fruit().stored_as(2, codec));
    let legacy = [Codec::None, Codec::Gzip].map(|codec| fruit().stored_as(1, codec));
    let dir = LogDir::stopped(&legacy.into_iter().chain(modern).fold(Log::default(), Log::push));
    assert_eq!(offsets(r"\bpie$", &dir), "1,5,9,13,17,21,25,29,");
    assert_eq!(offsets("-F pie", &dir), "1,5,9,13,17,21,25,29,");
}

#[test]
fn matches_far_into_a_batch_are_kept_apart() {
    let dir =
        LogDir::stopped(&Log::default().push(Batch::of_values((0..300).map(|at| at.to_string()))));
    assert_eq!(offsets("^(63|64|128|299)$", &dir), "63,64,128,299,");
}

#[test]
fn counts_and_names_go_by_file() {
    let dir = LogDir::stopped(&Log::default().push(fruit()).roll().fill(1).roll().push(fruit()));
    let [first, last] =
        ["t-0/0.log", "t-0/14.log"].map(|file| dir.path(file).display().to_string());
    assert_eq!(kfsck("search -c apple", dir.root()).stdout, format!("{first}:3\n{last}:3\n"));
    assert_eq!(kfsck("search -l apple", dir.root()).stdout, format!("{first}\n{last}\n"));
    assert_eq!(kfsck("search -c apple", &first).stdout, "3\n");
    let json = kfsck("search -c apple -n 4 --format json", dir.root());
    assert_eq!(json.of_type("matches")[1]["records"], 1);
    assert_eq!(json.summary()["records"], 4);
}

#[test]
fn the_status_follows_grep_unless_damage_hides_something() {
    let dir = LogDir::stopped(&Log::default().push(fruit()).fill(2));
    let status = |pattern: &str| kfsck(&format!("search {pattern}"), dir.root()).status;
    assert_eq!(
        [status("apple"), status("pear"), status("a("), status("--hex-pattern f")],
        [0, 1, 2, 2]
    );
    assert!(kfsck("search a(", dir.root()).stderr.contains("unclosed group at character 2"));
    dir.edit("t-0/0.log", |bytes| bytes[500] ^= 1);
    assert_eq!([status("apple"), status("pear")], [3, 3]);
    assert_eq!(kfsck("search pear --format json", dir.root()).summary()["complete"], false);
}

#[test]
fn avro_and_protobuf_are_decoded_and_searched_as_json() {
    let values: [&[u8]; 3] = [b"\0\0\0\0\x01\x54", b"\0\0\0\0\x02\0\x08\x07", b"\0\0\0\0\x01\x80"];
    let dir = LogDir::stopped(&Log::default().push(Batch::of_values(values)));
    let schemas = [
        ("AVRO", r#"{"type":"record","name":"A","fields":[{"name":"count","type":"int"}]}"#),
        ("PROTOBUF", r#"syntax = "proto3"; message B { int32 size = 1; }"#),
    ];
    registry_log(&schemas).write(&dir.path("_schemas-0"));
    let records = kfsck("dump --decode --topic t --format json", dir.root()).of_type("record");
    assert_eq!(records[0]["value"]["decoded"]["count"], 42);
    assert_eq!(records[1]["value"]["decoded"]["size"], 7);
    assert!(records[2]["value"]["decode_error"].is_string());
    assert_eq!(offsets(r#"--topic t --decode "count":42"#, &dir), "0,");
    assert_eq!(offsets(r#"--topic t "count":42"#, &dir), "");
}

#[test]
fn a_masked_secret_cannot_be_found() {
    let Some(shared) = Shared::find("a search for secrets") else { return };
    let truth = shared.json("clusters/healthy.json");
    let dir = shared.unpack("clusters/healthy");
    let log = dir.path("broker-1/__cluster_metadata-0");
    let mut readable = 0;
    for secret in list(&truth["secrets"]).iter().map(|secret| secret["value"].as_str().unwrap()) {
        assert_eq!(kfsck(&format!("search --decode -F {secret}"), &log).status, 1);
        assert!(!kfsck("search --decode .", &log).stdout.contains(secret));
        readable += usize::from(
            kfsck(&format!("search --decode --show-secrets -F {secret}"), &log).status == 0,
        );
    }
    assert!(readable > 0);
}
