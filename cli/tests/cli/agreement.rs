//! Every command sees in a log what `check` sees.

use std::collections::BTreeSet;

use kfsck_testdata::{Assignment, Batch, Codec, Log, LogDir, Record, Rng, damage, fixtures, seeds};

use crate::harm::{harm, random_log};
use crate::support::{Run, kfsck, kfsck_in};

/// The codes of faults in a log's batches and offsets.
const LOG_FAULTS: [&str; 7] =
    ["batch-", "segment-", "zero", "garbage-", "offsets-missing", "torn-", "high-watermark-"];

/// A code, a severity and the offsets.
fn faults(run: &Run) -> BTreeSet<String> {
    let is_of_the_log = |code: &str| {
        // A leader epoch changes no record, and only `compare` can prove it wrong.
        LOG_FAULTS.iter().any(|start| code.starts_with(start)) && code != "batch-epoch-wrong"
    };
    let alarms = run.alarms().into_iter().filter(|it| is_of_the_log(it["code"].as_str().unwrap()));
    let word = |value: &serde_json::Value| value.to_string().replace('"', "");
    let fields = ["severity", "code", "first_offset", "last_offset", "offsets_exact"];
    alarms.map(|alarm| fields.map(|key| word(&alarm[key])).join(" ")).collect()
}

type Offsets = (Option<i64>, Option<i64>);

fn offsets_of(alarm: &serde_json::Value) -> Offsets {
    (alarm["first_offset"].as_i64(), alarm["last_offset"].as_i64())
}

/// `describe` judges no file. It says that its answer is incomplete, at the same offsets.
fn caveats_in(described: &Run) -> BTreeSet<Offsets> {
    let alarms = described.alarms();
    alarms.iter().filter(|alarm| alarm["code"] == "context-incomplete").map(offsets_of).collect()
}

/// The faults that keep a committed record from its place in the log.
fn caveats_for(checked: &Run) -> BTreeSet<Offsets> {
    let hides_records = |alarm: &&serde_json::Value| match alarm["code"].as_str().unwrap() {
        "batch-length-wrong" | "batch-magic-wrong" | "batch-epoch-wrong" | "zero-tail" => false,
        "segment-missing" | "segment-truncated" | "offsets-missing" => true,
        code => {
            LOG_FAULTS.iter().any(|start| code.starts_with(start)) && alarm["severity"] == "error"
        }
    };
    checked.alarms().iter().filter(hides_records).map(offsets_of).collect()
}

#[test]
fn every_command_gives_a_fault_the_same_severity_and_offsets() {
    let (mut disagreements, mut damaged, mut runs) = (Vec::new(), 0, 0);
    for seed in seeds(100) {
        let mut rng = Rng::new(seed);
        let (log, mut bases) = random_log(&mut rng);
        let is_killed = rng.below(2) == 0;
        let leave = if is_killed { LogDir::killed } else { LogDir::stopped };
        let (dir, intact) = (leave(&log), leave(&log));
        let has_metadata = seed % 2 == 1;
        if has_metadata {
            // The metadata lets more gaps be told from compaction and retention.
            dir.write_metadata(".", &Record::topic(&Assignment::in_sync(1)), &[1]);
        }
        let committed = |dir: &LogDir, flags: &str| {
            kfsck(
                &format!("dump --isolation read-committed --format json --topic t {flags}"),
                dir.root(),
            )
        };
        let values =
            |run: &Run| Vec::from_iter(run.of_type("record").iter().map(|it| it["offset"].clone()));
        // A crash can cut the last segment and leave no trace.
        let flushed = if is_killed { log.last_base() } else { log.end_offset() };
        let range = format!("--offsets {}", rng.below(flushed as usize));
        let mut kinds = Vec::new();
        for _ in 0..1 + rng.below(2) {
            let base = bases.remove(rng.below(bases.len()));
            kinds.push((base, harm(&dir, &format!("t-0/{base}"), &mut rng)));
        }

        let checked = kfsck("check --format json", dir.root());
        let expected = faults(&checked);
        let has_error = expected.iter().any(|fault| fault.starts_with("error"));
        (runs, damaged) = (runs + 1, damaged + u32::from(has_error));
        let case = format!("seed {seed}, {kinds:?}, killed: {is_killed}");
        let (needed, described) =
            (caveats_for(&checked), kfsck("describe topics --format json", dir.root()));
        if caveats_in(&described) != needed {
            disagreements
                .push(format!("{case}\n  check: {needed:?}\n  describe: {}", described.stdout));
        }
        let (read, right) = (committed(&dir, &range), committed(&intact, &range));
        if has_metadata && values(&read) != values(&right) && faults(&read).is_empty() {
            disagreements.push(format!("{case}\n  {range} changes in silence: {expected:?}"));
        }
        let compare = format!("compare {}", intact.root().display());
        let manifest = format!("manifest -o {}", intact.root().with_file_name("m").display());
        for command in ["dump", "search -F absent", "pills", &manifest, &compare] {
            let run = kfsck(&format!("{command} --format json"), dir.root());
            let found = faults(&run);
            if found != expected {
                disagreements
                    .push(format!("{case}\n  check: {expected:?}\n  {command}: {found:?}"));
            }
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(damaged > runs / 2, "only {damaged} of {runs} directories had an error");
}

#[test]
fn a_zeroed_replica_is_neither_trusted_nor_vouched_for() {
    let dir = LogDir::cluster(&[Log::sample(), Log::sample()]);
    dir.edit("b1/t-0/400.log", |bytes| bytes.fill(0));
    let compared = kfsck_in(&dir, "compare b1 b2 --format json");
    let verdict = &compared.of_type("partition")[0];
    assert_eq!((compared.status, &verdict["verdict"]), (1, &"damaged".into()));
    assert_eq!(verdict["trust"], "b2/t-0");
    assert_eq!(kfsck_in(&dir, "manifest b1 --output m").status, 1);
}

#[test]
fn commits_from_a_log_that_has_lost_its_end_come_with_a_caveat() {
    let dir = LogDir::stopped(&Log::sample());
    let commit = |offset| Batch::new([Record::commit("billing", "t", offset, -1)]);
    Log::default().push(commit(100)).push(commit(500)).write(&dir.path("__consumer_offsets-0"));
    dir.write("recovery-point-offset-checkpoint", "0\n2\nt 0 600\n__consumer_offsets 0 2\n");
    assert_eq!(kfsck("describe groups", dir.root()).status, 0);
    dir.edit("__consumer_offsets-0/0.log", |bytes| bytes.truncate(damage::frames(bytes)[1].start));
    let described = kfsck("describe groups", dir.root());
    assert!(
        described.status == 3 && described.stdout.contains("at offset 1"),
        "{}",
        described.stdout
    );
}

#[test]
fn a_missing_segment_is_named_to_whoever_asks_for_its_offsets() {
    let dir = LogDir::stopped(&Log::sample());
    dir.remove("t-0/200.log");
    assert_eq!(kfsck("search -F absent", dir.root()).status, 3);
    let dumped = kfsck("dump --offsets 300", dir.path("t-0"));
    assert!(dumped.status == 1 && dumped.stderr.contains("offsets 200-399"), "{}", dumped.stderr);
    let elsewhere = kfsck("dump --offsets 450", dir.path("t-0"));
    assert_eq!((elsewhere.status, &*elsewhere.stderr), (0, ""));
}

#[test]
fn a_partition_with_no_segment_left_is_a_finding() {
    let dir = LogDir::stopped(&Log::default().fill(4)).with_commits(&[("billing", 20)]);
    ["t-0/0", "t-0/40"].iter().for_each(|stem| dir.remove_segment(stem));
    // What retention has left is no segment of the log.
    dir.write("t-0/0.log.deleted", "");
    for command in ["check", "dump", "pills --group billing"] {
        let found = faults(&kfsck(&format!("{command} --format json"), dir.root()));
        assert_eq!(Vec::from_iter(found), ["error segment-missing 0 39 false"], "{command}");
    }
}

#[test]
fn a_partition_whose_directory_is_gone_is_named_to_whoever_asks_for_it() {
    let dir = LogDir::empty("here");
    ["whole", "data"].iter().for_each(|name| dir.copy_in(&fixtures::path("healthy"), name));
    dir.remove("data/orders-0");
    let told = |command: &str| {
        let run = kfsck_in(&dir, &format!("{command} --format json"));
        let alarms = run.alarms().into_iter().filter(|it| it["path"] == "data/orders-0");
        let alarms = alarms.map(|it| (it["code"].as_str().unwrap().to_owned(), offsets_of(&it)));
        (run.status, Vec::from_iter(alarms))
    };
    let alarm = |code: &str| vec![(code.to_owned(), (Some(0), Some(797)))];
    let missing = alarm("partition-directory-missing");
    for command in ["check data", "dump data --topic orders", "pills data", "compare data whole"] {
        assert_eq!(told(command), (1, missing.clone()), "{command}");
    }
    assert_eq!(told("search -F absent data"), (3, missing));
    assert_eq!(told("describe producers data"), (3, alarm("context-incomplete")));
    for command in ["dump data --topic clicks", "dump data --partition 1", "dump data/orders-1"] {
        assert_eq!(told(command), (0, Vec::new()), "{command}");
    }
}

#[test]
fn a_swap_that_is_the_only_copy_is_searched() {
    let dir = LogDir::killed(&Log::default().push(Batch::of_values(["needle"])).roll().fill(1));
    dir.rename("t-0/0.log", "t-0/0.log.swap");
    assert_eq!(kfsck("search -F needle", dir.root()).status, 0);
}

#[test]
fn a_swap_hides_no_loss_beside_it() {
    let log = Log::default().fill(2).roll().fill(2).roll().fill(2).roll().fill(2);
    for (swap, gone, lost) in [(40, 20, "20 39"), (20, 40, "40 59"), (0, 20, "20 39")] {
        let dir = LogDir::stopped(&log);
        dir.rename(&format!("t-0/{swap}.log"), &format!("t-0/{swap}.log.swap"));
        dir.remove(&format!("t-0/{gone}.log"));
        for command in ["check", "dump", "pills", &format!("dump --offsets {gone}")] {
            let found =
                Vec::from_iter(faults(&kfsck(&format!("{command} --format json"), dir.root())));
            let is_named = |it: &String| it.starts_with(&format!("error segment-missing {lost}"));
            assert!(matches!(&found[..], [it] if is_named(it)), "{command}: {found:?}");
        }
    }
}

#[test]
fn a_swap_that_is_the_only_copy_is_described() {
    let data = || Batch::sample(3).in_transaction(7);
    let log = Log::default().push(data()).roll().push(data()).push(Batch::marker(7, true));
    let dir = LogDir::stopped(&log);
    let described = || {
        ["topics", "producers"]
            .map(|it| kfsck(&format!("describe {it} --quiet"), dir.root()).stdout)
    };
    let before = described();
    dir.rename("t-0/0.log", "t-0/0.log.swap");
    assert_eq!(described(), before);
}

#[test]
fn a_manifest_of_one_partition_does_not_make_a_deleted_directory_a_replica() {
    let dir = LogDir::cluster(&[Log::sample(), Log::sample()]);
    dir.rename("b1/t-0", &format!("b1/t-0.{}-delete", "a".repeat(32)));
    Log::sample().write(&dir.path("b1/u-0"));
    dir.edit("b2/t-0/0.log", |bytes| bytes[99] ^= 1);
    kfsck_in(&dir, "manifest b1 --topic t --output m1");
    let compared = kfsck_in(&dir, "compare m1 b2 --topic t --format json");
    assert_eq!(compared.of_type("partition")[0]["verdict"], "single");
}

#[test]
fn damage_before_a_wrong_offset_is_a_pill_that_ends_at_the_true_offset() {
    // The first batch cannot be placed, and the second can.
    for (wrong, next_good) in [(0i64, 70), (60 + (1 << 20), 60)] {
        let dir = LogDir::stopped(&Log::sample());
        dir.edit("t-0/0.log", |bytes| {
            let next = damage::frames(bytes)[6].start;
            damage::overwrite(bytes, next - 8, &[[0xee; 8], wrong.to_be_bytes()].concat());
        });
        let pills = kfsck("pills --format json", dir.root());
        assert_eq!(faults(&pills), faults(&kfsck("check --format json", dir.root())));
        assert_eq!(pills.alarms()[0]["next_good_offset"], next_good, "{}", pills.stdout);
    }
}

#[test]
fn a_consumer_can_go_on_right_after_a_batch_with_a_wrong_format_byte() {
    let dir = LogDir::stopped(&Log::sample());
    dir.edit("t-0/0.log", |bytes| {
        let start = damage::frames(bytes)[5].start;
        bytes[start + 16] = 3;
    });
    assert_eq!(kfsck("pills --format json", dir.root()).alarms()[0]["next_good_offset"], 60);
}

#[test]
fn damage_in_a_kraft_snapshot_is_an_error_only_in_the_newest() {
    let dir = fixtures::copy("healthy");
    let name = |offset: i64| format!("__cluster_metadata-0/{offset:020}-0000000001.checkpoint");
    dir.edit(&name(65), |bytes| bytes[200] ^= 1);
    dir.write(&name(60), dir.read(&name(65)));
    for (offset, status) in [(60, 0), (65, 1)] {
        let [checked, dumped] = ["check", "dump"]
            .map(|it| kfsck(&format!("{it} --format json"), dir.path(&name(offset))));
        assert_eq!((checked.status, dumped.status), (status, status));
        assert_eq!((faults(&checked).len(), faults(&checked)), (1, faults(&dumped)));
    }
}

#[test]
fn stale_blocks_above_the_high_watermark_are_residue_to_every_command() {
    let [dir, intact] = [(); 2].map(|()| LogDir::killed(&Log::sample()));
    dir.edit("t-0/400.log", |bytes| bytes.iter_mut().rev().take(30).for_each(|byte| *byte ^= 0x55));
    let compare = format!("compare {}", intact.root().display());
    for command in ["check", "dump", "pills", "manifest", "describe topics", &compare] {
        assert_eq!(kfsck(command, dir.root()).status, 0, "{command}");
    }
}

#[test]
fn transactions_of_a_log_with_a_cut_segment_come_with_a_caveat() {
    let log = Log::default().push(Batch::sample(3).in_transaction(7)).push(Batch::marker(7, true));
    let dir = LogDir::stopped(&log.roll().fill(1));
    assert_eq!(kfsck("describe transactions", dir.root()).status, 0);
    dir.edit("t-0/0.log", |bytes| bytes.truncate(bytes.len() - 10));
    assert_eq!(kfsck("describe transactions", dir.root()).status, 3);
}

#[test]
fn an_open_transaction_whose_data_has_expired_still_holds_committed_reads_back() {
    let dir =
        LogDir::stopped(&Log::default().push(Batch::sample(3).in_transaction(7)).roll().fill(1));
    ["log", "index", "timeindex"].iter().for_each(|kind| dir.remove(&format!("t-0/0.{kind}")));
    let records = |line| kfsck(line, dir.root()).of_type("record").len();
    assert_eq!(records("dump --format json"), 10);
    assert_eq!(records("dump --isolation read-committed --format json"), 0);
}

#[test]
fn a_legacy_wrapper_with_a_bad_inner_checksum_costs_all_its_offsets() {
    let mut inner = Batch::of_values(["a", "b", "c"]).stored_as(1, Codec::None).encode();
    *inner.last_mut().unwrap() ^= 1;
    let wrapper = Batch::of_values([Codec::Gzip.compress(&inner)]).stored_as(1, Codec::None);
    let wrapper = Batch { attributes: 1, ..wrapper };
    let dir = LogDir::stopped(&Log::default().fill(1).skip(2).push(wrapper).fill(1));
    let expected = faults(&kfsck("check --format json", dir.root()));
    assert!(expected.first().unwrap().contains(" 10 12 "), "{expected:?}");
    assert_eq!(faults(&kfsck("pills --format json", dir.root())), expected);
}

#[test]
fn a_cluster_that_compacts_by_default_explains_a_gap_between_replicas() {
    let put = |value: &str| {
        Batch::new([Record {
            key: Some("key".into()),
            value: Some(value.into()),
            ..Record::default()
        }])
    };
    let whole = Log::default().push(put("old")).push(put("new")).roll();
    let dir = LogDir::cluster(&[whole, Log::default().skip(1).push(put("new")).roll()]);
    let mut default = Record::config("", "log.cleanup.policy", "compact");
    default.value.as_mut().unwrap()[3] = 4; // The type of the resource: all brokers.
    assert_eq!(kfsck_in(&dir, "compare b1 b2 --topic t").status, 1);
    dir.write_metadata("b1", &[default], &[1]);
    let compared = kfsck_in(&dir, "compare b1 b2 --topic t");
    assert_eq!(compared.status, 0, "{}", compared.stdout);
}

#[test]
fn decoded_json_holds_no_character_that_a_terminal_acts_on() {
    let dir = LogDir::stopped(&Log::sample()).with_commits(&[("a\u{9b}2J\u{7f}", 5)]);
    for command in ["dump --decode --topic __consumer_offsets", "describe groups"] {
        let printed = kfsck(&format!("{command} --format json"), dir.root()).stdout;
        assert!(printed.contains(r"a\u009b2J\u007f") && !printed.contains('\u{9b}'), "{printed}");
    }
}

#[test]
fn a_wrong_offset_in_an_aborted_transaction_exposes_nothing() {
    let aborted =
        |log: Log| log.push(Batch::sample(2).in_transaction(7)).push(Batch::marker(7, false));
    let log = (0..4).fold(Log::default(), |log, _| aborted(log.fill(1)));
    // The first data batch, and then its marker.
    for wrong in [1, 2] {
        let dir = LogDir::stopped(&log);
        dir.edit("t-0/0.log", |bytes| {
            let start = damage::frames(bytes)[wrong].start;
            bytes[start + 5] ^= 0x10;
        });
        let committed = kfsck("dump --isolation read-committed --format json", dir.root());
        assert_eq!(committed.of_type("record").len(), 40, "batch {wrong}");
    }
}
