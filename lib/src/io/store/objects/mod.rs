//! The file system, with `s3://`, `gs://` and `az://` URLs as further paths. It only lists and reads.

mod failure;
mod url;
mod client;
mod reader;

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use self::client::{Client, Node};
use self::reader::ObjectReader;
use self::url::Url;
use super::{DiskStore, FileNode, ReadAt, Store, lock};
use crate::base::Limits;

/// Each object is listed once, and then read as it was at that moment or not at all.
pub(crate) struct ObjectStores {
    disk: Arc<DiskStore>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// By the URL of the bucket.
    clients: HashMap<String, Arc<Client>>,
    directories: HashMap<Url, Directory>,
    /// Those that were asked for by name, and lie in no listed directory.
    lone_objects: HashMap<Url, Node>,
}

type Directory = BTreeMap<String, Node>;

impl ObjectStores {
    pub(crate) fn new(disk: Arc<DiskStore>) -> Self {
        ObjectStores { disk, known: Mutex::default() }
    }

    /// Lists all under `path` at once, which takes far fewer requests than a walk would.
    pub(crate) fn list_all_under(&self, path: &Path) -> io::Result<()> {
        let Some(top) = Url::of(path) else { return Ok(()) };
        let mut known = lock(&self.known);
        if known.directories.contains_key(&top) {
            return Ok(());
        }
        let mut tree = HashMap::from([(top.clone(), Directory::new())]);
        let listed = known.client(&top)?.list_all(&top, self.limits().members, |url, object| {
            insert(&mut tree, &top, url, object);
        });
        match listed {
            // A reader of one object need not be allowed to list.
            Err(error) => known.head(&top).map(drop).map_err(|_| error),
            Ok(()) => {
                for (url, directory) in tree {
                    known.directories.entry(url).or_insert(directory);
                }
                Ok(())
            }
        }
    }
}

/// Adds an object, and the directories between it and `top`.
fn insert(tree: &mut HashMap<Url, Directory>, top: &Url, mut url: Url, mut node: Node) {
    while url != *top
        && let Some((parent, name)) = url.split()
    {
        let directory = tree.entry(parent.clone()).or_default();
        let was_known = !directory.is_empty();
        // Some tools mark a directory with an empty object of its name.
        if !matches!(directory.get(name), Some(Node::Directory)) {
            directory.insert(name.to_owned(), node);
        }
        if was_known {
            return;
        }
        (url, node) = (parent, Node::Directory);
    }
}

impl Known {
    fn client(&mut self, url: &Url) -> io::Result<Arc<Client>> {
        if !self.clients.contains_key(&url.bucket) {
            self.clients.insert(url.bucket.clone(), Arc::new(Client::connect(&url.bucket)?));
        }
        Ok(Arc::clone(&self.clients[&url.bucket]))
    }

    fn directory(&mut self, url: &Url) -> io::Result<&Directory> {
        if !self.directories.contains_key(url) {
            let entries = self.client(url)?.list_one_level(url)?;
            let named = entries.into_iter().filter(|(own, _)| own != url);
            let named = named.filter_map(|(own, node)| Some((own.split()?.1.to_owned(), node)));
            self.directories.insert(url.clone(), named.collect());
        }
        Ok(&self.directories[url])
    }

    fn head(&mut self, url: &Url) -> io::Result<Node> {
        if !self.lone_objects.contains_key(url) {
            let object = self.client(url)?.head(url)?;
            self.lone_objects.insert(url.clone(), object);
        }
        Ok(self.lone_objects[url].clone())
    }

    fn node(&mut self, url: &Url) -> io::Result<Node> {
        let Some((parent, name)) = url.split() else {
            return self.directory(url).map(|_| Node::Directory);
        };
        let absent =
            || io::Error::new(io::ErrorKind::NotFound, "no object has this name or lies under it");
        if self.directories.get(url).is_some_and(|listed| !listed.is_empty()) {
            return Ok(Node::Directory);
        }
        if let Some(listed) = self.directories.get(&parent) {
            return listed.get(name).cloned().ok_or_else(absent);
        }
        match self.head(url) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                (!self.directory(url)?.is_empty()).then_some(Node::Directory).ok_or_else(absent)
            }
            outcome => outcome,
        }
    }
}

impl Node {
    fn as_file_node(&self) -> FileNode {
        match self {
            Node::Directory => FileNode::Directory,
            Node::Object(object) => FileNode::File { len: object.size, owner: None },
        }
    }
}

impl Store for ObjectStores {
    fn list(&self, directory: &Path) -> io::Result<Vec<(OsString, io::Result<FileNode>)>> {
        let Some(url) = Url::of(directory) else { return self.disk.list(directory) };
        let mut known = lock(&self.known);
        let entries = known.directory(&url)?.iter();
        Ok(entries.map(|(name, node)| (name.into(), Ok(node.as_file_node()))).collect())
    }

    fn stat(&self, path: &Path) -> io::Result<FileNode> {
        let Some(url) = Url::of(path) else { return self.disk.stat(path) };
        Ok(lock(&self.known).node(&url)?.as_file_node())
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Url::of(path).map_or_else(|| self.disk.resolve(path), |url| Ok(url.to_string().into()))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        let Some(url) = Url::of(path) else { return self.disk.open(path) };
        let mut known = lock(&self.known);
        let Node::Object(object) = known.node(&url)? else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        // A reply that is read too slowly times out.
        let longest = self.disk.throttle.as_ref().map(|it| 4 * it.largest_read() as u64);
        let reader = ObjectReader::new(known.client(&url)?, url, object, longest);
        Ok(self.disk.throttled(Box::new(reader)))
    }

    fn limits(&self) -> &Limits {
        self.disk.limits()
    }
}

/// The clients hold credentials, and are left out.
impl fmt::Debug for ObjectStores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ObjectStores").field("disk", &self.disk).finish_non_exhaustive()
    }
}
