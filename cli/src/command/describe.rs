//! `kfsck describe`.

use std::path::Path;

use kfsck::{Describe, Description, GroupDescription, GroupProtocol, Inventory};

use crate::args::{DescribeArgs, Format, GroupsArgs, Subject};
use crate::exit::{Failure, Status, Totals};
use crate::render::description::Described;
use crate::render::finding::{self, TextFindings};
use crate::render::offsets_csv::{self, Row};
use crate::render::style::Painter;
use crate::render::{progress, report, reset};
use crate::stdout::{self, Stdout};
use crate::{escape, settings};

pub fn run(subject: &Subject) -> Result<Status, Failure> {
    match subject {
        Subject::Topics(args) => {
            let description = describe(args, &settings::inventory(&args.input)?, Describe::topics);
            let mut partitions = description.items().to_vec();
            partitions
                .retain(|partition| args.input.selects(&partition.topic, partition.partition));
            print("topics", args, &partitions, &description)
        }
        Subject::Groups(args) => groups(args),
        Subject::Transactions(args) => {
            let description =
                describe(args, &settings::inventory(&args.input)?, Describe::transactions);
            print("transactions", args, description.items(), &description)
        }
    }
}

fn describe<T>(
    args: &DescribeArgs,
    inventory: &Inventory,
    ask: impl FnOnce(&Describe, &Inventory) -> Description<T>,
) -> Description<T> {
    let (resources, progress) = settings::resources(&args.input);
    progress::showing(!args.output.quiet, inventory, &progress, |_| {
        ask(&Describe::new().resources(resources), inventory)
    })
}

fn groups(args: &GroupsArgs) -> Result<Status, Failure> {
    let input = &args.shared.input;
    let ids: Vec<_> = args.group.iter().map(String::as_str).collect();
    // A group's offsets count even for a topic that is on none of these disks.
    let description =
        describe(&args.shared, &settings::whole_inventory(input)?, |describe, inventory| {
            describe.groups(inventory, &ids)
        });
    let mut groups = description.items().to_vec();
    let absent = ids.iter().find(|id| groups.iter().all(|group| group.id != **id));
    if let Some(id) = absent.filter(|_| description.summary().is_complete()) {
        return Err(Failure::Refused(format!(
            "there is no group '{id}', although the partition that would hold it is here"
        )));
    }
    if input.is_narrowed() {
        groups.iter_mut().for_each(|group| {
            group.offsets.retain(|offset| input.selects(&offset.topic, offset.partition))
        });
        groups.retain(|group| !group.offsets.is_empty());
        if groups.is_empty() && description.summary().is_complete() {
            return Err(Failure::Refused(
                "no group has an offset in the partitions that --topic and --partition select"
                    .into(),
            ));
        }
    }
    let status = print("groups", &args.shared, &groups, &description)?;
    if let Some(path) = &args.export {
        if let Some(id) = absent {
            return Err(Failure::Refused(format!(
                "nothing was exported, since group '{id}' was not found"
            )));
        }
        export(path, &groups, args.shared.output.quiet)?;
    }
    Ok(status)
}

fn export(path: &Path, groups: &[GroupDescription], is_quiet: bool) -> Result<(), Failure> {
    if groups.iter().any(|group| group.cluster_id != groups[0].cluster_id) {
        return Err(Failure::Refused(
            "nothing was exported, since the paths hold groups of several clusters".into(),
        ));
    }
    // Kafka's tool cannot reset a share group.
    let consumers = groups.iter().filter(|group| group.protocol != Some(GroupProtocol::Share));
    let rows = consumers.flat_map(|group| {
        group.offsets.iter().map(|offset| Row {
            group: &group.id,
            topic: &offset.topic,
            partition: offset.partition,
            offset: offset.offset,
        })
    });
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        return Err(Failure::Refused(
            "nothing was exported, since there is no committed offset of a consumer group".into(),
        ));
    }
    offsets_csv::export(path, &rows)?;
    if !is_quiet {
        stdout::complain(&reset::text(path, &rows));
    }
    Ok(())
}

fn print<T: Described>(
    subject: &str,
    args: &DescribeArgs,
    items: &[T],
    description: &Description<T>,
) -> Result<Status, Failure> {
    let mut totals = Totals::default();
    totals.add(description.summary());
    let mut out = Vec::new();
    if args.output.format == Format::Json {
        report::run_line(&mut out, "describe", &args.input).field("subject", subject);
        items.iter().for_each(|item| item.json(&mut out));
        description.findings().iter().for_each(|found| finding::json(&mut out, found));
        out.extend(report::summary_line(&totals));
    } else {
        let painter = Painter::for_stdout(args.output.color);
        let clusters: Vec<_> = items.chunk_by(|a, b| a.cluster_id() == b.cluster_id()).collect();
        let mut text =
            if items.is_empty() { format!("{} found\n\n", T::NONE) } else { String::new() };
        for cluster in &clusters {
            if clusters.len() > 1 {
                text += &format!(
                    "cluster {}\n",
                    escape::text(cluster[0].cluster_id().unwrap_or("with no id"))
                );
            }
            text += &T::tables(cluster, painter);
        }
        let mut findings = TextFindings::new(painter);
        text.extend(description.findings().iter().map(|found| findings.full(found)));
        out = (text.trim_end().to_owned() + "\n").into_bytes();
    }
    Stdout::new().finish(out)?;
    Ok(totals.status(false))
}
