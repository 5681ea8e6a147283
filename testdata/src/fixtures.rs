//! The log dirs in `testdata/`, which real brokers wrote.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::log_dir::LogDir;

/// The fixtures that hold no damage.
pub const HEALTHY: [&str; 4] = ["healthy", "kafka-4.4", "kafka-4.4-killed", "upgraded"];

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
pub fn expected(name: &str) -> serde_json::Value {
    serde_json::from_slice(&fs::read(path(&format!("expected/{name}.json"))).unwrap()).unwrap()
}
