//! Replays one copy of the registry's topic, whose keys and values are JSON.
//!
//! ```text
//! SCHEMA          key {subject, version}; value {id, schema, schemaType, references, deleted},
//!                 or null when the version is deleted for good
//! DELETE_SUBJECT  value {subject, version}: every version up to that one is soft-deleted
//! CLEAR_SUBJECT   value {subject}: its soft-deleted versions are gone for good
//! ```
//!
//! Other key types, such as NOOP, CONFIG, MODE and CONTEXT, do not change what an id means.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::definition::Definition;
use crate::base::Offset;
use crate::engine::cluster::replay::reader::ReplayReader;
use crate::engine::cluster::replay::source::CopyInDir;
use crate::engine::log::{LogCursor, LogEnd, LogFiles};
use crate::format::Decompressor;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RegistryState {
    Live,
    /// The registry still serves it by id.
    SoftDeleted,
    Purged,
}

pub(super) struct SubjectVersion {
    pub(super) definition: Arc<Definition>,
    pub(super) state: RegistryState,
}

impl SubjectVersion {
    fn purge_if_deleted(&mut self) {
        if self.state == RegistryState::SoftDeleted {
            self.state = RegistryState::Purged;
        }
    }
}

/// Replicas hold the same schemas, which are kept once.
pub(super) type Definitions = HashSet<Arc<Definition>>;

#[derive(Default)]
pub(super) struct SchemasCopy {
    subjects: BTreeMap<String, BTreeMap<i32, SubjectVersion>>,
    /// Versions whose number was given to another schema.
    replaced: Vec<(String, SubjectVersion)>,
    pub(super) path: PathBuf,
    /// The topic is compacted, so a start above 0 means that retention or someone removed files.
    pub(super) start: Offset,
    /// The offset after the last that the files hold, read or not.
    pub(super) end: Offset,
    /// Whether any record may have been missed.
    pub(super) has_gaps: bool,
    /// Whether any record was a registry's.
    pub(super) is_registry: bool,
}

fn parse(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_default()
}

/// A partition that starts with many records of something else is not read to its end.
fn is_of_another_program(log: &LogFiles) -> bool {
    const MAX_FOREIGN_RECORDS: usize = 100;
    let Some(first) = log.segments.first() else { return false };
    let mut cursor = LogCursor::at_start(&log.segments);
    let mut decompressor = Decompressor::with_limits(first.log.limits());
    let mut foreign = 0;
    while foreign < MAX_FOREIGN_RECORDS {
        let Some(batch) = cursor.next_batch() else { return false };
        for record in batch.decodable_records(&mut decompressor) {
            if record.key().is_some_and(|key| parse(key)["keytype"].is_string()) {
                return false;
            }
            foreign += 1;
        }
    }
    true
}

impl SchemasCopy {
    /// A copy of which nothing is left.
    pub(super) fn lost(path: PathBuf) -> Self {
        SchemasCopy { path, has_gaps: true, ..SchemasCopy::default() }
    }

    pub(super) fn read(copy: CopyInDir<'_, '_>, definitions: &mut Definitions) -> Self {
        let log = Arc::new(LogFiles::as_context(copy.0, copy.1));
        let (path, start) = (log.path().to_owned(), log.first_base().unwrap_or(0));
        let mut replica = SchemasCopy { path, start, ..SchemasCopy::default() };
        if is_of_another_program(&log) {
            return replica;
        }
        let mut reader = ReplayReader::default();
        reader.read_log(&log, |batch, record| {
            if !batch.is_control() {
                replica.apply(record.key(), record.value(), definitions);
            }
            Some(())
        });
        let flaws = reader.into_replayed_copy(log.path()).problems;
        // A flaw of unknown extent may hide at least one more offset.
        let end = LogEnd::of(&log).end_offset;
        let last_lost =
            flaws.iter().map(|it| it.loss.as_ref().map_or(end, |it| *it.offsets.end())).max();
        replica.end = last_lost.map_or(end, |last| end.max(last.saturating_add(1)));
        replica.has_gaps |= !flaws.is_empty() || log.segments.is_empty() || start > 0;
        replica
    }

    pub(super) fn apply(
        &mut self,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        definitions: &mut Definitions,
    ) {
        let key = key.map(parse).unwrap_or_default();
        // The registry skips a record whose key it cannot read.
        let Some(key_type) = key["keytype"].as_str() else { return };
        self.is_registry = true;
        let understood = match (key_type, value.map(parse)) {
            ("SCHEMA", value) => self.set_version(&key, value.as_ref(), definitions),
            ("DELETE_SUBJECT", Some(value)) => self.delete_subject(&value),
            ("CLEAR_SUBJECT", Some(value)) => self.clear_subject(&value),
            _ => Some(()),
        };
        self.has_gaps |= understood.is_none();
    }

    fn set_version(
        &mut self,
        key: &Value,
        value: Option<&Value>,
        definitions: &mut Definitions,
    ) -> Option<()> {
        let subject = key["subject"].as_str()?;
        let number = i32::try_from(key["version"].as_i64()?).ok()?;
        let versions = self.subjects.entry(subject.to_owned()).or_default();
        let Some(value) = value else {
            versions.entry(number).and_modify(|version| version.state = RegistryState::Purged);
            return Some(());
        };
        let new = Arc::new(Definition::parse(subject, value)?);
        let definition = Arc::clone(definitions.get(&new).unwrap_or(&new));
        definitions.insert(Arc::clone(&definition));
        let state =
            if value["deleted"] == true { RegistryState::SoftDeleted } else { RegistryState::Live };
        if let Some(mut old) = versions.insert(number, SubjectVersion { definition, state })
            && old.definition != new
        {
            // Two registries that both took themselves for the leader leave live ids behind.
            old.purge_if_deleted();
            self.replaced.push((subject.to_owned(), old));
        }
        Some(())
    }

    fn delete_subject(&mut self, value: &Value) -> Option<()> {
        let last = i32::try_from(value["version"].as_i64()?).ok()?;
        if let Some(versions) = self.subjects.get_mut(value["subject"].as_str()?) {
            for (_, version) in versions.range_mut(..=last) {
                version.state = version.state.max(RegistryState::SoftDeleted);
            }
        }
        Some(())
    }

    /// Without a subject, all are cleared.
    fn clear_subject(&mut self, value: &Value) -> Option<()> {
        let wanted = value["subject"].as_str();
        let subjects = self.subjects.iter_mut();
        let subjects = subjects.filter(|(subject, _)| wanted.is_none_or(|name| name == *subject));
        subjects.flat_map(|(_, all)| all.values_mut()).for_each(SubjectVersion::purge_if_deleted);
        Some(())
    }

    /// Each with its subject.
    pub(super) fn versions(&self) -> impl Iterator<Item = (&String, &SubjectVersion)> {
        let subjects = self.subjects.iter();
        let current = subjects.flat_map(|(name, all)| all.values().map(move |it| (name, it)));
        current.chain(self.replaced.iter().map(|(name, version)| (name, version)))
    }

    /// The version -1 is the latest.
    pub(super) fn definition(&self, subject: &str, version: i32) -> Option<&Definition> {
        let versions = self.subjects.get(subject)?;
        let found = match version {
            -1 => versions.values().rfind(|version| version.state == RegistryState::Live),
            _ => versions.get(&version),
        };
        Some(&found?.definition)
    }
}
