//! A topic, and where its partitions live.

use std::collections::BTreeMap;

use crate::base::Uuid;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Topic {
    pub(crate) name: String,
    pub(crate) id: Uuid,
    pub(crate) partitions: BTreeMap<i32, Assignment>,
}

impl Topic {
    /// Whether `id`, from a directory or a commit, is that of an earlier topic of this name.
    pub(crate) fn disowns(&self, id: Option<Uuid>) -> bool {
        id.is_some_and(|id| id != self.id)
    }
}

/// Where a partition lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Assignment {
    pub(crate) replicas: Vec<i32>,
    /// The log dir of each replica, in the same order. It is empty before Kafka 3.7.
    pub(crate) directories: Vec<Uuid>,
    pub(crate) isr: Vec<i32>,
    /// The eligible leader replicas: out of the ISR, and known to hold every committed record.
    pub(crate) elr: Vec<i32>,
    /// Those that were eligible until they crashed. One of them is elected if nobody else can be.
    pub(crate) last_known_elr: Vec<i32>,
    /// `None` while the partition is offline, as it is after its last replica stopped cleanly.
    pub(crate) leader: Option<i32>,
    pub(crate) leader_epoch: i32,
    /// It rises with every change, so it tells the newer of two assignments.
    pub(crate) partition_epoch: i32,
}

impl Assignment {
    /// Whether the controller may make `broker` the leader before it has caught up with another.
    pub(crate) fn can_elect(&self, broker: i32) -> bool {
        let has_no_candidate = self.isr.is_empty() && self.elr.is_empty();
        self.leader == Some(broker)
            || has_no_candidate
            || [&self.isr, &self.elr, &self.last_known_elr].iter().any(|set| set.contains(&broker))
    }

    /// The replicas on other brokers than `own`.
    pub(crate) fn peers_of(&self, own: Option<i32>) -> Vec<i32> {
        self.replicas.iter().copied().filter(|&broker| Some(broker) != own).collect()
    }
}
