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
use crate::format::{Batch, Decompressor};
use crate::io::{Entry, Partition};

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
    foreign_records: usize,
}

/// A partition that starts with this many records of something else is not read to its end.
const MAX_FOREIGN_RECORDS: usize = 100;

impl SchemasCopy {
    pub(super) fn read(partition: &Partition, definitions: &mut Definitions) -> Self {
        let mut replica = SchemasCopy { path: partition.path().into(), ..SchemasCopy::default() };
        let segments = partition.segments().unwrap_or_default();
        replica.start = segments.first().map_or(0, |first| first.base_offset());
        replica.has_gaps = segments.is_empty() || replica.start > 0;
        let mut decompressor = Decompressor::with_limits(partition.limits());
        for segment in segments {
            replica.end = replica.end.max(segment.base_offset());
            let Ok(mut reader) = segment.read() else {
                replica.note_gap();
                continue;
            };
            while let Some(entry) = reader.next_entry() {
                let batch = match entry {
                    Entry::Batch(batch) => Some(batch),
                    Entry::Damage(damage) => damage.intact_batch(),
                    Entry::Unreadable(_) => None,
                    Entry::Padding(_) => continue,
                };
                match batch {
                    Some(batch) => replica.read_batch(&batch, &mut decompressor, definitions),
                    None => replica.note_gap(),
                }
                if !replica.is_registry && replica.foreign_records >= MAX_FOREIGN_RECORDS {
                    return replica;
                }
            }
        }
        replica
    }

    fn note_gap(&mut self) {
        self.has_gaps = true;
        self.end = self.end.saturating_add(1);
    }

    fn read_batch(
        &mut self,
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
        definitions: &mut Definitions,
    ) {
        self.end = batch.last_offset().saturating_add(1);
        if batch.is_control() {
            return;
        }
        let Ok(records) = batch.records(decompressor) else { return self.has_gaps = true };
        for record in records {
            match record {
                Ok(record) => self.apply(record.key(), record.value(), definitions),
                Err(_) => self.has_gaps = true,
            }
        }
    }

    pub(super) fn apply(
        &mut self,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        definitions: &mut Definitions,
    ) {
        let parse = |bytes| serde_json::from_slice::<Value>(bytes).unwrap_or_default();
        let key = key.map(parse).unwrap_or_default();
        // The registry skips a record whose key it cannot read.
        let Some(key_type) = key["keytype"].as_str() else { return self.foreign_records += 1 };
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
        let old = versions.insert(number, SubjectVersion { definition, state });
        self.replaced.extend(old.filter(|old| old.definition != new).map(|old| {
            // Two registries that both took themselves for the leader leave live ids behind.
            let state = if old.state == RegistryState::Live {
                RegistryState::Live
            } else {
                RegistryState::Purged
            };
            (subject.to_owned(), SubjectVersion { state, ..old })
        }));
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
        for version in subjects.flat_map(|(_, versions)| versions.values_mut()) {
            if version.state == RegistryState::SoftDeleted {
                version.state = RegistryState::Purged;
            }
        }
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
