//! A cluster's nodes and settings, at the end of its metadata log or at some time in it.

use itertools::{Itertools, chain};

use super::description::Description;
use crate::base::Timestamp;
use crate::engine::broker::KafkaRelease;
use crate::engine::cluster::{Acl, Context, History, Metadata};
use crate::engine::finding::{Code, Finding};

/// A cluster at one time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClusterDescription {
    /// Its id, when its log dirs name one.
    pub cluster_id: Option<String>,
    /// The time of the last metadata record that was replayed.
    pub time: Option<Timestamp>,
    /// The quorum's last leader, if the log still has its election.
    pub controller: Option<i32>,
    /// The brokers and controllers, sorted by id.
    pub nodes: Vec<NodeDescription>,
    /// The features that were switched on, with their levels.
    pub features: Vec<(String, i16)>,
    /// The configs that were set through the cluster.
    pub configs: Vec<ConfigEntry>,
    /// The ACLs, sorted by resource.
    pub acls: Vec<Acl>,
    /// Each entity, such as `user=billing`, with a key and its value.
    pub quotas: Vec<(String, String, f64)>,
}

/// A broker, a controller, or both.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodeDescription {
    /// Its id.
    pub id: i32,
    /// Whether it has registered as a broker.
    pub is_broker: bool,
    /// Whether it votes in the metadata quorum.
    pub is_voter: bool,
    /// The release that it last ran, unless that is not known or newer than the model.
    pub release: Option<KafkaRelease>,
    /// Whether the broker is out of service.
    pub is_fenced: bool,
    /// Whether the broker has begun a clean stop.
    pub is_shutting_down: bool,
    /// The broker's rack.
    pub rack: Option<String>,
    /// Its listeners, as `NAME://HOST:PORT`.
    pub endpoints: Vec<String>,
}

/// One config of one resource.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConfigEntry {
    /// Such as `topic`, `broker` or `group`.
    pub resource_type: &'static str,
    /// The resource's name. It is empty for the default of all brokers.
    pub resource: String,
    /// The config's name.
    pub name: String,
    /// The config's value, or `None` if it is a secret.
    pub value: Option<String>,
}

pub(super) fn describe(
    context: &Context<'_>,
    at: Option<Timestamp>,
    description: &mut Description<ClusterDescription>,
) {
    let Some(log) = context.metadata_log() else {
        return description.note_unanswerable(context, "nodes, configs, ACLs and quotas");
    };
    let history = History::of(&log, at.unwrap_or(Timestamp::MAX), |_, _, _| {});
    if at.is_some_and(|at| history.begins_at.1.is_none_or(|first| at < first)) {
        let message = "the log does not reach back to that time";
        let finding = Finding::new(Code::CONTEXT_INCOMPLETE, log.path(), message)
            .with_times(history.begins_at.1, history.begins_at.1)
            .with_advice("Name a later time, or add an older copy of the metadata log alone.");
        return description.note([finding]);
    }
    // The newest metadata can come from a snapshot past any damage in the log, but only tells the last state.
    let metadata = match context.metadata() {
        Some(newest) if at.is_none() => newest,
        _ => &history.metadata,
    };
    description.note_problems(metadata.source());
    let registry = metadata.registry();
    let voters = if metadata.voters().is_empty() { &context.voters() } else { metadata.voters() };
    let ids = registry.brokers.keys().chain(registry.controllers.keys()).chain(voters);
    let quotas =
        registry.quotas.iter().map(|((entity, key), value)| (entity.clone(), key.clone(), *value));
    description.items.push(ClusterDescription {
        cluster_id: context.cluster.id().map(str::to_owned),
        time: metadata.last_time(),
        controller: history.controller,
        nodes: ids.sorted().dedup().map(|&id| node(metadata, id, voters.contains(&id))).collect(),
        features: metadata.features().into_iter().map(|(it, level)| (it.clone(), *level)).collect(),
        configs: configs(metadata),
        acls: registry.acls.values().sorted().dedup().cloned().collect(),
        quotas: quotas.collect(),
    });
}

fn node(metadata: &Metadata, id: i32, is_voter: bool) -> NodeDescription {
    let (broker, controller) =
        (metadata.registry().brokers.get(&id), metadata.registry().controllers.get(&id));
    NodeDescription {
        id,
        is_broker: broker.is_some(),
        is_voter,
        release: metadata.highest_level_of(id).and_then(KafkaRelease::with_level),
        is_fenced: broker.is_some_and(|it| it.is_fenced),
        is_shutting_down: broker.is_some_and(|it| it.is_shutting_down),
        rack: broker.and_then(|it| it.rack.clone()),
        endpoints: broker.iter().chain(&controller).flat_map(|it| it.endpoints.clone()).collect(),
    }
}

fn configs(metadata: &Metadata) -> Vec<ConfigEntry> {
    let ids = metadata.brokers().keys();
    let brokers = ids.map(|&id| ("broker", id.to_string(), metadata.broker_configs(id)));
    let topics =
        metadata.topics().map(|it| ("topic", it.name.clone(), metadata.topic_configs(&it.name)));
    let defaults = [("broker", String::new(), metadata.default_broker_configs())];
    let mut entries = Vec::new();
    for (resource_type, resource, configs) in
        chain!(defaults, brokers, topics, metadata.other_configs())
    {
        entries.extend(configs.iter().map(|(name, config)| ConfigEntry {
            resource_type,
            resource: resource.clone(),
            name: name.clone(),
            value: config.shown().map(str::to_owned),
        }));
    }
    entries
}
