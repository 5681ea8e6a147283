"""Several faults at once, at seeded places, of which each partition has a sound copy."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from trials import faults as anywhere
from trials.segments import METADATA_LOG, logs_in

from drills import faults, reading, workload
from drills.cluster import Cluster
from drills.seed import History, Records
from drills.settings import NODES
from drills.workload import Content, Topic

GROUP, POSITION = "readers", 345
TOPICS = [
    *(Topic(f"plain-{n}", replicas=NODES[n:] + NODES[:n]) for n in range(3)),
    Topic("two-in-sync", configs={"min.insync.replicas": "2"}),
    Topic("unclean", configs={"unclean.leader.election.enable": "true"}),
    Topic("payments", Content.TRANSACTIONAL),
    Topic("profiles", Content.COMPACTED),
]
_COORDINATORS = ("__consumer_offsets", "__transaction_state")
_IN_A_LOG = [
    anywhere.any_bit,
    anywhere.bit_outside_the_checksum,
    anywhere.overwritten_run,
    anywhere.shifted_bytes,
    anywhere.resized_log,
]


def _play(cluster: Cluster) -> Records:
    workload.fill(cluster, TOPICS)
    for position in range(POSITION - 20, POSITION + 1):
        workload.commit(cluster, GROUP, TOPICS[0].name, position)
    return reading.read_whole(cluster, [topic.name for topic in TOPICS])


HISTORY = History("incident", TOPICS, _play)


@dataclass
class Incident:
    cluster: Cluster
    leaders: dict[str, int]
    dice: Random
    untouched: list[str] = field(default_factory=lambda: [t.name for t in TOPICS])

    def strike(self) -> list[str]:
        """Inflicts three kinds of fault or more, and says what it did."""
        kinds: list[Callable[[], str]] = [
            self._on_all_three,
            self._on_the_leader,
            self._missing_directory,
            self._coordinator,
            self._metadata,
            self._blocker,
        ]
        chosen = self.dice.sample(kinds, self.dice.randint(3, len(kinds)))
        return [kind() for kind in chosen]

    def _topic(self, prefix: str = "") -> str:
        names = [name for name in self.untouched if name.startswith(prefix)]
        name = self.dice.choice(names or self.untouched)
        self.untouched.remove(name)
        return name

    def _anywhere(self, partition: Path) -> str:
        fault = self.dice.choice(_IN_A_LOG)
        return (
            f"{partition.parent.name}: {fault(anywhere.Target(partition, self.dice))}"
        )

    def _on_all_three(self) -> str:
        topic = self._topic("p")
        if topic == "profiles":
            topic = self._topic("p")
        # Replicas roll at different offsets, so the places go by the share of the log.
        for node, share in zip(self.dice.sample(NODES, 3), (0.15, 0.5, 0.85)):
            logs = logs_in(self.cluster.partition_dir(node, topic))
            at = int(share * sum(log.stat().st_size for log in logs))
            while at >= logs[0].stat().st_size:
                at -= logs.pop(0).stat().st_size
            content = logs[0].read_bytes()
            size = min(self.dice.randint(1, 2000), len(content) - at)
            junk = self.dice.choice([bytes(size), self.dice.randbytes(size)])
            logs[0].write_bytes(content[:at] + junk + content[at + size :])
        return f"{topic} damaged on all three"

    def _on_the_leader(self) -> str:
        topic = self._topic()
        return self._anywhere(self.cluster.partition_dir(self.leaders[topic], topic))

    def _missing_directory(self) -> str:
        topic = self._topic()
        node = self.dice.choice([self.leaders[topic], *NODES])
        faults.missing_directory(self.cluster.partition_dir(node, topic))
        return f"n{node}: {topic} removed"

    def _coordinator(self) -> str:
        topic = self.dice.choice(_COORDINATORS)
        node = self.dice.choice([self.leaders[topic], *NODES])
        return self._anywhere(self.cluster.partition_dir(node, topic))

    def _metadata(self) -> str:
        node = self.dice.choice(NODES)
        log = self.cluster.log_dir(node) / METADATA_LOG
        match self.dice.randrange(5):
            case 0:
                shutil.rmtree(log)
                return f"n{node}: metadata log removed"
            case 1:
                faults.malformed_quorum_state(log)
                return f"n{node}: quorum-state spoilt"
            case _:
                return self._anywhere(log)

    def _blocker(self) -> str:
        node = self.dice.choice(NODES)
        in_root = [faults.lost_and_found, faults.malformed_recovery_points]
        fault = self.dice.choice(
            [*in_root, faults.resource_fork, faults.missing_topic_id]
        )
        partition = self.cluster.partition_dir(node, self._topic())
        fault(partition.parent if fault in in_root else partition)
        return f"n{node}: {fault.__name__}"
