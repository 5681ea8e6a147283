//! Takes a partition whole from another copy, where filling holes cannot bring it back.
//!
//! That is so when its directory or all its segments are gone. It is also so when the copy is
//! compacted further than the damaged log: its batches would then lack the tombstones and markers
//! that the older records around the hole depend on. Only the whole of such a copy is consistent.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::copies::Copy;
use super::folder::{Folder, PlannedContent};
use super::item::{SalvageItem, SalvageKind};
use super::partition::{PartitionPlan, Planner};
use super::root::Root;
use crate::base::{Error, Offset};
use crate::engine::finding::words;
use crate::format::{PartitionName, PartitionState};
use crate::io::Partition;

/// A partition that another copy may stand in for.
struct Vacancy<'a> {
    name: PartitionName,
    place: PathBuf,
    /// The index of its own plan. `None` if its directory is gone.
    plan: Option<usize>,
    /// The offset that it is known to have reached.
    end: Offset,
    /// The copies that are still to be tried, with the best one last.
    candidates: Vec<Copy<'a>>,
}

pub(super) fn take(
    planner: &Planner<'_, '_>,
    root: &mut Root<'_>,
    plans: &mut Vec<PartitionPlan>,
) -> Result<(), Error> {
    let Some(inventory) = planner.copies.inventory else { return Ok(()) };
    let names = root.missing_partitions.iter().map(|(name, _)| name.clone());
    let gone = names.filter_map(|name| Vacancy::gone(planner, name));
    let holed = (0..plans.len()).filter_map(|at| Vacancy::holed(planner, plans, at));
    let mut vacancies = Vec::from_iter(gone.chain(holed));

    // Each round checks one candidate for every partition, in one pass.
    loop {
        let round = vacancies.into_iter().filter_map(|mut it| Some((it.candidates.pop()?, it)));
        let mut round: HashMap<_, _> = round.map(|pair| (pair.0.partition.path(), pair)).collect();
        if round.is_empty() {
            break;
        }
        let is_wanted = |partition: &Partition| round.contains_key(partition.path());
        let offers = planner.plan_all(inventory, &is_wanted, None)?;
        vacancies = Vec::new();
        for offer in offers {
            let Some((copy, vacancy)) = round.remove(&*offer.folder.source) else { continue };
            let own = vacancy.plan.map(|at| &plans[at]);
            if !vacancy.accepts(&offer, own)? {
                vacancies.push(vacancy);
                continue;
            }
            let plan = vacancy.fill(offer, &copy, own)?;
            match vacancy.plan {
                Some(at) => plans[at] = plan,
                None => plans.push(plan),
            }
        }
    }
    let planned: HashSet<_> = plans.iter().map(|plan| &*plan.folder.source).collect();
    root.missing_partitions
        .retain(|(name, _)| !planned.contains(&*root.dir.path().join(name.plain())));
    Ok(())
}

impl<'a> Vacancy<'a> {
    fn gone(planner: &Planner<'a, '_>, name: PartitionName) -> Option<Self> {
        let dir = planner.subject.dir;
        let context = planner.context_of(dir);
        let rows = context.root_of(dir)?.rows_of(&name.topic, name.number);
        let end = rows.written_end().unwrap_or(0);
        let mut candidates = planner.copies.of(&name);
        let known = context.metadata().and_then(|metadata| metadata.topic(&name.topic));
        match known {
            Some(topic) => candidates.retain(|copy| copy.topic_id == Some(topic.id)),
            // Without the metadata, only copies that agree show which topic is meant.
            None if candidates.windows(2).all(|it| it[0].topic_id == it[1].topic_id) => {}
            None => return None,
        }
        candidates.reverse();
        let place = dir.path().join(name.plain());
        Some(Vacancy { name, place, plan: None, end, candidates })
    }

    fn holed(planner: &Planner<'a, '_>, plans: &[PartitionPlan], at: usize) -> Option<Self> {
        let plan = &plans[at];
        let name = plan.name.clone().filter(|name| name.state == PartitionState::Live)?;
        // A sound copy is better than a bit that is flipped back.
        let is_unsound =
            |it: &&SalvageItem| matches!(it.kind(), SalvageKind::Lost | SalvageKind::BitFixed);
        let lost = plan.folder.items.iter().filter(is_unsound);
        let last_lost = lost.filter_map(|item| Some(*item.offsets()?.end())).max();
        let has_a_hole = last_lost.is_some() || plan.log.lacks_its_start;
        if !has_a_hole || !plan.is_whole || name.is_metadata_log() {
            return None;
        }
        let metadata = planner.context_of(planner.subject.dir).metadata();
        let id = plan.topic_id.or_else(|| Some(metadata?.topic(&name.topic)?.id));
        let mut candidates = planner.copies.of(&name);
        candidates.retain(|copy| match plan.log.is_empty() {
            true => id.is_some() && copy.topic_id == id,
            false => plan.log.compacted_otherwise.contains(copy.partition.path()),
        });
        candidates.reverse();
        let place = plan.folder.source.clone();
        let end = plan.log.end.max(last_lost.map_or(0, |last| last + 1));
        Some(Vacancy { name, place, plan: Some(at), end, candidates })
    }

    fn accepts(&self, offer: &PartitionPlan, own: Option<&PartitionPlan>) -> Result<bool, Error> {
        if offer.folder.has(SalvageKind::Refused) {
            return Ok(false);
        }
        let is_whole = !offer.folder.has(SalvageKind::Lost);
        match own {
            // With nothing of its own, a partition gains even from a copy that lacks something.
            None => Ok(is_whole || self.candidates.is_empty()),
            Some(own) => {
                Ok(is_whole && offer.log.end >= self.end && offer.log.can_stand_in_for(&own.log)?)
            }
        }
    }

    /// Turns `offer`, which is the plan for `copy`, into the plan for this partition.
    fn fill(
        &self,
        mut offer: PartitionPlan,
        copy: &Copy<'_>,
        own: Option<&PartitionPlan>,
    ) -> Result<PartitionPlan, Error> {
        let name = Path::new(self.place.file_name().unwrap_or_default());
        let mut folder = Folder::new(&self.place, name.to_owned());
        // The copy may lie in an archive, so its small files are read through the inventory.
        for (name, content) in offer.folder.files {
            let file = copy.log.listing.files.iter().find(|file| file.file_name() == name);
            match (content, file) {
                (PlannedContent::Unchanged, Some(file)) => folder.put(file.path(), file.read()?),
                (PlannedContent::Unchanged, None) => {}
                (content, _) => folder.files.push((name, content)),
            }
        }

        let (first, end) = (offer.log.first_base(), offer.log.end);
        let why = match own {
            Some(own) if !own.log.is_empty() => {
                "it is compacted otherwise, so only the whole of it is safe"
            }
            _ => "nothing of the partition is left here",
        };
        let message = format!("the whole partition is taken from another copy: {why}");
        let filled = SalvageItem::new(SalvageKind::Filled, copy.partition.path(), message);
        let filled = if first < end { filled.with_offsets(first..=end - 1, true) } else { filled };
        folder.items.push(filled);
        let is_news = |item: &SalvageItem| {
            matches!(item.kind(), SalvageKind::Lost | SalvageKind::InDoubt | SalvageKind::BitFixed)
        };
        folder.items.extend(offer.folder.items.into_iter().filter(is_news));
        if end < self.end {
            let offsets = end..=self.end - 1;
            let message =
                format!("{} lost: that copy ends before them", words::offsets_are(&offsets));
            let lost = SalvageItem::new(SalvageKind::Lost, &self.place, message);
            folder.items.push(lost.with_offsets(offsets, true));
        }
        let own_items = own.iter().flat_map(|own| &own.folder.items);
        folder.items.extend(own_items.filter(|item| item.kind() == SalvageKind::LeftOut).cloned());

        offer.log.borrow_whole();
        folder.finish(Some(&self.name));
        Ok(PartitionPlan {
            folder,
            was_written_after_the_stop: own.is_some_and(|own| own.was_written_after_the_stop),
            uncured: own.map(|own| own.uncured.clone()).unwrap_or_default(),
            ..offer
        })
    }
}
