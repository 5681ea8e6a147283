//! What a partition's own bytes give.

use kfsck::{ErrorKind, Salvage, SalvageKind};
use kfsck_testdata::damage::{self, overwrite};
use kfsck_testdata::{Batch, Codec, Log, LogDir};

use super::{batches, files, lossy, plan, salvaged};
use crate::support::{edit_batch, frame};

#[test]
fn every_bit_outside_the_checksum_is_mended() {
    let log = Log::default().fill(3).roll().fill(2).elect(2).fill(3);
    for (segment, batch, first) in
        [("t-0/0.log", 0, 0), ("t-0/0.log", 2, 20), ("t-0/30.log", 4, 70)]
    {
        for byte in 0..17 {
            let dir = LogDir::stopped(&log);
            edit_batch(&dir, segment, batch, |bytes| bytes[byte] ^= 1 << (byte % 8));
            let copy = salvaged(&dir, &[]);
            assert_eq!(copy.news(), [format!("mended {first}-{}", first + 9)], "byte {byte}");
            assert!(batches(&copy.output()) == log.bytes(), "byte {byte}");
        }
    }
}

#[test]
fn a_header_that_is_wiped_up_to_its_checksum_is_mended() {
    let dir = LogDir::stopped(&Log::sample());
    edit_batch(&dir, "t-0/200.log", 5, |bytes| bytes[..17].fill(0xee));
    assert!(batches(&salvaged(&dir, &[]).output()) == Log::sample().bytes());
}

#[test]
fn the_offset_of_a_legacy_wrapper_is_mended() {
    for magic in [0, 1] {
        let wrapper = |count| Batch::sample(count).stored_as(magic, Codec::Gzip);
        let log = Log::default().push(wrapper(3)).push(wrapper(4)).push(wrapper(5));
        let dir = LogDir::stopped(&log);
        edit_batch(&dir, "t-0/0.log", 1, |bytes| bytes[6] ^= 1);
        assert!(batches(&salvaged(&dir, &[]).output()) == log.bytes(), "v{magic}");
    }
}

#[test]
fn a_wrapper_whose_offset_and_length_are_wiped_is_mended() {
    let wrapper = |count| Batch::sample(count).stored_as(1, Codec::Gzip);
    let log = Log::default().push(wrapper(3)).push(wrapper(4)).push(wrapper(5));
    let dir = LogDir::stopped(&log);
    edit_batch(&dir, "t-0/0.log", 1, |bytes| bytes[..12].fill(0x2e));
    assert!(batches(&salvaged(&dir, &[]).output()) == log.bytes());
}

#[test]
fn a_batch_from_elsewhere_is_not_renumbered_though_it_fits() {
    let dir = LogDir::stopped(&Log::sample());
    let stray = dir.read("t-0/400.log")[frame(&dir, "t-0/400.log", 3)].to_vec();
    edit_batch(&dir, "t-0/200.log", 5, |bytes| overwrite(bytes, 0, &stray));
    assert_eq!(salvaged(&dir, &[]).news(), ["lost 250-259"]);
}

#[test]
fn a_loss_is_refused_until_it_is_accepted_and_then_costs_the_clean_marker() {
    let dir = LogDir::stopped(&Log::sample());
    edit_batch(&dir, "t-0/200.log", 5, |bytes| bytes[100..200].fill(0xee));
    let refused = plan(Salvage::new(), dir.root(), &[]);
    assert_eq!(refused.plan.write().unwrap_err().kind(), ErrorKind::Refused);
    assert!(refused.says(SalvageKind::Caution, "name it with `Salvage::plan`"));
    assert!(files(refused.folder.root()).is_empty());

    let copy = salvaged(&dir, &[]);
    assert_eq!(copy.news(), ["lost 250-259"]);
    assert!(!copy.has(".kafka_cleanshutdown"));
    let (damaged, bad) = (dir.read("t-0/200.log"), frame(&dir, "t-0/200.log", 5));
    assert!(copy.read("t-0/200.log") == [&damaged[..bad.start], &damaged[bad.end..]].concat());
    let name = format!("copy.quarantine/t-0/200.log.bytes-{}-{}", bad.start, bad.end - 1);
    assert_eq!(copy.folder.read(&name), damaged[bad]);
}

#[test]
fn a_bit_is_fixed_only_on_request_and_only_without_a_good_copy() {
    let (dir, backup) = (LogDir::stopped(&Log::sample()), LogDir::stopped(&Log::sample()));
    edit_batch(&dir, "t-0/200.log", 5, |bytes| bytes[300] ^= 0x10);
    assert_eq!(salvaged(&dir, &[]).news(), ["lost 250-259"]);
    let fixing = || lossy().fix_bits(true);
    assert_eq!(plan(fixing(), dir.root(), &[backup.root()]).news(), ["filled 250-259"]);

    let copy = plan(fixing(), dir.root(), &[]).written();
    assert_eq!(copy.news(), ["bit-fixed 250-259"]);
    assert!(batches(&copy.output()) == Log::sample().bytes());
    let bits = 8 * frame(&dir, "t-0/200.log", 5).len() as u64;
    let odds = copy.plan.items().find_map(|item| item.wrong_once_in()).unwrap();
    assert!(odds.abs_diff((1 << 32) / bits) < odds / 50, "{odds}");

    edit_batch(&dir, "t-0/200.log", 5, |bytes| bytes[301] ^= 0x10);
    assert_eq!(plan(fixing(), dir.root(), &[]).news(), ["lost 250-259"]);
}

#[test]
fn a_batch_that_does_not_decode_is_left_out() {
    let dir = LogDir::stopped(&Log::sample());
    edit_batch(&dir, "t-0/0.log", 1, |bytes| bytes[61] ^= 8);
    dir.edit("t-0/0.log", |bytes| damage::reseal_all(bytes));
    assert_eq!(salvaged(&dir, &[]).news(), ["lost 10-19"]);
}

#[test]
fn a_torn_end_is_a_loss_only_if_it_was_flushed() {
    let tear = |dir: &LogDir| dir.edit("t-0/400.log", |bytes| bytes.truncate(bytes.len() - 50));
    let killed = LogDir::killed(&Log::sample());
    tear(&killed);
    assert!(!salvaged(&killed, &[]).plan.loses_data());

    let stopped = LogDir::stopped(&Log::sample().roll());
    tear(&stopped);
    let copy = salvaged(&stopped, &[]);
    assert_eq!(copy.news(), ["lost 590-599"]);
    // The log ends early, so that a follower fetches the rest again.
    assert!(!copy.has("t-0/600.log") && !copy.has("t-0/600.snapshot"));
    assert_eq!(copy.read("replication-offset-checkpoint"), b"0\n1\nt 0 590\n");
}

#[test]
fn a_loss_below_the_log_start_is_none() {
    let dir = LogDir::stopped(&Log::sample());
    dir.checkpoint("log-start", 55);
    edit_batch(&dir, "t-0/0.log", 2, |bytes| bytes.fill(0));
    assert!(!salvaged(&dir, &[]).plan.loses_data());
    edit_batch(&dir, "t-0/0.log", 1, |bytes| bytes[100] ^= 3);
    dir.checkpoint("log-start", 25);
    assert_eq!(salvaged(&dir, &[]).news(), ["lost 25-29"]);
}

#[test]
fn offsets_that_were_deleted_are_not_used_again() {
    let dir = LogDir::stopped(&Log::sample());
    dir.checkpoint("log-start", 600);
    dir.resize("t-0/400.log", 5000);
    let copy = salvaged(&dir, &[]);
    assert!(!copy.plan.loses_data() && copy.read("t-0/600.log").is_empty());
}

#[test]
fn a_torn_write_before_a_roll_leaves_no_silent_hole() {
    let dir = LogDir::killed(&Log::sample().roll());
    ["recovery-point", "replication"].iter().for_each(|name| dir.checkpoint(name, 400));
    dir.edit("t-0/400.log", |bytes| bytes.truncate(bytes.len() - 50));
    let copy = salvaged(&dir, &[]);
    assert!(copy.news() == ["lost 590-599"] && !copy.has("t-0/600.log"));
    dir.checkpoint("replication", 650);
    assert_eq!(salvaged(&dir, &[]).news(), ["lost 590-599", "caution 600-649"]);
    dir.checkpoint("cleaner", 200);
    assert_eq!(salvaged(&dir, &[]).news(), ["lost 590-599", "caution 600-649"]);
}

#[test]
fn segments_that_overlap_must_agree() {
    let dir = LogDir::stopped(&Log::sample());
    dir.write("t-0/300.log", &dir.read("t-0/200.log")[frame(&dir, "t-0/200.log", 10).start..]);
    assert!(batches(&salvaged(&dir, &[]).output()) == Log::sample().bytes());

    dir.write("t-0/300.log", Log::starting_at(300).elect(1).fill(10).bytes());
    let refused = plan(lossy(), dir.root(), &[]);
    assert!(
        refused.says(SalvageKind::Refused, "different batches") && refused.plan.write().is_err()
    );
}

#[test]
fn a_segment_gets_its_name_back_and_one_that_overflows_is_split() {
    let dir = LogDir::stopped(&Log::sample());
    dir.rename("t-0/200.log", "t-0/9000.log");
    assert_eq!(salvaged(&dir, &[]).read("t-0/200.log"), dir.read("t-0/9000.log"));

    let log = Log::default().fill(2).skip(1 << 31).fill(2).roll().fill(1);
    let copy = salvaged(&LogDir::stopped(&log), &[]);
    assert!(copy.has(&format!("t-0/{}.log", (1i64 << 31) + 20)) && !copy.plan.loses_data());
    assert!(batches(&copy.output()) == log.bytes());
}

#[test]
fn a_kept_range_ends_at_a_loss_and_not_at_each_gap_of_compaction() {
    let compacted = (0..8).fold(Log::default(), |log, _| log.fill(1).skip(5));
    let dir = LogDir::stopped(&compacted.fill(1).roll().fill(1));
    dir.checkpoint("cleaner", 130);
    edit_batch(&dir, "t-0/0.log", 4, |batch| batch[200..210].fill(b'?'));
    let copy = salvaged(&dir, &[]);
    let kept = copy.plan.items().filter(|item| item.kind() == SalvageKind::Kept);
    assert_eq!(
        Vec::from_iter(kept.filter_map(|item| item.offsets())),
        [0..=54, 75..=129, 130..=139]
    );
}
