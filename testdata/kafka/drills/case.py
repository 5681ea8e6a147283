"""One copy of a seed, from its damage to the lines that judge it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum

from drills import verdict
from drills.advice import Operator
from drills.cluster import Cluster, others
from drills.errors import require
from drills.faults import Fault
from drills.seed import History, Seed
from drills.settings import NODES
from drills.verdict import Harm
from drills.workload import Content, Topic


class Role(Enum):
    LEADER = "leader"
    FOLLOWER = "follower"

    def node(self, leader: int) -> int:
        return leader if self is Role.LEADER else others(leader)[leader % 2]


@dataclass(frozen=True)
class Target:
    """A topic of its own for one fault on one replica."""

    topic: Topic
    fault: Fault
    role: Role


def targets(prefix: str, faults: Sequence[tuple[Fault, Content]]) -> list[Target]:
    """Gives each fault a target for each role. The nodes take turns to lead."""
    made = []
    for index, (fault, content) in enumerate(faults):
        replicas = NODES[index % 3 :] + NODES[: index % 3]
        for role in Role:
            name = f"{prefix}{fault.__name__}-{role.value}".replace("_", "-")
            made.append(Target(Topic(name, content, replicas), fault, role))
    return made


@dataclass(frozen=True)
class Result:
    subject: str
    steps: list[str]
    harm: Harm
    passed: bool


@dataclass(frozen=True)
class Scene:
    """What a case works with."""

    seed: Seed
    operator: Operator

    @property
    def cluster(self) -> Cluster:
        return self.operator.cluster

    def node_of(self, target: Target) -> int:
        return target.role.node(self.seed.leaders[target.topic.name])

    def damage(self, targets: Sequence[Target]) -> list[str]:
        """Returns the names of the damaged topics."""
        for target in targets:
            node = self.node_of(target)
            target.fault(self.cluster.partition_dir(node, target.topic.name))
        return [target.topic.name for target in targets]

    def examine(self) -> dict[str, Harm]:
        return verdict.examine(self.cluster, self.seed)

    def steps(self, topic: str | None = None) -> list[str]:
        """Lists the kinds of step that were followed, for one topic or for any."""
        followed = self.operator.followed
        kinds = [s.kind for s in followed if topic is None or s.topic == topic]
        return list(dict.fromkeys(kinds))

    def require_steps(self, *kinds: str) -> None:
        complaint = f"the steps were {self.steps()}, not {list(kinds)}"
        require(self.steps() == list(kinds), complaint)

    def results(self, harms: dict[str, Harm], damaged: Collection[str]) -> list[Result]:
        """Passes topics without harm. Undamaged ones share a line unless harmed."""
        results = [
            Result(topic, self.steps(topic), harm, not harm)
            for topic, harm in harms.items()
            if topic in damaged or harm
        ]
        rest = len(harms) - len(results)
        if rest > 0:
            results.append(Result(f"{rest} other topics", self.steps(), Harm(), True))
        return results


@dataclass(frozen=True)
class Case:
    name: str
    history: History
    play: Callable[[Scene], list[Result]]
