"""Salvages of single topics, whose steps put partitions back into a log dir."""

from drills import faults
from drills.case import Case, Result, Scene
from drills.cluster import dir_name, others
from drills.errors import require
from drills.settings import NODES
from drills.standard import REPAIRABLE, STANDARD, UNREPLICATED

_FAULTS = (faults.zeroed_page, faults.cut_end, faults.damaged_commit_marker)


def _from_peers(scene: Scene) -> list[Result]:
    targets = [target for target in REPAIRABLE if target.fault in _FAULTS]
    damaged = scene.damage(targets)
    last_on_node = {scene.node_of(target): target for target in targets}
    for target in targets:
        node, topic = scene.node_of(target), target.topic.name
        peers = " ".join(f"--from {dir_name(peer)}" for peer in others(node))
        source = f"{dir_name(node)} --topic {topic}"
        command = f"kfsck salvage {source} {peers} --output out-{topic}"
        # kfsck cannot vouch for a start while the node has more damage.
        scene.operator.salvage(command, may_decide=target is not last_on_node[node])
    scene.cluster.start(*NODES)
    harms = scene.examine()
    salvaged = {topic: harms.pop(topic) for topic in damaged}
    results = [Result(t, ["salvage"], harm, not harm) for t, harm in salvaged.items()]
    return results + scene.results(harms, [])


def _accepting_loss(scene: Scene) -> list[Result]:
    """Consumers must lack the offsets that the salvage calls lost, and no others."""
    (node,), topic = UNREPLICATED.replicas, UNREPLICATED.name
    faults.zeroed_page(scene.cluster.partition_dir(node, topic))
    faults.missing_segment(scene.cluster.partition_dir(node, topic))
    source = f"{dir_name(node)} --topic {topic}"
    command = f"kfsck salvage {source} --accept-loss --output out"
    reported: set[int] = set()
    for line in scene.operator.salvage(command, may_decide=True):
        if line.get("kind") == "lost":
            reported.update(range(line["first_offset"], line["last_offset"] + 1))
    require(bool(reported), "the salvage reports no loss")
    scene.cluster.start(*NODES)
    harms = scene.examine()
    harm = harms.pop(topic)
    passed = harm.lost == reported and not harm.revived and not harm.problems
    subject = f"{topic}, with {len(reported)} reported lost"
    return [Result(subject, ["salvage"], harm, passed), *scene.results(harms, [])]


CASES = [
    Case("partitions-from-peers", STANDARD, _from_peers),
    Case("partitions-with-loss", STANDARD, _accepting_loss),
]
