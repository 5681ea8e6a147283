"""Moves a consumer group with the files that `--export` writes."""

from drills import reading, workload
from drills.case import Case, Result, Scene
from drills.cluster import Cluster
from drills.errors import require
from drills.seed import History, Records
from drills.settings import NODES
from drills.workload import Topic

_TOPIC, _GROUP = "orders", "billing"
_STUCK_AT = 300
# The last is within a poll of the group, behind records that it can read.
_PILLS = (_STUCK_AT, _STUCK_AT + 1, _STUCK_AT + 40)
_FIRST_READABLE = _STUCK_AT + 2


def _play(cluster: Cluster) -> Records:
    values = [workload.value(_TOPIC, number) for number in range(2000)]
    for offset in _PILLS:
        values[offset] = values[offset][:-20]
    workload.write(cluster, [(_TOPIC, "key", value) for value in values])
    workload.commit(cluster, _GROUP, _TOPIC, _STUCK_AT)
    return reading.read_whole(cluster, [_TOPIC])


def _export(scene: Scene) -> list[Result]:
    restore = _reset_command(scene, "describe groups n1 n2 n3 --export groups.csv")
    skip = _reset_command(scene, f"pills n1 n2 n3 --group {_GROUP} --export skip.csv")
    scene.cluster.start(*NODES)
    scene.cluster.wait_for_full_isr()
    workload.commit(scene.cluster, _GROUP, _TOPIC, 0)
    _reset(scene, restore, _STUCK_AT)
    _reset(scene, skip, _FIRST_READABLE)
    harm = scene.examine()[_TOPIC]
    return [Result(_TOPIC, ["restore offsets", "skip pills"], harm, not harm)]


def _reset_command(scene: Scene, arguments: str) -> str:
    result = scene.operator.shell.attempt(f"kfsck {arguments}")
    lines = [line.strip() for line in (result.stdout + result.stderr).splitlines()]
    commands = [line for line in lines if line.startswith("kafka-consumer-groups.sh")]
    require(len(commands) == 1, f"`kfsck {arguments}` prints {len(commands)} commands")
    return commands[0]


def _reset(scene: Scene, command: str, wanted: int) -> None:
    def position() -> int:
        return int(scene.cluster.ask("position", group=_GROUP, topic=_TOPIC))

    before = position()
    scene.operator.shell.run(command)
    require(position() == before, f"`{command}` is no dry run")
    scene.operator.shell.run(command.replace("--dry-run", "--execute"))
    after = position()
    require(after == wanted, f"`{command}` moves the group to {after}, not {wanted}")


CASES = [Case("export", History("pills", [Topic(_TOPIC)], _play), _export)]
