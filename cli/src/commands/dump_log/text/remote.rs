//! The records of `__remote_log_metadata`, which Kafka prints as Java objects.

use std::collections::BTreeMap;

use kfsck::{Message, Value};

use super::Text;

/// The fields of each type in printed order: the label, and the name where that differs.
type Labels = &'static [(&'static str, &'static str)];

const SEGMENT: Labels = &[
    ("remoteLogSegmentId", ""),
    ("startOffset", ""),
    ("endOffset", ""),
    ("brokerId", ""),
    ("maxTimestampMs", ""),
    ("eventTimestampMs", ""),
    ("segmentLeaderEpochs", ""),
    ("segmentSizeInBytes", ""),
    ("customMetadata", ""),
    ("state", "remoteLogSegmentState"),
    ("txnIdxEmpty", "txnIndexEmpty"),
];
const UPDATE: Labels = &[
    ("remoteLogSegmentId", ""),
    ("customMetadata", ""),
    ("state", "remoteLogSegmentState"),
    ("eventTimestampMs", ""),
    ("brokerId", ""),
];
const PARTITION_DELETE: Labels = &[
    ("topicPartition", "topicIdPartition"),
    ("state", "remotePartitionDeleteState"),
    ("eventTimestampMs", ""),
    ("brokerId", ""),
];
const SNAPSHOT: Labels = &[
    ("segmentId", ""),
    ("startOffset", ""),
    ("endOffset", ""),
    ("maxTimestampMs", ""),
    ("segmentLeaderEpochs", ""),
    ("segmentSizeInBytes", ""),
    ("customMetadata", ""),
    ("state", "remoteLogSegmentState"),
    ("txnIdxEmpty", "txnIndexEmpty"),
];

pub(super) fn push(out: &mut Vec<u8>, message: &Message<'_>) {
    let class = message.type_name().unwrap_or_default().trim_end_matches("Record");
    let labels = match class {
        "RemoteLogSegmentMetadata" => SEGMENT,
        "RemoteLogSegmentMetadataUpdate" => UPDATE,
        "RemotePartitionDeleteMetadata" => PARTITION_DELETE,
        _ => SNAPSHOT,
    };
    out.text(class);
    for (index, &(label, name)) in labels.iter().enumerate() {
        out.text(if index == 0 { "{" } else { ", " }).text(label).text("=");
        let name = if name.is_empty() { label } else { name };
        match (state_name(message, name), message.get(name)) {
            (Some(state), _) => out.extend_from_slice(state.as_bytes()),
            (None, value) => push_value(out, value),
        }
    }
    out.push(b'}');
}

fn state_name(message: &Message<'_>, name: &str) -> Option<&'static str> {
    let states: &[_] = match name {
        "remoteLogSegmentState" => &[
            "COPY_SEGMENT_STARTED",
            "COPY_SEGMENT_FINISHED",
            "DELETE_SEGMENT_STARTED",
            "DELETE_SEGMENT_FINISHED",
        ],
        "remotePartitionDeleteState" => {
            &["DELETE_PARTITION_MARKED", "DELETE_PARTITION_STARTED", "DELETE_PARTITION_FINISHED"]
        }
        _ => return None,
    };
    states.get(usize::try_from(message.get(name)?.as_i64()?).ok()?).copied()
}

/// Each kind of value occurs in one role only.
fn push_value(out: &mut Vec<u8>, value: Option<&Value<'_>>) {
    match value {
        Some(Value::Int(number)) => out.number("", *number),
        Some(Value::Bool(flag)) => out.flag("", *flag),
        Some(Value::Uuid(id)) => out.text(&id.to_string()),
        Some(Value::String(name)) => out.string(name),
        Some(Value::Bytes(custom)) => {
            out.number("Optional[CustomMetadata{", custom.len()).text(" bytes}]")
        }
        Some(Value::Array(epochs)) => push_epochs(out, epochs),
        Some(id @ Value::Struct(_)) => push_id(out, id),
        _ => out.text("Optional.empty"),
    };
}

fn push_epochs<'o>(out: &'o mut Vec<u8>, epochs: &[Value<'_>]) -> &'o mut Vec<u8> {
    let pair =
        |entry: &Value<'_>| entry.get("leaderEpoch")?.as_i64().zip(entry.get("offset")?.as_i64());
    let sorted: BTreeMap<_, _> = epochs.iter().filter_map(pair).collect();
    out.text("{");
    for (index, (epoch, offset)) in sorted.into_iter().enumerate() {
        out.number(if index == 0 { "" } else { ", " }, epoch).number("=", offset);
    }
    out.text("}")
}

/// The id of a segment, or that of a partition.
fn push_id<'o>(out: &'o mut Vec<u8>, id: &Value<'_>) -> &'o mut Vec<u8> {
    let (parts, end): (&[_], _) = match id.get("topicIdPartition") {
        Some(_) => {
            (&[("RemoteLogSegmentId{topicIdPartition=", "topicIdPartition"), (", id=", "id")], "}")
        }
        None => (&[("", "id"), (":", "name"), ("-", "partition")], ""),
    };
    for (before, name) in parts {
        push_value(out.text(before), id.get(name));
    }
    out.text(end)
}
