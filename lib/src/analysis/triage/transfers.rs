//! Which files a node needs from peers that are on other hosts.

use std::collections::BTreeMap;
use std::path::Path;

use super::members::Members;
use super::report::Transfer;
use crate::base::{Offset, Offsets};
use crate::engine::digest::{FileContent, ListedPartition};
use crate::format::{FileKind, FileName, FileState, PartitionName};

/// What a replica lacks.
pub(super) enum Lack {
    Everything,
    Offsets(Vec<Offsets>),
}

/// The files that fill `lack`, to be put under `folder`. `None` unless the manifests show them all.
pub(super) fn find(
    members: &Members<'_, '_>,
    (node, name): (i32, &PartitionName),
    lack: &Lack,
    folder: &Path,
) -> Option<Vec<Transfer>> {
    let peers = members.listed.iter().filter(|peer| peer.node != node);
    let copies = peers.flat_map(|peer| {
        peer.dir.partitions.iter().filter(|it| it.name == name.plain()).map(|it| (peer.node, it))
    });
    let mut copies = Vec::from_iter(copies);
    copies.sort_by_key(|(_, it)| {
        std::cmp::Reverse((it.print.checkpoint.last().map(|row| row.0), it.print.end))
    });
    let mut wanted = BTreeMap::<i32, (&ListedPartition, Vec<Offsets>)>::new();
    let all = 0..=Offset::MAX;
    match lack {
        Lack::Everything => {
            let &(from, copy) = copies.iter().find(|(_, it)| !it.print.hides(&all))?;
            wanted.insert(from, (copy, vec![all]));
        }
        Lack::Offsets(ranges) => {
            for offsets in ranges {
                let holds = |(_, it): &&(i32, &ListedPartition)| {
                    let print = &it.print;
                    print.start <= *offsets.start()
                        && *offsets.end() < print.end
                        && !print.hides(offsets)
                };
                let &(from, copy) = copies.iter().find(holds)?;
                // A salvage needs all of a compacted copy, or else only the hole and its neighbours.
                let around = offsets.start().saturating_sub(1)..=offsets.end().saturating_add(1);
                let read = if copy.print.is_compacted == Some(true) { all.clone() } else { around };
                wanted.entry(from).or_insert((copy, Vec::new())).1.push(read);
            }
        }
    }
    let transfer = |(from, (copy, ranges)): (i32, (&ListedPartition, Vec<Offsets>))| Transfer {
        from,
        directory: name.plain(),
        files: files_with(copy, &ranges),
        into: folder.join(format!("node-{from}")).join(name.plain()),
    };
    Some(wanted.into_iter().map(transfer).collect())
}

/// The segments that hold any of `ranges`, with their indexes, and the files that identify the copy.
fn files_with(copy: &ListedPartition, ranges: &[Offsets]) -> Vec<String> {
    let hashed =
        copy.files.iter().filter(|file| matches!(file.content, FileContent::Hashed { .. }));
    let live = hashed.filter_map(|file| {
        Some((FileName::parse(&file.name).filter(|it| it.state == FileState::Live)?, &file.name))
    });
    let logs = live.clone().filter(|(parsed, _)| parsed.kind == FileKind::Log);
    let mut bases = Vec::from_iter(logs.filter_map(|(parsed, _)| parsed.offset));
    bases.sort_unstable();
    let is_wanted = |base: Offset| {
        let next = bases.get(bases.partition_point(|&it| it <= base)).copied();
        ranges.iter().any(|it| base <= *it.end() && next.is_none_or(|next| *it.start() < next))
    };
    let wanted = live.filter(|(parsed, _)| parsed.offset.is_none_or(is_wanted));
    wanted.map(|(_, name)| name.clone()).collect()
}
