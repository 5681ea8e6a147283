//! The flags that have one spelling in every command.

use std::num::{NonZeroU64, NonZeroUsize};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Args, ColorChoice, ValueEnum};
use kfsck::{Forecast, KafkaRelease, Manifest, Shard};
use regex::Regex;
use serde::Serialize;
use serde_with::{As, DisplayFromStr, skip_serializing_none};

use super::with::With;
use super::{times, values};

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// A log dir, a partition directory or a file
    ///
    /// It can also be a bucket of tiered storage, a folder that holds any of these, a tar archive of one (- for standard input), or an s3://, gs:// or az:// URL.
    #[arg(value_name = "PATH", required = true, help_heading = None::<&str>)]
    pub paths: Vec<PathBuf>,
    /// Only topics whose whole name matches this pattern, or one of several: a,b
    #[arg(long, value_name = "REGEX", value_parser = values::whole_name)]
    pub topic: Option<Regex>,
    /// Only these partitions of each topic, such as 0-3,7
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = values::partitions)]
    pub partition: Vec<RangeInclusive<i32>>,
    /// Only the K-th of N parts of the partitions. `kfsck merge` joins the JSON reports
    #[arg(long, value_name = "K/N", value_parser = values::shard, hide_short_help = true)]
    pub shard: Option<Shard>,
    /// A name for this host or copy, which the JSON report carries into `kfsck merge`
    #[arg(long, value_name = "TEXT", hide_short_help = true)]
    pub label: Option<String>,
    /// An RSA private key of an encrypted bucket, as a PEM file. Repeat the flag for several
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    pub decryption_key: Vec<PathBuf>,
    /// How many threads read, verify and decode [default: one for each core, and at least 16 for a URL]
    #[arg(long, value_name = "N", hide_short_help = true)]
    pub threads: Option<NonZeroUsize>,
    /// Read no more than this many bytes a second, such as 50M
    #[arg(long, value_name = "SIZE", value_parser = values::rate, hide_short_help = true)]
    pub rate_limit: Option<NonZeroU64>,
    /// Whether reads go through the page cache
    #[arg(long, value_enum, value_name = "MODE", default_value_t, hide_short_help = true)]
    pub page_cache: PageCache,
    /// Map files into memory. Only for a stable copy: a file that shrinks, or a bad disk, kills the process
    #[arg(long, conflicts_with_all = ["rate_limit", "page_cache"], hide_short_help = true)]
    pub mmap: bool,
    /// Where standard input, compressed archives and the keys of a large comparison are held [default: $TMPDIR or /tmp]
    #[arg(long, value_name = "DIR", hide_short_help = true)]
    pub temp_dir: Option<PathBuf>,
    /// The space there for each of those. An archive may exceed it by two partitions [default: 2G]
    #[arg(long, value_name = "SIZE", value_parser = values::size, hide_short_help = true)]
    pub temp_bytes: Option<usize>,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum PageCache {
    /// Spare it under --rate-limit and beside a running broker, and use it otherwise
    #[default]
    Auto,
    /// Read around it, so that it holds afterwards what it held before
    Spare,
    /// Read through it
    Use,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Limits (what exceeds one is reported as not checked)")]
pub struct LimitArgs {
    /// The largest batch to load, such as 512M [default: 128M]
    #[arg(long, value_name = "SIZE", value_parser = values::size, hide_short_help = true)]
    pub max_batch_bytes: Option<usize>,
    /// The largest size to decompress a batch to [default: 128M]
    #[arg(long, value_name = "SIZE", value_parser = values::size, hide_short_help = true)]
    pub max_expanded_bytes: Option<usize>,
    /// The largest index, snapshot or checkpoint to load [default: 256M]
    #[arg(long, value_name = "SIZE", value_parser = values::size, hide_short_help = true)]
    pub max_file_bytes: Option<usize>,
    /// The largest window that the compression of an archive may ask for [default: 128M]
    #[arg(long, value_name = "SIZE", value_parser = values::size, hide_short_help = true)]
    pub max_window_bytes: Option<usize>,
    /// The most members to list in one archive, or objects under one URL [default: 2000000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    pub max_members: Option<usize>,
    /// After how many faults to leave the rest of a segment unchecked [default: 70000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    pub max_faults: Option<usize>,
    /// How deep to follow Avro and Protobuf payloads, up to 500 [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=500), hide_short_help = true)]
    pub max_nesting: Option<u16>,
}

impl Input {
    /// Whether `--topic` or `--partition` was given.
    pub fn is_narrowed(&self) -> bool {
        self.topic.is_some() || !self.partition.is_empty()
    }

    /// Whether those two flags take in this partition.
    pub fn selects(&self, topic: &str, partition: i32) -> bool {
        self.selects_topic(topic)
            && (self.partition.is_empty()
                || self.partition.iter().any(|it| it.contains(&partition)))
    }

    pub fn topic_pattern(&self) -> Option<&str> {
        self.topic.as_ref()?.as_str().strip_prefix("^(?:")?.strip_suffix(")$")
    }

    pub fn selects_topic(&self, topic: &str) -> bool {
        self.topic.as_ref().is_none_or(|pattern| pattern.is_match(topic))
    }
}

/// What is known of the next start. A report's first line repeats it.
#[skip_serializing_none]
#[derive(Debug, Args, Serialize)]
pub struct StartFlags {
    /// The release that will start, such as 3.9 [default: the one that last ran]
    #[arg(long, value_name = "RELEASE")]
    #[serde(with = "As::<Option<DisplayFromStr>>")]
    pub kafka: Option<KafkaRelease>,
    /// The moment of the start, which decides what retention deletes [default: now]
    #[arg(long, value_name = "TIME", value_parser = times::moment)]
    pub at: Option<i64>,
}

impl StartFlags {
    pub fn forecast(&self, manifests: Vec<Manifest>) -> Forecast {
        Forecast::new()
            .with(self.kafka, Forecast::release)
            .with(self.at, Forecast::at)
            .with(manifests, Forecast::manifest)
    }
}

#[derive(Debug, Args)]
pub struct ConfigFiles {
    /// A node's server.properties; once for each node. Its secrets are never kept
    #[arg(long = "config", id = "config", value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// When to use colour
    #[arg(long, value_enum, value_name = "WHEN", default_value_t, hide_short_help = true)]
    pub color: ColorChoice,
    /// No progress bar, headings or closing lines: only results, errors and warnings
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// One JSON object on each line
    Json,
}
