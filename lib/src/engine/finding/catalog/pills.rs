//! Records that are sound on disk, and that a consumer may not survive.

use super::NONE;

const SERVES: &str = "It stores and serves the record like any other.";
const SKIP: &str = "Fix the producer. Make the consumer skip these records, or move a group that \
    stands at them to the next good offset.";
const ON_PURPOSE: &str = "The topic's consumers expect several formats. `Pills::expect_values` says \
    which one to test for.";

catalog! {
    PILL_MALFORMED_JSON = "pill-malformed-json", Proven, Operation, "a key or value is not JSON" {
        meaning: "The topic holds JSON, and this is cut short, malformed or something else.",
        broker: SERVES,
        harmless: ON_PURPOSE,
        next: SKIP,
    }
    PILL_INVALID_UTF8 = "pill-invalid-utf8", Proven, Operation, "text is not UTF-8" {
        meaning: "The topic holds text, or the schema says that this field does, and the bytes are in \
            another encoding or are no text at all.",
        broker: SERVES,
        harmless: "Java's StringDeserializer replaces such bytes and goes on. Strict decoders fail.",
        next: SKIP,
    }
    PILL_WRONG_MAGIC = "pill-wrong-magic", Proven, Operation, "the schema framing is wrong or missing" {
        meaning: "The topic's records name their schema, in a header or after a magic byte, and this \
            one does not. Confluent's deserializers fail with \"Unknown magic byte!\".",
        broker: SERVES,
        harmless: ON_PURPOSE,
        next: SKIP,
    }
    PILL_EMPTY = "pill-empty", Proven, Operation, "a key or value is empty" {
        meaning: "It has no bytes, and the topic's format needs some. A null would be a tombstone.",
        broker: SERVES,
        harmless: "The consumer's deserializer takes no bytes for a null.",
        next: SKIP,
    }
    PILL_WRONG_WIDTH = "pill-wrong-width", Proven, Operation, "a number or UUID has the wrong length" {
        meaning: "The topic holds numbers or UUIDs of one width, and Kafka's deserializers for them \
            refuse any other.",
        broker: SERVES,
        harmless: ON_PURPOSE,
        next: SKIP,
    }
    PILL_UNKNOWN_SCHEMA = "pill-unknown-schema", Proven, Operation, "a record names a schema that does not exist" {
        meaning: "The registry's topic has no schema of this id. The producer may have used another \
            registry.",
        broker: SERVES,
        harmless: "The copy of _schemas is older than the record.",
        next: "Find the registry that the producer used, and import the schema under the same id. \
            Otherwise move a group that stands at the record to the next good offset.",
    }
    PILL_UNDECODABLE = "pill-undecodable", Proven, Operation, "a body does not decode under its schema" {
        meaning: "The Avro or Protobuf body is cut short or malformed, or names a message that its \
            schema lacks.",
        broker: SERVES,
        harmless: "The schemas are those of another registry, which numbers them differently.",
        next: SKIP,
    }
    PILL_TRAILING_BYTES = "pill-trailing-bytes", Proven, Operation, "bytes are left after an Avro body" {
        meaning: "The body ends before the record does, so another schema may have written it.",
        broker: SERVES,
        harmless: "Some deserializers ignore what is left.",
        next: SKIP,
    }
    PILL_SCHEMA_VIOLATION = "pill-schema-violation", Proven, Operation, "JSON breaks its JSON Schema" {
        meaning: "The body is JSON, and the schema that it names, or the consumer's, rejects it.",
        broker: SERVES,
        harmless: "The consumer does not validate.",
        next: SKIP,
    }
    PILL_OFFSET_DELTAS = "pill-offset-deltas", Proven, Operation, "records are misnumbered inside a batch" {
        meaning: "Under a valid checksum, record offsets fall, repeat or leave the batch's range. \
            Consumers drop the records that seem old, or fetch the batch again and again.",
        broker: "It serves the batch as it is.",
        harmless: NONE,
        next: "Save the records with `kfsck dump`, move the group to the next good offset, and upgrade \
            the client that wrote them.",
    }
    PILL_LARGE_RECORD = "pill-large-record", Likely, Operation, "a record is far larger than the others" {
        meaning: "It can exceed a consumer's memory, its time for a poll, or the limit of the system \
            that it writes to.",
        broker: SERVES,
        harmless: "The consumers are built for it. `Pills::large_record_bytes` sets the size.",
        next: "If a consumer stalls here, raise its limits or move its group to the next good offset.",
    }
    PILL_LARGE_BATCH = "pill-large-batch", Likely, Operation, "a batch is very large, stored or expanded" {
        meaning: "Old clients cannot fetch a batch above their fetch size, and every client holds it \
            in memory, decompressed.",
        broker: "It serves the whole batch, whatever the fetch size.",
        harmless: "The consumers are built for it. `Pills::large_batch_bytes` and `Pills::large_expanded_bytes` set the sizes.",
        next: "If a consumer stalls here, raise its max.partition.fetch.bytes and its memory.",
    }
    PILL_TIMESTAMP = "pill-timestamp", Likely, Operation, "a timestamp cannot be right" {
        meaning: "It is negative, zero, far ahead of the topic's others, or not in milliseconds. Kafka \
            Streams fails on a negative one, and closes its windows on one far ahead.",
        broker: "It keeps the segment until retention has passed for its largest timestamp.",
        harmless: "The producer stamps records with the time of an event long ago or yet to come.",
        next: "Fix the producer's clock or unit. message.timestamp.after.max.ms and \
            message.timestamp.before.max.ms make the broker refuse such records.",
    }
    PILL_DELETED_SCHEMA = "pill-deleted-schema", Likely, Operation, "a record names a deleted schema" {
        meaning: "A registry still serves a soft-deleted schema by its id. After a permanent deletion, \
            only consumers that have it cached can read the record.",
        broker: SERVES,
        harmless: "No consumer will read these records again.",
        next: "Import the schema again under the same id, before a consumer restarts.",
    }
    PILL_TOMBSTONE = "pill-tombstone", Likely, Operation, "a value is null where hardly any other is" {
        meaning: "The topic is not compacted, so its consumers may not expect a null.",
        broker: SERVES,
        harmless: "The topic is compacted, and the files at hand do not show it.",
        next: "Make the consumer handle a null value, or move its group to the next good offset.",
    }
    PILL_NULL_KEY = "pill-null-key", Likely, Operation, "a key is null in a compacted topic" {
        meaning: "The record was written before compaction was switched on. Consumers that build a \
            table fail on it, or drop it.",
        broker: "The cleaner discards the record.",
        harmless: "The record is not needed.",
        next: "Save the record with `kfsck dump` if it matters.",
    }
    PILL_FORMAT_CHANGE = "pill-format-change", Likely, Operation, "the format changes for good" {
        meaning: "From this offset on, the partition holds another format. A producer that was deployed \
            with the wrong serializer looks like this.",
        broker: SERVES,
        harmless: "A planned migration.",
        next: "If the change was not planned, roll the producer back. No offset lies past it until then.",
    }
    PILL_MIXED_FORMATS = "pill-mixed-formats", Likely, Operation, "a topic holds several formats" {
        meaning: "Departures recur all through the topic, so they are taken for its habit, and are not \
            listed one by one.",
        broker: SERVES,
        harmless: "The consumers expect them all.",
        next: "To list each record, say what the consumer needs with `Pills::expect_values`.",
    }
    SCHEMA_ID_REUSED = "schema-id-reused", Proven, Operation, "a registry gave one id to several schemas" {
        meaning: "Two registries both took themselves for the leader, or one started without its topic. \
            A registry serves only the first schema, so consumers fail on what the others wrote, or \
            misread it. It is a warning if no sampled record names the id.",
        broker: SERVES,
        harmless: "No record was written with the later schemas.",
        next: "Make sure that one registry leads. Register the later schema again and restart its \
            producers, so that they get a new id. `kfsck dump --decode` reads the records that they \
            have written, by their topic's subject.",
    }
    SCHEMAS_EXPIRED = "schemas-expired", Proven, Operation, "a registry has lost schemas that records need" {
        meaning: "The registry's topic must be compacted, and has lost its beginning. A registry forgets \
            those schemas when it restarts. It is a warning unless the topic's settings show retention.",
        broker: "Retention goes on deleting the topic's old segments.",
        harmless: "The records were written for another registry, or only this copy lacks the files.",
        next: "Do not restart a registry that is still running: export its schemas first. Set \
            cleanup.policy=compact on the topic, and import the schemas under their old ids. \
            `kfsck undelete` may bring the deleted segments back.",
    }
    COMMITS_STRANDED = "commits-stranded", Proven, Coordinator, "a group's commits lie where its coordinator does not look" {
        meaning: "Partitions were added to __consumer_offsets, so the group hashes to another one. It is a \
            warning unless the group was asked for.",
        broker: "From its next start on it has no offsets for the group, whose consumers fall back on \
            auto.offset.reset.",
        harmless: "The group is out of use.",
        next: "Stop the group's consumers. Once every broker has restarted since the partitions were \
            added, commit the offsets again: `kfsck describe groups --group G --export FILE` writes them.",
    }
    PILL_NOT_CHECKED = "pill-not-checked", Unchecked, Operation, "a key or value could not be checked" {
        meaning: "It is past a limit of nesting or size, or its schema is missing, ambiguous or unusable. The run \
            is incomplete.",
        broker: SERVES,
        harmless: "The record may well be sound.",
        next: "Name an intact copy of the registry's topic with `Pills::registry`, or read the record with \
            `kfsck dump`.",
    }
}
