"""Creates topics and fills them with several segments of JSON records."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from fixtures.broker import wait_for_cleaner

from drills.cluster import Cluster
from drills.settings import NODES

SEGMENT_BYTES = 32768
_ROUND_RECORDS = 30
_KEYS = 240

Write = tuple[str, str, str | None]
"""A topic, a key and a value."""


class Content(Enum):
    PLAIN = "plain"
    COMPACTED = "compacted"
    TRANSACTIONAL = "transactional"


@dataclass(frozen=True)
class Topic:
    name: str
    content: Content = Content.PLAIN
    replicas: Sequence[int] = NODES
    """The first one leads."""
    configs: Mapping[str, str] = field(default_factory=dict)
    partitions: int = 1
    segment_bytes: int = SEGMENT_BYTES


def create(cluster: Cluster, topics: Sequence[Topic]) -> None:
    # Kafka 4 refuses a segment.bytes below 1 MiB, but has a second name for tests.
    prefix = "internal." if cluster.client.release.at_least(4, 1) else ""
    requests = []
    for topic in topics:
        configs = {f"{prefix}segment.bytes": str(topic.segment_bytes), **topic.configs}
        if topic.content is Content.COMPACTED:
            configs["cleanup.policy"] = "compact"
        places = {"replicas": list(topic.replicas), "partitions": topic.partitions}
        requests.append({"name": topic.name, "configs": configs, **places})
    cluster.ask("create", topics=requests)
    names = {topic.name for topic in topics}
    cluster.wait_for("new topics", lambda: names - cluster.partitions().keys())
    cluster.wait_for_full_isr()


def fill(cluster: Cluster, topics: Sequence[Topic]) -> None:
    """Gives each topic about four segments of its kind of content."""

    def names(content: Content) -> list[str]:
        return [topic.name for topic in topics if topic.content is content]

    write_plain(cluster, names(Content.PLAIN), range(720))
    write_transactions(cluster, names(Content.TRANSACTIONAL), range(720))
    _write_compacted(cluster, names(Content.COMPACTED))


def value(topic: str, number: int) -> str:
    """Differs by topic, but not in length, so that one's pages fit another's log."""
    return json.dumps({"number": number, "topic": (topic * 120)[:120]})


def write(cluster: Cluster, records: Iterable[Write]) -> None:
    cluster.ask("write", rounds=[{"records": list(records)}])


def write_plain(cluster: Cluster, topics: Sequence[str], numbers: range) -> None:
    cluster.ask("write", rounds=[{"records": r} for r in _rounds(topics, numbers)])


def write_transactions(cluster: Cluster, topics: Sequence[str], numbers: range) -> None:
    """Aborts the second of every three transactions."""
    rounds = [
        {"records": records, "end": "abort" if index % 3 == 1 else "commit"}
        for index, records in enumerate(_rounds(topics, numbers))
    ]
    cluster.ask("write", rounds=rounds)


def commit(cluster: Cluster, group: str, topic: str, offset: int) -> None:
    def failed() -> list[str]:
        cluster.ask("commit", group=group, topic=topic, offset=offset)
        return []

    cluster.wait_for("the group's coordinator", failed)


def _rounds(topics: Sequence[str], numbers: range) -> list[list[Write]]:
    starts = range(0, len(numbers), _ROUND_RECORDS)
    parts = [numbers[start : start + _ROUND_RECORDS] for start in starts]
    return [
        [(t, f"key-{n % _KEYS}", value(t, n)) for t in topics for n in part]
        for part in parts
    ]


def _write_compacted(cluster: Cluster, topics: Sequence[str]) -> None:
    """Leaves a compacted part, then tombstones whose keys still have old values."""
    write_plain(cluster, topics, range(3 * _KEYS))
    for topic in topics:
        for node, server in cluster.running.items():
            wait_for_cleaner(server, cluster.log_dir(node), topic)
        lag = {"name": "min.compaction.lag.ms", "value": str(10**12)}
        cluster.ask("configure", topic=topic, **lag)
    deleted = range(0, _KEYS, 10)
    write(cluster, [(t, f"key-{n}", None) for t in topics for n in deleted])
    write(cluster, [(t, f"new-{n}", value(t, n)) for t in topics for n in range(400)])
