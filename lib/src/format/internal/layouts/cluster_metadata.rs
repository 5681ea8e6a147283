//! `__cluster_metadata` and its snapshots (Kafka's `MetadataRecordType`).

use crate::format::internal::layout::*;

#[rustfmt::skip]
pub(crate) const RECORDS: &[RecordLayout] = &[
    record(0, "RegisterBrokerRecord", &[
        int32("brokerId"), boolean("isMigratingZkBroker").since(2), uuid("incarnationId"),
        int64("brokerEpoch"), ENDPOINTS, FEATURES, string("rack").nullable(),
        boolean("fenced"), boolean("inControlledShutdown").since(1),
        uuid("logDirs").array().since(3).tag(0),
        uuid("cordonedLogDirs").array().since(4).tag(1).or_null(),
    ]).up_to(4),
    record(1, "UnregisterBrokerRecord", &[int32("brokerId"), int64("brokerEpoch")]),
    record(2, "TopicRecord", &[string("name"), uuid("topicId")]),
    record(3, "PartitionRecord", &[
        int32("partitionId"), uuid("topicId"), int32("replicas").array(), int32("isr").array(),
        int32("removingReplicas").array(), int32("addingReplicas").array(),
        int32("leader"), int8("leaderRecoveryState").tag(0),
        int32("leaderEpoch"), int32("partitionEpoch"), uuid("directories").array().since(1),
        int32("eligibleLeaderReplicas").array().since(2).tag(1).or_null(),
        int32("lastKnownElr").array().since(2).tag(2).or_null(),
    ]).up_to(2),
    record(4, "ConfigRecord", &[
        int8("resourceType"), string("resourceName"), string("name"),
        string("value").nullable().config_named_by("name"),
    ]),
    record(5, "PartitionChangeRecord", &[
        int32("partitionId"), uuid("topicId"),
        int32("isr").array().tag(0).or_null(),
        int32("leader").tag(1).or(-2),
        int32("replicas").array().tag(2).or_null(),
        int32("removingReplicas").array().tag(3).or_null(),
        int32("addingReplicas").array().tag(4).or_null(),
        int8("leaderRecoveryState").tag(5).or(-1),
        uuid("directories").array().since(1).tag(8).or_null(),
        int32("eligibleLeaderReplicas").array().since(2).tag(6).or_null(),
        int32("lastKnownElr").array().since(2).tag(7).or_null(),
    ]).up_to(2),
    record(7, "FenceBrokerRecord", &[int32("id"), int64("epoch")]),
    record(8, "UnfenceBrokerRecord", &[int32("id"), int64("epoch")]),
    record(9, "RemoveTopicRecord", &[uuid("topicId")]),
    record(10, "DelegationTokenRecord", &[
        string("owner"), string("requester"), string("renewers").array(),
        int64("issueTimestamp"), int64("maxTimestamp"), int64("expirationTimestamp"),
        string("tokenId").secret(),
    ]),
    record(11, "UserScramCredentialRecord", &[
        string("name"), int8("mechanism"),
        bytes("salt").secret(), bytes("storedKey").secret(), bytes("serverKey").secret(),
        int32("iterations"),
    ]),
    record(12, "FeatureLevelRecord", &[string("name"), int16("featureLevel")]),
    record(14, "ClientQuotaRecord", &[
        list("entity", &[string("entityType"), string("entityName").nullable()]),
        string("key"), float64("value"), boolean("remove"),
    ]),
    record(15, "ProducerIdsRecord", &[
        int32("brokerId"), int64("brokerEpoch"), int64("nextProducerId"),
    ]),
    record(17, "BrokerRegistrationChangeRecord", &[
        int32("brokerId"), int64("brokerEpoch"),
        int8("fenced").tag(0), int8("inControlledShutdown").since(1).tag(1),
        uuid("logDirs").array().since(2).tag(2),
        uuid("cordonedLogDirs").array().since(3).tag(3).or_null(),
    ]).up_to(3),
    record(18, "AccessControlEntryRecord", &[
        uuid("id"), int8("resourceType"), string("resourceName"), int8("patternType"),
        string("principal"), string("host"), int8("operation"), int8("permissionType"),
    ]),
    record(19, "RemoveAccessControlEntryRecord", &[uuid("id")]),
    record(20, "NoOpRecord", &[]),
    record(21, "ZkMigrationStateRecord", &[int8("zkMigrationState")]),
    record(22, "RemoveUserScramCredentialRecord", &[string("name"), int8("mechanism")]),
    record(23, "BeginTransactionRecord", &[string("name").tag(0).or_null()]),
    record(24, "EndTransactionRecord", &[]),
    record(25, "AbortTransactionRecord", &[string("reason").tag(0).or_null()]),
    record(26, "RemoveDelegationTokenRecord", &[string("tokenId").secret()]),
    record(27, "RegisterControllerRecord", &[
        int32("controllerId"), uuid("incarnationId"), boolean("zkMigrationReady"),
        ENDPOINTS, FEATURES,
    ]),
    record(28, "ClearElrRecord", &[string("topicName")]),
    record(29, "UnregisterControllerRecord", &[int32("controllerId")]),
];

const ENDPOINTS: FieldLayout =
    list("endPoints", &[string("name"), string("host"), uint16("port"), int16("securityProtocol")]);
const FEATURES: FieldLayout =
    list("features", &[string("name"), int16("minSupportedVersion"), int16("maxSupportedVersion")]);
