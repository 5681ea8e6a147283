//! Deleted records come back from files and from disks, and go into a cluster.

mod disks;
mod files;
mod real;
mod restore;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use kfsck_testdata::{LogDir, damage};

use crate::support::{Run, kfsck_in};

/// Undeletes into `out`, which `check` must pass.
#[track_caller]
fn undelete(dir: &LogDir, sources: &str) -> Run {
    fs::remove_dir_all(dir.path("out")).ok();
    let run = kfsck_in(dir, &format!("undelete {sources} --output out --format json"));
    if run.summary()["written"] == true {
        let check = kfsck_in(dir, "check out");
        assert_eq!(check.status, 0, "{}", check.stdout);
    }
    run
}

fn split(log: &[u8]) -> Vec<Vec<u8>> {
    damage::frames(log).into_iter().map(|frame| log[frame].to_vec()).collect()
}

fn batches_in(partition: &Path) -> Vec<Vec<u8>> {
    let mut logs = Vec::from_iter(fs::read_dir(partition).unwrap().map(|it| it.unwrap().path()));
    logs.retain(|path| path.extension() == Some("log".as_ref()));
    logs.sort();
    logs.iter().flat_map(|log| split(&fs::read(log).unwrap())).collect()
}

/// The batches in each directory of `out`.
fn recovered(dir: &LogDir) -> BTreeMap<String, Vec<Vec<u8>>> {
    let partitions = fs::read_dir(dir.path("out")).into_iter().flatten().map(Result::unwrap);
    partitions.map(|it| (it.file_name().into_string().unwrap(), batches_in(&it.path()))).collect()
}

fn names(dir: &LogDir) -> Vec<String> {
    recovered(dir).into_keys().collect()
}
