//! How to put a fitted copy on every replica. All get it while all are stopped, since a replica that
//! led without it would make the others delete it.

use std::collections::{BTreeMap, BTreeSet};

use super::item::StepAction;
use super::steps::Steps;
use super::target::{Destination, ReplicaPlace};
use crate::engine::finding::{BOOTSTRAP, quoted, quoted_path, words};
use crate::io::{or_current, unused_beside};

pub(super) fn add(steps: &mut Steps<'_>, is_running: bool) {
    let plan = steps.plan;
    let destinations =
        Vec::from_iter(plan.partitions.iter().filter_map(|it| it.destination.as_ref()));
    lift_retention(steps, &destinations, is_running);

    let mut by_log_dir = BTreeMap::<&ReplicaPlace, Vec<String>>::new();
    for destination in &destinations {
        let name = quoted(destination.name.plain().as_bytes());
        for replica in &destination.replicas {
            by_log_dir.entry(replica).or_default().push(name.clone());
        }
    }
    let brokers = words::brokers(&Vec::from_iter(by_log_dir.keys().map(|it| it.broker)));
    let stop = format!("Stop {brokers} cleanly, and start none before the last step.");
    steps.say(StepAction::Stop, stop);
    let copy = quoted_path(&plan.output);
    for is_the_check in [true, false] {
        for (ReplicaPlace { broker, log_dir }, names) in &by_log_dir {
            let (dir, aside) = match log_dir {
                Some(dir) => (
                    quoted_path(or_current(dir)),
                    quoted_path(&unused_beside(dir, "before-restore")),
                ),
                None => (r#""$LOG_DIR""#.into(), r#""$LOG_DIR".before-restore"#.into()),
            };
            let owner = format!(r#""$(ls -ndL {dir}/"$p" | awk '{{print $3}}')""#);
            let is_empty = format!(
                r#"test -d {dir}/"$p" && test -z "$(find {dir}/"$p" -name '*.log' -size +0)""#
            );
            let (purpose, action) = match is_the_check {
                true => (format!("Make sure that broker {broker} has no records there"), is_empty),
                false => (
                    format!("Give broker {broker} the copy"),
                    format!(
                        r#"{is_empty} && user={owner} && mkdir -p {aside} && mv {dir}/"$p" {aside}/ && cp -R {copy}/"$p" {dir}/ && chown -R "$user" {dir}/"$p""#
                    ),
                ),
            };
            let command = format!("(for p in {}; do {action} || exit; done)", names.join(" "));
            if log_dir.is_some() {
                steps.run(&purpose, command, "");
            } else {
                let message = format!(
                    "{purpose}. Its log dir was not named, so set LOG_DIR on its host, bring {copy} there, and run `{command}`"
                );
                steps.say(StepAction::Decide, message);
            }
        }
    }
    steps.say(StepAction::Start, format!("Start {brokers}. Producers may then write again."));
}

fn lift_retention(steps: &mut Steps<'_>, destinations: &[&Destination], is_running: bool) {
    let expiring = destinations.iter().filter(|it| it.would_expire);
    let topics = BTreeSet::from_iter(expiring.map(|it| &it.name.topic));
    if !topics.is_empty() && !is_running {
        let start = "Start the cluster if it is stopped, and keep producers away.";
        steps.say(StepAction::Start, start.into());
    }
    for topic in topics {
        let command = format!(
            "kafka-configs.sh {BOOTSTRAP} --alter --topic={} --add-config retention.ms=-1,retention.bytes=-1",
            quoted(topic.as_bytes())
        );
        steps.run(&format!("Keep retention from deleting {topic} again"), command, "");
    }
}
