//! From arguments to the library's options.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::io::{IsTerminal, StdinLock, Write};
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

use itertools::Itertools;
use kfsck::__private::{is_url, topics_with_missing_partitions};
use kfsck::{ErrorKind, Inventory, InventoryOptions, Limits, Progress, Resources, ServerConfig};

use super::flags::{ConfigFiles, Input, LimitArgs, PageCache};
use super::with::With;
use super::{member, values};
use crate::exit::{Failure, Status, refuse};

/// Each waits for its request to an object store much of the time.
const THREADS_FOR_URLS: NonZeroUsize = NonZeroUsize::new(16).unwrap();

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// Finds what is under the paths, narrowed to `--topic`, `--partition` and `--shard`.
pub fn inventory(input: &Input) -> Result<Inventory, Failure> {
    let mut inventory = whole_inventory(input)?;
    if input.is_narrowed() {
        select_by_name(&mut inventory, input)?;
    }
    if let Some(shard) = input.shard {
        inventory.select_shard(shard);
    }
    Ok(inventory)
}

/// The same, with the nodes' settings. Without a PATH, their log dirs are the paths of the result.
pub fn configured(input: &Input, config: &ConfigFiles) -> Result<(Inventory, Input), Failure> {
    let (configs, input) = with_their_dirs(input, config, input.paths.is_empty())?;
    let mut inventory = inventory(&input)?;
    inventory.configure(configs)?;
    Ok((inventory, input))
}

/// Reads the nodes' settings. Their log dirs join the paths if those `lack_dirs`.
pub fn with_their_dirs(
    input: &Input,
    config: &ConfigFiles,
    lack_dirs: bool,
) -> Result<(Vec<ServerConfig>, Input), Failure> {
    let configs = config.files.iter().map(ServerConfig::open).collect::<Result<Vec<_>, _>>()?;
    let mut input = input.clone();
    if lack_dirs {
        for (config, file) in configs.iter().zip(&config.files) {
            let present = config.present_log_dirs();
            if present.is_empty() {
                let dirs = config.log_dirs().iter().map(|dir| dir.display()).join(", ");
                return refuse(format!(
                    "{}: none of its log dirs [{dirs}] holds anything here. Name their copies as PATHs",
                    file.display()
                ));
            }
            input.paths.extend(present);
        }
    }
    Ok((configs, input))
}

/// Lets `--config` stand in for PATH.
pub fn paths_or_config(paths: clap::Arg) -> clap::Arg {
    paths.required(false).required_unless_present("config")
}

/// How files are read, whichever flag names them.
pub fn reading(input: &Input) -> Result<InventoryOptions, Failure> {
    let mut options = InventoryOptions::new()
        .limits(&limits(&input.limits))
        .with(&input.temp_dir, InventoryOptions::temp_dir)
        .with(input.temp_bytes.map(|bytes| bytes as u64), InventoryOptions::temp_bytes)
        .with(input.rate_limit, InventoryOptions::rate_limit);
    options = match input.page_cache {
        PageCache::Auto => options,
        PageCache::Spare => options.spare_page_cache(true),
        PageCache::Use => options.spare_page_cache(false),
    };
    options = input.decryption_key.iter().try_fold(options, InventoryOptions::decryption_key)?;
    Ok(if input.mmap { mapped(options) } else { options })
}

#[allow(unsafe_code)]
fn mapped(options: InventoryOptions) -> InventoryOptions {
    // SAFETY: by giving --mmap the user vouches that the files do not change, as its help says.
    unsafe { options.mapped() }
}

fn limits(given: &LimitArgs) -> Limits {
    Limits::default()
        .with(given.max_batch_bytes, Limits::max_batch_bytes)
        .with(given.max_expanded_bytes, Limits::max_expanded_bytes)
        .with(given.max_file_bytes, Limits::max_file_bytes)
        .with(given.max_window_bytes, Limits::max_window_bytes)
        .with(given.max_members, Limits::max_members)
        .with(given.max_faults, Limits::max_faults)
        .with(given.max_nesting.map(usize::from), Limits::max_nesting)
}

/// Standard input, unless reading it would only wait for the keyboard.
pub fn piped_stdin() -> Result<StdinLock<'static>, Failure> {
    Some(std::io::stdin().lock()).filter(|stdin| !stdin.is_terminal()).ok_or_else(|| {
        Failure::Refused("- stands for standard input, and nothing is piped into it".into())
    })
}

fn select_by_name(inventory: &mut Inventory, input: &Input) -> Result<(), Failure> {
    let all = inventory.partitions().chain(inventory.remote_partitions());
    let mut topics = BTreeSet::from_iter(all.filter_map(|it| it.topic().map(str::to_owned)));
    let flags = input.clone();
    inventory.select_by_name(move |topic, number| flags.selects(topic, number));
    // This can take a replay of the metadata log, which most runs do not need.
    let lost = LazyCell::new(|| topics_with_missing_partitions(inventory));
    // A mistyped topic must not pass for a clean one. A damaged archive may have lost the right one.
    let has_lost_members = inventory.unreadable().iter().any(|error| {
        matches!(error.kind(), ErrorKind::ArchiveTruncated | ErrorKind::ArchiveCorrupt)
    });
    if is_empty(inventory) && lost.is_empty() && !has_lost_members {
        let flags = match (&input.topic, input.partition.is_empty()) {
            (Some(_), true) => "--topic, which must match a topic's whole name",
            (Some(_), false) => "--topic and --partition",
            (None, _) => "--partition",
        };
        let mut message = format!("no partition under these paths matches {flags}");
        if !topics.is_empty() && !topics.iter().any(|topic| input.selects_topic(topic)) {
            message += &nearest(&topics, input.topic_pattern().unwrap_or_default());
        }
        return refuse(message);
    }
    // One list can serve all brokers, and not every broker has every topic. So this is no refusal.
    let listed = Vec::from_iter(input.topic_pattern().into_iter().flat_map(|it| it.split('|')));
    if listed.len() > 1 && listed.iter().all(|name| values::topic(name).is_ok()) {
        topics.extend(lost.iter().cloned());
        for name in listed {
            if values::whole_name(name).is_ok_and(|it| !topics.iter().any(|own| it.is_match(own))) {
                let message = format!("no topic under these paths is named {name}");
                let hint = nearest(&topics, name);
                writeln!(std::io::stderr(), "kfsck: {message}{}", hint.escape_debug()).ok();
            }
        }
    }
    Ok(())
}

/// A sentence to append to a message.
fn nearest(topics: &BTreeSet<String>, typed: &str) -> String {
    const SHOWN: usize = 3;
    let typed = typed.to_lowercase();
    let mut topics = Vec::from_iter(topics.iter().map(String::as_str));
    topics.sort_by_cached_key(|topic| {
        let topic = topic.to_lowercase();
        (!topic.contains(&typed), strsim::damerau_levenshtein(&topic, &typed))
    });
    topics.truncate(SHOWN);
    format!(". The nearest names are {}", topics.join(", "))
}

/// Whether no partition is selected, in either tier.
pub fn is_empty(inventory: &Inventory) -> bool {
    inventory.partitions().chain(inventory.remote_partitions()).next().is_none()
}

pub fn whole_inventory(input: &Input) -> Result<Inventory, Failure> {
    let mut options = reading(input)?;
    if input.paths.iter().any(|path| path.starts_with(STDIN)) {
        options = options.stream(STDIN, piped_stdin()?)?;
    }
    let inventory = options.open(&input.paths)?;
    member::register_archives(inventory.archives());
    Ok(inventory)
}

/// The threads of a run, and a progress handle that an interrupt cancels.
pub fn resources(input: &Input) -> (Resources, Progress) {
    let progress = Progress::default();
    let cancelled = progress.clone();
    // Without a handler the signal kills the process, which is no success either.
    ctrlc::set_handler(move || {
        // A second signal ends a run that is stuck on a disk or a pipe.
        if cancelled.is_cancelled() {
            std::process::exit(Status::Incomplete as i32);
        }
        cancelled.cancel();
    })
    .ok();

    let resources = Resources::default().progress(&progress);
    let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let for_urls =
        input.paths.iter().any(|path| is_url(path)).then_some(cores.max(THREADS_FOR_URLS));
    (resources.with(input.threads.or(for_urls), Resources::threads), progress)
}

/// The times from `--since` to `--until`.
pub fn between(since: Option<i64>, until: Option<i64>) -> Result<RangeInclusive<i64>, Failure> {
    let times = since.unwrap_or(i64::MIN)..=until.unwrap_or(i64::MAX);
    if times.is_empty() { refuse("--since is later than --until") } else { Ok(times) }
}
