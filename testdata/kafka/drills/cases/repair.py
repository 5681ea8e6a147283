"""Many faults at once, of which the peers hold sound copies. Follows `check`."""

from drills import faults
from drills.case import Case, Result, Role, Scene
from drills.settings import NODES
from drills.standard import ALL_DAMAGED, REPAIRABLE, STANDARD


def _partitions(scene: Scene) -> list[Result]:
    damaged = scene.damage(REPAIRABLE)
    in_three_segments = (faults.flipped_bit, faults.swapped_pages, faults.cut_end)
    for node, fault in zip(NODES, in_three_segments):
        fault(scene.cluster.partition_dir(node, ALL_DAMAGED.name))
    _damage_roots(scene)
    scene.operator.follow("check")
    return scene.results(scene.examine(), [*damaged, ALL_DAMAGED.name])


def _roots(scene: Scene) -> list[Result]:
    """Alone, so that no salvage of the whole log dir does the work of their steps."""
    _damage_roots(scene)
    scene.operator.follow("check")
    return scene.results(scene.examine(), [])


def _damage_roots(scene: Scene) -> None:
    for role in Role:
        node = role.node(scene.seed.leaders[faults.NEIGHBOUR])
        faults.malformed_recovery_points(scene.cluster.log_dir(node))
        faults.lost_and_found(scene.cluster.log_dir(node))


CASES = [Case("repair", STANDARD, _partitions), Case("repair-roots", STANDARD, _roots)]
