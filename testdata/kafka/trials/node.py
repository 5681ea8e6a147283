"""The node that the trials damage: its two log dirs, and its settings for each seed."""

import subprocess
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

from fixtures.broker import COMMON_SETTINGS, FIFTY_YEARS_IN_MINUTES
from fixtures.shop import ShopNode
from kafka_release import LOOPBACK, Release, free_ports

from trials.segments import batches, logs_in, set_topic_config

STOPPED, KILLED = "kafka-4.4", "kafka-4.4-killed"
"""The names of the stored fixtures. Those of other releases take them too."""
STORED_RELEASE = "4.4.0"
ZOOKEEPER_SESSION_SECONDS = 6

_ARCHIVES = Path(__file__).resolve().parents[2] / "archives"
_MINUTE_MS = 60_000

_SETTINGS = COMMON_SETTINGS | {
    # The cleaner reads its checkpoint, and finds nothing old enough to compact.
    "log.cleaner.min.compaction.lag.ms": str(FIFTY_YEARS_IN_MINUTES * _MINUTE_MS),
    # The booter runs retention once, when the node leads.
    "log.retention.check.interval.ms": "3600000",
    "log.initial.task.delay.ms": "30000",
    "num.network.threads": "1",
    "num.io.threads": "1",
    "background.threads": "2",
}
_KRAFT_SETTINGS = {
    "node.id": "1",
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "metadata.max.retention.ms": "-1",
    "broker.heartbeat.interval.ms": "100",
    "broker.session.timeout.ms": "1500",
    "controller.quorum.election.timeout.ms": "100",
    "group.coordinator.threads": "1",
    "initial.broker.registration.timeout.ms": "15000",
    "server.max.startup.time.ms": "25000",
}


@dataclass(frozen=True)
class TrialNode:
    fixtures: Path
    """Holds STOPPED and KILLED."""
    zookeeper: str | None

    def settings(self, log_dir: Path, dice: Random) -> dict[str, str]:
        address, controller = (f"{LOOPBACK}:{port}" for port in free_ports(2))
        settings = _SETTINGS | {
            dice.choice(["log.dirs", "log.dir"]): str(log_dir),
            "advertised.listeners": f"PLAINTEXT://{address}",
            "log.index.interval.bytes": str(dice.choice([100, 700, 2000, 9000])),
            "log.index.size.max.bytes": str(dice.choice([12288, 65536, 1 << 20])),
        }
        del settings["log.retention.ms"]
        settings |= self._retention(dice)
        if self.zookeeper:
            return settings | {
                "broker.id": "1",
                "listeners": f"PLAINTEXT://{address}",
                "zookeeper.connect": self.zookeeper,
                "zookeeper.session.timeout.ms": str(ZOOKEEPER_SESSION_SECONDS * 1000),
            }
        quorum = {
            "listeners": f"PLAINTEXT://{address},CONTROLLER://{controller}",
            "controller.quorum.voters": f"1@{controller}",
        }
        return settings | _KRAFT_SETTINGS | quorum

    def _retention(self, dice: Random) -> dict[str, str]:
        """Weaker synonyms get values that would delete everything."""
        logs = logs_in(self.fixtures / STOPPED / "clicks-0")
        times = [batch.time for log in logs for batch in batches(log.read_bytes())]
        age = round(time.time() * 1000) - dice.choice(times)
        # Fixtures that were just made are under a minute old, and a broker refuses 0.
        minutes = max(1, age // _MINUTE_MS)
        choices: list[dict[str, object]] = [
            {"ms": -1, "minutes": 1, "hours": 0},
            {"hours": 40 * 365 * 24},
            {"hours": 40 * 365 * 24},
            {"ms": age, "hours": 0},
            {"minutes": minutes, "hours": 0},
            {"hours": -1, "bytes": dice.randint(0, 100_000)},
            {"ms": age, "bytes": dice.randint(0, 100_000)},
        ]
        return {f"log.retention.{k}": str(v) for k, v in dice.choice(choices).items()}


def copy(source: Path, target: Path) -> None:
    subprocess.run(["cp", "-pR", "--sparse=always", source, target], check=True)


@contextmanager
def trial_node(release: Release, folder: Path) -> Iterator[TrialNode]:
    """Leaves the fixtures in `folder`, and untouched stored ones in `folder/stored`."""
    if not release.at_least(3, 0):
        (port,) = free_ports(1)
        with release.zookeeper(port, folder / "zookeeper"):
            node = TrialNode(folder, f"{LOOPBACK}:{port}")
            _run_the_shop(release, node)
            time.sleep(ZOOKEEPER_SESSION_SECONDS + 3)
            yield node
        return
    node = TrialNode(folder, None)
    if release.version != STORED_RELEASE:
        _run_the_shop(release, node)
    for name in (STOPPED, KILLED):
        if release.version == STORED_RELEASE:
            with tarfile.open(_ARCHIVES / f"{name}.tar.gz") as archive:
                archive.extractall(folder)
                archive.extractall(folder / "stored")
        # Retention then deletes only what a damaged time index dates to the 1970s.
        forty_years = 40 * 365 * 24 * 60 * _MINUTE_MS
        set_topic_config(folder / name, "orders", "retention.ms", forty_years)
        set_topic_config(folder / name, "payments", "index.interval.bytes", 512)
    yield node


def _run_the_shop(release: Release, node: TrialNode) -> None:
    shop = ShopNode(release, node.fixtures / "logs", node.zookeeper)
    with shop.after_trading(with_rare_features=False):
        pass
    copy(shop.log_dir, node.fixtures / STOPPED)
    with shop.about_to_crash():
        pass
    copy(shop.log_dir, node.fixtures / KILLED)
