//! `kfsck salvage`: its report, its exit statuses, and the steps that it prints.

use std::fs;
use std::process::Command;

use kfsck_testdata::{Log, LogDir, fixtures};
use serde_json::json;

use crate::support::{Run, command, kfsck, run};

/// Runs in the folder that holds `dir`, with the copy beside it.
fn salvage(dir: &LogDir, line: &str) -> Run {
    let mut command = command();
    command.current_dir(dir.root().parent().unwrap());
    run(command.args(["salvage", "--output", "new"]).args(line.split_whitespace()))
}

/// The names in the folder that holds `dir`.
fn beside(dir: &LogDir) -> Vec<String> {
    let entries = fs::read_dir(dir.root().parent().unwrap()).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_loss_is_planned_then_refused_then_accepted() {
    let dir = fixtures::copy("damaged");
    let planned = salvage(&dir, "damaged --dry-run");
    assert!(
        planned.stdout.contains("offsets 307-339 are lost")
            && planned.stdout.contains("takes --accept-loss")
    );
    let refused = salvage(&dir, "damaged --format json");
    assert!(refused.stderr.contains("--accept-loss") && refused.summary()["written"] == false);
    assert_eq!((planned.status, refused.status, beside(&dir)), (1, 2, vec!["damaged".into()]));

    let accepted = salvage(&dir, "damaged --accept-loss --fix-bits --format json");
    assert_eq!((accepted.status, &accepted.summary()["lost_offsets"]), (1, &json!(33)));
    assert_eq!(beside(&dir), ["damaged", "new", "new.quarantine"]);
    let news = accepted.of_type("salvage").into_iter().filter(|line| line["kind"] != "kept");
    let news = news.filter(|line| line["first_offset"].is_i64());
    let news: Vec<_> = news
        .map(|line| json!([line["kind"], line["topic"], line["first_offset"], line["last_offset"]]))
        .collect();
    assert_eq!(
        news,
        [json!(["lost", "orders", 307, 339]), json!(["bit-fixed", "payments", 232, 236])]
    );
    assert_eq!(salvage(&dir, "damaged --accept-loss").status, 2);
}

#[test]
fn the_ranges_of_the_report_make_up_the_copy() {
    let dir = fixtures::copy("damaged");
    dir.copy_in(&fixtures::path("healthy"), "../backup");
    let run = salvage(&dir, "damaged/orders-0 --from backup --format json");
    let ranges = run.of_type("salvage").into_iter().filter(|line| line["first_offset"].is_i64());
    let assembled = ranges.flat_map(|line| {
        let [position, length] =
            ["position", "length"].map(|key| line[key].as_u64().unwrap() as usize);
        dir.read(&format!("../{}", line["path"].as_str().unwrap()))[position..][..length].to_vec()
    });
    let mut logs: Vec<_> =
        fs::read_dir(dir.path("../new")).unwrap().map(|entry| entry.unwrap().path()).collect();
    logs.retain(|path| path.extension().is_some_and(|extension| extension == "log"));
    logs.sort();
    assert!(run.status == 0 && logs.len() > 1);
    assert!(assembled.eq(logs.iter().flat_map(|log| fs::read(log).unwrap())));
}

#[cfg(unix)]
#[test]
fn the_printed_steps_put_the_copy_in_place() {
    for line in ["damaged/", "damaged/orders-0", "damaged --topic orders|clicks"] {
        let dir = fixtures::copy("damaged");
        dir.copy_in(&fixtures::path("healthy/payments-0"), "payments-0");
        let run = salvage(&dir, &format!("{line} --accept-loss"));
        assert_eq!(dir.path("../new/meta.properties").exists(), line == "damaged/");
        let steps = run.stdout.split_once("To put the copy in place:").unwrap().1;
        for step in steps.split('`').skip(1).step_by(2) {
            let mut shell = Command::new("sh");
            assert!(
                shell.current_dir(dir.path("..")).args(["-c", step]).status().unwrap().success(),
                "{step}"
            );
        }
        let alarms = kfsck("check --format json", dir.root()).alarms();
        assert!(
            alarms.iter().all(|alarm| alarm["code"] == "offsets-missing"),
            "{line}: {alarms:?}"
        );
        assert!(
            !dir.path(".kafka_cleanshutdown").exists() && dir.path("audit-0").exists(),
            "{line}"
        );
    }
}

#[test]
fn an_archive_can_fill_holes_and_cannot_be_salvaged() {
    let dir = fixtures::copy("kafka-4.4");
    dir.copy_in(&fixtures::path("archives/kafka-4.4.tar.gz"), "../backup.tgz");
    dir.edit("orders-0/0.log", |bytes| bytes[500..900].fill(0));
    assert!(salvage(&dir, "backup.tgz").stderr.contains("unpack it first"));
    let run = salvage(&dir, "kafka-4.4 --topic orders --from backup.tgz --format json");
    let filled = run.of_type("salvage").into_iter().find(|line| line["kind"] == "filled").unwrap();
    assert_eq!((run.status, &filled["path"]), (0, &json!("backup.tgz")));
    assert_eq!(filled["member"], "kafka-4.4/orders-0/00000000000000000000.log");
}

#[test]
fn it_takes_one_log_dir_partition_or_segment() {
    let dir = LogDir::stopped(&Log::sample());
    dir.copy_in(&fixtures::path("healthy"), "../two/a");
    dir.copy_in(&fixtures::path("healthy"), "../two/b");
    for line in [
        "two",
        "logs two/a",
        "logs/meta.properties",
        "logs/t-0/00000000000000000000.index",
        "logs --mmap",
    ] {
        assert_eq!(salvage(&dir, line).status, 2, "{line}");
    }
    assert_eq!(beside(&dir), ["logs", "two"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_log_dir_that_a_broker_holds_is_refused() {
    let dir = LogDir::stopped(&Log::sample());
    let lock = fs::File::create(dir.path(".lock")).unwrap();
    rustix::fs::fcntl_lock(&lock, rustix::fs::FlockOperation::LockExclusive).unwrap();
    for line in ["logs", "logs/t-0"] {
        assert!(salvage(&dir, line).stderr.contains("a running broker holds"), "{line}");
    }
    drop(lock);
    assert_eq!(salvage(&dir, "logs").status, 0);
}

/// A limit on the size of files fails a write as a full disk does, or kills the process.
#[cfg(unix)]
#[test]
fn neither_a_failed_write_nor_a_kill_leaves_something_that_looks_finished() {
    for (signal, left) in [("trap '' XFSZ", 1), ("ulimit -c 0", 2)] {
        let dir = LogDir::stopped(&Log::sample());
        dir.edit("t-0/200.log", |bytes| bytes[16] = 9);
        let script = format!("{signal}; ulimit -f 8; exec \"$0\" salvage logs --output new");
        let mut shell = Command::new("sh");
        let shell =
            shell.current_dir(dir.path("..")).args(["-c", &script, env!("CARGO_BIN_EXE_kfsck")]);
        assert!(!shell.output().unwrap().status.success());
        let names = beside(&dir);
        assert!(
            names.len() == left && names[1..].iter().all(|name| name.contains("unfinished")),
            "{names:?}"
        );
    }
}

#[test]
fn an_error_that_no_copy_cures_is_told_and_does_not_stop_the_rest() {
    let dir = fixtures::copy("healthy");
    dir.remove("audit-0");
    let run = salvage(&dir, "healthy --format json");
    let codes: Vec<_> = run.alarms().into_iter().map(|alarm| alarm["code"].clone()).collect();
    assert_eq!((run.status, codes), (1, vec![json!("partition-directory-missing")]));
    assert!(run.alarms()[0]["path"] == "healthy/audit-0" && dir.path("../new/orders-0").exists());
    assert_eq!(run.summary()["safe_to_start"], false);
}
