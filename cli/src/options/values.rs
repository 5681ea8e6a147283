//! Parsers for the values of flags. clap adds the flag and the value to their messages.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;

use kfsck::InternalTopic;
use parse_size::Config;
use regex::Regex;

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

/// K, M and G alone count in 1024s, as KiB does. KB, MB and GB count in 1000s.
pub fn size(text: &str) -> Result<usize, String> {
    let is_decimal = text.ends_with(['B', 'b']);
    let units = if is_decimal { Config::new().with_decimal() } else { Config::new().with_binary() };
    let bytes = units.parse_size(text.trim()).ok().and_then(|bytes| usize::try_from(bytes).ok());
    bytes
        .filter(|&bytes| bytes > 0)
        .ok_or_else(|| "expected a size such as 4096, 50MB or 1.5G".into())
}

/// One partition's number, or a range of them.
pub fn partitions(text: &str) -> Result<RangeInclusive<i32>, &'static str> {
    const MAX_RANGE: i32 = 1_000_000;
    let text = text.trim();
    let (first, last) =
        text.split_once('-').filter(|(first, _)| !first.is_empty()).unwrap_or((text, text));
    match (first.parse::<i32>(), last.parse::<i32>()) {
        (Ok(first), Ok(last)) if first > last => Err("the first partition is above the last"),
        (Ok(first), Ok(last)) if last - first < MAX_RANGE => Ok(first..=last),
        (Ok(_), Ok(_)) => Err("a range can have at most a million partitions"),
        _ => Err("expected N or FIRST-LAST, or several of these with commas between"),
    }
}

pub fn rate(text: &str) -> Result<NonZeroU64, String> {
    let text = text.strip_suffix("/s").unwrap_or(text);
    if ["Kb", "Mb", "Gb"].iter().any(|unit| text.ends_with(unit)) {
        return Err("a small b can mean bits: write the bytes for each second, such as 50MB".into());
    }
    let bytes = size(text)?;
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

/// Kafka's own tools match a topic's whole name, and take a comma for "or".
pub fn whole_name(pattern: &str) -> Result<Regex, regex::Error> {
    let comma_or_brackets = Regex::new(r"\s*,\s*|\{[^}]*\}|\[[^]]*\]")?;
    let pattern = comma_or_brackets.replace_all(pattern, |found: &regex::Captures<'_>| {
        if found[0].trim() == "," { "|".to_owned() } else { found[0].to_owned() }
    });
    Regex::new(&pattern)?;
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
    fn a_comma_separates_topics_unless_the_pattern_needs_it() {
        let pattern = whole_name("a, b{1,2}").unwrap();
        assert_eq!(
            ["a", "bb", "ab", "bbb"].map(|it| pattern.is_match(it)),
            [true, true, false, false]
        );
    }

    #[test]
    fn ranges_sizes_and_keys() {
        assert_eq!(
            [offsets("7"), offsets("7-9"), offsets("7-")],
            [Ok(7..=7), Ok(7..=9), Ok(7..=i64::MAX)]
        );
        assert!(offsets("9-7").is_err() && offsets("-7").is_err());
        assert_eq!([size("100"), size("2k"), size("1GiB")], [Ok(100), Ok(2048), Ok(1 << 30)]);
        assert_eq!(
            [size("50MB"), size("1.5G"), size("2 MiB")],
            [Ok(50_000_000), Ok(3 << 29), Ok(2 << 20)]
        );
        assert!(size("0").is_err() && size("1x").is_err() && size("1,5G").is_err());
        assert_eq!(rate("50MB/s").map(NonZeroU64::get), Ok(50_000_000));
        assert!(rate("50Mb/s").is_err());
        assert_eq!([partitions("3"), partitions("0-3")], [Ok(3..=3), Ok(0..=3)]);
        assert!(partitions("3-0").is_err() && partitions("0-").is_err());
        assert_eq!(hex("00 fF").as_deref(), Ok(&[0, 255][..]));
        assert!(hex("abc").is_err());
    }
}
