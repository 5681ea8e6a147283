//! One directory's entries, sorted into Kafka's files, other files and directories.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::KafkaFile;
use super::{side_files, sniff};
use crate::base::{Error, Offsets};
use crate::format::{FileKind, FileName, FileState, PartitionName};
use crate::io::store::{FileNode, Store};

/// Each list is sorted, so that output does not depend on the file system's order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    /// By the offset in the name, then by name.
    pub(crate) files: Vec<KafkaFile>,
    pub(crate) foreign: Vec<PathBuf>,
    pub(crate) directories: Vec<PathBuf>,
}

/// Which files of a directory were asked for. The others only serve as evidence.
#[derive(Clone, Debug)]
pub(crate) enum Scope {
    Everything,
    Files(Vec<OsString>),
}

impl Listing {
    /// Lists `directory`, going by names alone.
    pub(super) fn read(store: &Arc<dyn Store>, directory: &Path) -> Result<Self, Error> {
        let mut entries = store.list(directory).map_err(|cause| Error::io(directory, cause))?;
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let mut listing = Listing::default();
        for (name, node) in entries {
            let path = directory.join(&name);
            match (name.to_str().and_then(FileName::parse), node) {
                (Some(name), node) => listing.files.push(KafkaFile::new(store, path, name, node)),
                (None, Ok(FileNode::Directory)) => listing.directories.push(path),
                // A link that leads nowhere may stand for a partition on a disk that is gone.
                (None, Err(_)) if PartitionName::of_directory(&path).is_some() => {
                    listing.directories.push(path)
                }
                (None, _) => listing.foreign.push(path),
            }
        }
        listing.files.sort_by_key(KafkaFile::offset);
        side_files::note_segment_ends(&mut listing.files);
        Ok(listing)
    }

    /// A listing of files that lie in different places.
    pub(crate) fn of(mut files: Vec<KafkaFile>) -> Self {
        // Copies come last, as in a directory.
        files.sort_by_key(|file| (file.state() == FileState::Copy, file.offset()));
        side_files::note_segment_ends(&mut files);
        Listing { files, ..Listing::default() }
    }

    /// Moves the foreign files that hold Kafka's data among Kafka's files, as copies.
    pub(super) fn recognise_copies(&mut self, store: &Arc<dyn Store>, scope: &Scope) {
        self.foreign.retain(|path| {
            let copy = match scope {
                Scope::Files(_) if scope.includes(path) => named_copy(store, path).ok(),
                Scope::Files(_) => None,
                Scope::Everything => Some(copy_of(FileKind::Log, store, path))
                    .filter(|copy| sniff::starts_like_a_segment(copy).unwrap_or(false)),
            };
            copy.map(|copy| self.files.push(copy)).is_none()
        });
    }

    /// Whether the directory is the root of a log dir.
    pub(crate) fn has_root_files(&self) -> bool {
        self.files.iter().any(|file| file.name.belongs_in_root())
    }

    pub(super) fn has_partition_files(&self) -> bool {
        self.files
            .iter()
            .any(|file| !file.name.belongs_in_root() && file.kind() != FileKind::Housekeeping)
    }

    /// The files of any kind and state that have one of `offsets` in their name.
    pub(crate) fn within(&self, offsets: &Offsets) -> impl Iterator<Item = &KafkaFile> + use<'_> {
        let (first, last) = (Some(*offsets.start()), Some(*offsets.end()));
        let is_before = |file: &KafkaFile| file.state() != FileState::Copy && file.offset() < first;
        let rest = self.files[self.files.partition_point(is_before)..].iter();
        rest.take_while(move |file| (first..=last).contains(&file.offset()))
    }

    /// The content of the live file of one kind, if there is one and it can be read.
    pub(crate) fn read_live(&self, kind: FileKind) -> Option<Vec<u8>> {
        self.live(kind).next()?.read().ok()
    }

    /// The live files of one kind, by offset.
    pub(crate) fn live(&self, kind: FileKind) -> impl DoubleEndedIterator<Item = &KafkaFile> {
        self.files.iter().filter(move |file| file.is_live(kind))
    }
}

/// Recognises a file that the user named, and whose name is none of Kafka's, by its suffix or content.
pub(super) fn named_copy(store: &Arc<dyn Store>, path: &Path) -> Result<KafkaFile, Error> {
    let by_suffix = FileName::kind_by_suffix(&path.to_string_lossy());
    let copy = copy_of(by_suffix.unwrap_or(FileKind::Log), store, path);
    // Indexes and snapshots have no mark to recognise them by, and `.log` is a common ending.
    if copy.kind() != FileKind::Log || sniff::starts_like_a_segment(&copy)? {
        Ok(copy)
    } else if sniff::is_archive(&copy)? {
        Err(Error::not_kafka(path, "this file is compressed or an archive: unpack it first"))
    } else if sniff::has_a_batch_early(&copy)? {
        Ok(copy)
    } else {
        Err(Error::not_kafka(path, "not a Kafka file, by its name or by its content"))
    }
}

fn copy_of(kind: FileKind, store: &Arc<dyn Store>, path: &Path) -> KafkaFile {
    let name = FileName { kind, state: FileState::Copy, offset: None };
    KafkaFile::new(store, path.to_owned(), name, store.stat(path))
}

impl Scope {
    pub(crate) const NOTHING: Scope = Scope::Files(Vec::new());

    pub(crate) fn is_everything(&self) -> bool {
        matches!(self, Scope::Everything)
    }

    pub(crate) fn is_nothing(&self) -> bool {
        matches!(self, Scope::Files(names) if names.is_empty())
    }

    /// Whether the file at `path` was asked for, by itself or with its directory.
    pub(crate) fn includes(&self, path: &Path) -> bool {
        self.is_everything() || self.names(path)
    }

    /// Whether the file at `path` was asked for by itself.
    pub(crate) fn names(&self, path: &Path) -> bool {
        let Scope::Files(names) = self else { return false };
        names.iter().any(|name| Some(name.as_os_str()) == path.file_name())
    }

    pub(super) fn widen(&mut self, more: Scope) {
        match (self, more) {
            (Scope::Files(names), Scope::Files(more)) => names.extend(more),
            (scope, _) => *scope = Scope::Everything,
        }
    }
}
