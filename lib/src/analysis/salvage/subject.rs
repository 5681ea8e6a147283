//! What is to be salvaged, and whether the copy may go where it is asked to.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::settings::Salvage;
use crate::base::Error;
use crate::format::{FileKind, PartitionName};
use crate::io::platform::places;
use crate::io::{Inventory, LogDir, Partition, parent_of};

/// What the copy's directory stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SourceShape {
    LogDir,
    /// A folder of partition directories.
    Partitions,
    /// Some partition directories, and the root's files that have to change with them.
    Patch,
    Partition,
    /// A folder with one segment and its indexes.
    Segment,
}

pub(super) struct SalvageSource<'a> {
    pub(super) dir: &'a LogDir,
    pub(super) shape: SourceShape,
    /// The one partition of a [`SourceShape::Partition`] or a [`SourceShape::Segment`].
    only: Option<&'a Partition>,
    /// The partitions of a [`SourceShape::Patch`].
    pub(super) named: &'a [PartitionName],
}

impl<'a> SalvageSource<'a> {
    pub(super) fn patch_of(dir: &'a LogDir, named: &'a [PartitionName]) -> Self {
        SalvageSource { dir, shape: SourceShape::Patch, only: None, named }
    }

    pub(super) fn of(source: &'a Inventory, settings: &'a Salvage) -> Result<Self, Error> {
        let subject = SalvageSource::selected(source, settings.is_for_partitions_only)?;
        if settings.cluster.is_some() {
            if subject.shape == SourceShape::Segment
                || subject.only.is_some_and(|it| it.name.is_none())
            {
                let path = subject.only.map_or(subject.dir.path(), Partition::path);
                let reason =
                    "only directories that are named like partitions can be fitted to a cluster";
                return Err(Error::refused(path, reason));
            }
            return Ok(SalvageSource { shape: SourceShape::Partitions, ..subject });
        }
        let Some(named) = &settings.patch else { return Ok(subject) };
        if subject.shape != SourceShape::LogDir {
            return Err(Error::refused(subject.dir.path(), "a patch is made of a whole log dir"));
        }
        Ok(SalvageSource::patch_of(subject.dir, named))
    }

    fn selected(source: &'a Inventory, is_for_partitions_only: bool) -> Result<Self, Error> {
        #[cfg(feature = "archive")]
        if let Some(archive) = source.archives().next() {
            let reason = "unpack it first. An archive can serve as `Salvage::plan`'s copies";
            return Err(Error::refused(archive, reason));
        }
        let dirs = source.log_dirs();
        let is_whole = |dir: &&LogDir| dir.scope.is_everything();
        let Some(dir) = dirs.iter().find(is_whole).or(dirs.first()) else {
            let path = source.unreadable().first().map_or(Path::new(""), Error::path);
            return Err(Error::refused(path, "nothing here can be read"));
        };
        let only = dir.partitions().next().filter(|first| !first.was_found && !is_whole(&dir));
        let all_are_selected = dir.partitions().count() == dir.all_partitions.len();
        let shape = match only {
            Some(only) if only.scope.is_everything() => SourceShape::Partition,
            Some(_) => SourceShape::Segment,
            None if is_whole(&dir) && all_are_selected && !is_for_partitions_only => {
                SourceShape::LogDir
            }
            None => SourceShape::Partitions,
        };
        let subject = SalvageSource { dir, shape, only, named: &[] };

        let top = only.map_or(dir.path(), Partition::path);
        let other_root =
            dirs.iter().filter(is_whole).map(LogDir::path).find(|path| !path.starts_with(top));
        let other = source.partitions().map(Partition::path).find(|path| !path.starts_with(top));
        let named = source.named_files()?;
        let is_one_segment =
            matches!(&named[..], [(file, Some(_))] if file.kind() == FileKind::Log);
        let is_empty =
            shape == SourceShape::Partitions && !dir.partitions().any(|p| subject.includes(p));
        let reason = "salvage takes one log dir, one partition directory or one .log file";
        let other_file =
            if is_one_segment { None } else { named.first().map(|(file, _)| file.path()) };
        if let Some(other) = other_root.or(other).or(other_file) {
            return Err(Error::refused(other, reason));
        }
        if !is_empty {
            return Ok(subject);
        }
        // A folder that holds one directory of segments, under any name.
        let only = dir.partitions().exactly_one().map_err(|_| Error::refused(top, reason))?;
        Ok(SalvageSource { shape: SourceShape::Partition, only: Some(only), ..subject })
    }

    pub(super) fn includes(&self, partition: &Partition) -> bool {
        if let Some(only) = self.only {
            return std::ptr::eq(only, partition);
        }
        let is_wanted = |name| self.shape != SourceShape::Patch || self.named.contains(name);
        let own = self.dir.all_partitions.as_ptr_range();
        partition.name.as_ref().is_some_and(is_wanted)
            && own.contains(&std::ptr::from_ref(partition))
    }
}

/// Returns the paths of the copy and its quarantine. Fails if one exists, or lies in an input or a log dir.
pub(crate) fn ensure_free(
    output: &Path,
    inputs: &[&Inventory],
) -> Result<(PathBuf, PathBuf), Error> {
    let exists =
        |path: &Path| Error::refused(path, "it exists already, and kfsck replaces nothing");
    let name = output.file_name().ok_or_else(|| exists(output))?;
    let output = output.with_file_name(name);
    let quarantine = places::quarantine_of(&output);
    if let Some(taken) =
        [&output, &quarantine].into_iter().find(|path| path.symlink_metadata().is_ok())
    {
        return Err(exists(taken));
    }

    let parent = parent_of(&output);
    fs::metadata(parent).map_err(|cause| Error::io(parent, cause))?;
    if let Some(source) = inputs.iter().find_map(|it| it.input_at(&output)) {
        let reason = format!("it lies inside the source {}", source.display());
        return Err(Error::refused(&output, reason));
    }
    if parent.join("meta.properties").exists() {
        let reason = "it lies in a log dir, whose broker would not start with a quarantine there";
        return Err(Error::refused(&output, reason));
    }
    Ok((output, quarantine))
}
