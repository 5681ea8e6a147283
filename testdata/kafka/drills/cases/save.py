"""An unclean election, whose loser is about to truncate. Follows `forecast`.

A group has read what is lost, and is reset as `compare` says.
"""

import json
import re
import shlex
from pathlib import Path

from trials.segments import Batch, batches, logs_in

from drills import reading, workload
from drills.case import Case, Result, Scene
from drills.cluster import Cluster
from drills.errors import require
from drills.reading import Record
from drills.seed import History, Records
from drills.workload import Topic

TOPIC, GROUP = "ledger", "auditors"
DOOMED = "committed on the old leader alone"
OLD_LEADER, NEW_LEADER = 1, 2


def _play(cluster: Cluster) -> Records:
    workload.write_transactions(cluster, [TOPIC], range(300))
    cluster.stop(NEW_LEADER)
    cluster.wait_for_full_isr()
    workload.write_transactions(cluster, [TOPIC], range(300, 450))
    before = reading.read_whole(cluster, [TOPIC])[TOPIC]
    workload.commit(cluster, GROUP, TOPIC, before[-1].offset + 1)
    cluster.wait_for_checkpoints()
    cluster.kill(OLD_LEADER)
    cluster.start(NEW_LEADER)

    def leaderless() -> list[str]:
        cluster.ask("elect", kind="UNCLEAN", topics=[TOPIC])
        return [] if cluster.partitions()[TOPIC].leader == NEW_LEADER else [TOPIC]

    cluster.wait_for("an unclean election", leaderless)
    workload.write_plain(cluster, [TOPIC], range(1000, 1060))
    after = reading.read_whole(cluster, [TOPIC])[TOPIC]
    doomed = [record for record in before if record not in after]
    require(bool(doomed), "the election costs no record")
    return {TOPIC: after, DOOMED: doomed}


def first_difference(cluster: Path) -> int:
    """Where the logs of the first two nodes part. A consumer may get no record there."""

    def stored(node: str) -> list[Batch]:
        logs = logs_in(cluster / node / f"{TOPIC}-0")
        return [batch for log in logs for batch in batches(log.read_bytes())]

    pairs = zip(stored("n1"), stored("n2"))
    return next(old.offsets.start for old, new in pairs if old.data != new.data)


def _save(scene: Scene) -> list[Result]:
    comparison = scene.operator.shell.attempt("kfsck compare n1 n2 n3").stdout
    scene.operator.follow("forecast")
    scene.require_steps("save-records")
    _reset_group(scene, comparison)
    harm = scene.examine()[TOPIC]
    saved, doomed = _saved(scene), set(scene.seed.records[DOOMED])
    harm.lost |= {record.offset for record in doomed - saved}
    harm.revived |= {record.offset for record in saved - doomed}
    subject = f"{TOPIC}, with {len(doomed)} to save"
    return [Result(subject, scene.steps(), harm, not harm)]


def _reset_group(scene: Scene, comparison: str) -> None:
    """The group must go on with the first record of the new leader."""
    commands = re.findall(r"`(kafka-consumer-groups\.sh [^`]*)`", comparison)
    require(len(commands) == 1, f"`compare` gives {len(commands)} resets")
    scene.cluster.wait_for_full_isr()
    scene.operator.shell.run(commands[0])
    position = int(scene.cluster.ask("position", group=GROUP, topic=TOPIC))
    fork = first_difference(scene.seed.folder)
    require(position == fork, f"the group is reset to {position}, not {fork}")


def _saved(scene: Scene) -> set[Record]:
    """Reads the files that the commands wrote, which are their last words."""
    saved = set()
    for step in scene.operator.followed:
        for command in step.commands:
            file = scene.cluster.folder / shlex.split(command)[-1]
            for line in map(json.loads, file.read_text().splitlines()):
                if line["type"] == "record" and line["topic"] == TOPIC:
                    key, value = line["key"]["text"], line["value"]["text"]
                    saved.add(Record(line["offset"], key, value))
    return {record for record in saved if record.key != reading.PROBE}


_TOPICS = [Topic(TOPIC, replicas=[OLD_LEADER, NEW_LEADER])]
UNCLEAN = History("unclean", _TOPICS, _play)
CASES = [Case("save", UNCLEAN, _save)]
