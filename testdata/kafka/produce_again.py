#!/usr/bin/env python3
"""Shows that docs/examples/Produce.java brings a JSON dump back on a real broker.

Topics of a fixture are dumped and produced into a new cluster. A dump of that cluster
must have the same committed records, with their keys, values, headers and timestamps.
"""

import argparse
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from fixtures.shop import ShopNode
from kafka_release import KafkaError, Release

PROJECT = Path(__file__).resolve().parents[2]
TOPICS = {"edge-cases": 1, "orders": 2, "payments": 1}
KEPT = ("topic", "partition", "timestamp", "key", "value", "headers")


def dump(kfsck: Path, log_dir: Path, *flags: str) -> str:
    command = [str(kfsck), "dump", str(log_dir), "--topic", "|".join(TOPICS)]
    command += ["--format", "json", *flags]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def committed(kfsck: Path, log_dir: Path) -> list[list[object]]:
    text = dump(kfsck, log_dir, "--isolation", "read-committed")
    lines = [json.loads(line) for line in text.split("\n") if line]
    return [[it[key] for key in KEPT] for it in lines if it["type"] == "record"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    parser.add_argument("--release", type=Release, default="4.4.0")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="kfsck-produce-") as scratch:
        folder, release = Path(scratch), options.release
        with tarfile.open(PROJECT / "testdata/archives/kafka-4.4.tar.gz") as archive:
            archive.extractall(folder)
        old, saved = folder / "kafka-4.4", folder / "saved.jsonl"
        # With aborted records, and twice over.
        saved.write_text(2 * dump(options.kfsck, old))
        node = ShopNode(release, folder / "logs")
        with release.broker(node.settings):
            for topic, partitions in TOPICS.items():
                release.run(
                    "org.apache.kafka.tools.TopicCommand",
                    *("--bootstrap-server", node.address, "--create"),
                    *("--topic", topic, "--partitions", str(partitions)),
                )
            example = str(PROJECT / "docs/examples/Produce.java")
            java = [*release.java(), "-cp", release.classpath(), example]
            subprocess.run([*java, node.address, str(saved)], check=True)
        before, after = (committed(options.kfsck, it) for it in (old, node.log_dir))
        if before != after:
            pairs = (pair for pair in zip(before, after) if pair[0] != pair[1])
            sys.exit(f"{len(before)} records became {len(after)}: {next(pairs, '')}")
        print(f"{release.version}: {len(after)} records came back as they were")


if __name__ == "__main__":
    try:
        main()
    except KafkaError as error:
        sys.exit(f"error: {error}")
