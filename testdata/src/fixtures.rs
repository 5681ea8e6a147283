//! The log dirs in `testdata/`, which real brokers wrote.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::log_dir::LogDir;

/// The fixtures that hold no damage.
pub const HEALTHY: [&str; 4] = ["healthy", "kafka-4.4", "kafka-4.4-killed", "upgraded"];

/// 2026-12-25 12:00 UTC, hours after the fixtures were written. A forecast for then finds nothing expired.
pub const WRITTEN_AT: i64 = 1_798_200_000_000;

/// A path inside `testdata/`.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A private copy of a fixture, whether it is stored as a folder or as an archive.
pub fn copy(name: &str) -> LogDir {
    let dir = LogDir::empty(name);
    match File::open(path(&format!("archives/{name}.tar.gz"))) {
        Ok(file) => tar::Archive::new(flate2::read::GzDecoder::new(file))
            .unpack(dir.root().parent().unwrap())
            .unwrap(),
        Err(_) => dir.copy_in(&path(name), ""),
    }
    dir
}

/// What Kafka itself said about a fixture.
pub fn expected(name: &str) -> Value {
    serde_json::from_slice(&fs::read(path(&format!("expected/{name}.json"))).unwrap()).unwrap()
}

/// Damaged copies of fixtures, each with what a real broker did when it was started on it.
pub fn recorded_starts() -> impl Iterator<Item = (Value, LogDir)> {
    let file = File::open(path("expected/starts.jsonl.gz")).unwrap();
    let trials = serde_json::Deserializer::from_reader(flate2::read::GzDecoder::new(file));
    trials.into_iter::<Value>().map(|trial| {
        let trial = trial.unwrap();
        let dir = copy(trial["fixture"].as_str().unwrap());
        for (name, change) in trial["changes"].as_object().unwrap() {
            apply(&dir, name, change);
        }
        (trial, dir)
    })
}

fn apply(dir: &LogDir, name: &str, change: &Value) {
    let path = dir.root().join(name);
    match (change["head"].as_u64(), change["middle"].as_str(), change["tail"].as_u64()) {
        (Some(head), Some(middle), Some(tail)) => {
            let old = fs::read(&path).unwrap_or_default();
            let (head, tail) = (&old[..head as usize], &old[old.len() - tail as usize..]);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, [head, &BASE64_STANDARD.decode(middle).unwrap(), tail].concat())
                .unwrap();
        }
        _ if change.is_object() => fs::create_dir_all(path).unwrap(),
        // It may have gone with its folder.
        _ if path.exists() => dir.remove(name),
        _ => {}
    }
}
