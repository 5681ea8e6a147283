//! `Salvage`: what it keeps, mends, fills, refuses and says.

#[path = "../../../../fuzz/src/salvage/mod.rs"]
mod harness;

mod batches;
mod compaction;
mod copies;
mod corpus;
mod files;
mod pages;
mod properties;
mod transactions;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kfsck::{Inventory, Salvage, SalvageKind, SalvagePlan};
use kfsck_testdata::LogDir;

use self::harness::files;
use crate::support::threads;

fn lossy() -> Salvage {
    Salvage::new().accept_loss(true).resources(threads(1))
}

/// A plan whose output is a folder of its own.
struct Planned {
    plan: SalvagePlan,
    folder: LogDir,
}

fn plan(salvage: Salvage, source: &Path, copies: &[&Path]) -> Planned {
    let folder = LogDir::empty("out");
    let copies = (!copies.is_empty()).then(|| Inventory::open(copies).unwrap());
    let source = Inventory::open([source]).unwrap();
    Planned { plan: salvage.plan(&source, copies.as_ref(), folder.path("copy")).unwrap(), folder }
}

#[track_caller]
fn salvaged(dir: &LogDir, copies: &[&Path]) -> Planned {
    plan(lossy(), dir.root(), copies).written()
}

impl Planned {
    #[track_caller]
    fn written(self) -> Self {
        let written =
            self.plan.write().unwrap_or_else(|error| panic!("{error}: {:#?}", self.news()));
        assert!(written.findings().is_empty(), "{:#?}", written.findings());
        self
    }

    fn output(&self) -> PathBuf {
        self.folder.path("copy")
    }

    fn read(&self, file: &str) -> Vec<u8> {
        self.folder.read(&format!("copy/{file}"))
    }

    fn has(&self, file: &str) -> bool {
        self.folder.path(&format!("copy/{file}")).exists()
    }

    /// What happens to offsets, but for those that are kept: each as its kind and its range.
    fn news(&self) -> Vec<String> {
        let news = self.plan.items().filter(|item| item.kind() != SalvageKind::Kept);
        news.filter_map(|item| {
            let offsets = item.offsets()?;
            Some(format!("{} {}-{}", item.kind(), offsets.start(), offsets.end()))
        })
        .collect()
    }

    fn says(&self, kind: SalvageKind, words: &str) -> bool {
        self.plan.items().any(|item| item.kind() == kind && item.message().contains(words))
    }
}

/// The files with one of these extensions.
fn files_like(root: &Path, extensions: &[&str]) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = files(root);
    files.retain(|path, _| extensions.iter().any(|one| path.extension() == Some(one.as_ref())));
    files
}

/// All batches under `root`, end to end.
fn batches(root: &Path) -> Vec<u8> {
    files_like(root, &["log"]).into_values().flatten().collect()
}
