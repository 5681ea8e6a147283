//! The values of control records (Kafka's `EndTransactionMarker` and `ControlRecordUtils`).

use crate::format::internal::layout::*;

#[rustfmt::skip]
pub(crate) const RECORDS: &[RecordLayout] = &[
    record(0, "AbortMarker", &[int32("coordinatorEpoch")]).never_flexible(),
    record(1, "CommitMarker", &[int32("coordinatorEpoch")]).never_flexible(),
    record(2, "LeaderChange", &[
        VERSION, int32("leaderId"), list("voters", VOTER), list("grantingVoters", VOTER),
    ]).up_to(1),
    record(3, "SnapshotHeader", &[VERSION, int64("lastContainedLogTimestamp")]),
    record(4, "SnapshotFooter", &[VERSION]),
    record(5, "KRaftVersion", &[VERSION, int16("kRaftVersion")]),
    record(6, "KRaftVoters", &[
        VERSION,
        list("voters", &[
            int32("voterId"), uuid("voterDirectoryId"),
            list("endpoints", &[string("name"), string("host"), uint16("port")]),
            nested("kRaftVersionFeature", &[
                int16("minSupportedVersion"), int16("maxSupportedVersion"),
            ]),
        ]),
    ]),
];

/// A marker's version stands before its fields. KRaft's records count it among them.
pub(crate) const VERSION: FieldLayout = int16("version");
const VOTER: Fields = &[int32("voterId"), uuid("voterDirectoryId").since(1)];
