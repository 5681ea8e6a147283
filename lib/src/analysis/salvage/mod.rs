//! Writes a repaired copy: plans it, writes it under a temporary name, checks it and renames it.
//!
//! Every decision is made in the plan, which only reads. Only `write/` creates files.

// Lowest first.
pub(crate) mod settings;
pub(crate) mod item;
mod folder;
mod subject;
mod copies;
mod log;
mod topic;
mod epochs;
mod kraft;
mod from_bucket;
mod target;
mod partition;
mod target_topics;
mod root;
mod whole_copies;
mod outlook;
pub(crate) mod steps;
mod target_steps;
pub(crate) mod rehearsal;
mod write;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fieldwork::Fieldwork;

use self::copies::Copies;
use self::folder::Folder;
use self::item::{SalvageItem, SalvageKind};
use self::outlook::Outlook;
use self::partition::{PartitionPlan, Planner};
use self::root::Root;
use self::settings::Salvage;
pub(crate) use self::subject::ensure_free;
use self::subject::{SalvageSource, SourceShape};
use self::target::Target;
use crate::base::Error;
use crate::engine::cluster::Context;
use crate::engine::finding::Finding;
use crate::io::{Inventory, Store};

/// What a salvage would write. The sources must not change until it is written.
pub struct SalvagePlan {
    settings: Salvage,
    shape: SourceShape,
    output: PathBuf,
    quarantine: PathBuf,
    /// The store through which the source is read.
    store: Arc<dyn Store>,
    is_from_a_bucket: bool,
    /// Whether a broker of the target cluster is running. `None` unless the copy is fitted to a cluster.
    target_is_running: Option<bool>,
    root: Folder,
    partitions: Vec<PartitionPlan>,
    outlook: Outlook,
}

/// A copy that is written, checked and under its name.
#[derive(Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct Salvaged {
    /// The [plan's findings](SalvagePlan::findings), and the warnings and errors that a
    /// [`Check`](crate::Check) still gives the copy besides its reported losses. They are about what
    /// this copy cannot cure, such as a hanging transaction.
    findings: Vec<Finding>,
    /// Whether none of these stands in the way of a start.
    is_safe_to_start: bool,
    /// How to put the copy in place.
    steps: Vec<SalvageItem>,
}

impl Salvage {
    /// Plans to make `output` the repaired equivalent of `source`, with holes filled from `copies`.
    ///
    /// It fails if `output` exists or lies inside a source, or if a running broker holds `source`.
    /// Of a copy that a running broker holds, only the closed segments are used.
    pub fn plan(
        &self,
        source: &Inventory,
        copies: Option<&Inventory>,
        output: impl AsRef<Path>,
    ) -> Result<SalvagePlan, Error> {
        self.plan_for(source, copies, Some(output.as_ref()))
    }

    /// The same plan with no place for the copy. It can be read, and not written.
    pub fn preview(
        &self,
        source: &Inventory,
        copies: Option<&Inventory>,
    ) -> Result<SalvagePlan, Error> {
        self.plan_for(source, copies, None)
    }

    fn plan_for(
        &self,
        given: &Inventory,
        copies: Option<&Inventory>,
        output: Option<&Path>,
    ) -> Result<SalvagePlan, Error> {
        let folder = from_bucket::as_folder(given, copies)?;
        let source = folder.as_ref().unwrap_or(given);
        let subject = SalvageSource::of(source, self)?;
        // Its files could change during the salvage.
        if subject.dir.is_held_by_a_broker() {
            let reason =
                "a running broker holds this log dir. Stop it, or use a snapshot of its disk";
            return Err(Error::refused(subject.dir.path(), reason));
        }
        let cluster = self.cluster.as_ref().map(|it| &it.0);
        let inputs = Vec::from_iter([Some(given), copies, cluster].into_iter().flatten());
        let places = output.map(|output| ensure_free(output, &inputs)).transpose()?;
        let (output, quarantine) = places.unwrap_or_default();

        // The copies also bring what the source lacks: a metadata log, coordinators and checkpoints.
        let other_dirs = copies.iter().flat_map(|copies| copies.log_dirs());
        let buckets = copies.iter().flat_map(|copies| &copies.buckets);
        let contexts = Context::with_buckets(source.log_dirs().iter().chain(other_dirs), buckets);
        Ok(SalvagePlan { output, quarantine, ..self.plan_in(&contexts, &subject, source, copies)? })
    }

    fn plan_in(
        &self,
        contexts: &[Context<'_>],
        subject: &SalvageSource<'_>,
        source: &Inventory,
        copies: Option<&Inventory>,
    ) -> Result<SalvagePlan, Error> {
        let copies = Copies::new(copies, contexts, subject.dir);
        let target =
            self.cluster.as_deref().map(|it| Target::of(it, self.topic.as_deref())).transpose()?;
        let planner =
            Planner { settings: self, subject, contexts, copies: &copies, target: target.as_ref() };

        let mut root = Root::read(subject);
        let is_wanted =
            |it: &_| subject.includes(it) && planner.target.is_none_or(|to| to.wants(it));
        let mut partitions = planner.plan_all(source, &is_wanted, Some(&mut root))?;
        let (root, outlook) = if let Some(target) = &target {
            let mut root = Folder::new(subject.dir.path(), PathBuf::new());
            root.items = target_topics::settle(&planner, target, &mut partitions);
            if partitions.is_empty() {
                let reason = "it has no records that the cluster could take";
                return Err(Error::refused(subject.dir.path(), reason));
            }
            root.finish(None);
            (root, Outlook::of_empty_replicas())
        } else {
            whole_copies::take(&planner, &mut root, &mut partitions)?;
            root.finish(&partitions);
            let outlook = Outlook::of(&planner, source, &root, &partitions)?;
            (root.folder, outlook)
        };
        Ok(SalvagePlan {
            settings: self.clone(),
            shape: subject.shape,
            output: PathBuf::new(),
            quarantine: PathBuf::new(),
            store: Arc::clone(&subject.dir.store),
            is_from_a_bucket: subject.dir.partitions().any(|it| it.remote.is_some()),
            target_is_running: target.as_ref().map(Target::is_running),
            root,
            partitions,
            outlook,
        })
    }
}

impl SalvagePlan {
    /// The report: by partition, first its ranges in order, then the root's files.
    pub fn items(&self) -> impl Iterator<Item = &SalvageItem> {
        self.folders().flat_map(|folder| &folder.items)
    }

    /// Whether offsets are lost.
    pub fn loses_data(&self) -> bool {
        self.folders().any(|folder| folder.has(SalvageKind::Lost))
    }

    /// What a start would still meet once the copy is in place, in any partition of the log dir.
    pub fn findings(&self) -> &[Finding] {
        &self.outlook.findings
    }

    /// Whether none of these [findings](Self::findings) stands in the way of a start.
    pub fn is_safe_to_start(&self) -> bool {
        self.outlook.is_safe
    }

    /// Whether a start could be forecast at all. That takes a log dir around the source and, for a
    /// KRaft node, a metadata log.
    pub fn has_forecast(&self) -> bool {
        self.outlook.is_known && !self.outlook.lacks_metadata
    }

    /// About how many bytes the copy and the quarantine take, if no file can be reflinked.
    pub fn bytes(&self) -> u64 {
        write::room::Need::of(self).bytes
    }

    /// The directory beside the copy that takes what is left out. It is made only if anything is.
    pub fn quarantine(&self) -> &Path {
        &self.quarantine
    }

    /// Says why [`write`](Self::write) would refuse, apart from a loss that is not accepted.
    pub fn can_be_written(&self) -> Result<(), Error> {
        match self.items().find(|item| item.kind() == SalvageKind::Refused) {
            Some(first) => Err(Error::refused(first.path(), "salvage cannot repair this")),
            None if self.is_a_preview() => Ok(()),
            None => write::room::Need::of(self).ensure(&self.output, true),
        }
    }

    /// Writes the copy. After a failure nothing of it is left.
    pub fn write(&self) -> Result<Salvaged, Error> {
        self.can_be_written()?;
        if self.is_a_preview() {
            return Err(Error::refused(&self.root.source, "a preview has no place for its copy"));
        }
        if self.loses_data() && !self.settings.accepts_loss {
            let reason = "the copy would lack offsets. Name another copy with `Salvage::plan`'s \
                copies, or give `Salvage::accept_loss`";
            return Err(Error::refused(&self.output, reason));
        }
        let written = write::run(self)?;
        let outlook = self.outlook.with(written.findings);
        let steps = steps::to_put_in_place(self, &outlook, written.unkept_owner);
        Ok(Salvaged { steps, is_safe_to_start: outlook.is_safe, findings: outlook.findings })
    }

    fn is_a_preview(&self) -> bool {
        self.output.as_os_str().is_empty()
    }

    fn folders(&self) -> impl Iterator<Item = &Folder> {
        self.partitions.iter().map(|partition| &partition.folder).chain([&self.root])
    }
}

impl fmt::Debug for SalvagePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SalvagePlan").field("output", &self.output).finish_non_exhaustive()
    }
}
