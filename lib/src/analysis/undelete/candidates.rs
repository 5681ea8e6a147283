//! The partitions that lost batches can belong to, and what is known of each.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use super::carve::Rows;
use super::sample::{Hashed, Look, Sample};
use crate::base::{Offset, Timestamp, Uuid};
use crate::engine::cluster::Context;
use crate::engine::cluster::replay::past::{self, Incarnation, Written};
use crate::engine::log::{LogEnd, LogFiles};
use crate::format::{Decompressor, InternalTopic, PartitionName, is_legal_topic};

/// One incarnation of a topic.
#[derive(Debug, Default)]
pub(super) struct KnownTopic {
    pub(super) name: String,
    pub(super) id: Option<Uuid>,
    /// From its creation to its deletion, if a metadata log tells of it.
    pub(super) lifetime: Option<RangeInclusive<Timestamp>>,
    /// The range of partition counts that it has had, if a metadata log tells.
    pub(super) counts: Option<RangeInclusive<i32>>,
    compacts: bool,
    /// What the records look like in its live logs, and in the chains that are named so far.
    pub(super) looks: BTreeSet<Look>,
    pub(super) producers: BTreeSet<i64>,
    pub(super) hashed: Option<Hashed>,
}

/// What says that a partition's lost batches ended at some offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EndSign {
    LiveLog,
    Checkpoint,
    Commit,
}

#[derive(Debug)]
pub(super) struct Candidate {
    /// The index of its topic in `Candidates::topics`.
    pub(super) topic: usize,
    pub(super) name: PartitionName,
    pub(super) end: Option<(Offset, EndSign)>,
    /// The offset from which its live log is complete. Its lost batches lie below that.
    pub(super) ceiling: Option<Offset>,
}

#[derive(Default)]
pub(super) struct Candidates {
    /// The incarnations of all topics. Those that share a name are in the order of their creation.
    pub(super) topics: Vec<KnownTopic>,
    pub(super) partitions: Vec<Candidate>,
    pub(super) written: HashMap<i64, Written>,
    by_topic: HashMap<(usize, i32), usize>,
    by_name: HashMap<String, Vec<usize>>,
}

impl Candidates {
    /// Collects the candidates from the metadata, the `live` logs and the checkpoint `rows`. `live` is empty
    /// unless a disk is searched, since a deleted file's directory already names its partition.
    pub(super) fn gather(
        contexts: &[Context<'_>],
        live: &[LogFiles],
        rows: &Rows,
        searches_a_disk: bool,
    ) -> Self {
        let mut all = Candidates::default();
        let mut commits = HashMap::new();
        for context in contexts {
            context.incarnations().iter().for_each(|it| all.add_incarnation(it, context, rows));
            if searches_a_disk {
                all.written.extend(past::written_in_transactions(&context.cluster));
                commits.extend(past::highest_commits(&context.cluster));
            }
        }
        let mut decompressor = Decompressor::new();
        let mut live_ends = HashMap::new();
        for log in live {
            let Some(name) = log.partition.name.as_ref() else { continue };
            let Some(at) = all.find_or_add(name, log.topic_id()) else { continue };
            let (candidate, first) = (&mut all.partitions[at], log.first_base().unwrap_or(0));
            let topic = &mut all.topics[candidate.topic];
            let earlier = candidate.end.filter(|&(other, _)| other < first);
            candidate.end = earlier.or(Some((first, EndSign::LiveLog)));
            candidate.ceiling =
                if topic.compacts { None } else { candidate.end.map(|(first, _)| first) };
            if topic.looks.is_empty() {
                topic.learn(&Sample::of_log(log, &mut decompressor));
            }
            live_ends.insert(name.clone(), LogEnd::of(log).end_offset);
        }
        let mut names = Vec::from_iter(rows.keys().filter(|name| !all.is_told_of(name)));
        names.sort_by_key(|name| (&name.topic, name.number));
        for name in names {
            all.find_or_add(name, None);
        }

        for candidate in all.partitions.iter_mut().filter(|it| it.end.is_none()) {
            let row = rows.get(&candidate.name).map(|&offset| (offset, EndSign::Checkpoint));
            let commit = commits.get(&candidate.name).map(|&offset| (offset, EndSign::Commit));
            let highest = commit.into_iter().chain(row).max_by_key(|&(offset, _)| offset);
            // A row or a commit does not say which incarnation it is about.
            candidate.end = highest.filter(|(offset, _)| {
                live_ends.get(&candidate.name).is_none_or(|end| offset > end)
            });
        }
        all
    }

    fn is_told_of(&self, name: &PartitionName) -> bool {
        let mut topics = self.by_name.get(&name.topic).into_iter().flatten();
        topics.any(|&topic| self.by_topic.contains_key(&(topic, name.number)))
    }

    fn add_incarnation(&mut self, it: &Incarnation, context: &Context<'_>, rows: &Rows) {
        let Some(topic) = self.add_topic(&it.topic.name, Some(it.topic.id)) else { return };
        let known = &mut self.topics[topic];
        known.lifetime =
            Some(it.created.unwrap_or(Timestamp::MIN)..=it.deleted.unwrap_or(Timestamp::MAX));
        known.counts = Some(it.counts.clone());
        known.compacts =
            it.deleted.is_none() && context.config(&it.topic.name, None).compacts == Some(true);
        for &number in it.topic.partitions.keys() {
            // A disk's checkpoints name the partitions that it has now.
            let is_elsewhere = it.deleted.is_none()
                && !it.was_reassigned
                && !rows.is_empty()
                && !rows.contains_key(&PartitionName::live(&it.topic.name, number));
            if !is_elsewhere {
                self.add_partition(topic, number);
            }
        }
    }

    /// Adds a topic, unless it is internal or its name is illegal. A name from a disk becomes a directory's.
    fn add_topic(&mut self, name: &str, id: Option<Uuid>) -> Option<usize> {
        if !is_legal_topic(name) || InternalTopic::from_name(name).is_some() {
            return None;
        }
        self.by_name.entry(name.to_owned()).or_default().push(self.topics.len());
        self.topics.push(KnownTopic { name: name.to_owned(), id, ..KnownTopic::default() });
        Some(self.topics.len() - 1)
    }

    fn add_partition(&mut self, topic: usize, number: i32) -> usize {
        *self.by_topic.entry((topic, number)).or_insert_with(|| {
            let name = PartitionName::live(&self.topics[topic].name, number);
            self.partitions.push(Candidate { topic, name, end: None, ceiling: None });
            self.partitions.len() - 1
        })
    }

    pub(super) fn find_or_add(&mut self, name: &PartitionName, id: Option<Uuid>) -> Option<usize> {
        let mut namesakes = self.by_name.get(&name.topic).into_iter().flatten().copied();
        let topic = namesakes.find(|&at| self.topics[at].id == id);
        // A broker shortens a long name when it renames the directory.
        let topic = topic.or_else(|| self.topics.iter().position(|it| id.is_some() && it.id == id));
        let topic = topic.or_else(|| self.add_topic(&name.topic, id))?;
        (name.number >= 0).then(|| self.add_partition(topic, name.number))
    }

    pub(super) fn has_a_namesake(&self, topic: usize) -> bool {
        self.by_name[&self.topics[topic].name].len() > 1
    }

    pub(super) fn topic_of(&self, candidate: usize) -> &KnownTopic {
        &self.topics[self.partitions[candidate].topic]
    }
}

impl KnownTopic {
    pub(super) fn learn(&mut self, sample: &Sample) {
        self.looks.extend(&sample.looks);
        self.producers.extend(sample.first_sequences.keys().map(|(id, _)| id));
        self.hashed = self.hashed.or(sample.hashed());
    }
}
