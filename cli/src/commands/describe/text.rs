//! Partitions, groups and transactions, as tables.

use itertools::{Itertools, chain};
use kfsck::{GroupDescription, OutOfRange, PartitionDescription, TransactionDescription};

use super::lines::{GroupLine, GroupOffsetLine, HIDDEN, PartitionLine, TransactionLine, status};
use crate::output::reporter::Reporter;
use crate::output::style::Painter;
use crate::output::table::{Table, cells, joined, or_dash};
use crate::output::units;

/// What `describe` can print a list of.
pub trait Described: Sized {
    const SUBJECT: &str;
    /// What to say when there is none.
    const NONE: &str;
    /// A table is held in memory, so a long list gets several.
    const MAX_IN_A_TABLE: usize = usize::MAX;

    fn json(&self, reporter: &mut Reporter);

    fn tables(items: &[Self], painter: Painter) -> String;
}

/// `name=value`, with a secret hidden.
pub fn setting(name: &str, value: &Option<String>) -> String {
    format!("{name}={}", value.as_deref().unwrap_or(HIDDEN))
}

impl Described for PartitionDescription {
    const SUBJECT: &str = "topics";
    const NONE: &str = "no partitions";

    fn json(&self, reporter: &mut Reporter) {
        reporter.line(&PartitionLine::of(self));
    }

    fn tables(partitions: &[Self], painter: Painter) -> String {
        let mut table = Table::new(
            "TOPIC PARTITION START HIGH-WATERMARK END SIZE SEGMENTS LEADER REPLICAS ISR ELR LAST-KNOWN-ELR CODECS FORMATS TIME-SPAN",
        );
        for Self { topic, partition, log, placement, .. } in partitions {
            let (log, placement) = (log.as_ref(), placement.as_ref());
            let leader = placement.map(|it| it.leader.map_or("none".into(), |it| it.to_string()));
            table.add(cells![
                topic,
                partition,
                or_dash(log.map(|log| log.start_offset)),
                or_dash(log.and_then(|log| log.high_watermark)),
                or_dash(log.map(|log| log.end_offset)),
                or_dash(log.map(|log| units::size_cell(log.bytes))),
                or_dash(log.map(|log| log.segments)),
                or_dash(leader),
                joined(placement.iter().flat_map(|placement| &placement.replicas)),
                joined(placement.iter().flat_map(|placement| &placement.isr)),
                joined(placement.iter().flat_map(|placement| &placement.elr)),
                joined(placement.iter().flat_map(|placement| &placement.last_known_elr)),
                joined(log.iter().flat_map(|log| &log.codecs)),
                joined(log.iter().flat_map(|log| &log.magics).map(|magic| format!("v{magic}"))),
                or_dash(log.and_then(|log| log.time_span.as_ref()).map(units::time_span)),
            ]);
        }
        let mut topics = Table::new("TOPIC TOPIC-ID CONFIGS");
        let firsts =
            partitions.iter().dedup_by(|a, b| (&a.topic, a.topic_id) == (&b.topic, b.topic_id));
        for Self { topic, topic_id, configs, .. } in firsts.filter(|it| it.topic_id.is_some()) {
            let configs = configs.iter().map(|(name, value)| setting(name, value)).join(" ");
            topics.add(cells![topic, or_dash(*topic_id), configs]);
        }
        let mut tiered = Table::new("TOPIC PARTITION REMOTE-OFFSETS");
        let mut buckets = Table::new("TOPIC PARTITION UPLOADED-OFFSETS UPLOADS STORED-SIZE");
        for Self { topic, partition, log, uploads, .. } in partitions {
            if let Some(it) = log.as_ref().filter(|it| it.start_offset < it.local_start_offset) {
                let remote = format!("{}-{}", it.start_offset, it.local_start_offset - 1);
                tiered.add(cells![topic, partition, remote]);
            }
            if let Some(it) = uploads {
                let offsets = or_dash(it.offsets.as_ref().map(units::range));
                let size = units::size_cell(it.bytes);
                buckets.add(cells![topic, partition, offsets, it.segments, size]);
            }
        }
        let mut text = [table, tiered, buckets, topics].map(|it| it.render(painter)).concat();
        if partitions.iter().flat_map(|it| &it.placement).any(|it| it.leader.is_none()) {
            text += "LEADER and ISR are the last that the metadata log recorded. A broker that stops gives them up.\n\n";
        }
        text
    }
}

impl Described for GroupDescription {
    const SUBJECT: &str = "groups";
    const NONE: &str = "no groups";
    const MAX_IN_A_TABLE: usize = 10_000;

    fn json(&self, reporter: &mut Reporter) {
        reporter.line(&GroupLine::of(self));
        for offset in &self.offsets {
            reporter.line(&GroupOffsetLine::of(self, offset));
        }
    }

    fn tables(groups: &[Self], painter: Painter) -> String {
        let mut table =
            Table::new("GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG PROTOCOL");
        for group in groups {
            if group.offsets.is_empty() {
                table.add(cells![group.id, "-", "-", "-", "-", "-", or_dash(group.protocol)]);
            }
            for offset in &group.offsets {
                let mark = offset.out_of_range.map(|how| match how {
                    OutOfRange::BelowLogStart => format!(
                        "<- out of range: the log starts at {}",
                        or_dash(offset.log_start_offset)
                    ),
                    OutOfRange::BeyondLogEnd => "<- out of range: beyond the end of the log".into(),
                    _ => "<- out of range: committed for an earlier topic of this name".into(),
                });
                let place =
                    cells![or_dash(Some(&group.id)), offset.topic, offset.partition, offset.offset];
                let rest = [
                    or_dash(offset.log_end_offset),
                    or_dash(offset.lag()),
                    or_dash(group.protocol),
                ];
                table.add(chain!(place, rest, mark));
            }
        }
        table.render(painter)
    }
}

impl Described for TransactionDescription {
    const SUBJECT: &str = "transactions";
    const NONE: &str = "no open transactions";

    fn json(&self, reporter: &mut Reporter) {
        reporter.line(&TransactionLine::of(self));
    }

    fn tables(transactions: &[Self], painter: Painter) -> String {
        let mut table = Table::new(
            "TOPIC PARTITION PRODUCER-ID EPOCH FIRST-OFFSET AGE STATUS COORDINATOR TRANSACTIONAL-ID",
        );
        for open in transactions {
            table.add(cells![
                open.topic,
                open.partition,
                open.producer_id,
                open.producer_epoch,
                open.first_offset,
                or_dash(open.age_ms.map(units::duration)),
                status(open.status),
                or_dash(open.coordinator_state.as_ref()),
                or_dash(open.transactional_id.as_ref()),
            ]);
        }
        table.render(painter)
            + "AGE runs to the last activity that the files show, not to today.\n\n"
    }
}
