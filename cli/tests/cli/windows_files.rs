//! Files that someone edited or copied on Windows.

use std::ffi::OsStr;

use kfsck_testdata::{Batch, Log, LogDir, fixtures};

use crate::support::{command, kfsck, run};

const MARK: &str = "\u{feff}";

/// CRLF, no last newline, a byte-order mark, and what PowerShell's `>` writes.
fn variants(original: &[u8]) -> [(&'static str, Vec<u8>); 4] {
    let text = std::str::from_utf8(original).unwrap();
    let crlf = text.replace('\n', "\r\n");
    let wide = format!("{MARK}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    [
        ("CRLF", crlf.clone().into()),
        ("no last newline", text.trim_end().into()),
        ("mark", format!("{MARK}{crlf}").into()),
        ("UTF-16", wide),
    ]
}

#[test]
fn kafkas_text_files_pass_where_kafka_reads_them_and_name_the_cause_where_not() {
    let dir = fixtures::copy("healthy");
    let properties = String::from_utf8(dir.read("meta.properties")).unwrap();
    let mut keys: Vec<_> = properties.lines().filter(|line| !line.starts_with('#')).collect();
    keys.sort_by_key(|line| !line.starts_with("node.id"));
    dir.write("meta.properties", keys.join("\n"));
    for (file, survives_a_mark) in [
        ("recovery-point-offset-checkpoint", false),
        ("orders-0/leader-epoch-checkpoint", false),
        ("meta.properties", false),
        // Kafka does not look at the names in this one.
        ("orders-0/partition.metadata", true),
    ] {
        let original = dir.read(file);
        for (variant, bytes) in variants(&original) {
            dir.write(file, bytes);
            let alarms = kfsck("check --format json", dir.root()).alarms();
            if variant == "UTF-16" || variant == "mark" && !survives_a_mark {
                let message = alarms[0]["message"].as_str().unwrap();
                assert!(message.contains("byte-order mark"), "{file}, {variant}: {alarms:?}");
            } else {
                assert!(alarms.is_empty(), "{file}, {variant}: {alarms:?}");
            }
        }
        dir.write(file, original);
    }
}

#[test]
fn manifests_reports_and_schemas_give_the_same_result_or_name_the_encoding() {
    let topic = LogDir::stopped(&Log::default().push(Batch::of_values([[2, b'a'], [2, b'b']])));
    let json = LogDir::stopped(&Log::default().fill(1));
    let (healthy, folder) = (fixtures::path("healthy"), LogDir::empty("windows"));
    let manifest = kfsck("manifest --output -", &healthy).stdout;
    let report = kfsck("check --format json", "testdata/damaged").stdout;
    let avro = "{\"type\": \"record\", \"name\": \"R\",\n\"fields\": [{\"name\": \"s\", \"type\": \"string\"}]}\n";
    let protobuf = "syntax = \"proto3\";\n// A comment.\nmessage R {\n  string s = 1;\n}\n";
    let json_schema = "{\n\"type\": \"object\",\n\"required\": [\"absent\"]\n}\n";
    for (name, content, line, path) in [
        ("a.manifest", &*manifest, "check --manifest", Some(&*healthy)),
        ("a.jsonl", &report, "merge", None),
        ("a.avsc", avro, "pills --schema", Some(topic.root())),
        ("a.proto", protobuf, "pills --schema", Some(topic.root())),
        ("a.json", json_schema, "pills --schema", Some(json.root())),
    ] {
        let file = folder.path(name);
        let with = |bytes: &[u8]| {
            folder.write(name, bytes);
            run(command().args(line.split(' ').map(OsStr::new)).arg(&file).args(path))
        };
        let clean = with(content.as_bytes());
        assert!(clean.status < 2, "{name}: {}", clean.stderr);
        for (variant, bytes) in variants(content.as_bytes()) {
            let edited = with(&bytes);
            let is_same = (edited.status, &edited.stdout) == (clean.status, &clean.stdout);
            assert!(is_same, "{name}, {variant}: {}", edited.stderr);
        }
    }
}
