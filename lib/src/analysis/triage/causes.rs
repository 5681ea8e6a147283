//! One entry for each cause, however many analyses and replicas see it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::evidence::Evidence;
use super::members::Members;
use super::plan::Plan;
use crate::engine::finding::{Code, Finding, Severity, Step};
use crate::format::{InternalTopic, PartitionName};

/// A finding, and the place in the plan of the step that deals with it.
pub(super) struct Cause {
    pub(super) finding: Finding,
    pub(super) step: Option<usize>,
    /// Whether that step only leaves it to a person, who needs the finding's own advice.
    pub(super) is_undecided: bool,
}

/// What no repair of a partition changes.
const NOT_DAMAGE: [Code; 9] = [
    Code::RETENTION_DELETES,
    Code::COMMITS_EXPIRE,
    Code::START_REMOVES_DELETED,
    Code::DISK_NEARLY_FULL,
    Code::MANY_INDEX_FILES,
    Code::MANY_PRODUCERS,
    Code::RETENTION_PINNED,
    Code::HANGING_TRANSACTION,
    Code::METADATA_HISTORY_DIFFERS,
];

/// What is about a partition's replicas together.
const AMONG_REPLICAS: [Code; 5] = [
    Code::UNCLEAN_ELECTION,
    Code::UNCOMMITTED_TAIL,
    Code::HISTORIES_UNDECIDED,
    Code::ELECTION_TRUNCATES,
    Code::REJOIN_TRUNCATES,
];

/// What the forecast adds to the fault behind it. `check` has told of the other effects.
const EFFECTS: [Code; 2] = [Code::ELECTION_TRUNCATES, Code::COORDINATOR_LOAD_FAILS];

pub(super) fn all(
    members: &Members<'_, '_>,
    evidence: &mut Evidence<'_>,
    plan: &Plan,
) -> Vec<Cause> {
    let mut causes =
        Causes { plan, list: Vec::new(), by_place: HashMap::new(), by_partition: HashMap::new() };
    std::mem::take(&mut evidence.checked).into_iter().for_each(|it| causes.add(it, true));
    for finding in std::mem::take(&mut evidence.compared) {
        let is_fork = AMONG_REPLICAS.contains(&finding.code());
        let is_replaced = matches!(
            finding.step(),
            Some(Step::Refetch { .. } | Step::HandOver { .. } | Step::RefetchMetadata(_))
        );
        // It repeats each copy's own faults.
        let is_repeat = causes.at(&finding).any(|it| it.finding.code() == finding.code());
        if !is_repeat {
            let is_listed = members.listed_at(finding.path()).is_some();
            causes.add(finding, is_fork || is_replaced || is_listed);
        }
    }
    let masked = masked_nodes(members, &causes.list);
    let mut foreseen = std::mem::take(&mut evidence.foreseen);
    foreseen.retain(|finding| {
        let follows = [Code::PARTITION_STRAY, Code::START_UNKNOWN, Code::START_ABORTS]
            .contains(&finding.code());
        let is_masked = members.node_of(finding.path()).is_some_and(|node| masked.contains(&node));
        !(follows && is_masked && finding.step().is_none())
    });
    foreseen.sort_by_key(|finding| finding.code() == Code::REJOIN_TRUNCATES);
    foreseen.into_iter().for_each(|finding| causes.add_foreseen(finding));
    // Every shard mends the root for its own repairs, and the first tells why.
    let tells_of_roots = plan.shard.is_none_or(|shard| shard.is_first());
    causes.list.retain(|it| tells_of_roots || it.finding.topic().is_some() || it.step.is_none());
    join_replicas(causes.list)
}

/// The nodes whose metadata log or checkpoints the plan mends. A forecast of them as they are finds
/// fault with sound partitions, and the plan's own forecast will tell what is left.
fn masked_nodes(members: &Members<'_, '_>, causes: &[Cause]) -> HashSet<i32> {
    let is_root = |finding: &Finding| {
        finding.code() == Code::CHECKPOINT_MALFORMED
            || finding.topic() == Some(InternalTopic::ClusterMetadata.name())
    };
    let mended = causes.iter().filter(|cause| cause.step.is_some() && is_root(&cause.finding));
    mended.filter_map(|cause| members.node_of(cause.finding.path())).collect()
}

struct Causes<'p> {
    plan: &'p Plan,
    list: Vec<Cause>,
    by_place: HashMap<PathBuf, Vec<usize>>,
    by_partition: HashMap<PartitionName, usize>,
}

impl Causes<'_> {
    fn at(&self, finding: &Finding) -> impl Iterator<Item = &Cause> {
        self.by_place.get(place_of(finding)).into_iter().flatten().map(|&at| &self.list[at])
    }

    fn add(&mut self, finding: Finding, can_be_repaired: bool) {
        let (plan, code, path) = (self.plan, finding.code(), finding.path());
        let step = match finding.name() {
            _ if NOT_DAMAGE.contains(&code) => plan.own.get(&(code, path.to_owned())).copied(),
            Some(name) if AMONG_REPLICAS.contains(&code) => {
                plan.settles.get(&name).copied().or(plan.step_for(path))
            }
            _ => plan.step_for(path).filter(|_| can_be_repaired),
        };
        self.by_place.entry(place_of(&finding).to_owned()).or_default().push(self.list.len());
        if let Some(name) = finding.name().filter(|_| !NOT_DAMAGE.contains(&code)) {
            self.by_partition.entry(name).or_insert(self.list.len());
        }
        self.list.push(Cause { finding, step, is_undecided: false });
    }

    fn add_foreseen(&mut self, finding: Finding) {
        let code = finding.code();
        let explains = |&at: &usize| {
            let Cause { finding: cause, step, .. } = &self.list[at];
            match NOT_DAMAGE.contains(&code) || NOT_DAMAGE.contains(&cause.code()) {
                true => cause.code() == code,
                false => step.is_some() || cause.severity() >= finding.severity(),
            }
        };
        let here = self.by_place.get(place_of(&finding)).into_iter().flatten().copied();
        let in_partition = finding.name().filter(|_| AMONG_REPLICAS.contains(&code));
        let in_partition = in_partition.and_then(|name| self.by_partition.get(&name).copied());
        match here.chain(in_partition).find(explains) {
            Some(at) => {
                let cause = &mut self.list[at].finding;
                if EFFECTS.contains(&code) && place_of(cause) == place_of(&finding) {
                    cause.add_remark(finding.message());
                }
                cause.raise_to(finding.severity());
            }
            None => self.add(finding, true),
        }
    }
}

/// The partition directory that a finding lies in, or else its own path.
pub(super) fn place_of(finding: &Finding) -> &Path {
    let is_partition = |path: &&Path| {
        path.file_name().and_then(|name| PartitionName::parse(name.to_str()?)).is_some()
    };
    finding.path().ancestors().take(2).find(is_partition).unwrap_or(finding.path())
}

/// Findings that say the same of several replicas become one, with the others as related paths.
fn join_replicas(causes: Vec<Cause>) -> Vec<Cause> {
    let (mut joined, mut seen) = (Vec::<Cause>::new(), HashMap::new());
    for cause in causes {
        let it = &cause.finding;
        let key =
            (it.code(), it.name(), it.offsets(), it.message().to_owned(), cause.step.is_some());
        let at = *seen.entry(key).or_insert(joined.len());
        match joined.get_mut(at) {
            Some(first) => {
                first.finding.relate(it.path());
                first.finding.raise_to(it.severity());
            }
            None => joined.push(cause),
        }
    }
    joined.sort_by_key(|cause| cause.finding.severity() != Severity::Error);
    joined
}
