//! The root of a log dir: its checkpoints, `meta.properties` and whatever is no partition.

use super::files::{if_unusable, other_owners};
use crate::engine::finding::{Code, Finding, faults};
use crate::engine::log::{RootFacts, Shutdown};
use crate::format::FileKind;
use crate::io::{Entry, KafkaFile};

/// The findings about the root, together with `more`, which come from looking at the whole broker.
pub(super) fn check(root: &RootFacts<'_>, more: Vec<Finding>) -> Vec<Finding> {
    let dir = root.dir;
    let mut findings = more;
    // A controller has only the metadata log, and never writes the marker.
    let is_broker = dir.all_partitions.iter().any(|partition| !partition.is_metadata_log());
    if root.is_running {
        let message = "a running broker holds this log dir";
        findings.push(Finding::new(Code::BROKER_RUNNING, dir.path(), message));
    } else if root.shutdown == Shutdown::Unclean && is_broker {
        let message = "the broker was killed, or is still running";
        findings.push(Finding::new(Code::UNCLEAN_SHUTDOWN, dir.path(), message));
    }
    for checkpoint in &root.checkpoints {
        findings.extend(if_unusable(Code::CHECKPOINT_MALFORMED, checkpoint));
    }
    if let Some(properties) = &root.meta_properties {
        findings.extend(if_unusable(Code::META_PROPERTIES_MALFORMED, properties));
    }
    let bootstraps = dir.listing.live(FileKind::KraftSnapshot);
    findings.extend(bootstraps.filter(|file| dir.scope.includes(file.path())).flat_map(damage_in));
    // Only the checkpoints' owner matters: a broker never writes meta.properties or bootstrap.checkpoint.
    let rewritten = dir.listing.live(FileKind::OffsetCheckpoint);
    let of_others: Vec<_> = rewritten.filter(|file| file.owner != root.owner()).collect();
    findings.extend(other_owners(&of_others, root));
    for path in &dir.listing.directories {
        let message = "a broker would not start with this directory here";
        findings.push(Finding::new(Code::FOREIGN_DIRECTORY, path, message));
    }
    for path in &dir.listing.foreign {
        findings.push(Finding::new(Code::FOREIGN_FILE, path, "not a Kafka file"));
    }

    findings.retain(|finding| dir.scope.includes(finding.path()));
    findings.sort_by(|a, b| a.path().cmp(b.path()));
    findings
}

/// Scans `bootstrap.checkpoint`, which is a few hundred bytes and belongs to no partition's survey.
fn damage_in(file: &KafkaFile) -> Vec<Finding> {
    let bytes = match file.read() {
        Ok(bytes) => bytes,
        Err(error) => return vec![faults::unreadable(&error)],
    };
    let advice = "Copy the file from another node that was formatted for the same cluster.";
    let findings = crate::io::scan::reader::Scan::new(&bytes).filter_map(|entry| match entry {
        Entry::Damage(damage) => {
            Some(faults::damage(file, &damage.facts, None).with_advice(advice))
        }
        Entry::Unreadable(unreadable) => Some(faults::unreadable_bytes(file, &unreadable, None)),
        _ => None,
    });
    findings.collect()
}
