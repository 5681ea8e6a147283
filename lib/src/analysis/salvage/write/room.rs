//! Whether the disk has room for a plan.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::analysis::salvage::SalvagePlan;
use crate::base::Error;
use crate::format::{HEADER_BYTES, OFFSET_ENTRY_BYTES, TIME_ENTRY_BYTES};
use crate::io::parent_of;
use crate::io::platform::writing;

const BLOCK: u64 = 4096;
/// The log, three indexes and a snapshot.
const FILES_PER_SEGMENT: u64 = 5;

#[derive(Default)]
pub(crate) struct Need {
    pub(crate) bytes: u64,
    /// The part of `bytes` in unchanged segments, which a reflink would save.
    untouched: u64,
    /// One of those segments, with which to try a reflink.
    sample: Option<PathBuf>,
}

impl Need {
    pub(crate) fn of(plan: &SalvagePlan) -> Self {
        let mut need = Need::default();
        for partition in &plan.partitions {
            let interval = partition.index_interval.max(HEADER_BYTES as u64);
            for segment in &partition.log.segments {
                let indexes =
                    segment.size() / interval * (OFFSET_ENTRY_BYTES + TIME_ENTRY_BYTES) as u64;
                need.bytes += segment.size() + indexes + FILES_PER_SEGMENT * BLOCK;
                if let Some(file) =
                    segment.untouched().filter(|it| !segment.is_borrowed() && !it.is_remote)
                {
                    need.untouched += segment.size();
                    need.sample.get_or_insert_with(|| file.path().to_owned());
                }
            }
        }
        for folder in plan.folders() {
            let kept = folder.files.iter().map(|(name, _)| size_of(&folder.source.join(name)));
            let set_aside = folder.items.iter().filter(|item| item.quarantined_as().is_some());
            let set_aside = set_aside.map(|item| match item.bytes() {
                Some(bytes) => bytes.end - bytes.start,
                None => size_of(item.path()),
            });
            need.bytes +=
                kept.chain(set_aside).map(|size| size.max(1).next_multiple_of(BLOCK)).sum::<u64>();
        }
        need
    }

    /// Whether reflinks into `directory` work, as tried with one segment.
    pub(super) fn can_reflink_into(&self, directory: &Path) -> bool {
        let probe = directory.join("probe");
        let files = self
            .sample
            .as_ref()
            .and_then(|sample| File::open(sample).ok().zip(File::create_new(&probe).ok()));
        files.is_some_and(|(from, to)| writing::reflink(&from, &to))
    }

    /// Fails if the disk of `output` is too full.
    pub(crate) fn ensure(&self, output: &Path, may_reflink: bool) -> Result<(), Error> {
        let needed = self.bytes - if may_reflink { self.untouched } else { 0 };
        let Some(free) = writing::free_bytes(parent_of(output)).filter(|&free| free < needed)
        else {
            return Ok(());
        };
        let [needed, free] = [needed.div_ceil(1 << 20), free >> 20];
        let reason = format!(
            "the copy needs about {needed} MiB, and its disk has {free} MiB free. With \
             `Salvage::partitions_only`, only the damaged partitions are written"
        );
        Err(Error::refused(output, reason))
    }
}

fn size_of(path: &Path) -> u64 {
    if !path.symlink_metadata().is_ok_and(|own| own.is_dir()) {
        return fs::metadata(path).map_or(0, |metadata| metadata.len());
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries.map(|entry| size_of(&entry.path()).next_multiple_of(BLOCK)).sum()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::base::error::ErrorKind;

    #[test]
    fn only_what_cannot_be_reflinked_must_fit() {
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().join("copy");
        let need = Need { bytes: (1 << 60) + 1, untouched: 1 << 60, sample: None };
        assert!(need.ensure(&output, true).is_ok());
        assert_eq!(need.ensure(&output, false).unwrap_err().kind(), ErrorKind::Refused);
    }
}
