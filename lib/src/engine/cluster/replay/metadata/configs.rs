//! The configs that were set through the cluster. Those in a properties file are not known here.

use std::collections::BTreeMap;

use crate::engine::cluster::replay::fields::{int, text};
use crate::format::Struct;

/// The configs of one resource, by name.
pub(crate) type Configs = BTreeMap<String, Config>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Config {
    pub(crate) value: String,
    pub(crate) is_secret: bool,
}

impl Config {
    /// The value, unless it is a secret.
    pub(crate) fn shown(&self) -> Option<&str> {
        (!self.is_secret).then_some(&self.value)
    }
}

pub(crate) struct ConfigChange {
    pub(crate) resource_type: &'static str,
    /// A broker's is its id as text, which is empty for the default of all brokers.
    pub(crate) resource: String,
    pub(crate) name: String,
    /// `None` if it is removed.
    pub(crate) config: Option<Config>,
}

impl ConfigChange {
    pub(super) fn of(data: &Struct<'_>) -> Option<Self> {
        let is_secret = data.field("value")?.is_secret();
        let resource_type = match int(data, "resourceType")? {
            2i8 => "topic",
            4 => "broker",
            8 => "broker-logger",
            16 => "client-metrics",
            32 => "group",
            _ => "unknown",
        };
        Some(ConfigChange {
            resource_type,
            resource: text(data, "resourceName")?,
            name: text(data, "name")?,
            config: text(data, "value").map(|value| Config { value, is_secret }),
        })
    }
}
