"""Carries out what kfsck says, to the letter."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from drills.cluster import Cluster, dir_name, others
from drills.errors import DrillError, require
from drills.settings import NODES
from drills.shell import Line, Shell

_WHILE_STOPPED = ("salvage", "move-aside", "save-records")
_WHILE_RUNNING = ("refetch", "hand-over", "abort-transaction")
_ROUNDS = 3


@dataclass(frozen=True)
class Step:
    kind: str
    commands: tuple[str, ...]
    path: str
    topic: str | None

    @property
    def node(self) -> int:
        for node in NODES:
            if PurePath(self.path).parts[:1] == (dir_name(node),):
                return node
        raise DrillError(f"the {self.kind} step is for {self.path!r}, which is no node")


@dataclass
class Operator:
    """Starts with a stopped cluster, and remembers what it was told to do."""

    shell: Shell
    followed: list[Step] = field(default_factory=list)
    _done: set[tuple[str, ...]] = field(default_factory=set)

    @property
    def cluster(self) -> Cluster:
        return self.shell.cluster

    def follow(self, command: str, nodes: Sequence[int] = NODES) -> None:
        """Follows `check`, `compare` or `forecast`, and ends with all nodes running."""
        question = " ".join(["kfsck", command, *map(dir_name, nodes)])
        steps = self._work_while_stopped(question)
        self._refetch([step for step in steps if step.kind == "refetch"])
        for step in steps:
            if step.kind == "hand-over":
                self._hand_over(step, question)
        self.cluster.start(*NODES)
        for step in steps:
            if step.kind == "abort-transaction":
                self.cluster.wait_for_full_isr()
                self._run_once(step)

    def salvage(self, command: str, may_decide: bool = False) -> list[Line]:
        """Runs a salvage and the steps that put its copy in place."""
        lines = self.shell.report(command)
        self._install(command, lines, may_decide)
        return lines

    def _work_while_stopped(self, question: str) -> list[Step]:
        """Asks until no more can be done before a start, and returns what is left."""
        refusals: list[Step] = []
        for _ in range(_ROUNDS):
            steps = _steps_in(self.shell.report(question))
            now = [step for step in steps if step.kind in _WHILE_STOPPED]
            if all(step.commands in self._done for step in now):
                _require_cured(now, refusals)
                return refusals + [s for s in steps if s.kind in _WHILE_RUNNING]
            for step in now:
                if step.kind == "salvage":
                    refusals += self._salvage_once(step)
                else:
                    self._run_once(step)
        raise DrillError(f"`{question}` still has new steps after {_ROUNDS} rounds")

    def _salvage_once(self, step: Step) -> list[Step]:
        """Returns the steps that the salvage gives when it refuses."""
        refusals = []
        for command in self._take(step):
            lines = self.shell.report(command)
            refused = [line for line in lines if line.get("kind") == "refused"]
            instead = _steps_in([line | {"path": step.path} for line in refused])
            if not instead:
                self._install(command, lines, may_decide=False)
            refusals += instead
        return refusals

    def _install(self, command: str, lines: list[Line], may_decide: bool) -> None:
        steps = [line for line in lines if line.get("kind") == "step"]
        require(bool(steps), f"`{command}` gives no steps: {lines[-1].get('failure')}")
        for step in steps:
            match step.get("action"):
                case "run":
                    self.shell.run(step["command"])
                case "decide":
                    require(may_decide, f"`{command}` does not vouch for a start")
                case "stop" | "start":
                    # All nodes are stopped, and start together after the last repair.
                    pass
                case action:
                    raise DrillError(f"`{command}` has the unknown action {action!r}")

    def _refetch(self, steps: list[Step]) -> None:
        for node in sorted({step.node for step in steps}):
            if node in self.cluster.running:
                self._stop_in_sync(node)
            self.cluster.start(*others(node))
            for step in steps:
                if step.node == node:
                    self._run_when_let(self._take(step))
            self.cluster.start(node)

    def _hand_over(self, step: Step, question: str) -> None:
        self.followed.append(step)
        if any(s.kind == "refetch" and _same_replica(s, step) for s in self.followed):
            return
        self.cluster.start(*NODES)
        self._stop_in_sync(step.node)
        steps = _steps_in(self.shell.report(question))
        refetches = [s for s in steps if s.kind == "refetch" and s.node == step.node]
        is_next = any(_same_replica(refetch, step) for refetch in refetches)
        require(is_next, f"no refetch of {step.path} follows the hand-over")
        self._refetch(refetches)

    def _stop_in_sync(self, node: int) -> None:
        self.cluster.wait_for_full_isr()
        self.cluster.stop(node)

    def _run_once(self, step: Step) -> None:
        for command in self._take(step):
            self.shell.run(command)

    def _run_when_let(self, commands: Sequence[str]) -> None:
        """Repeats commands that fail, and change nothing, until another node leads."""

        def failed() -> list[str]:
            for command in commands:
                self.shell.run(command)
            return []

        self.cluster.wait_for("the guard of a refetch", failed)

    def _take(self, step: Step) -> tuple[str, ...]:
        """Notes the step, and returns its commands unless they have been run."""
        require(bool(step.commands), f"the {step.kind} of {step.path} has no commands")
        self.followed.append(step)
        if step.commands in self._done:
            return ()
        self._done.add(step.commands)
        return step.commands


def _steps_in(lines: list[Line]) -> list[Step]:
    steps = []
    for line in lines:
        if "step" in line:
            kind, commands = line["step"], tuple(line.get("commands", ()))
            require(kind in _WHILE_STOPPED + _WHILE_RUNNING, f"unknown step {kind!r}")
            steps.append(Step(kind, commands, line.get("path", ""), line.get("topic")))
    return steps


def _require_cured(repeated: list[Step], refusals: list[Step]) -> None:
    """A repair that has been made must not be asked for again."""
    refused = {refusal.node for refusal in refusals}
    for step in repeated:
        may_stay = step.kind == "save-records" or step.node in refused
        require(may_stay, f"{step.path} still needs the {step.kind} that was done")


def _same_replica(one: Step, other: Step) -> bool:
    return (one.node, one.topic) == (other.node, other.topic)
