#!/usr/bin/env python3
"""Shows that the advice of `retention-deletes` keeps the records on a real broker.

One topic expires by the broker's setting, and one by its own. A start on a copy of the
log dir must delete both, and a start that follows the advice neither.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fixtures.shop import ShopNode
from kafka_release import KafkaError, Release, write_properties
from trials.segments import logs_in, set_topic_config

_PASSES_SECONDS = 3
_DOOMED = ("clicks-0", "orders-0")


def advice(kfsck: Path, config: Path) -> set[str]:
    command = [str(kfsck), "forecast", "--format", "json", "--config", str(config)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    lines = map(json.loads, output.splitlines())
    return {it["advice"] for it in lines if it.get("code") == "retention-deletes"}


def carry_out(node: ShopNode, printed: str, folder: Path) -> None:
    package = "org.apache.kafka.tools" if node.release.at_least(4, 4) else "kafka.admin"
    with node.release.command(f"{package}.ConfigCommand") as java:
        tool = folder / "kafka-configs.sh"
        tool.write_text(f'#!/bin/sh\nexec {shlex.join(java)} "$@"\n')
        tool.chmod(0o755)
        path = f"{folder}{os.pathsep}{os.environ['PATH']}"
        variables = {**os.environ, "PATH": path, "BOOTSTRAP": node.address}
        subprocess.run(["sh", "-c", printed], env=variables, check=True)


def kept(log_dir: Path) -> list[str]:
    return [name for name in _DOOMED if int(logs_in(log_dir / name)[0].stem) == 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    parser.add_argument("--release", type=Release, default="4.4.0")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="kfsck-retention-") as scratch:
        folder, release = Path(scratch), options.release
        node = ShopNode(release, folder / "logs")
        with node.after_trading(with_rare_features=False):
            pass
        set_topic_config(node.log_dir, "orders", "retention.ms", 1000)
        settings = node.settings | {"log.retention.ms": "1000"}
        config = write_properties(folder / "server.properties", settings)
        words = " ".join(advice(options.kfsck, config))

        copy = shutil.copytree(node.log_dir, folder / "copy")
        with release.broker(settings | {"log.dirs": str(copy)}):
            time.sleep(_PASSES_SECONDS)
        if kept(copy):
            sys.exit(f"the control kept {kept(copy)}")

        settings |= dict(re.findall(r"set (log\.\S+)=(\S+) in server", words))
        at_first = dict(re.findall(r"start with (log\.\S+)=(\S+) there", words))
        with release.broker(settings | at_first):
            time.sleep(_PASSES_SECONDS)
            for command in re.findall(r"`(kafka-configs.*?)`", words):
                carry_out(node, command, folder)
        with release.broker(settings):
            time.sleep(_PASSES_SECONDS)
        if kept(node.log_dir) != list(_DOOMED):
            sys.exit(f"the advice kept only {kept(node.log_dir)}")
        print(f"{release.version}: the control lost both topics, and the advice none")


if __name__ == "__main__":
    try:
        main()
    except KafkaError as error:
        sys.exit(f"error: {error}")
