//! Each filter keeps what filtering everything by hand would.

use std::ops::ControlFlow;

use kfsck::{Inventory, Query, QueryOutput};
use kfsck_testdata::{Batch, Codec, Log, LogDir};

use crate::support::{edit_batch, frame, threads};

/// The offsets of the data records, and the codes of the findings.
fn run(query: Query, dir: &LogDir) -> (Vec<i64>, Vec<&'static str>) {
    let (mut offsets, mut codes) = (Vec::new(), Vec::new());
    let summary = query.run(
        &Inventory::open([dir.root()]).unwrap(),
        |found: &mut Vec<i64>, selected| {
            found.extend(
                selected
                    .records()
                    .filter(|_| !selected.batch().is_control())
                    .map(|record| record.offset()),
            );
        },
        |output| {
            match output {
                QueryOutput::Gathered(found) => offsets.extend(found),
                QueryOutput::Finding { finding, .. } => codes.push(finding.code().name()),
                _ => {}
            }
            ControlFlow::Continue(())
        },
    );
    assert_eq!(summary.records(), offsets.len() as u64);
    (offsets, codes)
}

fn all(offsets: impl IntoIterator<Item = i64>) -> (Vec<i64>, Vec<&'static str>) {
    (offsets.into_iter().collect(), Vec::new())
}

#[test]
fn offset_ranges_cut_through_batches_and_segments() {
    let dir = LogDir::stopped(&Log::sample());
    for (first, last) in [(0, 0), (15, 17), (195, 405), (399, 400), (555, 9999), (600, 700)] {
        assert_eq!(run(Query::new().offsets(first..=last), &dir), all(first..=last.min(599)));
    }
}

#[test]
fn time_ranges_find_records_that_are_out_of_order() {
    let late = Batch::sample(10).timed(500).stored_as(1, Codec::Gzip);
    let log = (0..30)
        .fold(Log::default(), |log, number| log.push(Batch::sample(10).timed(number * 100)))
        .push(late);
    assert_eq!(
        run(Query::new().times(505..601), &LogDir::stopped(&log)),
        all([55..61, 305..310].into_iter().flatten())
    );
}

#[test]
fn key_producer_and_position() {
    let dir = LogDir::stopped(&Log::default().fill(1).push(Batch::sample(3).by(7, 0)).fill(1));
    assert_eq!(run(Query::new().key("key-2"), &dir), all([2, 12, 15]));
    assert_eq!(run(Query::new().producer_id(7), &dir), all(10..13));
    assert_eq!(
        run(Query::new().position(frame(&dir, "t-0/0.log", 1).end as u64 - 1), &dir),
        all(10..13)
    );
}

#[test]
fn the_tail_counts_records_that_match_across_gaps_and_segments() {
    let log = Log::sample()
        .skip(5000)
        .push(Batch::sample(2).in_transaction(1))
        .push(Batch::marker(1, true))
        .roll();
    let dir = LogDir::stopped(&log);
    assert_eq!(run(Query::new().tail(3), &dir), all([599, 5600, 5601]));
    assert_eq!(run(Query::new().tail(252), &dir), all((350..600).chain(5600..5602)));
    assert_eq!(run(Query::new().tail(2).key("key-7").offsets(..300), &dir), all([287, 297]));
    assert_eq!(run(Query::new().tail(9999), &dir).0.len(), 602);
    assert_eq!(run(Query::new().tail(0), &dir), all([]));
}

#[test]
fn read_committed_skips_aborts_and_stops_at_an_open_transaction() {
    let data = |producer| Batch::sample(2).in_transaction(producer);
    let log = Log::default()
        .push(data(1))
        .push(data(2))
        .roll()
        .push(Batch::marker(1, false))
        .push(Batch::marker(2, true));
    let dir = LogDir::killed(&log.push(data(1)).push(Batch::marker(1, true)).push(data(3)).fill(1));
    let expected = (vec![2, 3, 6, 7], vec!["open-transaction"]);
    assert_eq!(run(Query::new().read_committed(), &dir), expected);

    // Either the marker or its index entry is enough.
    let index = dir.read("t-0/4.txnindex");
    dir.remove("t-0/4.txnindex");
    assert_eq!(run(Query::new().read_committed(), &dir), expected);
    dir.write("t-0/4.txnindex", index);
    edit_batch(&dir, "t-0/4.log", 0, |marker| marker.fill(0xee));
    assert_eq!(
        run(Query::new().read_committed(), &dir),
        (expected.0, vec!["garbage-range", "open-transaction"])
    );
}

#[test]
fn damage_is_reported_only_where_it_could_hide_a_wanted_record() {
    let dir = LogDir::stopped(&Log::sample());
    edit_batch(&dir, "t-0/0.log", 5, |batch| batch[100] ^= 1);
    edit_batch(&dir, "t-0/0.log", 7, |batch| batch[16] = 3);
    assert_eq!(
        run(Query::new().offsets(48..62), &dir),
        (vec![48, 49, 60, 61], vec!["batch-crc-mismatch"])
    );
    assert_eq!(run(Query::new().offsets(70..72), &dir), (vec![70, 71], vec!["batch-magic-wrong"]));
    assert_eq!(run(Query::new().offsets(40..50), &dir), all(40..50));
    assert_eq!(run(Query::new().offsets(60..70), &dir), all(60..70));
}

#[test]
fn highly_compressed_data_keeps_its_order_at_any_thread_count() {
    let batch = Batch::sample(500).stored_as(2, Codec::Snappy);
    let dir = LogDir::stopped(&(0..200).fold(Log::default(), |log, _| log.push(batch.clone())));
    assert!(dir.read("t-0/0.log").len() > 1 << 20);
    for count in [1, 3] {
        assert_eq!(run(Query::new().resources(threads(count)), &dir), all(0..100_000));
    }
}

#[test]
fn an_embedders_predicates_narrow_the_other_filters() {
    let dir = LogDir::stopped(&Log::sample());
    let query = Query::new().offsets(..500).matching(|record| record.offset() % 2 == 0);
    let query = query.matching(|record| record.offset() % 75 == 0);
    assert_eq!(run(query.clone(), &dir), all([0, 150, 300, 450]));
    assert_eq!(run(query.tail(2), &dir), all([300, 450]));
}
