//! Chooses the decoder for a record's key and value, and keeps secrets back.

use kfsck::{Decoded, FileKind, InternalTopic, Message, Partition, Record, Secrets, Selected};

use crate::args::Decoding;
use crate::render::record::Payload;

/// How the records of one batch are decoded.
#[derive(Clone, Copy)]
pub enum Decoder {
    None,
    Control,
    Internal(InternalTopic, Secrets),
}

impl Decoder {
    pub fn for_batch(decoding: &Decoding, selected: &Selected<'_>) -> Self {
        if !decoding.decode && decoding.decode_as.is_none() {
            return Decoder::None;
        }
        if selected.batch().is_control() {
            return Decoder::Control;
        }
        let by_name =
            || selected.partition().and_then(Partition::topic).and_then(InternalTopic::from_name);
        let by_kind = (selected.file().kind() == FileKind::KraftSnapshot)
            .then_some(InternalTopic::ClusterMetadata);
        let secrets = if decoding.show_secrets { Secrets::Shown } else { Secrets::Masked };
        decoding
            .decode_as
            .or(by_kind)
            .or_else(by_name)
            .map_or(Decoder::None, |topic| Decoder::Internal(topic, secrets))
    }

    /// The record's key and value.
    #[inline]
    pub fn payloads<'a>(self, record: &Record<'a>) -> (Payload<'a>, Payload<'a>) {
        let raw = |bytes| Payload { bytes, ..Payload::default() };
        let (mut key, mut value) = (raw(record.key()), raw(record.value()));
        let (decoded, secrets, may_hold_secrets) = match self {
            Decoder::None => return (key, value),
            Decoder::Control => (Decoded::control(record), Secrets::Shown, false),
            Decoder::Internal(topic, secrets) => {
                (topic.decode(record), secrets, topic.may_hold_secrets())
            }
        };
        let is_masking = secrets == Secrets::Masked;
        match decoded {
            Ok(decoded) => {
                let fill = |payload: &mut Payload<'_>, message: Option<&Message<'_>>| {
                    let Some(message) = message else { return };
                    message.write_json(payload.decoded.insert(String::new()), secrets);
                    payload.is_withheld = is_masking && message.has_secret();
                };
                fill(&mut key, decoded.key());
                fill(&mut value, decoded.value());
            }
            Err(error) => {
                value.is_withheld = is_masking && may_hold_secrets;
                (if value.bytes.is_some() { &mut value } else { &mut key }).decode_error =
                    Some(error.to_string());
            }
        }
        (key, value)
    }
}
