//! Rows and chunks are only shortcuts: a segment has the same facts with them and without.

use kfsck_testdata::{Batch, Codec, Log, LogDir, Rng};

use super::TopicConfig;
use super::batch::Depth;
use super::gather::{SegmentFiles, SegmentSurvey};
use super::items::{ScanItem, summarise, summarise_sound};
use super::segment::SegmentRole;
use super::transactions::TransactionTracker;
use crate::format::Decompressor;
use crate::io::{Inventory, Segment};

/// Mostly plain batches, whose times go up and down.
fn random_log(rng: &mut Rng) -> Log {
    (0..400).fold(Log::default(), |log, number| {
        let batch =
            Batch::sample(1 + rng.below(3)).timed(Log::time_at(number + rng.below(9) as i64));
        match rng.below(80) {
            0 => log.push(batch.stored_as(2, Codec::Gzip)),
            1 => log.push(batch.in_transaction(7)).push(Batch::marker(7, false)),
            2 => log.skip(3).push(batch),
            3 => log.push(Batch::of_values(["no key"])),
            _ => log.push(batch),
        }
    })
}

fn items(segment: &Segment, has_rows: bool) -> Vec<ScanItem> {
    let (mut scanner, decompressor) = (segment.scanner().unwrap(), &mut Decompressor::new());
    let mut items = Vec::new();
    loop {
        while has_rows
            && let Some(()) = scanner.with_sound_batches(u64::MAX, |batches| {
                summarise_sound(batches, Depth::Records, decompressor, &mut items)
            })
        {}
        let Some(entry) = scanner.next_entry() else { return items };
        // A batch that sees no others before it begins no row.
        let mut alone = Vec::new();
        summarise(entry, Depth::Records, decompressor, &mut alone);
        items.append(&mut alone);
    }
}

fn facts(segment: &Segment, items: Vec<ScanItem>) -> String {
    facts_in_chunks(segment, SegmentRole::Live, vec![items])
}

fn facts_in_chunks(segment: &Segment, role: SegmentRole, chunks: Vec<Vec<ScanItem>>) -> String {
    let (segment, snapshots) = (segment.clone(), Vec::new());
    let files = SegmentFiles { segment, role, snapshots, is_scanned: true };
    let mut survey = SegmentSurvey::load(files, TopicConfig::default().indexes);
    let mut transactions = TransactionTracker::default();
    for items in chunks {
        survey.take_in(items, &mut transactions);
    }
    format!("{:#?}", survey.finish())
}

#[test]
fn rows_change_no_fact() {
    for seed in 0..30 {
        let rng = &mut Rng::new(seed);
        let dir = LogDir::stopped(&random_log(rng));
        match seed % 3 {
            0 => {}
            1 => dir.write("t-0/0.log", random_log(rng).bytes()),
            _ => dir.edit("t-0/0.log", |bytes| {
                let at = rng.below(bytes.len());
                bytes[at] ^= 4;
            }),
        }
        let inventory = Inventory::open([dir.path("t-0")]).unwrap();
        let segment = &inventory.partitions().next().unwrap().segments().unwrap()[0];
        let (with_rows, without) = (items(segment, true), items(segment, false));
        assert!(with_rows.len() < without.len() / 2, "seed {seed} has too few rows");
        assert_eq!(facts(segment, with_rows), facts(segment, without), "seed {seed}");
    }
}

#[test]
fn a_transaction_in_a_swap_file_is_followed_from_chunk_to_chunk() {
    let aborted =
        Log::default().push(Batch::sample(3).in_transaction(7)).push(Batch::marker(7, false));
    let dir = LogDir::stopped(&aborted);
    // Only a survey that follows the transaction misses its entry.
    dir.remove("t-0/0.txnindex");
    let inventory = Inventory::open([dir.path("t-0")]).unwrap();
    let segment = &inventory.partitions().next().unwrap().segments().unwrap()[0];
    let apart = Vec::from_iter(items(segment, false).into_iter().map(|item| vec![item]));
    assert_eq!(
        facts_in_chunks(segment, SegmentRole::Swap, apart),
        facts_in_chunks(segment, SegmentRole::Swap, vec![items(segment, false)])
    );
}
