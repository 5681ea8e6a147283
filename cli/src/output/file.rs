//! The one way in which the binary writes a file: outside the input, and whole or not at all.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use kfsck::Inventory;

use crate::exit::Failure;

/// What becomes of a file that is at the path already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Keep,
    /// A link to it stays a link. A pipe or a terminal is written directly.
    Replace,
}

/// A place where a file may be written.
pub struct OutputFile {
    path: PathBuf,
    existing: Existing,
}

impl OutputFile {
    /// Refuses a place inside `inputs`, or one that is taken. It writes nothing, so it can be asked
    /// before a long run.
    pub fn at(path: &Path, inputs: &[&Inventory], existing: Existing) -> Result<Self, Failure> {
        if inputs.iter().any(|input| input.contains(path)) {
            return Err(cannot_write(path, "it would lie among the files that are read"));
        }
        if existing == Existing::Keep && path.symlink_metadata().is_ok() {
            return Err(cannot_write(path, "it exists, and is not replaced"));
        }
        if path.metadata().is_ok_and(|found| !found.is_file() && !is_stream(&found)) {
            return Err(cannot_write(path, "it is not a regular file"));
        }
        if !folder_of(path).is_dir() {
            return Err(cannot_write(path, "its folder does not exist"));
        }
        Ok(OutputFile { path: path.to_owned(), existing })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file gets its name only once all of `content` is on the disk.
    pub fn write(
        &self,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Failure> {
        self.try_write(content).map_err(|error| cannot_write(&self.path, error))
    }

    fn try_write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let fill = |file: &File| {
            let mut out = BufWriter::new(file);
            content(&mut out)?;
            out.flush()
        };
        let mut target = self.path.clone();
        if self.existing == Existing::Replace {
            if target.metadata().is_ok_and(|found| is_stream(&found)) {
                return fill(&File::options().write(true).open(target)?);
            }
            target = behind_links(target)?;
        }
        // Unlike a temporary file, this one gets the permissions of any new file.
        let draft = tempfile::Builder::new()
            .prefix(".kfsck-")
            .make_in(folder_of(&target), |path| File::create_new(path))?;
        fill(draft.as_file())?;
        draft.as_file().sync_all()?;
        match self.existing {
            Existing::Keep => draft.persist_noclobber(target)?,
            Existing::Replace => draft.persist(target)?,
        };
        Ok(())
    }
}

pub fn cannot_write(path: &Path, reason: impl Display) -> Failure {
    Failure::Refused(format!("cannot write {}: {reason}", path.display()))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The name that `path` leads to, where there need be no file yet.
fn behind_links(mut path: PathBuf) -> io::Result<PathBuf> {
    // Links that form a loop fail here.
    path.try_exists()?;
    while let Ok(target) = path.read_link() {
        path = folder_of(&path).join(target);
    }
    Ok(path)
}

/// A block device is none: it can be the very disk that holds the input.
#[cfg(unix)]
fn is_stream(found: &fs::Metadata) -> bool {
    use std::os::unix::fs::FileTypeExt;
    found.file_type().is_fifo() || found.file_type().is_char_device()
}

#[cfg(not(unix))]
fn is_stream(found: &fs::Metadata) -> bool {
    !found.is_file() && !found.is_dir()
}

#[cfg(test)]
mod tests {
    use kfsck_testdata::LogDir;

    use super::*;

    #[test]
    fn a_write_that_fails_leaves_the_folder_as_it_was() {
        let dir = LogDir::empty("out");
        dir.write("old", "whole");
        for (name, existing) in [("new", Existing::Keep), ("old", Existing::Replace)] {
            let file = OutputFile::at(&dir.path(name), &[], existing).unwrap();
            let outcome = file.write(|out| {
                out.write_all(&[b'x'; 100_000])?;
                Err(io::ErrorKind::StorageFull.into())
            });
            assert!(outcome.is_err());
        }
        assert_eq!(fs::read_dir(dir.root()).unwrap().count(), 1);
        assert_eq!(dir.read("old"), b"whole");
    }

    #[test]
    fn a_file_that_appears_during_the_run_is_kept() {
        let dir = LogDir::empty("out");
        let file = OutputFile::at(&dir.path("f"), &[], Existing::Keep).unwrap();
        dir.write("f", "theirs");
        assert!(file.write(|out| out.write_all(b"ours")).is_err());
        assert_eq!(dir.read("f"), b"theirs");
    }
}
