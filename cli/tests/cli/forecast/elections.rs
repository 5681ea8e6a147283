//! Who leads after the start, and who truncates then.

use kfsck_testdata::{Assignment, Log, LogDir, Record};
use serde_json::json;

use super::scene::*;

const ALL: &str = "b1 b2 b3";

/// Three brokers with the sample log. The third has lost its copy.
fn without_the_third(assignment: Assignment, more: &[Record]) -> LogDir {
    let dir = LogDir::cluster(&[Log::sample(), Log::sample(), Log::sample()]);
    let records = [&Record::topic(&assignment)[..], more].concat();
    ALL.split(' ').for_each(|node| dir.write_metadata(node, &records, &[1, 2, 3]));
    dir.remove("b3/t-0");
    dir
}

fn stopped(isr: &[i32], elr: &[i32]) -> Assignment {
    Assignment { isr: isr.into(), elr: elr.into(), leader: None, ..Assignment::in_sync(3) }
}

fn can_empty_its_peers(dir: &LogDir) -> bool {
    alarms(&forecast(dir, ALL)).contains(&"error election-truncates".into())
}

#[test]
fn an_empty_replica_that_is_the_whole_isr_empties_its_peers() {
    let dir = without_the_third(stopped(&[3], &[]), &[]);
    let told = finding(&forecast(&dir, ALL), "election-truncates");
    assert_eq!(json!([told["first_offset"], told["last_offset"]]), json!([0, 599]));
    assert_eq!(told["related"], json!(["b1/t-0", "b2/t-0"]));
    assert_says(&told, "under any order of starts");
    assert_says(&told, "kfsck salvage b3 --from b1 --from b2");
    // Its own checkpoint shows what the others must have.
    assert_says(&finding(&forecast(&dir, "b3"), "election-truncates"), "brokers 1 and 2");
}

#[test]
fn one_that_is_out_of_sync_does_so_only_in_an_unclean_election() {
    assert!(!can_empty_its_peers(&without_the_third(stopped(&[1], &[]), &[])));
    let unclean = [Record::config("t", "unclean.leader.election.enable", "true")];
    assert!(can_empty_its_peers(&without_the_third(stopped(&[1], &[]), &unclean)));
    let dir = without_the_third(stopped(&[3], &[]), &unclean);
    assert_says(&finding(&forecast(&dir, ALL), "election-truncates"), "unless an unclean");
}

#[test]
fn a_clean_marker_keeps_an_empty_replica_eligible() {
    let dir = without_the_third(stopped(&[], &[2, 3]), &[]);
    assert_says(&finding(&forecast(&dir, ALL), "election-truncates"), "up before broker 2");
    dir.remove("b3/.kafka_cleanshutdown");
    assert!(!can_empty_its_peers(&dir));
}
