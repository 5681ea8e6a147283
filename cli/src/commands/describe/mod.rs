//! `kfsck describe`.

mod lines;
mod text;

mod cluster;
mod disks;
mod producers;
mod timeline;

use std::borrow::Cow;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use kfsck::{
    Describe, Description, EventKind, GroupDescription, GroupOffset, GroupProtocol, Inventory,
    OutOfRange,
};
use serde::Serialize;

use self::text::Described;
use super::export::offsets_csv::Row;
use super::export::{files, reset};
use crate::exit::{Failure, Status, Totals, refuse};
use crate::options::flags::{Input, Output};
use crate::options::{settings, times};
use crate::output::lines::RunLine;
use crate::output::reporter::Reporter;
use crate::output::{escape, progress, stdout};

#[derive(Debug, Subcommand)]
pub enum Subject {
    /// Each partition's offsets, size and times, with its leader, replicas and configs
    Topics(DescribeArgs),
    /// Each group's committed offsets and lag
    Groups(GroupsArgs),
    /// The open transactions, and whether they are hanging
    Transactions(DescribeArgs),
    /// What happened and when: elections, restarts, and changes of topics, configs and ACLs
    Timeline(TimelineArgs),
    /// The nodes with their releases, and the features, configs, ACLs and quotas
    Cluster(ClusterArgs),
    /// The bytes by node, disk and topic, and what is stray, deleted or held back
    Disks(DescribeArgs),
    /// Who wrote what and when, and the batches that repeat a sequence
    Producers(DescribeArgs),
}

#[derive(Debug, Args)]
pub struct TimelineArgs {
    /// Only events from this time on
    #[arg(long, value_name = "TIME", value_parser = times::first_instant)]
    pub since: Option<i64>,
    /// Only events up to this time
    #[arg(long, value_name = "TIME", value_parser = times::last_instant)]
    pub until: Option<i64>,
    #[command(flatten)]
    pub shared: DescribeArgs,
}

#[derive(Debug, Args)]
pub struct ClusterArgs {
    /// The state at this time [default: at the end of the metadata log]
    #[arg(long, value_name = "TIME", value_parser = times::moment)]
    pub at: Option<i64>,
    #[command(flatten)]
    pub shared: DescribeArgs,
}

#[derive(Debug, Args)]
pub struct DescribeArgs {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
pub struct GroupsArgs {
    /// Only this group. Repeat the flag for several
    #[arg(long, value_name = "ID")]
    pub group: Vec<String>,
    /// Write the offsets to a new CSV file, for `kafka-consumer-groups.sh --reset-offsets --from-file`
    #[arg(long, value_name = "FILE")]
    pub export: Option<PathBuf>,
    #[command(flatten)]
    pub shared: DescribeArgs,
}

pub fn run(subject: &Subject) -> Result<Status, Failure> {
    let (Subject::Topics(args)
    | Subject::Transactions(args)
    | Subject::Disks(args)
    | Subject::Producers(args)
    | Subject::Timeline(TimelineArgs { shared: args, .. })
    | Subject::Cluster(ClusterArgs { shared: args, .. })
    | Subject::Groups(GroupsArgs { shared: args, .. })) = subject;
    if args.input.shard.is_some() {
        return refuse("describe answers for a whole cluster, and takes no --shard");
    }
    let inventory = || settings::inventory(&args.input);
    match subject {
        Subject::Topics(_) => {
            let found = describe(args, &inventory()?, Describe::topics);
            let mut partitions = found.items().to_vec();
            partitions.retain(|it| args.input.selects(&it.topic, it.partition));
            print(args, &found, &partitions, |it| &it.cluster_id)
        }
        Subject::Groups(args) => groups(args),
        Subject::Transactions(_) => {
            let found = describe(args, &inventory()?, Describe::transactions);
            print(args, &found, found.items(), |it| &it.cluster_id)
        }
        Subject::Timeline(args) => timeline(args),
        Subject::Cluster(ClusterArgs { at, .. }) => {
            let inventory = settings::whole_inventory(&args.input)?;
            let found = describe(args, &inventory, |it, inventory| it.clusters(inventory, *at));
            let mut clusters = found.items().to_vec();
            for configs in clusters.iter_mut().map(|it| &mut it.configs) {
                configs.retain(|it| {
                    it.resource_type != "topic" || args.input.selects_topic(&it.resource)
                });
            }
            print(args, &found, &clusters, |it| &it.cluster_id)
        }
        Subject::Disks(_) => {
            let found = describe(args, &inventory()?, Describe::disks);
            print(args, &found, found.items(), |it| &it.cluster_id)
        }
        Subject::Producers(_) => {
            let found = describe(args, &inventory()?, Describe::producers);
            print(args, &found, found.items(), |it| &it.cluster_id)
        }
    }
}

fn timeline(TimelineArgs { since, until, shared: args }: &TimelineArgs) -> Result<Status, Failure> {
    let times = settings::between(*since, *until)?;
    let is_wanted = |topic: &str, number: Option<i32>| {
        number.map_or(args.input.selects_topic(topic), |number| args.input.selects(topic, number))
    };
    // A topic that was deleted has a past, and no files.
    let inventory = settings::whole_inventory(&args.input)?;
    let description = describe(args, &inventory, |it, inventory| it.timeline(inventory, is_wanted));
    let mut events = description.items().to_vec();
    events.retain(|event| event.kind == EventKind::LogBegins || times.contains(&event.time));
    print(args, &description, &events, |it| &it.cluster_id)
}

fn describe<T>(
    args: &DescribeArgs,
    inventory: &Inventory,
    ask: impl FnOnce(&Describe, &Inventory) -> Description<T>,
) -> Description<T> {
    let (resources, progress) = settings::resources(&args.input);
    progress::showing((!args.output.quiet).into(), inventory, &progress, |_| {
        ask(&Describe::new().resources(resources), inventory)
    })
}

fn groups(args: &GroupsArgs) -> Result<Status, Failure> {
    let input = &args.shared.input;
    let ids: Vec<_> = args.group.iter().map(String::as_str).collect();
    // A group's offsets count even for a topic that is on none of these disks.
    let inventory = settings::whole_inventory(input)?;
    if let Some(path) = &args.export {
        files::admit(path, &[&inventory])?;
    }
    let description =
        describe(&args.shared, &inventory, |describe, inventory| describe.groups(inventory, &ids));
    let mut groups = Cow::from(description.items());
    let absent = ids.iter().find(|id| groups.iter().all(|group| group.id != **id));
    if let Some(id) = absent
        && description.summary().is_complete()
    {
        return refuse(format!(
            "there is no group '{id}', although the partition that would hold it is here"
        ));
    }
    if input.is_narrowed() {
        let groups = groups.to_mut();
        groups.retain_mut(|group| {
            group.offsets.retain(|offset| input.selects(&offset.topic, offset.partition));
            !group.offsets.is_empty()
        });
        if groups.is_empty() && description.summary().is_complete() {
            return refuse(
                "no group has an offset in the partitions that --topic and --partition select",
            );
        }
    }
    let status = print(&args.shared, &description, &groups, |it| &it.cluster_id)?;
    let Some(path) = &args.export else { return Ok(status) };
    if description.summary().was_stopped() {
        stdout::say("interrupted, so nothing was exported");
        return Ok(status);
    }
    if let Some(id) = absent {
        return Err(not_exported(&format!("group '{id}' was not found")));
    }
    if groups.iter().any(|group| group.cluster_id != groups[0].cluster_id) {
        return Err(not_exported("the paths hold groups of several clusters"));
    }
    let exported = files::write(path, &[&inventory], rows(&groups))?;
    if exported.is_empty() {
        return Err(not_exported("there is no committed offset of a consumer group"));
    }
    // Only its command says which group a numbered file is for.
    if !args.shared.output.quiet || exported.len() > 1 {
        exported.iter().for_each(|file| stdout::complain(&reset::text(&file.path, &file.rows)));
    }
    Ok(status)
}

fn not_exported(reason: &str) -> Failure {
    Failure::Refused(format!("nothing was exported, since {reason}"))
}

fn rows(groups: &[GroupDescription]) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    // Kafka's tool cannot reset a share group.
    for group in groups.iter().filter(|group| group.protocol != Some(GroupProtocol::Share)) {
        for committed in &group.offsets {
            let GroupOffset { ref topic, partition, offset, .. } = *committed;
            let row = Row { group: &group.id, topic, partition, offset };
            // The group has read nothing of the topic that has the name now.
            if committed.out_of_range == Some(OutOfRange::OtherTopic) {
                files::leave_out(&row, "its offset is that of an earlier topic of this name");
            } else {
                rows.push(row);
            }
        }
    }
    rows
}

fn print<T: Described>(
    args: &DescribeArgs,
    description: &Description<T>,
    items: &[T],
    cluster_of: fn(&T) -> &Option<String>,
) -> Result<Status, Failure> {
    let mut reporter = Reporter::new(&args.output);
    reporter.line(&RunLine::new("describe", &args.input, Settings { subject: T::SUBJECT }));
    let totals = Totals::of(description.summary());
    if reporter.is_json() {
        let _ = items.chunks(100).try_for_each(|items| {
            items.iter().for_each(|item| item.json(&mut reporter));
            reporter.flush()
        });
        description.findings().iter().for_each(|finding| _ = reporter.finding(finding));
    } else {
        let clusters: Vec<_> = items.chunk_by(|a, b| cluster_of(a) == cluster_of(b)).collect();
        let mut text =
            if items.is_empty() { format!("{} found\n\n", T::NONE) } else { String::new() };
        for cluster in &clusters {
            if clusters.len() > 1 {
                let id = cluster_of(&cluster[0]).as_deref().unwrap_or("with no id");
                text += &format!("cluster {}\n", escape::text(id));
            }
            for items in cluster.chunks(T::MAX_IN_A_TABLE) {
                reporter.text(std::mem::replace(&mut text, T::tables(items, reporter.painter)));
                let _ = reporter.flush();
            }
        }
        text.extend(description.findings().iter().map(|finding| reporter.findings.full(finding)));
        text.truncate(text.trim_end().len());
        reporter.text(text + "\n");
    }
    reporter.summary(&totals, "");
    reporter.finish()?;
    Ok(totals.status(false))
}

#[derive(Serialize)]
struct Settings<'a> {
    subject: &'a str,
}
