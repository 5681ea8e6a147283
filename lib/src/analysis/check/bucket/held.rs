//! What a fault in one upload costs, given the other copies among the paths.

use super::objects::Audited;
use crate::base::{Offset, OffsetSet, Offsets};
use crate::engine::finding::{Finding, Impact, words};
use crate::format::{EpochHistory, FileKind};

#[derive(Default)]
pub(super) struct Held {
    /// The offsets of the local logs, and of the uploads that have no fault.
    sound: OffsetSet,
    /// Those, and the offsets that a faulty upload still has intact.
    readable: OffsetSet,
}

impl Held {
    pub(super) fn by(uploads: &[Audited<'_>], lineage: &EpochHistory) -> Self {
        let mut held = Held::default();
        for it in uploads {
            let Some(last) = it.upload.end_within(lineage) else { continue };
            let offsets = it.upload.upload.start..=last;
            if it.faults.is_empty() {
                held.add_sound([offsets]);
            } else if it.unread.is_none() && !it.may_be_unfinished {
                intact_parts(it, &offsets).into_iter().for_each(|part| held.readable.insert(part));
            }
        }
        held
    }

    pub(super) fn add_sound(&mut self, ranges: impl IntoIterator<Item = Offsets>) {
        for offsets in ranges {
            self.sound.insert(offsets.clone());
            self.readable.insert(offsets);
        }
    }

    pub(super) fn has_a_sound_copy_of(&self, offset: Offset) -> bool {
        self.sound.overlaps(&(offset..=offset))
    }

    /// Lowers `finding` to a warning if other copies hold all its offsets. If they hold some of the records
    /// that it hides, there is a finding for each range that is lost.
    pub(super) fn weigh(&self, mut finding: Finding) -> Vec<Finding> {
        let Some(offsets) = finding.offsets() else { return vec![finding] };
        let hides_records = finding.problem.hides_records;
        let lost = if hides_records { &self.readable } else { &self.sound }.outside(&offsets);
        if lost.is_empty() {
            finding.problem.hides_records = false;
            finding.add_remark("another copy among the paths holds these offsets");
            return vec![finding.at_most(Impact::Tolerable)];
        }
        if !hides_records || lost == [offsets] {
            return vec![finding];
        }
        let narrowed = |lost: Offsets| {
            let remark =
                format!("of these, {} in no other copy among the paths", words::offsets_are(&lost));
            finding.clone().with_offsets(lost, finding.offsets_are_exact()).with_remark(remark)
        };
        lost.into_iter().map(narrowed).collect()
    }
}

/// The parts of `offsets` that no fault in the upload's batches can touch.
fn intact_parts(audited: &Audited<'_>, offsets: &Offsets) -> Vec<Offsets> {
    let Some(log) = audited.upload.file(FileKind::Log) else { return Vec::new() };
    let mut touched = OffsetSet::default();
    for fault in
        audited.faults.iter().filter(|it| it.problem.hides_records || it.path() == log.path())
    {
        match fault.offsets() {
            Some(offsets) if fault.offsets_are_exact() => touched.insert(offsets),
            _ => return Vec::new(),
        }
    }
    touched.outside(offsets)
}
