"""A stopped cluster with a known past, which is made once and copied for each case."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kafka_release import free_ports

from drills import workload
from drills.client import Client
from drills.cluster import Cluster, dir_name
from drills.reading import Record
from drills.settings import BUCKET, NODES
from drills.workload import Topic

STOPS = ("clean", "kill")
_TRUTH = "truth.json"

Records = dict[str, list[Record]]


@dataclass(frozen=True)
class History:
    """What happens to a cluster before it is stopped."""

    name: str
    topics: Sequence[Topic]
    play: Callable[[Cluster], Records]
    """Writes the data, and returns what consumers are owed from then on."""
    tiered: bool = False
    settings: Mapping[str, str] = field(default_factory=dict)
    """Broker settings that hold only while it is played."""


@dataclass(frozen=True)
class Seed:
    folder: Path
    history: History
    ports: list[int]
    leaders: dict[str, int]
    """The last leader of each topic."""
    quorum_leader: int
    records: Records

    def copy(self, client: Client, folder: Path) -> Cluster:
        """Keeps the ports, since the metadata log names them."""
        for name in [*map(dir_name, NODES), BUCKET]:
            if (self.folder / name).exists():
                shutil.copytree(self.folder / name, folder / name)
        return Cluster(client, folder, self.ports, self.history.tiered)


def seed_in(folder: Path, client: Client, history: History, stop: str) -> Seed:
    """Makes the seed, unless the folder has it already."""
    if not (folder / _TRUTH).exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        _make(folder, client, history, stop)
    truth = json.loads((folder / _TRUTH).read_text())
    records = {t: [Record(*r) for r in rs] for t, rs in truth.pop("records").items()}
    return Seed(folder, history, records=records, **truth)


def _make(folder: Path, client: Client, history: History, stop: str) -> None:
    with Cluster(client, folder, free_ports(6), history.tiered) as cluster:
        cluster.overrides = {node: dict(history.settings) for node in NODES}
        # The last node has no quorum to hand over to, and would wait for minutes.
        cluster.overrides[NODES[-1]]["controlled.shutdown.enable"] = "false"
        cluster.format()
        cluster.start(*NODES)
        workload.create(cluster, history.topics)
        records = history.play(cluster)
        cluster.wait_for_full_isr()
        cluster.wait_for_checkpoints()
        leaders = _stop_in_turn(cluster) if stop == "clean" else _kill_all(cluster)
    truth = {"ports": cluster.ports, "records": records, **asdict(leaders)}
    (folder / _TRUTH).write_text(json.dumps(truth))


@dataclass(frozen=True)
class _LastLeaders:
    leaders: dict[str, int]
    quorum_leader: int


def _stop_in_turn(cluster: Cluster) -> _LastLeaders:
    """Each node hands its partitions on, so the last one ends as the whole ISR."""
    *earlier, last_but_one, last = sorted(cluster.running)
    leaders = _leaders(cluster)
    for node in earlier:
        cluster.stop(node)
    cluster.wait_for_full_isr()
    quorum_leader = cluster.ask("quorum-leader")
    leaders |= _leaders(cluster)
    cluster.stop(last_but_one)
    leaders |= _leaders(cluster)
    cluster.stop(last)
    return _LastLeaders(leaders, quorum_leader)


def _kill_all(cluster: Cluster) -> _LastLeaders:
    leaders = _LastLeaders(_leaders(cluster), cluster.ask("quorum-leader"))
    cluster.kill(*cluster.running)
    return leaders


def _leaders(cluster: Cluster) -> dict[str, int]:
    states = cluster.partitions().items()
    return {topic: state.leader for topic, state in states if state.leader in NODES}
