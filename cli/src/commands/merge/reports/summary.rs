//! Adds summaries up, by rules that also fit the fields of later releases.

use super::line::Line;

/// Counts add up, `max_` and `min_` figures keep the extreme, and flags hold only if they do in all.
/// Of any other value the first stays.
pub(super) fn add(total: &mut Line, more: &Line) {
    for (key, raw) in more.fields() {
        let joined = if let Some((a, b)) = total.get::<i128>(key).zip(more.get(key)) {
            match key {
                _ if key.starts_with("max_") => a.max(b),
                _ if key.starts_with("min_") => a.min(b),
                _ => a.saturating_add(b).min(u64::MAX.into()),
            }
            .to_string()
        } else if let Some((a, b)) = total.get::<bool>(key).zip(more.get::<bool>(key)) {
            (a && b).to_string()
        } else {
            total.raw(key).unwrap_or(raw).to_owned()
        };
        total.set(key, joined);
    }
}
