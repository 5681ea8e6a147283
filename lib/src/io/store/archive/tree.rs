//! The names in an archive, as the tree that unpacking would make of them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::member::File;

/// As many as Linux follows in one path.
const MAX_LINKS: u32 = 40;

pub(super) type NodeId = usize;
const ROOT: NodeId = 0;

#[derive(Debug)]
pub(super) struct Tree {
    nodes: Vec<TreeNode>,
    name_bytes: usize,
}

#[derive(Debug)]
struct TreeNode {
    parent: NodeId,
    name: OsString,
    content: TreeContent,
}

#[derive(Debug)]
pub(super) enum TreeContent {
    Directory(BTreeMap<OsString, NodeId>),
    /// Hard links share it.
    File(Arc<File>),
    SymbolicLink(PathBuf),
    /// A hard link that came before the member it names.
    EarlyLink(PathBuf),
    Special,
}

impl TreeContent {
    pub(super) fn directory() -> Self {
        TreeContent::Directory(BTreeMap::new())
    }
}

impl Tree {
    pub(super) fn new() -> Self {
        let root =
            TreeNode { parent: ROOT, name: OsString::new(), content: TreeContent::directory() };
        Tree { nodes: vec![root], name_bytes: 0 }
    }

    /// Roughly the memory in use.
    pub(super) fn bytes(&self) -> usize {
        self.nodes.len() * 2 * size_of::<TreeNode>() + self.name_bytes
    }

    /// Adds a member with the directories above it. A later member replaces an earlier one of its
    /// name. No name leads out of the root.
    pub(super) fn insert(&mut self, name: &Path, content: TreeContent) {
        let mut node = ROOT;
        for component in name.components() {
            node = match component {
                Component::Normal(name) => self.child_or_new(node, name),
                Component::ParentDir => self.nodes[node].parent,
                _ => node,
            };
        }
        match (&self.nodes[node].content, &content) {
            (TreeContent::Directory(_), TreeContent::Directory(_)) => {}
            _ if node == ROOT => {}
            (_, TreeContent::SymbolicLink(target) | TreeContent::EarlyLink(target)) => {
                self.name_bytes += target.as_os_str().len();
                self.nodes[node].content = content;
            }
            _ => self.nodes[node].content = content,
        }
    }

    fn child_or_new(&mut self, parent: NodeId, name: &OsStr) -> NodeId {
        if let Some(child) = self.child(parent, name) {
            return child;
        }
        let child = self.nodes.len();
        match &mut self.nodes[parent].content {
            TreeContent::Directory(children) => drop(children.insert(name.to_owned(), child)),
            other => *other = TreeContent::Directory([(name.to_owned(), child)].into()),
        }
        self.nodes.push(TreeNode {
            parent,
            name: name.to_owned(),
            content: TreeContent::directory(),
        });
        self.name_bytes += 2 * name.len();
        child
    }

    fn child(&self, parent: NodeId, name: &OsStr) -> Option<NodeId> {
        match self.content(parent) {
            TreeContent::Directory(children) => children.get(name).copied(),
            _ => None,
        }
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        0..self.nodes.len()
    }

    pub(super) fn content(&self, node: NodeId) -> &TreeContent {
        &self.nodes[node].content
    }

    pub(super) fn parent(&self, node: NodeId) -> NodeId {
        self.nodes[node].parent
    }

    /// The name of `node`, through no link.
    pub(super) fn path(&self, node: NodeId) -> PathBuf {
        let upwards = std::iter::successors(Some(node), |&node| Some(self.parent(node)));
        let nodes: Vec<_> = upwards.take_while(|&node| node != ROOT).collect();
        nodes.iter().rev().map(|&node| &self.nodes[node].name).collect()
    }

    /// What `path` leads to, which is never a link.
    pub(super) fn find(&self, path: &Path) -> io::Result<NodeId> {
        self.walk(ROOT, path, &mut 0)
    }

    /// What `node` leads to, which is never a link.
    pub(super) fn follow(&self, node: NodeId) -> io::Result<NodeId> {
        self.follow_counting(node, &mut 0)
    }

    fn walk(&self, from: NodeId, path: &Path, links: &mut u32) -> io::Result<NodeId> {
        path.components().try_fold(from, |node, component| match component {
            Component::Normal(name) => match self.child(node, name) {
                Some(child) => self.follow_counting(child, links),
                None if *links > 0 => Err(missing("a link leads to nothing in the archive")),
                None => Err(missing("the archive has no such member")),
            },
            Component::ParentDir if node != ROOT => Ok(self.parent(node)),
            Component::CurDir => Ok(node),
            // An archive of absolute paths holds them without the leading slash.
            Component::RootDir => Ok(ROOT),
            _ => Err(missing("this leads out of the archive")),
        })
    }

    fn follow_counting(&self, node: NodeId, links: &mut u32) -> io::Result<NodeId> {
        let (from, target) = match self.content(node) {
            TreeContent::SymbolicLink(target) => (self.parent(node), target),
            TreeContent::EarlyLink(target) => (ROOT, target),
            _ => return Ok(node),
        };
        *links += 1;
        if *links > MAX_LINKS {
            return Err(io::Error::other("too many levels of links"));
        }
        self.walk(from, target, links)
    }
}

fn missing(what: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, what)
}
