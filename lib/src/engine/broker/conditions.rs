//! What a start depends on, other than a partition's own files.

use super::software::Software;
use crate::base::Timestamp;
use crate::engine::cluster::{Metadata, Node};
use crate::engine::log::RootFacts;

/// The metadata to judge by. A replay that missed records proves nothing, and is left out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Knowledge<'a> {
    pub(crate) broker: Option<i32>,
    /// What the broker itself had learnt.
    pub(crate) own: Option<&'a Metadata>,
    /// The newest metadata at hand, which the broker catches up with before it loads a log.
    pub(crate) newest: Option<&'a Metadata>,
}

impl<'a> Knowledge<'a> {
    pub(crate) fn of(node: &'a Node<'_, '_>) -> Self {
        let complete = |metadata: Option<&'a Metadata>| {
            metadata.filter(|metadata| metadata.source().is_complete())
        };
        let own = complete(node.own_metadata());
        Knowledge { broker: node.id, own, newest: complete(node.context.metadata()).or(own) }
    }
}

/// All that a partition's fate depends on, other than its own files.
#[derive(Clone, Copy)]
pub(crate) struct Conditions<'a> {
    pub(crate) root: &'a RootFacts<'a>,
    pub(crate) has_clean_marker: bool,
    pub(crate) has_indexes: bool,
    pub(crate) knowledge: Knowledge<'a>,
    pub(crate) software: Software,
    pub(crate) now: Timestamp,
}
