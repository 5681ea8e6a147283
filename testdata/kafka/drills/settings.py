"""The server.properties of a drill's nodes: small, quick and on loopback."""

from pathlib import Path

from fixtures.broker import COMMON_SETTINGS
from kafka_release import LOOPBACK, Release

NODES = (1, 2, 3)
BUCKET = "bucket"

_SHARED = COMMON_SETTINGS | {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": "3",
    "transaction.state.log.replication.factor": "3",
    "num.network.threads": "1",
    "num.io.threads": "3",
    "background.threads": "2",
    "log.retention.check.interval.ms": "1000",
    "log.cleaner.backoff.ms": "1000",
    # Leaders change when the drill says so, or soon after a node has died.
    "auto.leader.rebalance.enable": "false",
    "broker.heartbeat.interval.ms": "500",
    "broker.session.timeout.ms": "5000",
    "controller.quorum.fetch.timeout.ms": "3000",
    "initial.broker.registration.timeout.ms": "120000",
    "replica.fetch.backoff.ms": "200",
    "replica.fetch.wait.max.ms": "200",
    "replica.high.watermark.checkpoint.interval.ms": "1000",
    "log.flush.offset.checkpoint.interval.ms": "2000",
    "log.flush.start.offset.checkpoint.interval.ms": "2000",
    # A follower cannot append more than a segment at once.
    "replica.fetch.max.bytes": "8192",
}


def broker_port(ports: list[int], node: int) -> int:
    return ports[node - 1]


def node_settings(node: int, log_dir: Path, ports: list[int]) -> dict[str, str]:
    """`ports` has those of the three brokers, then those of the controllers."""
    broker = f"PLAINTEXT://{LOOPBACK}:{broker_port(ports, node)}"
    controllers = {n: f"{LOOPBACK}:{port}" for n, port in zip(NODES, ports[3:])}
    voters = ",".join(f"{n}@{address}" for n, address in controllers.items())
    return _SHARED | {
        "node.id": str(node),
        "log.dirs": str(log_dir),
        "listeners": f"{broker},CONTROLLER://{controllers[node]}",
        "advertised.listeners": broker,
        "controller.quorum.voters": voters,
    }


def tiered_settings(release: Release, folder: Path) -> dict[str, str]:
    plugin = "org.apache.kafka.server.log.remote.storage.LocalTieredStorage"
    return {
        "remote.log.storage.system.enable": "true",
        "remote.log.storage.manager.class.name": plugin,
        "remote.log.storage.manager.class.path": str(release.local_tiered_storage()),
        "remote.log.storage.manager.impl.prefix": "rsm.config.",
        "rsm.config.dir": str(folder / BUCKET),
        "remote.log.manager.task.interval.ms": "500",
        "remote.fetch.max.wait.ms": "5000",
        "remote.log.metadata.manager.listener.name": "PLAINTEXT",
        "remote.log.metadata.manager.impl.prefix": "rlmm.config.",
        "rlmm.config.remote.log.metadata.topic.replication.factor": "3",
        "rlmm.config.remote.log.metadata.topic.num.partitions": "1",
    }
