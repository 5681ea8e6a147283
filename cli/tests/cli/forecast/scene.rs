//! Brokers to forecast, and short forms of what is said about them.

use kfsck_testdata::{Assignment, Log, LogDir, Record};
use serde_json::Value;

use crate::support::{Run, kfsck_in};

/// The levels of `metadata.version` that these releases go up to.
pub const KAFKA_3_6: i16 = 14;
pub const KAFKA_3_9: i16 = 21;
pub const KAFKA_4_4: i16 = 33;

pub const DAY: i64 = 24 * 3_600_000;

/// A folder with `b1`, a sole voter that last ran the release of `level`, and has the sample log.
pub fn broker(level: i16, more: &[Record]) -> LogDir {
    let dir = LogDir::cluster(&[Log::sample()]);
    let topic = Record::topic(&Assignment::in_sync(1));
    let records = [&[Record::broker(1, level, false)], &topic[..], more].concat();
    dir.write_metadata("b1", &records, &[1]);
    dir
}

/// Writes `b1.properties` for that node, with more lines.
pub fn configure(dir: &LogDir, lines: &str) {
    let usual = "process.roles=broker,controller\nnode.id=1\nlog.dirs=b1\n";
    dir.write("b1.properties", format!("{usual}{lines}\n"));
}

/// The forecast for a start at the time of this offset of the sample log, plus `later`.
pub fn forecast_after(dir: &LogDir, offset: i64, later: i64, line: &str) -> Run {
    let at = Log::time_at(offset) + later;
    kfsck_in(dir, &format!("forecast --format json --at {at} {line}"))
}

pub fn forecast(dir: &LogDir, line: &str) -> Run {
    forecast_after(dir, 600, 0, line)
}

/// The value of `key` for each log dir.
pub fn of_dirs(run: &Run, key: &str) -> Vec<Value> {
    run.of_type("forecast").iter().map(|line| line[key].clone()).collect()
}

/// The errors and warnings, as `severity code`.
pub fn alarms(run: &Run) -> Vec<String> {
    let short = |it: &Value| format!("{} {}", text(it, "severity"), text(it, "code"));
    run.alarms().iter().map(short).collect()
}

#[track_caller]
pub fn finding(run: &Run, code: &str) -> Value {
    let found = run.of_type("finding").into_iter().find(|finding| finding["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {}", run.stdout))
}

pub fn text<'a>(line: &'a Value, key: &str) -> &'a str {
    line[key].as_str().unwrap_or_default()
}

#[track_caller]
pub fn assert_says(finding: &Value, words: &str) {
    assert!(finding.to_string().contains(words), "{words:?} is not in {finding}");
}

pub fn deletes(run: &Run, path: &str) -> bool {
    run.of_type("change")
        .iter()
        .any(|change| change["action"] == "delete" && change["path"] == path)
}
