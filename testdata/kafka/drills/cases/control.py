"""Shows that the drills can fail, by doing what is known to lose records."""

from drills import reading
from drills.case import Case, Result, Scene
from drills.cluster import others
from drills.settings import NODES
from drills.standard import LATE_STARTS, LED_BY_EACH, STANDARD
from drills.verdict import Harm


def _move_leader_away(scene: Scene) -> list[Result]:
    """After a kill any node may lead, so each of them loses a topic that it led."""
    names = [topic.name for topic in LED_BY_EACH]
    for name in names:
        partition = scene.cluster.partition_dir(scene.seed.leaders[name], name)
        partition.rename(scene.cluster.folder / partition.name)
    scene.cluster.start(*NODES)
    harms = scene.examine()
    lost = {name: harms.pop(name).lost for name in names}
    worst = max(names, key=lambda name: len(lost[name]))
    subject = f"{worst}, which must lose records"
    seen = Result(subject, ["move away"], Harm(lost[worst]), bool(lost[worst]))
    return [seen, *scene.results(harms, [])]


def _start_without_a_first_segment(scene: Scene) -> list[Result]:
    """Each replica leads in turn, and the others then take over its log start."""
    target = LATE_STARTS[0]
    [name] = scene.damage([target])
    scene.cluster.start(*NODES)
    harms = scene.examine()
    # The last node has been killed by now.
    scene.cluster.make_leader(min(others(scene.node_of(target))), [name])
    records = reading.read(scene.cluster, [name])[name].records
    lost = {it.offset for it in set(scene.seed.records[name]) - set(records)}
    del harms[name]
    subject = f"{name}, whose peer must lose records"
    return [Result(subject, [], Harm(lost), bool(lost)), *scene.results(harms, [])]


CASES = [
    Case("control", STANDARD, _move_leader_away),
    Case("control-first-segment", STANDARD, _start_without_a_first_segment),
]
