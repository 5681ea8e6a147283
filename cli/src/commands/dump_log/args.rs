//! The flags of `kafka-dump-log.sh` 4.4, in every spelling that its parser takes.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use kfsck::InternalTopic;

const ALIASES: [&str; 2] = ["kafka-dump-log", "kafka-dump-log.sh"];
/// The release whose tool this one stands in for.
pub const KAFKA_VERSION: &str = "4.4.0";

const EXIT_STATUSES: &str = "\
Exit status, as in Kafka's tool:
  0  every file was read, whatever was found in it
  1  bad arguments, or something could not be read";

/// Stand in for kafka-dump-log.sh of Kafka 4.4: the same flags and the same output
#[derive(Debug, Parser)]
#[command(name = "kfsck dump-log", after_help = EXIT_STATUSES, max_term_width = 100)]
pub struct DumpLogArgs {
    /// Segments, indexes and snapshots, separated by commas
    #[arg(long, value_name = "FILE,...", allow_hyphen_values = true)]
    files: Option<OsString>,
    /// Add a line for each record
    #[arg(long, overrides_with = "deep_iteration")]
    deep_iteration: bool,
    /// Add a line for each record, with its key and value. Every decoder flag implies this
    #[arg(long, overrides_with = "print_data_log")]
    print_data_log: bool,
    /// Leave only keys and values on the lines of records
    #[arg(long, overrides_with = "skip_record_metadata")]
    pub skip_record_metadata: bool,
    /// Read only the batches within this many bytes of each log's start
    #[arg(long, value_name = "SIZE", value_parser = clap::value_parser!(i32).range(0..))]
    max_bytes: Option<i32>,
    /// Check the entries of an index against its log, and do not list them
    #[arg(long, overrides_with = "verify_index_only")]
    pub verify_index_only: bool,
    /// Check only the size and the last entry of an index
    #[arg(long, overrides_with = "index_sanity_check")]
    pub index_sanity_check: bool,
    /// The largest batch to believe in where a doubtful index entry points
    #[arg(long, value_name = "SIZE", default_value_t = 5 << 20, allow_negative_numbers = true)]
    pub max_message_size: i32,
    /// Decode the records of __consumer_offsets
    #[arg(long, overrides_with = "offsets_decoder")]
    offsets_decoder: bool,
    /// Decode the records of __transaction_state
    #[arg(long, overrides_with = "transaction_log_decoder")]
    transaction_log_decoder: bool,
    /// Decode the records of __cluster_metadata. Passwords are printed too
    #[arg(long, overrides_with = "cluster_metadata_decoder")]
    cluster_metadata_decoder: bool,
    /// Decode the records of __remote_log_metadata
    #[arg(long, overrides_with = "remote_log_metadata_decoder")]
    remote_log_metadata_decoder: bool,
    /// Decode the records of __share_group_state
    #[arg(long, overrides_with = "share_group_state_decoder")]
    share_group_state_decoder: bool,
    /// How to print keys: the full name of Kafka's StringDecoder, IntegerDecoder, LongDecoder or DefaultDecoder
    #[arg(long, value_name = "CLASS")]
    key_decoder_class: Option<Option<String>>,
    /// The same for values
    #[arg(long, value_name = "CLASS")]
    value_decoder_class: Option<Option<String>>,
    /// Print the version of Kafka whose tool this one follows
    #[arg(long, overrides_with = "version")]
    pub version: bool,
    /// Kafka's tool passes over these, such as the rest of a shell's glob.
    #[arg(hide = true)]
    pub ignored: Vec<OsString>,
}

/// How keys and values are printed.
#[derive(Clone, Copy, Debug)]
pub enum Contents {
    Classes { key: DecoderClass, value: DecoderClass },
    Internal(InternalTopic),
}

/// The decoder classes that Kafka ships.
#[derive(Clone, Copy, Debug)]
pub enum DecoderClass {
    String,
    Integer,
    Long,
    Default,
}

impl DumpLogArgs {
    /// Parses the process's arguments, if it was called as `kfsck dump-log` or by an alias.
    pub fn from_process() -> Option<Result<Self, clap::Error>> {
        let mut words = std::env::args_os();
        let program = PathBuf::from(words.next()?);
        let name = program.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let is_alias = ALIASES.contains(&name.trim_end_matches(std::env::consts::EXE_SUFFIX));
        if !is_alias && words.next()? != "dump-log" {
            return None;
        }
        let name = if is_alias { name } else { "kfsck dump-log" };
        Some(Self::try_parse_from(std::iter::once(name.into()).chain(respelled(words))))
    }

    /// The paths as Java's `File` spells them, unless `--files` is missing.
    pub fn files(&self) -> Option<Vec<PathBuf>> {
        let list = self.files.as_ref()?.as_encoded_bytes();
        let mut files: Vec<_> = list.split(|&byte| byte == b',').map(java_path).collect();
        while !list.is_empty() && files.last().is_some_and(|last| last == Path::new("")) {
            files.pop();
        }
        Some(files)
    }

    pub fn max_bytes(&self) -> Option<u64> {
        self.max_bytes.filter(|&bytes| bytes != i32::MAX).map(|bytes| bytes.unsigned_abs().into())
    }

    pub fn is_deep(&self) -> bool {
        self.deep_iteration || !matches!(self.contents(), Ok(None))
    }

    /// How keys and values are printed, if they are. A class that is not built in is refused.
    pub fn contents(&self) -> Result<Option<Contents>, String> {
        let by_precedence = [
            (self.offsets_decoder, InternalTopic::ConsumerOffsets),
            (self.transaction_log_decoder, InternalTopic::TransactionState),
            (self.cluster_metadata_decoder, InternalTopic::ClusterMetadata),
            (self.remote_log_metadata_decoder, InternalTopic::RemoteLogMetadata),
            (self.share_group_state_decoder, InternalTopic::ShareGroupState),
        ];
        if let Some((_, topic)) = by_precedence.into_iter().find(|(is_given, _)| *is_given) {
            return Ok(Some(Contents::Internal(topic)));
        }
        let (key, value) = (&self.key_decoder_class, &self.value_decoder_class);
        let classes = Contents::Classes { key: decoder_class(key)?, value: decoder_class(value)? };
        Ok((self.print_data_log || key.is_some() || value.is_some()).then_some(classes))
    }
}

fn decoder_class(flag: &Option<Option<String>>) -> Result<DecoderClass, String> {
    let Some(Some(name)) = flag else { return Ok(DecoderClass::String) };
    let packages = ["org.apache.kafka.tools.api.", "kafka.serializer."];
    match packages.iter().find_map(|package| name.strip_prefix(package)) {
        Some("StringDecoder") => Ok(DecoderClass::String),
        Some("IntegerDecoder") => Ok(DecoderClass::Integer),
        Some("LongDecoder") => Ok(DecoderClass::Long),
        Some("DefaultDecoder") => Ok(DecoderClass::Default),
        _ => Err(format!(
            "cannot load the class {name}, since there is no JVM here. StringDecoder, \
             IntegerDecoder, LongDecoder and DefaultDecoder of org.apache.kafka.tools.api are built \
             in. `kfsck dump --format json` gives the exact bytes to a decoder of your own"
        )),
    }
}

/// Turns `-files` into `--files`, and drops a value that is joined to a flag which takes none.
fn respelled(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut command = DumpLogArgs::command();
    command.build();
    let mut respelled: Vec<OsString> = Vec::new();
    for word in words {
        let text = word.to_string_lossy();
        let dashed = text.strip_prefix("--").or_else(|| text.strip_prefix('-'));
        let name = dashed.and_then(|flag| flag.split('=').next());
        let is_a_file = respelled.last().is_some_and(|last| last == "--files");
        let flag = command.get_arguments().find(|flag| !is_a_file && flag.get_long() == name);
        respelled.push(match flag.zip(name) {
            Some((flag, name)) if !flag.get_action().takes_values() => format!("--{name}").into(),
            Some(_) if !text.starts_with("--") => [OsStr::new("-"), &word].into_iter().collect(),
            _ => word,
        });
    }
    respelled
}

/// Java drops repeated and trailing slashes, and nothing else.
fn java_path(typed: &[u8]) -> PathBuf {
    let mut bytes = typed.to_vec();
    bytes.dedup_by(|next, previous| *next == b'/' && *previous == b'/');
    if bytes.len() > 1 && bytes.ends_with(b"/") {
        bytes.pop();
    }
    #[cfg(unix)]
    let name: OsString = std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    let name = String::from_utf8_lossy(&bytes).into_owned();
    name.into()
}
