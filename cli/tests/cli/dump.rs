//! `kfsck dump`: every form of output, held against what Kafka's own reader gave.

use std::process::Stdio;

use kfsck_testdata::{Batch, Log, LogDir, Record, fixtures};
use serde_json::json;

use crate::support::{command, digest, kfsck, list, run, stated_digest};

fn odd_records() -> LogDir {
    let headers = vec![(b"trace".to_vec(), Some(vec![0xff])), (b"none".to_vec(), None)];
    let records = [
        Record { value: Some(b"a\x1b[2J\n".to_vec()), headers, ..Record::default() },
        Record { key: Some(Vec::new()), timestamp_delta: 1, ..Record::default() },
    ];
    LogDir::stopped(
        &Log::default()
            .push(Batch::new(records).timed(1623034799990).in_transaction(7))
            .push(Batch::marker(7, true).timed(1623034803631)),
    )
}

#[test]
fn the_records_are_those_that_kafka_reads() {
    for name in fixtures::HEALTHY {
        let dir = fixtures::copy(name);
        let run = kfsck("dump --format json", dir.root());
        assert_eq!((run.status, &*run.stderr), (0, ""));
        let records = run.of_type("record");
        for partition in list(&fixtures::expected(name)["partitions"]) {
            let own = records.iter().filter(|record| {
                record["topic"] == partition["topic"]
                    && record["partition"] == partition["partition"]
            });
            assert_eq!(
                digest(own),
                stated_digest(partition, "records"),
                "{name}: {}",
                partition["dir"]
            );
            if partition["read_committed"].is_object() {
                let run = kfsck(
                    "dump --format json --isolation read-committed",
                    dir.path(partition["dir"].as_str().unwrap()),
                );
                assert_eq!(
                    digest(&run.of_type("record")),
                    stated_digest(&partition["read_committed"], "records")
                );
            }
        }
    }
}

#[test]
fn json_is_lossless() {
    let dir = odd_records();
    let lines = kfsck("dump --format json", dir.root()).lines();
    let expected = json!({
        "type": "record", "path": dir.path("t-0/0.log"), "topic": "t", "partition": 0, "offset": 0,
        "timestamp": 1623034799990i64, "key": null, "value": {"text": "a\x1b[2J\n"},
        "headers": [{"key": {"text": "trace"}, "value": {"base64": "/w=="}}, {"key": {"text": "none"}, "value": null}],
    });
    assert_eq!(lines[1], expected);
    assert_eq!([&lines[2]["key"], &lines[2]["value"]], [&json!({"text": ""}), &json!(null)]);
    assert_eq!(
        [&lines[3]["type"], &lines[3]["control"], &lines[3]["producer_id"]],
        [&json!("control"), &json!("commit"), &json!(7)]
    );
}

#[test]
fn text_escapes_what_a_terminal_would_act_on() {
    let expected = "0  2021-06-07T02:59:59.990Z  key: <null>  value: a\\x1b[2J\\n  headers: trace=\\xff, none=<null>\n\
                    1  2021-06-07T02:59:59.991Z  key: <empty>  value: <null>\n\
                    2  2021-06-07T03:00:03.631Z  <commit>  producer 7/0\n";
    assert_eq!(kfsck("dump --quiet", odd_records().root()).stdout, expected);
}

#[test]
fn a_template_gives_exact_bytes_in_a_pipe() {
    let dir = odd_records();
    let output = command()
        .args(["dump", "-f", r"%t %p %o %K:%k %S:%s %T %h 100%%\x21\n"])
        .arg(dir.root())
        .output()
        .unwrap();
    let expected = b"t 0 0 -1: 6:a\x1b[2J\n 1623034799990 trace=\xff,none=NULL 100%!\nt 0 1 0: -1: 1623034799991  100%!\n";
    assert_eq!(output.stdout, expected);
    let framed = kfsck(r"dump --offsets 0 -f %R%s\0\65\0101\%", dir.root()).stdout;
    assert_eq!(framed.as_bytes()[..4], (framed.len() as u32 - 8).to_be_bytes());
    assert!(framed.ends_with("\0AA%"), "{framed:?}");
    assert_eq!(kfsck("dump -f %z", dir.root()).status, 2);
}

#[test]
fn filters_and_limits() {
    let dir = LogDir::stopped(&Log::sample().push(Batch::sample(1).by(7, 0)));
    for (flags, offsets) in [
        ("--offsets 198-201", "198 199 200 201 "),
        ("--offset 599-", "599 600 "),
        ("--since 1790000010008 --until 2026-09-21T14:13:40.001Z", "18 19 20 21 "),
        ("--until 2026-09-20", ""),
        ("--since 2026-09-21 --limit 2", "0 1 "),
        ("--key key-3 --tail 2", "583 593 "),
        ("--key-hex 6b65792d33 -n 2", "3 13 "),
        ("--producer-id 7", "600 "),
        ("--limit 0", ""),
    ] {
        let run = run(command().args(["dump", "-f", "%o "]).args(flags.split(' ')).arg(dir.root()));
        assert_eq!((run.status, &*run.stdout), (0, offsets), "{flags}");
    }
    let limited = kfsck("dump --format json --limit 3", dir.root()).summary();
    assert_eq!([&limited["records"], &limited["complete"]], [&json!(3), &json!(true)]);
}

#[test]
fn batches_show_their_headers() {
    let batches =
        kfsck("dump --batches --format json --tail 1", odd_records().root()).of_type("batch");
    let [marker] = &batches[..] else { panic!("{batches:?}") };
    let fields = ["first_offset", "length", "codec", "producer_id", "control"]
        .map(|key| marker[key].clone());
    assert_eq!(fields, [json!(2), json!(78), json!("none"), json!(7), json!(true)]);
    assert!(kfsck("dump --batches", odd_records().root()).stdout.contains("offsets 0-1  at 0"));
}

#[test]
fn it_goes_on_past_damage_and_says_so() {
    let run = kfsck("dump --format json --topic orders --partition 0", "testdata/damaged");
    let lost = &fixtures::expected("damaged")["faults"][0]["lost_offsets"];
    let is_lost = |offset: &serde_json::Value| {
        (lost["first"].as_i64()..=lost["last"].as_i64()).contains(&offset.as_i64())
    };
    let mut healthy = kfsck("dump --format json", "testdata/healthy/orders-0").of_type("record");
    healthy.retain(|record| !is_lost(&record["offset"]));
    assert_eq!((run.status, digest(&run.of_type("record"))), (1, digest(&healthy)));
    assert!(
        run.stderr.contains(&format!("offsets {}-{}", lost["first"], lost["last"])),
        "{}",
        run.stderr
    );
}

#[test]
fn a_torn_tail_fails_the_dump_only_where_no_crash_explains_it() {
    for (dir, status) in [(LogDir::killed(&Log::sample()), 0), (LogDir::stopped(&Log::sample()), 1)]
    {
        dir.edit("t-0/400.log", |bytes| bytes.truncate(bytes.len() - 5));
        let run = kfsck("dump", dir.root());
        assert_eq!((run.status, run.stderr.contains("torn-tail")), (status, true));
    }
}

#[test]
fn hex_annotates_a_batch_and_points_at_a_flipped_bit() {
    let dir = odd_records();
    let sound = kfsck("dump --hex --offset 1", dir.root()).stdout;
    for label in [
        "base offset 0",
        "producer id 7",
        "attributes: codec none, transactional",
        "record 1: key 0 bytes, value null",
    ] {
        assert!(sound.contains(label), "{label} in\n{sound}");
    }
    dir.edit("t-0/0.log", |bytes| bytes[68] ^= 0x10);
    let damaged = kfsck("dump --hex --position 68", dir.path("t-0/0.log"));
    assert_eq!(damaged.status, 1);
    assert!(
        damaged.stdout.contains("but the bytes give")
            && damaged.stdout.contains("<- bit 4 of byte 68"),
        "{}",
        damaged.stdout
    );
}

#[test]
fn every_other_kind_of_file_shows_its_entries() {
    let dir = LogDir::stopped(
        &Log::default()
            .push(Batch::sample(5).in_transaction(7))
            .push(Batch::marker(7, false))
            .fill(5),
    );
    for (file, expected) in [
        ("t-0/0.index", json!({"type": "index_entry", "offset": 55})),
        (
            "t-0/0.timeindex",
            json!({"type": "time_index_entry", "timestamp": 1790000046009i64, "offset": 55}),
        ),
        (
            "t-0/0.txnindex",
            json!({"type": "aborted_transaction", "producer_id": 7, "first_offset": 0, "last_offset": 5}),
        ),
        ("t-0/56.snapshot", json!({"type": "producer", "producer_id": 7, "last_offset": 4})),
        (
            "t-0/leader-epoch-checkpoint",
            json!({"type": "epoch_entry", "epoch": 0, "start_offset": 0}),
        ),
        (
            "t-0/partition.metadata",
            json!({"type": "partition_metadata", "topic_id": "kfsckTestTopicIdAAAAAA"}),
        ),
        (
            "replication-offset-checkpoint",
            json!({"type": "checkpoint_entry", "topic": "t", "partition": 0, "offset": 56}),
        ),
        ("meta.properties", json!({"type": "meta_properties", "node_id": 1})),
    ] {
        let lines = kfsck("dump --format json", dir.path(file)).lines();
        assert_eq!(lines.len(), 3, "{file}");
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(&lines[1][key], value, "{file}"));
    }
    assert_eq!(kfsck("dump --key k", dir.path("t-0/0.index")).status, 2);
    dir.edit("t-0/56.snapshot", |bytes| bytes[20] ^= 1);
    let corrupt = kfsck("dump", dir.path("t-0/56.snapshot"));
    assert_eq!((corrupt.status, corrupt.stderr.contains("checksum does not match")), (1, true));
}

#[test]
fn leftovers_and_directories_set_aside_are_read_only_when_named() {
    let dir = LogDir::stopped(&Log::default().fill(1));
    let stray = "t-0.dd3281040fff4715b75ebaf4dae71305-stray";
    dir.copy_in(&dir.path("t-0"), stray);
    dir.copy_in(&dir.path("t-0/0.log"), "t-0/0.log.deleted");
    for path in ["", stray, "t-0/0.log.deleted"] {
        assert_eq!(
            kfsck("dump --format json", dir.path(path)).of_type("record").len(),
            10,
            "{path}"
        );
    }
}

#[test]
fn decoding_masks_secrets_in_every_form_unless_asked_not_to() {
    let dir = fixtures::copy("kafka-4.4");
    let expected = fixtures::expected("kafka-4.4");
    let stored_secrets: Vec<_> =
        [0, 2, 3, 4].map(|index| expected["secrets"][index].as_str().unwrap()).into();
    for form in ["--format json", "--format text", "-f %k%s"] {
        let dump = |flags| {
            kfsck(&format!("dump --topic __cluster_metadata {form} {flags}"), dir.root()).stdout
        };
        let (masked, shown) = (dump("--decode"), dump("--decode --show-secrets"));
        assert!(masked.contains("[hidden]") && masked.contains("\"orders\""));
        for secret in &stored_secrets {
            assert_eq!((masked.contains(secret), shown.contains(secret)), (false, true), "{form}");
        }
    }
    // The raw bytes beside the decoded form would give the secret away just as well.
    let records =
        kfsck("dump --decode --format json", dir.path("__cluster_metadata-0")).of_type("record");
    let raw: Vec<u8> = records
        .iter()
        .filter_map(|record| crate::support::bytes(&record["value"]))
        .flatten()
        .collect();
    assert!(!raw.is_empty() && !String::from_utf8_lossy(&raw).contains(stored_secrets[0]));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = command()
        .args(["dump", "testdata/healthy"])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((run.status.code(), run.stderr.len()), (Some(0), 0));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let run = run(command().args(["dump", "testdata/healthy"]).stdout(full));
    assert_eq!((run.status, run.stderr.contains("cannot write the output")), (2, true));
}

/// Each record's offset, with `a` if it is marked as aborted and `o` as in an open transaction.
fn marks(flags: &str, dir: &LogDir) -> String {
    let records = kfsck(&format!("{flags} --format json"), dir.root()).of_type("record");
    let marked = records.iter().map(|record| {
        let mark = |key, letter| if record[key] == true { letter } else { "" };
        format!("{}{}{}", record["offset"], mark("aborted", "a"), mark("open_transaction", "o"))
    });
    marked.collect::<Vec<_>>().join(" ")
}

/// Producer 1 aborts 0 and 3 in a later segment, and then commits 7. Producer 2 commits 1, and
/// leaves 9 open.
fn interleaved_transactions() -> LogDir {
    let of = |producer| Batch::sample(1).in_transaction(producer);
    let log = Log::default().push(of(1)).push(of(2)).push(Batch::sample(1)).push(of(1)).roll();
    let log = log.push(Batch::marker(2, true)).roll();
    let log = log.push(Batch::sample(1)).push(Batch::marker(1, false));
    let log = log.push(of(1)).push(Batch::marker(1, true));
    LogDir::stopped(&log.push(of(2)).push(Batch::sample(1)))
}

#[test]
fn json_marks_the_records_of_aborted_and_of_open_transactions() {
    let dir = interleaved_transactions();
    assert_eq!(marks("dump", &dir), "0a 1 2 3a 5 7 9o 10");
    assert_eq!(marks("dump --offsets 0-1", &dir), "0a 1");
    assert_eq!(marks("dump --offsets 3-7", &dir), "3a 5 7");
    assert_eq!(marks("dump --tail 2", &dir), "9o 10");
    assert_eq!(marks("search . --producer-id 1", &dir), "0a 3a 7");
    assert_eq!(marks("dump --offsets 0-3 --isolation read-committed", &dir), "1 2");
    dir.remove("t-0/5.txnindex");
    assert_eq!(marks("dump --offsets 0-1", &dir), "0a 1");
}

#[test]
fn an_abort_whose_marker_is_damaged_is_known_from_the_index() {
    let dir = interleaved_transactions();
    dir.edit("t-0/5.log", |log| {
        let marker = kfsck_testdata::damage::frames(log)[1].clone();
        log[marker].fill(0);
    });
    assert_eq!(marks("dump", &dir), "0a 1 2 3a 5 7 9o 10");
    assert_eq!(marks("dump --offsets 3", &dir), "3a");
}

#[test]
fn the_unmarked_records_are_those_that_a_read_committed_consumer_got() {
    let (dir, truth) = (fixtures::copy("healthy"), fixtures::expected("healthy"));
    let payments = list(&truth["partitions"]).iter().find(|it| it["read_committed"].is_object());
    let records = kfsck("dump --format json", dir.path("payments-0")).of_type("record");
    let committed = records.iter().filter(|record| record.get("aborted").is_none());
    assert_eq!(digest(committed), stated_digest(&payments.unwrap()["read_committed"], "records"));
}
