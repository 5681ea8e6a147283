//! What the fuzz targets share.

mod edits;
pub mod salvage;

use std::num::NonZeroUsize;

use kfsck::{
    Batch, ControlRecord, Decoded, Decompressor, InternalTopic, InventoryOptions, Limits, Message,
    Resources, Secrets,
};

pub use crate::edits::{Edit, apply};

/// Low enough that a compression bomb costs the fuzzer little time.
pub fn limits() -> Limits {
    Limits::default().max_expanded_bytes(1 << 20)
}

pub fn options() -> InventoryOptions {
    InventoryOptions::new().limits(&limits())
}

/// Coverage is only repeatable without threads.
pub fn one_thread() -> Resources {
    Resources::default().threads(NonZeroUsize::MIN)
}

/// Reads all that a batch offers, and holds the records against its header.
pub fn drain(batch: &Batch<'_>, decompressor: &mut Decompressor) {
    let parts = batch.annotate();
    assert_eq!(
        parts.iter().map(|(part, _)| part.end - part.start).sum::<u64>(),
        batch.as_bytes().len() as u64
    );
    let Ok(records) = batch.records(decompressor) else { return };
    let Ok(records) = records.collect::<Result<Vec<_>, _>>() else { return };
    assert!(batch.record_count().is_none_or(|count| count as usize == records.len()));
    for record in &records {
        assert_eq!(record.headers().count(), record.headers().len());
        batch.sequence_at(record.offset());
        if ControlRecord::parse(record).is_ok() {
            Decoded::control(record).iter().for_each(assert_renders);
        }
    }
}

/// Decodes `input` as a record of `topic`. Its first byte is the key's length, or 255 for null.
pub fn decode(topic: InternalTopic, input: &[u8]) {
    let Some((&key_len, rest)) = input.split_first() else { return };
    let (key, value) = match rest.split_at_checked(key_len.into()) {
        Some((key, value)) if key_len != u8::MAX => {
            (Some(key), Some(value).filter(|value| !value.is_empty()))
        }
        _ => (None, Some(rest)),
    };
    topic.decode_bytes(key, value).iter().for_each(assert_renders);
}

/// Every message must be valid JSON, and masking must change nothing but secrets.
fn assert_renders(decoded: &Decoded<'_>) {
    let render = |message: &Message<'_>, secrets| {
        let mut json = String::new();
        message.write_json(&mut json, secrets);
        serde_json::from_str::<serde_json::Value>(&json).expect("the decoded form is JSON");
        json
    };
    for message in decoded.key().into_iter().chain(decoded.value()) {
        let (masked, shown) = (render(message, Secrets::Masked), render(message, Secrets::Shown));
        assert!(message.has_secret() || masked == shown);
    }
}
