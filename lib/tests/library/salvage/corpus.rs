//! The outside corpus: damage with known losses, a broker's own indexes, and real replicas.

use std::collections::BTreeSet;

use kfsck::{Inventory, SalvageKind};
use kfsck_testdata::shared::Shared;
use kfsck_testdata::{LogDir, damage};

use super::{batches, files_like, lossy, plan, salvaged};

const INDEXES: [&str; 3] = ["index", "timeindex", "txnindex"];

#[test]
fn indexes_equal_those_that_a_broker_rebuilds() {
    let Some(shared) = Shared::find("the rebuilt indexes") else { return };
    let expected = files_like(shared.unpack("damage/rebuilt-indexes").root(), &INDEXES);
    let dir = shared.unpack("damage/base");
    for _ in ["with the old indexes", "without them"] {
        let rebuilt = files_like(&salvaged(&dir, &[]).output(), &INDEXES);
        // The corpus leaves out the two of the last metadata segment, which a start extends.
        assert_eq!((expected.len(), rebuilt.len()), (52, 54));
        expected.iter().for_each(|(path, bytes)| assert!(rebuilt[path] == *bytes, "{path:?}"));
        files_like(dir.root(), &INDEXES).keys().for_each(|path| dir.remove(path.to_str().unwrap()));
    }
}

#[test]
fn each_damage_case_loses_what_is_gone_and_with_the_base_nothing() {
    let Some(shared) = Shared::find("the salvage of the damage cases") else { return };
    let base = shared.unpack("damage/base");
    let is_beyond_repair = |name: &str| name.starts_with("meta-prop") || name.starts_with("quorum");
    for (case, dir) in shared.damage_cases() {
        let (name, truth) = (case["name"].as_str().unwrap(), &case["truth"]);
        let gone = truth["lost_offsets"].as_array().unwrap().iter();
        let gone: BTreeSet<_> =
            gone.flat_map(|r| r[0].as_i64().unwrap()..=r[1].as_i64().unwrap()).collect();
        let alone = plan(lossy(), dir.root(), &[]);
        if is_beyond_repair(name) || (name.starts_with("metadata-log") && !gone.is_empty()) {
            assert!(alone.plan.write().is_err(), "{name}");
        } else {
            let unsaved = [SalvageKind::Lost, SalvageKind::MarkerWritten];
            let lost = alone.plan.items().filter(|item| unsaved.contains(&item.kind()));
            assert_eq!(
                BTreeSet::from_iter(lost.flat_map(|item| item.offsets().unwrap())),
                gone,
                "{name}"
            );
            alone.plan.write().unwrap_or_else(|error| panic!("{name}: {error}"));
            let is_whole = gone.is_empty() && name != "metadata-log-trimmed";
            assert!(!is_whole || batches(&alone.output()) == batches(base.root()), "{name}");
        }
        if !gone.is_empty() {
            assert!(
                batches(&salvaged(&dir, &[base.root()]).output()) == batches(base.root()),
                "{name}"
            );
        }
    }
}

#[test]
fn real_brokers_lose_nothing() {
    let Some(shared) = Shared::find("the salvage of real brokers") else { return };
    let clusters = ["killed", "jbod", "unbootable"].map(|name| format!("clusters/{name}"));
    let releases = ["kafka-0.9", "upgraded", "clients"].map(|name| format!("releases/{name}"));
    for name in clusters.iter().chain(&releases) {
        let folder = shared.unpack(name);
        let inventory = Inventory::open([folder.root()]).unwrap();
        assert_eq!(
            plan(lossy(), inventory.log_dirs()[0].path(), &[]).written().news(),
            [""; 0],
            "{name}"
        );
    }
}

#[test]
fn a_real_replica_is_filled_from_its_peers_and_never_from_across_a_divergence() {
    let Some(shared) = Shared::find("the salvage of real replicas") else { return };
    let (cluster, truth) =
        (shared.unpack("clusters/diverged"), shared.json("clusters/diverged.json"));
    let splits = truth["divergence"].as_array().unwrap().iter();
    let splits: Vec<_> = splits.filter(|split| split["kind"] == "unclean_election").collect();
    assert!(!splits.is_empty());
    for split in splits {
        let name = format!("{}-{}", split["topic"].as_str().unwrap(), split["partition"]);
        let [own, other] = ["brokers", "other_brokers"]
            .map(|side| cluster.path(&format!("broker-{}/{name}", split[side][0])));
        let first_diverged = split["first_offset"].as_i64().unwrap();
        for is_diverged in [false, true] {
            let dir = LogDir::empty("replica");
            dir.copy_in(&own, &name);
            let mut is_harmed = false;
            for path in files_like(dir.root(), &["log"]).keys() {
                dir.edit(path.to_str().unwrap(), |bytes| {
                    let base = |at: usize| i64::from_be_bytes(*bytes[at..].first_chunk().unwrap());
                    let mut frames = damage::frames(bytes).into_iter().filter(|_| !is_harmed);
                    if let Some(frame) =
                        frames.find(|frame| !is_diverged || base(frame.start) >= first_diverged)
                    {
                        bytes[frame.start + 30..frame.end].fill(0xee);
                        is_harmed = true;
                    }
                });
            }
            let copy = plan(lossy(), &dir.path(&name), &[&other]).written();
            assert_eq!(copy.plan.loses_data(), is_diverged, "{name}");
            assert_eq!(batches(&copy.output()) == batches(&own), !is_diverged, "{name}");
        }
    }
}

#[test]
fn a_topic_that_was_created_anew_is_not_given_an_id() {
    let Some(shared) = Shared::find("the salvage of a re-created topic") else { return };
    let (cluster, truth) =
        (shared.unpack("clusters/healthy"), shared.json("clusters/healthy.json"));
    let mut deleted = truth["deleted_topics"].as_array().unwrap().iter();
    let topic =
        deleted.find(|topic| topic["recreated"] == true).unwrap()["topic"].as_str().unwrap();
    let copies = (1..=3).map(|broker| format!("broker-{broker}/{topic}-0"));
    let copy = copies.into_iter().find(|copy| cluster.path(copy).exists()).unwrap();
    cluster.remove(&format!("{copy}/partition.metadata"));
    assert!(
        plan(lossy(), &cluster.path(&copy), &[]).says(SalvageKind::Refused, "an earlier topic")
    );
}
