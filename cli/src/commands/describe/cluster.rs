//! `kfsck describe cluster`.

use std::collections::BTreeMap;

use itertools::Itertools;
use kfsck::{Acl, ClusterDescription, NodeDescription};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::lines::HIDDEN;
use super::text::{Described, setting};
use crate::output::reporter::Reporter;
use crate::output::style::Painter;
use crate::output::table::{Table, cells, joined, or_dash};
use crate::output::units;

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Line<'a> {
    Cluster {
        cluster_id: Option<&'a str>,
        timestamp: Option<i64>,
        controller: Option<i32>,
        voters: Vec<i32>,
        features: BTreeMap<&'a str, i16>,
    },
    Node {
        node: i32,
        roles: Vec<&'a str>,
        kafka: Option<String>,
        state: Option<&'a str>,
        rack: Option<&'a str>,
        endpoints: &'a [String],
    },
    Config {
        resource_type: &'a str,
        resource: &'a str,
        name: &'a str,
        value: &'a str,
    },
    Acl {
        resource_type: &'a str,
        resource: &'a str,
        pattern: &'a str,
        principal: &'a str,
        host: &'a str,
        operation: &'a str,
        permission: &'a str,
    },
    Quota {
        entity: &'a str,
        key: &'a str,
        value: f64,
    },
}

fn roles(node: &NodeDescription) -> Vec<&'static str> {
    let all = [("broker", node.is_broker), ("controller", node.is_voter || !node.is_broker)];
    all.into_iter().filter_map(|(role, has_it)| has_it.then_some(role)).collect()
}

fn state(node: &NodeDescription) -> Option<&'static str> {
    node.is_broker.then_some(match (node.is_fenced, node.is_shutting_down) {
        (true, true) => "stopped",
        (true, false) => "fenced",
        (false, true) => "stopping",
        (false, false) => "active",
    })
}

fn voters(cluster: &ClusterDescription) -> Vec<i32> {
    cluster.nodes.iter().filter(|node| node.is_voter).map(|node| node.id).collect()
}

impl Described for ClusterDescription {
    const SUBJECT: &str = "cluster";
    const NONE: &str = "no metadata";

    fn json(&self, reporter: &mut Reporter) {
        reporter.line(&Line::Cluster {
            cluster_id: self.cluster_id.as_deref(),
            timestamp: self.time,
            controller: self.controller,
            voters: voters(self),
            features: self.features.iter().map(|(name, level)| (name.as_str(), *level)).collect(),
        });
        for it in &self.nodes {
            let (kafka, rack) = (it.release.map(|it| it.to_string()), it.rack.as_deref());
            reporter.line(&Line::Node {
                node: it.id,
                roles: roles(it),
                kafka,
                state: state(it),
                rack,
                endpoints: &it.endpoints,
            });
        }
        for it in &self.configs {
            let value = it.value.as_deref().unwrap_or(HIDDEN);
            reporter.line(&Line::Config {
                resource_type: it.resource_type,
                resource: &it.resource,
                name: &it.name,
                value,
            });
        }
        for Acl {
            resource_type, resource, pattern, principal, host, operation, permission, ..
        } in &self.acls
        {
            reporter.line(&Line::Acl {
                resource_type,
                resource,
                pattern,
                principal,
                host,
                operation,
                permission,
            });
        }
        for (entity, key, value) in &self.quotas {
            reporter.line(&Line::Quota { entity, key, value: *value });
        }
    }

    fn tables(clusters: &[Self], painter: Painter) -> String {
        clusters.iter().flat_map(tables).map(|table| table.render(painter)).collect()
    }
}

fn tables(cluster: &ClusterDescription) -> [Table; 6] {
    let mut head = Table::new("CLUSTER AS-OF ACTIVE-CONTROLLER VOTERS");
    head.add([
        or_dash(cluster.cluster_id.as_ref()),
        or_dash(cluster.time.map(units::time)),
        or_dash(cluster.controller),
        joined(voters(cluster)),
    ]);
    let mut nodes = Table::new("NODE ROLES KAFKA STATE RACK LISTENERS");
    for it in &cluster.nodes {
        nodes.add([
            it.id.to_string(),
            joined(roles(it)),
            or_dash(it.release),
            or_dash(state(it)),
            or_dash(it.rack.as_ref()),
            joined(&it.endpoints),
        ]);
    }
    let mut features = Table::new("FEATURE LEVEL");
    cluster.features.iter().for_each(|(name, level)| features.add(cells![name, level]));
    let mut configs = Table::new("TYPE NAME CONFIGS");
    let by_resource = cluster
        .configs
        .chunk_by(|a, b| (a.resource_type, &a.resource) == (b.resource_type, &b.resource));
    for own in by_resource {
        let pairs = own.iter().map(|it| setting(&it.name, &it.value)).join(" ");
        let name = if own[0].resource.is_empty() { "<default>" } else { &own[0].resource };
        configs.add(cells![own[0].resource_type, name, pairs]);
    }
    let mut acls = Table::new("PERMISSION PRINCIPAL OPERATION TYPE PATTERN NAME HOST");
    for Acl { permission, principal, operation, resource_type, pattern, resource, host, .. } in
        &cluster.acls
    {
        acls.add(cells![permission, principal, operation, resource_type, pattern, resource, host]);
    }
    let mut quotas = Table::new("ENTITY QUOTA VALUE");
    cluster.quotas.iter().for_each(|(entity, key, value)| quotas.add(cells![entity, key, value]));
    [head, nodes, features, configs, acls, quotas]
}
