//! What the metadata says of nodes and clients: registrations, ACLs and quotas.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use itertools::Itertools;

use crate::base::Uuid;
use crate::engine::cluster::replay::fields::{int, structs, text, uuid, uuids};
use crate::format::{Struct, Value};

pub(crate) const METADATA_VERSION: &str = "metadata.version";

#[derive(Debug, Default)]
pub(crate) struct Registry {
    pub(crate) brokers: BTreeMap<i32, Registration>,
    pub(crate) controllers: BTreeMap<i32, Registration>,
    pub(crate) acls: BTreeMap<Uuid, Acl>,
    /// By entity and key.
    pub(crate) quotas: BTreeMap<(String, String), f64>,
    /// The highest `metadata.version` that each broker or controller supports, by node id.
    pub(super) highest_levels: HashMap<i32, i16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Registration {
    /// A controller has none.
    pub(super) epoch: Option<i64>,
    pub(crate) directories: Vec<Uuid>,
    /// Whether it still ran under ZooKeeper when it last registered.
    pub(crate) is_migrating: bool,
    pub(crate) endpoints: Vec<String>,
    pub(crate) rack: Option<String>,
    pub(crate) is_fenced: bool,
    pub(crate) is_shutting_down: bool,
}

/// An entry of the access control list, in the words of Kafka's tools.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Acl {
    /// Such as `topic` or `group`.
    pub resource_type: &'static str,
    /// The resource's name.
    pub resource: String,
    /// `literal` or `prefixed`.
    pub pattern: &'static str,
    /// Such as `User:billing`.
    pub principal: String,
    /// The client's host, or `*`.
    pub host: String,
    /// Such as `read`.
    pub operation: &'static str,
    /// `allow` or `deny`.
    pub permission: &'static str,
}

/// Kafka numbers each of these from 2 on, after "unknown" and "any".
const RESOURCE_TYPES: [&str; 6] =
    ["topic", "group", "cluster", "transactional-id", "delegation-token", "user"];
const PATTERNS: [&str; 3] = ["match", "literal", "prefixed"];
const PERMISSIONS: [&str; 2] = ["deny", "allow"];
const OPERATIONS: [&str; 14] = [
    "all",
    "read",
    "write",
    "create",
    "delete",
    "alter",
    "describe",
    "cluster-action",
    "describe-configs",
    "alter-configs",
    "idempotent-write",
    "create-tokens",
    "describe-tokens",
    "two-phase-commit",
];

impl Acl {
    pub(super) fn of(data: &Struct<'_>) -> Option<Self> {
        let name = |field, names: &[&'static str]| {
            let at = int::<usize>(data, field).and_then(|number| number.checked_sub(2));
            at.and_then(|at| names.get(at).copied()).unwrap_or("unknown")
        };
        Some(Acl {
            resource_type: name("resourceType", &RESOURCE_TYPES),
            resource: text(data, "resourceName")?,
            pattern: name("patternType", &PATTERNS),
            principal: text(data, "principal")?,
            host: text(data, "host")?,
            operation: name("operation", &OPERATIONS),
            permission: name("permissionType", &PERMISSIONS),
        })
    }
}

/// "allow User:a to read topic orders, from *".
impl fmt::Display for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Acl { resource_type, resource, pattern, principal, host, operation, permission } = self;
        let prefix = if *pattern == "prefixed" { "*" } else { "" };
        write!(
            f,
            "{permission} {principal} to {operation} {resource_type} {resource}{prefix}, from {host}"
        )
    }
}

/// What a record changes in a broker's registration.
pub(super) struct BrokerChange {
    pub(super) id: i32,
    /// The epoch of the registration that it is meant for.
    pub(super) epoch: i64,
    pub(super) is_fenced: Option<bool>,
    pub(super) begins_to_stop: bool,
    directories: Option<Vec<Uuid>>,
}

impl BrokerChange {
    pub(super) fn of(name: &str, data: &Struct<'_>) -> Option<Self> {
        let (id, epoch, fenced) = match name {
            "FenceBrokerRecord" => ("id", "epoch", 1),
            "UnfenceBrokerRecord" => ("id", "epoch", -1),
            _ => ("brokerId", "brokerEpoch", int::<i8>(data, "fenced").unwrap_or(0)),
        };
        // A zero and an empty list stand for no change.
        Some(BrokerChange {
            id: int(data, id)?,
            epoch: int(data, epoch)?,
            is_fenced: (fenced != 0).then_some(fenced > 0),
            begins_to_stop: int(data, "inControlledShutdown") == Some(1),
            directories: uuids(data, "logDirs").filter(|ids| !ids.is_empty()),
        })
    }

    pub(super) fn apply(self, broker: &mut Registration) {
        broker.is_fenced = self.is_fenced.unwrap_or(broker.is_fenced);
        broker.is_shutting_down |= self.begins_to_stop;
        if let Some(directories) = self.directories {
            broker.directories = directories;
        }
    }
}

/// The entity and the key, and the value unless it is removed.
pub(super) fn quota(data: &Struct<'_>) -> Option<((String, String), Option<f64>)> {
    let part = |it: &Struct<'_>| {
        let name = text(it, "entityName").unwrap_or("<default>".into());
        Some(format!("{}={name}", text(it, "entityType")?))
    };
    let entity = structs(data, "entity").filter_map(part).sorted().join(",");
    let value = match (data.get("value")?, is_set(data, "remove")) {
        (Value::Float(value), false) => Some(*value),
        _ => None,
    };
    Some(((entity, text(data, "key")?), value))
}

fn is_set(data: &Struct<'_>, name: &str) -> bool {
    data.get(name).and_then(Value::as_bool) == Some(true)
}

impl Registry {
    pub(super) fn register_broker(&mut self, data: &Struct<'_>) -> Option<()> {
        let (id, broker) = (int(data, "brokerId")?, registration(data));
        // For `metadata.version`, a ZooKeeper broker registers its inter-broker protocol version.
        if !broker.is_migrating {
            self.note_level(id, data);
        }
        self.brokers.insert(id, broker);
        Some(())
    }

    pub(super) fn register_controller(&mut self, data: &Struct<'_>) -> Option<()> {
        let id = int(data, "controllerId")?;
        self.note_level(id, data);
        self.controllers.insert(id, registration(data));
        Some(())
    }

    fn note_level(&mut self, node: i32, data: &Struct<'_>) {
        let is_it =
            |feature: &&Struct<'_>| text(feature, "name").as_deref() == Some(METADATA_VERSION);
        let feature = structs(data, "features").find(is_it);
        self.highest_levels
            .extend(feature.and_then(|it| Some((node, int(it, "maxSupportedVersion")?))));
    }

    /// Applies a record that no earlier one can contradict, and passes over any other.
    pub(super) fn apply(&mut self, name: &str, data: &Struct<'_>) -> Option<()> {
        match name {
            "UnregisterControllerRecord" => {
                _ = self.controllers.remove(&int(data, "controllerId")?)
            }
            "AccessControlEntryRecord" => _ = self.acls.insert(uuid(data, "id")?, Acl::of(data)?),
            "RemoveAccessControlEntryRecord" => _ = self.acls.remove(&uuid(data, "id")?),
            "ClientQuotaRecord" => match quota(data)? {
                (key, Some(value)) => _ = self.quotas.insert(key, value),
                (key, None) => _ = self.quotas.remove(&key),
            },
            _ => {}
        }
        Some(())
    }
}

fn registration(data: &Struct<'_>) -> Registration {
    let endpoint = |it: &Struct<'_>| {
        Some(format!("{}://{}:{}", text(it, "name")?, text(it, "host")?, int::<u16>(it, "port")?))
    };
    Registration {
        epoch: int(data, "brokerEpoch"),
        directories: uuids(data, "logDirs").unwrap_or_default(),
        is_migrating: is_set(data, "isMigratingZkBroker"),
        endpoints: structs(data, "endPoints").filter_map(endpoint).collect(),
        rack: text(data, "rack"),
        is_fenced: is_set(data, "fenced"),
        is_shutting_down: is_set(data, "inControlledShutdown"),
    }
}
