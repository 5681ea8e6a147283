//! Reads every record of a topic, in parallel.

use std::marker::PhantomData;
use std::ops::ControlFlow;

use super::anomalies::Anomalies;
use super::bad_bytes::BadBytes;
use super::examine::Examiner;
use super::topic_scan::TopicScan;
use super::topics::TopicCopy;
use crate::base::DecodeError;
use crate::engine::log::{BatchReader, LogFiles, LogRead, PassEvent, PassStep, read_logs};
use crate::format::{Batch, Decompressor};

struct RecordScan<'a>(PhantomData<Examiner<'a>>);

impl<'a> BatchReader for RecordScan<'a> {
    type Context = Examiner<'a>;
    type Gathered = Anomalies;

    const CHUNK_BYTES: u64 = 2 << 20;

    #[inline]
    fn read(
        &self,
        examiner: &Examiner<'a>,
        anomalies: &mut Anomalies,
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
    ) -> Result<(), DecodeError> {
        examiner.batch(anomalies, batch, decompressor)
    }
}

/// Hands `deliver` the copies of each partition in turn, with the anomalies of each.
pub(super) fn partitions(
    scan: &TopicScan<'_>,
    mut deliver: impl FnMut(&[TopicCopy], Vec<Anomalies>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    // A mark follows each copy.
    let steps = scan.topic.partitions.iter().flatten().flat_map(|copy| {
        let examiner = |index: usize| scan.examiner(&copy.log.segments[index].log, copy.log_start);
        [PassStep::Log(LogRead::whole(&copy.log, examiner)), PassStep::Mark(())]
    });

    let mut partitions = &scan.topic.partitions[..];
    let (mut anomalies, mut per_copy) = (Anomalies::default(), Vec::new());
    let config_of = |_: &LogFiles| scan.topic.config;
    read_logs(&RecordScan(PhantomData), steps, &config_of, &scan.settings.resources, |event| {
        match event {
            PassEvent::Segment => {}
            PassEvent::Gathered(later, bytes) => anomalies.append(Anomalies { bytes, ..later }),
            PassEvent::Fault(log, fault) => {
                let log_start = partitions[0][per_copy.len()].log_start;
                anomalies.log_faults.extend(BadBytes::of(log, *fault, log_start));
            }
            PassEvent::Mark(()) => {
                per_copy.push(std::mem::take(&mut anomalies));
                if per_copy.len() == partitions[0].len() {
                    deliver(&partitions[0], std::mem::take(&mut per_copy))?;
                    partitions = &partitions[1..];
                }
            }
        }
        ControlFlow::Continue(())
    })
}
