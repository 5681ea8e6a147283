//! Partitions, groups and transactions, as tables and as JSON.

use kfsck::{
    GroupDescription, OutOfRange, PartitionDescription, TransactionDescription, TransactionStatus,
};

use crate::output::json::{self, Object, Text};
use crate::output::style::Painter;
use crate::output::table::{Table, joined, or_dash};
use crate::output::units;

/// What `describe` can print a list of.
pub trait Described: Sized {
    /// What to say when there is none.
    const NONE: &str;

    fn cluster_id(&self) -> Option<&str>;

    fn json(&self, out: &mut Vec<u8>);

    fn tables(items: &[Self], painter: Painter) -> String;
}

const HIDDEN: &str = "[hidden]";

impl Described for PartitionDescription {
    const NONE: &str = "no partitions";

    fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    fn json(&self, out: &mut Vec<u8>) {
        let mut line = Object::line(out, "topic_partition");
        line.optional("cluster_id", self.cluster_id())
            .field("topic", &self.topic)
            .optional("topic_id", self.topic_id.map(Text))
            .field("partition", self.partition);
        if let Some(log) = &self.log {
            line.path(&log.path)
                .field("copies", log.copies)
                .field("log_start_offset", log.start_offset)
                .field("local_log_start_offset", log.local_start_offset)
                .field("log_end_offset", log.end_offset)
                .optional("high_watermark", log.high_watermark)
                .field("bytes", log.bytes)
                .field("segments", log.segments)
                .optional("first_timestamp", log.time_span.as_ref().map(|span| span.start()))
                .optional("last_timestamp", log.time_span.as_ref().map(|span| span.end()))
                .field("codecs", &log.codecs.iter().map(Text).collect::<Vec<_>>()[..])
                .field("magics", &log.magics[..]);
        }
        if let Some(placement) = &self.placement {
            line.field("leader", placement.leader.unwrap_or(-1))
                .field("leader_epoch", placement.leader_epoch)
                .field("replicas", &placement.replicas[..])
                .field("isr", &placement.isr[..])
                .field("elr", &placement.elr[..])
                .field("last_known_elr", &placement.last_known_elr[..]);
            let configs = self
                .configs
                .iter()
                .map(|(name, value)| (name.as_str(), value.as_deref().unwrap_or(HIDDEN)));
            json::map(line.key("configs"), configs);
        }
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
        table.render(painter) + &tiered.render(painter) + &topics.render(painter) + remark
    }
}

impl Described for GroupDescription {
    const NONE: &str = "no groups";

    fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    fn json(&self, out: &mut Vec<u8>) {
        Object::line(out, "group")
            .optional("cluster_id", self.cluster_id())
            .field("group", &self.id)
            .optional("protocol", self.protocol.map(Text))
            .field("members", self.members);
        for offset in &self.offsets {
            Object::line(out, "group_offset")
                .optional("cluster_id", self.cluster_id())
                .field("group", &self.id)
                .field("topic", &offset.topic)
                .field("partition", offset.partition)
                .field("current_offset", offset.offset)
                .optional("log_start_offset", offset.log_start_offset)
                .optional("log_end_offset", offset.log_end_offset)
                .optional("lag", offset.lag())
                .optional("out_of_range", offset.out_of_range.map(Text))
                .optional("timestamp", offset.time);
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

    fn json(&self, out: &mut Vec<u8>) {
        Object::line(out, "transaction")
            .optional("cluster_id", self.cluster_id())
            .field("topic", &self.topic)
            .field("partition", self.partition)
            .field("producer_id", self.producer_id)
            .field("producer_epoch", self.producer_epoch)
            .field("first_offset", self.first_offset)
            .optional("start_timestamp", self.start_time)
            .optional("age_ms", self.age_ms)
            .field("status", status(self.status))
            .optional("transactional_id", self.transactional_id.as_ref())
            .optional("coordinator_state", self.coordinator_state.as_ref());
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

fn status(status: TransactionStatus) -> &'static str {
    match status {
        TransactionStatus::InProgress => "in-progress",
        TransactionStatus::Hanging => "hanging",
        _ => "unknown",
    }
}
