//! The finding codes and JSON keys that were released, and the files that a release wrote.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use kfsck_testdata::{Batch, Log, LogDir, Record, damage, fixtures, promises, schemas};
use serde_json::Value;

use crate::support::{command, kfsck, run};

/// Between them, these print every key. A key that only rare input brings needs a line here.
const RUNS: &[&str] = &[
    "check damaged --strict --label a --shard 1/1 --topic .* --partition 0",
    "check healthy --manifest healthy.manifest",
    "check damaged.tar ODD",
    "check stalled",
    "forecast damaged --after-crash --without-indexes --strict --label a --topic .* --partition 0",
    "forecast ODD",
    "forecast old new",
    "compare old new --show-records --strict --label a --shard 1/1 --topic .* --partition 0",
    "compare old behind",
    "manifest damaged --output new.manifest --label a --shard 1/1 --topic .* --partition 0",
    "dump killed --label a --shard 1/1 --topic .* --partition 0",
    "dump killed --batches",
    "dump horizon --batches",
    "dump killed/__cluster_metadata-0 pills --decode",
    "dump killed/meta.properties killed/replication-offset-checkpoint",
    "dump killed/__cluster_metadata-0/quorum-state",
    "dump healthy/payments-0/partition.metadata healthy/payments-0/leader-epoch-checkpoint",
    "dump healthy/payments-0/00000000000000000000.index",
    "dump healthy/payments-0/00000000000000000000.timeindex",
    "dump healthy/payments-0/00000000000000000000.txnindex",
    "dump healthy/payments-0/00000000000000000154.snapshot",
    "search e killed pills --decode --label a --shard 1/1 --topic .* --partition 0",
    "search e healthy --count",
    "search e killed horizon --batches",
    "describe topics killed --label a --topic .* --partition 0",
    "describe groups killed",
    "describe groups new",
    "describe transactions killed",
    "pills pills --label a --shard 1/1 --topic .* --partition 0",
    "pills binary --expect json",
    "pills pills --group g --export skip.csv",
    "salvage damaged --output out-1 --accept-loss",
    "salvage damaged --output out-2 --fix-bits --from healthy --label a --topic .* --partition 0",
    "salvage damaged --output out-3 --dry-run --accept-loss",
    "salvage damaged --output out-4 --fix-bits",
    "salvage unmarked --output out-5 --accept-loss",
    "merge reports.jsonl",
    "explain",
];

/// A folder with an input for each of the [`RUNS`].
fn scene() -> LogDir {
    let scene = LogDir::empty("scene");
    let add = |name, dir: LogDir| scene.copy_in(dir.root(), name);
    add("healthy", fixtures::copy("healthy"));
    add("damaged", fixtures::copy("damaged"));
    add("killed", fixtures::copy("kafka-4.4-killed"));
    scene.copy_in(&fixtures::path("expected/healthy-v1.manifest"), "healthy.manifest");
    scene.copy_in(&fixtures::path("expected/reports-format-1.jsonl"), "reports.jsonl");

    let with_headers = |value: &[u8]| Record {
        key: Some(value.into()),
        value: Some(value.into()),
        headers: vec![(value.into(), Some(value.into()))],
        ..Record::default()
    };
    let either = || Batch::new([with_headers(b"text"), with_headers(b"e\xff")]);
    let common = Log::default().fill(4);
    add("behind", LogDir::stopped(&common));
    add("old", LogDir::stopped(&common.clone().push(either()).fill(2)));
    add("new", LogDir::stopped(&common.elect(1).fill(1)).with_commits(&[("a", 45), ("b", 55)]));
    for (name, node) in [("behind", 2), ("new", 3)] {
        let properties = format!("version=1\nnode.id={node}\ncluster.id=kfsckTestClusterAAAAAA");
        scene.write(&format!("{name}/meta.properties"), properties);
    }

    let horizon = Batch { attributes: Batch::DELETE_HORIZON, ..either() };
    add("binary", LogDir::stopped(&Log::default().push(Batch::of_values([b"\xff"]))));
    add("horizon", LogDir::stopped(&Log::default().push(horizon)));
    add("leftovers", LogDir::killed(&Log::sample()));
    scene.edit("leftovers/t-0/400.log", |log| log.truncate(5000));

    let schema = r#"{"type":"record","name":"Order","fields":[{"name":"sku","type":"string"}]}"#;
    let order =
        |at| with_headers(if at == 50 { b"\0\0\0\0\x01\x08e" } else { b"\0\0\0\0\x01\x02e" });
    let orders = Log::default().push(Batch::new((0..100).map(order)).by(7, 0)).push(either());
    add("pills", LogDir::stopped(&orders).with_commits(&[("g", 50)]));
    schemas::registry_log(&[("AVRO", schema)]).write(&scene.path("pills/_schemas-0"));

    let transaction = Log::default().push(Batch::sample(5).in_transaction(7));
    add("unmarked", LogDir::stopped(&transaction.push(Batch::marker(7, true)).fill(2)));
    scene.edit("unmarked/t-0/0.log", |log| {
        let marker = damage::frames(log)[1].clone();
        log[marker].fill(0);
    });

    add("stalled", LogDir::stopped(&Log::sample()));
    scene.write("stalled/cleaner-offset-checkpoint", "0\n1\nt 0 200\n");
    scene.edit("stalled/t-0/200.log", |log| {
        // The length of the first record.
        log[61] = 0x7f;
        damage::reseal(log, 0);
    });

    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all("damaged", scene.path("damaged")).unwrap();
    archive.append_dir_all(odd_name(), scene.path("damaged")).unwrap();
    scene.write("damaged.tar", archive.into_inner().unwrap());
    std::fs::rename(scene.path("leftovers"), scene.root().join(odd_name())).unwrap();
    scene
}

/// A name that is not UTF-8. It stands for `ODD` in the [`RUNS`].
fn odd_name() -> &'static OsStr {
    std::os::unix::ffi::OsStrExt::from_bytes(b"odd\xff")
}

/// Adds the path to each value in `value`, with the value's type.
fn add_keys(path: &str, value: &Value, keys: &mut BTreeSet<String>) {
    // What is under these is named by Kafka or by a schema.
    if path.ends_with(".decoded") || path.ends_with(".configs") {
        keys.insert(path.to_owned());
        return;
    }
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items.iter().for_each(|item| add_keys(&format!("{path}[]"), item, keys));
            "array"
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| add_keys(&format!("{path}.{key}"), value, keys));
            return;
        }
    };
    keys.insert(format!("{path}: {kind}"));
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_released_json_key_is_still_printed() {
    let scene = scene();
    let mut keys = BTreeSet::new();
    for line in RUNS {
        let words =
            line.split(' ').map(|word| if word == "ODD" { odd_name() } else { word.as_ref() });
        let ran = run(command().current_dir(scene.root()).args(words).args(["--format", "json"]));
        assert!(!ran.stdout.is_empty(), "{line}: {}", ran.stderr);
        for printed in json_lines(&ran.stdout) {
            // The commands share the code that writes a finding. `merge` only passes old ones on.
            let path = match (line.split(' ').next().unwrap(), printed["type"].as_str().unwrap()) {
                (command, "finding") if command != "merge" => "finding".to_owned(),
                (command, type_) => format!("{command} {type_}"),
            };
            add_keys(&path, &printed, &mut keys);
        }
    }
    promises::assert_kept("json-keys", keys);
}

#[test]
fn every_released_finding_code_is_still_explained() {
    let codes = json_lines(&kfsck("explain --format", "json").stdout);
    let names = codes.iter().filter_map(|line| Some(line["code"].as_str()?.to_owned()));
    promises::assert_kept("codes", names);
}

/// The samples are never regenerated: they stand for the files that users have kept.
fn samples(extension: &str) -> Vec<std::path::PathBuf> {
    let files = std::fs::read_dir(fixtures::path("promises/samples")).unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension() == Some(extension.as_ref()));
    assert!(!paths.is_empty());
    paths
}

/// Fails unless each of the `old` lines is among the `new`, in order and with all its keys.
#[track_caller]
fn assert_nothing_is_lost(old: &str, new: &str) {
    let mut new = json_lines(new).into_iter();
    for line in json_lines(old).iter().filter(|line| line["type"] != "checksum") {
        let fields = line.as_object().unwrap();
        assert!(new.any(|it| fields.iter().all(|(key, value)| it[key] == *value)), "lost: {line}");
    }
}

#[test]
fn a_released_report_merges_with_every_line_and_key() {
    for sample in samples("jsonl") {
        let merged = kfsck("merge --format json", &sample);
        assert_eq!(merged.status, 1, "{}: {}", sample.display(), merged.stderr);
        assert_nothing_is_lost(&std::fs::read_to_string(&sample).unwrap(), &merged.stdout);

        let text = kfsck("merge", &sample).stdout;
        for alarm in merged.alarms() {
            assert!(text.contains(&format!("[{}]", alarm["code"].as_str().unwrap())), "{text}");
        }
    }
}

#[test]
fn a_released_manifest_opens_with_every_line_and_key() {
    for sample in samples("manifest") {
        let mut written = Vec::new();
        kfsck::Manifest::open(&sample).unwrap().write(&mut written).unwrap();
        let (old, new) =
            (std::fs::read_to_string(&sample).unwrap(), String::from_utf8(written).unwrap());
        // The first line has the version of the format, which may rise.
        assert_nothing_is_lost(old.split_once('\n').unwrap().1, &new);
    }
}
