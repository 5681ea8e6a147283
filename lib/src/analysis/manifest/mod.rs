//! Makes a [`Manifest`](crate::Manifest) of an inventory, and holds an inventory against one.

mod create;
mod listing;
mod outlook;
mod verify;
