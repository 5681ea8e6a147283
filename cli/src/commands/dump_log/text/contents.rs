//! A record's key and payload, under each decoder.

use kfsck::__private::{DumpLogRecord, SkippedRecord};
use kfsck::{Decoded, InternalTopic, Message};

use super::{Text, remote};
use crate::commands::dump_log::args::{Contents, DecoderClass};

/// Appends the key and the payload after `prefix`. It fails where Kafka's tool throws.
#[inline(always)]
pub(super) fn push(
    out: &mut Vec<u8>,
    mut prefix: &str,
    record: &DumpLogRecord<'_>,
    contents: Contents,
) -> Result<(), String> {
    let (key_class, value_class) = match contents {
        Contents::Classes { key, value } => (key, value),
        Contents::Internal(topic) => return internal(out, prefix, record, topic),
    };
    let mut outcome = Ok(());
    if let Some(key) = record.get().key() {
        outcome = by_class(out.text(prefix).text("key: "), key, key_class);
        prefix = " ";
    }
    if let Some(value) = record.get().value() {
        outcome = outcome.and(by_class(out.text(prefix).text("payload: "), value, value_class));
    }
    outcome.map_err(|width| format!("a key or value is too short for a number of {width} bytes"))
}

/// Fails with the width of a number that the bytes are too few for.
#[inline(always)]
fn by_class(out: &mut Vec<u8>, bytes: &[u8], class: DecoderClass) -> Result<(), u8> {
    match class {
        DecoderClass::String => out.string(bytes),
        DecoderClass::Integer => out.number("", i32::from_be_bytes(*bytes.first_chunk().ok_or(4)?)),
        DecoderClass::Long => out.number("", i64::from_be_bytes(*bytes.first_chunk().ok_or(8)?)),
        // Java prints an array's identity, which differs from run to run. A hash has its shape.
        DecoderClass::Default => {
            let hash =
                bytes.iter().fold(1u32, |hash, &byte| hash.wrapping_mul(31) ^ u32::from(byte));
            out.text(&format!("[B@{hash:x}"))
        }
    };
    Ok(())
}

fn internal(
    out: &mut Vec<u8>,
    prefix: &str,
    record: &DumpLogRecord<'_>,
    topic: InternalTopic,
) -> Result<(), String> {
    let offset = record.get().offset();
    let (label, error_at) = match topic {
        InternalTopic::ClusterMetadata => ("payload: ", "Error at "),
        InternalTopic::RemoteLogMetadata => ("payload: ", "Error at offset "),
        _ => ("key: ", "Error at offset "),
    };
    let skip = |out: &mut Vec<u8>, reason: &str| {
        out.number(error_at, offset).text(", skipping. ").text(reason);
    };
    let decoded = record.decode(topic);
    if matches!(decoded, Err(SkippedRecord::NoKey)) {
        return Err(format!("a record without a key is none of {}", topic.name()));
    }
    out.text(prefix).text(label);
    match decoded {
        Ok(decoded) => match (topic, decoded.value()) {
            (InternalTopic::ClusterMetadata, Some(value)) => cluster_metadata(out, value),
            (InternalTopic::RemoteLogMetadata, Some(value)) => remote::push(out, value),
            _ => coordinator(out, &decoded),
        },
        Err(SkippedRecord::UnknownType(id)) => {
            out.number("Unknown record type ", id)
                .number(" at offset ", offset)
                .text(", skipping.");
        }
        Err(SkippedRecord::Malformed(reason)) => skip(out, &reason),
        Err(other) => skip(out, &format!("{other:?}")),
    }
    Ok(())
}

fn coordinator(out: &mut Vec<u8>, decoded: &Decoded<'_>) {
    if let Some(key) = decoded.key() {
        data(out.number(r#"{"type":""#, key.type_id()).text("\""), key);
    }
    out.text(" payload: ");
    match decoded.value() {
        Some(value) => {
            data(out.number(r#"{"version":""#, value.version().unwrap_or(0)).text("\""), value);
        }
        None => out.extend_from_slice(b"<DELETE>"),
    }
}

fn cluster_metadata(out: &mut Vec<u8>, value: &Message<'_>) {
    out.text(r#"{"type":""#);
    // `TopicRecord` is printed as `TOPIC_RECORD`.
    for (index, letter) in value.type_name().unwrap_or_default().bytes().enumerate() {
        out.text(if index > 0 && letter.is_ascii_uppercase() { "_" } else { "" });
        out.push(letter.to_ascii_uppercase());
    }
    data(out.number(r#"","version":"#, value.version().unwrap_or(0)), value);
}

fn data(out: &mut Vec<u8>, message: &Message<'_>) {
    if let Some(fields) = message.data() {
        out.text(r#","data":"#).json(fields);
    }
    out.push(b'}');
}
