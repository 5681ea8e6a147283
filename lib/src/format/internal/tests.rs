use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;

use super::json::Secrets;
use super::layouts;
use super::message::{Decoded, Message};
use super::topic::InternalTopic::{self, ClusterMetadata, ConsumerOffsets, TransactionState};
use super::value::Value;
use crate::base::decode_error::{DecodeError, DecodeErrorKind};
use crate::format::record::{Headers, Record};

/// A record that Kafka's classes wrote, with the JSON that they print for it.
struct Sample {
    /// `None` for a control record.
    topic: Option<InternalTopic>,
    name: String,
    key: Option<Vec<u8>>,
    value: Vec<u8>,
    key_json: Option<String>,
    value_json: String,
}

fn samples() -> Vec<Sample> {
    let table = std::fs::read_to_string("../testdata/expected/record-samples.tsv").unwrap();
    let sample = |line: &str| {
        let cells: Vec<_> = line.split('\t').collect();
        let present = |column: usize| Some(cells[column]).filter(|&cell| cell != "-");
        Sample {
            topic: InternalTopic::from_name(cells[0]),
            name: cells[1].to_owned(),
            key: present(2).map(|key| STANDARD.decode(key).unwrap()),
            value: STANDARD.decode(cells[3]).unwrap(),
            key_json: present(4).map(str::to_owned),
            value_json: cells[5].to_owned(),
        }
    };
    table.lines().skip(1).map(sample).collect()
}

impl Sample {
    fn decode(&self) -> Decoded<'_> {
        decode(self.topic, self.key.as_deref(), &self.value).expect(&self.name)
    }
}

fn decode<'a>(
    topic: Option<InternalTopic>,
    key: Option<&'a [u8]>,
    value: &'a [u8],
) -> Result<Decoded<'a>, DecodeError> {
    let record =
        Record { offset: 0, timestamp: 0, key, value: Some(value), headers: Headers::default() };
    topic.map_or_else(|| Decoded::control(&record), |topic| topic.decode(&record))
}

fn metadata(value: &[u8]) -> Result<Decoded<'_>, DecodeError> {
    ClusterMetadata.decode_bytes(None, Some(value))
}

fn json(message: Option<&Message<'_>>, secrets: Secrets) -> String {
    let mut out = String::new();
    message.unwrap().write_json(&mut out, secrets);
    out
}

fn kafka_json(message: &Message<'_>) -> String {
    let mut out = String::new();
    message.data().unwrap().write_kafka_json(&mut out);
    out
}

const COMMIT_KEY: &[u8] = b"\0\x01\0\x01g\0\x01t\0\0\0\x07";

#[test]
fn every_sample_is_spelled_as_kafka_spells_it() {
    for sample in samples() {
        let decoded = sample.decode();
        let value = decoded.value().unwrap();
        assert_eq!(decoded.key().map(kafka_json), sample.key_json, "{}", sample.name);
        assert_eq!(kafka_json(value), sample.value_json, "{}", sample.name);
        assert_eq!(value.raw(), b"", "{}", sample.name);
        if sample.topic.is_some() {
            assert_eq!(value.type_name(), Some(sample.name.as_str()));
        }
    }
}

#[test]
fn the_samples_cover_every_type_and_version() {
    let mut sampled = BTreeSet::new();
    let mut listed = BTreeSet::new();
    for sample in samples() {
        let decoded = sample.decode();
        let value = decoded.value().unwrap();
        sampled.insert((value.type_name().unwrap(), value.version().unwrap()));
        for layout in sample.topic.map_or(layouts::control::RECORDS, InternalTopic::layouts) {
            listed.extend((0..=layout.newest_version).map(|version| (layout.name, version)));
        }
    }
    assert_eq!(sampled, listed);
}

#[test]
fn a_value_cut_anywhere_is_an_error() {
    for sample in samples() {
        for len in 0..sample.value.len() {
            let cut = decode(sample.topic, sample.key.as_deref(), &sample.value[..len]);
            assert_eq!(cut.unwrap_err().kind(), DecodeErrorKind::Truncated, "{}", sample.name);
        }
    }
}

#[test]
fn only_credentials_are_secret_among_the_samples() {
    let samples = samples();
    let secret = samples.iter().filter(|sample| sample.decode().has_secret());
    assert_eq!(
        secret.map(|sample| sample.name.as_str()).collect::<BTreeSet<_>>(),
        ["DelegationTokenRecord", "RemoveDelegationTokenRecord", "UserScramCredentialRecord"]
            .into()
    );
    assert!(ClusterMetadata.may_hold_secrets() && !TransactionState.may_hold_secrets());
}

#[test]
fn a_commit_gives_named_values_and_json() {
    let value = [
        &[0, 4][..],               // version
        &[0, 0, 0, 0, 0, 0, 1, 0], // offset
        &[0, 0, 0, 3],             // leader epoch
        &[3, b'h', b'i'],          // metadata
        &[0, 0, 0, 0, 0, 0, 0, 9], // commit time
        &[1, 5, 2, 0xff, 0xfe],    // one tagged field: tag 5, two bytes
        &[0xaa],                   // ignored by Kafka
    ]
    .concat();
    let decoded = ConsumerOffsets.decode_bytes(Some(COMMIT_KEY), Some(&value)).unwrap();
    let commit = decoded.value().unwrap();
    assert_eq!(commit.get("offset").and_then(Value::as_i64), Some(256));
    assert_eq!(commit.get("expireTimestamp"), None);
    assert!(commit.data().unwrap().field("topicId").unwrap().is_default_tag);
    assert_eq!(
        json(decoded.key(), Secrets::Masked),
        r#"{"type":"OffsetCommit","type_id":1,"data":{"group":"g","topic":"t","partition":7}}"#
    );
    let fields = r#""offset":256,"leaderEpoch":3,"metadata":"hi","commitTimestamp":9"#;
    let tags = r#""unknown_tags":[{"tag":5,"base64":"//4="}]"#;
    let head = r#""type":"OffsetCommit","type_id":1,"version":4"#;
    assert_eq!(
        json(decoded.value(), Secrets::Masked),
        format!(r#"{{{head},"data":{{{fields},{tags}}},"trailing_base64":"qg=="}}"#)
    );
    assert_eq!(kafka_json(commit), format!("{{{fields}}}"));
}

#[test]
fn a_tombstone_has_a_key_and_no_value() {
    let decoded = ConsumerOffsets.decode_bytes(Some(COMMIT_KEY), None).unwrap();
    assert!(decoded.is_tombstone());
    assert_eq!(decoded.key().unwrap().get("topic").and_then(Value::as_str), Some("t"));
}

#[test]
fn unknown_types_and_newer_versions_stay_raw() {
    let unknown = ConsumerOffsets.decode_bytes(Some(b"\0\x63k"), Some(b"\0\x02v")).unwrap();
    assert_eq!(json(unknown.key(), Secrets::Masked), r#"{"type_id":99,"raw_base64":"aw=="}"#);
    assert_eq!(
        json(unknown.value(), Secrets::Masked),
        r#"{"type_id":99,"version":2,"raw_base64":"dg=="}"#
    );
    let control = decode(None, Some(b"\0\0\0\x63"), b"v").unwrap();
    assert_eq!(json(control.value(), Secrets::Masked), r#"{"type_id":99,"raw_base64":"dg=="}"#);

    let newer = metadata(b"\x01\x1c\x07\x02t\0").unwrap();
    assert_eq!(
        json(newer.value(), Secrets::Masked),
        r#"{"type":"ClearElrRecord","type_id":28,"version":7,"raw_base64":"AnQA"}"#
    );
    let guess = newer.value().unwrap().read_as_newest_known().unwrap();
    assert_eq!(kafka_json(&guess), r#"{"topicName":"t"}"#);
}

#[test]
fn a_password_is_masked_wherever_it_may_be() {
    for value in [
        &b"\x01\x04\0\x04\x021\x09password\x08hunter2\0"[..],
        b"\x01\x04\x01\x04\x021\x09password\x08hunter2\0", // a newer version
        b"\x01\x04\0\x04\x021\x02n\x02v\x01\0\x07hunter2", // an unknown tag
    ] {
        let decoded = metadata(value).unwrap();
        let masked = json(decoded.value(), Secrets::Masked);
        assert!(decoded.has_secret());
        assert!(masked.contains("[hidden]") && !masked.contains("hunter2"), "{masked}");
        assert!(!json(decoded.value(), Secrets::Shown).contains("[hidden]"));
    }
    let deletion = metadata(b"\x01\x04\0\x04\x021\x09password\0\0").unwrap();
    assert!(!deletion.has_secret());
}

#[test]
fn what_kafka_refuses_is_an_error() {
    for (value, message) in [
        (&b"\0\x14\0\0"[..], "unsupported frame version at byte 0"),
        (b"\x01\x14\0\0\0", "bytes are left after the last field at byte 4"),
        (b"\x01\x1c\0\0\0", "invalid topicName at byte 3"),
        (b"\x01\xff\xff\x03\0", "invalid record type at byte 1"),
        (b"\x01\x0e\0\xff\xff\xff\xff\x07", "the entityType is cut short at byte 8"),
    ] {
        assert_eq!(metadata(value).unwrap_err().to_string(), message);
    }
    let keyless = ConsumerOffsets.decode_bytes(None, Some(b"\0\0"));
    assert_eq!(keyless.unwrap_err().kind(), DecodeErrorKind::Invalid);
}

#[test]
fn a_tree_is_not_allowed_to_outgrow_its_cap() {
    // Two million empty renewers of a delegation token.
    let mut value = b"\x01\x0a\0\x01\x01\x81\x80\x80\x01".to_vec();
    value.resize(3 << 20, 1);
    assert_eq!(metadata(&value).unwrap_err().kind(), DecodeErrorKind::TooLarge);
}

#[test]
fn altered_samples_give_an_error_or_valid_json() {
    let samples = samples();
    let edits = prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4);
    proptest!(ProptestConfig::with_cases(2000), |(pick in 0..samples.len(), edits in edits)| {
        let sample = &samples[pick];
        let mut value = sample.value.clone();
        for (at, byte) in edits {
            *at.get_mut(&mut value) = byte;
        }
        if let Ok(decoded) = decode(sample.topic, sample.key.as_deref(), &value) {
            let text = json(decoded.value(), Secrets::Shown);
            prop_assert!(serde_json::from_str::<serde_json::Value>(&text).is_ok(), "{}", text);
        }
    });
}
