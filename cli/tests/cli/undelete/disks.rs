//! Made-up disks, with what makes carving and naming hard.

use std::collections::HashSet;

use kfsck_testdata::{
    Assignment, Batch, Codec, Disk, Log, LogDir, Producer, Record, Rng, snapshot_bytes,
};
use serde_json::json;

use super::{names, recovered, split, undelete};
use crate::support::kfsck_in;

fn log(
    topic: &str,
    partition: Option<(u32, u32)>,
    batches: usize,
    largest: usize,
    rng: &mut Rng,
) -> Log {
    (0..batches).fold(Log::default(), |log, _| {
        log.push(Batch::of_topic(topic, partition, 1 + rng.below(largest), rng))
    })
}

fn with_image(files: &[Vec<u8>]) -> LogDir {
    let dir = LogDir::empty("here");
    dir.write("img", Disk::of(files, 4096, 2..9, &mut Rng::new(1)).bytes);
    dir
}

#[test]
fn interleaved_files_come_back_and_no_directory_mixes_them() {
    for seed in 0..12 {
        let rng = &mut Rng::new(seed);
        let (block, largest) = (rng.pick(&[1024, 4096]), rng.pick(&[1, 4, 25]));
        let keys = |number| (seed % 2 == 0).then_some((number, 3));
        let logs = Vec::from_iter(
            (0..3).map(|number| log("a", keys(number), 900 / largest, largest, rng).bytes()),
        );
        let disk = Disk::of(&logs, block, 2..12, rng);
        let dir = LogDir::empty("here");
        // Old partition tables put a file system at sector 63.
        dir.write("img", [vec![0; rng.pick(&[0, 63 * 512])], disk.bytes].concat());
        let run = undelete(&dir, &format!("img --threads {}", 1 + seed % 3));

        let logs = Vec::from_iter(logs.iter().map(|log| HashSet::<_>::from_iter(split(log))));
        let (all, mut found) = (logs.iter().map(HashSet::len).sum::<usize>(), 0);
        for (directory, batches) in recovered(&dir) {
            assert!(
                logs.iter().any(|log| batches.iter().all(|it| log.contains(it))),
                "seed {seed}: {directory} {}",
                run.stdout
            );
            found += batches.len();
        }
        assert!(
            (all * 98 / 100..=all).contains(&found),
            "seed {seed}: {found} of {all}: {}",
            run.stdout
        );
    }
}

#[test]
fn a_header_can_be_split_at_any_byte() {
    for lead in 1..=61 {
        let first = (3900..)
            .map(|len| Batch::of_values([vec![b'x'; len]]))
            .find(|it| it.encode().len() == 4096 - lead);
        let log = Log::starting_at(0x01_0203_0405).push(first.unwrap());
        let log = (0..9).fold(log, |log, _| log.push(Batch::of_values([[b'y'; 999]]))).bytes();
        let dir = LogDir::empty("here");
        let mut image = [&log[..4096], &[0; 8192], &log[4096..]].concat();
        image.resize(1 << 15, 0);
        dir.write("img", image);
        let run = kfsck_in(&dir, "undelete img --dry-run --format json");
        let found = Vec::from_iter(
            run.of_type("recovered")
                .iter()
                .map(|it| json!([it["batches"], it["bytes"], it["gaps"]])),
        );
        assert_eq!(found, [json!([10, log.len(), []])], "{lead}");
    }
}

#[test]
fn a_batch_inside_a_record_is_no_batch() {
    let inner = Log::starting_at(5000).fill(2).bytes();
    let outer =
        (0..40).fold(Log::default(), |log, _| log.push(Batch::of_values([&inner, &inner]))).bytes();
    let mut disk =
        Disk::of(&[outer.clone(), Rng::new(2).bytes(50_000)], 4096, 1..9, &mut Rng::new(1));
    let dir = LogDir::empty("here");
    for overwritten in [0..0, disk.blocks[0][9].clone()] {
        disk.bytes[overwritten].fill(0);
        dir.write("img", &disk.bytes);
        let run = undelete(&dir, "img");
        let (found, outer) =
            (Vec::from_iter(recovered(&dir).into_values().flatten()), split(&outer));
        assert!(found.len() >= 37, "{}", run.stdout);
        assert!(found.iter().all(|batch| outer.contains(batch)), "{}", run.stdout);
    }
}

#[test]
fn what_is_alive_stays_out_and_what_ends_where_it_begins_is_its_own() {
    let whole = split(&log("a", None, 60, 20, &mut Rng::new(3)).bytes());
    let (gone, alive) = (whole[..40].concat(), whole[40..].concat());
    let dir = with_image(&[gone.clone(), alive.clone()]);
    let base = i64::from_be_bytes(*alive.first_chunk().unwrap());
    dir.write(&format!("data/t-0/{base}.log"), alive);
    let run = undelete(&dir, "img data");
    assert!(recovered(&dir) == [("t-0".into(), split(&gone))].into(), "{}", run.stdout);
    assert_eq!((run.status, &run.summary()["left_out_batches"]), (0, &json!(20)));
}

#[test]
fn an_old_checkpoint_names_a_chain_unless_another_ends_there_too() {
    let rng = &mut Rng::new(4);
    let of_600 = |partition, rng: &mut Rng| {
        (0..60)
            .fold(Log::default(), |log, _| log.push(Batch::of_topic("a", partition, 10, rng)))
            .bytes()
    };
    let rows = b"0\n3\na 0 600\na 1 600\n../b 0 90\n".to_vec();
    let escape = Log::default().fill(9).bytes();
    let dir = with_image(&[of_600(None, rng), of_600(None, rng), escape, rows.clone()]);
    undelete(&dir, "img");
    assert_eq!(names(&dir), ["unnamed-1-0", "unnamed-2-0", "unnamed-3-0"]);

    let (zero, one) = (of_600(Some((0, 2)), rng), of_600(Some((1, 2)), rng));
    let dir = with_image(&[one.clone(), zero.clone(), rows]);
    undelete(&dir, "img");
    assert!(recovered(&dir) == [("a-0".into(), split(&zero)), ("a-1".into(), split(&one))].into());
}

#[test]
fn the_disks_of_two_replicas_fill_one_anothers_gaps() {
    let rng = &mut Rng::new(5);
    let log = (0..200).fold(Log::default(), |log, _| {
        log.push(Batch::of_topic("a", None, 30, rng).stored_as(2, Codec::Lz4))
    });
    let dir = LogDir::empty("here");
    for (name, lost) in [("one", 7), ("two", 20)] {
        let rows = format!("0\n1\na 0 {}\n", log.end_offset()).into_bytes();
        let mut disk = Disk::of(&[log.bytes(), rng.bytes(90_000), rows], 4096, 2..9, rng);
        disk.bytes[disk.blocks[0][lost].clone()].fill(0x55);
        dir.write(name, disk.bytes);
    }
    assert!(undelete(&dir, "one").summary()["records"] != 6000 && names(&dir).len() == 2);
    assert_eq!(undelete(&dir, "one two").status, 0);
    assert!(recovered(&dir) == [("a-0".into(), split(&log.bytes()))].into());
}

#[test]
fn a_gap_that_may_hold_a_marker_leaves_its_transaction_in_doubt() {
    let data = || Batch::sample(40).in_transaction(7);
    let log = (0..6).fold(Log::default(), |log, _| log.push(data()).push(Batch::marker(7, false)));
    let mut batches = split(&log.bytes());
    let later = batches.split_off(5).split_off(1).concat();
    let rows = format!("0\n1\nt 0 {}\n", log.end_offset()).into_bytes();
    let dir = with_image(&[batches.concat(), later, rows]);
    dir.copy_in(LogDir::stopped(&Log::default()).root(), "data");
    dir.remove("data/t-0");
    dir.write_metadata("data", &[&Record::topic(&Assignment::in_sync(1))[..]].concat(), &[1]);
    let removal =
        Batch::of_values([Record::topic_removed().value.unwrap()]).at(2).timed(Log::time_at(999));
    dir.edit("data/__cluster_metadata-0/0.log", |log| {
        log.extend(Batch { leader_epoch: 1, ..removal }.encode())
    });

    let run = undelete(&dir, "img data");
    assert_eq!(recovered(&dir)["t-0"].len(), 11, "{}", run.stdout);
    let doubt = run.of_type("salvage").remove(0);
    assert_eq!(
        (run.status, json!([doubt["kind"], doubt["first_offset"]])),
        (1, json!(["in-doubt", 82]))
    );
}

/// Each file begins a block, and zeros fill up its last.
fn laid_out(files: &[&[u8]]) -> LogDir {
    let mut image = Vec::new();
    for file in files {
        image.extend(*file);
        image.resize(image.len().next_multiple_of(4096), 0);
    }
    let dir = LogDir::empty("here");
    dir.write("img", image);
    dir
}

#[test]
fn the_last_piece_of_a_file_is_found_however_far_away_it_lies() {
    let rng = &mut Rng::new(6);
    let log = log("a", None, 3, 9, rng).push(Batch::of_topic("a", None, 90, rng)).bytes();
    let dir = laid_out(&[&log[..8192], &rng.bytes(8 << 20), &log[8192..]]);
    let run = undelete(&dir, "img");
    assert!(recovered(&dir).into_values().eq([split(&log)]), "{}", run.stdout);
}

#[test]
fn a_batch_whose_last_zero_lies_elsewhere_does_not_hide_the_next_file() {
    let mut batches = (3900..).map(|len| Batch::of_values([vec![b'x'; len]]).encode());
    let cut = batches.find(|it| it.len() == 4097).unwrap();
    let log = Log::starting_at(500).fill(3).bytes();
    let dir = laid_out(&[&cut[..4096], &log]);
    let run = undelete(&dir, "img");
    assert!(recovered(&dir).into_values().any(|it| it == split(&log)), "{}", run.stdout);
}

#[test]
fn a_lone_batch_after_a_gap_is_written_at_its_own_offsets() {
    // The second of these is one bit away from where the log would go on.
    for (first, partition) in [(777, Some((0, 2))), (256 + 1024, Some((0, 2))), (256 + 1024, None)]
    {
        let rng = &mut Rng::new(7);
        let start = (0..4)
            .fold(Log::default(), |log, _| log.push(Batch::of_topic("a", partition, 64, rng)));
        let last = Batch::of_topic("a", partition, 30, rng).at(first).encode();
        let dir = LogDir::empty("here");
        let deleted = "data/a-0.0123456789abcdef0123456789abcdef-delete";
        dir.write(&format!("{deleted}/0.log"), start.bytes());
        dir.write(&format!("{deleted}/{first}.log"), &last);
        let run = kfsck_in(&dir, "undelete data --output out");
        let expected = split(&[start.bytes(), last].concat());
        assert!(recovered(&dir).into_values().eq([expected]), "{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn one_record_that_was_sent_to_a_partition_by_number_does_not_cut_its_log_in_two() {
    let rng = &mut Rng::new(8);
    let start = log("a", Some((0, 2)), 9, 20, rng);
    let whole = (start.clone())
        .push(Batch::of_topic("a", Some((0, 2)), 12, rng))
        .push(Batch::of_topic("a", Some((1, 2)), 1, rng))
        .bytes();
    let (first, second) = whole.split_at(start.bytes().len());
    let dir = laid_out(&[second, first]);
    let run = undelete(&dir, "img");
    assert!(recovered(&dir).into_values().eq([split(&whole)]), "{}", run.stdout);
}

#[test]
fn a_last_segment_that_looks_different_is_named_by_the_gap_that_it_fills() {
    let rng = &mut Rng::new(9);
    let start = log("a", Some((0, 2)), 9, 20, rng);
    let end = start.end_offset();
    let last = Batch::of_values(["unlike the rest"]).at(end).timed(Log::time_at(end)).encode();
    for (row, count) in [(end + 1, 1), (end + 2, 2)] {
        let rows = format!("0\n1\nt 0 {row}\n");
        let dir = laid_out(&[&last, &start.bytes(), rows.as_bytes()]);
        // A deleted file gives the start its name.
        dir.write("data/t-0.0123456789abcdef0123456789abcdef-delete/0.log", start.bytes());
        let run = undelete(&dir, "img data");
        assert_eq!(names(&dir).len(), count, "{}", run.stdout);
    }
}

#[test]
fn a_producer_snapshot_ties_a_chain_to_the_rest_of_its_partition() {
    let batch = |producer| Batch::of_values(["text"]).by(producer, 0).timed(Log::time_at(0));
    let early = Log::default().push(batch(1)).push(batch(2)).bytes();
    let late = Log::starting_at(50).push(batch(3)).push(batch(4)).bytes();
    let last = |id, last_offset| Producer { id, last_offset, ..Producer::default() };
    for (remembered, expected) in [(1, &["t-0"][..]), (7, &["t-0", "unnamed-1-0"])] {
        let snapshot = snapshot_bytes(&[last(2, remembered), last(4, 51)]);
        let dir = laid_out(&[&early, &late, &snapshot, b"0\n1\nt 0 52\n"]);
        let run = undelete(&dir, "img");
        assert_eq!(names(&dir), expected, "{}", run.stdout);
    }
}

#[test]
fn false_headers_do_not_use_up_the_search() {
    let rng = &mut Rng::new(10);
    let log = log("a", None, 3, 9, rng).push(Batch::of_topic("a", None, 90, rng)).bytes();
    // Each claims 6 MB, and many small files end where its last piece could.
    let large = Batch::of_values([vec![0; 6_000_000]]).timed(Log::time_at(0)).encode();
    let (header, filler, small) = (&large[..61], vec![0; 6 << 20], vec![1; large.len() % 4096]);
    let files =
        [&[header, header, header, &log[..8192], &filler][..], &[&small[..]; 64], &[&log[8192..]]];
    let dir = laid_out(&files.concat());
    let run = undelete(&dir, "img");
    assert!(recovered(&dir).into_values().eq([split(&log)]), "{}", run.stdout);
}

#[test]
fn a_header_with_no_records_and_a_body_is_no_broken_batch() {
    let mut header = Batch::sample(9).timed(Log::time_at(0)).encode()[..61].to_vec();
    for (count, broken) in [(9, 1), (0, 0)] {
        header[60] = count;
        let run = undelete(&laid_out(&[&header]), "img");
        assert_eq!(run.summary()["broken_batches"], broken);
    }
}

#[test]
fn a_partition_whose_start_may_be_unnamed_is_not_called_complete() {
    let rng = &mut Rng::new(11);
    let mut halves = |batches| {
        let log = (0..batches)
            .fold(Log::default(), |log, _| log.push(Batch::of_topic("a", None, 10, rng)));
        let log = split(&log.bytes());
        [log[..5].concat(), log[5..].concat()]
    };
    // Both logs roll at offset 50, and nothing tells which start is whose.
    let ([a, b], [c, d]) = (halves(8), halves(9));
    let dir = laid_out(&[&b, &d, &a, &c, b"0\n2\nt 0 80\nt 1 90\n"]);
    let run = kfsck_in(&dir, "undelete img --output out");
    assert_eq!(names(&dir), ["t-0", "t-1", "unnamed-1-0", "unnamed-2-0"]);
    assert_eq!(run.status, 3);
    let warning = "t-0 and 1 other partition may lack unnamed records: incomplete";
    assert!(run.stdout.contains(warning), "{}", run.stdout);
}
