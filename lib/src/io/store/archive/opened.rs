//! One archive after its first pass, ready to serve its members by name.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::index::Index;
use super::member::{Member, MemberPlace};
use super::refetch::{Deferred, LeftOut, Refetcher};
use super::spool::Spool;
use super::stream::Stored;
use super::tree::{NodeId, Tree, TreeContent};
use crate::base::Position;
use crate::io::store::{FileNode, ReadAt, TempSpace};

pub(super) struct Archive {
    pub(super) is_compressed: bool,
    tree: Tree,
    /// The plain archive, or what the first pass kept of a compressed one.
    at_hand: Arc<dyn ReadAt>,
    pub(super) refetcher: Arc<Refetcher>,
    /// For each directory with members that were left out, where the last of them starts.
    turns: HashMap<NodeId, Position>,
}

impl Archive {
    /// Also gives the first thing that is wrong with the archive.
    pub(super) fn read(
        stored: &Stored,
        space: &TempSpace,
    ) -> io::Result<(Archive, Option<io::Error>)> {
        let Index { tree, spool, fault, .. } = Index::read(stored, space)?;
        let mut left_out: Vec<_> =
            tree.nodes().filter_map(|directory| left_out_of(directory, &tree)).collect();
        let turn = |left: &LeftOut| left.members.iter().map(|at| at.start).max().unwrap_or(0);
        // The inventory finishes one log dir before it starts the next.
        left_out.sort_by_cached_key(|left| (tree.path(tree.parent(left.directory)), turn(left)));
        let archive = Archive {
            is_compressed: stored.codec.is_some(),
            at_hand: spool.map_or_else(|| Ok(Arc::clone(&stored.source)), Spool::finish)?,
            turns: left_out.iter().map(|left| (left.directory, turn(left))).collect(),
            refetcher: Arc::new(Refetcher::new(stored, space, left_out)),
            tree,
        };
        Ok((archive, fault))
    }

    pub(super) fn list(
        &self,
        directory: &Path,
    ) -> io::Result<Vec<(OsString, io::Result<FileNode>)>> {
        let TreeContent::Directory(children) = self.tree.content(self.tree.find(directory)?) else {
            return Err(io::ErrorKind::NotADirectory.into());
        };
        let node = |child| self.tree.follow(child).map(|node| self.node(node));
        Ok(children.iter().map(|(name, &child)| (name.clone(), node(child))).collect())
    }

    pub(super) fn stat(&self, member: &Path) -> io::Result<FileNode> {
        self.tree.find(member).map(|node| self.node(node))
    }

    fn node(&self, node: NodeId) -> FileNode {
        match self.tree.content(node) {
            TreeContent::Directory(_) => FileNode::Directory,
            TreeContent::File(file) => {
                FileNode::File { len: file.shape.len, owner: file.shape.owner }
            }
            _ => FileNode::Special,
        }
    }

    pub(super) fn resolve(&self, member: &Path) -> io::Result<PathBuf> {
        self.tree.find(member).map(|node| self.tree.path(node))
    }

    pub(super) fn open(&self, member: &Path) -> io::Result<Box<dyn ReadAt>> {
        let TreeContent::File(file) = self.tree.content(self.tree.find(member)?) else {
            return Err(io::Error::other("not a regular file"));
        };
        let (holder, start): (Arc<dyn ReadAt>, _) = match &file.place {
            &MemberPlace::AtHand(start) => (Arc::clone(&self.at_hand), start),
            MemberPlace::LeftOut { start, head } => {
                let deferred = Deferred {
                    refetcher: Arc::clone(&self.refetcher),
                    directory: self.tree.find(member.parent().unwrap_or(member))?,
                    start: *start,
                    head: Arc::clone(head),
                    fetched: OnceLock::new(),
                };
                (Arc::new(deferred), 0)
            }
        };
        Ok(Box::new(Member { holder, start, file: Arc::clone(file) }))
    }

    pub(super) fn turn_of(&self, directory: &Path) -> Option<Position> {
        self.turns.get(&self.tree.find(directory).ok()?).copied()
    }

    pub(super) fn expect_visits<'a>(&self, directories: impl Iterator<Item = &'a Path>) {
        if !self.turns.is_empty() {
            self.refetcher
                .plan(&directories.filter_map(|path| self.tree.find(path).ok()).collect());
        }
    }
}

fn left_out_of(directory: NodeId, tree: &Tree) -> Option<LeftOut> {
    let TreeContent::Directory(children) = tree.content(directory) else { return None };
    let members = children.values().filter_map(|&child| {
        let TreeContent::File(file) = tree.content(tree.follow(child).ok()?) else { return None };
        let MemberPlace::LeftOut { start, .. } = file.place else { return None };
        Some(start..start + file.shape.stored_len)
    });
    Some(LeftOut { directory, members: members.collect() }).filter(|left| !left.members.is_empty())
}
