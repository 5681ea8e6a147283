//! What is wrong with the registry itself, as far as records depend on it.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::cluster::Context;
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::payload::{SchemaId, SchemaRegistry};

/// The topics whose samples name each schema id.
pub(super) type SchemaUsers = BTreeMap<i32, BTreeSet<String>>;

pub(super) fn reused_ids(registry: &SchemaRegistry, users: &SchemaUsers) -> Vec<Finding> {
    let Some(path) = registry.path() else { return Vec::new() };
    let findings = registry.reused_ids().into_iter().map(|reused| {
        let subjects = words::named(&Vec::from_iter(reused.subjects), "subject");
        let message =
            format!("{} schemas have the id {}, under {subjects}", reused.schemas, reused.id);
        let finding = Finding::new(Code::SCHEMA_ID_REUSED, path, message);
        match users.get(&reused.id) {
            Some(topics) => finding.with_remark(format!(
                "records of {} name it",
                words::named(&Vec::from_iter(topics), "topic")
            )),
            None => finding.at_most(Impact::Likely),
        }
    });
    findings.collect()
}

pub(super) fn expired_schemas(
    registry: &SchemaRegistry,
    users: &SchemaUsers,
    contexts: &[Context<'_>],
) -> Option<Finding> {
    let start = registry.late_start()?;
    let lacking = users.iter().filter(|&(&id, _)| !registry.knows(SchemaId::Number(id)));
    let ids = Vec::from_iter(lacking.clone().map(|(id, _)| id.to_string()));
    let topics = BTreeSet::from_iter(lacking.flat_map(|(_, topics)| topics));
    if ids.is_empty() {
        return None;
    }
    let message = format!(
        "the registry's topic has lost {}, and lacks {} that records of {} name",
        words::offsets(&(0..=start - 1)),
        words::named(&ids, "schema"),
        words::named(&Vec::from_iter(topics), "topic")
    );
    let finding = Finding::new(Code::SCHEMAS_EXPIRED, registry.path()?, message);
    let expires = |context: &Context<'_>| {
        let config = context.config(SchemaRegistry::TOPIC, None);
        config.is_known && config.retention.ms.value.or(config.retention.bytes.value).is_some()
    };
    // Otherwise, only this copy of the files may lack them.
    Some(match contexts.iter().any(expires) {
        true => finding.with_remark("its cleanup.policy lets retention delete schemas"),
        false => finding.at_most(Impact::Likely),
    })
}

/// With no schema left, framed records are checked as if the cluster had never had a registry.
pub(super) fn lost_schemas(registry: &SchemaRegistry, users: &SchemaUsers) -> Option<Finding> {
    let topics = Vec::from_iter(BTreeSet::from_iter(users.values().flatten()));
    if !registry.is_empty() || registry.is_complete() || topics.is_empty() {
        return None;
    }
    let message = format!(
        "the registry's topic has lost its schemas, so the records of {} were not checked against them",
        words::named(&topics, "topic")
    );
    Some(Finding::new(Code::PILL_NOT_CHECKED, registry.path()?, message))
}
