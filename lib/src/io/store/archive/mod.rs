//! Tar archives as a store, read without unpacking them.
//!
//! One pass over the headers builds the tree of names. A plain tar is then read in place. In a
//! compressed one, that pass also keeps the small files, and the others while there is room; the
//! rest is fetched again, some directories at a time, by [`refetch`].

mod stream;
mod spool;
mod member;
mod pax;
mod headers;
mod tree;
mod refetch;
mod index;
mod opened;
mod mounts;
#[cfg(test)]
mod tests;

pub(crate) use self::mounts::Mounts;
pub(crate) use self::spool::Spool;

fn corrupt(what: impl Into<String>) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, what.into())
}
