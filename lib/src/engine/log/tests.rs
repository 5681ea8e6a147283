//! The model's rules, on logs that are only in memory.

use std::collections::BTreeMap;

use kfsck_testdata::{Batch, Log};

use super::durability::Durability;
use super::fault::GapShape::{EndOfSegment, WholeSegments};
use super::{
    Checkpointed, Depth, LogFault, LogFaultKind, LogFiles, Shutdown, TopicConfig, model_logs,
};
use crate::base::{Offset, Offsets};
use crate::engine::finding::{Impact, Residue};
use crate::engine::run::Resources;
use crate::format::FileName;
use crate::io::{KafkaFile, Partition, Scope};

/// Segments at 0, 200 and 400, of batches of ten records, with what the log dir says of them.
struct Case {
    files: BTreeMap<String, Vec<u8>>,
    durability: Durability,
    config: TopicConfig,
}

impl Case {
    fn stopped() -> Self {
        Case::left(Shutdown::Clean, 600, 600)
    }

    fn left(shutdown: Shutdown, flushed: Offset, committed: Offset) -> Self {
        let (recovery_point, high_watermark) = (Some(flushed), Some(committed));
        let checkpointed = Checkpointed { recovery_point, high_watermark, ..Default::default() };
        let durability = Durability { shutdown, checkpointed, ..Durability::default() };
        let mut files = Log::sample().files();
        files.retain(|name, _| flushed == 600 || !name.ends_with("600.snapshot"));
        Case { files, durability, config: TopicConfig::default() }
    }

    fn without(mut self, part_of_name: &str) -> Self {
        self.files.retain(|name, _| !name.contains(part_of_name));
        self
    }

    fn changing(mut self, base: Offset, change: impl FnOnce(&mut Vec<u8>)) -> Self {
        change(self.files.get_mut(&format!("{base:020}.log")).unwrap());
        self
    }

    fn faults(self) -> Vec<LogFault> {
        let in_memory = |(name, bytes): (String, _)| {
            KafkaFile::made_up(name.clone().into(), FileName::parse(&name).unwrap(), Ok(bytes))
        };
        let files = Vec::from_iter(self.files.into_iter().map(in_memory));
        let mut log = LogFiles::empty(Partition::around(&files[0]).with_scope(Scope::Everything));
        log.assemble(files);
        log.durability = self.durability;
        let (mut faults, resources) = (None, &Resources::serial());
        let _ =
            model_logs(&[log], self.config, Depth::Records, resources, &mut (), |_, model, _| {
                faults = Some(model.faults.clone());
            });
        faults.unwrap()
    }

    #[track_caller]
    fn only_fault(self, impact: Impact, offsets: Offsets) -> LogFaultKind {
        let [fault] = <[LogFault; 1]>::try_from(self.faults()).unwrap();
        assert_eq!((fault.impact, fault.offsets()), (impact, Some(offsets)));
        fault.kind
    }
}

fn batch_bytes() -> usize {
    Batch::sample(10).encode().len()
}

#[test]
fn a_swap_that_ends_the_log_holds_its_committed_offsets() {
    let mut case = Case::stopped().without("400.index").without("400.timeindex");
    let name = format!("{:020}.log", 400);
    let last = case.files.remove(&name).unwrap();
    case.files.insert(name + ".swap", last);
    case.durability.checkpointed.recovery_point = None;
    assert!(case.faults().is_empty());
}

#[test]
fn a_missing_segment_is_as_certain_as_the_files_that_speak_of_it() {
    let with_indexes = Case::stopped().without("200.log").only_fault(Impact::Proven, 200..=399);
    assert!(matches!(with_indexes, LogFaultKind::Gap(WholeSegments, _)));

    let with_snapshot = Case::stopped().without("200.log").without("index");
    with_snapshot.only_fault(Impact::Likely, 200..=399);

    assert!(Case::stopped().without("200.").faults().is_empty());
    let config = TopicConfig { is_known: true, ..TopicConfig::default() };
    Case { config, ..Case::stopped().without("200.") }.only_fault(Impact::Likely, 200..=399);
}

#[test]
fn a_lost_last_batch_is_proven_only_if_it_was_flushed() {
    let cut = |case: Case| case.changing(400, |log| log.truncate(19 * batch_bytes()));
    let flushed = cut(Case::stopped()).only_fault(Impact::Proven, 590..=599);
    assert!(matches!(flushed, LogFaultKind::Gap(EndOfSegment, _)));

    let committed = cut(Case::left(Shutdown::Unclean, 400, 600));
    let committed = committed.only_fault(Impact::Likely, 590..=599);
    assert!(matches!(committed, LogFaultKind::CommittedBeyondEnd));

    assert!(cut(Case::left(Shutdown::Unclean, 400, 590)).faults().is_empty());
}

#[test]
fn a_torn_batch_is_residue_only_at_the_unflushed_end() {
    let tear = |case: Case, base| case.changing(base, |log| log.truncate(log.len() - 5));
    let crashed = || Case::left(Shutdown::Unclean, 400, 590);
    tear(crashed(), 400).only_fault(Impact::Residue(Residue::Uncommitted), 590..=599);
    tear(crashed(), 200).only_fault(Impact::Proven, 390..=399);
    tear(Case::stopped(), 400).only_fault(Impact::Proven, 590..=599);
}

#[test]
fn a_flipped_bit_outside_the_checksum_is_one_fault_at_the_true_offsets() {
    let flip = |at| Case::stopped().changing(200, |log| log[batch_bytes() + at] ^= 1);
    let in_offset = flip(4).only_fault(Impact::Proven, 210..=219);
    assert!(matches!(in_offset, LogFaultKind::Misnumbered { correction: Some(-0x100_0000), .. }));

    let in_epoch = flip(15).only_fault(Impact::Proven, 210..=219);
    assert!(matches!(in_epoch, LogFaultKind::WrongEpoch { stored: 1, batches: 1, .. }));
}

#[test]
fn a_finished_swap_stands_for_the_segment_that_it_replaces() {
    let mut case = Case::stopped();
    let log = case.files.remove("00000000000000000200.log").unwrap();
    case.files.insert("00000000000000000200.log.swap".into(), log);
    assert!(case.faults().is_empty());
}

#[test]
fn a_directory_without_segments_has_lost_what_was_flushed() {
    let kind = Case::stopped().without(".log").only_fault(Impact::Proven, 0..=599);
    assert!(matches!(kind, LogFaultKind::NoSegment { was_flushed: true }));
}
