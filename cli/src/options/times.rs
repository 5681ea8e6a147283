//! Times as people type them. One without a zone is UTC, as all output is.

use std::ops::RangeInclusive;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

const DAY_MS: i64 = 86_400_000;
/// The years 2001 to 2096 in seconds. As milliseconds they would all lie in early 1970.
const SECONDS: RangeInclusive<i64> = 1_000_000_000..=4_000_000_000;
/// Numbers that spell a date, such as 20260314.
const COMPACT_DATES: RangeInclusive<i64> = 19_900_101..=20_991_231;

pub fn first_instant(text: &str) -> Result<i64, String> {
    instants(text, Timestamp::now()).map(|range| *range.start())
}

pub fn last_instant(text: &str) -> Result<i64, String> {
    instants(text, Timestamp::now()).map(|range| *range.end())
}

/// A time that may as well lie ahead, so that a span has to say which way it goes.
pub fn moment(text: &str) -> Result<i64, String> {
    match text.parse::<Span>() {
        Ok(span) if span.is_positive() && !text.starts_with('+') => {
            Err(format!("that is ambiguous: write '{text} ago', or +{text} for a time ahead"))
        }
        _ => first_instant(text),
    }
}

/// The epoch milliseconds that `text` stands for.
fn instants(text: &str, now: Timestamp) -> Result<RangeInclusive<i64>, String> {
    let text = text.trim();
    if let Ok(number) = text.parse() {
        return since_the_epoch(number);
    }
    let civil = text.strip_suffix("UTC").map_or(text, str::trim_end);
    let in_utc = |time: DateTime| Some(TimeZone::UTC.to_timestamp(time).ok()?.as_millisecond());
    let instant = |milliseconds| milliseconds..=milliseconds;
    let day =
        || if civil.contains(':') { None } else { in_utc(civil.parse::<Date>().ok()?.into()) };
    // Reports leave the milliseconds out, so a time that is copied from one stands for its second.
    let rest_of_the_second = if civil != text && !civil.contains('.') { 999 } else { 0 };
    (text.parse::<Timestamp>().ok().map(|time| instant(time.as_millisecond())))
        .or_else(|| day().map(|start| start..=start + DAY_MS - 1))
        .or_else(|| civil.parse().ok().and_then(in_utc).map(|it| it..=it + rest_of_the_second))
        .or_else(|| from_now(text, now).map(instant))
        .ok_or_else(|| why_not(text))
}

fn since_the_epoch(number: i64) -> Result<RangeInclusive<i64>, String> {
    match number.to_string().parse::<Date>() {
        Ok(date) if COMPACT_DATES.contains(&number) => {
            Err(format!("that is ambiguous: write {date} for the day, or a time in 1970 in full"))
        }
        _ if SECONDS.contains(&number) => Ok(number * 1000..=number * 1000 + 999),
        _ => Ok(number..=number),
    }
}

/// A span lies in the past, unless it has a plus sign.
fn from_now(text: &str, now: Timestamp) -> Option<i64> {
    let span = if text == "now" { Span::new() } else { text.parse::<Span>().ok()?.abs() };
    let span = if text.starts_with('+') { span } else { -span };
    Some(now.to_zoned_datetime(TimeZone::UTC).checked_add(span).ok()?.timestamp().as_millisecond())
}

fn why_not(text: &str) -> String {
    match text.rsplit_once(' ') {
        Some((time, zone)) if time.parse::<DateTime>().is_ok() => {
            format!("the zone {zone} is ambiguous: write UTC, or an offset such as {time}+01:00")
        }
        _ => "expected a time such as 2026-03-14T09:30:00Z, a date such as 2026-03-14, a span such as 2h, or epoch milliseconds".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: i64 = 1_623_034_799_000;

    fn parse(text: &str) -> Result<RangeInclusive<i64>, String> {
        instants(text, Timestamp::from_millisecond(SECOND).unwrap())
    }

    #[test]
    fn a_time_stands_for_an_instant_a_second_or_a_day() {
        for text in ["1623034799990", "2021-06-07T04:59:59.99+02:00", "2021-06-07 02:59:59.990"] {
            assert_eq!(parse(text), Ok(SECOND + 990..=SECOND + 990), "{text}");
        }
        for text in ["2021-06-07 02:59:59 UTC", "1623034799"] {
            assert_eq!(parse(text), Ok(SECOND..=SECOND + 999), "{text}");
        }
        assert_eq!(parse("1970-01-02"), Ok(DAY_MS..=2 * DAY_MS - 1));
        assert_eq!(parse("0"), Ok(0..=0));
    }

    #[test]
    fn a_span_counts_from_now() {
        let minutes = |text| (parse(text).unwrap().start() - SECOND) / 60_000;
        let spans = ["2h", "2 hours ago", "-90m", "1d", "+1h30m", "now"];
        assert_eq!(spans.map(minutes), [-120, -120, -90, -1440, 90, 0]);
    }

    #[test]
    fn what_is_ambiguous_is_refused() {
        for text in ["20260314", "2021-06-07 02:59:59 CST"] {
            assert!(parse(text).unwrap_err().contains("ambiguous"), "{text}");
        }
        assert!(moment("2h").is_err() && moment("2h ago").is_ok() && moment("+2h").is_ok());
        assert!(parse("03/04/2026").is_err() && parse("yesterday").is_err());
    }
}
