use std::fmt;
use std::path::Path;

use crate::io::store::is_url;

/// An object or a prefix, as `SCHEME://BUCKET/KEY`. The key is taken as it is typed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Url {
    text: String,
    /// Where the bucket's name ends.
    bucket_end: usize,
}

impl Url {
    pub(super) fn of(path: &Path) -> Option<Self> {
        if !is_url(path) {
            return None;
        }
        let (scheme, rest) = path.to_str()?.split_once("://")?;
        let mut parts = rest.split('/').filter(|part| !part.is_empty());
        let mut text = format!("{scheme}://{}", parts.next()?);
        let bucket_end = text.len();
        text.extend(parts.flat_map(|part| ["/", part]));
        Some(Url { text, bucket_end })
    }

    pub(super) fn bucket(&self) -> Url {
        Url { text: self.text[..self.bucket_end].to_owned(), bucket_end: self.bucket_end }
    }

    pub(super) fn key(&self) -> &str {
        self.text[self.bucket_end..].trim_start_matches('/')
    }

    /// Another key in the same bucket.
    pub(super) fn with_key(&self, key: &str) -> Url {
        Url { text: format!("{}/{key}", self.bucket()), bucket_end: self.bucket_end }
    }

    /// The parent and the last part, unless it is the bucket itself.
    pub(super) fn split(&self) -> Option<(Url, &str)> {
        if self.key().is_empty() {
            return None;
        }
        let (parent, name) = self.text.rsplit_once('/')?;
        Some((Url { text: parent.to_owned(), bucket_end: self.bucket_end }, name))
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}
