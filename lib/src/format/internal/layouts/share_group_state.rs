//! `__share_group_state` (Kafka's `ShareCoordinatorRecordSerde`).

use crate::format::internal::layout::*;

#[rustfmt::skip]
pub(crate) const RECORDS: &[RecordLayout] = &[
    keyed(0, "ShareSnapshot", KEY, &[
        int32("snapshotEpoch"), int32("stateEpoch"), int32("leaderEpoch"), int64("startOffset"),
        COMPLETE_COUNT, int64("createTimestamp"), int64("writeTimestamp"), BATCHES,
    ]),
    keyed(1, "ShareUpdate", KEY, &[
        int32("snapshotEpoch"), int32("leaderEpoch"), int64("startOffset"), COMPLETE_COUNT, BATCHES,
    ]),
];

const KEY: Fields = &[string("groupId"), uuid("topicId"), int32("partition")];
const COMPLETE_COUNT: FieldLayout = int32("deliveryCompleteCount").tag(0).or(-1);
const BATCHES: FieldLayout = list(
    "stateBatches",
    &[int64("firstOffset"), int64("lastOffset"), int8("deliveryState"), int16("deliveryCount")],
);
