//! What a program gets beyond the commands: the cursor, typed evidence, and one read for several analyses.

use std::ops::ControlFlow;

use kfsck::findings::{Analyses, AnalysisOutput, Certainty, Check, Finding};
use kfsck::records::CursorOptions;
use kfsck::recovery::{Forecast, ForecastOutput};
use kfsck::replicas::{Compare, CompareOutput, CostKind};
use kfsck::{Inventory, Progress, Resources};
use kfsck_testdata::{Batch, Log, LogDir};

/// The last offset of each batch that the cursor yields, and its findings.
fn read(dir: &LogDir, options: CursorOptions) -> (Vec<i64>, Vec<Finding>) {
    let inventory = Inventory::open([dir.root()]).unwrap();
    let mut cursor = options.open(&inventory, inventory.partitions().next().unwrap()).unwrap();
    let mut offsets = Vec::new();
    while let Some(batch) = cursor.next_batch() {
        offsets.push(batch.last_offset());
    }
    (offsets, cursor.take_findings())
}

#[test]
fn a_cursor_starts_at_an_offset_or_a_time_and_crosses_segments() {
    let dir = LogDir::stopped(&Log::sample());
    let expected = Vec::from_iter((199..600).step_by(10));
    assert_eq!(read(&dir, CursorOptions::new().from_offset(195)).0, expected);
    assert_eq!(read(&dir, CursorOptions::new().from_time(Log::time_at(190))).0, expected);
    assert_eq!(read(&dir, CursorOptions::new()).0.len(), 60);
}

#[test]
fn a_cursor_tells_of_a_loss_only_if_it_passes_it() {
    let dir = LogDir::stopped(&Log::sample());
    dir.remove("t-0/200.log");
    let (offsets, findings) = read(&dir, CursorOptions::new());
    assert_eq!((offsets.len(), findings.len()), (40, 1));
    assert_eq!(findings[0].offsets(), Some(200..=399));
    assert_eq!(findings[0].certainty(), Some(Certainty::Proven));
    assert!(read(&dir, CursorOptions::new().from_offset(400)).1.is_empty());
}

#[test]
fn a_committed_read_skips_what_was_aborted_and_ends_before_what_is_open() {
    let one = || Batch::sample(1);
    let log =
        Log::default().push(one().in_transaction(1)).push(Batch::marker(1, false)).push(one());
    let log = log.push(one().in_transaction(2)).roll().push(Batch::marker(2, true));
    let dir = LogDir::stopped(&log.push(one().in_transaction(3)).push(one()));
    let (offsets, _) = read(&dir, CursorOptions::new().read_committed());
    let data = Vec::from_iter(offsets.into_iter().filter(|offset| ![1, 4].contains(offset)));
    assert_eq!(data, [2, 3]);
}

#[test]
fn a_committed_cursor_names_the_loss_that_leaves_a_transaction_open() {
    let log = Log::default().fill(1).push(Batch::sample(1).in_transaction(1)).roll();
    let dir = LogDir::stopped(&log.push(Batch::marker(1, true)));
    dir.write("t-0/11.log", "");
    let (_, findings) = read(&dir, CursorOptions::new().read_committed());
    assert!(findings.iter().any(|finding| finding.may_hide_records()), "{findings:?}");
}

#[test]
fn a_torn_tail_is_typed_as_residue() {
    let dir = LogDir::killed(&Log::sample());
    dir.edit("t-0/400.log", |bytes| bytes.truncate(bytes.len() - 9));
    let findings = read(&dir, CursorOptions::new()).1;
    assert_eq!(findings[0].certainty(), Some(Certainty::CrashResidue));
    assert!(!findings[0].may_hide_records());
}

#[test]
fn the_cost_of_an_election_is_a_value() {
    let [whole, short] = [6, 4].map(|batches| LogDir::stopped(&Log::default().fill(batches)));
    let inventory = Inventory::open([whole.root(), short.root()]).unwrap();
    let mut costs = Vec::new();
    let _ = Compare::new().run(&inventory, |output| {
        if let CompareOutput::Partition(partition) = output {
            costs.extend(partition.replicas().iter().flat_map(|it| it.election_costs()).cloned());
        }
        ControlFlow::Continue(())
    });
    let costs = Vec::from_iter(costs.iter().map(|cost| (cost.kind(), cost.offsets())));
    assert_eq!(costs, [(CostKind::Lost, 40..=59)]);
}

#[test]
fn analyses_that_share_a_read_find_what_each_finds_alone() {
    let dir = LogDir::killed(&Log::sample());
    dir.edit("t-0/400.log", |bytes| bytes[100] ^= 1);
    let inventory = Inventory::open([dir.root()]).unwrap();
    let note = |found: &mut Vec<String>, finding: Finding| {
        found.push(finding.to_string());
        ControlFlow::Continue(())
    };
    let forecast = |found: &mut Vec<String>, output| match output {
        ForecastOutput::Finding(finding) => note(found, finding),
        _ => ControlFlow::Continue(()),
    };
    let [once, shared] = [(); 2].map(|()| Progress::default());
    let (mut alone, mut together) = ([vec![], vec![]], [vec![], vec![]]);
    let check = Check::new().resources(Resources::default().progress(&once));
    let _ = check.run(&inventory, |finding| note(&mut alone[0], finding));
    let _ = Forecast::new().run(&inventory, |output| forecast(&mut alone[1], output));
    let analyses = Analyses::new().check().forecast(Forecast::new());
    let analyses = analyses.resources(Resources::default().progress(&shared));
    let _ = analyses.run(&inventory, |output| match output {
        AnalysisOutput::Check(finding) => note(&mut together[0], finding),
        AnalysisOutput::Forecast(output) => forecast(&mut together[1], output),
        _ => ControlFlow::Continue(()),
    });
    assert!(alone.iter().all(|found| !found.is_empty()));
    assert_eq!((together, shared.bytes()), (alone, once.bytes()));
}
