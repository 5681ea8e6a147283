//! The batches of the files that a broker has deleted or set aside, and not yet removed.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::chain::Chain;
use super::run::{Owner, Run, Source};
use crate::base::Error;
use crate::engine::log::{deleted_segments, topic_id};
use crate::engine::run::Resources;
use crate::io::{Buffer, Entry, Inventory};

#[derive(Default)]
pub(super) struct FromFiles {
    pub(super) chains: Vec<Chain>,
    pub(super) unreadable_bytes: u64,
    pub(super) damaged: u64,
}

pub(super) fn sources(inventory: &Inventory) -> Result<Vec<Arc<Source>>, Error> {
    let mut sources = Vec::new();
    for partition in inventory.partitions() {
        let listing = partition.list()?;
        let segments = deleted_segments(partition, &listing);
        let Some(directory) = segments.first().and_then(|it| it.path().parent()) else { continue };
        let owner =
            |name| Owner { name, topic_id: topic_id(&listing), directory: directory.into() };
        let owner = partition.name.clone().map(owner);
        let asked_for = segments.into_iter().filter(|file| partition.scope.includes(file.path()));
        sources.extend(asked_for.map(|file| Source::new(file, owner.clone())));
    }
    Ok(sources)
}

pub(super) fn read(sources: &[Arc<Source>], resources: &Resources) -> FromFiles {
    let (mut all, jobs) = (FromFiles::default(), sources.iter().map(|it| (it, it.file.size())));
    let read = |source| read_one(source, resources);
    let _ = resources.for_each(8 << 20, jobs, read, |mut one| {
        all.chains.append(&mut one.chains);
        all.unreadable_bytes += one.unreadable_bytes;
        all.damaged += one.damaged;
        ControlFlow::Continue(())
    });
    all
}

fn read_one(source: &Arc<Source>, resources: &Resources) -> FromFiles {
    let Ok(mut scanner) = source.file.scanner(Buffer::default()) else {
        return FromFiles { unreadable_bytes: source.file.size(), ..FromFiles::default() };
    };
    let (mut found, mut runs) = (FromFiles::default(), Vec::new());
    while let Some(entry) = scanner.next_entry()
        && !resources.progress.is_cancelled()
    {
        let bytes = entry.range().end - entry.range().start;
        resources.progress.advance(bytes);
        match entry {
            Entry::Batch(batch) => Run::add_to(&mut runs, source, &batch),
            Entry::Damage(_) => found.damaged += 1,
            Entry::Unreadable(_) => found.unreadable_bytes += bytes,
            _ => {}
        }
    }
    FromFiles { chains: Chain::all_in(runs), ..found }
}
