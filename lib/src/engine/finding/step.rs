//! Next steps that change something: what a fault calls for, what is chosen, and the words for it.
//!
//! A rule names a [`Remedy`]. The advisor, which knows the cluster, turns that into a [`Step`].
//! Only then is it worded, so no text can suggest what the cluster's state forbids.

use std::path::{Path, PathBuf};

use fieldwork::Fieldwork;
use strum::Display;

use super::words::{self, quoted, quoted_path};
use crate::base::{Offset, Offsets};
use crate::format::PartitionName;

/// How Kafka's own tools reach the cluster. It is the only blank in a suggested command.
pub(crate) const BOOTSTRAP: &str = r#"--bootstrap-server "$BOOTSTRAP""#;

/// What a fault calls for, whatever the state of the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Remedy {
    /// Salvage can repair it from the partition's own files.
    Mend,
    /// Salvage needs another copy of the partition.
    Fill,
    /// Recovery cuts an unflushed write off, which is harmless unless other replicas hold it.
    Recover,
    /// The file or directory is in the way, and no broker reads it.
    MoveAside,
    /// Every checksum holds, so salvage would keep the fault. Another replica has to take its place.
    Replace,
    /// The node has to fetch its whole metadata log again.
    FetchMetadata,
    /// The node has to start without its `quorum-state`.
    ForgetVote,
}

/// A step that is safe in the cluster at hand.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Salvage {
        source: PathBuf,
        copies: Vec<PathBuf>,
        /// The arguments that name the buckets and their keys.
        buckets: String,
        output: PathBuf,
        wanted: Option<Wanted>,
    },
    MoveAside(Move),
    /// The replica cannot be elected, and one of the brokers in `leaders` has a copy to trust.
    Refetch {
        name: PartitionName,
        leaders: Vec<i32>,
        aside: Move,
    },
    /// Like `Refetch`, for the metadata log or the `quorum-state` of a node that is not the only voter.
    RefetchMetadata(Move),
    /// The replica could be elected, so it has to leave the ISR before it is replaced.
    HandOver {
        leaders: Vec<i32>,
    },
    AbortTransaction {
        name: PartitionName,
        first_offset: Offset,
    },
    SaveRecords {
        directory: PathBuf,
        offsets: Offsets,
        file: PathBuf,
    },
}

/// The command that resets a group's offset in one partition, on the running cluster.
pub(crate) fn reset_command(group: &str, topic: &str, partition: i32, offset: Offset) -> String {
    format!(
        "kafka-consumer-groups.sh {BOOTSTRAP} --group={} --topic={} --reset-offsets --to-offset \
         {offset} --execute",
        quoted(group.as_bytes()),
        quoted(format!("{topic}:{partition}").as_bytes())
    )
}

/// Where to get the copy that a salvage needs, when none is among the paths.
#[derive(Clone, Debug)]
pub(crate) enum Wanted {
    Brokers(Vec<i32>),
    Backup,
    Anywhere,
}

/// A move out of a log dir, into a directory that does not exist yet.
#[derive(Clone, Debug)]
pub(crate) struct Move {
    pub(crate) path: PathBuf,
    pub(crate) into: PathBuf,
}

/// What to do about a [`Finding`](crate::Finding), for a program to act on. Its advice says it in words.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct NextStep {
    /// What kind of step it is.
    #[field(copy)]
    kind: StepKind,
    /// POSIX shell lines, in order, for the directory that the paths are relative to. Kafka's own
    /// tools take their server from `$BOOTSTRAP`.
    commands: Vec<String>,
}

/// The kind of a [`NextStep`], which says when its commands may run. It displays as its JSON name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum StepKind {
    /// With the node stopped, write a repaired copy. The salvage says how to put it in place.
    Salvage,
    /// With the node stopped, move something out of its log dir.
    MoveAside,
    /// With the node stopped and the others running, move its copy out so that it is fetched again.
    /// The command fails, and changes nothing, unless another node leads.
    Refetch,
    /// Start every node, let the replicas catch up, stop this node cleanly, and ask again.
    HandOver,
    /// On the running cluster, abort a transaction that nothing else will end.
    AbortTransaction,
    /// Before the node starts, save the committed records that it will delete.
    SaveRecords,
}

impl NextStep {
    pub(super) fn of(step: &Step) -> Self {
        NextStep { kind: step.kind(), commands: step.commands() }
    }
}

impl Step {
    pub(crate) fn save_records(directory: &Path, offsets: Offsets) -> Self {
        let (first, last) = (offsets.start(), offsets.end());
        let file = format!("{}.offsets-{first}-{last}.jsonl", words::file_name(directory));
        Step::SaveRecords { directory: directory.to_owned(), offsets, file: file.into() }
    }

    fn kind(&self) -> StepKind {
        match self {
            Step::Salvage { .. } => StepKind::Salvage,
            Step::MoveAside(_) => StepKind::MoveAside,
            Step::Refetch { .. } | Step::RefetchMetadata(_) => StepKind::Refetch,
            Step::HandOver { .. } => StepKind::HandOver,
            Step::AbortTransaction { .. } => StepKind::AbortTransaction,
            Step::SaveRecords { .. } => StepKind::SaveRecords,
        }
    }

    pub(crate) fn commands(&self) -> Vec<String> {
        match self {
            Step::Salvage { source, copies, buckets, output, .. } => {
                let mut command = format!("kfsck salvage {}", quoted_path(source));
                for copy in copies {
                    command += &format!(" --from {}", quoted_path(copy));
                }
                vec![format!("{command}{buckets} --output {}", quoted_path(output))]
            }
            // A salvage of the same log dir may have left it out already.
            Step::MoveAside(aside) => {
                vec![format!("test ! -e {} || ({})", quoted_path(&aside.path), aside.command())]
            }
            Step::Refetch { name, leaders, aside } => {
                // The tool takes the topic for a regular expression.
                let topic = quoted(name.topic.replace('.', r"\.").as_bytes());
                let leaders = Vec::from_iter(leaders.iter().map(i32::to_string)).join("|");
                vec![format!(
                    "kafka-topics.sh {BOOTSTRAP} --describe --topic={topic} | grep -Eq \
                     'Partition: {}[[:space:]]+Leader: ({leaders})[[:space:]]' && {}",
                    name.number,
                    aside.command()
                )]
            }
            Step::RefetchMetadata(aside) => vec![format!(
                "kafka-metadata-quorum.sh {BOOTSTRAP} describe --status && {}",
                aside.command()
            )],
            Step::HandOver { .. } => Vec::new(),
            Step::AbortTransaction { name, first_offset } => {
                let tool = format!("kafka-transactions.sh {BOOTSTRAP}");
                let topic = quoted(name.topic.as_bytes());
                let place = format!("--topic={topic} --partition {}", name.number);
                vec![
                    format!("{tool} find-hanging {place}"),
                    format!("{tool} abort {place} --start-offset {first_offset}"),
                ]
            }
            // It appends, so that a second run after the truncation cannot wipe what was saved.
            Step::SaveRecords { directory, offsets, file } => vec![format!(
                "kfsck dump {} --offsets {}-{} --isolation read-committed --format json >> {}",
                quoted_path(directory),
                offsets.start(),
                offsets.end(),
                quoted_path(file)
            )],
        }
    }

    pub(super) fn advice(&self, commands: &[String]) -> String {
        let command = commands.first().map_or("", String::as_str);
        match self {
            Step::Salvage { wanted, .. } => format!(
                "With the broker stopped, write a repaired copy: `{command}`. {}",
                wanted.as_ref().map_or(ALL_BEFORE_ANY.into(), Wanted::advice)
            ),
            Step::MoveAside(_) => format!("With the node stopped, move it aside: `{command}`"),
            Step::Refetch { leaders, .. } => format!(
                "Keep this broker stopped and the others running. This moves its copy aside, but \
                 only while {} leads: `{command}`. Then start the broker, which fetches the \
                 partition again.",
                words::any_broker(leaders)
            ),
            Step::RefetchMetadata(_) => format!(
                "Keep this node stopped and the other controllers running. This moves its files \
                 aside, but only while the quorum has a leader without it: `{command}`. Then start \
                 the node, and let it catch up before you touch another."
            ),
            Step::HandOver { leaders } => format!(
                "This replica can be elected, so leave its directory in place. Start every node, \
                 wait until {} is in sync, stop this broker cleanly, and compare again.",
                words::any_broker(leaders)
            ),
            Step::AbortTransaction { .. } => format!(
                "On the running cluster, confirm it with `{command}`, then end it with `{}`.",
                commands[1]
            ),
            Step::SaveRecords { .. } => format!(
                "Before this broker starts, save the committed ones: `{command}`. If the file tells \
                 of an open transaction, save the rest too, with a plain `kfsck dump` of those offsets."
            ),
        }
    }
}

const ALL_BEFORE_ANY: &str = "Repair every damaged node before you start any.";

impl Wanted {
    fn advice(&self) -> String {
        let place = match self {
            Wanted::Brokers(brokers) => words::any_broker(brokers),
            Wanted::Backup => {
                return "This is the only replica: if there is a backup, add it with `kfsck salvage --from`."
                    .into();
            }
            Wanted::Anywhere => "another replica or a backup".into(),
        };
        format!(
            "No other copy can be read among the paths: first copy the partition's directory from \
             {place} to this host, and add it with `kfsck salvage --from`."
        )
    }
}

impl Move {
    pub(crate) fn command(&self) -> String {
        let into = quoted_path(&self.into);
        format!("mkdir -p {into} && mv {} {into}/", quoted_path(&self.path))
    }
}
