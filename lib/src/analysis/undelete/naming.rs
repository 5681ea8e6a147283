//! Gives chains to partitions. A chain is named only if one partition is left that it can belong to,
//! and something speaks for that one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::candidates::{Candidates, EndSign};
use super::link::Sampled;
use super::run::Outline;
use super::sample::Hashed;
use super::snapshots::{self, Snapshots};
use crate::base::{Offset, Timestamp};
use crate::engine::log::CLOCK_SLACK_MS;

/// How many rounds of naming follow the first. Each learns from the chains that the one before has named.
const MAX_ROUNDS: usize = 4;
/// How many pairs of a chain and a partition are looked at. The largest chains go first.
const MAX_PAIRS: usize = 200_000_000;

/// What speaks for a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Sign {
    Directory(std::path::PathBuf),
    End(Offset, EndSign),
    Keys(Hashed),
    Coordinator(i64),
    Likeness,
    Snapshot,
    /// A chain fills the partition's gap exactly. These are its first offset and the offset after its last.
    Fills(Offset, Offset),
}

pub(super) struct Names {
    /// For each candidate: its chains by their first offset, and what speaks for them.
    pub(super) partitions: Vec<(BTreeMap<Offset, usize>, Vec<Sign>)>,
    /// The other chains, each with the candidates that nothing rules out.
    pub(super) unnamed: Vec<(usize, Vec<usize>)>,
}

struct Namer<'n> {
    chains: &'n [Sampled],
    candidates: &'n mut Candidates,
    partitions: Vec<(BTreeMap<Offset, usize>, Vec<Sign>)>,
    hashed: Vec<Option<Hashed>>,
    by_end: HashMap<Offset, Vec<usize>>,
    is_named: Vec<bool>,
}

pub(super) fn name(
    chains: &[Sampled],
    snapshots: &Snapshots,
    candidates: &mut Candidates,
) -> Names {
    let owners = Vec::from_iter(chains.iter().map(|it| {
        let owner = it.chain.owner.as_ref()?;
        candidates.find_or_add(&owner.name, owner.topic_id)
    }));
    let mut namer = Namer {
        chains,
        partitions: vec![Default::default(); candidates.partitions.len()],
        candidates,
        hashed: chains.iter().map(|it| it.sample.hashed()).collect(),
        by_end: HashMap::new(),
        is_named: vec![false; chains.len()],
    };
    let mut order = Vec::from_iter(0..chains.len());
    order.sort_by_key(|&at| Reverse((namer.outline(at).epochs.1, namer.outline(at).bytes)));
    for &at in &order {
        let chain = &chains[at].chain;
        namer.by_end.entry(chain.outline.end()).or_default().push(at);
        if let Some((candidate, owner)) = owners[at].zip(chain.owner.as_ref())
            && namer.has_room(candidate, &chain.outline)
        {
            namer.give(at, candidate, vec![Sign::Directory(owner.directory.clone())]);
        }
    }
    order.retain(|&at| owners[at].is_none());
    order.sort_by_key(|&at| Reverse(namer.outline(at).bytes));
    order.truncate(MAX_PAIRS / (MAX_ROUNDS + 3) / namer.partitions.len().max(1));
    // The first round does not name by exclusion, which depends on the chains that are named already.
    for round in 0..=MAX_ROUNDS {
        for &at in &order {
            if !namer.is_named[at] {
                let possible = namer.possible(at);
                let choice = namer
                    .by_its_end(at, &possible)
                    .or_else(|| (round > 0).then(|| namer.by_exclusion(at, &possible))?)
                    .or_else(|| namer.by_the_gap_it_fills(at, &possible));
                choice.into_iter().for_each(|(candidate, signs)| namer.give(at, candidate, signs));
            }
        }
    }
    // This reads batches again, so it is left for what nothing else has named.
    order.retain(|&at| !namer.is_named[at]);
    if !order.is_empty() {
        let ties = snapshots::ties(snapshots, &Vec::from_iter(chains.iter().map(|it| &it.chain)));
        for &at in &order {
            if let Some(candidate) = namer.by_snapshot(at, &ties[at]) {
                namer.give(at, candidate, vec![Sign::Snapshot]);
            }
        }
    }
    order.retain(|&at| !namer.is_named[at]);
    let alike = |&at: &usize| (at, namer.alike(at, &namer.possible(at)));
    let mut possible: HashMap<_, _> = order.iter().map(alike).collect();
    let unnamed = (0..chains.len()).filter(|&at| !namer.is_named[at]);
    let unnamed = unnamed
        .map(|at| (at, possible.remove(&at).unwrap_or(Vec::from_iter(owners[at]))))
        .collect();
    Names { partitions: namer.partitions, unnamed }
}

impl<'n> Namer<'n> {
    fn outline(&self, at: usize) -> &'n Outline {
        &self.chains[at].chain.outline
    }

    /// Whether the chain at `at` was given to the candidate.
    fn holds(&self, candidate: usize, at: usize) -> bool {
        self.partitions[candidate].0.get(&self.outline(at).first) == Some(&at)
    }

    fn give(&mut self, at: usize, candidate: usize, signs: Vec<Sign>) {
        let first = self.outline(at).first;
        let (chains, known) = &mut self.partitions[candidate];
        chains.insert(first, at);
        for sign in signs {
            if !known.contains(&sign) {
                known.push(sign);
            }
        }
        self.is_named[at] = true;
        let topic = self.candidates.partitions[candidate].topic;
        self.candidates.topics[topic].learn(&self.chains[at].sample);
    }

    /// Whether `outline` fits between the chains that the candidate has.
    fn has_room(&self, candidate: usize, outline: &Outline) -> bool {
        let chains = &self.partitions[candidate].0;
        let (mut before, mut after) =
            (chains.range(..outline.first), chains.range(outline.first..));
        before.next_back().is_none_or(|(_, &at)| self.outline(at).precedes(outline))
            && after.next().is_none_or(|(_, &at)| outline.precedes(self.outline(at)))
    }

    /// The candidates that nothing rules out. Of the incarnations of one topic, time picks one.
    fn possible(&self, at: usize) -> Vec<usize> {
        let mut possible =
            Vec::from_iter((0..self.partitions.len()).filter(|&it| self.can_be_of(at, it)));
        let timely = possible
            .iter()
            .filter(|&&it| self.lived_then(at, it, 0))
            .map(|&it| (&self.candidates.partitions[it].name, it));
        let timely = HashMap::<_, _>::from_iter(timely);
        possible.retain(|it| {
            timely.get(&self.candidates.partitions[*it].name).is_none_or(|chosen| chosen == it)
        });
        possible
    }

    fn can_be_of(&self, at: usize, candidate: usize) -> bool {
        let partition = &self.candidates.partitions[candidate];
        let (topic, outline) = (self.candidates.topic_of(candidate), self.outline(at));
        let keys_fit = |it: Hashed| {
            it.number == partition.name.number
                && topic.counts.as_ref().is_none_or(|counts| counts.contains(&it.count))
        };
        // A producer chooses the times, which can be much older than their topic, but hardly newer.
        let latest = topic.lifetime.as_ref().map(|it| it.end().saturating_add(CLOCK_SLACK_MS));
        partition.ceiling.is_none_or(|ceiling| outline.end() <= ceiling)
            && self.hashed[at].is_none_or(keys_fit)
            && latest.is_none_or(|latest| *outline.times.start() <= latest)
            && self
                .coordinators_producer(at)
                .is_none_or(|id| self.candidates.written[&id].partitions.contains(&partition.name))
            && self.has_room(candidate, outline)
    }

    /// A transactional producer of the chain whose coordinator knows every partition it has written to since.
    fn coordinators_producer(&self, at: usize) -> Option<i64> {
        let (written, start) = (&self.candidates.written, *self.outline(at).times.start());
        let is_known = |id: &i64| written.get(id).is_some_and(|it| it.since <= start);
        self.chains[at].sample.transactional_producers.iter().copied().find(is_known)
    }

    fn lived_then(&self, at: usize, candidate: usize, slack: Timestamp) -> bool {
        let times = &self.outline(at).times;
        self.candidates.topic_of(candidate).lifetime.as_ref().is_some_and(|life| {
            life.start().saturating_sub(slack) <= *times.start()
                && *times.end() <= life.end().saturating_add(slack)
        })
    }

    /// Names a chain that ends just where one candidate's lost batches are known to have ended.
    fn by_its_end(&self, at: usize, possible: &[usize]) -> Option<(usize, Vec<Sign>)> {
        let end = self.outline(at).end();
        let sign_of =
            |it: usize| self.candidates.partitions[it].end.filter(|&(offset, _)| offset == end);
        let marked = Vec::from_iter(possible.iter().copied().filter(|&it| sign_of(it).is_some()));
        let &[candidate] = &self.alike(at, &marked)[..] else { return None };
        let is_a_rival = |&other: &usize| {
            other != at
                && !self.is_named[other]
                && self.can_be_of(other, candidate)
                && !self.differs(other, candidate)
        };
        let is_of_another_time = |&other: &usize| {
            self.lived_then(at, candidate, 0) && !self.lived_then(other, candidate, 0)
        };
        if self.by_end[&end].iter().any(|other| is_a_rival(other) && !is_of_another_time(other)) {
            return None;
        }
        let its_end = Sign::End(end, sign_of(candidate)?.1);
        Some((candidate, [vec![its_end], self.signs(at)].concat()))
    }

    /// Names a chain for which only one candidate is left, if other evidence supports that candidate.
    fn by_exclusion(&self, at: usize, possible: &[usize]) -> Option<(usize, Vec<Sign>)> {
        let &[candidate] = &self.alike(at, possible)[..] else { return None };
        let (topic, sample) = (self.candidates.topic_of(candidate), &self.chains[at].sample);
        let (is_alike, mut signs) = (!topic.looks.is_disjoint(&sample.looks), self.signs(at));
        let is_proven = match topic.lifetime {
            Some(_) => {
                self.lived_then(at, candidate, CLOCK_SLACK_MS)
                    && (is_alike || (possible.len() == 1 && !signs.is_empty()))
            }
            // Without a known lifetime, only a shared producer tells a topic from an earlier one of its name.
            None => {
                is_alike
                    && sample.first_sequences.keys().any(|(id, _)| topic.producers.contains(id))
                    && self.keeps_time(candidate, self.outline(at))
            }
        };
        signs.extend(is_alike.then_some(Sign::Likeness));
        is_proven.then_some((candidate, signs))
    }

    /// Names a chain that fills a partition's gap exactly. Both ends fit, so its records may look different.
    fn by_the_gap_it_fills(&self, at: usize, possible: &[usize]) -> Option<(usize, Vec<Sign>)> {
        let outline = self.outline(at);
        let (first, end) = (outline.first, outline.end());
        // If other chains end at these offsets too, partitions grew in step, and the gap proves nothing.
        let (&[before], &[_]) = (&self.by_end.get(&first)?[..], &self.by_end[&end][..]) else {
            return None;
        };
        let earlier = self.outline(before);
        let candidate = *possible.iter().find(|&&it| self.holds(it, before))?;
        let ends_there = self.partitions[candidate].0.contains_key(&end)
            || self.candidates.partitions[candidate].end.is_some_and(|(known, _)| known == end);
        let is_timely =
            earlier.anchors[1].time.abs_diff(outline.anchors[0].time) <= CLOCK_SLACK_MS as u64;
        (ends_there && is_timely).then(|| (candidate, vec![Sign::Fills(first, end)]))
    }

    /// The one partition that has chains among `tied`, unless something rules it out.
    fn by_snapshot(&self, at: usize, tied: &BTreeSet<usize>) -> Option<usize> {
        let has_one = |&it: &usize| tied.iter().any(|&chain| self.holds(it, chain));
        let candidate = (0..self.partitions.len()).filter(has_one).exactly_one().ok()?;
        (self.can_be_of(at, candidate) && !self.differs(at, candidate)).then_some(candidate)
    }

    /// Whether `outline` and the candidate's chains are in the same order by time as by offset.
    fn keeps_time(&self, candidate: usize, outline: &Outline) -> bool {
        let mut others = self.partitions[candidate].0.values().map(|&at| self.outline(at));
        others.all(|other| {
            (other.first < outline.first) == (other.anchors[0].time < outline.anchors[0].time)
        })
    }

    fn signs(&self, at: usize) -> Vec<Sign> {
        let coordinator = self.coordinators_producer(at).map(Sign::Coordinator);
        self.hashed[at].map(Sign::Keys).into_iter().chain(coordinator).collect()
    }

    fn alike(&self, at: usize, candidates: &[usize]) -> Vec<usize> {
        candidates.iter().copied().filter(|&it| !self.differs(at, it)).collect()
    }

    /// Whether the topic's other records are known, and are unlike the chain's.
    fn differs(&self, at: usize, candidate: usize) -> bool {
        let (topic, sample) = (self.candidates.topic_of(candidate), &self.chains[at].sample);
        let number = self.candidates.partitions[candidate].name.number;
        let is_fixed = topic.counts.as_ref().is_none_or(|counts| counts.start() == counts.end());
        let keys_differ = |hashed| is_fixed && !sample.fits(Hashed { number, ..hashed });
        sample.looks_unlike(&topic.looks) || topic.hashed.is_some_and(keys_differ)
    }
}
