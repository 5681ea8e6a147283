//! Fetches the members of a compressed archive that the first pass had no room for.
//!
//! An analysis reads a partition's segments by offset, and tar stores them in any order. So members
//! are fetched a *load* at a time: whole directories, until a share of the temporary space is full.
//! The inventory visits directories in the order of the loads, and tar keeps a directory together, so
//! each load starts where the last one ended. At worst, each load costs one decompression.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::spool::Spool;
use super::stream::{Stored, Stream};
use super::tree::NodeId;
use crate::base::Position;
use crate::io::store::{ReadAt, TempSpace, lock, repeated};

/// Workers are still on one load when others start on the next.
const LOADS_KEPT: usize = 2;

/// The members of one directory that were left out, as ranges of the decompressed archive.
#[derive(Debug)]
pub(super) struct LeftOut {
    pub(super) directory: NodeId,
    pub(super) members: Vec<Range<Position>>,
}

pub(super) struct Refetcher {
    stored: Stored,
    space: TempSpace,
    /// In the order of visits.
    directories: Vec<LeftOut>,
    state: Mutex<RefetchState>,
}

#[derive(Default)]
struct RefetchState {
    /// The members of each load, in the archive's order.
    plan: Vec<Vec<Range<Position>>>,
    load_of: HashMap<NodeId, usize>,
    stream: Option<Stream>,
    /// The most recently used comes last. A failure is kept too, or each file would repeat it.
    loads: VecDeque<(usize, Result<Refetched, Arc<io::Error>>)>,
    #[cfg(test)]
    passes: u32,
}

struct Refetched {
    spool: Arc<dyn ReadAt>,
    /// From where a member starts in the archive to where it does in the spool.
    places: HashMap<Position, Position>,
}

impl Refetcher {
    pub(super) fn new(stored: &Stored, space: &TempSpace, directories: Vec<LeftOut>) -> Self {
        let (stored, space) = (stored.clone(), space.clone());
        let refetcher = Refetcher { stored, space, directories, state: Mutex::default() };
        refetcher.plan(&HashSet::new());
        refetcher
    }

    /// Divides the directories into loads, keeping those that are `wanted` apart from the others.
    pub(super) fn plan(&self, wanted: &HashSet<NodeId>) {
        let mut state = lock(&self.state);
        *state = RefetchState::default();
        for is_wanted in [true, false] {
            let mut room = 0;
            let is_due = |left: &&LeftOut| wanted.contains(&left.directory) == is_wanted;
            for left in self.directories.iter().filter(is_due) {
                if room == 0 {
                    state.plan.push(Vec::new());
                    room = self.space.share();
                }
                let load = state.plan.len() - 1;
                state.load_of.insert(left.directory, load);
                state.plan[load].extend(left.members.iter().cloned());
                room = room.saturating_sub(left.members.iter().map(|at| at.end - at.start).sum());
            }
        }
        for members in &mut state.plan {
            members.sort_unstable_by_key(|member| member.start);
            // Hard links share their bytes.
            members.dedup();
        }
    }

    /// How often decompression has started over since the last plan.
    #[cfg(test)]
    pub(super) fn passes(&self) -> u32 {
        lock(&self.state).passes
    }

    /// The spool that holds the member at `start` of `directory`, and its place there.
    fn fetch(&self, directory: NodeId, start: Position) -> Result<Fetched, Arc<io::Error>> {
        let unplanned = || Arc::new(io::Error::other("the member is in no load"));
        let mut state = lock(&self.state);
        let number = *state.load_of.get(&directory).ok_or_else(unplanned)?;
        let kept = state.loads.iter().position(|&(kept, _)| kept == number);
        let load = match kept.and_then(|at| state.loads.remove(at)) {
            Some((_, load)) => load,
            None => {
                if state.loads.len() == LOADS_KEPT {
                    state.loads.pop_front();
                }
                self.fill(&mut state, number).map_err(Arc::new)
            }
        };
        let fetched = load.as_ref().map_err(Arc::clone).and_then(|load| {
            Ok((Arc::clone(&load.spool), *load.places.get(&start).ok_or_else(unplanned)?))
        });
        state.loads.push_back((number, load));
        fetched
    }

    fn fill(&self, state: &mut RefetchState, number: usize) -> io::Result<Refetched> {
        let members = &state.plan[number];
        let first = members.first().map_or(0, |member| member.start);
        state.stream.take_if(|stream| stream.position() > first || stream.has_failed());
        #[cfg(test)]
        {
            state.passes += u32::from(state.stream.is_none());
        }
        let stream = state.stream.get_or_insert_with(|| Stream::new(&self.stored));
        let mut spool = Spool::new(&self.space)?;
        let mut places = HashMap::new();
        for member in members {
            stream.skip_to(member.start)?;
            places.insert(member.start, spool.len());
            spool.append(&mut *stream, member.end - member.start)??;
            if stream.position() != member.end {
                return Err(io::Error::other("the archive changed while it was read"));
            }
        }
        Ok(Refetched { spool: spool.finish()?, places })
    }
}

type Fetched = (Arc<dyn ReadAt>, Position);

/// The stored bytes of a member that was left out. They are fetched by the first read that needs more
/// than the `head`, so that telling what a foreign file is costs nothing.
pub(super) struct Deferred {
    pub(super) refetcher: Arc<Refetcher>,
    pub(super) directory: NodeId,
    pub(super) start: Position,
    pub(super) head: Arc<[u8]>,
    pub(super) fetched: OnceLock<Result<Fetched, Arc<io::Error>>>,
}

impl Deferred {
    fn fetched(&self) -> io::Result<&Fetched> {
        let fetched = self.fetched.get_or_init(|| self.refetcher.fetch(self.directory, self.start));
        fetched.as_ref().map_err(repeated)
    }
}

impl ReadAt for Deferred {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        if let Some(head) = self.head.get(..buffer.len())
            && position == 0
        {
            buffer.copy_from_slice(head);
            return Ok(head.len());
        }
        let (spool, place) = self.fetched()?;
        spool.read_at(buffer, place + position)
    }

    fn skip_hole(&self, position: Position) -> Position {
        self.fetched().map_or(position, |(spool, place)| {
            spool.skip_hole(place + position).saturating_sub(*place)
        })
    }
}
