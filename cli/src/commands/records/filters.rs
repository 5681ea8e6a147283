//! The flags that `dump` and `search` share.

use std::ops::RangeInclusive;
use std::path::Path;

use clap::{Args, ValueEnum};
use kfsck::{Decoder, Inventory, Query, SchemaRegistry, Secrets};

use super::printer::Form;
use crate::exit::Failure;
use crate::options::flags::Input;
use crate::options::with::With;
use crate::options::{settings, times, values};

#[derive(Debug, Args)]
#[command(next_help_heading = "Decoding")]
pub struct Decoding {
    /// Decode as JSON: Avro and Protobuf that name their schema, Kafka's internal topics, and control records
    #[arg(long)]
    pub decode: bool,
    /// Take the schemas from this copy of a registry's topic [default: _schemas under the PATHs]
    #[arg(long, value_name = "PATH", requires = "decode")]
    pub registry: Option<std::path::PathBuf>,
    /// Decode as this internal topic, for files that were taken out of their directory
    #[arg(long, value_name = "TOPIC", value_parser = values::internal_topic)]
    pub decode_as: Option<kfsck::InternalTopic>,
    /// Do not mask passwords, SCRAM keys and tokens when decoding
    #[arg(long)]
    pub show_secrets: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only these offsets: N, FIRST-LAST or FIRST-
    #[arg(long, visible_alias = "offset", value_name = "RANGE", value_parser = values::offsets)]
    pub offsets: Option<RangeInclusive<i64>>,
    /// Only records from this time on: RFC 3339, a date (UTC), or epoch milliseconds
    #[arg(long, value_name = "TIME", value_parser = times::first_instant)]
    pub since: Option<i64>,
    /// Only records up to and including this time, or this whole date
    #[arg(long, value_name = "TIME", value_parser = times::last_instant)]
    pub until: Option<i64>,
    /// Only records with exactly this key
    #[arg(long, value_name = "TEXT")]
    pub key: Option<std::ffi::OsString>,
    /// Only records with exactly this key, given in hexadecimal
    #[arg(long, value_name = "HEX", value_parser = values::hex, conflicts_with = "key")]
    pub key_hex: Option<Box<[u8]>>,
    /// Only the batches of this producer
    #[arg(long, value_name = "ID")]
    pub producer_id: Option<i64>,
    /// Only the batch, or the damage, that holds this byte of the file
    #[arg(long, value_name = "BYTE")]
    pub position: Option<u64>,
    /// Whether to leave out aborted transactions, and all from the first open one on
    #[arg(long, value_enum, default_value_t)]
    pub isolation: Isolation,
    /// Stop after this many records in all
    #[arg(short = 'n', long, value_name = "COUNT")]
    pub limit: Option<u64>,
    /// Only the last this many records of each partition
    #[arg(long, value_name = "COUNT")]
    pub tail: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Isolation {
    #[default]
    #[value(alias = "read_uncommitted")]
    ReadUncommitted,
    #[value(alias = "read_committed")]
    ReadCommitted,
}

/// The schemas at `--registry`.
fn registry(path: &Path, input: &Input) -> Result<SchemaRegistry, Failure> {
    Ok(SchemaRegistry::from_inventory(&settings::reading(input)?.open([path])?)?)
}

pub fn decoder(
    decoding: &Decoding,
    input: &Input,
    inventory: &Inventory,
) -> Result<Option<Decoder>, Failure> {
    let decoder = match (decoding.decode_as, &decoding.registry) {
        (Some(topic), _) => Decoder::new(SchemaRegistry::default()).assume_topic(topic),
        (None, Some(path)) => Decoder::new(registry(path, input)?),
        (None, None) if decoding.decode => Decoder::new(SchemaRegistry::find(inventory)),
        (None, None) => return Ok(None),
    };
    Ok(Some(decoder.secrets(if decoding.show_secrets { Secrets::Shown } else { Secrets::Masked })))
}

pub fn query(filters: &Filters, form: Form<'_>) -> Result<Query, Failure> {
    let mut query = if form.counts_batches() { Query::new().batches_only() } else { Query::new() };
    if filters.since.is_some() || filters.until.is_some() {
        query = query.times(settings::between(filters.since, filters.until)?);
    }
    if filters.isolation == Isolation::ReadCommitted {
        query = query.read_committed();
    }
    let key = filters.key.as_ref().map(|key| key.as_encoded_bytes()).or(filters.key_hex.as_deref());
    Ok(query
        .with(key, Query::key)
        .with(filters.offsets.clone(), Query::offsets)
        .with(filters.producer_id, Query::producer_id)
        .with(filters.position, Query::position)
        .with(filters.tail, Query::tail))
}
