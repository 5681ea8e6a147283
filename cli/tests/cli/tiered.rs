//! Tiered topics, as far as a broker's disk shows them.

use kfsck_testdata::{Assignment, Batch, Log, LogDir, Record};
use serde_json::json;

use crate::support::kfsck_in;

const EPOCHS: &str = "b1/t-0/leader-epoch-checkpoint";
const ROWS: &str = "0\n3\n0 0\n2 250\n3 550\n";

/// Two replicas with offsets 500-599 on their disks, and 0-499 in remote storage.
fn tiered() -> LogDir {
    let local = Log::starting_at(500).elect(2).fill(5).elect(3).fill(5);
    let dir = LogDir::cluster(&[local.clone(), local]);
    let mut records =
        Record::topic(&Assignment { leader_epoch: 3, ..Assignment::in_sync(2) }).to_vec();
    records.push(Record::config("t", "remote.storage.enable", "true"));
    for node in ["b1", "b2"] {
        dir.write_metadata(node, &records, &[1, 2]);
        dir.write(&format!("{node}/log-start-offset-checkpoint"), "0\n1\nt 0 0\n");
        dir.write(&format!("{node}/t-0/leader-epoch-checkpoint"), ROWS);
    }
    dir
}

/// Adds a log dir `b3` with the internal topic `name`.
fn add_topic(dir: &LogDir, name: &str, records: impl IntoIterator<Item = Record>) {
    Log::default().push(Batch::new(records)).write(&dir.path(&format!("b3/{name}-0")));
    dir.write("b3/meta.properties", "version=1\nnode.id=3\ncluster.id=kfsckTestClusterAAAAAA\n");
}

fn add_remote_log_metadata(dir: &LogDir) {
    let first = Record::remote_segment(0..=299, &[(0, 0), (2, 250)]);
    add_topic(
        dir,
        "__remote_log_metadata",
        [first, Record::remote_segment(300..=499, &[(2, 300)])],
    );
}

#[test]
fn remote_offsets_are_neither_missing_nor_deleted() {
    let dir = tiered();
    let forecast = format!("forecast --at {}", Log::time_at(0));
    for command in ["check", &forecast, "compare", "describe topics"] {
        let run = kfsck_in(&dir, &format!("{command} b1 b2 --format json"));
        assert_eq!((run.status, run.alarms()), (0, vec![]), "{command}");
    }
    let row =
        kfsck_in(&dir, "describe topics b1 --format json").of_type("topic_partition").remove(0);
    assert_eq!(json!([row["log_start_offset"], row["local_log_start_offset"]]), json!([0, 500]));
}

#[test]
fn remote_offsets_that_are_asked_for_are_not_checked() {
    let dump = kfsck_in(&tiered(), "dump b1/t-0 --offsets 490-509 --format json");
    let told = dump.of_type("finding").remove(0);
    let told = json!([told["code"], told["first_offset"], told["last_offset"]]);
    assert_eq!((dump.of_type("record").len(), told), (10, json!(["remote-not-checked", 490, 499])));
}

#[test]
fn a_group_in_the_remote_tier_is_not_moved() {
    let dir = tiered();
    add_topic(&dir, "__consumer_offsets", [Record::commit("g", "t", 50, -1)]);
    let pills = kfsck_in(&dir, "pills b1 b3 --group g --export skip.csv");
    assert!(
        pills.stdout.contains("remote") && !pills.stdout.contains("deleted"),
        "{}",
        pills.stdout
    );
    assert_eq!(std::fs::read(dir.path("skip.csv")).unwrap_or_default(), b"");
}

#[test]
fn epochs_that_miss_the_remote_tier_are_restored_or_refused() {
    for damage in [None, Some(""), Some("0\n2\n2 500\n3 550\n"), Some("0\n3\n0 0\n2 2")] {
        let dir = tiered();
        match damage {
            Some(rows) => dir.write(EPOCHS, rows),
            None => dir.remove(EPOCHS),
        }
        let alarm = kfsck_in(&dir, "check b1 b2 --format json").alarms().remove(0);
        assert_eq!(
            (&alarm["severity"], &alarm["step"]),
            (&json!("error"), &json!("salvage")),
            "{alarm}"
        );
        assert_eq!(kfsck_in(&dir, "salvage b1 --accept-loss --output alone").status, 2);

        add_remote_log_metadata(&dir);
        for copy in ["b2", "b3"] {
            let salvage = kfsck_in(&dir, &format!("salvage b1 --from {copy} --output from-{copy}"));
            assert_eq!(salvage.status, 0, "{}", salvage.stdout);
            assert_eq!(
                dir.read(&format!("from-{copy}/t-0/leader-epoch-checkpoint")),
                ROWS.as_bytes()
            );
            assert_eq!(
                dir.read(&format!("from-{copy}/log-start-offset-checkpoint")),
                b"0\n1\nt 0 0\n"
            );
        }
    }
}

#[test]
fn a_wrong_epoch_for_remote_offsets_shows_in_the_remote_log_metadata() {
    let dir = tiered();
    add_remote_log_metadata(&dir);
    assert_eq!(kfsck_in(&dir, "check b1 b3").status, 0);
    dir.write(EPOCHS, ROWS.replace("0 0", "1 0"));
    let alarm = kfsck_in(&dir, "check b1 b3 --format json").alarms().remove(0);
    assert_eq!(json!([alarm["code"], alarm["first_offset"]]), json!(["remote-epochs-missing", 0]));
}
