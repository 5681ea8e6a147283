"""A hanging transaction, which holds read_committed consumers back. Follows `check`."""

from drills import late_write, reading, workload
from drills.case import Case, Result, Scene
from drills.cluster import Cluster
from drills.errors import require
from drills.reading import Record
from drills.seed import History, Records
from drills.settings import broker_port
from drills.workload import Topic

_TOPIC = "payments"


def _play(cluster: Cluster) -> Records:
    workload.write_transactions(cluster, [_TOPIC], range(300))
    before = reading.read_whole(cluster, [_TOPIC])[_TOPIC]
    leader = cluster.partitions()[_TOPIC].leader
    hanging = late_write.send(broker_port(cluster.ports, leader), _TOPIC)
    behind = [Record(hanging + n, "key", workload.value(_TOPIC, n)) for n in (1, 2, 3)]
    workload.write(cluster, [(_TOPIC, record.key, record.value) for record in behind])
    held = reading.read(cluster, [_TOPIC])[_TOPIC]
    require(held.records == before, "the transaction holds no consumer back")
    return {_TOPIC: before + behind}


def _abort(scene: Scene) -> list[Result]:
    scene.operator.follow("check")
    scene.require_steps("abort-transaction")
    return scene.results(scene.examine(), [_TOPIC])


_UNVERIFIED = {"transaction.partition.verification.enable": "false"}
_HISTORY = History("hanging", [Topic(_TOPIC)], _play, settings=_UNVERIFIED)
CASES = [Case("abort", _HISTORY, _abort)]
