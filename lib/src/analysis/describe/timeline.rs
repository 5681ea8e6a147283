//! What happened to a cluster, by its metadata log. What happens to many partitions at once is one event.

use std::collections::HashMap;

use itertools::Itertools;
use strum::Display;

use super::description::Description;
use crate::base::{Offset, Timestamp};
use crate::engine::cluster::{Change, Context, History};
use crate::engine::finding::words;
use crate::format::PartitionName;

/// Changes with the same kind and phrase make one event while they are at most this far apart, and no
/// other change of that kind happens to their partitions in between.
const AT_ONCE_MS: u64 = 2000;

/// One thing that happened, to one partition or to many.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TimelineEvent {
    /// The cluster, when its log dirs name one.
    pub cluster_id: Option<String>,
    /// When it began, by the controller's clock.
    pub time: Timestamp,
    /// The offset of its first record in the metadata log.
    pub offset: Offset,
    /// What kind of thing it is.
    pub kind: EventKind,
    /// The nodes that it is about.
    pub nodes: Vec<i32>,
    /// The topics that it is about as a whole.
    pub topics: Vec<String>,
    /// The partitions that it is about, by topic and number.
    pub partitions: Vec<(String, i32)>,
    /// The same in a sentence, with secrets masked. The wording may change.
    pub message: String,
}

/// The kind of a [`TimelineEvent`]. It displays as its JSON name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum EventKind {
    /// Nothing before this is known. It is the first event of a cluster.
    LogBegins,
    /// The quorum elected its leader.
    Controller,
    /// A node started, for the first time or again.
    Start,
    /// A broker began a clean stop, or was removed.
    Stop,
    /// A broker was taken out of service.
    Fenced,
    /// A broker was put into service.
    Unfenced,
    /// Topics or partitions were created.
    Created,
    /// Topics were deleted.
    Deleted,
    /// Partitions got another leader, or none.
    Election,
    /// Partitions got a leader that may lack committed records.
    UncleanElection,
    /// Brokers left or joined the in-sync replicas.
    Isr,
    /// Partitions got other replicas.
    Reassignment,
    /// A config or a feature was changed.
    Config,
    /// An ACL was added or removed.
    Acl,
    /// A quota was set or removed.
    Quota,
}

/// Says whether a topic, or one partition of it, is of interest.
pub(super) type Wanted<'w> = &'w dyn Fn(&str, Option<i32>) -> bool;

/// An event that may still grow. Its message is `phrase`, and then what it is about.
struct Draft {
    time: Timestamp,
    last_time: Timestamp,
    offset: Offset,
    kind: EventKind,
    phrase: String,
    nodes: Vec<i32>,
    /// The new leaders of an election.
    winners: Vec<i32>,
    topics: Vec<String>,
    partitions: Vec<PartitionName>,
}

pub(super) fn describe(
    context: &Context<'_>,
    is_wanted: Wanted<'_>,
    description: &mut Description<TimelineEvent>,
) {
    let Some(log) = context.metadata_log() else {
        return description.note_unanswerable(context, "the cluster's history");
    };
    let mut drafts = Drafts::default();
    let history = History::of(&log, Timestamp::MAX, |time, offset, change| {
        let draft = draft(time, offset, change);
        let topics = draft.topics.iter().map(|topic| (topic, None));
        let mut places =
            topics.chain(draft.partitions.iter().map(|it| (&it.topic, Some(it.number))));
        if places.all(|(topic, number)| is_wanted(topic, number)) {
            drafts.add(draft);
        }
    });
    description.note_problems(history.metadata.source());
    let (offset, time) = history.begins_at;
    let phrase = match offset {
        0 => "the log reaches back to the cluster's first start".into(),
        _ => format!(
            "the log reaches back to here, at offset {offset}: earlier records were deleted"
        ),
    };
    let first = time.map(|time| Draft::new(time, offset, EventKind::LogBegins, phrase));
    let cluster_id = context.cluster.id();
    description.items.extend(first.into_iter().chain(drafts.list).map(|it| it.finish(cluster_id)));
}

#[derive(Default)]
struct Drafts {
    list: Vec<Draft>,
    /// The index in `list` of the last event of each kind and phrase.
    open: HashMap<(EventKind, String), usize>,
    /// The last event of each kind that a partition is in.
    last_of: HashMap<(EventKind, PartitionName), usize>,
    /// The event in which each topic was created.
    creations: HashMap<String, usize>,
}

impl Drafts {
    fn add(&mut self, mut new: Draft) {
        let is_near = |at: usize| self.list[at].last_time.abs_diff(new.time) <= AT_ONCE_MS;
        let first = new.partitions.first();
        if let Some(&at) = first.and_then(|name| self.creations.get(&name.topic))
            && new.kind == EventKind::Created
            && is_near(at)
        {
            return self.list[at].partitions.append(&mut new.partitions);
        }
        let key = (new.kind, new.phrase.clone());
        let own_last = first.and_then(|name| self.last_of.get(&(new.kind, name.clone())));
        let has_places = !new.topics.is_empty() || first.is_some();
        let can_grow =
            |&at: &usize| has_places && is_near(at) && own_last.is_none_or(|&last| last < at);
        let at = self.open.get(&key).copied().filter(can_grow).unwrap_or(self.list.len());
        self.open.insert(key, at);
        self.last_of.extend(new.partitions.iter().map(|name| ((new.kind, name.clone()), at)));
        if new.kind == EventKind::Created {
            self.creations.extend(new.topics.iter().map(|topic| (topic.clone(), at)));
        }
        match self.list.get_mut(at) {
            Some(old) => {
                old.last_time = new.time;
                old.winners.append(&mut new.winners);
                old.topics.append(&mut new.topics);
                old.partitions.append(&mut new.partitions);
            }
            None => self.list.push(new),
        }
    }
}

fn draft(time: Timestamp, offset: Offset, change: Change) -> Draft {
    let new = |kind, phrase: String| Draft::new(time, offset, kind, phrase);
    let of_node = |kind, node, phrase| Draft { nodes: vec![node], ..new(kind, phrase) };
    let of_broker = |kind, node, what| of_node(kind, node, format!("broker {node} {what}"));
    let of_topic = |kind, topic, phrase| Draft { topics: vec![topic], ..new(kind, phrase) };
    let of_partition =
        |kind, name, nodes, phrase| Draft { partitions: vec![name], nodes, ..new(kind, phrase) };
    match change {
        Change::ControllerElected { node, epoch } => {
            let phrase = format!("node {node} became the active controller, in epoch {epoch}");
            of_node(EventKind::Controller, node, phrase)
        }
        Change::Registered { node, is_controller, is_again } => {
            let role = if is_controller { "controller" } else { "broker" };
            let verb = if is_again { "restarted" } else { "started" };
            of_node(EventKind::Start, node, format!("{role} {node} {verb}"))
        }
        Change::Unregistered(node) => of_broker(EventKind::Stop, node, "was removed"),
        Change::ShuttingDown(node) => of_broker(EventKind::Stop, node, "began a clean stop"),
        Change::Fenced(node) => of_broker(EventKind::Fenced, node, "was fenced"),
        Change::Unfenced(node) => of_broker(EventKind::Unfenced, node, "was unfenced"),
        Change::TopicCreated(topic) => of_topic(EventKind::Created, topic, "created".into()),
        Change::PartitionCreated(name) => {
            of_partition(EventKind::Created, name, Vec::new(), "added".into())
        }
        Change::TopicDeleted(topic, _) => {
            of_topic(EventKind::Deleted, topic.name, "deleted".into())
        }
        Change::Election { name, from, to, is_unclean } => {
            let kind = if is_unclean { EventKind::UncleanElection } else { EventKind::Election };
            let phrase = match (from, to) {
                (Some(from), None) => format!("no leader followed broker {from} in"),
                (Some(from), Some(_)) => format!("took over from broker {from} in"),
                (None, _) => "took the vacant lead of".into(),
            };
            let (losers, winners) = (Vec::from_iter(from), Vec::from_iter(to));
            Draft { winners, ..of_partition(kind, name, losers, phrase) }
        }
        Change::Isr { name, left, joined } => {
            let part = |nodes: &[i32], verb| {
                (!nodes.is_empty()).then(|| format!("{} {verb}", words::brokers(nodes)))
            };
            let mut parts = part(&left, "left").into_iter().chain(part(&joined, "joined"));
            let phrase = format!("{} the ISR of", parts.join(" and "));
            of_partition(EventKind::Isr, name, [left, joined].concat(), phrase)
        }
        Change::Reassigned { name, replicas } => {
            let phrase = format!("{} became the replicas of", words::brokers(&replicas));
            of_partition(EventKind::Reassignment, name, replicas, phrase)
        }
        Change::Config(it) => {
            let verb = match &it.config {
                Some(config) => {
                    format!("set {}={} on", it.name, config.shown().unwrap_or("[hidden]"))
                }
                None => format!("removed {} from", it.name),
            };
            match (it.resource_type, &*it.resource) {
                ("topic", _) => of_topic(EventKind::Config, it.resource, verb),
                ("broker", "") => new(EventKind::Config, format!("{verb} all brokers")),
                (kind, name) => new(EventKind::Config, format!("{verb} {kind} {name}")),
            }
        }
        Change::Acl { acl, is_added } => {
            new(EventKind::Acl, format!("{}: {acl}", if is_added { "added" } else { "removed" }))
        }
        Change::Quota { entity, key, value: Some(value) } => {
            new(EventKind::Quota, format!("set {key}={value} on {entity}"))
        }
        Change::Quota { entity, key, value: None } => {
            new(EventKind::Quota, format!("removed {key} from {entity}"))
        }
        Change::Feature { name, level } => {
            new(EventKind::Config, format!("set the feature {name} to level {level}"))
        }
    }
}

impl Draft {
    fn new(time: Timestamp, offset: Offset, kind: EventKind, phrase: String) -> Self {
        let (nodes, winners, topics, partitions) = Default::default();
        Draft { time, last_time: time, offset, kind, phrase, nodes, winners, topics, partitions }
    }

    fn finish(self, cluster_id: Option<&str>) -> TimelineEvent {
        let mut message = self.phrase;
        if !self.winners.is_empty() {
            message = format!("{} {message}", words::brokers(&self.winners));
        }
        if self.kind == EventKind::UncleanElection {
            message = format!("not in sync, {message}");
        }
        let topics = words::named(&self.topics, "topic");
        message += &match (self.topics.is_empty(), self.partitions.len() as u64) {
            (true, 0) => String::new(),
            (true, _) => format!(" {}", words::partitions(&self.partitions)),
            (false, 0) => format!(" {topics}"),
            (false, count) => format!(" {topics}, with {}", words::count(count, "partition")),
        };
        TimelineEvent {
            cluster_id: cluster_id.map(str::to_owned),
            time: self.time,
            offset: self.offset,
            kind: self.kind,
            nodes: self.nodes.into_iter().chain(self.winners).sorted().dedup().collect(),
            topics: self.topics,
            partitions: self.partitions.into_iter().map(|name| (name.topic, name.number)).collect(),
            message,
        }
    }
}
