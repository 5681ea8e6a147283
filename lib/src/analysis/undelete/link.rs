//! Joins the chains of which one ends at the very offset where another begins, as segments do.

use std::collections::BTreeMap;

use super::chain::{Chain, into_lists};
use super::sample::Sample;
use crate::base::Offset;
use crate::engine::log::CLOCK_SLACK_MS;

/// The most chains that may end, or begin, at one offset and still be linked. More come from partitions
/// that grow in step, which only naming can tell apart.
const MAX_RIVALS: usize = 64;

pub(super) struct Sampled {
    pub(super) chain: Chain,
    pub(super) sample: Sample,
}

/// Joins each chain to the one that continues it, but only if neither has another possible partner.
pub(super) fn link(chains: Vec<Sampled>) -> Vec<Sampled> {
    let mut meetings = BTreeMap::<Offset, [Vec<usize>; 2]>::new();
    for (at, Sampled { chain, .. }) in chains.iter().enumerate() {
        meetings.entry(chain.outline.end()).or_default()[0].push(at);
        meetings.entry(chain.outline.first).or_default()[1].push(at);
    }
    let mut next_of = vec![None; chains.len()];
    for [ending, beginning] in
        meetings.into_values().filter(|sides| sides.iter().all(|it| it.len() <= MAX_RIVALS))
    {
        let pairs = ending.iter().flat_map(|&one| beginning.iter().map(move |&next| (one, next)));
        let mut pairs =
            Vec::from_iter(pairs.filter(|&(one, next)| can_follow(&chains[one], &chains[next])));
        // Pairs in which a producer's sequence continues are joined before the other pairs.
        for needs_a_sequence in [true, false] {
            let counts = |&&(one, next): &&(usize, usize)| {
                !needs_a_sequence || sequence_goes_on(&chains[one], &chains[next]) == Some(true)
            };
            let counted = Vec::from_iter(pairs.iter().filter(counts).copied());
            for &(one, next) in &counted {
                if counted.iter().filter(|it| it.0 == one || it.1 == next).nth(1).is_none() {
                    next_of[one] = Some(next);
                    pairs.retain(|other| other.0 != one && other.1 != next);
                }
            }
        }
    }
    let join = |mut so_far: Sampled, next: Sampled| {
        so_far.chain.append(next.chain);
        so_far.sample.append(next.sample);
        so_far
    };
    into_lists(chains, &next_of)
        .into_iter()
        .filter_map(|row| row.into_iter().reduce(join))
        .collect()
}

fn can_follow(one: &Sampled, next: &Sampled) -> bool {
    let (earlier, later) = (&one.chain.outline, &next.chain.outline);
    if let Some((own, other)) = one.chain.owner.as_ref().zip(next.chain.owner.as_ref()) {
        return (&own.name, own.topic_id) == (&other.name, other.topic_id)
            && earlier.precedes(later);
    }
    let keys_fit =
        |own: &Sample, other: &Sample| own.hashed().is_none_or(|hashed| other.fits(hashed));
    earlier.precedes(later)
        && earlier.anchors[1].time <= later.anchors[0].time.saturating_add(CLOCK_SLACK_MS)
        && sequence_goes_on(one, next) != Some(false)
        && !one.sample.looks_unlike(&next.sample.looks)
        && keys_fit(&one.sample, &next.sample)
        && keys_fit(&next.sample, &one.sample)
}

/// Whether the last producer of `one` continues its sequence in `next`. `None` if it is not seen there.
fn sequence_goes_on(one: &Sampled, next: &Sampled) -> Option<bool> {
    let (id, epoch, sequence) = one.chain.outline.next_sequence?;
    Some(*next.sample.first_sequences.get(&(id, epoch))? == sequence)
}
