//! The limits of this process.

/// How many bytes of address space it may use, if that is limited.
#[cfg(target_os = "linux")]
pub(crate) fn address_space() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::As).current
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn address_space() -> Option<u64> {
    None
}
