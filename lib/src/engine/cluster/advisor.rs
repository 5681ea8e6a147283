//! Turns a finding's remedy into a step that is safe in the cluster at hand.
//!
//! Taking a replica's directory away is safe only while another broker runs as its leader. A broker
//! that is elected without it serves an empty log, and its peers truncate theirs to match. The
//! files of a stopped cluster cannot show who will lead, so the default is a salvage from the peers.

use std::path::{Path, PathBuf};

use super::Context;
use super::replay::metadata::topic::Assignment;
use crate::engine::finding::{Finding, Move, Problem, Remedy, Step, Wanted, words};
use crate::engine::log::{LogEnd, LogFiles, RootFacts};
use crate::format::{InternalTopic, PartitionName};
use crate::io::{LogDir, Partition, is_url, named, or_current, unused_beside};

/// Beyond this many partition directories in one folder, a command names the folder.
const MAX_NAMED_COPIES: usize = 3;

/// Advises on the findings in one log dir.
pub(crate) struct Advisor<'c, 'a> {
    contexts: &'c [Context<'a>],
    context: &'c Context<'a>,
    dir: &'c LogDir,
}

/// Another copy of the partition that a finding is about.
struct Peer<'c> {
    root: &'c RootFacts<'c>,
    partition: &'c Partition,
}

impl<'c, 'a> Advisor<'c, 'a> {
    pub(crate) fn new(contexts: &'c [Context<'a>], dir: &'c LogDir) -> Self {
        let context = Context::of(contexts, dir).expect("every log dir is in a cluster");
        Advisor { contexts, context, dir }
    }

    pub(crate) fn advise_all(&self, findings: Vec<Finding>) -> Vec<Finding> {
        findings.into_iter().map(|finding| self.advise(finding, &[])).collect()
    }

    /// Gives the finding its next step. `sound` are the copies that a comparison found no fault in.
    /// Where no step is known to be safe, the finding keeps its advice, which holds in any cluster.
    pub(crate) fn advise(&self, finding: Finding, sound: &[&Path]) -> Finding {
        let problem = &finding.problem;
        let remedy = match problem.remedy {
            Some(remedy) if problem.awaits_a_step && problem.is_alarm() => remedy,
            _ => return finding,
        };
        if is_url(self.dir.path()) {
            return finding.with_advice(IN_AN_OBJECT_STORE);
        }
        if !or_current(self.dir.path()).is_dir() {
            return finding.with_advice(IN_AN_ARCHIVE);
        }
        let step = match (remedy, &problem.partition) {
            (Remedy::Fill, Some(name)) => Some(self.fill(problem, name)),
            (Remedy::Fill | Remedy::Mend, _) => Some(self.salvage(problem, None)),
            (Remedy::Recover, Some(name)) => return self.recover(&name.clone(), finding),
            (Remedy::MoveAside, _) => Some(Step::MoveAside(self.aside(&problem.path))),
            (Remedy::Replace, Some(name)) => self.replace(&problem.path, name, sound),
            (Remedy::FetchMetadata, _) => self.fetch_metadata(),
            (Remedy::ForgetVote, _) => self.forget_vote(&problem.path),
            (Remedy::Recover | Remedy::Replace, None) => None,
        };
        match step {
            Some(step) => finding.with_step(step),
            None => finding,
        }
    }

    /// The salvage for a problem that needs another copy. If none can be read, it says where to get one.
    fn fill(&self, problem: &Problem, name: &PartitionName) -> Step {
        let peers = self.peers(name);
        if peers.iter().any(|peer| !peer.root.is_running) {
            return self.salvage(problem, None);
        }
        let is_at_hand = |&broker: &i32| {
            self.other_roots().any(|it| !it.is_running && it.node_id() == Some(broker))
        };
        let wanted = match self.assignment(name).map(|known| known.peers_of(self.node_id())) {
            Some(brokers) if brokers.is_empty() => Wanted::Backup,
            Some(brokers) if brokers.iter().all(is_at_hand) => Wanted::Anywhere,
            Some(brokers) => {
                Wanted::Brokers(brokers.into_iter().filter(|it| !is_at_hand(it)).collect())
            }
            None => Wanted::Anywhere,
        };
        self.salvage(problem, Some(wanted))
    }

    /// All findings in a log dir get the same command, so that one run repairs them all.
    fn salvage(&self, problem: &Problem, wanted: Option<Wanted>) -> Step {
        let is_log_dir = self.dir.listing.has_root_files();
        let source = if is_log_dir { self.dir.path() } else { directory_of(problem) };
        let partition = if is_log_dir { None } else { problem.partition.clone() };
        let copies = self.copies_for(source, partition);
        let output = unused_beside(source, "repaired");
        let buckets = self.context.buckets.salvage_arguments();
        Step::Salvage { source: or_current(source).to_owned(), copies, buckets, output, wanted }
    }

    /// The paths that a salvage of `source` needs in `--from`. `only` is set if `source` is one partition.
    fn copies_for(&self, source: &Path, only: Option<PartitionName>) -> Vec<PathBuf> {
        let mut copies = Vec::new();
        let is_of_use = |copy: &&Partition| match &only {
            Some(_) => copy.name == only,
            None => copy.name.as_ref().is_some_and(|name| self.holds(name)),
        };
        // Salvage does not read the files of a running broker.
        for root in self.other_roots().filter(|root| !root.is_running) {
            let mut of_use = root.dir.all_partitions.iter().filter(is_of_use);
            // Any log dir of the cluster may hold its metadata, or a coordinator's log.
            let is_kin =
                self.context.cluster.id().is_some() && self.context.cluster.contains(root.dir);
            let path = or_current(root.dir.path());
            if root.dir.listing.has_root_files() {
                copies.extend((is_kin || of_use.next().is_some()).then(|| path.to_owned()));
            } else if of_use.clone().nth(MAX_NAMED_COPIES).is_some()
                && !source.starts_with(root.dir.path())
            {
                copies.push(path.to_owned());
            } else {
                copies.extend(of_use.map(|copy| copy.path().to_owned()));
            }
        }
        copies
    }

    /// Advises on an unflushed write that recovery will cut off. The write may be committed, since a high
    /// watermark is checkpointed late. If this replica is then elected, its peers cut the write off too.
    fn recover(&self, name: &PartitionName, finding: Finding) -> Finding {
        let mut copies = self.context.copies(&name.topic, name.number);
        let Some((root, own)) =
            copies.find(|(_, own)| own.path() == directory_of(&finding.problem))
        else {
            return finding;
        };
        let end_of = |root: &RootFacts<'_>, copy: &Partition| {
            LogEnd::of(&LogFiles::as_context(root, copy)).end_offset
        };
        let (own_end, peers) = (end_of(root, own), self.peers(name));
        let is_longer =
            |peer: &Peer<'_>| !peer.root.is_running && end_of(peer.root, peer.partition) > own_end;
        if peers.iter().any(is_longer) {
            let step = self.salvage(&finding.problem, None);
            return finding.with_remark("another replica holds more of the log").with_step(step);
        }
        let Some(assignment) = self.assignment(name) else { return finding };
        let mut unseen = assignment.peers_of(self.node_id());
        unseen.retain(|&broker| peers.iter().all(|peer| peer.root.node_id() != Some(broker)));
        if unseen.is_empty() || !self.can_be_elected(assignment) {
            return finding;
        }
        finding.with_advice(format!(
            "This replica can be elected, and {} would then cut the write off too. Unless another \
             broker leads now, check again with the other replicas among the paths before any start.",
            words::any_broker(&unseen)
        ))
    }

    fn replace(&self, directory: &Path, name: &PartitionName, sound: &[&Path]) -> Option<Step> {
        let own = self.node_id()?;
        let peers =
            self.peers(name).into_iter().filter(|peer| sound.contains(&peer.partition.path()));
        let mut leaders = Vec::from_iter(peers.filter_map(|peer| peer.root.node_id()));
        leaders.retain(|&broker| broker != own);
        if leaders.is_empty() {
            return None;
        }
        if name.is_metadata_log() {
            return self.fetch_metadata();
        }
        if self.assignment(name).is_some_and(|assignment| self.can_be_elected(assignment)) {
            return Some(Step::HandOver { leaders });
        }
        Some(Step::Refetch { name: name.clone(), leaders, aside: self.aside(directory) })
    }

    pub(crate) fn fetch_metadata(&self) -> Option<Step> {
        let is_metadata_log =
            |log: &&Partition| log.topic() == Some(InternalTopic::ClusterMetadata.name());
        let log = self.dir.all_partitions.iter().find(is_metadata_log)?;
        self.quorum_can_do_without_it().then(|| Step::RefetchMetadata(self.aside(log.path())))
    }

    fn forget_vote(&self, file: &Path) -> Option<Step> {
        let (own, voters) = (self.node_id()?, self.context.voters());
        // Forgetting a vote is safe unless the node is one of several voters: it could then vote twice.
        if voters == [own] || !(voters.is_empty() || voters.contains(&own)) {
            return Some(Step::MoveAside(self.aside(file)));
        }
        self.quorum_can_do_without_it().then(|| Step::RefetchMetadata(self.aside(file)))
    }

    /// Whether the other voters make a majority. If the voters are unknown it says yes, since the
    /// suggested command tests the quorum itself.
    fn quorum_can_do_without_it(&self) -> bool {
        let voters = self.context.voters();
        voters.is_empty() || have_a_majority_without(&voters, |voter| Some(voter) == self.node_id())
    }

    fn holds(&self, name: &PartitionName) -> bool {
        let mut copies = self.context.copies(&name.topic, name.number);
        copies.any(|(root, _)| std::ptr::eq(root.dir, self.dir))
    }

    fn can_be_elected(&self, assignment: &Assignment) -> bool {
        self.node_id().is_none_or(|own| assignment.can_elect(own))
    }

    fn assignment(&self, name: &PartitionName) -> Option<&Assignment> {
        self.context.assignment(&name.topic, name.number)
    }

    fn node_id(&self) -> Option<i32> {
        self.context.root_of(self.dir)?.node_id()
    }

    /// This cluster, and any that may be the same because one of the two has no id. Directories that were
    /// copied out of their log dirs name no cluster.
    fn related_contexts(&self) -> impl Iterator<Item = &'c Context<'a>> {
        let own = self.context.cluster.id();
        self.contexts.iter().filter(move |context| {
            context.cluster.id().zip(own).is_none_or(|(other, own)| other == own)
        })
    }

    fn other_roots(&self) -> impl Iterator<Item = &'c RootFacts<'a>> {
        let roots = self.related_contexts().flat_map(Context::roots);
        roots.filter(|root| !std::ptr::eq(root.dir, self.dir))
    }

    fn peers(&self, name: &PartitionName) -> Vec<Peer<'c>> {
        let copies = self.related_contexts().flat_map(|it| it.copies(&name.topic, name.number));
        let others = copies.filter(|(root, _)| !std::ptr::eq(root.dir, self.dir));
        others.map(|(root, partition)| Peer { root, partition }).collect()
    }

    /// A move to the same place in a new directory beside the log dir.
    fn aside(&self, path: &Path) -> Move {
        let mut into: PathBuf = unused_beside(self.dir.path(), "aside");
        let inside = path.parent().and_then(|parent| parent.strip_prefix(self.dir.path()).ok());
        into.extend(inside.into_iter().flatten());
        Move { path: named(path), into }
    }
}

/// Whether the quorum can elect a leader while some of its `voters` are away.
pub(crate) fn have_a_majority_without(voters: &[i32], is_away: impl Fn(i32) -> bool) -> bool {
    2 * voters.iter().filter(|&&voter| !is_away(voter)).count() > voters.len()
}

/// The partition directory that a problem is about, or in.
fn directory_of(problem: &Problem) -> &Path {
    let path = &problem.path;
    if path.is_dir() { path } else { path.parent().unwrap_or(path) }
}

const IN_AN_ARCHIVE: &str = "Keep the previous backup, and take this one again. To repair it, unpack \
    it and check the directory.";

const IN_AN_OBJECT_STORE: &str = "Keep the previous backup, and take this one again. `kfsck salvage` \
    on its URL writes a repaired copy to a disk.";
