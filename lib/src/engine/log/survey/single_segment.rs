//! The survey of one segment, with nothing of its partition around it.

use std::ops::ControlFlow;

use super::batch::Depth;
use super::gather::{SegmentFiles, SegmentSurvey};
use super::segment::{SegmentFacts, SegmentRole};
use super::surveyor::Surveyor;
use super::transactions::TransactionTracker;
use crate::engine::run::sweep::sweep;
use crate::engine::run::{Event, FileScan, Resources, SweepStep};
use crate::io::Segment;

/// Verifies `segment`, and holds the indexes that it names against it.
pub(crate) fn survey_alone(segment: Segment, depth: Depth, resources: &Resources) -> SegmentFacts {
    let scan = SweepStep::Scan(FileScan::whole(&segment.log, ()));
    let subject =
        SegmentFiles { segment, role: SegmentRole::Alone, snapshots: Vec::new(), is_scanned: true };
    let mut survey = SegmentSurvey::load(subject, Default::default());
    let flow = sweep(&Surveyor::<()>::new(depth), resources, std::iter::once(scan), |event| {
        match event {
            Event::Chunk((items, ())) => survey.take_in(items, &mut TransactionTracker::default()),
            Event::Failed(error) => survey.fail(error),
            Event::Outcome(_) => {}
        }
        ControlFlow::Continue(())
    });
    let mut facts = survey.finish();
    facts.is_scanned = flow.is_continue();
    facts
}
