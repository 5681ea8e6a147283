//! Chooses the decoder for a record's key and value, and keeps secrets back.

use std::sync::Arc;

use fieldwork::Fieldwork;

use super::class::is_plausible;
use super::fault::FaultKind;
use super::frame::Payload;
use super::registry::SchemaRegistry;
use crate::base::DecodeError;
use crate::format::{Decoded, InternalTopic, Message, Record, Secrets};

/// Turns keys and values into JSON: those of Kafka's internal topics, of control records, and of
/// the schemas in a registry. [`Selected::decode`](crate::Selected::decode) applies it.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(with(template = "{}", doc_template = "{}"), option_set_some)]
pub struct Decoder {
    #[field(skip)]
    registry: Arc<SchemaRegistry>,
    /// Takes every data record for one of `topic`, as for files out of their directory.
    #[field(with = assume_topic)]
    topic: Option<InternalTopic>,
    /// Sets whether passwords, SCRAM keys and tokens are shown.
    secrets: Secrets,
}

/// A key or a value, with its decoded form if it has one.
#[derive(Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct Readable<'a> {
    /// The bytes as stored, unless they are null. They may [hold a secret](Self::is_withheld).
    #[field(copy)]
    bytes: Option<&'a [u8]>,
    /// The decoded form.
    json: Option<String>,
    /// Why bytes that should decode do not.
    error: Option<String>,
    /// Whether the stored bytes hold a secret, and so must not be shown.
    is_withheld: bool,
    /// Whether the error is the registry's, and not the record's.
    #[field(skip)]
    pub(crate) is_unchecked: bool,
}

impl Decoder {
    /// A decoder with the schemas of `registry`, which may be empty. It masks secrets.
    pub fn new(registry: impl Into<Arc<SchemaRegistry>>) -> Self {
        Decoder { registry: registry.into(), topic: None, secrets: Secrets::Masked }
    }

    pub(crate) fn control<'a>(&self, record: &Record<'a>) -> (Readable<'a>, Readable<'a>) {
        self.internal(record, Decoded::control(record), false)
    }

    /// `topic` is the one that the record's file belongs to.
    pub(crate) fn data<'a>(
        &self,
        record: &Record<'a>,
        internal: Option<InternalTopic>,
        topic: Option<&str>,
    ) -> (Readable<'a>, Readable<'a>) {
        match self.topic.or(internal) {
            Some(topic) => self.internal(record, topic.decode(record), topic.may_hold_secrets()),
            None => (
                self.framed(Payload::key_of(record), topic),
                self.framed(Payload::value_of(record), topic),
            ),
        }
    }

    fn internal<'a>(
        &self,
        record: &Record<'a>,
        decoded: Result<Decoded<'_>, DecodeError>,
        may_hold_secrets: bool,
    ) -> (Readable<'a>, Readable<'a>) {
        let (mut key, mut value) = (Readable::raw(record.key()), Readable::raw(record.value()));
        let is_masking = self.secrets == Secrets::Masked;
        match decoded {
            Ok(decoded) => {
                let fill = |readable: &mut Readable<'_>, message: Option<&Message<'_>>| {
                    let Some(message) = message else { return };
                    message.write_json(readable.json.insert(String::new()), self.secrets);
                    readable.is_withheld = is_masking && message.has_secret();
                };
                fill(&mut key, decoded.key());
                fill(&mut value, decoded.value());
            }
            Err(error) => {
                value.is_withheld = is_masking && may_hold_secrets && value.bytes.is_some();
                (if value.bytes.is_some() { &mut value } else { &mut key }).error =
                    Some(error.to_string());
            }
        }
        (key, value)
    }

    fn framed<'a>(&self, payload: Option<Payload<'a>>, topic: Option<&str>) -> Readable<'a> {
        let mut readable = Readable::raw(payload.map(|payload| payload.bytes()));
        let Some((payload, frame)) = payload.and_then(|payload| Some((payload, payload.frame()?)))
        else {
            return readable;
        };
        // Eight bytes that start with a zero are far more often a number than a frame.
        let may_be_number = payload.bytes().len() == size_of::<i64>() && !frame.is_in_header();
        let mut json = Vec::new();
        match self.registry.decode(payload.in_topic(topic), &mut json) {
            Ok(()) => readable.json = String::from_utf8(json).ok(),
            Err(fault)
                if !may_be_number && (is_plausible(&frame) || self.registry.knows(frame.id)) =>
            {
                readable.error = Some(fault.to_string());
                readable.is_unchecked = fault.kind() == FaultKind::NotChecked;
            }
            Err(_) => {}
        }
        readable
    }
}

impl<'a> Readable<'a> {
    /// Bytes that are not decoded, or a null.
    #[inline]
    pub fn raw(bytes: Option<&'a [u8]>) -> Self {
        Readable { bytes, json: None, error: None, is_withheld: false, is_unchecked: false }
    }

    /// What stands for it where only one form is shown: the JSON, else the bytes, unless those
    /// are withheld.
    #[inline]
    pub fn best(&self) -> Option<&[u8]> {
        match &self.json {
            Some(json) => Some(json.as_bytes()),
            None if self.is_withheld => Some(b"[hidden]"),
            None => self.bytes,
        }
    }
}
