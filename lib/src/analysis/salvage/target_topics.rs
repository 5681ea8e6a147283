//! The topics that a target lacks, and the commands that create them as they were.

use std::collections::{BTreeMap, BTreeSet};

use super::item::{SalvageItem, SalvageKind};
use super::partition::{PartitionPlan, Planner};
use super::target::Target;
use crate::engine::cluster::Context;
use crate::engine::cluster::replay::past::Incarnation;
use crate::engine::finding::{BOOTSTRAP, quoted};
use crate::format::InternalTopic;

/// The settings that a new topic does not inherit: they would delete the records again, or use a bucket.
const NOT_CARRIED_OVER: [&str; 3] = ["retention.ms", "retention.bytes", "remote.storage.enable"];

/// Drops the plans of empty partitions. Returns a refusal for each missing topic and for each two plans
/// with one destination, and a caution if the groups' offsets stay behind.
pub(super) fn settle(
    planner: &Planner<'_, '_>,
    target: &Target<'_>,
    plans: &mut Vec<PartitionPlan>,
) -> Vec<SalvageItem> {
    plans.retain(|plan| !plan.log.is_empty() || plan.folder.has(SalvageKind::Lost));
    let (mut items, mut taken) = (Vec::new(), BTreeMap::new());
    let mut lacking = BTreeMap::<String, Vec<&PartitionPlan>>::new();
    for (plan, name) in plans.iter().filter_map(|plan| Some((plan, plan.name.as_ref()?))) {
        if let Some(other) = taken.insert(&plan.folder.name, &plan.folder.source) {
            let message = format!(
                "this and {} would both become {}. Salvage one of them",
                other.display(),
                plan.folder.name.display()
            );
            items.push(SalvageItem::new(SalvageKind::Refused, &plan.folder.source, message));
        } else if plan.destination.is_none() {
            lacking.entry(target.name_for(name).topic).or_default().push(plan);
        }
    }
    for (topic, plans) in lacking {
        let command = create_command(&topic, &plans, planner, target);
        let message = format!(
            "the cluster has no topic {topic}. Create it, keep producers away from it, and run this again: `{command}`"
        );
        let mut item = SalvageItem::new(SalvageKind::Refused, &plans[0].folder.source, message);
        item.command = Some(command);
        items.push(item);
    }
    let mut dirs = planner.contexts.iter().flat_map(|context| context.cluster.log_dirs());
    let has_groups = |dir: &&&crate::io::LogDir| {
        dir.partitions().any(|it| it.topic() == Some(InternalTopic::ConsumerOffsets.name()))
    };
    if let Some(dir) = dirs.find(has_groups)
        && planner.contexts.iter().all(|it| it.cluster.id() != target.context.cluster.id())
    {
        let message = "Kafka's own topics are left out. `kfsck describe groups --export` carries the groups' offsets over";
        items.push(SalvageItem::new(SalvageKind::Caution, dir.path(), message));
    }
    items
}

fn create_command(
    topic: &str,
    plans: &[&PartitionPlan],
    planner: &Planner<'_, '_>,
    target: &Target<'_>,
) -> String {
    let (old_name, old_id) =
        (plans[0].name.as_ref().map_or(topic, |name| &name.topic), plans[0].topic_id);
    let is_it =
        |it: &&Incarnation| old_id.map_or(it.topic.name == old_name, |id| id == it.topic.id);
    let old = planner.contexts.iter().flat_map(Context::incarnations);
    let known = old.chain(target.context.incarnations()).filter(is_it).last();

    // Without a metadata log, the directories and the checkpoints are all that tells.
    let roots = || planner.contexts.iter().flat_map(Context::roots);
    let directories =
        roots().flat_map(|root| root.dir.all_partitions.iter().map(move |it| (root, it)));
    let mut holders = BTreeMap::<i32, BTreeSet<Option<i32>>>::new();
    for (root, partition) in directories.filter(|(_, it)| it.topic() == Some(old_name)) {
        holders.entry(partition.number().unwrap_or(0)).or_default().insert(root.node_id());
    }
    let seen = holders.last_key_value().map_or(1, |(&last, _)| last as usize + 1);
    let partitions = known.map_or(seen, |it| it.topic.partitions.len());
    let replicas = match known {
        Some(it) => it.topic.partitions.values().map(|it| it.replicas.len()).max(),
        None => holders.values().map(BTreeSet::len).max().filter(|&most| most > 1),
    };
    let brokers = target.metadata().brokers().len().max(1);

    let mut configs = BTreeMap::from([("retention.ms", "-1")]);
    let own = known.into_iter().flat_map(|it| &it.configs);
    let own = own.filter(|(name, it)| !it.is_secret && !NOT_CARRIED_OVER.contains(&name.as_str()));
    configs.extend(own.map(|(name, config)| (name.as_str(), config.value.as_str())));
    if known.is_none() && plans.iter().any(|plan| plan.is_compacted) {
        configs.insert("cleanup.policy", "compact");
    }
    let mut command = format!(
        "kafka-topics.sh {BOOTSTRAP} --create --topic={} --partitions {partitions}",
        quoted(topic.as_bytes())
    );
    command += &format!(" --replication-factor {}", replicas.unwrap_or(3).min(brokers));
    command.extend(configs.iter().map(|(name, value)| {
        format!(" --config {}", quoted(format!("{name}={value}").as_bytes()))
    }));
    command
}
