//! Forecasts and comparisons, held against what real brokers did.

use std::ops::ControlFlow;

use kfsck::{
    Code, Compare, CompareOutput, Finding, Forecast, ForecastOutput, Inventory, LogDirForecast,
    ServerConfig, Severity, Verdict,
};
use kfsck_testdata::{LogDir, fixtures};
use serde_json::Value;

/// `trial` can give the settings and the moment of the start.
fn forecast(dir: &LogDir, trial: &Value) -> (Vec<LogDirForecast>, Vec<Finding>) {
    let mut inventory = Inventory::open([dir.root()]).unwrap();
    if let Some(settings) = trial["settings"].as_object() {
        let line = |(key, value): (&String, &Value)| format!("{key}={}\n", value.as_str().unwrap());
        let file = format!("log.dirs=elsewhere\n{}", String::from_iter(settings.iter().map(line)));
        inventory.configure([ServerConfig::read(file.as_bytes(), "trial").unwrap()]).unwrap();
    }
    let time = trial["at"].as_i64().unwrap_or(fixtures::WRITTEN_AT);
    let (mut dirs, mut findings) = (Vec::new(), Vec::new());
    let _ = Forecast::new().at(time).run(&inventory, |output| {
        match output {
            ForecastOutput::LogDir(dir) => dirs.push(dir),
            ForecastOutput::Finding(finding) => findings.push(finding),
            _ => {}
        }
        ControlFlow::Continue(())
    });
    (dirs, findings)
}

fn offsets(list: &Value) -> Vec<i64> {
    list.as_array().into_iter().flatten().map(|offset| offset.as_i64().unwrap()).collect()
}

#[test]
fn recorded_starts_are_foreseen() {
    let (mut failed, mut lossy) = (0, 0);
    for (trial, dir) in fixtures::recorded_starts() {
        let (told, story) = (forecast(&dir, &trial).0.remove(0), &trial["story"]);
        assert_eq!(told.start().to_string(), trial["start"], "{story}");
        if trial["start"] != "ok" {
            failed += 1;
            continue;
        }
        let name = |it: &kfsck::PartitionForecast| format!("{}-{}", it.topic(), it.number());
        let strays = Vec::from_iter(told.partitions().iter().filter(|it| it.is_stray()).map(name));
        assert_eq!(strays, trial["stray"].as_array().cloned().unwrap_or_default(), "{story}");
        for (partition, lost) in trial["lost"].as_object().into_iter().flatten() {
            let told = told.partitions().iter().find(|it| name(it) == *partition);
            let ranges = told.map_or(&[][..], |told| told.removed_offsets());
            let is_foreseen = |offset: &i64| ranges.iter().any(|range| range.contains(offset));
            assert!(
                offsets(lost).iter().all(is_foreseen),
                "{story}: {ranges:?}, and really {lost}"
            );
            lossy += 1;
        }
        for partition in told.partitions().iter().filter(|it| it.intact_records() > 0) {
            let real = [&trial["lost"][name(partition)], &trial["doubtful"][name(partition)]];
            assert!(real.iter().any(|list| !list.is_null()), "{story}: no record was lost");
        }
    }
    assert!(failed > 3 && lossy > 3, "{failed} failed starts, {lossy} losses");
}

#[test]
fn real_replicas_agree_but_for_an_unclean_election() {
    let (dir, truth) = (fixtures::copy("three-brokers"), fixtures::expected("three-brokers"));
    let inventory = Inventory::open([dir.root()]).unwrap();
    let mut partitions = Vec::new();
    let summary = Compare::new().run(&inventory, |output| {
        if let CompareOutput::Partition(partition) = output {
            partitions.push(partition);
        }
        ControlFlow::Continue(())
    });
    assert!(summary.unwrap().is_complete());
    let (forked, others): (Vec<_>, Vec<_>) =
        partitions.iter().partition(|partition| truth["topic"] == partition.topic().unwrap());
    assert!(
        others.len() >= 5 && others.iter().all(|it| it.verdict() <= Verdict::Lagging),
        "{others:#?}"
    );
    assert_eq!(forked[0].verdict(), Verdict::Diverged);
    let group = &forked[0].hurt_groups()[0];
    assert_eq!(
        (group.id(), group.reset_to()),
        (truth["group"].as_str().unwrap(), truth["truncated_to"].as_i64().unwrap())
    );
}

#[test]
fn the_truncation_of_the_old_leader_is_foreseen() {
    let (dir, truth) = (fixtures::copy("three-brokers"), fixtures::expected("three-brokers"));
    let (_, mut errors) = forecast(&dir, &Value::Null);
    errors.retain(|finding| finding.severity() == Severity::Error);
    let [truncation] = &errors[..] else { panic!("{errors:#?}") };
    assert_eq!(truncation.code(), Code::REJOIN_TRUNCATES);
    assert!(truncation.path().starts_with(dir.path(truth["old_leader"].as_str().unwrap())));
    let offsets = truncation.offsets().unwrap();
    assert_eq!(truth["truncated_to"], *offsets.start());
    assert!(offsets.contains(&truth["last_lost_record"].as_i64().unwrap()));
}
