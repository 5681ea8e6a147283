//! `__remote_log_metadata` (Kafka's `RemoteLogMetadataSerde`).

use crate::format::internal::layout::*;

#[rustfmt::skip]
pub(crate) const RECORDS: &[RecordLayout] = &[
    record(0, "RemoteLogSegmentMetadataRecord", &segment(SEGMENT_ID)),
    record(1, "RemoteLogSegmentMetadataUpdateRecord", &[
        SEGMENT_ID, int32("brokerId"), int64("eventTimestampMs"),
        bytes("customMetadata").nullable(), int8("remoteLogSegmentState"),
    ]),
    record(2, "RemotePartitionDeleteMetadataRecord", &[
        PARTITION, int32("brokerId"), int64("eventTimestampMs"), int8("remotePartitionDeleteState"),
    ]),
    record(3, "RemoteLogSegmentMetadataSnapshotRecord", &segment(uuid("segmentId"))),
];

const PARTITION: FieldLayout =
    nested("topicIdPartition", &[string("name"), uuid("id"), int32("partition")]);
const SEGMENT_ID: FieldLayout = nested("remoteLogSegmentId", &[PARTITION, uuid("id")]);
const EPOCH: Fields = &[int32("leaderEpoch"), int64("offset")];

#[rustfmt::skip]
const fn segment(id: FieldLayout) -> [FieldLayout; 11] {
    [
        id, int64("startOffset"), int64("endOffset"), int32("brokerId"),
        int64("maxTimestampMs"), int64("eventTimestampMs"), list("segmentLeaderEpochs", EPOCH),
        int32("segmentSizeInBytes"), bytes("customMetadata").nullable(),
        int8("remoteLogSegmentState"), boolean("txnIndexEmpty").tag(0),
    ]
}
