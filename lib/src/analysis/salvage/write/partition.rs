//! Writes a partition's segments, indexes and producer state in one pass over its batches.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;

use super::files::Files;
use super::indexes::IndexWriter;
use crate::analysis::salvage::log::{Producers, SegmentPlan};
use crate::analysis::salvage::partition::PartitionPlan;
use crate::analysis::salvage::target;
use crate::base::{Error, Offset};
use crate::format::{FileKind, producer_snapshot};

pub(super) fn write(
    plan: &PartitionPlan,
    directory: &Path,
    files: &mut Files<'_>,
) -> Result<(), Error> {
    let mut writer = Writer { plan, directory, files, producers: Producers::new(&plan.log.memory) };
    let Some((last, earlier)) = plan.log.segments.split_last() else { return Ok(()) };
    for segment in earlier {
        writer.write_segment(segment)?;
    }
    if plan.destination.is_some() {
        writer.write_segment(last)?;
        let path = directory.join(FileKind::ProducerSnapshot.name_at(plan.log.end));
        return files.write(&path, &producer_snapshot::encode(&[]), &[plan.folder.template()]);
    }
    // A start after a crash loads the snapshot at the last segment's base, and a clean one that at the end.
    if !earlier.is_empty() {
        writer.write_snapshot(last.base, last)?;
    }
    writer.write_segment(last)?;
    if plan.log.end > last.base {
        writer.write_snapshot(plan.log.end, last)?;
    }
    Ok(())
}

struct Writer<'a, 'f> {
    plan: &'a PartitionPlan,
    directory: &'a Path,
    files: &'a mut Files<'f>,
    producers: Producers<'a>,
}

impl Writer<'_, '_> {
    fn write_segment(&mut self, segment: &SegmentPlan) -> Result<(), Error> {
        let files = &mut *self.files;
        let path = self.directory.join(FileKind::Log.name_at(segment.base));
        let mut log = files.create(&path)?;
        let mut indexes =
            IndexWriter::create(&path, segment.base, self.plan.index_interval, files)?;
        let (is_fitted, mut refitted) = (self.plan.destination.is_some(), Vec::new());
        let untouched = segment.untouched().filter(|file| !file.is_remote && !is_fitted);
        let source = untouched.and_then(|file| File::open(file.path()).ok());
        let is_reflinked = source.is_some_and(|source| log.reflink(&source));
        for piece in &segment.pieces {
            piece.walk(|batch| {
                if is_fitted {
                    log.put(target::refit(batch, &mut refitted))?;
                } else if !is_reflinked {
                    log.put(batch.as_bytes())?;
                }
                indexes.add(batch)?;
                if let Some(mut abort) = self.producers.add(batch) {
                    if is_fitted {
                        abort.producer_id = target::retired(abort.producer_id);
                    }
                    indexes.add_abort(&abort, files)?;
                }
                files.resources.progress.advance(batch.as_bytes().len() as u64);
                Ok(ControlFlow::Continue(()))
            })?;
        }
        let source = self.plan.folder.template();
        let template = segment.template.as_deref().unwrap_or(source);
        files.close(log, &[template, source])?;
        indexes.close(template, source, files)
    }

    /// Writes the producer snapshot at `offset`, unless a sound old one is there. The old one is copied
    /// instead, since it knows more than a replay.
    fn write_snapshot(&mut self, offset: Offset, near: &SegmentPlan) -> Result<(), Error> {
        let old = &self.plan.log.memory.snapshots;
        if !self.plan.is_whole || old.iter().any(|file| file.offset() == Some(offset)) {
            return Ok(());
        }
        let producers = self.producers.snapshot_at(offset);
        if producers.is_empty() && old.is_empty() {
            return Ok(());
        }
        let source = self.plan.folder.template();
        let path = self.directory.join(FileKind::ProducerSnapshot.name_at(offset));
        let templates = [near.template.as_deref().unwrap_or(source), source];
        self.files.write(&path, &producer_snapshot::encode(&producers), &templates)
    }
}
