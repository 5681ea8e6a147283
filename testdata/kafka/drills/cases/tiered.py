"""Damage to topics whose early offsets are only in the remote tier."""

from dataclasses import replace
from pathlib import Path

from trials.segments import logs_in

from drills import faults, reading, workload
from drills.case import Case, Result, Scene, targets
from drills.cluster import Cluster
from drills.errors import require
from drills.seed import History, Records
from drills.settings import BUCKET, NODES
from drills.verdict import Harm
from drills.workload import SEGMENT_BYTES, Content

_FAULTS = (
    faults.missing_epochs,
    faults.malformed_epochs,
    faults.last_epoch_only,
    faults.zeroed_page,
)
_CONFIGS = {
    "remote.storage.enable": "true",
    "local.retention.bytes": str(SEGMENT_BYTES),
}
_TARGETS = targets("tiered-", [(fault, Content.PLAIN) for fault in _FAULTS])
_TOPICS = [replace(target.topic, configs=_CONFIGS) for target in _TARGETS]
_NAMES = [topic.name for topic in _TOPICS]
_SECOND_EPOCH_FROM = 450


def _play(cluster: Cluster) -> Records:
    """Leaves all of the first leader epoch in the remote tier alone."""
    workload.write_plain(cluster, _NAMES, range(_SECOND_EPOCH_FROM))
    for node in NODES:
        cluster.make_leader(node, [t.name for t in _TOPICS if t.replicas[1] == node])
    workload.write_plain(cluster, _NAMES, range(_SECOND_EPOCH_FROM, 1200))
    cluster.wait_for("the tier to settle", lambda: _unsettled(cluster))
    return reading.read_whole(cluster, _NAMES)


def _unsettled(cluster: Cluster) -> list[str]:
    """Lists the replicas that have more to upload or to delete."""
    unsettled = []
    for topic, state in cluster.partitions().items():
        if topic not in _NAMES:
            continue
        for node in NODES:
            logs = logs_in(cluster.partition_dir(node, topic))
            if int(logs[0].stem) <= _SECOND_EPOCH_FROM or len(logs) > 3:
                unsettled.append(f"{topic} on node {node}")
        last_closed = logs_in(cluster.partition_dir(state.leader, topic))[-2].stem
        uploads = _objects(cluster, topic)
        if not any(upload.name.startswith(last_closed) for upload in uploads):
            unsettled.append(f"the uploads of {topic}")
    return unsettled


def _objects(cluster: Cluster, topic: str) -> set[Path]:
    return set((cluster.folder / BUCKET).glob(f"*/{topic}-0-*/*"))


def _examine(scene: Scene, before: dict[str, set[Path]]) -> dict[str, Harm]:
    harms = scene.examine()
    for topic, objects in before.items():
        require(bool(objects), f"{topic} had nothing in the remote tier")
        gone = objects - _objects(scene.cluster, topic)
        if gone:
            harms[topic].problems.append(f"{len(gone)} remote objects are gone")
    return harms


def _repair(scene: Scene) -> list[Result]:
    before = {topic: _objects(scene.cluster, topic) for topic in _NAMES}
    damaged = scene.damage(_TARGETS)
    scene.operator.follow("check")
    return scene.results(_examine(scene, before), damaged)


def _control(scene: Scene) -> list[Result]:
    """Leaves every replica without the first epoch, which must cost remote objects."""
    topic = _NAMES[0]
    before = {name: _objects(scene.cluster, name) for name in _NAMES}
    for node in NODES:
        faults.last_epoch_only(scene.cluster.partition_dir(node, topic))
    scene.cluster.start(*NODES)
    harms = _examine(scene, before)
    harm = harms.pop(topic)
    passed = bool(harm.lost and before[topic] - _objects(scene.cluster, topic))
    seen = Result(f"{topic}, which must lose records", [], harm, passed)
    return [seen, *scene.results(harms, [])]


HISTORY = History("tiered", _TOPICS, _play, tiered=True)
CASES = [Case("tiered", HISTORY, _repair), Case("tiered-control", HISTORY, _control)]
