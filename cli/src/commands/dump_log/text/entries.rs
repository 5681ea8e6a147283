//! The lines of indexes and producer snapshots, and the heading of a log.

use kfsck::__private::DumpLogFile;
use kfsck::{AbortedTransaction, OffsetIndexEntry, ProducerState, TimeIndexEntry};

use super::Text;

/// A name that holds no offset gives no heading.
pub fn log_heading(out: &mut Vec<u8>, file: &DumpLogFile) {
    match (file.offset(), file.epoch()) {
        _ if file.is_bootstrap() => out.text("KRaft bootstrap snapshot"),
        (Some(end), Some(epoch)) => {
            out.number("Snapshot end offset: ", end).number(", epoch: ", epoch)
        }
        (Some(base), None) => out.number("Log starting offset: ", base),
        (None, _) => return,
    };
    out.push(b'\n');
}

pub fn offset_entry(out: &mut Vec<u8>, entry: &OffsetIndexEntry) {
    // Kafka's positions are signed.
    out.number("offset: ", entry.offset).number(" position: ", entry.position as i32).push(b'\n');
}

pub fn time_entry(out: &mut Vec<u8>, entry: &TimeIndexEntry) {
    out.number("timestamp: ", entry.timestamp).number(" offset: ", entry.offset).push(b'\n');
}

pub fn aborted_transaction(out: &mut Vec<u8>, aborted: &AbortedTransaction) {
    out.number("version: 0 producerId: ", aborted.producer_id)
        .number(" firstOffset: ", aborted.first_offset)
        .number(" lastOffset: ", aborted.last_offset)
        .number(" lastStableOffset: ", aborted.last_stable_offset)
        .push(b'\n');
}

pub fn producer(out: &mut Vec<u8>, producer: &ProducerState) {
    let open_since = Some(producer.transaction_first_offset).filter(|&offset| offset >= 0);
    out.number("producerId: ", producer.producer_id)
        .number(" producerEpoch: ", producer.producer_epoch)
        .number(" coordinatorEpoch: ", producer.coordinator_epoch)
        .optional(" currentTxnFirstOffset: ", open_since)
        .number(" lastTimestamp: ", producer.timestamp);
    if let Some(first_sequence) = producer.first_sequence() {
        out.number(" firstSequence: ", first_sequence)
            .number(" lastSequence: ", producer.last_sequence)
            .number(" lastOffset: ", producer.last_offset)
            .number(" offsetDelta: ", producer.offset_delta)
            .number(" timestamp: ", producer.timestamp);
    }
    out.push(b'\n');
}
