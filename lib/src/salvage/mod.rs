//! Writes a repaired copy: plans it, writes it under a temporary name, checks it and renames it.
//!
//! Every decision is made in the plan, which only reads. Only `write/` creates files.

pub(crate) mod item;
mod folder;
mod subject;
mod log;
mod topic;
mod kraft;
mod partition;
mod root;
mod steps;
mod write;

use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use self::folder::Folder;
use self::item::{SalvageItem, SalvageKind};
use self::partition::PartitionPlan;
use self::root::Root;
use self::subject::{Shape, Subject};
use crate::base::error::Error;
use crate::base::limits::Limits;
use crate::check::Check;
use crate::context::Context;
use crate::finding::Finding;
use crate::layout::inventory::Inventory;
use crate::parallel::Resources;
use crate::survey::Surveyed;

/// Plans a repaired copy of a log dir, a partition directory or a segment.
///
/// ```
/// use kfsck::{Inventory, Salvage, SalvageKind};
///
/// let damaged = Inventory::open(["../testdata/damaged"])?;
/// let backup = Inventory::open(["../testdata/healthy"])?;
/// # let folder = tempfile::tempdir()?;
/// # let output = folder.path().join("repaired");
/// let plan = Salvage::new().plan(&damaged, Some(&backup), &output)?;
/// assert_eq!(plan.items().filter(|item| item.kind() == SalvageKind::Filled).count(), 2);
/// for step in plan.write()?.steps() {
///     println!("{}", step.message());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Salvage {
    accepts_loss: bool,
    fixes_bits: bool,
    is_for_partitions_only: bool,
    index_interval: Option<u32>,
    resources: Resources,
}

/// What a salvage would write. The sources must not change until it is written.
pub struct SalvagePlan {
    settings: Salvage,
    shape: Shape,
    output: PathBuf,
    quarantine: PathBuf,
    limits: Limits,
    root: Folder,
    partitions: Vec<PartitionPlan>,
}

/// A copy that is written, checked and under its name.
#[derive(Debug)]
pub struct Salvaged {
    findings: Vec<Finding>,
    steps: Vec<SalvageItem>,
}

impl Salvage {
    /// A salvage that guesses nothing, and refuses to lose anything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether a copy is written that lacks offsets.
    #[must_use]
    pub fn accept_loss(mut self, accepts: bool) -> Self {
        self.accepts_loss = accepts;
        self
    }

    /// Sets whether a bit that a checksum locates is flipped back, where no other copy helps.
    #[must_use]
    pub fn fix_bits(mut self, fixes: bool) -> Self {
        self.fixes_bits = fixes;
        self
    }

    /// Sets whether the copy of a log dir holds only partition directories. It does anyway when
    /// not all of them are [selected](Inventory::select).
    #[must_use]
    pub fn partitions_only(mut self, is_only: bool) -> Self {
        self.is_for_partitions_only = is_only;
        self
    }

    /// Sets `index.interval.bytes` for all topics. By default the metadata log tells, or it is 4096.
    #[must_use]
    pub fn index_interval_bytes(mut self, bytes: u32) -> Self {
        self.index_interval = Some(bytes);
        self
    }

    /// Sets the threads and the progress handle, which counts each segment about three times.
    #[must_use]
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Plans to make `output` the repaired equivalent of `source`, with holes filled from `copies`.
    ///
    /// It fails if `output` exists or lies inside a source, or if a running broker holds a source.
    pub fn plan(
        &self,
        source: &Inventory,
        copies: Option<&Inventory>,
        output: impl AsRef<Path>,
    ) -> Result<SalvagePlan, Error> {
        let subject = Subject::of(source, self.is_for_partitions_only)?;
        let (output, quarantine) = subject.destination(output.as_ref(), copies)?;
        let mut root = Root::read(&subject);
        let (mut partitions, mut failure) = (Vec::new(), None);
        let plan = |surveyed: &Surveyed<'_, '_>, findings: &[Finding], contexts: &[Context<'_>]| {
            let planned = match surveyed {
                Surveyed::LogDir(facts) if std::ptr::eq(facts.dir, subject.dir) => {
                    root.take_in(findings)
                }
                Surveyed::Partition(of, facts) if subject.includes(facts.partition) => {
                    let known = partition::Known {
                        root: of,
                        log_start: root.log_start(facts.partition),
                        metadata: Context::of(contexts, subject.dir).and_then(Context::metadata),
                        copies,
                    };
                    partition::plan(self, facts, findings, &known).map(|plan| partitions.push(plan))
                }
                Surveyed::Unlisted(unlisted, error) if subject.includes(unlisted) => {
                    Err(Error::refused(error.path(), error.reason().to_string()))
                }
                _ => Ok(()),
            };
            failure = planned.err();
            if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let check = Check::new().resources(self.resources.clone());
        let summary = check.run_and_inspect(source, |_| ControlFlow::Continue(()), plan);
        failure.map_or(Ok(()), Err)?;
        if summary.was_stopped() {
            return Err(interrupted(subject.dir.path()));
        }
        Ok(SalvagePlan {
            settings: self.clone(),
            shape: subject.shape,
            output,
            quarantine,
            limits: source.limits.clone(),
            root: root.finish(&partitions),
            partitions,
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
            None => write::room::Need::of(self).ensure(&self.output, true),
        }
    }

    /// Writes the copy. After a failure nothing of it is left.
    pub fn write(&self) -> Result<Salvaged, Error> {
        self.can_be_written()?;
        if self.loses_data() && !self.settings.accepts_loss {
            let reason = "the copy would lack offsets. Name another copy with --from, or give \
                --accept-loss";
            return Err(Error::refused(&self.output, reason));
        }
        let written = write::run(self)?;
        Ok(Salvaged { steps: steps::to_put_in_place(self, &written), findings: written.findings })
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

impl Salvaged {
    /// The warnings and errors that a [`Check`] still gives the copy, besides the reported losses.
    /// They are about what no copy can cure, such as a hanging transaction.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// How to put the copy in place.
    pub fn steps(&self) -> &[SalvageItem] {
        &self.steps
    }
}

fn interrupted(path: &Path) -> Error {
    Error::io(path, std::io::ErrorKind::Interrupted.into())
}
