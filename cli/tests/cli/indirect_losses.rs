//! An answer names the losses that it rests on, even where they lie outside the records that were asked for.

use kfsck_testdata::schemas::registry_log;
use kfsck_testdata::{Assignment, Batch, Log, LogDir, Record, damage, fixtures};

use crate::support::{Run, kfsck, kfsck_in};

fn codes(run: &Run) -> Vec<String> {
    run.alarms().iter().map(|it| it["code"].as_str().unwrap().to_owned()).collect()
}

fn offsets(run: &Run) -> Vec<i64> {
    run.of_type("record").iter().map(|it| it["offset"].as_i64().unwrap()).collect()
}

/// A transaction at 0-1 whose marker begins the second segment, and the producer's next in the third.
fn marker_in_the_second_segment(is_commit: bool) -> LogDir {
    let data = || Batch::sample(2).in_transaction(7);
    let log = Log::default().push(data()).roll().push(Batch::marker(7, is_commit)).fill(1).roll();
    LogDir::stopped(&log.push(data()).push(Batch::marker(7, true)))
}

#[test]
fn an_index_aborts_a_transaction_whose_marker_went_with_its_segment() {
    let harms: [fn(&LogDir); 2] = [|it| it.remove("t-0/2.log"), |it| it.write("t-0/2.log", "")];
    for harm in harms {
        let dir = marker_in_the_second_segment(false);
        harm(&dir);
        let committed = kfsck("dump --isolation read-committed --format json", dir.root());
        assert_eq!((committed.status, offsets(&committed)), (1, vec![13, 14]));
        let marked = kfsck("dump --offsets 0 --format json", dir.root());
        assert_eq!(marked.of_type("record")[0]["aborted"], true);
    }
}

#[test]
fn a_committed_read_names_a_later_loss_that_may_hold_its_marker() {
    let dir = marker_in_the_second_segment(true);
    let line = "dump --isolation read-committed --offsets 0-1 --format json";
    assert_eq!(kfsck(line, dir.root()).status, 0);
    dir.remove("t-0/2.log");
    let run = kfsck(line, dir.root());
    assert_eq!((run.status, codes(&run)), (1, vec!["segment-missing".into()]));
}

#[test]
fn a_wrong_offset_before_an_aborted_transaction_does_not_let_it_pass() {
    let log = Log::default().fill(1).push(Batch::sample(2).in_transaction(7));
    let dir = LogDir::stopped(&log.push(Batch::marker(7, false)).fill(1));
    dir.edit("t-0/0.log", |bytes| bytes[6] ^= 1);
    let run = kfsck("dump --isolation read-committed --offsets 10-13 --format json", dir.root());
    assert_eq!(offsets(&run), [13]);
}

#[test]
fn a_lost_end_is_not_hidden_behind_the_transaction_that_it_leaves_open() {
    let log = Log::default().push(Batch::sample(2).in_transaction(7)).roll();
    let dir = LogDir::stopped(&log.push(Batch::marker(7, true)).fill(1));
    dir.write("t-0/2.log", "");
    for flags in ["", "--offsets 5-9", "--tail 1"] {
        let dumped =
            kfsck(&format!("dump --isolation read-committed --format json {flags}"), dir.root());
        assert_eq!(
            (dumped.status, codes(&dumped)),
            (1, vec!["segment-truncated".into()]),
            "{flags}"
        );
    }
    assert_eq!(kfsck("search -F absent --isolation read-committed", dir.root()).status, 3);
}

#[test]
fn records_whose_schemas_are_lost_are_neither_searched_nor_cleared() {
    let harms: [fn(&LogDir); 2] =
        [|it| it.write("_schemas-0/0.log", ""), |it| it.remove("_schemas-0")];
    for harm in harms {
        let dir =
            LogDir::stopped(&Log::default().push(Batch::of_values([b"\0\0\0\0\x01\x54"; 50])));
        registry_log(&[("AVRO", r#""int""#)]).write(&dir.path("_schemas-0"));
        dir.write("recovery-point-offset-checkpoint", "0\n2\nt 0 50\n_schemas 0 1\n");
        let statuses = || {
            ["search --decode 42", "pills"]
                .map(|it| kfsck(&format!("{it} --topic t"), dir.root()).status)
        };
        assert_eq!(statuses(), [0, 0]);
        harm(&dir);
        assert_eq!(statuses(), [3, 3]);
    }
}

#[test]
fn groups_are_not_placed_by_a_commit_log_that_has_lost_its_end() {
    let dir = LogDir::stopped(&Log::sample());
    let commit = |offset| Batch::new([Record::commit("billing", "t", offset, -1)]);
    Log::default().push(commit(100)).push(commit(500)).write(&dir.path("__consumer_offsets-0"));
    dir.write("recovery-point-offset-checkpoint", "0\n2\nt 0 600\n__consumer_offsets 0 2\n");
    assert_eq!(kfsck("pills --topic t", dir.root()).status, 0);
    dir.edit("__consumer_offsets-0/0.log", |bytes| bytes.truncate(damage::frames(bytes)[1].start));
    assert_eq!(kfsck("pills --topic t", dir.root()).status, 3);
}

#[test]
fn a_lag_comes_with_a_caveat_if_any_copy_has_lost_the_end_of_the_log() {
    let dir = LogDir::cluster(&[Log::sample(), Log::default().fill(20).roll().fill(25)]);
    let commit = Batch::new([Record::commit("billing", "t", 500, -1)]);
    Log::default().push(commit).write(&dir.path("b1/__consumer_offsets-0"));
    let described = |line| kfsck_in(&dir, &format!("describe {line} --format json"));
    assert_eq!(described("groups b1 b2 --group billing").status, 0);
    dir.remove_segment("b1/t-0/400");
    for line in ["groups b1 --group billing", "groups b1 b2 --group billing", "topics b1 b2"] {
        let run = described(line);
        assert_eq!((run.status, &run.alarms()[0]["last_offset"]), (3, &599.into()), "{line}");
    }
}

#[test]
fn a_partition_that_is_gone_from_every_node_is_named_by_every_command() {
    let dir = LogDir::cluster(&[Log::sample(), Log::sample()]);
    let commit = Batch::new([Record::commit("billing", "t", 500, -1)]);
    for node in ["b1", "b2"] {
        let topics =
            [Record::topic(&Assignment::in_sync(2)), Record::other_topic("__consumer_offsets")];
        dir.write_metadata(node, &topics.concat(), &[1, 2]);
        Log::default()
            .push(commit.clone())
            .write(&dir.path(&format!("{node}/__consumer_offsets-0")));
        dir.remove(&format!("{node}/t-0"));
    }
    for (line, status) in [
        ("check b1 --topic t", 1),
        ("dump b1 --topic t", 1),
        ("compare b1 b2 --topic t", 1),
        ("manifest b1 --output m1", 1),
        ("manifest b2 --output m2", 1),
        ("compare m1 m2", 1),
        ("compare m1 m2 --topic t", 1),
        ("pills b1 b2 --group billing", 1),
        ("describe groups b1 b2 --group billing", 3),
    ] {
        let run = kfsck_in(&dir, &format!("{line} --format json"));
        let is_named = run.alarms().iter().any(|it| it["topic"] == "t" && it["last_offset"] == 599);
        assert!(run.status == status && is_named, "{line}: {}{}", run.stdout, run.stderr);
    }
    assert_eq!(kfsck_in(&dir, "check b1 --topic typo").status, 2);
}

#[test]
fn a_metadata_log_with_no_records_tells_no_history() {
    let dir = fixtures::copy("healthy");
    dir.remove("__cluster_metadata-0");
    std::fs::create_dir(dir.path("__cluster_metadata-0")).unwrap();
    for subject in ["timeline", "cluster"] {
        assert_eq!(kfsck(&format!("describe {subject}"), dir.root()).status, 3, "{subject}");
    }
}
