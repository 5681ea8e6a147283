//! The objects of tiered storage, as the files that a broker uploaded.

pub(crate) mod keys;
mod chunked;
pub(crate) mod upload;

pub(crate) use self::upload::{
    Opened, Part, RemotePartition, TierReader, Unopened, Upload, concurrently,
};
