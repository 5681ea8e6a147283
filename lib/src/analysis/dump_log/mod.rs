//! Files as Kafka's `kafka-dump-log.sh` 4.4 reads them, for a program that stands in for it.
//!
//! That tool trusts every length field and prints batches whose checksum fails, so `walk.rs` frames
//! a log its way. What it would report is passed on only where the survey or the check agrees.

pub(crate) mod finding;
pub(crate) mod frame;
mod indexes;
mod log;
pub(crate) mod record;
mod sanity;
mod small_files;
mod walk;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fieldwork::Fieldwork;

use self::finding::DumpLogFinding;
use crate::analysis::check::Check;
use crate::base::Offset;
use crate::engine::finding::{Finding, Impact};
use crate::engine::log::Depth;
use crate::engine::run::Resources;
use crate::format::{FileKind, FileName, FileState};
use crate::io::{DiskStore, Inventory, KafkaFile, Store};

/// Up to this size, starting threads costs more than they save.
const SMALL_LOG_BYTES: u64 = 1 << 20;

/// One file, read as `kafka-dump-log.sh` 4.4 reads it. To inspect files, prefer [`Check`].
///
/// Each method reads one kind of file and adds what is wrong with it to the
/// [`findings`](Self::findings). None creates a file.
///
/// ```
/// use kfsck::__private::DumpLogFile;
///
/// let path = "../testdata/healthy/orders-0/00000000000000000223.index";
/// let mut file = DumpLogFile::new(path).expect("the tool knows this ending");
/// assert_eq!(file.offset(), Some(223));
/// assert_eq!(file.offset_entries(5 << 20).len(), 6);
/// assert!(file.findings().is_empty());
/// ```
#[derive(Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct DumpLogFile {
    #[field(skip)]
    file: KafkaFile,
    /// The epoch in the name of a KRaft snapshot.
    epoch: Option<i32>,
    /// What was found so far, each kind in the tool's order.
    findings: Vec<DumpLogFinding>,
}

impl DumpLogFile {
    /// The file at `path`, unless the tool ignores names with its ending. It need not exist.
    pub fn new(path: impl AsRef<Path>) -> Option<Self> {
        let path = path.as_ref();
        let name = path.file_name()?.to_string_lossy();
        let (kind, offset, epoch) = match FileName::kind_by_suffix(&name) {
            Some(kind) => (kind, stem(&name).parse().ok(), None),
            None => {
                let stem = name.strip_suffix(".checkpoint")?;
                let id = || stem.get(..20)?.parse().ok().zip(stem.get(21..31)?.parse().ok());
                let (offset, epoch) = id().unzip();
                (FileKind::KraftSnapshot, offset, epoch)
            }
        };
        let file = on_disk(path.to_owned(), kind, offset);
        let mut file = DumpLogFile { file, epoch, findings: Vec::new() };
        if offset.is_none() && kind != FileKind::ProducerSnapshot && !file.is_bootstrap() {
            file.fail("the name does not start with an offset");
        }
        Some(file)
    }

    /// What the name's ending says that the file holds.
    pub fn kind(&self) -> FileKind {
        self.file.kind()
    }

    /// The offset in the name.
    pub fn offset(&self) -> Option<Offset> {
        self.file.offset()
    }

    /// Whether this is the KRaft snapshot that formatting a log dir writes.
    pub fn is_bootstrap(&self) -> bool {
        self.file.file_name() == "bootstrap.checkpoint"
    }

    fn fail(&mut self, message: impl ToString) {
        self.findings.push(DumpLogFinding::Failure(message.to_string()));
    }

    fn remark(&mut self, message: impl ToString) {
        self.findings.push(DumpLogFinding::Remark(message.to_string()));
    }

    fn load(&mut self) -> Option<Vec<u8>> {
        self.file.read().map_err(|error| self.fail(error.reason())).ok()
    }

    fn sibling(&self, kind: FileKind, extension: &str) -> KafkaFile {
        let name = format!("{}.{extension}", stem(&self.file.file_name().to_string_lossy()));
        on_disk(self.file.path().with_file_name(name), kind, self.offset())
    }
}

/// The check's findings on `file`. They tell damage from compaction and preallocation,
/// which takes the files around it.
fn checked(file: &KafkaFile, at_least: Impact) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Ok(inventory) = Inventory::open([file.path()]) {
        let check = Check::new().depth(Depth::Checksums).resources(resources_for(file));
        let _ = check.run(&inventory, |finding| {
            let is_here = finding.path().file_name() == file.path().file_name();
            if is_here && finding.problem.impact.weight() >= at_least.weight() {
                findings.push(finding);
            }
            ControlFlow::Continue(())
        });
    }
    findings
}

fn stem(name: &str) -> &str {
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

fn on_disk(path: PathBuf, kind: FileKind, offset: Option<Offset>) -> KafkaFile {
    let store: Arc<dyn Store> = Arc::new(DiskStore::default());
    let node = store.stat(&path);
    KafkaFile::new(&store, path, FileName { kind, state: FileState::Live, offset }, node)
}

fn resources_for(log: &KafkaFile) -> Resources {
    if log.size() <= SMALL_LOG_BYTES { Resources::serial() } else { Resources::default() }
}
