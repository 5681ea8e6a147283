//! Holds each batch, and each record in it, against the topic's profile.

use super::anomalies::{Anomalies, AnomalyKind, RecordEvidence};
use super::profile::Profile;
use crate::base::{Crc, DecodeError, Offset};
use crate::engine::finding::Code;
use crate::format::{Batch, Decompressor, Record, RecordPart};
use crate::io::KafkaFile;
use crate::payload::{Fault, FaultKind, Payload};

const EXCERPT_BYTES: usize = 64;

/// Examines one segment.
#[derive(Clone, Copy)]
pub(super) struct Examiner<'a> {
    pub(super) profile: &'a Profile,
    pub(super) topic: Option<&'a str>,
    pub(super) file: &'a KafkaFile,
    /// Records below it are passed over.
    pub(super) floor: Offset,
}

/// A record under examination.
struct RecordInBatch<'a> {
    examiner: &'a Examiner<'a>,
    batch: &'a Batch<'a>,
    record: &'a Record<'a>,
}

impl Examiner<'_> {
    #[inline]
    pub(super) fn batch(
        &self,
        anomalies: &mut Anomalies,
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
    ) -> Result<(), DecodeError> {
        if batch.last_offset() < self.floor {
            return Ok(());
        }
        batch.contradiction().map_or(Ok(()), Err)?;
        let mut records = batch.records(decompressor)?;
        anomalies.batches += 1;
        if batch.is_control() {
            return records.try_for_each(|record| record.map(drop));
        }
        let (first_place, expanded) = (anomalies.records, records.unread().len());
        let mut first_offset = batch.base_offset();
        let mut next_offset = first_offset.unwrap_or(Offset::MIN);
        let (mut misnumbered, mut large_records) = (None, 0);
        for record in records {
            let record = record?;
            first_offset.get_or_insert(record.offset());
            if !(next_offset..=batch.last_offset()).contains(&record.offset()) {
                misnumbered.get_or_insert((record.offset(), next_offset));
            }
            next_offset = record.offset().wrapping_add(1);
            if record.offset() >= self.floor {
                let subject = RecordInBatch { examiner: self, batch, record: &record };
                large_records += subject.examine(anomalies);
                anomalies.records += 1;
            }
        }

        let first = first_offset.unwrap_or(Offset::MAX).min(batch.last_offset());
        let mut note = |kind, code, reason: String, size| {
            let evidence = || RecordEvidence { size, ..self.evidence(batch, code, reason) };
            let places = first_place..anomalies.records;
            anomalies.note(kind, (first, batch.last_offset()), places, evidence);
        };
        let stored = batch.as_bytes().len();
        if let Some((offset, expected)) = misnumbered {
            let reason = format!("a record has offset {offset} where {expected} is next");
            note(AnomalyKind::Misnumbered, Code::PILL_OFFSET_DELTAS, reason, stored);
        }
        // A large record explains the size of its batch.
        if stored.saturating_sub(large_records) > self.profile.large_batch {
            let reason = format!("the batch is {stored} bytes as stored");
            note(AnomalyKind::LargeBatch, Code::PILL_LARGE_BATCH, reason, stored);
        } else if expanded.saturating_sub(large_records) > self.profile.large_expanded {
            let reason = format!("the batch expands from {stored} to {expanded} bytes");
            note(AnomalyKind::LargeBatch, Code::PILL_LARGE_BATCH, reason, expanded);
        }
        Ok(())
    }

    fn evidence(&self, batch: &Batch<'_>, code: Code, reason: String) -> RecordEvidence {
        RecordEvidence {
            code,
            is_malformed: false,
            is_proof: true,
            tolerance: None,
            reason,
            part: None,
            field: None,
            excerpt: None,
            size: 0,
            producer_id: batch.producer_id(),
            file: self.file.clone(),
            batch: batch.range(),
            fingerprint: 0,
        }
    }
}

impl RecordInBatch<'_> {
    /// Returns the record's size if that is too large, and 0 otherwise.
    #[inline(always)]
    fn examine(&self, anomalies: &mut Anomalies) -> usize {
        let (record, profile) = (self.record, self.examiner.profile);
        match Payload::key_of(record) {
            Some(key) => self.payload(anomalies, RecordPart::Key, key),
            None if profile.needs_keys => self.note(anomalies, AnomalyKind::NullKey, || {
                self.of_null(Code::PILL_NULL_KEY, RecordPart::Key)
            }),
            None => {}
        }
        match Payload::value_of(record) {
            Some(value) => self.payload(anomalies, RecordPart::Value, value),
            None if profile.expects_tombstones => {}
            None => self.note(anomalies, AnomalyKind::Tombstone, || {
                self.of_null(Code::PILL_TOMBSTONE, RecordPart::Value)
            }),
        }
        if let Some(time) = record.timestamp()
            && let Some(fault) = profile.time_fault(time)
        {
            self.note(anomalies, AnomalyKind::Timestamp, || {
                self.evidence(Code::PILL_TIMESTAMP, format!("{time} {fault}"))
            });
        }
        let (size, limit) = (record.payload_bytes(), profile.large_record);
        if size <= limit {
            return 0;
        }
        self.note(anomalies, AnomalyKind::LargeRecord, || {
            let reason = format!("{size} bytes, where more than {limit} is unusual");
            self.evidence(Code::PILL_LARGE_RECORD, reason)
        });
        size
    }

    #[inline(always)]
    fn payload(&self, anomalies: &mut Anomalies, part: RecordPart, payload: Payload<'_>) {
        let rule = self.examiner.profile.rule(part);
        let payload = &payload.in_topic(self.examiner.topic);
        if rule.successor.is_some() || rule.judge(payload).is_err() {
            self.suspect(anomalies, part, payload);
        }
    }

    /// Notes what is wrong with a payload that may not have the topic's first shape.
    #[inline(never)]
    fn suspect(&self, anomalies: &mut Anomalies, part: RecordPart, payload: &Payload<'_>) {
        let rule = self.examiner.profile.rule(part);
        let later = rule.successor_of(payload);
        if later.is_some() {
            // Before the change, it is a pill if the earlier format's consumers choke on it.
            self.note(anomalies, AnomalyKind::Successor(part), || {
                let fault = rule.judge(payload).err();
                let evidence = self.of_payload(part, payload.bytes(), fault.as_ref());
                RecordEvidence { is_proof: rule.is_proof(None), ..evidence }
            });
        }
        if let Some(fault) = rule.fault_as(later, payload) {
            let kind = match fault.kind() {
                _ if fault.is_soft_deleted() => AnomalyKind::SoftDeletedSchema(part),
                FaultKind::DeletedSchema => AnomalyKind::DeletedSchema(part),
                FaultKind::NotChecked => AnomalyKind::NotChecked(part),
                _ if rule.is_habit(*payload, &fault) => AnomalyKind::Habit(part),
                _ if rule.is_proof(later) => AnomalyKind::Unreadable(part),
                _ => AnomalyKind::Unusual(part),
            };
            self.note(anomalies, kind, || self.of_payload(part, payload.bytes(), Some(&fault)));
        }
    }

    fn evidence(&self, code: Code, reason: String) -> RecordEvidence {
        let fields = [self.record.key(), self.record.value()].into_iter().flatten();
        RecordEvidence {
            size: self.record.payload_bytes(),
            fingerprint: fields.fold(0, |crc, bytes| Crc::Castagnoli.append(crc, bytes)),
            ..self.examiner.evidence(self.batch, code, reason)
        }
    }

    fn of_null(&self, code: Code, part: RecordPart) -> RecordEvidence {
        RecordEvidence { part: Some(part), ..self.evidence(code, format!("the {part} is null")) }
    }

    fn of_payload(&self, part: RecordPart, bytes: &[u8], fault: Option<&Fault>) -> RecordEvidence {
        let focus = fault.and_then(Fault::position).unwrap_or(0);
        let end = bytes.len().min((focus + EXCERPT_BYTES / 2).max(EXCERPT_BYTES));
        let start = end.saturating_sub(EXCERPT_BYTES);
        let code = fault.map_or(Code::PILL_FORMAT_CHANGE, |fault| code_of(fault.kind()));
        RecordEvidence {
            part: Some(part),
            is_malformed: fault.is_some_and(|it| {
                !matches!(it.kind(), FaultKind::DeletedSchema | FaultKind::NotChecked)
            }),
            tolerance: fault.and_then(Fault::tolerance),
            field: fault.and_then(Fault::field).map(str::to_owned),
            excerpt: Some((start, bytes[start..end].to_vec())),
            size: bytes.len(),
            ..self.evidence(code, fault.map(Fault::to_string).unwrap_or_default())
        }
    }

    fn note(
        &self,
        anomalies: &mut Anomalies,
        kind: AnomalyKind,
        evidence: impl FnOnce() -> RecordEvidence,
    ) {
        let offset = self.record.offset();
        anomalies.note(kind, (offset, offset), anomalies.records..anomalies.records + 1, evidence);
    }
}

fn code_of(fault: FaultKind) -> Code {
    match fault {
        FaultKind::Empty => Code::PILL_EMPTY,
        FaultKind::MalformedJson => Code::PILL_MALFORMED_JSON,
        FaultKind::InvalidUtf8 => Code::PILL_INVALID_UTF8,
        FaultKind::WrongMagic => Code::PILL_WRONG_MAGIC,
        FaultKind::WrongWidth => Code::PILL_WRONG_WIDTH,
        FaultKind::UnknownSchemaId => Code::PILL_UNKNOWN_SCHEMA,
        FaultKind::BadMessageIndex | FaultKind::Undecodable => Code::PILL_UNDECODABLE,
        FaultKind::TrailingBytes => Code::PILL_TRAILING_BYTES,
        FaultKind::SchemaViolation => Code::PILL_SCHEMA_VIOLATION,
        FaultKind::DeletedSchema => Code::PILL_DELETED_SCHEMA,
        FaultKind::NotChecked => Code::PILL_NOT_CHECKED,
    }
}
