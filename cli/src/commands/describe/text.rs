//! Partitions, groups and transactions, as tables.

use kfsck::{GroupDescription, OutOfRange, PartitionDescription, TransactionDescription};

use super::lines::{GroupLine, GroupOffsetLine, HIDDEN, PartitionLine, TransactionLine, status};
use crate::output::reporter::Reporter;
use crate::output::style::Painter;
use crate::output::table::{Table, joined, or_dash};
use crate::output::units;

/// What `describe` can print a list of.
pub trait Described: Sized {
    /// What to say when there is none.
    const NONE: &str;
    /// A table is held in memory, so a long list gets several.
    const MAX_IN_A_TABLE: usize = usize::MAX;

    fn cluster_id(&self) -> Option<&str>;

    fn json(&self, reporter: &mut Reporter);

    fn tables(items: &[Self], painter: Painter) -> String;
}

impl Described for PartitionDescription {
    const NONE: &str = "no partitions";

    fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    fn json(&self, reporter: &mut Reporter) {
        reporter.line(&PartitionLine::of(self));
    }

    fn tables(partitions: &[Self], painter: Painter) -> String {
        let mut table = Table::new(
            "TOPIC PARTITION START HIGH-WATERMARK END SIZE SEGMENTS LEADER REPLICAS ISR ELR LAST-KNOWN-ELR CODECS FORMATS TIME-SPAN",
        );
        for Self { topic, partition, log, placement, .. } in partitions {
            let (log, placement) = (log.as_ref(), placement.as_ref());
            table.add([
                topic.clone(),
                partition.to_string(),
                or_dash(log.map(|log| log.start_offset)),
                or_dash(log.and_then(|log| log.high_watermark)),
                or_dash(log.map(|log| log.end_offset)),
                or_dash(log.map(|log| units::size(log.bytes).replace(' ', ""))),
                or_dash(log.map(|log| log.segments)),
                or_dash(placement.map(|placement| {
                    placement.leader.map_or("none".into(), |leader| leader.to_string())
                })),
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
        for topic in partitions
            .chunk_by(|a, b| (&a.topic, a.topic_id) == (&b.topic, b.topic_id))
            .map(|same| &same[0])
        {
            let configs = topic
                .configs
                .iter()
                .map(|(name, value)| format!("{name}={}", value.as_deref().unwrap_or(HIDDEN)));
            if topic.topic_id.is_some() {
                topics.add([
                    topic.topic.clone(),
                    or_dash(topic.topic_id),
                    configs.collect::<Vec<_>>().join(" "),
                ]);
            }
        }
        let is_leaderless = |partition: &Self| {
            partition.placement.as_ref().is_some_and(|placement| placement.leader.is_none())
        };
        let remark = match partitions.iter().any(is_leaderless) {
            true => {
                "LEADER and ISR are the last that the metadata log recorded. A broker that stops gives them up.\n\n"
            }
            false => "",
        };
        let mut tiered = Table::new("TOPIC PARTITION REMOTE-OFFSETS");
        for Self { topic, partition, log, .. } in partitions {
            if let Some(log) = log.as_ref().filter(|log| log.start_offset < log.local_start_offset)
            {
                let remote = format!("{}-{}", log.start_offset, log.local_start_offset - 1);
                tiered.add([topic.clone(), partition.to_string(), remote]);
            }
        }
        let mut buckets = Table::new("TOPIC PARTITION UPLOADED-OFFSETS UPLOADS STORED-SIZE");
        for Self { topic, partition, uploads, .. } in partitions {
            if let Some(it) = uploads {
                let offsets = it.offsets.as_ref().map(|it| format!("{}-{}", it.start(), it.end()));
                let (count, size) =
                    (it.segments.to_string(), units::size(it.bytes).replace(' ', ""));
                buckets.add([topic.clone(), partition.to_string(), or_dash(offsets), count, size]);
            }
        }
        let tiers = tiered.render(painter) + &buckets.render(painter);
        table.render(painter) + &tiers + &topics.render(painter) + remark
    }
}

impl Described for GroupDescription {
    const NONE: &str = "no groups";
    const MAX_IN_A_TABLE: usize = 10_000;

    fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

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
                table.add(
                    [group.id.as_str(), "-", "-", "-", "-", "-", &or_dash(group.protocol)]
                        .map(str::to_owned),
                );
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
                let cells = [
                    or_dash(Some(&group.id)),
                    offset.topic.clone(),
                    offset.partition.to_string(),
                    offset.offset.to_string(),
                    or_dash(offset.log_end_offset),
                    or_dash(offset.lag()),
                    or_dash(group.protocol),
                ];
                table.add(cells.into_iter().chain(mark));
            }
        }
        table.render(painter)
    }
}

impl Described for TransactionDescription {
    const NONE: &str = "no open transactions";

    fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    fn json(&self, reporter: &mut Reporter) {
        reporter.line(&TransactionLine::of(self));
    }

    fn tables(transactions: &[Self], painter: Painter) -> String {
        let mut table = Table::new(
            "TOPIC PARTITION PRODUCER-ID EPOCH FIRST-OFFSET AGE STATUS COORDINATOR TRANSACTIONAL-ID",
        );
        for open in transactions {
            table.add([
                open.topic.clone(),
                open.partition.to_string(),
                open.producer_id.to_string(),
                open.producer_epoch.to_string(),
                open.first_offset.to_string(),
                or_dash(open.age_ms.map(units::duration)),
                status(open.status).into(),
                or_dash(open.coordinator_state.as_ref()),
                or_dash(open.transactional_id.as_ref()),
            ]);
        }
        table.render(painter)
            + "AGE runs to the last activity that the files show, not to today.\n\n"
    }
}
