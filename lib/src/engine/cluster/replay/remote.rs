//! The remote segments of each tiered partition (Kafka's `RemoteLogMetadataCache`).

use std::collections::{BTreeMap, HashMap};

use super::cluster::Cluster;
use super::fields::{int, structs, uuid};
use super::source::replay_best;
use crate::base::Uuid;
use crate::engine::log::{RemoteLog, RemoteSegment};
use crate::format::{EpochEntry, EpochHistory, InternalTopic, Record, Struct};

const COPY_FINISHED: i8 = 1;
const DELETE_STARTED: i8 = 2;

/// By topic id and partition number.
type PartitionId = (Uuid, i32);

/// All records about one partition go to one partition of the topic. So a partition is here with
/// all its segments, or not at all.
pub(crate) type RemoteLogs = HashMap<PartitionId, RemoteLog>;

#[derive(Default)]
struct Uploads {
    /// By segment id, each with whether its copy has finished.
    segments: BTreeMap<Uuid, (RemoteSegment, bool)>,
    log: RemoteLog,
}

pub(crate) fn load(cluster: &Cluster<'_>) -> RemoteLogs {
    let mut logs = RemoteLogs::new();
    for copies in cluster.copies(InternalTopic::RemoteLogMetadata).into_values() {
        let replayed = replay_best(&copies, |log, reader| {
            let mut partitions = HashMap::new();
            reader.read_log(log, |_, record| apply(&mut partitions, record));
            partitions
        });
        let Some((partitions, source)) = replayed else { continue };
        if source.is_complete() {
            logs.extend(partitions.into_iter().map(|(id, uploads)| (id, uploads.finish())));
        }
    }
    logs
}

fn apply(partitions: &mut HashMap<PartitionId, Uploads>, record: &Record<'_>) -> Option<()> {
    let decoded = InternalTopic::RemoteLogMetadata.decode(record).ok()?;
    let data = decoded.value()?.data()?;
    // The other records are about a whole partition, and no broker writes them.
    let Some(segment_id) = data.get("remoteLogSegmentId") else { return Some(()) };
    let segment_id = segment_id.as_struct()?;
    let partition = segment_id.get("topicIdPartition")?.as_struct()?;
    let uploads = partitions.entry((uuid(partition, "id")?, int(partition, "partition")?));
    let (uploads, id) = (uploads.or_default(), uuid(segment_id, "id")?);
    if let Some(segment) = read_segment(data) {
        uploads.segments.entry(id).or_insert((segment, false));
    }
    uploads.change(id, int(data, "remoteLogSegmentState")?);
    Some(())
}

/// `None` for an update, which holds only the new state.
fn read_segment(data: &Struct<'_>) -> Option<RemoteSegment> {
    let offsets = int(data, "startOffset")?..=int(data, "endOffset")?;
    let row = |row| {
        Some(EpochEntry { epoch: int(row, "leaderEpoch")?, start_offset: int(row, "offset")? })
    };
    let rows: Vec<_> = structs(data, "segmentLeaderEpochs").map(row).collect::<Option<_>>()?;
    Some(RemoteSegment { offsets, epochs: EpochHistory::new(&rows) })
}

impl Uploads {
    fn change(&mut self, id: Uuid, state: i8) {
        if state >= DELETE_STARTED {
            if let Some((segment, true)) = self.segments.remove(&id) {
                self.log.deleted_up_to = self.log.deleted_up_to.max(Some(*segment.offsets.end()));
            }
        } else if let Some((_, is_finished)) = self.segments.get_mut(&id) {
            *is_finished |= state == COPY_FINISHED;
        }
    }

    fn finish(self) -> RemoteLog {
        let finished = self.segments.into_values().filter(|&(_, is_finished)| is_finished);
        RemoteLog { live: finished.map(|(segment, _)| segment).collect(), ..self.log }
    }
}
