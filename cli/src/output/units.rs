//! Times, sizes and counts, for people. Times are always UTC.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
pub use kfsck::__private::{count, size};

/// Appends RFC 3339 with milliseconds, or the bare number for a time outside years 0 to 9999.
pub fn push_time(out: &mut Vec<u8>, milliseconds: i64) {
    let Some(time) = civil(milliseconds) else {
        return out.extend_from_slice(itoa::Buffer::new().format(milliseconds).as_bytes());
    };
    // A dump prints one for each record, and `format!` would take most of its time.
    let mut text = *b"0000-00-00T00:00:00.000Z";
    let fields = [
        (0..4, time.year()),
        (5..7, time.month().into()),
        (8..10, time.day().into()),
        (11..13, time.hour().into()),
        (14..16, time.minute().into()),
        (17..19, time.second().into()),
        (20..23, time.millisecond()),
    ];
    for (digits, mut value) in fields {
        for digit in text[digits].iter_mut().rev() {
            *digit += (value % 10) as u8;
            value /= 10;
        }
    }
    out.extend_from_slice(&text);
}

pub fn time(milliseconds: i64) -> String {
    let mut out = Vec::new();
    push_time(&mut out, milliseconds);
    String::from_utf8_lossy(&out).into_owned()
}

/// "2026-03-14 09:14:02-09:14:07 UTC".
pub fn time_span(span: &RangeInclusive<i64>) -> String {
    const FULL: &str = "%F %T";
    match (civil(*span.start()), civil(*span.end())) {
        (Some(from), Some(to)) if span.start() / 1000 == span.end() / 1000 => {
            format!("{} UTC", from.min(to).strftime(FULL))
        }
        (Some(from), Some(to)) if from.date() == to.date() => {
            format!("{}-{} UTC", from.strftime(FULL), to.strftime("%T"))
        }
        (Some(from), Some(to)) => format!("{} to {} UTC", from.strftime(FULL), to.strftime(FULL)),
        _ => format!("{} to {}", time(*span.start()), time(*span.end())),
    }
}

fn civil(milliseconds: i64) -> Option<DateTime> {
    Some(Offset::UTC.to_datetime(Timestamp::from_millisecond(milliseconds).ok()?))
        .filter(|time| time.year() >= 0)
}

/// "45s", "12m5s", "3h20m", "9d4h".
pub fn duration(milliseconds: i64) -> String {
    match milliseconds / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h{}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

/// A size with no space in it, for a table.
pub fn size_cell(bytes: u64) -> String {
    size(bytes).replace(' ', "")
}

/// "3-7".
pub fn range(offsets: &RangeInclusive<i64>) -> String {
    format!("{}-{}", offsets.start(), offsets.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_utc_and_survive_any_value() {
        assert_eq!(time(1623034799990), "2021-06-07T02:59:59.990Z");
        assert_eq!(time(-1500), "1969-12-31T23:59:58.500Z");
        assert_eq!(time(i64::MAX), i64::MAX.to_string());
        assert_eq!(time_span(&(1623034799990..=1623034803631)), "2021-06-07 02:59:59-03:00:03 UTC");
    }

    #[test]
    fn sizes_use_binary_units() {
        assert_eq!(
            [size(0), size(1023), size(1536), size(1 << 30)],
            ["0 B", "1023 B", "1.5 KiB", "1.0 GiB"]
        );
    }
}
