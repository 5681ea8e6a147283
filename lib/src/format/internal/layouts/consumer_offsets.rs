//! `__consumer_offsets` (Kafka's `GroupCoordinatorRecordSerde` and `ConsumerProtocol`).

use crate::format::internal::layout::*;

#[rustfmt::skip]
pub(crate) const RECORDS: &[RecordLayout] = &[
    keyed(0, "LegacyOffsetCommit", COMMIT_KEY, &[
        int64("offset"), string("metadata"), int64("commitTimestamp"),
    ]).never_flexible(),
    keyed(1, "OffsetCommit", COMMIT_KEY, &[
        int64("offset"), int32("leaderEpoch").since(3), string("metadata"),
        int64("commitTimestamp"), int64("expireTimestamp").only_in(1),
        uuid("topicId").since(4).tag(0),
    ]).up_to(4).flexible_since(4),
    keyed(2, "GroupMetadata", &[string("group")], &[
        string("protocolType"), int32("generation"), string("protocol").nullable(),
        string("leader").nullable(), int64("currentStateTimestamp").since(2),
        list("members", &[
            string("memberId"), string("groupInstanceId").since(3).nullable(),
            string("clientId"), string("clientHost"),
            int32("rebalanceTimeout").since(1), int32("sessionTimeout"),
            bytes("subscription").consumer_protocol(SUBSCRIPTION),
            bytes("assignment").consumer_protocol(ASSIGNMENT),
        ]),
    ]).up_to(4).flexible_since(4),

    keyed(3, "ConsumerGroupMetadata", GROUP_KEY, &[int32("epoch"), int64("metadataHash").tag(0)]),
    keyed(4, "ConsumerGroupPartitionMetadata", GROUP_KEY, &[
        list("topics", &[
            uuid("topicId"), string("topicName"), int32("numPartitions"),
            list("partitionMetadata", &[int32("partition"), string("racks").array()]),
        ]),
    ]),
    keyed(5, "ConsumerGroupMemberMetadata", MEMBER_KEY, &[
        string("instanceId").nullable(), string("rackId").nullable(),
        string("clientId"), string("clientHost"),
        string("subscribedTopicNames").array(), string("subscribedTopicRegex").nullable(),
        int32("rebalanceTimeoutMs"), string("serverAssignor").nullable(),
        nested("classicMemberMetadata", &[
            int32("sessionTimeoutMs"),
            list("supportedProtocols", &[string("name"), bytes("metadata")]),
        ]).nullable().tag(0),
    ]),
    keyed(6, "ConsumerGroupTargetAssignmentMetadata", GROUP_KEY, TARGET_ASSIGNMENT),
    keyed(7, "ConsumerGroupTargetAssignmentMember", MEMBER_KEY, &[
        list("topicPartitions", PARTITIONS_BY_ID),
    ]),
    keyed(8, "ConsumerGroupCurrentMemberAssignment", MEMBER_KEY, &[
        int32("memberEpoch"), int32("previousMemberEpoch"), int8("state"),
        list("assignedPartitions", PARTITIONS_WITH_EPOCHS),
        list("partitionsPendingRevocation", PARTITIONS_WITH_EPOCHS),
    ]),
    keyed(16, "ConsumerGroupRegularExpression", REGEX_KEY, &[
        string("topics").array(), int64("version"), int64("timestamp"),
    ]),

    keyed(10, "ShareGroupMemberMetadata", MEMBER_KEY, &[
        string("rackId").nullable(), string("clientId"), string("clientHost"),
        string("subscribedTopicNames").array(),
    ]),
    keyed(11, "ShareGroupMetadata", GROUP_KEY, &[int32("epoch"), int64("metadataHash")]),
    keyed(12, "ShareGroupTargetAssignmentMetadata", GROUP_KEY, TARGET_ASSIGNMENT),
    keyed(13, "ShareGroupTargetAssignmentMember", MEMBER_KEY, &[
        list("topicPartitions", PARTITIONS_BY_ID),
    ]),
    keyed(14, "ShareGroupCurrentMemberAssignment", MEMBER_KEY, &[
        int32("memberEpoch"), int32("previousMemberEpoch"), int8("state"),
        list("assignedPartitions", PARTITIONS_BY_ID),
    ]),
    keyed(15, "ShareGroupStatePartitionMetadata", GROUP_KEY, &[
        list("initializingTopics", SHARED_TOPIC), list("initializedTopics", SHARED_TOPIC),
        list("deletingTopics", &[uuid("topicId"), string("topicName")]),
    ]),

    keyed(17, "StreamsGroupMetadata", GROUP_KEY, &[
        int32("epoch"), int64("metadataHash"), int32("validatedTopologyEpoch").tag(0).or(-1),
        list("lastAssignmentConfigs", CONFIG).nullable().tag(1),
        int32("storedDescriptionTopologyEpoch").tag(2).or(-1),
        int32("failedDescriptionTopologyEpoch").tag(3).or(-1),
    ]),
    keyed(19, "StreamsGroupMemberMetadata", MEMBER_KEY, &[
        string("instanceId").nullable(), string("rackId").nullable(),
        string("clientId"), string("clientHost"),
        int32("rebalanceTimeoutMs"), int32("topologyEpoch"), string("processId"),
        nested("userEndpoint", &[string("host"), uint16("port")]).nullable(),
        list("clientTags", CONFIG),
    ]),
    keyed(20, "StreamsGroupTargetAssignmentMetadata", GROUP_KEY, TARGET_ASSIGNMENT),
    keyed(21, "StreamsGroupTargetAssignmentMember", MEMBER_KEY, &[
        list("activeTasks", TASKS), list("standbyTasks", TASKS), list("warmupTasks", TASKS),
    ]),
    keyed(22, "StreamsGroupCurrentMemberAssignment", MEMBER_KEY, &[
        int32("memberEpoch"), int32("previousMemberEpoch"), int8("state"),
        list("activeTasks", TASKS_WITH_EPOCHS),
        list("standbyTasks", TASKS_WITH_EPOCHS),
        list("warmupTasks", TASKS_WITH_EPOCHS),
        list("activeTasksPendingRevocation", TASKS_WITH_EPOCHS),
        list("standbyTasksPendingRevocation", TASKS_WITH_EPOCHS),
        list("warmupTasksPendingRevocation", TASKS_WITH_EPOCHS),
    ]),
    keyed(23, "StreamsGroupTopology", GROUP_KEY, &[
        int32("epoch"),
        list("subtopologies", &[
            string("subtopologyId"),
            string("sourceTopics").array(), string("sourceTopicRegex").array(),
            list("stateChangelogTopics", STREAMS_TOPIC),
            string("repartitionSinkTopics").array(),
            list("repartitionSourceTopics", STREAMS_TOPIC),
            list("copartitionGroups", &[
                int16("sourceTopics").array(), int16("sourceTopicRegex").array(),
                int16("repartitionSourceTopics").array(),
            ]),
        ]),
    ]),
];

const COMMIT_KEY: Fields = &[string("group"), string("topic"), int32("partition")];
const GROUP_KEY: Fields = &[string("groupId")];
const REGEX_KEY: Fields = &[string("groupId"), string("regularExpression")];
const MEMBER_KEY: Fields = &[string("groupId"), string("memberId")];

pub(crate) const NEWEST_CONSUMER_PROTOCOL: i16 = 3;
const SUBSCRIPTION: Fields = &[
    string("topics").array(),
    bytes("userData").nullable(),
    list("ownedPartitions", PARTITIONS_BY_NAME).since(1),
    int32("generationId").since(2),
    string("rackId").since(3).nullable(),
];
const ASSIGNMENT: Fields =
    &[list("assignedPartitions", PARTITIONS_BY_NAME), bytes("userData").nullable()];

const PARTITIONS: FieldLayout = int32("partitions").array();
const EPOCHS: FieldLayout = int32("assignmentEpochs").array().nullable().tag(0);
const PARTITIONS_BY_NAME: Fields = &[string("topic"), PARTITIONS];
const PARTITIONS_BY_ID: Fields = &[uuid("topicId"), PARTITIONS];
const PARTITIONS_WITH_EPOCHS: Fields = &[uuid("topicId"), PARTITIONS, EPOCHS];
const TARGET_ASSIGNMENT: Fields = &[int32("assignmentEpoch"), int64("assignmentTimestamp").tag(0)];
const SHARED_TOPIC: Fields = &[uuid("topicId"), string("topicName"), PARTITIONS];

const TASKS: Fields = &[string("subtopologyId"), PARTITIONS];
const TASKS_WITH_EPOCHS: Fields = &[string("subtopologyId"), PARTITIONS, EPOCHS];
const CONFIG: Fields = &[string("key"), string("value").config_named_by("key")];
const STREAMS_TOPIC: Fields = &[
    string("name"),
    int32("partitions"),
    int16("replicationFactor"),
    list("topicConfigs", CONFIG),
];
