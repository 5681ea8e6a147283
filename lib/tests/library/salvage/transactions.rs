//! Transactions whose markers lie in a hole.

use kfsck::{ProducerSnapshot, SalvageKind};
use kfsck_testdata::{Batch, Log, LogDir, fixtures, txn_index_bytes};

use super::harness::consume;
use super::{Planned, files, files_like, salvaged};
use crate::support::edit_batch;

/// Producer 7 writes 0-9, ends that at 20, writes 31-40 and ends that at 41. Batch 2 is wiped.
fn without_first_marker(commits_first: bool) -> LogDir {
    let data = || Batch::sample(10).in_transaction(7);
    let first = Log::default().push(data()).fill(1).push(Batch::marker(7, commits_first)).fill(1);
    let dir = LogDir::stopped(&first.push(data()).push(Batch::marker(7, !commits_first)));
    edit_batch(&dir, "t-0/0.log", 2, |bytes| bytes.fill(0));
    dir
}

/// Whether a `read_committed` consumer is given each of the two transactions.
fn committed(copy: &Planned) -> [bool; 2] {
    let served = consume(&files(&copy.output()));
    [0, 31].map(|offset| served[&offset].is_committed)
}

#[test]
fn an_abort_that_the_index_proves_is_written_anew() {
    let dir = without_first_marker(false);
    let copy = salvaged(&dir, &[]);
    assert_eq!(copy.news(), ["marker-written 20-20"]);
    assert_eq!(committed(&copy), [false, true]);
    assert_eq!(copy.read("t-0/0.txnindex"), dir.read("t-0/0.txnindex"));
}

#[test]
fn an_abort_that_nothing_proves_is_in_doubt() {
    let dir = without_first_marker(false);
    let [absent, of_another, begins_elsewhere] =
        [vec![], vec![[8, 0, 20, 21]], vec![[7, 12, 20, 21]]];
    for entries in [absent, of_another, begins_elsewhere] {
        dir.write("t-0/0.txnindex", txn_index_bytes(&entries));
        let copy = salvaged(&dir, &[]);
        assert_eq!(copy.news(), ["lost 20-20", "in-doubt 0-9"]);
        let doubt = copy.plan.items().find(|item| item.kind() == SalvageKind::InDoubt);
        assert_eq!(doubt.unwrap().producer_id(), Some(7));
    }
}

#[test]
fn a_lost_commit_does_not_let_the_next_abort_hide_its_records() {
    let copy = salvaged(&without_first_marker(true), &[]);
    assert_eq!(copy.news(), ["lost 20-20", "in-doubt 0-9"]);
    assert_eq!(committed(&copy), [true, false]);
    // The start has no clean marker, and would index the last segment by the log alone.
    assert!(copy.read("t-0/42.log").is_empty());
    assert_eq!(copy.read("recovery-point-offset-checkpoint"), b"0\n1\nt 0 42\n");
}

#[test]
fn a_hole_that_is_known_to_hold_only_data_casts_no_doubt() {
    let open = Log::default().push(Batch::sample(10).in_transaction(7)).fill(1);
    let dir = LogDir::stopped(&open.push(Batch::marker(7, true)));
    edit_batch(&dir, "t-0/0.log", 1, |bytes| bytes[200] ^= 1);
    assert_eq!(salvaged(&dir, &[]).news(), ["lost 10-19"]);
}

#[test]
fn producer_state_and_transaction_indexes_are_rebuilt_as_a_broker_had_them() {
    let (dir, bare) = (fixtures::copy("kafka-4.4"), fixtures::copy("kafka-4.4"));
    let side_files = files_like(dir.root(), &["snapshot", "txnindex"]);
    side_files.keys().for_each(|path| bare.remove(path.to_str().unwrap()));
    let rebuilt = files_like(&salvaged(&bare, &[]).output(), &["snapshot", "txnindex"]);
    let producers = |bytes| {
        let mut producers: Vec<_> = ProducerSnapshot::parse(bytes).unwrap().producers().collect();
        producers.sort_by_key(|producer| producer.producer_id);
        producers
    };
    let (indexes, snapshots): (Vec<_>, Vec<_>) =
        rebuilt.iter().partition(|(path, _)| path.extension().unwrap() == "txnindex");
    assert_eq!(indexes.len(), files_like(dir.root(), &["txnindex"]).len());
    assert!(indexes.iter().all(|(path, bytes)| side_files[*path] == **bytes));
    // The cleaner has removed batches that the broker had seen.
    let snapshots: Vec<_> =
        snapshots.iter().filter(|(path, _)| !path.starts_with("profiles-0")).collect();
    assert!(snapshots.len() > 5 && !indexes.is_empty());
    for (path, bytes) in snapshots {
        assert_eq!(producers(bytes), producers(&side_files[*path]), "{path:?}");
    }
}
