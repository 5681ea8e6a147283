//! One line for a batch.

use std::io::Write;

use itertools::Itertools;
use kfsck::{Batch, TimestampType};

use super::writer::{Object, Text};
use crate::output::units;

/// `origin` is the fragment that names the file and the partition.
pub fn json(out: &mut Vec<u8>, origin: &[u8], batch: &Batch<'_>) {
    let timestamp_type = batch.timestamp_type().map(|clock| match clock {
        TimestampType::LogAppendTime => "log-append-time",
        _ => "create-time",
    });
    Object::line(out, "batch")
        .extend(origin)
        .field("position", batch.position())
        .field("length", batch.as_bytes().len())
        .optional("first_offset", batch.base_offset())
        .field("last_offset", batch.last_offset())
        .optional("records", batch.record_count())
        .field("magic", batch.magic())
        .field("codec", Text(batch.compression()))
        .field("crc", batch.stored_checksum())
        .field("attributes", batch.attributes())
        .optional("leader_epoch", batch.leader_epoch())
        .optional("timestamp_type", timestamp_type)
        .optional("base_timestamp", batch.base_timestamp())
        .optional("max_timestamp", batch.max_timestamp())
        .optional("delete_horizon", batch.delete_horizon())
        .optional("producer_id", batch.producer_id())
        .optional("producer_epoch", batch.producer_epoch())
        .optional("base_sequence", batch.base_sequence())
        .field("transactional", batch.is_transactional())
        .field("control", batch.is_control());
}

pub fn text(out: &mut Vec<u8>, batch: &Batch<'_>) {
    let offsets = match batch.base_offset() {
        Some(first) => format!("offsets {first}-{}", batch.last_offset()),
        None => format!("offsets to {}", batch.last_offset()),
    };
    let producer = batch.producer_id().map(|id| {
        let sequence =
            batch.base_sequence().map(|first| format!(" sequence {first}")).unwrap_or_default();
        format!("producer {id}/{}{sequence}", batch.producer_epoch().unwrap_or(-1))
    });
    let flag = |is_set: bool, name: &str| is_set.then(|| name.to_owned());
    let parts = [
        Some(offsets),
        Some(format!("at {}", batch.position())),
        Some(format!("{} bytes", batch.as_bytes().len())),
        batch.record_count().map(|count| format!("count {count}")),
        batch.max_timestamp().map(units::time),
        Some(format!("v{} {}", batch.magic(), batch.compression())),
        Some(format!("crc {}", batch.stored_checksum())),
        batch.leader_epoch().map(|epoch| format!("epoch {epoch}")),
        producer,
        flag(batch.is_transactional(), "transactional"),
        flag(batch.is_control(), "control"),
        flag(batch.timestamp_type() == Some(TimestampType::LogAppendTime), "log-append-time"),
        batch.delete_horizon().map(|horizon| format!("delete-horizon {}", units::time(horizon))),
    ];
    writeln!(out, "{}", parts.into_iter().flatten().join("  ")).expect("a vector grows");
}
