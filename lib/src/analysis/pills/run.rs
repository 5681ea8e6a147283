//! One run: takes the topics in turn, and keeps the groups for the end.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use itertools::{Itertools, chain};

use super::blocker::ServedPartition;
use super::commits::{Commits, GroupCommit};
use super::output::{Blocker, BlockerKind, Effect, GroupPosition, Pill, PillsOutput};
use super::profile::Profile;
use super::registry_faults::{self, SchemaUsers};
use super::settings::Pills;
use super::topic_scan::TopicScan;
use super::topics::{self, TopicCopy};
use super::verdict::TopicVerdict;
use super::{scan, wording};
use crate::base::Offset;
use crate::engine::cluster::Context;
use crate::engine::finding::{Code, Summary};
use crate::payload::SchemaRegistry;

/// Each group's commit, by partition.
type TopicCommits = BTreeMap<i32, Vec<GroupCommit>>;

pub(super) struct PillsRun<'a, Deliver> {
    pub(super) settings: &'a Pills,
    pub(super) registry: Arc<SchemaRegistry>,
    pub(super) deliver: Deliver,
    pub(super) summary: Summary,
    pub(super) positions: Vec<GroupPosition>,
    pub(super) schema_ids: SchemaUsers,
}

impl<Deliver: FnMut(PillsOutput) -> ControlFlow<()>> PillsRun<'_, Deliver> {
    pub(super) fn cluster(
        &mut self,
        context: &Context<'_>,
        mut commits: Commits,
    ) -> ControlFlow<()> {
        let notes = context.buckets.partitions().filter_map(|it| context.unknown_liveness(it));
        self.report(notes.map(Pill::bare))?;
        let faults = match &self.settings.group {
            Some(id) => context.faults_of_group(context.groups(), id),
            None => {
                let stranded = context.stranded_groups(context.groups());
                chain(stranded, Context::replay_problems(&context.groups().coordinators)).collect()
            }
        };
        self.report(faults.into_iter().map(Pill::bare))?;
        let has_commits = |name: Option<&str>| name.is_some_and(|name| commits.contains_key(name));
        let is_wanted = |name: Option<&str>| !self.settings.is_near_groups || has_commits(name);
        for mut topic in topics::all_in(context, &is_wanted) {
            let mut own = topic.name.and_then(|name| commits.remove(name)).unwrap_or_default();
            self.report(topic.unreadable.drain(..).map(Pill::bare))?;
            let profile = Profile::of(&topic, self.settings, &self.registry);
            let study = TopicScan { topic, profile, settings: self.settings };
            for &id in &study.profile.schema_ids {
                self.schema_ids.entry(id).or_default().extend(study.topic.name.map(str::to_owned));
            }
            if let Some(shape) = study.shape() {
                (self.deliver)(PillsOutput::Topic(shape))?;
            }
            match self.settings.is_near_groups {
                true => self.near_groups(&study, &mut own)?,
                false => self.whole_topic(&study, &mut own)?,
            }
            commits.extend(study.topic.name.map(|name| (name.to_owned(), own)));
        }
        // What is left is in partitions that are not at hand.
        for (topic, partitions) in commits {
            for (partition, groups) in partitions {
                let unseen = groups.into_iter().map(|commit| position(&topic, partition, commit));
                self.positions.extend(unseen);
            }
        }
        ControlFlow::Continue(())
    }

    fn whole_topic(
        &mut self,
        study: &TopicScan<'_>,
        commits: &mut TopicCommits,
    ) -> ControlFlow<()> {
        let mut verdict = TopicVerdict::default();
        scan::partitions(study, |replicas, per_copy| {
            self.summary.partitions += replicas.len() as u64;
            self.summary.files +=
                replicas.iter().flat_map(|replica| replica.log.wanted()).count() as u64;
            per_copy.iter().for_each(|anomalies| anomalies.count_in(&mut self.summary));
            let pills = verdict.add(study, replicas, per_copy);
            let known = self.positions.len();
            self.place_groups(study, replicas, commits);
            for position in &mut self.positions[known..] {
                position.pills_ahead = Some(errors_ahead(position, &pills));
            }
            let longest = replicas.iter().min_by_key(|replica| replica.log_start);
            let is_whole =
                |replica: &&TopicCopy| replica.log.wanted().count() == replica.log.segments.len();
            let remote = longest.filter(is_whole).and_then(|it| it.remote_from(Offset::MIN));
            self.report(remote.map(Pill::bare))?;
            self.report(pills)
        })?;
        self.report(verdict.finish(study))
    }

    fn near_groups(
        &mut self,
        study: &TopicScan<'_>,
        commits: &mut TopicCommits,
    ) -> ControlFlow<()> {
        for replicas in &study.topic.partitions {
            let pills = self.place_groups(study, replicas, commits);
            self.report(pills)?;
        }
        self.report(wording::no_usual_format(study))
    }

    /// Takes the partition's groups out of `commits`, and gives the pills within their polls.
    fn place_groups(
        &mut self,
        study: &TopicScan<'_>,
        replicas: &[TopicCopy],
        commits: &mut TopicCommits,
    ) -> Vec<Pill> {
        let mut pills = Vec::new();
        if let Some((topic, number)) =
            study.topic.name.zip(replicas.first().and_then(TopicCopy::number))
            && let Some(groups) = commits.remove(&number)
            && let Some(served) = ServedPartition::new(study, replicas)
        {
            // A scan of the whole partition has counted it already.
            let uncounted = &mut Summary::default();
            let read = if self.settings.is_near_groups { &mut self.summary } else { uncounted };
            served.look(groups, read, |commit, outlook| {
                let mut position = position(topic, number, commit);
                position.end_offset = Some(served.end.end_offset);
                position.is_remote = served.is_remote(position.offset);
                position.leftover = outlook.leftover;
                position.blocker = position.blocker.or(outlook.blocker);
                self.positions.push(position);
                // The pills within a poll are reported only when one group was asked for.
                if self.settings.group.is_some() {
                    pills.extend(outlook.pills);
                }
            });
        }
        pills
    }

    pub(super) fn report(&mut self, pills: impl IntoIterator<Item = Pill>) -> ControlFlow<()> {
        pills.into_iter().try_for_each(|pill| {
            self.summary.count(&pill.finding);
            (self.deliver)(PillsOutput::Pill(Box::new(pill)))
        })?;
        match self.settings.resources.progress.is_cancelled() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    pub(super) fn report_registry(&mut self, contexts: &[Context<'_>]) -> ControlFlow<()> {
        if self.settings.is_near_groups && self.schema_ids.is_empty() {
            return ControlFlow::Continue(());
        }
        let mut faults = registry_faults::reused_ids(&self.registry, &self.schema_ids);
        faults.extend(registry_faults::expired_schemas(&self.registry, &self.schema_ids, contexts));
        faults.extend(registry_faults::lost_schemas(&self.registry, &self.schema_ids));
        self.report(faults.into_iter().map(Pill::bare))
    }

    pub(super) fn report_groups(&mut self) -> ControlFlow<()> {
        fn key(it: &GroupPosition) -> (&str, &str, i32) {
            (&it.group, &it.topic, it.partition)
        }
        let is_unseen = |it: &GroupPosition| it.end_offset.is_none();
        self.positions.sort_by(|a, b| (key(a), is_unseen(a)).cmp(&(key(b), is_unseen(b))));
        // Commits that two clusters share were seen in at most one of them.
        self.positions
            .dedup_by(|later, kept| later.end_offset.is_none() && key(later) == key(kept));
        let mut positions = self.positions.drain(..).map(Box::new);
        positions.try_for_each(|position| (self.deliver)(PillsOutput::Group(position)))
    }
}

fn position(topic: &str, partition: i32, commit: GroupCommit) -> GroupPosition {
    let GroupCommit { group, offset, is_stranded, .. } = commit;
    let blocker = is_stranded.then(|| {
        let message = "its coordinator does not have this commit".to_owned();
        let advice = "Before its consumers start, move the group to this offset.";
        let blocker = Blocker::new(BlockerKind::LostCommit, offset..=offset, message, advice);
        Blocker { code: Some(Code::COMMITS_STRANDED), resume_offset: Some(offset), ..blocker }
    });
    GroupPosition {
        group,
        topic: topic.to_owned(),
        partition,
        offset,
        end_offset: None,
        is_remote: false,
        leftover: None,
        blocker,
        pills_ahead: None,
    }
}

fn errors_ahead(position: &GroupPosition, pills: &[Pill]) -> Vec<Offset> {
    let blocker = position.blocker.as_ref();
    let from = blocker.and_then(|blocker| blocker.resume_offset).unwrap_or(position.offset);
    let errors = pills.iter().filter(|pill| pill.effect == Effect::Stops);
    let firsts = errors.filter_map(|pill| Some(*pill.finding.offsets()?.start()));
    firsts.filter(|&first| first >= from).dedup().collect()
}
