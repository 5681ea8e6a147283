"""Damage to one voter's part of the KRaft metadata log. Follows `check`."""

from functools import partial

from trials.segments import METADATA_LOG

from drills import faults
from drills.case import Case, Result, Role, Scene
from drills.settings import NODES
from drills.standard import STANDARD


def _with_peers(role: Role, scene: Scene) -> list[Result]:
    _damage(scene, role, faults.zeroed_metadata)
    scene.operator.follow("check", NODES)
    scene.require_steps("salvage")
    return scene.results(scene.examine(), [])


def _alone(role: Role, scene: Scene) -> list[Result]:
    """Without peers the salvage has to refuse, and to name the way on."""
    node = _damage(scene, role, faults.zeroed_metadata)
    scene.operator.follow("check", [node])
    scene.require_steps("salvage", "refetch")
    return scene.results(scene.examine(), [])


def _quorum_state(role: Role, scene: Scene) -> list[Result]:
    _damage(scene, role, faults.malformed_quorum_state)
    scene.operator.follow("check", NODES)
    scene.require_steps("refetch")
    return scene.results(scene.examine(), [])


def _damage(scene: Scene, role: Role, fault: faults.Fault) -> int:
    node = role.node(scene.seed.quorum_leader)
    fault(scene.cluster.log_dir(node) / METADATA_LOG)
    return node


_PLAYS = {"with-peers": _with_peers, "alone": _alone, "quorum-state": _quorum_state}
CASES = [
    Case(f"metadata-{name}-{role.value}", STANDARD, partial(play, role))
    for name, play in _PLAYS.items()
    for role in Role
]
