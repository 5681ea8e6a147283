//! Finds the registry's topic and merges its replicas.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use itertools::{Itertools, chain};

use super::replica::{Definitions, SchemasCopy};
use super::{Registered, SchemaRegistry};
use crate::base::Error;
use crate::engine::log::RootFacts;
use crate::format::{PartitionName, PartitionState};
use crate::io::{Inventory, LogDir, Partition};
use crate::payload::frame::SchemaId;
use crate::payload::schema::Levels;

impl SchemaRegistry {
    pub(crate) const TOPIC: &str = "_schemas";

    /// Reads the `_schemas` topic, whether or not it was selected. Without one, it is empty.
    pub fn find(inventory: &Inventory) -> Self {
        let registry = Self::from_partitions(inventory, holds_schemas);
        let is_absent = registry.replicas.is_empty();
        match is_absent.then(|| lost_directory(inventory)).flatten() {
            Some(path) => Self::merge(vec![SchemasCopy::lost(path)], true, registry.levels),
            None => registry,
        }
    }

    /// Reads an inventory that was opened for its schemas, whatever the topic is called.
    ///
    /// It fails when no record there is a registry's.
    pub fn from_inventory(inventory: &Inventory) -> Result<Self, Error> {
        let has_usual_name =
            inventory.partitions().any(|partition| partition.topic() == Some(Self::TOPIC));
        let registry = if has_usual_name {
            Self::find(inventory)
        } else {
            Self::from_partitions(inventory, |partition| !partition.scope.is_nothing())
        };
        if registry.replicas.is_empty() {
            let path = match (inventory.partitions().count(), inventory.log_dirs().first()) {
                (1, _) => inventory.partitions().next().map(Partition::path),
                (_, dir) => dir.map(|dir| dir.path()),
            };
            let reason = "holds no readable record of a schema registry";
            return Err(Error::bad_schema(path.unwrap_or(".".as_ref()), reason.to_owned()));
        }
        Ok(registry)
    }

    fn from_partitions<'a>(inventory: &'a Inventory, is_wanted: fn(&Partition) -> bool) -> Self {
        let wanted = |dir: &'a LogDir| dir.all_partitions.iter().filter(|it| is_wanted(it));
        let dirs = inventory.log_dirs().iter().filter(|dir| wanted(dir).next().is_some());
        let (mut definitions, mut copies) = (Definitions::new(), Vec::new());
        for root in dirs.map(RootFacts::load) {
            for partition in wanted(root.dir) {
                let replica = SchemasCopy::read((&root, partition), &mut definitions);
                // A partition of the usual name counts even when damage left nothing of it.
                if replica.is_registry || replica.has_gaps && partition.topic() == Some(Self::TOPIC)
                {
                    copies.push(((partition.topic(), partition.number()), replica));
                }
            }
        }
        copies.sort_by_key(|(_, replica)| (Reverse(replica.end), replica.has_gaps));
        // Damage does no harm where a sound copy reaches as far.
        let has_gaps = copies.iter().unique_by(|(name, _)| name).any(|(_, best)| best.has_gaps);
        let replicas = copies.into_iter().map(|(_, replica)| replica).collect();
        Self::merge(replicas, has_gaps, Levels(inventory.limits.nesting))
    }

    /// Every schema of any replica is known. The first replica that has it says if it is deleted.
    fn merge(replicas: Vec<SchemasCopy>, has_gaps: bool, levels: Levels) -> Self {
        let mut schemas: Vec<Registered> = Vec::new();
        let mut places = HashMap::new();
        for (index, replica) in replicas.iter().enumerate() {
            for (subject, version) in replica.versions() {
                let place = *places.entry(Arc::as_ptr(&version.definition)).or_insert_with(|| {
                    schemas.push(Registered {
                        definition: Arc::clone(&version.definition),
                        state: version.state,
                        subjects: BTreeSet::new(),
                        replica: index,
                        compiled: OnceLock::new(),
                    });
                    schemas.len() - 1
                });
                // A schema lives while any subject has it.
                let schema = &mut schemas[place];
                schema.subjects.insert(subject.clone());
                if schema.replica == index {
                    schema.state = schema.state.min(version.state);
                }
            }
        }
        schemas.sort_by_key(|schema| schema.state);

        let mut by_id = HashMap::<_, Vec<_>>::new();
        for (place, Registered { definition, .. }) in schemas.iter().enumerate() {
            for id in chain!(definition.guid.map(SchemaId::Guid), [SchemaId::Number(definition.id)])
            {
                by_id.entry(id).or_default().push(place);
            }
        }
        let lacks_guids = schemas.iter().any(|schema| schema.definition.guid.is_none());
        SchemaRegistry { schemas, by_id, replicas, has_gaps, lacks_guids, levels }
    }

    /// A registry of one sound replica with these keys and values.
    #[cfg(test)]
    pub(in crate::payload) fn from_records(records: &[(String, Option<String>)]) -> Self {
        let (mut replica, mut definitions) = (SchemasCopy::default(), Definitions::new());
        for (key, value) in records {
            let value = value.as_deref().map(str::as_bytes);
            replica.apply(Some(key.as_bytes()), value, &mut definitions);
        }
        let has_gaps = replica.has_gaps;
        Self::merge(vec![replica], has_gaps, Levels::default())
    }
}

/// A directory that is queued for removal belongs to a topic that no longer exists.
fn holds_schemas(partition: &Partition) -> bool {
    let was_named = !partition.was_found && !partition.scope.is_nothing();
    partition.topic() == Some(SchemaRegistry::TOPIC)
        && (partition.state() != PartitionState::Delete || was_named)
}

/// Where the topic's directory was, if a log dir's checkpoints list it and it is gone.
fn lost_directory(inventory: &Inventory) -> Option<PathBuf> {
    let name = PartitionName::live(SchemaRegistry::TOPIC, 0);
    let has_lost_it = |dir: &&LogDir| {
        dir.is_whole_in_some_shard()
            && dir.all_partitions.iter().all(|it| it.topic() != Some(&name.topic))
            && RootFacts::load(dir).rows_of(&name.topic, name.number).written_end() > Some(0)
    };
    Some(inventory.log_dirs().iter().find(has_lost_it)?.path().join(name.plain()))
}
