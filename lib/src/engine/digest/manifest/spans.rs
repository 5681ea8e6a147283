//! Spans as words: `[GAP+]OFFSETS[*BATCHES]:DIGEST`. They are most of a manifest, so they are terse.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::base::Offset;
use crate::engine::digest::{Location, Span};

/// `next` is the offset after the span before.
pub(super) fn encode(spans: &[Span], mut next: Offset) -> String {
    let mut words = String::new();
    for span in spans {
        let separator = if words.is_empty() { "" } else { " " };
        let gap = if span.first > next { format!("{}+", span.first - next) } else { String::new() };
        let offsets = (span.last - span.first) as u64 + 1;
        let batches = if span.batches > 1 { format!("*{}", span.batches) } else { String::new() };
        let digest = URL_SAFE_NO_PAD.encode(span.digest.to_be_bytes());
        write!(words, "{separator}{gap}{offsets}{batches}:{digest}").expect("a string grows");
        next = span.last.saturating_add(1);
    }
    words
}

pub(super) fn decode(words: &str, mut next: Offset, spans: &mut Vec<Span>) -> Option<()> {
    for word in words.split(' ') {
        let (extent, digest) = word.split_once(':')?;
        let (gap, extent) = extent.split_once('+').unwrap_or(("0", extent));
        let (offsets, batches) = extent.split_once('*').unwrap_or((extent, "1"));
        let first = next.checked_add_unsigned(gap.parse().ok()?)?;
        let last = first.checked_add_unsigned(offsets.parse::<u64>().ok()?.checked_sub(1)?)?;
        let digest = u64::from_be_bytes(URL_SAFE_NO_PAD.decode(digest).ok()?.try_into().ok()?);
        let batches = batches.parse().ok().filter(|&batches| batches > 0)?;
        spans.push(Span { first, last, batches, digest, at: Location::default() });
        next = last.saturating_add(1);
    }
    Some(())
}
