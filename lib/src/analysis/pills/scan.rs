//! Reads every record of a topic, in parallel.

use std::ops::ControlFlow;

use super::anomalies::{Obstacle, Trail};
use super::examine::Examiner;
use super::topic_scan::Study;
use super::topics::Replica;
use crate::engine::finding::faults;
use crate::engine::run::sweep::sweep;
use crate::engine::run::{Event, FileScan, Step, Sweeper};
use crate::format::Decompressor;
use crate::io::Entry;

enum End {
    OfReplica,
    OfPartition,
}

struct Scan<'a>(std::marker::PhantomData<Examiner<'a>>);

impl<'a> Sweeper for Scan<'a> {
    type Task = End;
    type Outcome = End;
    type Context = Examiner<'a>;
    type Chunk = Trail;

    const CHUNK_BYTES: u64 = 2 << 20;

    fn perform(&self, end: End) -> End {
        end
    }

    fn new_chunk(&self) -> Trail {
        Trail::default()
    }

    fn faults_kept(trail: &Trail) -> usize {
        trail.obstacles.len()
    }

    fn visit(
        &self,
        examiner: &Examiner<'a>,
        trail: &mut Trail,
        entry: Entry<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()> {
        examiner.entry(trail, entry, decompressor);
        ControlFlow::Continue(())
    }
}

/// Hands `deliver` the replicas of each partition in turn, with the trail of each.
pub(super) fn partitions(
    study: &Study<'_>,
    mut deliver: impl FnMut(&[Replica<'_>], Vec<Trail>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let end = |task| Step::Task { task, bytes: 0 };
    let steps = study.topic.partitions.iter().flat_map(|replicas| {
        let steps = replicas.iter().flat_map(|replica| {
            let wanted = replica.segments.iter().filter(|placed| placed.is_wanted);
            let scans = wanted.map(|placed| {
                FileScan::whole(&placed.site.file, study.examiner(placed, replica.log_start))
            });
            scans.map(Step::Scan).chain([end(End::OfReplica)])
        });
        steps.chain([end(End::OfPartition)])
    });

    let mut partitions = study.topic.partitions.iter();
    let (mut trail, mut trails) = (Trail::default(), Vec::new());
    sweep(&Scan(std::marker::PhantomData), &study.settings.resources, steps, |event| {
        match event {
            Event::Chunk(chunk) => trail.append(chunk),
            Event::Failed(_, error) => trail.obstacles.push(Obstacle {
                finding: faults::unreadable(&error),
                next_good_offset: None,
                producer_id: None,
            }),
            Event::Outcome(End::OfReplica) => trails.push(std::mem::take(&mut trail)),
            Event::Outcome(End::OfPartition) => {
                deliver(partitions.next().map_or(&[], Vec::as_slice), std::mem::take(&mut trails))?;
            }
        }
        ControlFlow::Continue(())
    })
}
