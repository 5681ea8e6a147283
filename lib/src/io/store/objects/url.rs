use std::fmt;
use std::path::Path;

use crate::io::store::is_url;

/// An object or a prefix, as `SCHEME://BUCKET/KEY`. The key is taken as it is typed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Url {
    /// With the scheme.
    pub(super) bucket: String,
    /// Empty for the bucket itself.
    pub(super) key: String,
}

impl Url {
    pub(super) fn of(path: &Path) -> Option<Self> {
        if !is_url(path) {
            return None;
        }
        let (scheme, rest) = path.to_str()?.split_once("://")?;
        let mut parts = rest.split('/').filter(|part| !part.is_empty());
        let bucket = format!("{scheme}://{}", parts.next()?);
        Some(Url { bucket, key: Vec::from_iter(parts).join("/") })
    }

    /// Another key in the same bucket.
    pub(super) fn with_key(&self, key: &str) -> Url {
        Url { bucket: self.bucket.clone(), key: key.to_owned() }
    }

    /// The parent and the last part, unless it is the bucket itself.
    pub(super) fn split(&self) -> Option<(Url, &str)> {
        let (parent, name) = self.key.rsplit_once('/').unwrap_or(("", &self.key));
        (!name.is_empty()).then(|| (self.with_key(parent), name))
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.key.is_empty() { "" } else { "/" };
        write!(f, "{}{separator}{}", self.bucket, self.key)
    }
}
