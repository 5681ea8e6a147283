"""Shows that the drills can fail, by doing what is known to lose records."""

from drills.case import Case, Result, Scene
from drills.settings import NODES
from drills.standard import LED_BY_EACH, STANDARD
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


CASES = [Case("control", STANDARD, _move_leader_away)]
