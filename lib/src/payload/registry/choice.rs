//! Which schema an id means, where several have it.

use std::collections::BTreeSet;
use std::path::Path;

use super::definition::context_of;
use super::replica::RegistryState;
use super::{Registered, SchemaRegistry};
use crate::base::Offset;
use crate::payload::fault::Fault;
use crate::payload::frame::{Frame, SchemaId};

/// An id that the registry gave to several schemas within one context.
pub(crate) struct ReusedId<'r> {
    pub(crate) id: i32,
    pub(crate) schemas: usize,
    pub(crate) subjects: BTreeSet<&'r str>,
}

impl SchemaRegistry {
    /// The schema that a payload names. Of several, it is the one under the payload's subject, then
    /// under that subject in another context, then the one in the default context
    /// (the registry's `getSchemaKeyUsingContexts`).
    #[inline]
    pub(super) fn named_by(&self, frame: &Frame<'_>) -> Result<&Registered, Fault> {
        match self.by_id.get(&frame.id).map(Vec::as_slice) {
            Some(&[only]) => Ok(&self.schemas[only]),
            Some(places) => self.choose(places, frame),
            None => Err(self.unknown(frame.id)),
        }
    }

    fn choose(&self, places: &[usize], frame: &Frame<'_>) -> Result<&Registered, Fault> {
        let distance = |subject: &String| {
            let context = context_of(subject);
            (!frame.has_subject(&subject[context.len()..]), !context.is_empty())
        };
        let rank = |schema: &&Registered| {
            let distance = schema.subjects.iter().map(distance).min();
            (distance, schema.state == RegistryState::Purged)
        };
        let all = places.iter().map(|&place| &self.schemas[place]);
        let best = all.clone().min_by_key(rank).ok_or_else(|| self.unknown(frame.id))?;
        let is_rival = |it: &&Registered| {
            rank(it) == rank(&best) && !it.definition.reads_like(&best.definition)
        };
        match all.clone().find(is_rival) {
            None => Ok(best),
            Some(rival) => {
                let subjects = Vec::from_iter(best.subjects.union(&rival.subjects).cloned());
                Err(Fault::not_checked(format_args!(
                    "schema {} is ambiguous: there are several, under {}",
                    frame.id,
                    subjects.join(" and ")
                )))
            }
        }
    }

    /// In the order of the ids.
    pub(crate) fn reused_ids(&self) -> Vec<ReusedId<'_>> {
        let mut reused = Vec::new();
        for (id, places) in self.by_id.iter().filter(|(_, places)| places.len() > 1) {
            let &SchemaId::Number(id) = id else { continue };
            let served = places.iter().map(|&place| &self.schemas[place]);
            let served = Vec::from_iter(served.filter(|it| it.state != RegistryState::Purged));
            let clashing = served.iter().filter(|one| served.iter().any(|it| one.clashes_with(it)));
            let subjects = clashing.clone().flat_map(|it| it.subjects.iter().map(String::as_str));
            reused.push(ReusedId { id, subjects: subjects.collect(), schemas: clashing.count() });
        }
        reused.retain(|it| it.schemas > 0);
        reused.sort_by_key(|it| it.id);
        reused
    }

    /// The copy of the registry's topic that reaches furthest.
    pub(crate) fn path(&self) -> Option<&Path> {
        Some(&self.replicas.first()?.path)
    }

    /// Where the registry's topic begins, if every copy has lost what came before.
    pub(crate) fn late_start(&self) -> Option<Offset> {
        self.replicas.iter().map(|it| it.start).min().filter(|&start| start > 0)
    }
}

impl Registered {
    fn clashes_with(&self, other: &Registered) -> bool {
        let shares_its_context =
            |own: &String| other.subjects.iter().any(|it| context_of(it) == context_of(own));
        !self.definition.reads_like(&other.definition)
            && self.subjects.iter().any(shares_its_context)
    }
}
