//! Parsers for the values of flags. clap adds the flag and the value to their messages.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use kfsck::InternalTopic;
use regex::Regex;

const DAY_MS: i64 = 86_400_000;

pub fn offsets(text: &str) -> Result<RangeInclusive<i64>, String> {
    let number = |digits: &str| {
        digits.parse::<i64>().map_err(|_| "expected N, FIRST-LAST or FIRST-".to_owned())
    };
    let range = match text.split_once('-') {
        Some((first, "")) => number(first)?..=i64::MAX,
        Some((first, last)) => number(first)?..=number(last)?,
        None => number(text)?..=number(text)?,
    };
    if range.is_empty() { Err("the first offset is above the last".into()) } else { Ok(range) }
}

pub fn first_instant(text: &str) -> Result<i64, String> {
    instants(text).map(|range| *range.start())
}

pub fn last_instant(text: &str) -> Result<i64, String> {
    instants(text).map(|range| *range.end())
}

/// The epoch milliseconds that `text` stands for. A time without a zone is UTC, as all output is.
fn instants(text: &str) -> Result<RangeInclusive<i64>, String> {
    let in_utc = |time: DateTime| Some(TimeZone::UTC.to_timestamp(time).ok()?.as_millisecond());
    let instant = |milliseconds| milliseconds..=milliseconds;
    let day = || in_utc(text.parse::<Date>().ok().filter(|_| !text.contains(':'))?.into());
    (text.parse().ok().map(instant))
        .or_else(|| text.parse::<Timestamp>().ok().map(|time| instant(time.as_millisecond())))
        .or_else(|| day().map(|start| start..=start + DAY_MS - 1))
        .or_else(|| text.parse().ok().and_then(in_utc).map(instant))
        .ok_or_else(|| {
            "expected a time such as 2026-03-14T09:30:00Z, a date, or epoch milliseconds".into()
        })
}

pub fn size(text: &str) -> Result<usize, String> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.to_ascii_uppercase().as_str() {
        "" => Some(0),
        "K" | "KIB" => Some(10),
        "M" | "MIB" => Some(20),
        "G" | "GIB" => Some(30),
        _ => None,
    };
    (digits.parse::<usize>().ok().zip(shift))
        .and_then(|(number, shift)| number.checked_mul(1 << shift))
        .filter(|&bytes| bytes > 0)
        .ok_or_else(|| "expected a number of bytes, with K, M or G after it if you like".into())
}

pub fn rate(text: &str) -> Result<NonZeroU64, String> {
    let bytes = size(text.strip_suffix("/s").unwrap_or(text))?;
    NonZeroU64::try_from(bytes as u64).map_err(|error| error.to_string())
}

pub fn partition(text: &str) -> Result<(String, i32), &'static str> {
    let parts = text.rsplit_once('-').and_then(|(topic, n)| Some((topic.into(), n.parse().ok()?)));
    parts.ok_or("expected the name of a partition's directory, such as orders-0")
}

pub fn topic(text: &str) -> Result<String, String> {
    let why = "a topic's name has up to 249 letters, digits, dots, underscores and hyphens";
    kfsck::__private::is_legal_topic(text).then(|| text.to_owned()).ok_or_else(|| why.into())
}

pub fn shard(text: &str) -> Result<kfsck::Shard, &'static str> {
    text.split_once('/')
        .and_then(|(number, count)| kfsck::Shard::new(number.parse().ok()?, count.parse().ok()?))
        .ok_or("expected K/N with K from 1 to N, such as 2/8")
}

pub fn hex(text: &str) -> Result<Box<[u8]>, String> {
    let digits: Option<Vec<_>> =
        text.chars().filter(|c| *c != ' ').map(|c| c.to_digit(16)).collect();
    match digits.as_deref().map(<[u32]>::as_chunks) {
        Some((pairs, [])) => Ok(pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect()),
        _ => Err("expected pairs of hexadecimal digits".into()),
    }
}

/// Kafka's own tools match a topic's whole name.
pub fn whole_name(pattern: &str) -> Result<Regex, regex::Error> {
    Regex::new(pattern)?;
    Regex::new(&format!("^(?:{pattern})$"))
}

pub fn internal_topic(name: &str) -> Result<InternalTopic, String> {
    InternalTopic::from_name(name).ok_or_else(|| {
        "expected __consumer_offsets, __transaction_state, __cluster_metadata, __share_group_state or \
         __remote_log_metadata"
            .into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_come_in_four_forms() {
        assert_eq!(instants("1623034799990"), Ok(1623034799990..=1623034799990));
        assert_eq!(first_instant("2021-06-07T04:59:59.99+02:00"), Ok(1623034799990));
        assert_eq!(last_instant("2021-06-07 02:59:59.990"), Ok(1623034799990));
        assert_eq!(instants("1970-01-02"), Ok(DAY_MS..=2 * DAY_MS - 1));
        assert!(instants("yesterday").is_err());
    }

    #[test]
    fn ranges_sizes_and_keys() {
        assert_eq!(
            [offsets("7"), offsets("7-9"), offsets("7-")],
            [Ok(7..=7), Ok(7..=9), Ok(7..=i64::MAX)]
        );
        assert!(offsets("9-7").is_err() && offsets("-7").is_err());
        assert_eq!([size("100"), size("2k"), size("1GiB")], [Ok(100), Ok(2048), Ok(1 << 30)]);
        assert!(size("0").is_err() && size("1x").is_err());
        assert_eq!(hex("00 fF").as_deref(), Ok(&[0, 255][..]));
        assert!(hex("abc").is_err());
    }
}
