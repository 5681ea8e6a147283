//! Structured edits to the files of a log dir, which are undone afterwards.

use std::fs;
use std::path::PathBuf;

use kfsck_testdata::damage;
use libfuzzer_sys::arbitrary::{self, Arbitrary};

const MAX_EDITS: usize = 4;

#[derive(Arbitrary, Debug)]
pub struct Edit<'a> {
    file: u8,
    at: u16,
    /// Whether the checksums are then made to hold, so that the change gets past them.
    reseals: bool,
    change: Change<'a>,
}

#[derive(Arbitrary, Debug)]
enum Change<'a> {
    Overwrite(&'a [u8]),
    /// At a place in the header of one batch.
    InHeader(u8, &'a [u8]),
    Insert(&'a [u8]),
    Zero(u16),
    Cut,
    DropBatch,
    RepeatBatch,
    Remove,
}

/// Puts the files back when it is dropped.
pub struct Undo(Vec<(PathBuf, Vec<u8>)>);

impl Undo {
    /// The files that differ now, with what they held before.
    pub fn changed(&self) -> impl Iterator<Item = &(PathBuf, Vec<u8>)> {
        self.0.iter().filter(|(path, bytes)| fs::read(path).unwrap_or_default() != *bytes)
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        self.0.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    }
}

pub fn apply(edits: &[Edit<'_>], files: &[PathBuf]) -> Undo {
    let mut undo = Undo(Vec::new());
    for edit in edits.iter().take(MAX_EDITS) {
        let path = &files[usize::from(edit.file) % files.len()];
        let Ok(mut bytes) = fs::read(path) else { continue };
        if undo.0.iter().all(|(saved, _)| saved != path) {
            undo.0.push((path.clone(), bytes.clone()));
        }
        edit.change.make(&mut bytes, edit.at.into());
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("log" | "checkpoint") if edit.reseals => damage::reseal_all(&mut bytes),
            Some("snapshot") if edit.reseals => damage::reseal_snapshot(&mut bytes),
            _ => {}
        }
        match edit.change {
            Change::Remove => fs::remove_file(path).unwrap(),
            _ => fs::write(path, bytes).unwrap(),
        }
    }
    undo
}

impl Change<'_> {
    fn make(&self, bytes: &mut Vec<u8>, place: usize) {
        let at = place % (bytes.len() + 1);
        let frames = damage::frames(bytes);
        let frame = frames.get(place % frames.len().max(1)).cloned().unwrap_or(at..at);
        let (at, removed, with) = match *self {
            Change::Overwrite(with) => (at, with.len(), with.to_vec()),
            Change::InHeader(at, with) => {
                (frame.start + usize::from(at) % 72, with.len(), with.to_vec())
            }
            Change::Insert(with) => (at, 0, with.to_vec()),
            Change::Zero(len) => (at, len.into(), vec![0; len.into()]),
            Change::Cut | Change::Remove => (at, bytes.len(), Vec::new()),
            Change::DropBatch => (frame.start, frame.len(), Vec::new()),
            Change::RepeatBatch => (frame.end, 0, bytes[frame].to_vec()),
        };
        bytes.splice(at.min(bytes.len())..bytes.len().min(at + removed), with);
    }
}
