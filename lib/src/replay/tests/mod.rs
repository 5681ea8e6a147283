//! Replays of log dirs that real brokers wrote, held against what Kafka said about them.

mod flaws;
mod ground_truth;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::cluster::Cluster;
use super::groups::Groups;
use super::metadata::Metadata;
use super::transactions::Transactions;
use crate::layout::inventory::Inventory;

const TESTDATA: &str = "../testdata";

/// Puts a fixture into `folder` under its own name, and gives that log dir.
fn unpack(name: &str, folder: &Path) -> PathBuf {
    match File::open(format!("{TESTDATA}/archives/{name}.tar.gz")) {
        Ok(file) => tar::Archive::new(flate2::read::GzDecoder::new(file)).unpack(folder).unwrap(),
        Err(_) => copy_folder(&Path::new(TESTDATA).join(name), &folder.join(name)),
    }
    folder.join(name)
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

struct Loaded {
    metadata: Option<Metadata>,
    groups: Groups,
    transactions: Transactions,
}

/// Replays the one cluster under `path`.
fn load(path: &Path) -> Loaded {
    let inventory = Inventory::open([path]).unwrap();
    let [cluster] = &Cluster::all_in(&inventory)[..] else { panic!("not one cluster") };
    let metadata = Metadata::load(cluster);
    let groups = Groups::load(cluster, metadata.as_ref());
    let transactions = Transactions::load(cluster, metadata.as_ref());
    Loaded { metadata, groups, transactions }
}

fn load_fixture(name: &str) -> Loaded {
    load(&unpack(name, TempDir::new().unwrap().path()))
}
