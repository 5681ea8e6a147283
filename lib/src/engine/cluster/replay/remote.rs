//! The remote segments of each tiered partition (Kafka's `RemoteLogMetadataCache`).

use std::collections::{BTreeMap, HashMap};

use super::cluster::Cluster;
use super::coordinators::current_copies;
use super::fields::{int, structs, uuid};
use super::metadata::Metadata;
use super::source::replay_best;
use crate::base::Uuid;
use crate::engine::log::RemoteLog;
use crate::format::tier::RemoteSegment;
use crate::format::{EpochEntry, EpochHistory, InternalTopic, Record, Struct};

const COPY_FINISHED: i8 = 1;
const DELETE_STARTED: i8 = 2;
const DELETE_FINISHED: i8 = 3;

/// By topic id and partition number.
type PartitionId = (Uuid, i32);

/// The remote segments of each tiered partition. All records about one go to the same partition of
/// `__remote_log_metadata`, so it is here with all its segments, or not at all.
#[derive(Default)]
pub(crate) struct RemoteLogs {
    pub(crate) by_partition: HashMap<PartitionId, RemoteLog>,
    /// How many partitions of the topic were replayed whole.
    pub(crate) replayed: usize,
}

#[derive(Default)]
struct Uploads {
    /// By segment id, each with whether its copy has finished.
    segments: BTreeMap<Uuid, (RemoteSegment, bool)>,
    log: RemoteLog,
}

pub(crate) fn load(cluster: &Cluster<'_>, metadata: Option<&Metadata>) -> RemoteLogs {
    let mut logs = RemoteLogs::default();
    for copies in current_copies(cluster, metadata, InternalTopic::RemoteLogMetadata).into_values()
    {
        let replayed = replay_best(&copies, |log, reader| {
            let mut partitions = HashMap::new();
            reader.read_log(log, |_, record| apply(&mut partitions, record));
            partitions
        });
        let Some((partitions, source)) = replayed else { continue };
        if source.is_complete() {
            logs.replayed += 1;
            logs.by_partition
                .extend(partitions.into_iter().map(|(id, uploads)| (id, uploads.finish())));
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
    if let Some(segment) = read_segment(id, data) {
        uploads.log.last_start = uploads.log.last_start.max(Some(*segment.offsets.start()));
        uploads.segments.entry(id).or_insert((segment, false));
    }
    uploads.change(id, int(data, "remoteLogSegmentState")?);
    Some(())
}

/// `None` for an update, which holds only the new state.
fn read_segment(id: Uuid, data: &Struct<'_>) -> Option<RemoteSegment> {
    let offsets = int(data, "startOffset")?..=int(data, "endOffset")?;
    let row = |row| {
        Some(EpochEntry { epoch: int(row, "leaderEpoch")?, start_offset: int(row, "offset")? })
    };
    let rows: Vec<_> = structs(data, "segmentLeaderEpochs").map(row).collect::<Option<_>>()?;
    let (max_timestamp, bytes) = (int(data, "maxTimestampMs")?, int(data, "segmentSizeInBytes")?);
    Some(RemoteSegment { id, offsets, epochs: EpochHistory::new(&rows), max_timestamp, bytes })
}

impl Uploads {
    fn change(&mut self, id: Uuid, state: i8) {
        match state {
            COPY_FINISHED | DELETE_FINISHED => self.log.unfinished.remove(&id),
            _ => self.log.unfinished.insert(id),
        };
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
