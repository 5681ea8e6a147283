use fieldwork::Fieldwork;

use crate::base::DecodeError;
use crate::format::internal::tool;
use crate::format::{Batch, ControlRecord, Decoded, InternalTopic, Record, SkippedRecord, Struct};

/// A record of a [`DumpLogBatch`](crate::__private::DumpLogBatch).
#[derive(Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct DumpLogRecord<'a> {
    /// The record itself.
    #[field(get = get)]
    pub(super) record: Record<'a>,
    /// The producer's sequence number.
    pub(super) sequence: Option<i32>,
    /// The v0 or v1 message that holds the record, with a checksum of its own that may fail.
    #[field(get = legacy_message, copy)]
    pub(super) message: Option<Batch<'a>>,
}

impl<'a> DumpLogRecord<'a> {
    /// Decodes a data record as the tool's decoder for `topic` does.
    pub fn decode(&self, topic: InternalTopic) -> Result<Decoded<'a>, SkippedRecord> {
        tool::decode(topic, self.record.key(), self.record.value())
    }

    /// Decodes a control record. KRaft's come with their fields, as the tool reads them.
    pub fn control(&self) -> Result<(ControlRecord, Option<Struct<'a>>), DecodeError> {
        let control = ControlRecord::parse(&self.record)?;
        let value = self.record.value().unwrap_or_default();
        let fields = tool::kraft_control(control.control_type(), value)?;
        Ok((control, fields))
    }
}
