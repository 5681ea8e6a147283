//! Finds the records that break consumers, and the groups that are stuck at them.

// Lowest first: what is usual, what departs from it, what that means for groups.
pub(crate) mod output;
mod topics;
mod sample;
mod format_changes;
mod rule;
mod profile;
mod bad_bytes;
mod anomalies;
mod examine;
mod topic_scan;
mod scan;
mod runs;
mod wording;
mod verdict;
mod commits;
mod registry_faults;
mod poll;
mod leftovers;
mod skipped;
mod blocker;
mod run;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;

use fieldwork::Fieldwork;

use self::output::{GroupPosition, Pill, PillsOutput};
use self::run::PillsRun;
use crate::base::{Error, Offset};
use crate::engine::broker::missing_among_the_selected;
use crate::engine::cluster::Context;
use crate::engine::finding::{Summary, faults};
use crate::engine::run::Resources;
use crate::io::Inventory;
use crate::payload::{Schema, SchemaRegistry};

/// Learns what each topic's keys and values usually are, and reports the records that depart from it.
///
/// For a test of your own, see [`Query::matching`](crate::Query::matching).
///
/// ```
/// use std::ops::ControlFlow;
/// use kfsck::{Inventory, Pills, PillsOutput};
///
/// let inventory = Inventory::open(["../testdata/damaged"])?;
/// let summary = Pills::new().run(&inventory, |output| {
///     if let PillsOutput::Pill(pill) = output {
///         println!("{}; go on at {:?}", pill.finding(), pill.next_good_offset());
///     }
///     ControlFlow::Continue(())
/// })?;
/// assert!(summary.errors() > 0);
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Clone, Debug, Default, Fieldwork)]
#[fieldwork(with(template = "{}", doc_template = "{}"), option_set_some)]
pub struct Pills {
    /// Overrules what would be learned of the keys.
    #[field(with = expect_keys)]
    key: Option<Expected>,
    /// Overrules what would be learned of the values.
    #[field(with = expect_values)]
    value: Option<Expected>,
    /// Takes the schemas from `registry`, and not from the inventory's `_schemas` topic.
    #[field(into)]
    registry: Option<Arc<SchemaRegistry>>,
    /// Warns of records whose key, value and headers are larger than this together. The default is
    /// 128 KiB, or 16 times what 95% of the topic's records stay within if that is more.
    large_record_bytes: Option<usize>,
    /// Warns of batches that are larger than this as stored. The default is 1 MiB, or the topic's
    /// `max.message.bytes` if that is more.
    large_batch_bytes: Option<usize>,
    /// Warns of batches that decompress to more than this. The default is 16 MiB.
    large_expanded_bytes: Option<usize>,
    #[field(skip)]
    group: Option<String>,
    /// Whether only the polls of groups are read, and a sample of their topics.
    #[field(skip)]
    is_near_groups: bool,
    /// Sets how many records a poll has. The default is 500, as for Java's consumer.
    poll_records: Option<NonZeroUsize>,
    /// Sets the threads and the progress handle.
    resources: Resources,
}

/// What a consumer needs of every key or value that is not null. Each departure is an error.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Expected {
    /// One JSON value.
    Json,
    /// UTF-8 text.
    Utf8,
    /// Avro in Confluent's framing.
    Avro,
    /// Protobuf in Confluent's framing.
    Protobuf,
    /// Anything that this schema can read, framed or not.
    Schema(Arc<Schema>),
}

impl Pills {
    /// A search that needs no configuration.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads only a sample of this group's topics, and one poll from each of its committed offsets.
    #[must_use]
    pub fn group(mut self, id: impl Into<String>) -> Self {
        (self.group, self.is_near_groups) = (Some(id.into()), true);
        self
    }

    /// Runs the search. `deliver` runs on the calling thread, and may stop it.
    ///
    /// It fails, before anything is delivered, when the [`group`](Self::group) has no offsets.
    pub fn run(
        &self,
        inventory: &Inventory,
        deliver: impl FnMut(PillsOutput) -> ControlFlow<()>,
    ) -> Result<Summary, Error> {
        let contexts = Context::all_in(inventory);
        let commits = match &self.group {
            Some(id) => commits::of_group(&contexts, id)?,
            None => commits::load(&contexts, &|_, _, _, _| true),
        };
        Ok(self.run_on(inventory, &contexts, commits, deliver))
    }

    /// The positions of all groups, but only for the commits that `is_behind(topic, partition, offset)`
    /// accepts.
    pub(crate) fn positions(
        inventory: &Inventory,
        contexts: &[Context<'_>],
        is_behind: &dyn Fn(&str, i32, Offset) -> bool,
        resources: &Resources,
    ) -> Vec<GroupPosition> {
        let all =
            commits::load(contexts, &|_, topic, number, offset| is_behind(topic, number, offset));
        let mut positions = Vec::new();
        if all.iter().any(|commits| !commits.is_empty()) {
            let pills = Pills { is_near_groups: true, ..Pills::new() }.resources(resources.clone());
            let _ = pills.run_on(inventory, contexts, all, |output| {
                if let PillsOutput::Group(position) = output {
                    positions.push(*position);
                }
                ControlFlow::Continue(())
            });
        }
        positions
    }

    fn run_on(
        &self,
        inventory: &Inventory,
        contexts: &[Context<'_>],
        commits: Vec<commits::Commits>,
        deliver: impl FnMut(PillsOutput) -> ControlFlow<()>,
    ) -> Summary {
        let registry =
            self.registry.clone().unwrap_or_else(|| SchemaRegistry::find(inventory).into());
        let (summary, positions, schema_ids) = Default::default();
        let settings = self;
        let mut search = PillsRun { settings, registry, deliver, summary, positions, schema_ids };
        let run = || {
            search.report(inventory.unreadable().iter().map(faults::unreadable).map(Pill::bare))?;
            // A run for some groups skips this: their positions already say that a partition is not at hand.
            if !self.is_near_groups {
                let missing = missing_among_the_selected(inventory, contexts);
                search.report(missing.iter().map(|it| Pill::bare(it.finding())))?;
            }
            for (context, commits) in contexts.iter().zip(commits) {
                search.cluster(context, commits)?;
            }
            search.report_registry(contexts)?;
            search.report_groups()
        };
        search.summary.was_stopped = run().is_break();
        search.summary
    }
}
