#!/usr/bin/env python3
"""Shows that `pills` raises no error on what Kafka Streams, Connect and MirrorMaker write.

Streams fills one broker, and Connect adds the lines of a file. MirrorMaker then copies
all of it to a second broker. Everything listens on loopback.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from fixtures.shop import ShopNode
from kafka_release import (
    JAVA_PROGRAMS,
    LOOPBACK,
    KafkaError,
    Release,
    Server,
    free_ports,
)

JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"
ONE_COPY = {
    f"{it}.storage.replication.factor": "1" for it in ("config", "offset", "status")
}
FEW_PARTITIONS = {f"{it}.storage.partitions": "1" for it in ("offset", "status")}


def wait_for_records(server: Server, node: ShopNode, *topics: str) -> None:
    for topic in topics:

        def has_records(topic: str = topic) -> bool:
            logs = node.log_dir.glob(f"{topic}-0/*.log")
            return any(log.stat().st_size > 0 for log in logs)

        server.wait_for(has_records, f"records in {topic}")


def run_connect(release: Release, node: ShopNode, folder: Path) -> None:
    (port,) = free_ports(1)
    lines = folder / "lines.txt"
    lines.write_text("".join(f"line {number}\n" for number in range(300)))
    settings = {
        "bootstrap.servers": node.address,
        "group.id": "connect",
        "listeners": f"http://{LOOPBACK}:{port}",
        "plugin.discovery": "service_load",
        "key.converter": JSON_CONVERTER,
        "value.converter": JSON_CONVERTER,
        "offset.flush.interval.ms": "200",
        "config.storage.topic": "connect-configs",
        "offset.storage.topic": "connect-offsets",
        "status.storage.topic": "connect-status",
    }
    connector = {
        "connector.class": "org.apache.kafka.connect.file.FileStreamSourceConnector",
        "file": str(lines),
        "topic": "lines",
        "topic.creation.default.partitions": "1",
        "topic.creation.default.replication.factor": "1",
    }
    request = urllib.request.Request(
        f"http://{LOOPBACK}:{port}/connectors/lines/config",
        json.dumps(connector).encode(),
        {"Content-Type": "application/json"},
        method="PUT",
    )

    def is_created() -> bool:
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ):
                return True
        except OSError:
            return False

    worker = "org.apache.kafka.connect.cli.ConnectDistributed"
    with release.server(worker, settings | ONE_COPY | FEW_PARTITIONS) as server:
        server.wait_for(is_created, "the connector")
        wait_for_records(server, node, "lines", "connect-offsets", "connect-status")


def run_mirror_maker(release: Release, source: ShopNode, target: ShopNode) -> None:
    settings = {
        "clusters": "a,b",
        "a.bootstrap.servers": source.address,
        "b.bootstrap.servers": target.address,
        "a->b.enabled": "true",
        "plugin.discovery": "service_load",
        "offset.flush.interval.ms": "200",
        "emit.checkpoints.interval.seconds": "1",
        "refresh.groups.interval.seconds": "1",
        "replication.factor": "1",
    }
    for topic in ("checkpoints", "heartbeats", "offset-syncs"):
        settings[f"{topic}.topic.replication.factor"] = "1"
    program = "org.apache.kafka.connect.mirror.MirrorMaker"
    with release.server(program, settings | ONE_COPY | FEW_PARTITIONS) as server:
        wait_for_records(server, source, "mm2-offset-syncs.b.internal")
        wait_for_records(
            server, target, "a.owners", "a.checkpoints.internal", "heartbeats"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    parser.add_argument("--release", default="3.9.2")
    parser.add_argument("--keep", type=Path, help="a new folder for the log dirs")
    options = parser.parse_args()
    parts = ("kafka-streams", "connect-runtime", "connect-mirror", "connect-file")
    extras = tuple(f"org.apache.kafka:{it}:{options.release}" for it in parts)
    release = Release(options.release, extras)
    with tempfile.TemporaryDirectory(prefix="kfsck-writers-") as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        source, target = (ShopNode(release, folder / name) for name in "ab")
        with release.broker(source.settings):
            release.run(
                JAVA_PROGRAMS / "StreamsApp.java", source.address, f"{scratch}/state"
            )
            run_connect(release, source, Path(scratch))
            with release.broker(target.settings):
                run_mirror_maker(release, source, target)
        commands = [[options.kfsck, "pills", node.log_dir] for node in (source, target)]
        return max(
            subprocess.run(command, check=False).returncode for command in commands
        )


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KafkaError as error:
        sys.exit(f"error: {error}")
