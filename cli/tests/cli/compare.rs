//! `compare`, `manifest` and `check --manifest`.

use std::path::Path;

use kfsck_testdata::shared::Shared;
use kfsck_testdata::{Log, LogDir, damage, fixtures};
use serde_json::{Value, json};

use crate::support::{Run, command, kfsck, list, run};

fn inside(folder: &Path, line: &str) -> Run {
    run(command().current_dir(folder).args(line.split_whitespace()))
}

/// Three brokers: `b2` is behind, and `b3` has an altered record at offset 209.
fn cluster() -> LogDir {
    let cluster = LogDir::empty("cluster");
    for (name, log) in
        [("b1", Log::sample()), ("b2", Log::default().fill(45)), ("b3", Log::sample())]
    {
        cluster.copy_in(LogDir::stopped(&log).root(), name);
    }
    cluster.edit("b3/t-0/200.log", |bytes| {
        let end = damage::frames(bytes)[0].end;
        bytes[end - 2] = b'!';
        damage::reseal(bytes, 0);
    });
    cluster
}

#[test]
fn the_text_draws_the_replicas_and_ends_with_the_lag() {
    let cluster = cluster();
    let text = inside(cluster.root(), "compare b1 b2 b3");
    assert_eq!(text.status, 1);
    for expected in [
        "error[content-differs]: t-0: the copies differ at offset 209",
        "b2/t-0  ██████████████████████████████··········  0-449",
        "b3/t-0  █████████████▒██████████████████████████  0-599",
        "trust b1/t-0",
        "electing b2/t-0 would lose offsets 450-599",
    ] {
        assert!(text.stdout.contains(expected), "{expected}: {}", text.stdout);
    }
    assert!(
        text.stdout
            .ends_with("max lag is 150 for partition t-0 at offset 450 among 1 partitions\n")
    );
    assert!(!text.stdout.contains('!'), "payloads are shown only when asked");
    assert!(inside(cluster.root(), "compare --show-records b1 b2 b3").stdout.contains('!'));
    assert_eq!(inside(cluster.root(), "compare --threads 3 b1 b2 b3").stdout, text.stdout);
}

#[test]
fn the_json_has_a_verdict_for_each_partition() {
    let report = inside(cluster().root(), "compare --format json b1 b2 b3");
    let (partition, alarm) = (&report.of_type("partition")[0], &report.alarms()[0]);
    assert_eq!(
        (&partition["verdict"], &partition["trust"]),
        (&json!("diverged"), &json!("b1/t-0"))
    );
    assert_eq!((&alarm["path"], &alarm["committed"]), (&json!("b3/t-0"), &json!("yes")));
    assert_eq!(alarm["sides"][0], json!({"path": "b3/t-0", "leader_epoch": 0}));
}

#[test]
fn strictness_and_refusals_set_the_exit_status() {
    let cluster = cluster();
    let status = |line| inside(cluster.root(), line).status;
    assert_eq!((status("compare b1 b2"), status("compare --strict b1 b2")), (0, 1));
    for line in [
        "compare --format json b1",
        "compare b1 ./b1",
        "compare b1 b2 --topic other",
        "compare b1 b9",
    ] {
        let refused = inside(cluster.root(), line);
        assert_eq!((refused.status, &*refused.stdout), (2, ""), "{line}");
    }
}

#[test]
fn check_says_that_it_did_not_compare() {
    let cluster = cluster();
    let both = inside(cluster.root(), "check b1 b3").stdout;
    assert!(both.ends_with("replicas were not compared: run `kfsck compare b1 b3`\n"), "{both}");
    assert!(!inside(cluster.root(), "check b1").stdout.contains("compare"));
}

#[test]
fn manifests_verify_a_copy_and_stand_in_for_it() {
    let cluster = cluster();
    cluster.write("manifests/notes.txt", "mine");
    let kfsck = |line: &str| inside(cluster.root(), line);
    for name in ["b1", "b2", "b3"] {
        assert_eq!(kfsck(&format!("manifest {name} --output manifests/{name}.m")).status, 0);
    }
    assert_eq!(kfsck("manifest b1").stdout.as_bytes(), cluster.read("manifests/b1.m"));
    for place in ["b1/m", "b1/t-0/m", "manifests/notes.txt", "nowhere/m"] {
        assert_eq!(kfsck(&format!("manifest b1 --output {place}")).status, 2, "{place}");
    }
    assert_eq!(kfsck("check --manifest manifests/b1.m b1").status, 0);
    assert_eq!(kfsck("check --manifest manifests/b1.m b1/t-0").status, 0);
    assert_eq!(kfsck("check --manifest manifests/notes.txt b1").status, 2);
    let alarms = kfsck("check --format json --manifest manifests/b1.m b3").alarms();
    assert_eq!((alarms.len(), &alarms[0]["first_offset"]), (1, &json!(200)));

    for (paths, trust) in
        [("manifests", "manifests/b1.m/t-0"), ("b1 manifests/b2.m manifests/b3.m", "b1/t-0")]
    {
        let partition = kfsck(&format!("compare --format json --topic t {paths}"))
            .of_type("partition")
            .remove(0);
        assert_eq!(
            (&partition["verdict"], &partition["trust"]),
            (&json!("diverged"), &json!(trust))
        );
    }
}

#[test]
fn a_manifest_of_damage_says_so_and_is_still_written() {
    let made = kfsck("manifest", fixtures::path("damaged"));
    assert_eq!(made.status, 1);
    assert!(made.stdout.contains(r#"{"type":"flaw""#) && made.stderr.contains("error["));
}

#[test]
fn healthy_replicas_raise_no_alarm() {
    let Some(shared) = Shared::find("the healthy replica sets") else { return };
    let clusters =
        ["healthy", "killed", "jbod", "unbootable"].map(|name| format!("clusters/{name}"));
    let releases = ["0.9", "0.10", "1.1", "2.8"].map(|name| format!("releases/kafka-{name}"));
    for name in clusters.iter().chain(&releases) {
        let report = kfsck("compare --format json", shared.unpack(name).root());
        assert_eq!((report.status, report.alarms()), (0, vec![]), "{name}");
    }
    let wild = shared.unpack_wild();
    for repository in std::fs::read_dir(wild.root()).unwrap() {
        let report = kfsck("compare --format json", repository.unwrap().path());
        let is_alone = report.stderr.contains("no second copy");
        assert!(
            is_alone || (report.status == 0 && report.alarms().is_empty()),
            "{}",
            report.stdout
        );
    }
}

#[test]
fn each_real_divergence_is_found_with_its_cause() {
    let Some(shared) = Shared::find("the diverged cluster") else { return };
    let cluster = shared.unpack("clusters/diverged");
    let report =
        inside(cluster.root(), "compare --format json broker-1 broker-2 broker-3 controller-9");
    let findings =
        report.of_type("finding").into_iter().filter(|f| f["topic"] != "__cluster_metadata");
    let found = findings.map(|f| {
        json!([
            f["path"],
            f["code"],
            f["first_offset"],
            f["last_offset"],
            f["committed"],
            f["severity"] == "error"
        ])
    });
    let truth = shared.json("clusters/diverged.json");
    let expected = list(&truth["divergence"]).iter().map(|truth| {
        let code = match truth["kind"].as_str().unwrap() {
            "unclean_election" | "unclean_election_lost_tail" => "unclean-election",
            "lost_tombstone" => "tombstone-lost",
            "lost_abort_marker" => "marker-lost",
            "uncommitted_tail" => "uncommitted-tail",
            _ => "replica-lags",
        };
        let path = format!(
            "broker-{}/{}-{}",
            truth["brokers"][0],
            truth["topic"].as_str().unwrap(),
            truth["partition"]
        );
        let committed = if truth["committed"] == true { "yes" } else { "no" };
        json!([
            path,
            code,
            truth["first_offset"],
            truth["last_offset"],
            committed,
            truth["harmful"]
        ])
    });
    let sorted = |mut rows: Vec<Value>| {
        rows.sort_by_key(Value::to_string);
        rows
    };
    assert_eq!(sorted(found.collect()), sorted(expected.collect()));

    let hurt = report.of_type("partition").into_iter().filter(|line| line["groups"].is_array());
    let hurt = hurt.map(|line| {
        let group = &line["groups"][0];
        json!([
            line["partition"],
            group["group"],
            group["skips"],
            group["past_end"],
            group["reset_to"],
            group["certain"]
        ])
    });
    assert_eq!(
        hurt.collect::<Vec<_>>(),
        [
            json!([0, "reconciler", [648, 823], false, 648, true]),
            json!([1, "reconciler", null, true, 616, true]),
            json!([3, "reconciler", [524, 575], true, 524, true]),
        ]
    );
}
