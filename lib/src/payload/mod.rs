//! What is inside one key or value: its shape, its schema, and whether a consumer could read it.
//!
//! Nothing here knows of findings or threads, and only the loaders read files.

pub(crate) mod fault;
pub(crate) mod json;
mod json_out;
pub(crate) mod frame;
pub(crate) mod schema;
pub(crate) mod registry;
pub(crate) mod class;
mod writers;
pub(crate) mod decoder;
pub(crate) mod shape;
mod learn;

#[cfg(test)]
mod tests;

pub(crate) use self::class::Class;
pub(crate) use self::decoder::{Decoder, Readable};
pub(crate) use self::fault::{Fault, FaultKind, Tolerance};
pub(crate) use self::frame::{Payload, SchemaId};
pub(crate) use self::registry::SchemaRegistry;
pub(crate) use self::schema::{Schema, SchemaKind};
pub(crate) use self::shape::{Format, Shape};
pub(crate) use self::writers::Writer;
