//! The plan for one directory's small files, and the report on it.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::item::{SalvageItem, SalvageKind};
use crate::base::Position;
use crate::engine::finding::Finding;
use crate::format::PartitionName;
use crate::io::{or_current, parent_of};

pub(super) struct Folder {
    pub(super) source: PathBuf,
    /// Its place in the copy and in the quarantine. It is empty for the root of a log dir.
    pub(super) name: PathBuf,
    pub(super) files: Vec<(OsString, PlannedContent)>,
    pub(super) items: Vec<SalvageItem>,
}

pub(super) enum PlannedContent {
    /// The file or directory of the same name in the source.
    Unchanged,
    Bytes(Vec<u8>),
}

impl Folder {
    pub(super) fn new(source: &Path, name: PathBuf) -> Self {
        Folder { source: source.to_owned(), name, files: Vec::new(), items: Vec::new() }
    }

    /// The directory whose owner and mode the copy gets: the source, or its log dir if the source is gone.
    pub(super) fn template(&self) -> &Path {
        if or_current(&self.source).exists() { &self.source } else { parent_of(&self.source) }
    }

    /// Refuses the salvage, and passes on what `finding` says to do.
    pub(super) fn refuse(&mut self, path: &Path, why: &str, finding: &Finding) {
        let mut item =
            SalvageItem::new(SalvageKind::Refused, path, format!("{why}. {}", finding.advice()));
        item.next_step = finding.next_step().cloned();
        self.items.push(item);
    }

    pub(super) fn say(&mut self, kind: SalvageKind, path: &Path, message: impl Into<String>) {
        self.items.push(SalvageItem::new(kind, path, message));
    }

    pub(super) fn keep(&mut self, path: &Path) {
        self.files.push((file_name(path), PlannedContent::Unchanged));
    }

    pub(super) fn put(&mut self, path: &Path, content: impl Into<Vec<u8>>) {
        self.files.push((file_name(path), PlannedContent::Bytes(content.into())));
    }

    /// Reports that the file at `path` is made anew, and quarantines the old one if there is one.
    pub(super) fn rebuilt(&mut self, path: &Path, why: impl Into<String>) {
        let mut item = SalvageItem::new(SalvageKind::Rebuilt, path, why);
        item.quarantined_as = path.is_file().then(|| self.name.join(file_name(path)));
        self.items.push(item);
    }

    pub(super) fn leave_out(&mut self, path: &Path, why: impl Into<String>) {
        let mut item = SalvageItem::new(SalvageKind::LeftOut, path, why);
        item.quarantined_as = Some(self.name.join(file_name(path)));
        self.items.push(item);
    }

    pub(super) fn leave_out_bytes(&mut self, path: &Path, bytes: Range<Position>, why: &str) {
        let mut name = file_name(path);
        name.push(format!(".bytes-{}-{}", bytes.start, bytes.end.saturating_sub(1)));
        let mut item = SalvageItem::new(SalvageKind::LeftOut, path, why).with_bytes(bytes);
        item.quarantined_as = Some(self.name.join(name));
        self.items.push(item);
    }

    /// Sets the directory and the partition on every item. Call it after the last item is added.
    pub(super) fn finish(&mut self, name: Option<&PartitionName>) {
        self.items.iter_mut().for_each(|item| item.place(&self.source, name));
    }

    pub(super) fn has(&self, kind: SalvageKind) -> bool {
        self.items.iter().any(|item| item.kind() == kind)
    }
}

fn file_name(path: &Path) -> OsString {
    path.file_name().unwrap_or_default().to_owned()
}
