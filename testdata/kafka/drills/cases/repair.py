"""Faults whose records the peers hold. Follows `check` or `compare`."""

from drills import faults
from drills.case import Case, Result, Role, Scene
from drills.settings import NODES
from drills.standard import ALL_DAMAGED, LATE_STARTS, LED_BY_EACH, REPAIRABLE, STANDARD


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


def _first_segments(scene: Scene) -> list[Result]:
    """Only the epoch checkpoint remembers them."""
    damaged = scene.damage(LATE_STARTS)
    scene.operator.follow("check")
    scene.require_steps("salvage")
    return scene.results(scene.examine(), damaged)


def _from_faulty_copies(scene: Scene) -> list[Result]:
    """Two nodes lack a segment, and the third has a wrong field in it."""
    names = [topic.name for topic in LED_BY_EACH[:2]]
    for name, fault in zip(names, (faults.wrong_base_offset, faults.wrong_epoch)):
        for node in NODES[:2]:
            faults.missing_segment(scene.cluster.partition_dir(node, name))
        fault(scene.cluster.partition_dir(NODES[2], name))
    scene.operator.follow("check")
    return scene.results(scene.examine(), names)


def _damage_roots(scene: Scene) -> None:
    for role in Role:
        node = role.node(scene.seed.leaders[faults.NEIGHBOUR])
        faults.malformed_recovery_points(scene.cluster.log_dir(node))
        faults.lost_and_found(scene.cluster.log_dir(node))


CASES = [
    Case("repair", STANDARD, _partitions),
    Case("repair-roots", STANDARD, _roots),
    Case("repair-first-segments", STANDARD, _first_segments),
    Case("repair-from-faulty-copies", STANDARD, _from_faulty_copies),
]
