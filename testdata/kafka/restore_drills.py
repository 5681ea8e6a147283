#!/usr/bin/env python3
"""Brings records back into real three-node clusters, by the steps that kfsck prints.

undelete: topics are deleted, and recovered from the nodes' disks. It mounts images, so
it needs root, and mkfs.ext4 and mkfs.xfs.
rebuild: every metadata log is lost, and the partitions go into a new cluster.
bucket: only the bucket of a tiered cluster is left.

Afterwards every replica must serve what consumers got before, at the same offsets, and
new producers must be able to write.
"""

import argparse
import json
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from drills import disks, incident, reading, verdict, workload
from drills.cases import tiered
from drills.client import Client, running_client
from drills.cluster import Cluster
from drills.errors import DrillError, require
from drills.seed import History, Seed, seed_in
from drills.settings import BUCKET, NODES
from drills.shell import Shell
from drills.workload import Topic
from fixtures.broker import wait_for_deletions
from kafka_release import KafkaError, Release, free_ports
from trials.segments import METADATA_LOG, batches

TARGET = "--for-cluster n1 --for-cluster n2 --for-cluster n3"


@dataclass(frozen=True)
class Stream:
    """A topic, and how it is written."""

    name: str
    partitions: int
    has_keys: bool
    producer: dict[str, str]
    is_transactional: bool = False
    largest_value: int = 120
    segment_bytes: int = workload.SEGMENT_BYTES


STREAMS = [
    Stream("invoices", 3, True, {"batch.size": "16384"}),
    Stream("sensors", 2, False, {"enable.idempotence": "false"}),
    Stream("transfers", 2, True, {"compression.type": "gzip"}, True),
    Stream("visits", 3, True, {"batch.size": "1", "compression.type": "snappy"}),
]


def varied(stream: Stream, dice: Random) -> Stream:
    """The same topic, written in a random way."""
    batch_bytes = dice.choice([1, 4096, 16384, 65536, 262144])
    is_transactional = dice.random() < 0.25
    producer = {
        "batch.size": str(batch_bytes),
        "linger.ms": dice.choice(["0", "5", "50"]),
        "compression.type": dice.choice(["none", "gzip", "lz4", "zstd", "snappy"]),
        "enable.idempotence": str(is_transactional or dice.random() < 0.7).lower(),
    }
    return Stream(
        stream.name,
        partitions=dice.randint(1, 4),
        has_keys=dice.random() < 0.7,
        producer=producer,
        is_transactional=is_transactional,
        largest_value=dice.choice([40, 200, 1500]),
        segment_bytes=max(2 * batch_bytes, 1 << dice.choice([16, 18, 20, 30])),
    )


def new_cluster(client: Client, folder: Path) -> Cluster:
    cluster = Cluster(client, folder, free_ports(6), tiered=False)
    # The last node has no quorum to hand over to, and would wait for minutes.
    cluster.overrides = {NODES[-1]: {"controlled.shutdown.enable": "false"}}
    return cluster


def restore(shell: Shell, source: str) -> None:
    salvage = f"kfsck salvage {source} {TARGET} --output fitted"
    cluster = shell.cluster
    for line in shell.report(salvage):
        if line.get("kind") == "refused":
            require("command" in line, line["message"])
            shell.run(line["command"])

    def unready() -> list[str]:
        steps = shell.report(f"{salvage} --dry-run")
        return [line["message"] for line in steps if line.get("kind") == "refused"]

    cluster.wait_for("the topics", unready)
    cluster.wait_for_full_isr()
    cluster.wait_for_checkpoints()
    steps = [line for line in shell.report(salvage) if line.get("kind") == "step"]
    require(bool(steps), "nothing is written")
    for step in steps:
        match step["action"]:
            case "run":
                shell.run(step["command"])
            case "stop":
                for node in NODES:
                    cluster.stop(node)
            case "start":
                shell.run("kfsck forecast n1 n2 n3")
                cluster.start(*NODES)
            case _:
                raise DrillError(f"a decision is asked: {step['message']}")


def require_service(cluster: Cluster, seed: Seed) -> None:
    names = [topic.name for topic in seed.history.topics]
    cluster.wait_for_full_isr()
    workload.write_plain(cluster, names, range(5000, 5030))
    workload.write_transactions(cluster, names, range(6000, 6090))
    now = reading.read_whole(cluster, names)
    for name in names:
        old, new = seed.records[name], now[name][-90:]
        require(new[0].offset > old[-1].offset, f"{name}: the new records are missing")
        seed.records[name] = old + new
    harms = {name: it for name, it in verdict.examine(cluster, seed).items() if it}
    require(not harms, f"harm: {harms}")


def fill(cluster: Cluster, streams: list[Stream], dice: Random) -> None:
    """Flushes between the writes, so that the files lie interleaved."""
    for turn in range(12):
        for stream in streams:

            def record(stream: Stream = stream) -> list[str | None]:
                key = f"id-{dice.getrandbits(32)}" if stream.has_keys else None
                text = dice.randbytes(dice.randint(10, stream.largest_value)).hex()
                return [stream.name, key, json.dumps({stream.name: text})]

            ends = ["commit", "abort", "commit"] if stream.is_transactional else [None]
            rounds = [
                {
                    "records": [record() for _ in range(dice.randint(60, 400))],
                    "end": end,
                }
                for end in ends
            ]
            cluster.ask("write", rounds=rounds, settings=stream.producer, spread=True)
        if turn % 4 == 3:
            cluster.make_leader(NODES[turn // 4], [it.name for it in streams])
        for node in NODES:
            disks.flush(cluster.log_dir(node))


def undelete(
    kfsck: Path, client: Client, seeds: Path, folder: Path, variant: int | None = None
) -> str:
    dice = Random(variant)
    streams = STREAMS if variant is None else [varied(it, dice) for it in STREAMS]
    names = [stream.name for stream in streams]
    topics = [
        Topic(it.name, partitions=it.partitions, segment_bytes=it.segment_bytes)
        for it in streams
    ]
    folder.mkdir()
    with ExitStack() as stack:
        cluster = new_cluster(client, folder)
        for node in NODES:
            disk = disks.mounted(folder / f"disk-{node}", node, cluster.log_dir(node))
            stack.enter_context(disk)
        stack.enter_context(cluster)
        shell = Shell(cluster)
        shell.install(kfsck)
        cluster.format()
        cluster.start(*NODES)
        workload.create(cluster, topics)
        fill(cluster, streams, dice)
        records = reading.read_whole(cluster, names)
        cluster.wait_for_checkpoints()
        lost = {node: disks.segments(cluster.log_dir(node), names) for node in NODES}
        for node in NODES:
            disks.flush(cluster.log_dir(node))

        cluster.ask("delete", topics=names)
        cluster.wait_for("the deletion", lambda: [*folder.glob("n?/invoices-*")])
        for node, server in cluster.running.items():
            wait_for_deletions(server, cluster.log_dir(node))
        cluster.kill(*NODES)
        scores = []
        for node in NODES:
            disks.flush(cluster.log_dir(node))
            image, output = folder / f"image-{node}", folder / f"from-{node}"
            subprocess.run(
                ["cp", "--sparse=always", folder / f"disk-{node}", image], check=True
            )
            shell.attempt(f"kfsck undelete {image.name} n{node} --output {output.name}")
            scores.append(
                disks.score(lost[node], image, disks.FILE_SYSTEMS[node][1], output)
            )
        onto_itself = shell.attempt("kfsck undelete disk-1 --output n1/invoices")
        require(onto_itself.returncode == 2, "it writes onto the disk that it reads")
        sources = "image-1 image-2 image-3 n1 n2 n3"
        joined = shell.attempt(f"kfsck undelete {sources} --output undeleted")
        # Status 3 says that something was not sought or placed, and that no gap shows.
        require(joined.returncode in (0, 3), "the three disks together leave a gap")
        placed = disks.place_unnamed(lost[NODES[0]], folder / "undeleted")
        require(joined.returncode == 3 or not placed, "part of a partition is unnamed")

        cluster.start(*NODES)
        restore(shell, "undeleted")
        history = History("deleted", topics, lambda _: records)
        require_service(cluster, Seed(folder, history, [], {}, 0, records))
    by_node = "".join(f"\n  node {n}: {score}" for n, score in zip(NODES, scores))
    return f"{placed} unnamed parts were moved as the report says{by_node}"


def into_a_new_cluster(
    kfsck: Path, client: Client, seed: Seed, source: str, folder: Path
) -> None:
    with new_cluster(client, folder) as cluster:
        shell = Shell(cluster)
        shell.install(kfsck)
        cluster.format()
        cluster.start(*NODES)
        # The steps have to lift this, or the records are gone again at once.
        short_lived = Topic(
            seed.history.topics[0].name, configs={"retention.ms": "1000"}
        )
        workload.create(cluster, [short_lived])
        restore(shell, source)
        require_service(cluster, seed)


def rebuild(kfsck: Path, client: Client, seeds: Path, folder: Path) -> str:
    name = f"{client.release.version}-kill-{incident.HISTORY.name}"
    seed = seed_in(seeds / name, client, incident.HISTORY, "kill")
    seed.copy(client, folder / "old")
    for log in folder.glob(f"old/n?/{METADATA_LOG}"):
        shutil.rmtree(log)
    into_a_new_cluster(
        kfsck, client, seed, "old/n1 --from old/n2 --from old/n3", folder
    )
    return f"{len(seed.records)} topics"


def bucket(kfsck: Path, client: Client, seeds: Path, folder: Path) -> str:
    name = f"{client.release.version}-clean-{tiered.HISTORY.name}"
    seed = seed_in(seeds / name, client, tiered.HISTORY, "clean")
    shutil.copytree(seed.folder / BUCKET, folder / "left")
    uploaded = {}
    for topic, records in seed.records.items():
        logs = folder.glob(f"left/*/{topic}-0-*/*.log")
        end = max(b.offsets.stop for log in logs for b in batches(log.read_bytes()))
        uploaded[topic] = [record for record in records if record.offset < end]
    into_a_new_cluster(kfsck, client, replace(seed, records=uploaded), "left", folder)
    return f"{len(uploaded)} topics"


Drill = Callable[[Path, Client, Path, Path], str]
DRILLS: dict[str, Drill] = {"undelete": undelete, "rebuild": rebuild, "bucket": bucket}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary whose steps are followed")
    parser.add_argument("--release", type=Release, default="4.4.0")
    parser.add_argument("--drill", choices=DRILLS, action="append")
    parser.add_argument("--seeds", type=Path, help="keep the old clusters here")
    parser.add_argument("--variant", type=int, help="seeds a workload for undelete")
    options = parser.parse_args()
    drills = DRILLS | {"undelete": partial(undelete, variant=options.variant)}
    # Unwinds, so that the servers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    work = Path(tempfile.mkdtemp(prefix="kfsck-restore-")).resolve()
    seeds, failures = (options.seeds or work).resolve(), 0
    with running_client(options.release, work / "client.txt") as client:
        for name in options.drill or DRILLS:
            try:
                result = drills[name](
                    options.kfsck.resolve(), client, seeds, work / name
                )
                print(f"ok   {name}: {result}", flush=True)
            except (DrillError, KafkaError) as error:
                print(f"FAIL {name}: {error} (see {work / name})", flush=True)
                failures += 1
    if not failures:
        shutil.rmtree(work)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
