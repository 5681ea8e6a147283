//! What the metadata says of nodes and clients: registrations, ACLs, quotas and their configs.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

use crate::base::Uuid;
use crate::engine::cluster::replay::fields::{int, structs, text, uuid};
use crate::format::{Struct, Value};

#[derive(Debug, Default)]
pub(crate) struct Registry {
    pub(crate) brokers: BTreeMap<i32, Registration>,
    pub(crate) controllers: BTreeMap<i32, Registration>,
    pub(crate) acls: BTreeMap<Uuid, Acl>,
    /// By entity and key.
    pub(crate) quotas: BTreeMap<(String, String), f64>,
    /// The configs of neither topics nor brokers, by type, resource and name. A secret has no value.
    pub(crate) configs: BTreeMap<(&'static str, String, String), Option<String>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Registration {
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

/// A change of a config. `value` is `None` if it is removed, and holds `None` if it is a secret.
pub(crate) struct ConfigChange {
    pub(crate) resource_type: &'static str,
    pub(crate) resource: String,
    pub(crate) name: String,
    pub(crate) value: Option<Option<String>>,
}

impl ConfigChange {
    pub(super) fn of(data: &Struct<'_>) -> Option<Self> {
        let is_secret = data.field("value")?.is_secret();
        Some(ConfigChange {
            resource_type: resource_type(data)?,
            resource: text(data, "resourceName")?,
            name: text(data, "name")?,
            value: text(data, "value").map(|value| (!is_secret).then_some(value)),
        })
    }
}

/// What a config belongs to.
pub(super) fn resource_type(data: &Struct<'_>) -> Option<&'static str> {
    Some(match int(data, "resourceType")? {
        2i8 => "topic",
        4 => "broker",
        8 => "broker-logger",
        16 => "client-metrics",
        32 => "group",
        _ => "unknown",
    })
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
    pub(super) fn apply(&mut self, name: &str, data: &Struct<'_>) -> Option<()> {
        match name {
            "RegisterBrokerRecord" => {
                _ = self.brokers.insert(int(data, "brokerId")?, registration(data))
            }
            "UnregisterBrokerRecord" => _ = self.brokers.remove(&int(data, "brokerId")?),
            "RegisterControllerRecord" => {
                _ = self.controllers.insert(int(data, "controllerId")?, registration(data))
            }
            "UnregisterControllerRecord" => {
                _ = self.controllers.remove(&int(data, "controllerId")?)
            }
            "FenceBrokerRecord" | "UnfenceBrokerRecord" => {
                self.brokers.get_mut(&int(data, "id")?)?.is_fenced = name == "FenceBrokerRecord"
            }
            // In these two fields, 0 stands for no change.
            "BrokerRegistrationChangeRecord" => {
                let broker = self.brokers.get_mut(&int(data, "brokerId")?)?;
                broker.is_fenced = int::<i8>(data, "fenced")
                    .filter(|&it| it != 0)
                    .map_or(broker.is_fenced, |it| it > 0);
                broker.is_shutting_down |= int(data, "inControlledShutdown") == Some(1);
            }
            "AccessControlEntryRecord" => _ = self.acls.insert(uuid(data, "id")?, Acl::of(data)?),
            "RemoveAccessControlEntryRecord" => _ = self.acls.remove(&uuid(data, "id")?),
            "ClientQuotaRecord" => match quota(data)? {
                (key, Some(value)) => _ = self.quotas.insert(key, value),
                (key, None) => _ = self.quotas.remove(&key),
            },
            "ConfigRecord" => {
                let it = ConfigChange::of(data)
                    .filter(|it| !["topic", "broker"].contains(&it.resource_type))?;
                let key = (it.resource_type, it.resource, it.name);
                match it.value {
                    Some(value) => self.configs.insert(key, value),
                    None => self.configs.remove(&key),
                };
            }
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
        endpoints: structs(data, "endPoints").filter_map(endpoint).collect(),
        rack: text(data, "rack"),
        is_fenced: is_set(data, "fenced"),
        is_shutting_down: is_set(data, "inControlledShutdown"),
    }
}
