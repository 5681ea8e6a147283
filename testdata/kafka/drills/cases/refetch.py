"""A replica that is sound in itself, and differs from its peers. Follows `compare`."""

from functools import partial

from drills.case import Case, Result, Role, Scene, Target
from drills.standard import ALTERED, STANDARD


def _altered(target: Target, scene: Scene) -> list[Result]:
    damaged = scene.damage([target])
    marker = scene.cluster.log_dir(scene.node_of(target)) / ".kafka_cleanshutdown"
    # A follower leaves the ISR when it stops cleanly. A killed one can still be elected.
    is_out_of_sync = target.role is Role.FOLLOWER and marker.exists()
    scene.operator.follow("compare")
    if is_out_of_sync:
        scene.require_steps("refetch")
    else:
        scene.require_steps("hand-over", "refetch")
    return scene.results(scene.examine(), damaged)


CASES = [
    Case(f"refetch-{target.role.value}", STANDARD, partial(_altered, target))
    for target in ALTERED
]
