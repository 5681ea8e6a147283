#!/usr/bin/env python3
"""Holds what `kfsck forecast` says of elections against real three-node clusters.

Each seed takes a cluster whose nodes were killed or stopped in some order, removes
partition directories and unflushed ends, and starts the nodes in another order. Every
batch that a replica then loses must have been foreseen, and so must happen what was
said to happen under any order of starts.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from drills import workload
from drills.client import Client, running_client
from drills.cluster import Cluster, dir_name
from drills.errors import DrillError
from drills.settings import NODES
from drills.workload import Topic
from kafka_release import KafkaError, Release, free_ports
from trials.segments import Batch, batches, logs_in

RELEASES = ("4.4.0", "3.9.2")
SEEDS_FOR_A_PAST = 3
CONFIGS = {
    "plain": {},
    "two-in-sync": {"min.insync.replicas": "2"},
    "unclean": {"unclean.leader.election.enable": "true"},
}
TOPICS = [
    Topic(f"{name}-{n}", replicas=NODES[n % 3 :] + NODES[: n % 3], configs=configs)
    for name, configs in CONFIGS.items()
    for n in range(6)
]
NAMES = [topic.name for topic in TOPICS]

Finding = dict[str, Any]


def live(cluster: Cluster, dice: Random) -> str:
    """Fills the cluster and brings it down. One node may go early, and fall behind."""
    first, second, last = dice.sample(NODES, 3)
    # The last node has no quorum to hand over to, and would wait for minutes.
    cluster.overrides = {last: {"controlled.shutdown.enable": "false"}}
    cluster.format()
    cluster.start(*NODES)
    workload.create(cluster, TOPICS)
    workload.write_plain(cluster, NAMES, range(120))
    cluster.wait_for_checkpoints()
    if dice.random() < 0.25:
        cluster.kill(*NODES)
        return "all killed"
    story = [go_down(cluster, first, dice)]
    if dice.random() < 0.6:
        cluster.wait_for_full_isr()
        workload.write_plain(cluster, NAMES, range(120, 180))
        cluster.wait_for_checkpoints()
        story.append("more written")
    story += [go_down(cluster, node, dice) for node in (second, last)]
    return ", ".join(story)


def go_down(cluster: Cluster, node: int, dice: Random) -> str:
    if dice.random() < 0.4:
        cluster.kill(node)
        return f"{node} killed"
    if len(cluster.running) == 2:
        # A clean stop needs a controller, which the two may still be electing.
        cluster.wait_for_full_isr()
    cluster.stop(node)
    return f"{node} stopped"


def damage(cluster: Cluster, dice: Random) -> None:
    for name in NAMES:
        for node in dice.sample(NODES, dice.choice([0, 1, 1, 1, 2])):
            partition = cluster.partition_dir(node, name)
            was_killed = not (cluster.log_dir(node) / ".kafka_cleanshutdown").exists()
            if was_killed and dice.random() < 0.5:
                log = logs_in(partition)[-1]
                os.truncate(log, dice.choice(batches(log.read_bytes())).position)
            else:
                shutil.rmtree(partition)


def forecast(kfsck: Path, cluster: Cluster) -> list[Finding]:
    command = [str(kfsck), "forecast", "--format", "json"]
    command += [f"--config={cluster.configure(node)}" for node in NODES]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode not in (0, 1):
        raise KafkaError(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    (cluster.folder / "forecast.jsonl").write_text(result.stdout)
    lines = map(json.loads, result.stdout.splitlines())
    return [line for line in lines if line.get("code", "").endswith("-truncates")]


def restart(cluster: Cluster, dice: Random) -> str:
    """Two nodes make a quorum. The third comes with them, or once they have settled."""
    order = dice.sample(NODES, 3)
    if is_late := dice.random() < 0.7:
        cluster.start(*order[:2])
        time.sleep(dice.choice([0, 7]))
    cluster.start(*order)
    cluster.wait_for_full_isr()
    # An ISR can date from before the stop. A write that it must all take settles it.
    workload.write_plain(cluster, NAMES, range(1000, 1001))
    cluster.wait_for_full_isr()
    return f"{order[2]} started last" if is_late else "started together"


def contents(cluster: Cluster) -> dict[Path, list[Batch]]:
    partitions = (cluster.partition_dir(n, name) for n in NODES for name in NAMES)
    return {
        path: [b for log in logs_in(path) for b in batches(log.read_bytes())]
        for path in partitions
    }


def victims(finding: Finding) -> list[Path]:
    is_own = finding["code"] == "rejoin-truncates"
    return [*map(Path, [finding["path"]] if is_own else finding.get("related", []))]


def mismatches(findings: list[Finding], lost: dict[Path, list[int]]) -> Iterator[str]:
    for path, offsets in lost.items():
        own = [finding for finding in findings if path in victims(finding)]
        ranges = [range(it["first_offset"], it["last_offset"] + 1) for it in own]
        if unforeseen := [o for o in offsets if not any(o in r for r in ranges)]:
            yield f"{path} lost {unforeseen[0]}-{unforeseen[-1]}, forecast {ranges}"
    for finding in findings:
        is_certain = "under any order of starts" in json.dumps(finding)
        if is_certain and not all(lost[path] for path in victims(finding)):
            yield f"it did not happen: {finding['path']}: {finding['message']}"


def drill(kfsck: Path, client: Client, seed: int, work: Path) -> Counter[str]:
    past, folder = work / f"past-{seed // SEEDS_FOR_A_PAST}", work / str(seed)
    if not past.exists():
        past.mkdir()
        with Cluster(client, past, free_ports(6), tiered=False) as cluster:
            story = live(cluster, Random(past.name))
        (past / "past.json").write_text(json.dumps([story, cluster.ports]))
    story, ports = json.loads((past / "past.json").read_text())
    for name in map(dir_name, NODES):
        shutil.copytree(past / name, folder / name)
    dice = Random(seed)
    with Cluster(client, folder, ports, tiered=False) as cluster:
        damage(cluster, dice)
        findings, before = forecast(kfsck, cluster), contents(cluster)
        story += f"; {restart(cluster, dice)}"
    lost = {
        path: [o for b in before[path] if b not in kept for o in b.offsets]
        for path, kept in contents(cluster).items()
    }
    misses = list(mismatches(findings, lost))
    truncated = sum(map(bool, lost.values()))
    warned = len({path for finding in findings for path in victims(finding)})
    counts = f"{truncated} of the {warned} replicas at risk truncated"
    print(f"{seed}: {client.release.version}: {story}: {counts}", flush=True)
    for miss in misses:
        print(f"  MISMATCH {miss}", flush=True)
    if not misses:
        shutil.rmtree(folder)
    return Counter(truncated=truncated, at_risk=warned, mismatches=len(misses))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    parser.add_argument("--release", choices=RELEASES, default=RELEASES[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=15, help="how many seeds")
    options = parser.parse_args()
    work = Path(tempfile.mkdtemp(prefix="kfsck-elections-")).resolve()
    tally: Counter[str] = Counter()
    with running_client(Release(options.release), work / "client.txt") as client:
        for seed in range(options.first, options.first + options.count):
            try:
                tally += drill(options.kfsck.resolve(), client, seed, work)
            except (DrillError, KafkaError) as error:
                print(f"{seed}: FAILED: {error}", flush=True)
                tally["failures"] += 1
    print(f"{options.count} seeds: {dict(tally)}")
    if tally["mismatches"] or tally["failures"]:
        print(f"Their folders are in {work}")
        return 1
    shutil.rmtree(work)
    return 0


if __name__ == "__main__":
    sys.exit(main())
