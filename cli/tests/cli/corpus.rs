//! `check`, `forecast` and `dump` on the outside corpus: real clusters, old releases, and damage with known effects.

use std::collections::{BTreeMap, BTreeSet};

use kfsck_testdata::shared::Shared;
use serde_json::{Value, json};

use crate::support::{Run, digest, forecast, kfsck, list, stated_digest};

const RELEASES: [&str; 6] =
    ["kafka-0.9", "kafka-0.10", "kafka-1.1", "kafka-2.8", "upgraded", "clients"];
const CLUSTERS: [&str; 5] = ["healthy", "killed", "diverged", "jbod", "unbootable"];

#[test]
fn old_releases_and_other_clients_are_quiet_and_read_as_kafka_reads_them() {
    let Some(shared) = Shared::find("the releases") else { return };
    for name in RELEASES.map(|name| format!("releases/{name}")) {
        let dir = shared.unpack(&name);
        for depth in ["structure", "checksums", "records"] {
            assert_eq!(
                kfsck(&format!("check --format json --depth {depth}"), dir.root()).alarms(),
                [Value::Null; 0]
            );
        }
        for partition in list(&shared.json(&format!("{name}.json"))["partitions"]) {
            let broker = partition["broker"].to_string().replace(['"'], "").replace("broker-", "");
            let path = dir.path(&format!(
                "broker-{broker}/{}-{}",
                partition["topic"].as_str().unwrap(),
                partition["partition"]
            ));
            let records = kfsck("dump --format json", &path).of_type("record");
            assert_eq!(digest(&records), stated_digest(partition, "records"), "{path:?}");
        }
    }
}

#[test]
fn clusters_are_quiet_and_read_as_their_consumers_read_them() {
    let Some(shared) = Shared::find("the clusters") else { return };
    for name in CLUSTERS.map(|name| format!("clusters/{name}")) {
        let (dir, truth) = (shared.unpack(&name), shared.json(&format!("{name}.json")));
        let alarms = kfsck("check --format json", dir.root()).alarms();
        let codes: Vec<_> = alarms.iter().map(|alarm| &alarm["code"]).collect();
        let brokers_that_fail = if truth["restart"]["starts"] == false { 3 } else { 0 };
        assert_eq!(codes, vec!["start-aborts"; brokers_that_fail], "{name}");
        let topics = truth["topics"]
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, topic)| topic["internal"] == false);
        for (topic, partition) in topics.flat_map(|(name, topic)| {
            list(&topic["partitions"]).iter().map(move |partition| (name, partition))
        }) {
            let replica = &partition["per_replica"][partition["leader"].to_string()];
            for isolation in ["read_uncommitted", "read_committed"]
                .into_iter()
                .filter(|isolation| replica[isolation].is_object())
            {
                let (first, end) = (
                    partition["log_start_offset"].as_i64(),
                    replica[isolation]["end_offset"].as_i64(),
                );
                let path = dir.path(&format!(
                    "{}/{topic}-{}",
                    replica["dir"].as_str().unwrap(),
                    partition["partition"]
                ));
                let run = kfsck(&format!("dump --format json --isolation {isolation}"), &path);
                let records = run.of_type("record");
                let served = records
                    .iter()
                    .filter(|record| (first..end).contains(&record["offset"].as_i64()));
                assert_eq!(digest(served), stated_digest(&replica[isolation], "count"), "{path:?}");
            }
        }
    }
}

#[test]
fn in_the_wild_only_what_git_lost_is_reported() {
    let Some(shared) = Shared::find("the wild log dirs") else { return };
    let dir = shared.unpack_wild();
    let absent = std::fs::read_to_string(shared.path("wild/ABSENT.txt")).unwrap();
    let alarms = kfsck("check --format json", dir.root()).alarms();
    assert!(!alarms.is_empty());
    for alarm in alarms {
        let path =
            alarm["path"].as_str().unwrap().strip_prefix(dir.root().to_str().unwrap()).unwrap();
        let is_true = match alarm["code"].as_str().unwrap() {
            "index-missing" => absent.contains(&path[1..]) || path.starts_with("/asayers"),
            "index-orphan" | "segment-missing" => path.starts_with("/8sylla"),
            "meta-properties-malformed" | "partition-metadata-malformed" => {
                path.starts_with("/znsio")
            }
            "partition-stray" => path.starts_with("/Adsimka"),
            _ => false,
        };
        assert!(is_true, "{alarm}");
    }
}

fn offsets(ranges: &Value) -> BTreeSet<i64> {
    list(ranges)
        .iter()
        .flat_map(|range| range[0].as_i64().unwrap()..=range[1].as_i64().unwrap())
        .collect()
}

#[test]
fn each_damage_case_is_found_in_its_file_with_its_offsets() {
    let Some(shared) = Shared::find("the damage cases") else { return };
    for (case, dir) in shared.damage_cases() {
        let (name, truth) = (&case["name"], &case["truth"]);
        let run = kfsck("check --format json", dir.root());
        let alarms = run.alarms();
        let errors: Vec<_> = alarms.iter().filter(|alarm| alarm["severity"] == "error").collect();
        let is_in_place = |alarm: &Value| {
            let path = std::path::Path::new(alarm["path"].as_str().unwrap());
            list(&truth["paths"])
                .iter()
                .any(|place| path.starts_with(dir.path(place.as_str().unwrap())))
        };
        match truth["class"].as_str().unwrap() {
            "healthy" => assert!(alarms.is_empty(), "{name}: {alarms:?}"),
            "residue" => assert!(errors.is_empty(), "{name}: {errors:?}"),
            _ => assert!(
                alarms.iter().any(is_in_place) && errors.iter().all(|error| is_in_place(error)),
                "{name}: {alarms:?}"
            ),
        }

        let unreadable = &offsets(&truth["lost_offsets"]) | &offsets(&truth["altered_offsets"]);
        if !unreadable.is_empty() {
            let named = errors.iter().flat_map(|error| {
                error["first_offset"].as_i64().unwrap()..=error["last_offset"].as_i64().unwrap()
            });
            assert_eq!(named.collect::<BTreeSet<_>>(), unreadable, "{name}");
        }
        let broker = &case["broker"];
        let harms_consumers =
            broker["consumer"].as_object().is_some_and(|partitions| !partitions.is_empty());
        assert!(
            !errors.is_empty() || (broker["start"] == "ok" && !harms_consumers),
            "{name} should be an error"
        );
        assert_eq!(run.summary()["start_blockers"] == 0, broker["start"] == "ok", "{name}");
        assert_forecast(name, broker, &kfsck(&forecast("--format json"), dir.root()));
    }
}

fn assert_forecast(name: &Value, broker: &Value, run: &Run) {
    let [forecast] = &run.of_type("forecast")[..] else { panic!("{name}: {}", run.stdout) };
    assert_eq!(forecast["start"], broker["start"], "{name}");
    let effect = |partition: &Value| {
        let is_lost = partition["stray"] == true || !list(&partition["removed_offsets"]).is_empty();
        is_lost.then(|| [partition["removed_offsets"].clone(), partition["stray"].clone()])
    };
    let by_name: BTreeMap<_, _> = list(&forecast["partitions"])
        .iter()
        .map(|entry| {
            (format!("{}-{}", entry["topic"].as_str().unwrap(), entry["partition"]), entry)
        })
        .collect();
    let real = ["partitions", "internal_partitions"].map(|key| broker[key].as_object().unwrap());
    let real = || real.iter().copied().flatten();
    assert_eq!(
        BTreeMap::from_iter(
            by_name.iter().filter_map(|(name, entry)| Some((name, effect(entry)?)))
        ),
        BTreeMap::from_iter(real().filter_map(|(name, entry)| Some((name, effect(entry)?)))),
        "{name}"
    );
    for (partition, real) in real().filter(|(_, real)| real["log_end_offset"].is_i64()) {
        if real["stray"] == false {
            assert_eq!(by_name[partition]["log_end_offset"], real["log_end_offset"], "{name}");
        }
    }
    if broker["start"] != "ok" || real().any(|(_, real)| effect(real).is_some()) {
        assert_eq!(run.status, 1, "{name}");
    }
}

#[test]
fn the_forecast_knows_which_clusters_start_and_what_rejoining_would_cost() {
    let Some(shared) = Shared::find("the forecast of the clusters") else { return };
    for name in CLUSTERS.map(|name| format!("clusters/{name}")) {
        let (dir, truth) = (shared.unpack(&name), shared.json(&format!("{name}.json")));
        let run = kfsck(&forecast("--format json"), dir.root());
        for forecast in run.of_type("forecast") {
            let is_broker = forecast["path"].as_str().unwrap().contains("broker-");
            let fails = is_broker && truth["restart"]["starts"] == false;
            assert_eq!(forecast["start"], if fails { "abort" } else { "ok" }, "{forecast}");
            assert_eq!(forecast["partitions"], json!([]));
        }
        let described = |range: &Value, committed: bool| {
            let keys = ["topic", "partition", "first_offset", "last_offset"];
            (keys.map(|key| range[key].clone()), committed)
        };
        let alarms = run.alarms();
        let foreseen = alarms.iter().filter(|alarm| alarm["code"] == "rejoin-truncates");
        let is_meant = |alarm: &Value| alarm["code"] == "start-removes-deleted";
        let is_a_risk = |alarm: &Value| name.ends_with("killed") && alarm["severity"] == "warning";
        let is_known = |alarm: &Value| {
            ["rejoin-truncates", "start-aborts"].map(Value::from).contains(&alarm["code"])
        };
        assert!(alarms.iter().all(|it| is_known(it) || is_meant(it) || is_a_risk(it)), "{name}");
        let truncated = list(&truth["divergence"]).iter().filter(|divergence| {
            divergence["kind"].as_str().is_some_and(|kind| kind.starts_with("un"))
        });
        assert_eq!(
            Vec::from_iter(foreseen.map(|alarm| described(alarm, alarm["severity"] == "error"))),
            Vec::from_iter(truncated.map(|real| described(real, real["committed"] == true))),
        );
    }
}
