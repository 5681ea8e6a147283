//! The steps that repair each log dir: a patch of the partitions that need it, and no more.

use std::path::{Path, PathBuf};

use super::evidence::Scene;
use super::members::MemberDisk;
use super::needs::Needs;
use super::plan::{LateNode, Plan};
use super::report::{ConsequenceKind, Stage, Transfer};
use super::transfers::{self, Lack};
use crate::analysis::forecast::rejoin::LoadedReplica;
use crate::analysis::forecast::replicas::LoadedReplicas;
use crate::analysis::salvage::item::{SalvageKind, StepAction};
use crate::analysis::salvage::rehearsal::{RehearsedPartition, rehearse};
use crate::analysis::salvage::steps::apply_patch;
use crate::base::{Error, Offsets};
use crate::engine::cluster::Advisor;
use crate::engine::finding::{Move, Step, quoted, quoted_path, words};
use crate::format::PartitionName;
use crate::io::or_current;

/// The partitions of one log dir, by what can be done for them.
#[derive(Default)]
struct Sorted {
    /// Those that the copies at hand make whole, or the transfers will.
    whole: Vec<PartitionName>,
    transfers: Vec<Transfer>,
    /// Those that would still lack offsets, and those of which nothing is left.
    holed: Vec<PartitionName>,
    gone: Vec<PartitionName>,
    bytes: u64,
    to_move_aside: Vec<PathBuf>,
}

impl Sorted {
    fn loses_nothing(&self) -> bool {
        self.holed.is_empty() && self.gone.is_empty()
    }
}

pub(super) struct Repair<'r, 'a> {
    pub(super) scene: &'r Scene<'r, 'a>,
    pub(super) disk: &'r MemberDisk<'r, 'a>,
    pub(super) needs: Needs,
    /// The replicas of all partitions. This log dir's are updated to what the repair leaves.
    pub(super) replicas: &'r mut LoadedReplicas<'a>,
    pub(super) plan: &'r mut Plan,
}

impl Repair<'_, '_> {
    pub(super) fn add_steps(mut self) -> Result<(), Error> {
        let incoming = self.plan.beside(self.disk.path(), "incoming");
        let sorted = self.sort(&incoming)?;
        let node = [self.disk.node];
        let has_patch = !sorted.whole.is_empty() || !self.needs.root_files.is_empty();
        let has_to_stop = self.disk.root.is_running && has_patch;
        self.fetch(&sorted, &incoming);
        if has_to_stop {
            let reason = "Stop it cleanly, so that its files can be repaired".into();
            self.plan.add(Stage::Repair, StepAction::Stop, &node, reason);
        }
        self.clear_the_way();
        if has_patch {
            self.patch(&sorted, &incoming);
        }
        if has_to_stop {
            let reason = "Start it, and let it catch up before another node is stopped".into();
            self.plan.add(Stage::Repair, StepAction::Start, &node, reason);
        }
        self.accept_loss(&sorted);
        if let Some(aside) = self.needs.refetched.take() {
            let cause = aside.path.clone();
            self.plan.late.push(LateNode { node: self.disk.node, cause, aside: Some(aside) });
        }
        Ok(())
    }

    fn sort(&mut self, incoming: &Path) -> Result<Sorted, Error> {
        let Scene { inventory, contexts, resources, .. } = *self.scene;
        let (mut sorted, replaced) = (Sorted::default(), self.needs.replaced.clone());
        let mut names = Vec::from_iter(self.needs.partitions.values().cloned());
        names.retain(|name| !replaced.contains(name));
        for name in replaced {
            self.replace_replica_by_a_peers(&name);
            let message = format!("node {} takes it whole from a peer", self.disk.node);
            self.plan.add_consequence(ConsequenceKind::Recoverable, &name, None, message);
            sorted.whole.push(name);
        }
        if names.is_empty() {
            return Ok(sorted);
        }
        let mut rehearsal = rehearse(inventory, contexts, self.disk.root, &names, resources)?;
        sorted.to_move_aside = rehearsal.to_move_aside;
        for name in names {
            let at = rehearsal.partitions.iter().position(|it| it.name == name);
            let rehearsed = at.map(|at| rehearsal.partitions.swap_remove(at));
            self.sort_one(name, rehearsed, incoming, &mut sorted);
        }
        // The rehearsal lacked the transferred files, and took their offsets for lost.
        if sorted.loses_nothing() && !sorted.transfers.is_empty() && !rehearsal.has_stale_marker {
            sorted.to_move_aside.clear();
        }
        Ok(sorted)
    }

    fn sort_one(
        &mut self,
        name: PartitionName,
        rehearsed: Option<RehearsedPartition>,
        incoming: &Path,
        sorted: &mut Sorted,
    ) {
        let items = || rehearsed.iter().flat_map(|it| &it.items);
        let of_kind = |kind| items().filter(move |item| item.kind() == kind);
        if of_kind(SalvageKind::Refused).count() > 0
            || rehearsed.iter().any(|it| !it.uncured.is_empty())
        {
            let advisor = Advisor::new(self.scene.contexts, self.disk.root.dir);
            if name.is_metadata_log()
                && let Some(Step::RefetchMetadata(aside)) = advisor.fetch_metadata()
            {
                self.needs.refetch(aside);
            }
            return;
        }
        let node = self.disk.node;
        for item in of_kind(SalvageKind::Filled).chain(of_kind(SalvageKind::Mended)) {
            let message = format!("on node {node}: {}", item.message());
            self.plan.add_consequence(ConsequenceKind::Recoverable, &name, item.offsets(), message);
        }
        let lost = Vec::from_iter(of_kind(SalvageKind::Lost).filter_map(|item| item.offsets()));
        // Flipping a bit back is a guess, which a person has to allow.
        let guessed =
            Vec::from_iter(of_kind(SalvageKind::BitFixed).filter_map(|item| item.offsets()));
        let mut wanted = [&lost[..], &guessed].concat();
        if let Some(rehearsed) = &rehearsed {
            sorted.bytes += rehearsed.bytes;
            self.plan.patched.insert(self.path_of(&name), rehearsed.dealt_with.clone());
            wanted.extend(self.replace_replica(&name, rehearsed.repaired.clone()));
        }
        let lack = match (&rehearsed, wanted.is_empty()) {
            (Some(_), true) => return sorted.whole.push(name),
            (Some(it), false) if it.bytes > 0 => Lack::Offsets(wanted.clone()),
            _ => Lack::Everything,
        };
        if let Some(found) = transfers::find(self.scene.members, (node, &name), &lack, incoming) {
            let from = words::nodes(&Vec::from_iter(found.iter().map(|it| it.from)));
            for offsets in wanted.iter().cloned().map(Some).chain(wanted.is_empty().then_some(None))
            {
                let message = format!("on node {node}: with files from {from}");
                self.plan.add_consequence(ConsequenceKind::Recoverable, &name, offsets, message);
            }
            self.replace_replica_by_a_peers(&name);
            sorted.transfers.extend(found);
            return sorted.whole.push(name);
        }
        if rehearsed.is_some() && lost.is_empty() && guessed.is_empty() {
            return sorted.whole.push(name);
        }
        let (kind, message) = self.fate_of_a_loss(&name);
        for offsets in lost.iter().cloned().map(Some).chain(rehearsed.is_none().then_some(None)) {
            self.plan.add_consequence(kind, &name, offsets, message.clone());
        }
        for offsets in guessed {
            let message =
                format!("on node {node}: by flipping back one bit that the checksum locates");
            self.plan.add_consequence(ConsequenceKind::Recoverable, &name, Some(offsets), message);
        }
        if rehearsed.is_some() { &mut sorted.holed } else { &mut sorted.gone }.push(name);
    }

    fn fate_of_a_loss(&mut self, name: &PartitionName) -> (ConsequenceKind, String) {
        let (ids, path) = (self.scene.members.ids(), self.path_of(name));
        let assignment = self.replicas.holding(name, &path).and_then(|it| it.assignment.as_ref());
        let Some(assignment) = assignment else {
            let message = "a replica that was not given may have them";
            return (ConsequenceKind::NotAtHand, message.into());
        };
        let absent =
            Vec::from_iter(assignment.replicas.iter().copied().filter(|id| !ids.contains(id)));
        if absent.is_empty() {
            return (ConsequenceKind::Lost, "no replica has them intact".into());
        }
        (ConsequenceKind::NotAtHand, format!("{} may have them", words::nodes(&absent)))
    }

    fn path_of(&self, name: &PartitionName) -> PathBuf {
        self.disk.root.dir.path().join(name.plain())
    }

    /// Replaces the replica by `repaired`. Returns the offsets by which it still lags a peer, if it can lead.
    fn replace_replica(
        &mut self,
        name: &PartitionName,
        repaired: LoadedReplica,
    ) -> Option<Offsets> {
        let replicas = self.replicas.holding(name, &repaired.path)?;
        let lacking = replicas.lacking_as_leader(&repaired, self.disk.node);
        replicas.put(repaired);
        lacking
    }

    fn replace_replica_by_a_peers(&mut self, name: &PartitionName) {
        let (path, broker) = (self.path_of(name), Some(self.disk.node));
        let Some(replicas) = self.replicas.holding(name, &path) else { return };
        let peers = replicas.loaded.iter().filter(|it| it.path != path);
        if let Some(best) = peers.max_by_key(|it| (it.last_epoch, it.end)).cloned() {
            replicas.put(LoadedReplica { path, broker, ..best });
        }
    }

    fn fetch(&mut self, sorted: &Sorted, incoming: &Path) {
        if sorted.transfers.is_empty() {
            return;
        }
        let from = words::nodes(&Vec::from_iter(sorted.transfers.iter().map(|it| it.from)));
        let reason =
            format!("Node {} needs files from {from}, which kfsck cannot fetch", self.disk.node);
        let effect = format!(
            "Copy the files that are listed into {}, with scp or rsync, and go on. Nothing is lost.",
            incoming.display()
        );
        let step = self.plan.decide(Stage::Fetch, &[self.disk.node], reason, [(effect, None)]);
        step.transfers.clone_from(&sorted.transfers);
    }

    fn clear_the_way(&mut self) {
        let replaced = self.needs.replaced.iter().map(|name| self.path_of(name));
        let paths = Vec::from_iter(self.needs.in_the_way.iter().cloned().chain(replaced));
        if paths.is_empty() {
            return;
        }
        let aside = self.plan.beside(self.disk.path(), "aside");
        let names = Vec::from_iter(paths.iter().map(|path| words::file_name(path)));
        let what =
            if let [name] = &names[..] { name.clone() } else { words::named(&names, "entry") };
        let reason = format!("Move {what} out of the log dir, to {}", aside.display());
        let moves = move_out(self.disk, &paths, &aside);
        self.plan.run(Stage::Repair, &[self.disk.node], reason, &moves);
        paths.iter().for_each(|path| self.plan.handles(path));
    }

    fn patch(&mut self, sorted: &Sorted, incoming: &Path) {
        let (disk, node) = (self.disk, [self.disk.node]);
        let mut copies = self.copies();
        copies.extend((!sorted.transfers.is_empty()).then(|| incoming.to_owned()));
        let patch = Patch::new(self.plan, disk, "patch");
        let what = match sorted.whole.is_empty() {
            true => "its checkpoints".into(),
            false if sorted.bytes == 0 => words::partitions(&sorted.whole),
            false => {
                format!("{}, about {}", words::partitions(&sorted.whole), words::size(sorted.bytes))
            }
        };
        let write = patch.write(&sorted.whole, &copies);
        self.plan.run(Stage::Repair, &node, format!("Write a repaired copy of {what}"), &[write]);
        for name in &sorted.whole {
            self.plan.handles(&self.path_of(name));
            self.plan.step_by_partition.insert(name.clone(), self.plan.last());
        }
        self.needs.root_files.iter().for_each(|path| self.plan.handles(path));

        let reason = format!("Put it in place. The old files go to {}", patch.replaced.display());
        let commands =
            patch.apply(if sorted.loses_nothing() { &sorted.to_move_aside } else { &[] });
        self.plan.run(Stage::Repair, &node, reason, &commands);
    }

    fn accept_loss(&mut self, sorted: &Sorted) {
        if sorted.loses_nothing() {
            return;
        }
        let all = || sorted.holed.iter().chain(&sorted.gone);
        let patch = Patch::new(self.plan, self.disk, "lossy-patch");
        let mut commands = patch.apply(&sorted.to_move_aside);
        if sorted.holed.is_empty() {
            commands.remove(0);
        } else {
            // A salvage that loses offsets exits with 1, though it has written its copy.
            let write = patch.write(&sorted.holed, &self.copies());
            commands.insert(0, format!("({write} --fix-bits --accept-loss || test $? = 1)"));
        }
        let reason = format!("No copy among the paths makes {} whole", words::partitions(all()));
        let look = "Add a backup or another replica to the paths, and run the triage again. If that \
            has the records, nothing is lost.";
        let accept = "Keep all that is intact, and flip back any single bit that a checksum locates. \
            If this replica then leads, the other records are gone for every consumer.";
        let accept = (accept.to_owned(), Some(commands.join(" && ")).filter(|it| !it.is_empty()));
        let options = [(look.to_owned(), None), accept];
        self.plan.decide(Stage::Decide, &[self.disk.node], reason, options);
        all().for_each(|name| self.plan.handles(&self.path_of(name)));
    }

    /// The paths for `--from`: all other log dirs, since any may hold the metadata or a coordinator's log.
    fn copies(&self) -> Vec<PathBuf> {
        let is_needed = |name: &PartitionName| self.needs.partitions.contains_key(&name.plain());
        let mut copies = Vec::new();
        for dir in self.scene.inventory.log_dirs() {
            if std::ptr::eq(dir, self.disk.root.dir) {
                continue;
            }
            if dir.listing.has_root_files() {
                copies.push(or_current(dir.path()).to_owned());
            } else {
                let needed = dir.partitions().filter(|it| it.name.as_ref().is_some_and(is_needed));
                copies.extend(needed.map(|it| it.path().to_owned()));
            }
        }
        copies
    }
}

/// The commands of one patch, with its places beside the log dir.
pub(super) struct Patch<'p> {
    disk: &'p MemberDisk<'p, 'p>,
    output: PathBuf,
    pub(super) replaced: PathBuf,
}

impl<'p> Patch<'p> {
    pub(super) fn new(plan: &Plan, disk: &'p MemberDisk<'p, 'p>, ending: &str) -> Self {
        let replaced = plan.beside(disk.path(), &format!("before-{ending}"));
        Patch { disk, output: plan.beside(disk.path(), ending), replaced }
    }

    pub(super) fn write(&self, names: &[PartitionName], copies: &[PathBuf]) -> String {
        let mut command = format!("kfsck salvage {} --patch", quoted_path(self.disk.path()));
        if !names.is_empty() {
            let names = Vec::from_iter(names.iter().map(PartitionName::plain)).join(",");
            command += &format!("={}", quoted(names.as_bytes()));
        }
        command.extend(copies.iter().map(|copy| format!(" --from {}", quoted_path(copy))));
        command += &self.disk.buckets;
        format!("{command} --output {} --quiet", quoted_path(&self.output))
    }

    pub(super) fn apply(&self, to_move_aside: &[PathBuf]) -> Vec<String> {
        // The patch of another shard may have moved it already.
        let aside = |path: &PathBuf| {
            Step::MoveAside(Move { path: path.clone(), into: self.replaced.clone() })
        };
        let moves =
            to_move_aside.iter().map(|path| format!("({})", aside(path).commands().concat()));
        let apply = apply_patch(&self.output, self.disk.path(), &self.replaced);
        std::iter::once(apply).chain(moves).collect()
    }
}

/// Moves each of `paths` to the same place under `aside`.
pub(super) fn move_out(disk: &MemberDisk<'_, '_>, paths: &[PathBuf], aside: &Path) -> Vec<String> {
    let of_one_folder = |paths: &[PathBuf]| {
        let inside = paths[0].parent().and_then(|it| it.strip_prefix(disk.root.dir.path()).ok());
        let into =
            quoted_path(&PathBuf::from_iter(aside.iter().chain(inside.into_iter().flatten())));
        let words = Vec::from_iter(paths.iter().map(|path| quoted_path(path)));
        format!("mkdir -p {into} && mv {} {into}/", words.join(" "))
    };
    paths.chunk_by(|a, b| a.parent() == b.parent()).map(of_one_folder).collect()
}
