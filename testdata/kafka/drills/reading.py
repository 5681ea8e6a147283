"""What a read_committed consumer gets from a topic."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from drills.cluster import Cluster
from drills.errors import require

PROBE = "probe"
"""The key of the records that readings append, and leave out."""


class Record(NamedTuple):
    offset: int
    key: str
    value: str | None


@dataclass(frozen=True)
class Reading:
    records: list[Record]
    problem: str | None
    """Why the consumer did not reach the end, if it did not."""


def read(cluster: Cluster, topics: Iterable[str]) -> dict[str, Reading]:
    """Appends a probe to each topic, and reads from the start up to the probe."""
    # A new leader serves remote offsets only when it has loaded their metadata.
    patience_ms = 30_000 if cluster.tiered else 12_000
    request = {"topics": list(topics), "probe": PROBE, "patience_ms": patience_ms}
    replies = cluster.ask("read", **request)
    return {
        topic: Reading([Record(*r) for r in reply["records"]], reply.get("problem"))
        for topic, reply in replies.items()
    }


def read_whole(cluster: Cluster, topics: Iterable[str]) -> dict[str, list[Record]]:
    """Reads topics that must be readable to their end, and not empty."""
    readings = read(cluster, topics)
    for topic, reading in readings.items():
        require(reading.problem is None, f"{topic}: {reading.problem}")
        require(bool(reading.records), f"{topic} is empty")
    return {topic: reading.records for topic, reading in readings.items()}
