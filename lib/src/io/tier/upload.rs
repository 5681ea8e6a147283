//! The uploads of one partition in a bucket, and the opening of each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use rayon::prelude::*;

use super::chunked::{ChunkCache, Chunked, ChunkedFile};
use super::keys::Keys;
use crate::base::{DecodeError, Offset, Uuid};
use crate::format::tier::{Layout, ObjectKind, ObjectName, PartitionKey, UploadManifest};
use crate::io::store::{Store, is_url};

/// The list of chunk sizes has a limit of 10 MiB, and the rest is short.
const MAX_MANIFEST_BYTES: u64 = 16 << 20;
/// How many small requests wait for an object store at once.
const CONCURRENT_REQUESTS: usize = 16;

/// What all uploads of an inventory are read with.
#[derive(Default)]
pub(crate) struct TierReader {
    pub(crate) keys: Keys,
    cache: Arc<ChunkCache>,
}

/// A partition's directory in a bucket, as it was listed.
#[derive(Debug)]
pub(crate) struct RemotePartition {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) reader: Arc<TierReader>,
    pub(crate) path: PathBuf,
    pub(crate) key: PartitionKey,
    /// By start offset and id.
    pub(crate) uploads: Vec<Upload>,
}

/// The objects that share a segment id.
#[derive(Clone, Debug)]
pub(crate) struct Upload {
    pub(crate) start: Offset,
    pub(crate) id: Uuid,
    /// Each with its size.
    pub(crate) objects: Vec<(ObjectKind, u64)>,
}

/// An upload, as far as it can be read.
#[derive(Debug)]
pub(crate) struct Opened {
    pub(crate) manifest: Option<UploadManifest>,
    /// The segment and those of its indexes that are there whole.
    pub(crate) parts: Result<Vec<Part>, Unopened>,
}

/// One of the files that the broker uploaded.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) kind: ObjectKind,
    pub(crate) store: Arc<dyn Store>,
    /// Of the object that holds it.
    pub(crate) path: PathBuf,
    pub(crate) size: u64,
}

#[derive(Debug)]
pub(crate) enum Unopened {
    /// It lacks the `.log`, or the manifest that says how to read that.
    Incomplete,
    BadManifest(DecodeError),
    /// None of the keys unwraps its own.
    Locked,
    Unreadable(io::Error),
}

impl Upload {
    /// Groups the objects of one directory.
    pub(crate) fn all_of(objects: impl IntoIterator<Item = (ObjectName, u64)>) -> Vec<Upload> {
        let mut uploads = BTreeMap::<_, Vec<_>>::new();
        for (name, size) in objects {
            uploads.entry((name.start, name.id)).or_default().push((name.kind, size));
        }
        uploads.into_iter().map(|((start, id), objects)| Upload { start, id, objects }).collect()
    }

    pub(crate) fn size_of(&self, kind: ObjectKind) -> Option<u64> {
        self.objects.iter().find(|(own, _)| *own == kind).map(|&(_, size)| size)
    }

    pub(crate) fn stored_bytes(&self) -> u64 {
        self.objects.iter().map(|(_, size)| size).sum()
    }

    /// The objects that it would have, had its copy finished.
    pub(crate) fn lacking(&self, layout: Layout) -> impl Iterator<Item = ObjectKind> {
        layout.required().iter().copied().filter(|&kind| self.size_of(kind).is_none())
    }
}

impl RemotePartition {
    /// Where an object of `upload` is, or would be.
    pub(crate) fn path_of(&self, upload: &Upload, kind: ObjectKind) -> PathBuf {
        self.path.join(ObjectName { start: upload.start, id: upload.id, kind }.to_string())
    }

    /// It reads the manifest, if there is one, and nothing else.
    pub(crate) fn open(&self, upload: &Upload) -> Opened {
        let plain = |&(kind, size): &(ObjectKind, u64)| Part {
            kind,
            store: Arc::clone(&self.store),
            path: self.path_of(upload, kind),
            size,
        };
        let log = upload.size_of(ObjectKind::Log).map(|size| plain(&(ObjectKind::Log, size)));
        if self.key.layout == Layout::Kafka {
            let parts = log.map(|_| upload.objects.iter().map(plain).collect());
            return Opened { manifest: None, parts: parts.ok_or(Unopened::Incomplete) };
        }
        match self.manifest(upload) {
            Ok(manifest) => {
                let log = log.ok_or(Unopened::Incomplete);
                let parts = log.and_then(|log| self.unpack(upload, &manifest, log));
                Opened { manifest: Some(manifest), parts }
            }
            Err(why) => Opened { manifest: None, parts: Err(why) },
        }
    }

    pub(crate) fn manifest(&self, upload: &Upload) -> Result<UploadManifest, Unopened> {
        let size = upload.size_of(ObjectKind::Manifest).ok_or(Unopened::Incomplete)?;
        let read = || {
            let mut bytes = vec![0; size.min(MAX_MANIFEST_BYTES) as usize];
            let source = self.store.open(&self.path_of(upload, ObjectKind::Manifest))?;
            match source.read_fully(&mut bytes, 0)? == bytes.len() {
                true => Ok(bytes),
                false => Err(io::Error::other("the object shrank while it was read")),
            }
        };
        UploadManifest::parse(&read().map_err(Unopened::Unreadable)?).map_err(Unopened::BadManifest)
    }

    fn unpack(
        &self,
        upload: &Upload,
        manifest: &UploadManifest,
        log: Part,
    ) -> Result<Vec<Part>, Unopened> {
        let unwrap = |encryption| self.reader.keys.unwrap(encryption).ok_or(Unopened::Locked);
        let cipher = manifest.encryption.as_ref().map(unwrap).transpose()?.map(Arc::new);
        let chunked = |object: &Path, start, index, is_compressed| -> Arc<dyn Store> {
            Arc::new(Chunked(Arc::new(ChunkedFile {
                store: Arc::clone(&self.store),
                object: object.to_owned(),
                start,
                index,
                is_compressed,
                cipher: cipher.clone(),
                cache: Arc::clone(&self.reader.cache),
                undecodable: Default::default(),
            })))
        };
        let mut parts = vec![log];
        if !manifest.is_plain() {
            let log = &mut parts[0];
            log.store = chunked(&log.path, 0, manifest.chunks.clone(), manifest.is_compressed);
            log.size = manifest.chunks.original_within(log.size);
        }
        let path = self.path_of(upload, ObjectKind::Indexes);
        for (kind, stored) in &manifest.indexes {
            if upload.size_of(ObjectKind::Indexes).is_some_and(|size| stored.end <= size) {
                let index = manifest.as_one_chunk(stored);
                let (size, store) =
                    (index.original_bytes, chunked(&path, stored.start, index, false));
                parts.push(Part { kind: *kind, store, path: path.clone(), size });
            }
        }
        Ok(parts)
    }
}

/// Maps `items` in order. Under a URL each waits for a request, so many run at once.
pub(crate) fn concurrently<T: Send, U: Send>(
    near: &Path,
    items: Vec<T>,
    map: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    let threads = if is_url(near) { items.len().min(CONCURRENT_REQUESTS) } else { 1 };
    let pool =
        (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok());
    match pool.flatten() {
        Some(pool) => pool.install(|| items.into_par_iter().with_max_len(1).map(map).collect()),
        None => items.into_iter().map(map).collect(),
    }
}

impl fmt::Debug for TierReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keys.fmt(f)
    }
}
