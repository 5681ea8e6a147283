#!/usr/bin/env python3
"""Shows that a real broker accepts the CSV of `kfsck describe groups --export`.

A broker runs the shop's workload and stops. The offsets are exported from its files,
the groups are moved elsewhere, and the export must bring them back.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from fixtures.shop import ShopNode
from kafka_release import KafkaError, Release

GROUP_TOOL = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
ODD_GROUP = 'night shift, "B"'


def export(kfsck: Path, log_dir: Path, groups: list[str], file: Path) -> Path:
    flags = [flag for group in groups for flag in ("--group", group)]
    command = [str(kfsck), "describe", "groups", *flags, "--export", str(file)]
    subprocess.run([*command, "--quiet", str(log_dir)], check=True, capture_output=True)
    return file


def reset(node: ShopNode, groups: list[str], *how: str) -> None:
    flags = [flag for group in groups for flag in ("--group", group)]
    server = ("--bootstrap-server", node.address)
    node.release.run(GROUP_TOOL, *server, *flags, "--reset-offsets", *how, "--execute")


def rows(file: Path) -> list[list[str]]:
    return list(csv.reader(file.read_text().splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    kfsck = parser.parse_args().kfsck
    with tempfile.TemporaryDirectory(prefix="kfsck-offsets-") as scratch:
        folder = Path(scratch)
        node = ShopNode(Release("4.4.0"), folder / "logs")
        node.trade(with_rare_features=False)
        with node.release.broker(node.settings):
            reset(node, [ODD_GROUP], "--topic", "orders", "--to-offset", "7")

        for groups in (["billing"], ["billing", ODD_GROUP]):
            before, moved, after = (
                folder / f"{len(groups)}-{name}.csv"
                for name in ("before", "moved", "after")
            )
            export(kfsck, node.log_dir, groups, before)
            with node.release.broker(node.settings):
                reset(node, groups, "--topic", "orders", "--to-offset", "1")
                export(kfsck, node.log_dir, groups, moved)
                reset(node, groups, "--from-file", str(before))
            export(kfsck, node.log_dir, groups, after)
            if rows(moved) == rows(before) or rows(after) != rows(before):
                sys.exit(f"not restored: {rows(before)} became {rows(after)}")
            print(f"{len(rows(before))} offsets of {groups} were restored")


if __name__ == "__main__":
    try:
        main()
    except KafkaError as error:
        sys.exit(f"error: {error}")
