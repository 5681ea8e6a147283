//! Reads every record of a topic, in parallel.

use std::ops::ControlFlow;

use super::anomalies::{Anomalies, BadBytes};
use super::examine::Examiner;
use super::topic_scan::TopicScan;
use super::topics::TopicCopy;
use crate::engine::finding::faults;
use crate::engine::run::sweep::sweep;
use crate::engine::run::{Event, FileScan, SweepStep, Sweeper};
use crate::format::Decompressor;
use crate::io::Entry;

enum End {
    OfReplica,
    OfPartition,
}

struct RecordScan<'a>(std::marker::PhantomData<Examiner<'a>>);

impl<'a> Sweeper for RecordScan<'a> {
    type Task = End;
    type Outcome = End;
    type Context = Examiner<'a>;
    type Chunk = Anomalies;

    const CHUNK_BYTES: u64 = 2 << 20;

    fn perform(&self, end: End) -> End {
        end
    }

    fn new_chunk(&self) -> Anomalies {
        Anomalies::default()
    }

    fn faults_kept(anomalies: &Anomalies) -> usize {
        anomalies.obstacles.len()
    }

    fn visit(
        &self,
        examiner: &Examiner<'a>,
        anomalies: &mut Anomalies,
        entry: Entry<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()> {
        examiner.entry(anomalies, entry, decompressor);
        ControlFlow::Continue(())
    }
}

/// Hands `deliver` the replicas of each partition in turn, with the anomalies of each.
pub(super) fn partitions(
    study: &TopicScan<'_>,
    mut deliver: impl FnMut(&[TopicCopy<'_>], Vec<Anomalies>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let end = |task| SweepStep::Task { task, bytes: 0 };
    let steps = study.topic.partitions.iter().flat_map(|replicas| {
        let steps = replicas.iter().flat_map(|replica| {
            let wanted = replica.segments.iter().filter(|placed| placed.is_wanted);
            let scans = wanted.map(|placed| {
                FileScan::whole(&placed.site.file, study.examiner(placed, replica.log_start))
            });
            scans.map(SweepStep::Scan).chain([end(End::OfReplica)])
        });
        steps.chain([end(End::OfPartition)])
    });

    let mut partitions = study.topic.partitions.iter();
    let (mut anomalies, mut per_copy) = (Anomalies::default(), Vec::new());
    sweep(&RecordScan(std::marker::PhantomData), &study.settings.resources, steps, |event| {
        match event {
            Event::Chunk(chunk) => anomalies.append(chunk),
            Event::Failed(_, error) => anomalies.obstacles.push(BadBytes {
                finding: faults::unreadable(&error),
                next_good_offset: None,
                producer_id: None,
            }),
            Event::Outcome(End::OfReplica) => per_copy.push(std::mem::take(&mut anomalies)),
            Event::Outcome(End::OfPartition) => {
                deliver(
                    partitions.next().map_or(&[], Vec::as_slice),
                    std::mem::take(&mut per_copy),
                )?;
            }
        }
        ControlFlow::Continue(())
    })
}
