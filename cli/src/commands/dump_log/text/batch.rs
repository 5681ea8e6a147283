//! The lines of a batch and of its records.

use kfsck::__private::{DumpLogBatch, DumpLogRecord};
use kfsck::{Batch, Compression, ControlType, TimestampType};

use super::{Text, contents};
use crate::commands::dump_log::args::Contents;

/// What is printed of each record.
#[derive(Clone, Copy, Debug)]
pub struct RecordLines {
    pub has_metadata: bool,
    pub contents: Option<Contents>,
}

pub fn push(out: &mut Vec<u8>, batch: DumpLogBatch<'_>, records: Option<RecordLines>) {
    batch_line(out, &batch);
    let Some(RecordLines { has_metadata, contents }) = records else { return };
    let header = batch.header();
    let (time_label, is_control) = (time_label(&header), header.is_control());
    let contents = if is_control { None } else { contents };
    batch.records(|record| {
        let mut outcome = Ok(());
        if has_metadata {
            metadata(out, record, time_label);
            if is_control {
                outcome = control(out, record);
            }
        }
        if let Some(contents) = contents {
            outcome = contents::push(out, if has_metadata { " " } else { "| " }, record, contents);
        }
        out.push(b'\n');
        outcome
    });
}

fn batch_line(out: &mut Vec<u8>, batch: &DumpLogBatch<'_>) {
    let header = batch.header();
    let last_offset = header.last_offset();
    if header.magic() < 2 {
        out.number("offset: ", last_offset);
    } else {
        out.number("baseOffset: ", header.base_offset().unwrap_or(-1))
            .number(" lastOffset: ", last_offset)
            .number(" count: ", header.record_count().unwrap_or(-1))
            .number(" baseSequence: ", header.base_sequence().unwrap_or(-1))
            .number(" lastSequence: ", batch.last_sequence().unwrap_or(-1))
            .number(" producerId: ", header.producer_id().unwrap_or(-1))
            .number(" producerEpoch: ", header.producer_epoch().unwrap_or(-1))
            .number(" partitionLeaderEpoch: ", header.leader_epoch().unwrap_or(-1))
            .flag(" isTransactional: ", header.is_transactional())
            .flag(" isControl: ", header.is_control())
            .optional(" deleteHorizonMs: ", header.delete_horizon());
    }
    out.number(" position: ", header.position())
        .number(time_label(&header), header.max_timestamp().unwrap_or(-1))
        .number(" size: ", batch.size())
        .number(" magic: ", batch.magic())
        .text(" compresscodec: ");
    match header.compression() {
        Compression::NONE => out.text("none"),
        codec => out.text(&codec.to_string()),
    };
    out.number(" crc: ", header.stored_checksum()).flag(" isvalid: ", batch.is_valid()).push(b'\n');
}

fn time_label(header: &Batch<'_>) -> &'static str {
    match header.timestamp_type() {
        Some(TimestampType::LogAppendTime) => " LogAppendTime: ",
        Some(_) => " CreateTime: ",
        None => " NoTimestampType: ",
    }
}

#[inline(always)]
fn metadata(out: &mut Vec<u8>, dumped: &DumpLogRecord<'_>, time_label: &str) {
    let record = dumped.get();
    let size = |bytes: Option<&[u8]>| bytes.map_or(-1, |bytes| bytes.len() as i32);
    out.number("| offset: ", record.offset())
        .number(time_label, record.timestamp().unwrap_or(-1))
        .number(" keySize: ", size(record.key()))
        .number(" valueSize: ", size(record.value()));
    if let Some(message) = dumped.legacy_message() {
        let stored = message.stored_checksum();
        out.flag(" isValid: ", stored == message.computed_checksum()).number(" crc: ", stored);
        return;
    }
    out.number(" sequence: ", dumped.sequence().unwrap_or(-1)).text(" headerKeys: [");
    for (index, header) in record.headers().enumerate() {
        out.text(if index == 0 { "" } else { "," }).string(header.key());
    }
    out.push(b']');
}

fn control(out: &mut Vec<u8>, record: &DumpLogRecord<'_>) -> Result<(), String> {
    let (control, fields) = record.control().map_err(|error| error.to_string())?;
    match control.control_type() {
        ControlType::ABORT => out.text(" endTxnMarker: ABORT"),
        ControlType::COMMIT => out.text(" endTxnMarker: COMMIT"),
        ControlType::LEADER_CHANGE => out.text(" LeaderChange: "),
        ControlType::SNAPSHOT_HEADER => out.text(" SnapshotHeader "),
        ControlType::SNAPSHOT_FOOTER => out.text(" SnapshotFooter "),
        ControlType::KRAFT_VERSION => out.text(" KRaftVersion "),
        ControlType::KRAFT_VOTERS => out.text(" KRaftVoters "),
        other => out.number(" controlType: UNKNOWN(", other.id()).text(")"),
    };
    if let Some(epoch) = control.coordinator_epoch() {
        out.number(" coordinatorEpoch: ", epoch);
    }
    if let Some(fields) = fields {
        out.json(&fields);
    }
    Ok(())
}
