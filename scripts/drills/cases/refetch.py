"""A replica that is sound in itself, and differs from its peers. Follows `compare`."""

from functools import partial

from drills.case import Case, Result, Role, Scene, Target
from drills.standard import ALTERED, STANDARD

_STEPS = {Role.FOLLOWER: ["refetch"], Role.LEADER: ["hand-over", "refetch"]}


def _altered(target: Target, scene: Scene) -> list[Result]:
    damaged = scene.damage([target])
    scene.operator.follow("compare")
    scene.require_steps(*_STEPS[target.role])
    return scene.results(scene.examine(), damaged)


CASES = [
    Case(f"refetch-{target.role.value}", STANDARD, partial(_altered, target))
    for target in ALTERED
]
