"""Compares what consumers get from every replica with what they got before."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from drills import reading
from drills.cluster import Cluster
from drills.errors import require
from drills.reading import Record
from drills.seed import Seed
from drills.settings import NODES
from drills.workload import Content, Topic

_REMOTE_ROUNDS_SECONDS = 3


@dataclass
class Harm:
    """What went wrong with one topic, on any of its replicas."""

    lost: set[int] = field(default_factory=set)
    """The offsets of records that are missing or changed."""
    revived: set[int] = field(default_factory=set)
    """The offsets of records that consumers did not get before."""
    problems: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.lost or self.revived or self.problems)


def examine(cluster: Cluster, seed: Seed) -> dict[str, Harm]:
    """Reads with each node as the leader, then kills the last one and reads again."""
    topics = {topic.name: topic for topic in seed.history.topics}
    harms = {name: Harm() for name in topics}

    def read(names: list[str], source: str) -> None:
        # A topic that has stalled a consumer has failed, and would stall each read.
        readable = [name for name in names if not harms[name].problems]
        for name, got in reading.read(cluster, readable).items():
            _compare(topics[name], seed.records[name], got.records, harms[name])
            if got.problem:
                harms[name].problems.append(f"{source}: {got.problem}")
        if cluster.tiered:
            # Gives the leader's remote log manager time to delete what it would.
            time.sleep(_REMOTE_ROUNDS_SECONDS)

    cluster.wait_for_full_isr()
    # An ISR can date from before the stop. This read's probes bring it up to date.
    read(list(topics), "after the start")
    for node in NODES:
        cluster.wait_for_full_isr()
        led = cluster.make_leader(node, topics)
        read(led, f"node {node}")
        states = cluster.partitions()
        moved = [name for name in led if states[name].leader != node]
        require(not moved, f"node {node} lost {moved} while it was being read")
    cluster.kill(NODES[-1])
    cluster.wait_for_full_isr()
    read([n for n, t in topics.items() if set(t.replicas) != {NODES[-1]}], "failover")
    cluster.require_alive()
    return harms


def _compare(topic: Topic, before: list[Record], now: list[Record], harm: Harm) -> None:
    offsets = [record.offset for record in now]
    if offsets != sorted(set(offsets)):
        harm.problems.append("offsets repeat or go backwards")
    if topic.content is Content.COMPACTED:
        before, now = _final_state(before), _final_state(now)
    harm.lost |= {record.offset for record in set(before) - set(now)}
    harm.revived |= {record.offset for record in set(now) - set(before)}


def _final_state(records: Iterable[Record]) -> list[Record]:
    """Replicas are compacted each in its own way, and agree only on this."""
    latest = {record.key: record for record in records}
    return [record for record in latest.values() if record.value is not None]
