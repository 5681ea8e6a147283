//! Nodes on other hosts, nodes that run, and reports that are merged.

use kfsck_testdata::{Assignment, Log, LogDir};
use serde_json::json;

use super::scene::*;
use crate::support::{kfsck_in, list};

fn write_manifests(dir: &LogDir) {
    for node in ALL.split(' ') {
        kfsck_in(dir, &format!("manifest {node} --output {node}.manifest"));
    }
}

#[test]
fn the_plan_names_the_files_to_bring_from_a_peers_host() {
    let dir = cluster();
    wipe_a_page(&dir, "b1/t-0/200.log");
    wipe_a_page(&dir, "b2/t-0/200.log");
    write_manifests(&dir);
    let run = triage(&dir, "b1 b1.manifest b2.manifest b3.manifest");
    assert_eq!(run.of_type("verdict")[0]["listed_nodes"], json!([2, 3]));
    assert_eq!(outline(&run)[..3], ["decide [2]", "decide [1]", "run [1]"]);
    let transfer = &run.of_type("step")[1]["transfers"][0];
    let files = Vec::from_iter(list(&transfer["files"]).iter().map(|it| it.as_str().unwrap()));
    let logs = Vec::from_iter(files.iter().filter(|it| it.ends_with(".log")));
    assert_eq!((&transfer["from_node"], logs), (&json!(3), vec![&"00000000000000000200.log"]));
    for file in files {
        let into = format!("{}/{file}", transfer["into"].as_str().unwrap());
        dir.copy_in(&dir.path(&format!("b3/t-0/{file}")), "file");
        dir.write(&into, dir.read("file"));
    }
    follow(&dir, &run, 0);
    assert!(dir.read("b1/t-0/200.log") == dir.read("b3/t-0/200.log"));
}

#[test]
fn manifests_stand_in_for_peers_in_an_election() {
    let last_in_sync = Assignment { isr: vec![3], leader: None, ..Assignment::in_sync(3) };
    let dir = cluster_of([Log::sample(), Log::sample(), Log::sample()], &last_in_sync, &[]);
    dir.remove("b3/t-0");
    write_manifests(&dir);
    let run = kfsck_in(&dir, "forecast b1 b2.manifest b3.manifest --format json");
    assert_eq!((run.status, &run.alarms()[0]["code"]), (1, &json!("election-truncates")));
    assert_eq!(run.of_type("forecast")[0]["not_examined"], json!(["broker-settings"]));

    let run = triage(&dir, "b1.manifest b2.manifest b3.manifest");
    assert_eq!(outline(&run), ["decide [3]", "start [1,2,3]"]);
    assert_eq!(consequences(&run), ["recoverable 0-599"]);
}

#[test]
fn the_hosts_reports_merge_into_one_plan() {
    let dir = cluster();
    wipe_a_page(&dir, "b2/t-0/200.log");
    write_manifests(&dir);
    let on = |node| {
        triage(&dir, &format!("{node} b1.manifest b2.manifest b3.manifest --label {node}")).stdout
    };
    dir.write("reports", String::from_iter(ALL.split(' ').map(on)));
    let merged = kfsck_in(&dir, "merge reports --format json");
    assert_eq!((merged.status, codes(&merged)), (1, vec![json!("zeroed-range")]));
    assert_eq!(outline(&merged), ["decide [2]", "run [2]", "run [2]", "run [2]", "start [1,2,3]"]);
    assert!(kfsck_in(&dir, "merge reports").stdout.starts_with("Do not start yet"));
}

#[test]
fn a_merged_loss_of_every_possible_offset_is_counted() {
    let dir = cluster();
    let lost = json!({
        "type": "consequence", "kind": "lost", "topic": "t", "partition": 0,
        "first_offset": i64::MIN, "last_offset": i64::MAX, "message": "all is gone",
    });
    dir.write("report", triage(&dir, ALL).stdout.replacen('\n', &format!("\n{lost}\n"), 1));
    let merged = kfsck_in(&dir, "merge report").stdout.replace(',', "");
    assert!(merged.contains(&format!("{} offsets in t-0", u64::MAX)), "{merged}");
}

#[test]
fn shards_merge_into_a_plan_that_does_what_one_runs_does() {
    let dir = cluster();
    wipe_a_page(&dir, "b1/t-0/0.log");
    dir.edit("b1/__cluster_metadata-0/0.log", |log| log[70..90].fill(0));
    dir.write("b1/recovery-point-offset-checkpoint", "?");
    let shard = |number| triage(&dir, &format!("{ALL} --shard {number}/5")).stdout;
    dir.write("reports", String::from_iter((1..=5).map(shard)));
    let (merged, whole) = (kfsck_in(&dir, "merge reports --format json"), triage(&dir, ALL));
    assert_eq!(merged.of_type("verdict"), whole.of_type("verdict"));
    assert_eq!(merged.summary(), whole.summary());
    assert_eq!(outline(&merged).iter().filter(|step| step.starts_with("start")).count(), 1);
    follow(&dir, &merged, 0);
    assert_cured(&dir);
}

#[test]
fn a_running_node_is_stopped_for_its_repair_and_lends_its_closed_segments() {
    let dir = cluster();
    wipe_a_page(&dir, "b1/t-0/200.log");
    let [first, _second, _third] =
        ["b1", "b2", "b3"].map(|node| crate::running::hold(&dir.path(node)));
    let run = triage(&dir, ALL);
    assert_eq!(outline(&run), ["stop [1]", "run [1]", "run [1]", "start [1]"]);
    drop(first);
    follow(&dir, &run, 0);
    assert!(dir.read("b1/t-0/200.log") == dir.read("b3/t-0/200.log"));

    wipe_a_page(&dir, "b1/t-0/400.log");
    assert_eq!(kfsck_in(&dir, "salvage b1 --from b2 --dry-run").status, 1, "it is the active one");
}

#[test]
fn a_plan_with_transfers_moves_the_clean_marker_only_if_it_is_stale() {
    for is_stale in [false, true] {
        let dir = cluster();
        wipe_a_page(&dir, "b1/t-0/200.log");
        if is_stale {
            dir.write("b1/recovery-point-offset-checkpoint", "0\n1\nt 0 450\n");
        }
        write_manifests(&dir);
        let run = triage(&dir, "b1 b2.manifest b3.manifest");
        assert!(run.stdout.contains(r#""from_node""#), "{}", run.stdout);
        let commands =
            Vec::from_iter(run.of_type("step").iter().map(|it| it["command"].to_string()));
        assert_eq!(commands.concat().contains(".kafka_cleanshutdown"), is_stale, "{commands:?}");
    }
}
