#!/usr/bin/env python3
"""Shows that a real broker accepts the CSV of `kfsck describe groups --export`.

A broker runs the shop's workload and stops. The offsets are exported from its files,
the groups are moved elsewhere, and the commands that kfsck printed must bring them
back.
"""

import argparse
import csv
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from fixtures.shop import ShopNode
from kafka_release import KafkaError, Release

GROUP_TOOL = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
ODD_GROUPS = ['night shift, "B"', "=1+1", "--all-groups", "it's\t$(two)\nlines\n"]


def export(kfsck: Path, log_dir: Path, groups: list[str], folder: Path) -> list[str]:
    """Exports into a new folder, and returns the commands that kfsck printed."""
    folder.mkdir()
    flags = [f"--group={group}" for group in groups]
    command = [str(kfsck), "describe", "groups", *flags, str(log_dir)]
    command += ["--export", str(folder / "offsets.csv")]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return [line for line in printed.splitlines() if "kafka-consumer-groups.sh" in line]


def carry_out(node: ShopNode, printed: str, folder: Path) -> None:
    """Runs a printed command in sh, with --execute for --dry-run."""
    path = f"{folder}{os.pathsep}{os.environ['PATH']}"
    with node.release.command(GROUP_TOOL) as java:
        tool = folder / "kafka-consumer-groups.sh"
        tool.write_text(f'#!/bin/sh\nexec {shlex.join(java)} "$@"\n')
        tool.chmod(0o755)
        subprocess.run(
            ["sh", "-c", printed.removesuffix("--dry-run") + "--execute"],
            env={**os.environ, "PATH": path, "BOOTSTRAP": node.address},
            check=True,
            capture_output=True,
        )


def reset(node: ShopNode, groups: list[str], *how: str) -> None:
    flags = [flag for group in groups for flag in ("--group", group)]
    server = ("--bootstrap-server", node.address)
    node.release.run(GROUP_TOOL, *server, *flags, "--reset-offsets", *how, "--execute")


def rows(folder: Path) -> list[list[str]]:
    files = sorted(folder.glob("*.csv"))
    return [row for file in files for row in csv.reader(file.read_text().splitlines())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    kfsck = parser.parse_args().kfsck
    with tempfile.TemporaryDirectory(prefix="kfsck-offsets-") as scratch:
        folder = Path(scratch)
        node = ShopNode(Release("4.4.0"), folder / "logs")
        node.trade(with_rare_features=False)
        with node.release.broker(node.settings):
            reset(node, ODD_GROUPS, "--topic", "orders", "--to-offset", "7")

        for groups in (["billing"], ["billing", *ODD_GROUPS]):
            before, moved, after = (
                folder / f"{len(groups)}-{name}"
                for name in ("before", "moved", "after")
            )
            commands = export(kfsck, node.log_dir, groups, before)
            with node.release.broker(node.settings):
                reset(node, groups, "--topic", "orders", "--to-offset", "1")
                export(kfsck, node.log_dir, groups, moved)
                for command in commands:
                    carry_out(node, command, folder)
            export(kfsck, node.log_dir, groups, after)
            if rows(moved) == rows(before) or rows(after) != rows(before):
                sys.exit(f"not restored: {rows(before)} became {rows(after)}")
            print(f"{len(rows(before))} offsets of {groups} were restored")


if __name__ == "__main__":
    try:
        main()
    except KafkaError as error:
        sys.exit(f"error: {error}")
