"""Three KRaft nodes in one folder, with the log dirs n1, n2 and n3."""

import subprocess
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from kafka_release import LOOPBACK, Server, write_properties

from drills.client import Client
from drills.errors import DrillError, require
from drills.settings import NODES, broker_port, node_settings, tiered_settings

_CLUSTER_ID = "ZHJpbGwtZHJpbGwtZHJpbA"
_PATIENCE_SECONDS = 90


@dataclass(frozen=True)
class PartitionState:
    leader: int
    replicas: list[int]
    isr: list[int]


def dir_name(node: int) -> str:
    return f"n{node}"


def others(node: int) -> list[int]:
    return [other for other in NODES if other != node]


@dataclass
class Cluster:
    """Use it in a `with`, which kills whatever still runs at the end."""

    client: Client
    folder: Path
    ports: list[int]
    tiered: bool
    overrides: dict[int, dict[str, str]] = field(default_factory=dict)
    running: dict[int, Server] = field(default_factory=dict)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill(*self.running)

    def log_dir(self, node: int) -> Path:
        return self.folder / dir_name(node)

    def partition_dir(self, node: int, topic: str) -> Path:
        return self.log_dir(node) / f"{topic}-0"

    def bootstrap(self) -> str:
        """Names the running nodes, or all of them when none runs."""
        nodes = self.running or NODES
        return ",".join(f"{LOOPBACK}:{broker_port(self.ports, n)}" for n in nodes)

    def ask(self, action: str, **arguments: object) -> Any:
        return self.client.ask(action, bootstrap=self.bootstrap(), **arguments)

    def format(self) -> None:
        for node in NODES:
            self.ask("format", config=str(self.configure(node)), cluster=_CLUSTER_ID)

    def start(self, *nodes: int) -> None:
        """Starts those that are stopped, all at once, and waits until they serve."""
        for node in nodes:
            if node not in self.running:
                self.running[node] = self._launch(node)
        for node in nodes:
            self.running[node].wait_until_started()

    def stop(self, node: int) -> None:
        self.running[node].stop()
        del self.running[node]

    def kill(self, *nodes: int) -> None:
        # All are signalled first, so that none outlives another for long.
        for node in nodes:
            self.running[node].process.kill()
        for node in nodes:
            self.running.pop(node).kill()

    def partitions(self) -> dict[str, PartitionState]:
        """Describes partition 0 of every topic, internal ones included."""
        states = self.ask("describe")
        return {topic: PartitionState(**state) for topic, state in states.items()}

    def wait_for(self, goal: str, obstacles: Callable[[], Collection[object]]) -> None:
        """Polls until no obstacle is left. A failed request counts as one."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            self.require_alive()
            try:
                left = obstacles()
            except DrillError as error:
                left = [str(error)]
            if not left:
                return
            require(time.monotonic() < deadline, f"gave up waiting for {goal}: {left}")
            time.sleep(0.3)

    def require_alive(self) -> None:
        for node, server in self.running.items():
            alive = server.process.poll() is None
            require(alive, f"node {node} has died: see {server.output}")

    def wait_for_full_isr(self) -> None:
        """Waits until every partition's ISR is its running replicas."""

        def unsettled() -> dict[str, PartitionState]:
            states = self.partitions().items()
            return {name: s for name, s in states if not self._is_settled(s)}

        self.wait_for("full ISRs", unsettled)

    def wait_for_checkpoints(self) -> None:
        """Waits until the running nodes have saved their high watermarks anew."""
        # Followers learn the high watermark with their next fetch.
        since = time.time() + 0.5
        name = "replication-offset-checkpoint"
        files = [self.log_dir(node) / name for node in self.running]
        self.wait_for(name, lambda: [f for f in files if f.stat().st_mtime < since])

    def make_leader(self, node: int, topics: Iterable[str]) -> list[str]:
        """Has the node lead those topics that it has a replica of, and lists them."""
        states = self.partitions()
        own = [topic for topic in topics if node in states[topic].replicas]
        orders = [
            {"name": t, "replicas": sorted(states[t].replicas, key=lambda n: n != node)}
            for t in own
        ]
        self.ask("reorder", topics=orders)

        def led_by_others() -> list[str]:
            self.ask("elect", kind="PREFERRED", topics=own)
            states = self.partitions()
            return [topic for topic in own if states[topic].leader != node]

        self.wait_for(f"node {node} to lead", led_by_others)
        return own

    def _is_settled(self, state: PartitionState) -> bool:
        alive = {node for node in state.replicas if node in self.running}
        return not alive or (state.leader in alive and set(state.isr) == alive)

    def configure(self, node: int) -> Path:
        settings = node_settings(node, self.log_dir(node), self.ports)
        if self.tiered:
            settings |= tiered_settings(self.client.release, self.folder)
        settings |= self.overrides.get(node, {})
        return write_properties(self.folder / f"node-{node}.properties", settings)

    def _launch(self, node: int) -> Server:
        release = self.client.release
        command = [
            *release.java("info"),
            "-Dorg.slf4j.simpleLogger.showDateTime=true",
            "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
            *("-cp", release.classpath(), "kafka.Kafka", str(self.configure(node))),
        ]
        boots = len(list(self.folder.glob(f"node-{node}.boot-*.txt")))
        output = self.folder / f"node-{node}.boot-{boots + 1}.txt"
        with output.open("wb") as sink:
            return Server(subprocess.Popen(command, stdout=sink, stderr=sink), output)
