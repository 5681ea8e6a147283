//! Which records a pattern selects.

use super::pattern::Pattern;
use super::predicate::{LogTopic, Predicate};
use crate::format::{Record, RecordPart};
#[cfg(feature = "schemas")]
use crate::payload::Decoder;

/// A search of keys, values and headers, to be run by [`Query::search`](crate::Query::search).
///
/// A match lies inside one field: a key, a value, a header's key or a header's value. A null field
/// matches nothing.
///
/// ```
/// use std::ops::ControlFlow;
/// use kfsck::{Inventory, Pattern, Query, RecordPart, Search};
///
/// let inventory = Inventory::open(["../testdata/healthy/orders-0"])?;
/// let search = Search::new(Pattern::regex(r"^\{")?).within([RecordPart::Value]);
/// let summary =
///     Query::new().search(search).run(&inventory, |_: &mut (), _| {}, |_| ControlFlow::Continue(()));
/// assert!(summary.records() > 0 && summary.is_complete());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Search {
    pattern: Pattern,
    parts: Vec<RecordPart>,
    is_inverted: bool,
    #[cfg(feature = "schemas")]
    decoder: Option<Decoder>,
}

impl Search {
    /// Looks for `pattern` in every field.
    pub fn new(pattern: Pattern) -> Self {
        Search {
            pattern,
            parts: vec![RecordPart::Key, RecordPart::Value, RecordPart::Header],
            is_inverted: false,
            #[cfg(feature = "schemas")]
            decoder: None,
        }
    }

    /// Looks only in these parts of a record.
    #[must_use]
    pub fn within(mut self, parts: impl IntoIterator<Item = RecordPart>) -> Self {
        self.parts = parts.into_iter().collect();
        self
    }

    /// Selects the records that have no match.
    #[must_use]
    pub fn inverted(mut self) -> Self {
        self.is_inverted = true;
        self
    }

    /// Matches keys and values in their [best form](crate::Readable::best), so that a masked
    /// secret cannot be found or guessed.
    #[cfg(feature = "schemas")]
    #[must_use]
    pub fn decoded(mut self, decoder: &Decoder) -> Self {
        self.decoder = Some(decoder.clone());
        self
    }

    #[inline]
    fn finds(&self, key: Option<&[u8]>, value: Option<&[u8]>, record: &Record<'_>) -> bool {
        let is_in = |field: Option<&[u8]>| field.is_some_and(|field| self.pattern.is_match(field));
        self.parts.iter().any(|part| match part {
            RecordPart::Key => is_in(key),
            RecordPart::Value => is_in(value),
            RecordPart::Header => {
                record.headers().any(|header| is_in(Some(header.key())) || is_in(header.value()))
            }
        })
    }
}

impl Predicate for Search {
    fn may_keep_any(&self, records: &[u8]) -> bool {
        #[cfg(feature = "schemas")]
        if self.decoder.is_some() {
            return true;
        }
        self.is_inverted || self.pattern.may_match_within(records)
    }

    #[cfg_attr(not(feature = "schemas"), allow(unused_variables))]
    fn keeps(&self, record: &Record<'_>, topic: &LogTopic, doubt: &mut Option<String>) -> bool {
        #[cfg(feature = "schemas")]
        if let Some(decoder) = &self.decoder {
            let (key, value) = decoder.data(record, topic.internal, topic.name.as_deref());
            for (part, field) in [(RecordPart::Key, &key), (RecordPart::Value, &value)] {
                if field.is_unchecked && doubt.is_none() && self.parts.contains(&part) {
                    *doubt = field.error().map(str::to_owned);
                }
            }
            return self.finds(key.best(), value.best(), record) != self.is_inverted;
        }
        self.finds(record.key(), record.value(), record) != self.is_inverted
    }
}
