use serde_json::{Value, json};

use super::*;
use crate::engine::cluster::replay::coordinators::PartitionCount;
use crate::engine::cluster::replay::groups::GroupProtocol;
use crate::engine::cluster::replay::transactions::TransactionState;

const KRAFT_FIXTURES: [&str; 3] = ["healthy", "kafka-4.4", "kafka-4.4-killed"];

#[test]
fn topics_are_as_the_admin_client_described_them() {
    for name in KRAFT_FIXTURES {
        let metadata = load_fixture(name).metadata.unwrap();
        let expected = &fixtures::expected(name)["topics"];
        assert_eq!(metadata.source().problems, [], "{name}");
        assert_eq!(metadata.topics().count(), expected.as_object().unwrap().len(), "{name}");
        for topic in metadata.topics() {
            let expected = &expected[&topic.name];
            assert_eq!(expected["id"], topic.id.to_string());
            let configs = metadata.topic_configs(&topic.name).iter();
            let configs = configs.map(|(name, config)| (name, config.value.as_str()));
            assert_eq!(expected["configs"], Value::from_iter(configs));
            assert_eq!(expected["partitions"].as_array().unwrap().len(), topic.partitions.len());
            for (&number, assignment) in &topic.partitions {
                let expected = &expected["partitions"][number as usize];
                assert_eq!(expected["replicas"], json!(assignment.replicas));
                assert_eq!(assignment.directories, metadata.brokers()[&1].directories);
                // A clean stop gives up the leadership that the admin client saw.
                if name.ends_with("killed") {
                    assert_eq!(expected["leader"], json!(assignment.leader));
                    assert_eq!(expected["isr"], json!(assignment.isr));
                }
            }
        }
    }
}

#[test]
fn leader_epochs_are_those_that_the_broker_checkpointed() {
    let dir = fixtures::copy("kafka-4.4-killed");
    let metadata = load(dir.root()).metadata.unwrap();
    let epoch = metadata.topic("__consumer_offsets").unwrap().partitions[&0].leader_epoch;
    assert!(epoch > 0);
    assert_eq!(reach_of(&dir.path("__consumer_offsets-0")).leader_epoch, Some(epoch));
}

#[test]
fn a_removed_topic_a_password_and_the_voters_are_known() {
    let dir = fixtures::copy("kafka-4.4");
    let metadata = load(dir.root()).metadata.unwrap();
    assert_eq!(load_fixture("kafka-4.4-killed").metadata.unwrap().voters(), [1]);
    let removed = Vec::from_iter(metadata.removed_topics());
    let [(id, Some(name))] = removed[..] else { panic!("{removed:?}") };
    assert!(metadata.topic_by_id(*id).is_none() && metadata.topic(name).is_none());

    let configs =
        metadata.broker_configs(1).values().chain(metadata.default_broker_configs().values());
    let secrets: Vec<_> =
        configs.filter(|config| config.is_secret).map(|config| &config.value).collect();
    assert_eq!(json!(secrets), json!([fixtures::expected("kafka-4.4")["secrets"][0]]));
}

#[test]
fn committed_offsets_are_as_the_admin_client_listed_them() {
    for name in KRAFT_FIXTURES.into_iter().chain(["upgraded"]) {
        let groups = load_fixture(name).groups;
        let expected = &fixtures::expected(name)["groups"];
        assert_eq!(groups.coordinators.present[&0].problems, [], "{name}");
        assert!(groups.by_id.keys().eq(expected.as_object().unwrap().keys()), "{name}");
        for (id, group) in &groups.by_id {
            let listed = expected[id].as_array().unwrap().iter();
            let listed = listed.map(|row| json!([row["topic"], row["partition"], row["offset"]]));
            let replayed = group.offsets.iter();
            let replayed =
                replayed.map(|((topic, number), commit)| json!([topic, number, commit.offset]));
            assert_eq!(Value::from_iter(replayed), Value::from_iter(listed), "{name}: {id}");
        }
    }
}

#[test]
fn each_group_has_its_protocol() {
    let Loaded { metadata, groups, .. } = load_fixture("kafka-4.4");
    assert_eq!(groups.by_id["billing"].protocol, Some(GroupProtocol::Classic));
    assert_eq!(groups.by_id["shipping"].protocol, Some(GroupProtocol::Consumer));
    assert!(groups.coordinators.is_complete());
    let commit = &groups.by_id["shipping"].offsets[&("orders".to_owned(), 0)];
    assert!(Some(commit.time) < metadata.unwrap().last_time());
}

#[test]
fn only_the_killed_broker_has_an_ongoing_transaction() {
    let clean = load_fixture("kafka-4.4").transactions;
    assert!(!clean.by_id.is_empty());
    assert!(clean.by_id.values().all(|transaction| transaction.state.is_finished()));

    let open = &fixtures::expected("kafka-4.4-killed")["open_transactions"][0];
    let killed = load_fixture("kafka-4.4-killed").transactions;
    let (_, transaction) = killed.of_producer(open["producer_id"].as_i64().unwrap()).unwrap();
    assert_eq!(transaction.state, TransactionState::Ongoing);
    assert!(transaction.includes("payments", 0) && transaction.start_time.is_some());
    assert!(killed.coordinators.is_complete());
}

#[test]
fn under_zookeeper_the_partition_count_is_only_inferred() {
    let Loaded { metadata, groups, transactions } = load_fixture("upgraded");
    assert!(metadata.is_none());
    assert_eq!(groups.coordinators.count, PartitionCount::Inferred(1));
    assert_eq!(groups.coordinators.missing().count(), 0);
    assert_eq!(transactions.coordinators.count, PartitionCount::Unknown);
}

#[test]
fn clusters_are_kept_apart() {
    let folder = TempDir::new().unwrap();
    for name in KRAFT_FIXTURES.into_iter().chain(["upgraded"]) {
        unpack(name, folder.path());
    }
    // The KRaft fixtures were all formatted with one cluster id.
    let other_cluster = "version=1\nnode.id=1\ncluster.id=other";
    fs::write(folder.path().join("healthy/meta.properties"), other_cluster).unwrap();
    let inventory = Inventory::open([folder.path()]).unwrap();
    let clusters = Cluster::all_of(inventory.log_dirs());
    let shapes =
        clusters.iter().map(|cluster| (cluster.log_dirs().len(), cluster.uses_zookeeper()));
    assert_eq!(Vec::from_iter(shapes), [(1, false), (2, false), (1, true)]);

    let source = Metadata::load(&clusters[1]).unwrap().source().clone();
    assert!(source.path.starts_with(folder.path().join("kafka-4.4-killed")));
}

#[test]
fn dirs_that_name_no_cluster_are_grouped_by_their_folder() {
    let folder = TempDir::new().unwrap();
    for dir in ["a/1", "a/2", "b/1"].map(|name| folder.path().join(name)) {
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join("meta.properties"), "broker.id=1").unwrap();
    }
    let inventory = Inventory::open([folder.path()]).unwrap();
    let clusters = Cluster::all_of(inventory.log_dirs());
    let shapes = clusters.iter().map(|cluster| (cluster.id(), cluster.log_dirs().len()));
    assert_eq!(Vec::from_iter(shapes), [(None, 2), (None, 1)]);
}

#[test]
fn a_partition_named_alone_brings_its_context() {
    let loaded = load(&fixtures::path("healthy/orders-0"));
    assert!(loaded.metadata.is_some() && loaded.groups.by_id.contains_key("billing"));
}
