//! Replays of log dirs that real brokers wrote, held against what Kafka said about them.

mod flaws;
mod ground_truth;

use std::fs;
use std::path::{Path, PathBuf};

use kfsck_testdata::fixtures;
use tempfile::TempDir;

use super::cluster::Cluster;
use super::groups::Groups;
use super::metadata::Metadata;
use super::transactions::Transactions;
use crate::engine::log::{LogEnd, LogFiles, RootFacts};
use crate::io::inventory::opened::Inventory;

/// Puts a fixture into `folder` under its own name, and gives that log dir.
fn unpack(name: &str, folder: &Path) -> PathBuf {
    fs::rename(fixtures::copy(name).root(), folder.join(name)).unwrap();
    folder.join(name)
}

struct Loaded {
    metadata: Option<Metadata>,
    groups: Groups,
    transactions: Transactions,
}

/// Replays the one cluster under `path`.
fn load(path: &Path) -> Loaded {
    let inventory = Inventory::open([path]).unwrap();
    let [cluster] = &Cluster::all_of(inventory.log_dirs())[..] else { panic!("not one cluster") };
    let metadata = Metadata::load(cluster);
    let groups = Groups::load(cluster, metadata.as_ref());
    let transactions = Transactions::load(cluster, metadata.as_ref());
    Loaded { metadata, groups, transactions }
}

fn load_fixture(name: &str) -> Loaded {
    load(&unpack(name, TempDir::new().unwrap().path()))
}

fn reach_of(partition: &Path) -> LogEnd {
    let inventory = Inventory::open([partition]).unwrap();
    let root = RootFacts::load(&inventory.log_dirs()[0]);
    LogEnd::of(&LogFiles::as_context(&root, inventory.partitions().next().unwrap()))
}
