//! `describe timeline`, `cluster`, `disks` and `producers`.

use kfsck_testdata::{Batch, Log, LogDir, fixtures};
use serde_json::{Value, json};

use crate::support::{kfsck, list};

fn describe(line: &str, dir: &LogDir, type_: &str) -> Vec<Value> {
    let run = kfsck(&format!("describe {line} --format json"), dir.root());
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    run.of_type(type_)
}

fn of_kind<'a>(events: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    events.iter().filter(move |event| event["kind"] == kind)
}

#[test]
fn the_timeline_marks_the_unclean_election_and_joins_what_happens_at_once() {
    let dir = fixtures::copy("three-brokers");
    let events = describe("timeline", &dir, "event");
    assert_eq!(events[0]["kind"], "log-begins");
    let [unclean] = Vec::from_iter(of_kind(&events, "unclean-election"))[..] else {
        panic!("{events:#?}")
    };
    assert_eq!(unclean["partitions"], json!([{"topic": "ledger", "partition": 0}]));
    assert!(list(&unclean["nodes"]).contains(&json!(2)));
    assert!(of_kind(&events, "isr").any(|event| list(&event["partitions"]).len() >= 4));
    assert!(of_kind(&events, "start").any(|event| event["message"] == "broker 2 restarted"));
    for kind in ["controller", "fenced", "created", "config", "election", "stop"] {
        assert!(of_kind(&events, kind).count() > 0, "{kind}");
    }

    let time = &unclean["timestamp"];
    let narrow =
        describe(&format!("timeline --since {time} --until {time} --topic ledger"), &dir, "event");
    assert!(
        narrow.contains(unclean) && narrow[1..].iter().all(|event| event["timestamp"] == *time)
    );
    let other = describe("timeline --topic orders", &dir, "event");
    assert!(!json!(other).to_string().contains("ledger"));
}

#[test]
fn a_log_whose_start_is_gone_says_how_far_it_reaches_and_still_has_names() {
    let dir = fixtures::copy("kafka-4.4");
    let whole = describe("timeline", &dir, "event");
    let log = dir.read("__cluster_metadata-0/0.log");
    let mut batches = kfsck::Scan::new(&log).filter_map(|entry| entry.intact_batch());
    let position = batches.find(|it| it.base_offset() == Some(65)).unwrap().position();
    dir.remove_segment("__cluster_metadata-0/0");
    dir.write("__cluster_metadata-0/65.log", &log[position as usize..]);

    let events = describe("timeline", &dir, "event");
    assert!(events[0]["message"].as_str().unwrap().contains("at offset 65"));
    assert_eq!(
        Vec::from_iter(of_kind(&events, "deleted")),
        Vec::from_iter(of_kind(&whole, "deleted"))
    );
    assert_eq!(kfsck("describe cluster --at 2026-01-01", dir.root()).status, 3);
}

#[test]
fn the_cluster_has_its_nodes_acls_and_quotas_and_no_secret() {
    let dir = fixtures::copy("kafka-4.4");
    let node = describe("cluster", &dir, "node").remove(0);
    assert_eq!(
        json!([node["roles"], node["kafka"], node["state"]]),
        json!([["broker", "controller"], "4.4", "stopped"])
    );
    assert_eq!(describe("cluster", &dir, "cluster")[0]["features"]["metadata.version"], 33);
    assert!(describe("cluster", &dir, "config").iter().any(|it| it["value"] == "[hidden]"));

    // A rate of 2 for the default user.
    dir.append_metadata(&[[
        &b"\x01\x0e\0\x02\x05user\0\0\x05rate"[..],
        &2f64.to_be_bytes(),
        &[0, 0],
    ]
    .concat()]);
    assert_eq!(describe("cluster", &dir, "quota")[0]["entity"], "user=<default>");

    // An entry that lets User:a read the topics that begin with t.
    let texts = [&b"\x02t\x04\x07User:a\x02*"[..], &[3, 3, 0]].concat();
    dir.append_metadata(&[[&[1, 18, 0][..], &[9; 16], &[2], &texts].concat()]);
    let acl = describe("cluster", &dir, "acl").pop().unwrap();
    let words =
        ["permission", "principal", "operation", "pattern", "resource_type"].map(|key| &acl[key]);
    assert_eq!(json!(words), json!(["allow", "User:a", "read", "prefixed", "topic"]));

    for line in ["cluster", "timeline", "cluster --format json", "timeline --format json"] {
        let printed = kfsck(&format!("describe {line}"), dir.root()).stdout;
        assert!(!printed.contains("invented-keystore-password") && printed.contains("[hidden]"));
    }
}

#[test]
fn at_an_earlier_time_the_cluster_is_as_it_was() {
    let dir = fixtures::copy("kafka-4.4");
    let events = describe("timeline", &dir, "event");
    let line =
        format!("cluster --at {}", of_kind(&events, "unfenced").next().unwrap()["timestamp"]);
    assert_eq!(describe(&line, &dir, "node")[0]["state"], "active");
    assert!(describe(&line, &dir, "config").iter().all(|it| it["resource_type"] != "topic"));
}

#[test]
fn without_a_metadata_log_the_answer_is_incomplete() {
    let dir = LogDir::stopped(&Log::sample());
    for subject in ["timeline", "cluster"] {
        assert_eq!(kfsck(&format!("describe {subject}"), dir.root()).status, 3);
    }
}

#[test]
fn the_disks_tell_live_from_stray_deleted_and_held_bytes() {
    let future = Batch::sample(1).timed(Log::time_at(0) * 2);
    let dir = LogDir::stopped(&Log::sample().roll().push(future));
    let size = |base| dir.read(&format!("t-0/{base}.log")).len();
    let (first, live) = (size(0), size(200) + size(400) + size(600));
    dir.copy_in(&dir.path("t-0"), "t-1.dd3281040fff4715b75ebaf4dae71305-stray");
    dir.rename("t-0/0.log", "t-0/0.log.deleted");
    let [row] = &describe("disks", &dir, "disk_usage")[..] else { panic!() };
    let sizes = ["live_bytes", "stray_bytes", "deleted_bytes", "held_bytes"].map(|key| &row[key]);
    assert_eq!(json!(sizes), json!([live, first + live, first, size(600)]));
    assert_eq!(row["held"][0]["code"], "retention-pinned");
}

#[test]
fn producers_have_their_transactional_ids_and_their_repeated_sequences() {
    let tills =
        describe("producers --topic payments", &fixtures::copy("healthy"), "producer_activity");
    assert_eq!(
        Vec::from_iter(tills.iter().map(|it| &it["transactional_id"])),
        ["till-1", "till-2"]
    );

    let write = |sequence| Batch::sample(10).by(7, sequence);
    let wraps = [i32::MAX - 9, 0, 10, 10, 20].map(write);
    let next_epoch = Batch { producer_epoch: 1, ..write(0) };
    let log =
        wraps.into_iter().chain([next_epoch, Batch::sample(3)]).fold(Log::default(), Log::push);
    let rows = describe("producers", &LogDir::stopped(&log), "producer_activity");
    assert_eq!(
        json!([rows[0]["producer_id"], rows[0]["records"], rows[1]["records"]]),
        json!([null, 3, 60])
    );
    assert_eq!(json!([rows[1]["repeats"], rows[1]["repeated_offsets"]]), json!([1, [[30, 39]]]));
}
