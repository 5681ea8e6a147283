//! Every call that differs between operating systems. Each has a form that works anywhere.

pub(crate) mod reading;
#[cfg(feature = "analysis")]
pub(crate) mod writing;
#[cfg(feature = "analysis")]
pub(crate) mod places;
#[cfg(feature = "analysis")]
pub(crate) mod devices;
#[cfg(feature = "analysis")]
pub(crate) mod process;
