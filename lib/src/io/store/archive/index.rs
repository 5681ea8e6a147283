//! The first pass over an archive, which lists its members and notes what is wrong with it.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::headers::{self, BLOCK, TarBlock, TarKind};
use super::member::{File, MemberPlace, MemberShape};
use super::spool::Spool;
use super::stream::{Stored, Stream};
use super::tree::{Tree, TreeContent};
use crate::io::platform::reading::path_of;
use crate::io::store::{TempSpace, all_zero};

/// Checkpoints, snapshots and the like, which are read out of turn.
const SMALL_FILE_BYTES: u64 = 64 << 10;
/// Enough to tell whether a file starts with a batch.
const HEAD_BYTES: u64 = 64;
/// What a member with a long name takes in memory. A few compressed bytes can claim any number of
/// members, names and holes, so the limit on members is held as one on these bytes too.
const BYTES_PER_MEMBER: usize = 1024;

pub(super) struct Index {
    pub(super) tree: Tree,
    /// What was kept of a compressed archive.
    pub(super) spool: Option<Spool>,
    /// The first thing that was wrong. Its kind is as for a [`Stream`].
    pub(super) fault: Option<io::Error>,
    stream: Stream,
    share: u64,
    file_bytes: usize,
    /// The last member that was met, and whether the stream is still inside it.
    last: Option<(PathBuf, bool)>,
}

impl Index {
    /// It fails only when the temporary directory does.
    pub(super) fn read(stored: &Stored, space: &TempSpace) -> io::Result<Index> {
        let mut index = Index {
            tree: Tree::new(),
            spool: stored.codec.map(|_| Spool::new(space)).transpose()?,
            fault: None,
            stream: Stream::new(stored),
            share: space.share(),
            file_bytes: 0,
            last: None,
        };
        let max_members = stored.limits.members;
        let mut members = 0;
        while let Some(block) = index.next_header() {
            members += 1;
            let bytes = index.tree.bytes() + index.file_bytes;
            if members.max(bytes / BYTES_PER_MEMBER) > max_members {
                let reason = "it has more members than `Limits::max_members` allows";
                index.note(&io::Error::new(ErrorKind::OutOfMemory, reason));
                break;
            }
            match headers::read(block, &mut index.stream) {
                Ok(entry) => index.add(entry)?,
                Err(error) => index.note(&error),
            }
        }
        // Half a listing would show files as missing that are only further on.
        if index.fault.as_ref().is_some_and(|fault| fault.kind() == ErrorKind::OutOfMemory) {
            index.tree = Tree::new();
        }
        Ok(index)
    }

    /// Passes over damage, and reads on after the end mark: a zeroed header looks like one, and the
    /// checksum of the compression comes last.
    fn next_header(&mut self) -> Option<TarBlock> {
        let mut zero_blocks = 0_u64;
        let mut bytes = Vec::with_capacity(BLOCK as usize);
        loop {
            bytes.clear();
            if let Err(error) = self.stream.by_ref().take(BLOCK).read_to_end(&mut bytes) {
                self.note(&error);
                return None;
            }
            let has_ended = zero_blocks >= 2;
            let Ok(block) = TarBlock::try_from(&bytes[..]) else {
                if !has_ended {
                    self.note(&ErrorKind::UnexpectedEof.into());
                } else if !all_zero(&bytes) {
                    self.note(&super::corrupt("data follows the end mark"));
                }
                return None;
            };
            if all_zero(&block) {
                zero_blocks += 1;
                continue;
            }
            if zero_blocks > 0 {
                self.note(&super::corrupt("a header is zeroed, which tar takes for the end"));
            }
            if headers::is_header(&block) {
                return Some(block);
            }
            self.note(&super::corrupt("a header is damaged"));
        }
    }

    /// Only the spool makes it fail. What is wrong with the archive is noted.
    fn add(&mut self, entry: headers::TarEntry) -> io::Result<()> {
        let name = path_of(&entry.name);
        let content = match entry.kind {
            TarKind::File(_) | TarKind::HardLink(_) if is_apple_double(&name) => None,
            TarKind::File(shape) => Some(TreeContent::File(Arc::new(self.read_file(shape)?))),
            TarKind::Directory => Some(TreeContent::directory()),
            TarKind::HardLink(target) => Some(self.hard_link(path_of(&target))),
            TarKind::SymbolicLink(target) => Some(TreeContent::SymbolicLink(path_of(&target))),
            TarKind::Special => Some(TreeContent::Special),
            TarKind::NoMember => None,
        };
        if let Some(content) = content {
            self.tree.insert(&name, content);
        }
        let outcome = self.stream.skip_to(entry.end);
        self.last = Some((name, outcome.is_err()));
        if let Err(error) = outcome {
            self.note(&error);
        }
        Ok(())
    }

    /// It ignores the stream's errors. They come again when the caller moves on to the next header.
    fn read_file(&mut self, mut shape: MemberShape) -> io::Result<File> {
        let (start, len) = (self.stream.position(), shape.stored_len);
        let room = if len <= SMALL_FILE_BYTES { 2 * self.share } else { self.share };
        let place = match &mut self.spool {
            None => MemberPlace::AtHand(start),
            Some(spool) if len == 0 || spool.occupied() + len <= room => {
                let place = MemberPlace::AtHand(spool.len());
                let _ = spool.append(&mut self.stream, len)?;
                place
            }
            Some(_) => {
                let mut head = Vec::new();
                let _ = self.stream.by_ref().take(len.min(HEAD_BYTES)).read_to_end(&mut head);
                MemberPlace::LeftOut { start, head: head.into() }
            }
        };
        let _ = self.stream.skip_to(start + len);
        shape.cut(self.stream.position() - start);
        self.file_bytes += 256 + 24 * shape.extent_count();
        Ok(File { shape, place })
    }

    /// A link keeps the bytes that its target has now, even if a later member takes that name.
    fn hard_link(&self, target: PathBuf) -> TreeContent {
        match self.tree.find(&target).map(|node| self.tree.content(node)) {
            Ok(TreeContent::File(file)) => TreeContent::File(Arc::clone(file)),
            _ => TreeContent::EarlyLink(target),
        }
    }

    fn note(&mut self, error: &io::Error) {
        if self.fault.is_some() {
            return;
        }
        let place = match &self.last {
            Some((name, true)) => format!("inside {}", name.display()),
            Some((name, false)) => format!("after {}", name.display()),
            None => "before its first member".into(),
        };
        let text = match error.kind() {
            ErrorKind::UnexpectedEof => format!("it ends {place}"),
            _ => format!("{error}, {place}"),
        };
        self.fault = Some(io::Error::new(error.kind(), text));
    }
}

/// macOS stores a file's attributes as a member of their own, and merges it back when unpacking.
fn is_apple_double(name: &Path) -> bool {
    name.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
}
