//! Clusters to triage, and a program that follows a plan.

use kfsck_testdata::{Assignment, Log, LogDir, Record};
use serde_json::Value;

use crate::support::{Run, kfsck_in, shell};

pub const ALL: &str = "b1 b2 b3";

/// Three voters, each with one of `logs` as `t-0`, which never expires.
pub fn cluster_of(logs: [Log; 3], assignment: &Assignment, more: &[Record]) -> LogDir {
    let dir = LogDir::cluster(&logs);
    let keep = [Record::config("t", "retention.ms", "-1")];
    let records = [&Record::topic(assignment)[..], &keep, more].concat();
    ALL.split(' ').for_each(|node| dir.write_metadata(node, &records, &[1, 2, 3]));
    dir
}

pub fn cluster() -> LogDir {
    cluster_of([Log::sample(), Log::sample(), Log::sample()], &Assignment::in_sync(3), &[])
}

pub fn wipe_a_page(dir: &LogDir, segment: &str) {
    dir.edit(segment, |bytes| bytes[4096..8192].fill(0));
}

pub fn triage(dir: &LogDir, line: &str) -> Run {
    kfsck_in(dir, &format!("triage --format json {line}"))
}

pub fn safety(run: &Run) -> Value {
    run.of_type("verdict")[0]["safety"].clone()
}

/// Each step as `action nodes`.
pub fn outline(run: &Run) -> Vec<String> {
    let short = |it: &Value| format!("{} {}", it["action"].as_str().unwrap(), it["nodes"]);
    run.of_type("step").iter().map(short).collect()
}

/// Each consequence as `kind first-last`.
pub fn consequences(run: &Run) -> Vec<String> {
    let short = |it: &Value| {
        format!("{} {}-{}", it["kind"].as_str().unwrap(), it["first_offset"], it["last_offset"])
    };
    run.of_type("consequence").iter().map(short).collect()
}

pub fn codes(run: &Run) -> Vec<Value> {
    run.of_type("finding").iter().map(|it| it["code"].clone()).collect()
}

/// Runs the commands up to the first start, and that of `option` at a decision.
#[track_caller]
pub fn follow(dir: &LogDir, run: &Run, option: usize) {
    try_to_follow(dir, run, option).unwrap();
}

/// The error tells of the first command that fails.
pub fn try_to_follow(dir: &LogDir, run: &Run, option: usize) -> Result<(), String> {
    for step in run.of_type("step").iter().take_while(|step| step["action"] != "start") {
        let commands = [&step["command"], &step["options"][option]["command"]];
        for command in commands.into_iter().filter(|command| command.is_string()) {
            let done = shell(dir, command);
            if done.status != 0 {
                return Err(format!("{command}: {}{}", done.stdout, done.stderr));
            }
        }
    }
    Ok(())
}

#[track_caller]
pub fn assert_cured(dir: &LogDir) {
    let again = triage(dir, ALL);
    assert_eq!(
        (again.status, outline(&again)),
        (0, vec!["start [1,2,3]".into()]),
        "{}",
        again.stdout
    );
    assert_eq!(codes(&again), [""; 0]);
    assert_eq!(kfsck_in(dir, "compare b1 b2 b3 --strict --topic t").status, 0);
}
