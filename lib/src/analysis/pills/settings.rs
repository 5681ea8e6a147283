//! What a search for pills is told.

use std::num::NonZeroUsize;
use std::sync::Arc;

use fieldwork::Fieldwork;

use crate::engine::run::Resources;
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
    pub(super) key: Option<Expected>,
    /// Overrules what would be learned of the values.
    #[field(with = expect_values)]
    pub(super) value: Option<Expected>,
    /// Takes the schemas from `registry`, and not from the inventory's `_schemas` topic.
    #[field(into)]
    pub(super) registry: Option<Arc<SchemaRegistry>>,
    /// Warns of records whose key, value and headers are larger than this together. The default is
    /// 128 KiB, or 16 times what 95% of the topic's records stay within if that is more.
    pub(super) large_record_bytes: Option<usize>,
    /// Warns of batches that are larger than this as stored. The default is 1 MiB, or the topic's
    /// `max.message.bytes` if that is more.
    pub(super) large_batch_bytes: Option<usize>,
    /// Warns of batches that decompress to more than this. The default is 16 MiB.
    pub(super) large_expanded_bytes: Option<usize>,
    #[field(skip)]
    pub(super) group: Option<String>,
    /// Whether only the polls of groups are read, and a sample of their topics.
    #[field(skip)]
    pub(super) is_near_groups: bool,
    /// Sets how many records a poll has. The default is 500, as for Java's consumer.
    pub(super) poll_records: Option<NonZeroUsize>,
    /// Sets the threads and the progress handle.
    pub(super) resources: Resources,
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
}
