//! Recognises the directories of tiered storage by the names in them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::listing::{Listing, Scope};
use super::log_dir::LogDir;
use super::partition::Partition;
use crate::base::{Error, Uuid};
use crate::format::tier::{Layout, ObjectName, PartitionKey};
use crate::io::store::{FileNode, Store};
use crate::io::tier::{RemotePartition, TierReader, Upload, concurrently};

/// How many of a topic's manifests are asked for its name, since any may be damaged.
const MAX_WITNESSES: usize = 3;

/// The partitions in buckets that a walk has met.
#[derive(Debug, Default)]
pub(crate) struct Buckets {
    reader: Arc<TierReader>,
    /// Each partition, with whether it was found inside a folder and not named by itself.
    found: Vec<(RemotePartition, bool)>,
}

impl Buckets {
    #[cfg(feature = "decryption")]
    pub(super) fn add_key(&mut self, file: &Path) -> Result<(), Error> {
        Arc::get_mut(&mut self.reader).expect("nothing has been read yet").keys.add(file)
    }

    /// Takes the objects of uploads out of `listing`, and says whether there are any.
    pub(super) fn take_uploads(
        &mut self,
        store: &Arc<dyn Store>,
        path: &Path,
        listing: &mut Listing,
        was_found: bool,
    ) -> Result<bool, Error> {
        let name_of = |path: &Path| ObjectName::parse(path.file_name()?.to_str()?);
        let has_objects = listing.foreign.iter().any(|file| name_of(file).is_some());
        let Some(key) = has_objects.then(|| key_of(store, path)).flatten() else {
            return Ok(false);
        };
        let (mut objects, mut failure) = (Vec::new(), None);
        listing.foreign.retain(|file| {
            let Some(name) = name_of(file) else { return true };
            match store.stat(file) {
                Ok(FileNode::File { len, .. }) => objects.push((name, len)),
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    failure = Some(Error::io(file, error))
                }
                _ => return true,
            }
            false
        });
        // Without its size, an object would pass for one that is missing or cut.
        failure.map_or(Ok(()), Err)?;
        let (store, reader) = (Arc::clone(store), Arc::clone(&self.reader));
        let (path, uploads) = (path.to_owned(), Upload::all_of(objects));
        self.found.push((RemotePartition { store, reader, path, key, uploads }, was_found));
        Ok(true)
    }

    /// Groups the partitions into buckets, the directories that hold topics. `walked` is sorted.
    pub(super) fn finish(mut self, walked: &[PathBuf]) -> Vec<LogDir> {
        self.strip_prefixes();
        let mut buckets = Vec::<LogDir>::new();
        for (remote, was_found) in self.found {
            let depth = if remote.key.layout == Layout::Aiven { 2 } else { 1 };
            let top = remote.path.ancestors().nth(depth).unwrap_or(Path::new(""));
            let at = buckets.iter().rposition(|bucket| bucket.path == top).unwrap_or_else(|| {
                let is_whole =
                    remote.store.resolve(top).is_ok_and(|it| walked.binary_search(&it).is_ok());
                let scope = if is_whole { Scope::Everything } else { Scope::NOTHING };
                buckets.push(LogDir { scope, ..LogDir::new(&remote.store, top) });
                buckets.len() - 1
            });
            let empty =
                Partition::new(&remote.store, &remote.path, top, Some(remote.key.name.clone()));
            buckets[at].all_partitions.push(Partition {
                scope: Scope::Everything,
                was_found,
                remote: Some(Arc::new(remote)),
                assembled: Some(Arc::default()),
                ..empty
            });
        }
        buckets
    }

    /// Takes each topic's name from its manifests. In a directory's name, Aiven's plugin joins its key
    /// prefix to the topic with no separator.
    fn strip_prefixes(&mut self) {
        let mut topics = BTreeMap::<Uuid, Vec<&RemotePartition>>::new();
        for (remote, _) in self.found.iter().filter(|(it, _)| it.key.layout == Layout::Aiven) {
            topics.entry(remote.key.topic_id).or_default().push(remote);
        }
        let Some((first, _)) = self.found.first() else { return };
        let names = concurrently(&first.path, topics.into_values().collect(), |partitions| {
            Some((partitions[0].key.topic_id, name_in_manifests(&partitions)?))
        });
        let names = HashMap::<_, _>::from_iter(names.into_iter().flatten());
        for (remote, _) in &mut self.found {
            if let Some(name) = names.get(&remote.key.topic_id) {
                remote.key.name.topic.clone_from(name);
            }
        }
    }
}

fn key_of(store: &Arc<dyn Store>, path: &Path) -> Option<PartitionKey> {
    let parse = |path: &Path| {
        let parent = path.parent().and_then(Path::file_name).unwrap_or_default();
        PartitionKey::parse(&parent.to_string_lossy(), path.file_name()?.to_str()?)
    };
    parse(path).or_else(|| parse(&store.resolve(path).ok()?))
}

fn name_in_manifests(partitions: &[&RemotePartition]) -> Option<String> {
    let whole = partitions.iter().flat_map(|&remote| {
        let uploads = remote.uploads.iter().filter(|it| it.lacking(Layout::Aiven).next().is_none());
        uploads.map(move |upload| (remote, upload))
    });
    whole.take(MAX_WITNESSES).find_map(|(remote, upload)| {
        let topic = remote.manifest(upload).ok()?.segment?.0.name.topic;
        (!topic.is_empty() && remote.key.name.topic.ends_with(&topic)).then_some(topic)
    })
}
