//! The work of every command on a real log dir with edits in its files, and on a tar of it.

#![no_main]

use std::ops::ControlFlow::Continue;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use kfsck::{
    Check, Compare, CompareOutput, Decoder, Describe, Finding, Forecast, ForecastOutput, Inventory,
    Manifest, Pattern, Pills, Query, Safety, SchemaRegistry, Search, Start, StepAction, Summary,
    Triage, Verdict,
};
use kfsck_fuzz::{Edit, one_thread, options};
use kfsck_testdata::{LogDir, fixtures};

/// The fixture as it was written, the copy that is edited, and what to hold that against.
struct Scene {
    original: LogDir,
    copy: LogDir,
    files: Vec<PathBuf>,
    manifest: Manifest,
}

static SCENE: LazyLock<Scene> = LazyLock::new(|| {
    let [original, copy] = [(); 2].map(|()| {
        let dir = fixtures::copy("healthy");
        // These add time and no kind of content.
        ["orders-1", "clicks-0", "audit-0"].into_iter().for_each(|partition| dir.remove(partition));
        dir
    });
    let inventory = open(copy.root());
    let in_partitions = inventory.partitions().flat_map(|partition| partition.files().unwrap());
    let files = in_partitions.chain(inventory.log_dirs()[0].files().iter().cloned());
    let files = files.map(|file| file.path().to_owned()).collect();
    let (manifest, _) = Manifest::create(&inventory, &one_thread(), |_| Continue(()));
    Scene { original, copy, files, manifest }
});

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<Edit<'_>>)| {
    let (command, edits) = input;
    let undo = kfsck_fuzz::apply(&edits, &SCENE.files);
    let is_logs = |(path, _): &&(PathBuf, _)| path.extension().is_some_and(|it| it == "log");
    let logs_changed = undo.changed().filter(is_logs).count() > 0;
    let inventory = open(SCENE.copy.root());
    match command % 8 {
        0 => check_like_its_archive(&inventory),
        1 => dump_and_search(&inventory),
        2 => drop(Pills::new().resources(one_thread()).run(&inventory, |_| Continue(())).unwrap()),
        3 => describe(&inventory),
        4 => compare(logs_changed),
        5 => forecast(&inventory),
        6 => verify(&inventory, logs_changed),
        _ => triage(),
    }
});

fn open(path: &Path) -> Inventory {
    options().open([path]).unwrap()
}

fn check_like_its_archive(inventory: &Inventory) {
    let findings = |inventory: &Inventory| {
        let mut found = Vec::new();
        let _ = Check::new().resources(one_thread()).run(inventory, |finding: Finding| {
            let name = finding.path().file_name().map(ToOwned::to_owned);
            let offsets = finding.offsets().map(|offsets| offsets.into_inner());
            found.push((finding.code().name(), finding.severity(), name, offsets));
            Continue(())
        });
        found.sort();
        found
    };
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all("healthy", SCENE.copy.root()).unwrap();
    let archive = options().stream("-", &tar.into_inner().unwrap()[..]).unwrap();
    assert_eq!(findings(&archive.open(["-"]).unwrap()), findings(inventory));
}

/// A search and its inverse divide the data records between them.
fn dump_and_search(inventory: &Inventory) {
    let decoder = Decoder::new(SchemaRegistry::find(inventory));
    let read = |query: Query| -> Summary {
        let decode = |(): &mut (), selected: &kfsck::Selected<'_>| {
            selected.records().for_each(|record| drop(selected.decode(&record, &decoder)));
        };
        query.resources(one_thread()).run(inventory, decode, |_| Continue(()))
    };
    let search = Search::new(Pattern::regex("[0-9]7").unwrap()).decoded(&decoder);
    let all = read(Query::new()).records();
    let matching = read(Query::new().search(search.clone())).records();
    assert_eq!(matching + read(Query::new().search(search.inverted())).records(), all);
    assert!(read(Query::new().read_committed().times(0..).tail(9)).records() <= all);
}

fn describe(inventory: &Inventory) {
    let describe = Describe::new().resources(one_thread());
    assert!(describe.topics(inventory).items().len() >= inventory.partitions().count());
    for group in describe.groups(inventory, &[]).items() {
        assert!(group.offsets.iter().all(|at| at.lag().is_none() || at.log_end_offset.is_some()));
    }
    for transaction in describe.transactions(inventory).items() {
        assert!(inventory.partitions().any(|it| it.topic() == Some(&transaction.topic)));
    }
}

/// A cluster that is called safe is started.
fn triage() {
    let inventory = options().open([SCENE.copy.root(), SCENE.original.root()]).unwrap();
    let triage = Triage::new().forecast(Forecast::new().at(fixtures::WRITTEN_AT));
    // An edit can move the copy into another cluster.
    let Ok(report) = triage.resources(one_thread()).run(&inventory) else { return };
    let starts = report.steps.iter().any(|step| step.action == StepAction::Start);
    assert!(starts || report.safety != Safety::Safe);
}

/// A start that fails is an error, whatever is assumed.
fn forecast(inventory: &Inventory) {
    for forecast in
        [Forecast::new(), Forecast::new().after_crash(), Forecast::new().without_indexes()]
    {
        let mut fails = false;
        let summary = forecast.resources(one_thread()).run(inventory, |output| {
            if let ForecastOutput::LogDir(dir) = output {
                fails |= matches!(dir.start(), Start::Abort | Start::Offline);
                let mut removed = dir.partitions().iter().flat_map(|it| it.removed_offsets());
                assert!(removed.all(|offsets| !offsets.is_empty()));
            }
            Continue(())
        });
        assert!(!fails || summary.errors() > 0);
    }
}

fn compare(logs_changed: bool) {
    let both = options().open([SCENE.original.root(), SCENE.copy.root()]).unwrap();
    let mut is_all_identical = true;
    let compare = Compare::new().keep_samples().resources(one_thread());
    let compared = compare.run(&both, |output| {
        if let CompareOutput::Partition(partition) = output {
            is_all_identical &= partition.verdict() == Verdict::Identical;
        }
        Continue(())
    });
    assert!(!logs_changed || !is_all_identical || compared.unwrap().warnings() > 0);
}

fn verify(inventory: &Inventory, logs_changed: bool) {
    let summary = SCENE.manifest.verify(inventory, &one_thread(), |_| Continue(()));
    assert!(!logs_changed || summary.errors() > 0);

    let (own, _) = Manifest::create(inventory, &one_thread(), |_| Continue(()));
    let mut stored = Vec::new();
    own.write(&mut stored).unwrap();
    let reread = Manifest::read(&stored[..], "own").unwrap();
    assert_eq!(reread.verify(inventory, &one_thread(), |_| Continue(())).errors(), 0);
}
