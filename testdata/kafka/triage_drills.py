#!/usr/bin/env python3
"""Carries out the plans of `kfsck triage` on real three-node clusters.

Each seed damages a stopped or killed cluster in several ways at once. A program that
knows only the plan's four actions follows it. All nodes must come up, and every replica
must serve what consumers got before. With --fork, the cluster has had an unclean
election, and each option of the decision is taken in turn.
"""

import argparse
import json
import shutil
import signal
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random

from drills import incident, verdict
from drills.cases import save
from drills.client import Client, running_client
from drills.cluster import Cluster
from drills.errors import DrillError, require
from drills.seed import STOPS, Seed, seed_in
from drills.settings import NODES
from drills.shell import Line, Shell
from kafka_release import KafkaError, Release

RELEASES = ("4.4.0", "3.9.2")


def carry_out(shell: Shell, option: int | None = None) -> list[Line]:
    """Takes `option` at a decision. Without one, there must be no decision."""
    shell.attempt("kfsck triage n1 n2 n3")
    steps = [it for it in shell.report("kfsck triage n1 n2 n3") if it["type"] == "step"]
    for step in steps:
        match step["action"]:
            case "run":
                shell.run(step["command"])
            case "start":
                shell.cluster.start(*step["nodes"])
            case "stop":
                for node in step["nodes"]:
                    shell.cluster.stop(node)
            case _:
                require(option is not None, f"a decision is asked: {step['reason']}")
                shell.run(step["options"][option].get("command", "true"))
    require(set(shell.cluster.running) == set(NODES), "the plan leaves a node down")
    return steps


def require_no_harm(cluster: Cluster, seed: Seed) -> None:
    harms = {name: it for name, it in verdict.examine(cluster, seed).items() if it}
    require(not harms, f"harm: {harms}")


def drill(kfsck: Path, client: Client, number: int, seeds: Path, folder: Path) -> str:
    dice = Random(number)
    stop = STOPS[number % 2]
    name = f"{client.release.version}-{stop}-{incident.HISTORY.name}"
    seed = seed_in(seeds / name, client, incident.HISTORY, stop)
    with seed.copy(client, folder) as cluster:
        story = [stop, *incident.Incident(cluster, seed.leaders, dice).strike()]
        (folder / "story.txt").write_text("\n".join(story))
        shell = Shell(cluster)
        shell.install(kfsck)
        steps = carry_out(shell)
        cluster.wait_for_full_isr()
        topic = incident.TOPICS[0].name
        position = int(cluster.ask("position", group=incident.GROUP, topic=topic))
        require(position == incident.POSITION, f"the group is at {position}")
        require_no_harm(cluster, seed)
    return f"{len(steps)} steps: {'; '.join(story)}"


def fork(kfsck: Path, client: Client, number: int, seeds: Path, folder: Path) -> str:
    stop, option = STOPS[number % 2], number // 2 % 2
    name = f"{client.release.version}-{stop}-{save.UNCLEAN.name}"
    seed = seed_in(seeds / name, client, save.UNCLEAN, stop)
    newer, older = seed.records[save.TOPIC], seed.records[save.DOOMED]
    parting = save.first_difference(seed.folder)
    common = [record for record in newer if record.offset < parting]
    kept, dropped = (common + older, newer[len(common) :]) if option else (newer, older)
    with seed.copy(client, folder) as cluster:
        shell = Shell(cluster)
        shell.install(kfsck)
        actions = [step["action"] for step in carry_out(shell, option)]
        require(actions[:2] == ["run", "decide"], f"the plan is {actions}")
        texts = (file.read_text() for file in folder.glob("*.jsonl"))
        lines = [json.loads(line) for text in texts for line in text.splitlines()]
        saved = {(it["offset"], it["value"]["text"]) for it in lines if "value" in it}
        unsaved = [it for it in dropped if (it.offset, it.value) not in saved]
        require(not unsaved, f"{len(unsaved)} records were not saved")
        position = int(cluster.ask("position", group=save.GROUP, topic=save.TOPIC))
        require(position == parting, f"the group is at {position}")
        require_no_harm(cluster, replace(seed, records={save.TOPIC: kept}))
    return f"{stop}, option {option + 1}: {len(dropped)} records saved"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary whose plan is followed")
    parser.add_argument("--release", choices=RELEASES, default=RELEASES[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20, help="how many seeds")
    parser.add_argument("--fork", action="store_true", help="four seeds cover it")
    parser.add_argument("--seeds", type=Path, help="keep the undamaged clusters here")
    options = parser.parse_args()
    # Unwinds, so that the servers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    work = Path(tempfile.mkdtemp(prefix="kfsck-triage-")).resolve()
    seeds, play = (options.seeds or work).resolve(), fork if options.fork else drill
    failures = 0
    with running_client(Release(options.release), work / "client.txt") as client:
        for number in range(options.first, options.first + options.count):
            folder = work / str(number)
            try:
                result = play(options.kfsck.resolve(), client, number, seeds, folder)
                print(f"ok   {number}: {result}", flush=True)
                shutil.rmtree(folder)
            except (DrillError, KafkaError) as error:
                print(f"FAIL {number}: {error} (see {folder})", flush=True)
                failures += 1
    print(f"{options.release}: {failures} of {options.count} seeds failed")
    if not failures:
        shutil.rmtree(work)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
