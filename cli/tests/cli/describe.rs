//! `kfsck describe`, held against what Kafka's admin client said before the brokers stopped.

use std::collections::HashMap;

use kfsck_testdata::shared::Shared;
use kfsck_testdata::{Batch, LogDir, fixtures};
use serde_json::{Value, json};

use crate::support::{Run, command, kfsck, list, run};

const KRAFT: [&str; 3] = ["healthy", "kafka-4.4", "kafka-4.4-killed"];
const HOUR: i64 = 3_600_000;

fn describe(subject: &str, dir: &LogDir) -> Run {
    kfsck(&format!("describe {subject} --format json"), dir.root())
}

/// The values under `keys` of each line, sorted.
fn columns<'a>(lines: impl IntoIterator<Item = &'a Value>, keys: &[&str]) -> Vec<String> {
    let row =
        |line: &Value| keys.iter().map(|&key| line[key].to_string()).collect::<Vec<_>>().join(" ");
    let mut rows: Vec<_> = lines.into_iter().map(row).collect();
    rows.sort();
    rows
}

#[track_caller]
fn assert_topics(found: &[Value], topics: &Value, keys: &[(&str, &str)]) {
    for (name, topic) in topics.as_object().unwrap() {
        let own: Vec<_> = found.iter().filter(|line| line["topic"] == **name).collect();
        let (ours, theirs): (Vec<_>, Vec<_>) = keys.iter().copied().unzip();
        assert_eq!(
            columns(own.iter().copied(), &ours),
            columns(list(&topic["partitions"]), &theirs),
            "{name}"
        );
        assert_eq!(own[0]["topic_id"], topic["id"], "{name}");
        // The admin client prints a stored "1" as "1.0".
        let normal = |configs: &Value| configs.to_string().replace(".0\"", "\"");
        assert_eq!(normal(&own[0]["configs"]), normal(&topic["configs"]), "{name}");
    }
}

#[track_caller]
fn assert_offsets(found: &[Value], group: &str, expected: &Value) {
    let own = found.iter().filter(|line| line["group"] == group);
    assert_eq!(
        columns(own, &["topic", "partition", "current_offset", "lag"]),
        columns(list(expected), &["topic", "partition", "offset", "lag"]),
        "{group}"
    );
}

#[track_caller]
fn assert_transactions(dir: &LogDir, truth: &Value) {
    let found = describe("transactions", dir).of_type("transaction");
    let keys = ["topic", "partition", "producer_id", "first_offset"];
    assert_eq!(columns(&found, &keys), columns(list(&truth["open_transactions"]), &keys));
    assert!(
        found
            .iter()
            .all(|open| open["status"] == "in-progress" && open["age_ms"].as_i64() < Some(HOUR)),
        "{found:?}"
    );
}

const PLACE: [(&str, &str); 4] = [
    ("partition", "partition"),
    ("replicas", "replicas"),
    ("log_start_offset", "log_start_offset"),
    ("high_watermark", "end_offset"),
];

#[test]
fn the_fixtures_are_described_as_their_brokers_described_them() {
    for name in KRAFT {
        let (dir, mut truth) = (fixtures::copy(name), fixtures::expected(name));
        // Asking the admin client, and stopping, still write to the internal topics.
        truth["topics"].as_object_mut().unwrap().retain(|topic, _| !topic.starts_with("__"));
        assert_topics(
            &describe("topics", &dir).of_type("topic_partition"),
            &truth["topics"],
            &PLACE,
        );
        let groups = describe("groups", &dir);
        assert_eq!(
            (groups.status, groups.of_type("group").len()),
            (0, truth["groups"].as_object().unwrap().len())
        );
        for (group, offsets) in truth["groups"].as_object().unwrap() {
            assert_offsets(&groups.of_type("group_offset"), group, offsets);
        }
        assert_transactions(&dir, &truth);
    }
}

#[test]
fn the_clusters_of_the_corpus_are_described_as_their_brokers_described_them() {
    let Some(shared) = Shared::find("describing the clusters") else { return };
    for name in ["healthy", "killed", "diverged", "jbod", "unbootable"] {
        let (dir, mut truth) = (
            shared.unpack(&format!("clusters/{name}")),
            shared.json(&format!("clusters/{name}.json")),
        );
        let topics = describe("topics", &dir).of_type("topic_partition");
        assert_topics(&topics, &truth["topics"], &PLACE[..2]);
        truth["topics"].as_object_mut().unwrap().retain(|topic, _| !topic.starts_with("__"));
        assert_topics(&topics, &truth["topics"], &PLACE[..3]);
        // Of what was being written at the kill, recovery kept more than was known to be committed.
        let mut uncommitted = HashMap::new();
        for line in topics
            .iter()
            .filter(|line| truth["topics"][line["topic"].as_str().unwrap()].is_object())
        {
            let partition = &truth["topics"][line["topic"].as_str().unwrap()]["partitions"]
                [line["partition"].as_u64().unwrap() as usize];
            let [committed, end, kept] =
                [&line["high_watermark"], &line["log_end_offset"], &partition["end_offset"]]
                    .map(|offset| offset.as_i64().unwrap());
            let highest = if partition["acked_end_offset"].is_null() { committed } else { end };
            assert!((committed..=highest).contains(&kept), "{name}: {line}");
            uncommitted.insert(columns([line], &["topic", "partition"]), kept - committed);
        }
        let groups = truth["groups"].as_object_mut().unwrap().values_mut();
        for offset in groups.flat_map(|group| group["offsets"].as_array_mut().unwrap()) {
            offset["lag"] = json!(
                offset["lag"].as_i64().unwrap()
                    - uncommitted[&columns([&*offset], &["topic", "partition"])]
            );
        }
        if ["killed", "unbootable"].contains(&name) {
            assert_topics(
                &topics,
                &truth["topics"],
                &[("partition", "partition"), ("leader", "leader")],
            );
        }
        let groups = describe("groups", &dir);
        assert_eq!(groups.status, 0, "{name}");
        for (id, group) in truth["groups"].as_object().unwrap() {
            assert_offsets(&groups.of_type("group_offset"), id, &group["offsets"]);
            let own =
                groups.of_type("group").into_iter().find(|line| line["group"] == **id).unwrap();
            assert_eq!(own["protocol"].as_str().unwrap_or("none"), group["protocol"], "{id}");
        }
        assert_transactions(&dir, &truth);
    }
}

#[test]
fn the_groups_table_has_the_columns_of_kafkas_tool() {
    let text = kfsck("describe groups --group billing --partition 0", "testdata/healthy").stdout;
    let rows: Vec<Vec<_>> =
        text.lines().map(|line| line.split_whitespace().take(6).collect()).collect();
    let expected = &fixtures::expected("healthy")["groups"]["billing"][0];
    let [offset, end, lag] =
        ["offset", "log_end_offset", "lag"].map(|key| expected[key].to_string());
    assert_eq!(
        rows,
        [
            ["GROUP", "TOPIC", "PARTITION", "CURRENT-OFFSET", "LOG-END-OFFSET", "LAG"],
            ["billing", "orders", "0", &offset, &end, &lag]
        ]
    );
}

#[test]
fn topics_show_their_codecs_and_formats() {
    let clicks = kfsck("describe topics --format json --topic clicks", "testdata/healthy")
        .of_type("topic_partition");
    assert_eq!(columns(&clicks, &["codecs", "segments"]), [r#"["gzip","snappy","lz4","zstd"] 2"#]);
    assert!(clicks[0]["first_timestamp"].as_i64() < clicks[0]["last_timestamp"].as_i64());

    let upgraded = describe("topics --topic gzip", &fixtures::copy("upgraded"));
    assert_eq!(
        columns(&upgraded.of_type("topic_partition"), &["magics", "leader"]),
        ["[0,1,2] null"]
    );
    assert!(
        upgraded.status == 0
            && upgraded.of_type("finding")[0]["message"].as_str().unwrap().contains("ZooKeeper")
    );
}

#[test]
fn offsets_outside_the_log_are_marked() {
    let dir = fixtures::copy("healthy");
    let end = &fixtures::expected("healthy")["groups"]["billing"][0]["log_end_offset"];
    dir.write("log-start-offset-checkpoint", format!("0\n1\norders 0 {end}\n"));
    let last =
        kfsck("dump --format json --tail 1", dir.path("orders-1")).of_type("record").remove(0);
    std::fs::write(last["path"].as_str().unwrap(), "").unwrap();
    let marks =
        columns(&describe("groups", &dir).of_type("group_offset"), &["partition", "out_of_range"]);
    assert_eq!(marks, [r#"0 "below-log-start""#, r#"1 "beyond-log-end""#]);
    assert_eq!(kfsck("describe groups", dir.root()).stdout.matches("<- out of range").count(), 2);
}

#[test]
fn a_missing_coordinator_partition_is_named_and_a_missing_group_is_refused() {
    let dir = fixtures::copy("healthy");
    assert_eq!(describe("groups --group biling", &dir).status, 2);
    dir.remove("__consumer_offsets-0");
    for flags in ["groups", "groups --group billing"] {
        let run = describe(flags, &dir);
        assert_eq!(
            (run.status, columns(&run.alarms(), &["code"])),
            (3, vec![r#""coordinator-missing""#.to_owned()])
        );
        assert!(run.alarms()[0]["message"].as_str().unwrap().contains("__consumer_offsets-0"));
    }
}

#[test]
fn damage_in_the_coordinators_log_makes_the_answer_incomplete() {
    let dir = fixtures::copy("healthy");
    dir.edit("__consumer_offsets-0/0.log", |bytes| bytes[100] ^= 1);
    let run = describe("groups", &dir);
    assert_eq!((run.status, &run.alarms()[0]["code"]), (3, &json!("context-incomplete")));
}

#[test]
fn the_export_has_three_columns_for_one_group_and_four_for_several() {
    let (dir, truth) = (fixtures::copy("kafka-4.4"), fixtures::expected("kafka-4.4"));
    let export = |groups: &[&str], file: &str| {
        let mut command = command();
        command.args(["describe", "groups", "--export"]).arg(dir.path(file)).arg(dir.root());
        run(command.args(groups.iter().flat_map(|group| ["--group", group])))
    };
    let rows = |group: &str, prefix: &str| -> String {
        let row = |row: &Value| {
            format!(
                "{prefix}{},{},{}\n",
                row["topic"].as_str().unwrap(),
                row["partition"],
                row["offset"]
            )
        };
        list(&truth["groups"][group]).iter().map(row).collect()
    };
    assert!(
        export(&["billing"], "../one.csv")
            .stderr
            .contains("--group billing --reset-offsets --from-file")
    );
    assert_eq!(dir.read("../one.csv"), rows("billing", "").as_bytes());
    assert_eq!(export(&["billing", "ledger"], "../two.csv").status, 0);
    assert_eq!(
        dir.read("../two.csv"),
        (rows("billing", "billing,") + &rows("ledger", "ledger,")).as_bytes()
    );

    assert_eq!(export(&["ledger"], "../one.csv").status, 2);
    assert_eq!(dir.read("../one.csv"), rows("billing", "").as_bytes());
}

/// Appends a transactional batch of a producer that no coordinator knows, `age_ms` before the end.
fn with_stray_transaction(fixture: &str, age_ms: i64) -> (LogDir, i64) {
    let dir = fixtures::copy(fixture);
    let last_batch = |partition| {
        kfsck("dump --batches --format json --tail 1", dir.path(partition))
            .of_type("batch")
            .remove(0)
    };
    let (last, now) = (
        last_batch("orders-1"),
        last_batch("__cluster_metadata-0")["max_timestamp"].as_i64().unwrap(),
    );
    let offset = last["last_offset"].as_i64().unwrap() + 1;
    let batch = Batch::sample(1).in_transaction(9999).at(offset).timed(now - age_ms);
    let epoch = kfsck("dump --format json --tail 1", dir.path("orders-1/leader-epoch-checkpoint"))
        .lines()
        .remove(1);
    let batch = Batch { leader_epoch: epoch["epoch"].as_i64().unwrap() as i32, ..batch };
    dir.edit(last["path"].as_str().unwrap(), |bytes| bytes.extend(batch.encode()));
    dir.edit("recovery-point-offset-checkpoint", |rows| {
        let [old, new] = [offset, offset + 1].map(|end| format!("orders 1 {end}\n"));
        *rows = String::from_utf8_lossy(rows).replace(&old, &new).into_bytes();
    });
    (dir, offset)
}

fn stray_status(dir: &LogDir) -> (Value, Vec<String>) {
    let open = describe("transactions --topic orders", dir).of_type("transaction").remove(0);
    (open["status"].clone(), columns(&kfsck("check --format json", dir.root()).alarms(), &["code"]))
}

#[test]
fn a_transaction_hangs_only_when_the_coordinator_agrees() {
    let (dir, offset) = with_stray_transaction("healthy", 3 * HOUR);
    assert_eq!(stray_status(&dir), (json!("hanging"), vec![r#""hanging-transaction""#.to_owned()]));
    assert_eq!(describe("transactions", &dir).of_type("transaction")[0]["age_ms"], 3 * HOUR);
    let advice = kfsck("check", dir.root()).stdout;
    let abort = format!("abort --topic=orders --partition 1 --start-offset {offset}`");
    assert!(
        advice.find("find-hanging --topic=orders --partition 1").unwrap()
            < advice.find(&abort).unwrap()
    );

    dir.remove("__transaction_state-0");
    let missing = r#""partition-directory-missing""#.to_owned();
    assert_eq!(stray_status(&dir), (json!("unknown"), vec![missing]));
    assert_eq!(describe("transactions", &dir).status, 3);
}

#[test]
fn in_a_copy_of_a_running_broker_only_an_overdue_transaction_hangs() {
    assert_eq!(stray_status(&with_stray_transaction("kafka-4.4", 1000).0).0, "hanging");
    assert_eq!(
        stray_status(&with_stray_transaction("kafka-4.4-killed", 1000).0),
        (json!("unknown"), vec![])
    );
    assert_eq!(stray_status(&with_stray_transaction("kafka-4.4-killed", HOUR).0).0, "hanging");
}

#[test]
fn a_transaction_whose_records_have_expired_is_known_from_the_snapshot() {
    let log =
        kfsck_testdata::Log::default().push(Batch::sample(1).in_transaction(5)).roll().fill(1);
    let dir = LogDir::stopped(&log);
    ["log", "index", "timeindex"].iter().for_each(|suffix| dir.remove(&format!("t-0/0.{suffix}")));
    assert_eq!(
        columns(
            &describe("transactions", &dir).of_type("transaction"),
            &["producer_id", "first_offset"]
        ),
        ["5 0"]
    );
}
