//! Compares the copies of each partition by offset.
//!
//! All copies are fingerprinted in one parallel pass. Only where their digests disagree are the
//! files read again, record by record.

// Lowest first. A module imports only from those before it.
pub(crate) mod sample;
pub(crate) mod cost;
pub(crate) mod outcome;
pub(crate) mod matching;
mod difference;
mod history;
mod replica_set;
// Two copies.
mod key_filter;
mod gaps;
mod external_sort;
mod pair;
mod records;
mod compacted_state;
mod pairwise;
// All copies.
mod blame;
mod lag;
mod groups;
mod samples;
mod trust;
mod findings;
mod judge;

use std::ops::ControlFlow;
use std::path::Path;

use itertools::{Itertools, chain};

use self::matching::{Matching, key_of};
use self::outcome::Comparison;
use self::replica_set::RunContext;
use crate::base::Error;
use crate::engine::broker::missing_in;
use crate::engine::cluster::Context;
use crate::engine::digest::{Manifest, Taken, take_fingerprints};
use crate::engine::finding::{Finding, Summary, faults};
use crate::engine::run::Resources;
use crate::io::Inventory;

/// Compares replicas, backups and manifests, and says which copy to trust.
///
/// ```
/// use std::ops::ControlFlow;
/// use kfsck::{Compare, CompareOutput, Inventory, Verdict};
///
/// let inventory = Inventory::open(["../testdata/damaged/orders-0", "../testdata/healthy/orders-0"])?;
/// let summary = Compare::new().run(&inventory, |output| {
///     if let CompareOutput::Partition(comparison) = output {
///         assert_eq!(comparison.verdict(), Verdict::Damaged);
///         assert!(comparison.trust().is_some_and(|path| path.ends_with("healthy/orders-0")));
///     }
///     ControlFlow::Continue(())
/// })?;
/// assert!(summary.errors() > 0);
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Compare {
    manifests: Vec<Manifest>,
    is_strict: bool,
    keeps_samples: bool,
    resources: Resources,
}

/// What a comparison delivers. A partition's findings come just before its verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "each is passed on at once, and never stored in bulk")]
pub enum CompareOutput {
    /// A difference between copies, or damage in one.
    Finding(Finding),
    /// The verdict on a partition.
    Partition(Comparison),
}

impl Compare {
    /// A comparison on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the copies that `manifest` describes. The inventory may then be an empty one.
    #[must_use]
    pub fn manifest(mut self, manifest: Manifest) -> Self {
        self.manifests.push(manifest);
        self
    }

    /// Makes it an error when any copy lacks committed offsets or a partition, as a backup must not.
    #[must_use]
    pub fn strict(mut self) -> Self {
        self.is_strict = true;
        self
    }

    /// Keeps the first records that differ, [with their payloads](Comparison::samples).
    #[must_use]
    pub fn keep_samples(mut self) -> Self {
        self.keeps_samples = true;
        self
    }

    /// Sets the threads and the progress handle.
    #[must_use]
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Runs the comparison, and passes its results to `report`, which may stop it.
    ///
    /// `report` runs on the calling thread. Results come by topic and partition, and are the same at
    /// any number of threads. It fails, before any result, if the inputs cannot be compared.
    pub fn run(
        &self,
        inventory: &Inventory,
        report: impl FnMut(CompareOutput) -> ControlFlow<()>,
    ) -> Result<Summary, Error> {
        let listed = self.manifests.iter().flat_map(|manifest| {
            manifest.log_dirs.iter().map(move |dir| (manifest.path_of(dir), dir))
        });
        let contexts = Context::all_in(inventory);
        let mut matching = Matching::new(inventory.log_dirs().iter(), listed);
        contexts.iter().for_each(|context| matching.add_buckets(context));
        self.admit(inventory, &matching)?;
        Ok(self.run_on(inventory, &contexts, &matching, Taken::default(), report))
    }

    /// Runs the comparison. A log whose fingerprint is already in `taken` is read only where it differs.
    pub(crate) fn run_on(
        &self,
        inventory: &Inventory,
        contexts: &[Context<'_>],
        matching: &Matching<'_>,
        mut taken: Taken,
        mut report: impl FnMut(CompareOutput) -> ControlFlow<()>,
    ) -> Summary {
        let mut summary = Summary::default();
        let mut emit = |summary: &mut Summary, output: CompareOutput| {
            if let CompareOutput::Finding(finding) = &output {
                summary.count(finding);
            }
            report(output)
        };
        let dirs = inventory.log_dirs().iter();
        let whole = dirs.filter(|dir| dir.is_whole_in_some_shard());
        let missing = missing_in(whole, inventory, contexts);
        let mut gone = matching.gone(&missing, inventory, contexts).into_iter().peekable();
        let mut unlisted = inventory.unreadable().iter().map(faults::unreadable);
        let mut flow = unlisted.try_for_each(|it| emit(&mut summary, CompareOutput::Finding(it)));
        if flow.is_continue() {
            let missing = missing.into_iter().map(|it| (it.path.clone(), it)).collect();
            let (progress, temp_space) = (&self.resources.progress, &inventory.temp_space);
            let Compare { is_strict, keeps_samples, .. } = *self;
            let setting = RunContext { is_strict, keeps_samples, progress, temp_space };
            let config_of = |log: &_| Context::config_in(contexts, log);
            let sets = matching.sets().map(|(set, mut logs)| {
                logs.iter_mut().for_each(|log| taken.give_to(log));
                (set, logs)
            });
            flow = take_fingerprints(sets, &config_of, &self.resources, |set, prints| {
                summary.partitions += 1;
                for (log, print) in &prints {
                    summary.files += log.segments.len() as u64;
                    summary.bytes += log.bytes();
                    summary.batches += print.batches;
                    summary.records += print.records;
                }
                let key = key_of(set.name.as_ref());
                let earlier = gone.peeking_take_while(|(other, _)| *other <= key);
                let earlier = Vec::from_iter(earlier.flat_map(|(_, findings)| findings));
                let (findings, comparison) = judge::judge(set, prints, setting, contexts, &missing);
                // A second reading that was cut short would pass for missing records.
                if self.resources.progress.is_cancelled() {
                    return ControlFlow::Break(());
                }
                let findings = chain(earlier, findings).map(CompareOutput::Finding);
                let mut outputs = findings.chain([CompareOutput::Partition(comparison)]);
                outputs.try_for_each(|output| emit(&mut summary, output))
            });
        }
        if flow.is_continue() {
            let mut rest = gone.flat_map(|(_, findings)| findings);
            flow = rest.try_for_each(|it| emit(&mut summary, CompareOutput::Finding(it)));
        }
        summary.was_stopped = flow.is_break();
        summary
    }

    /// Refuses inputs with no second copy, or without the random access that rereading a difference needs.
    fn admit(&self, inventory: &Inventory, matching: &Matching<'_>) -> Result<(), Error> {
        let mut partitions = inventory.all_dirs().flat_map(|dir| dir.partitions());
        if let Some(partition) = partitions.find(|it| !it.has_random_access()) {
            return Err(Error::not_kafka(
                partition.path(),
                "comparing needs random access, which a compressed archive does not give: decompress it, or compare its manifest",
            ));
        }
        if matching.has_two_copies() {
            return Ok(());
        }
        let manifest = self.manifests.first().map(|manifest| manifest.path.as_path());
        let only = inventory.all_dirs().next().map(|dir| match dir.partitions().next() {
            Some(partition) if !partition.was_found => partition.path(),
            _ => dir.path(),
        });
        Err(Error::not_kafka(
            only.or(manifest).unwrap_or(Path::new(".")),
            "there is no second copy to compare this with: name another replica, a backup or a manifest",
        ))
    }
}
