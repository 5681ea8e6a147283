#!/usr/bin/env python3
"""Follows kfsck's advice on real three-node clusters, and fails if records are lost.

Each case copies a stopped cluster, damages it, does what kfsck says and starts it. What
read_committed consumers then get from each replica, and after a failover, must be what
they got before. A failed case keeps its folder, with transcript.txt and the nodes' logs.
"""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from drills.advice import Operator
from drills.case import Case, Result, Scene
from drills.cases import DRILLS
from drills.client import Client, running_client
from drills.errors import DrillError
from drills.seed import STOPS, seed_in
from drills.shell import Shell
from kafka_release import KafkaError, Release

RELEASES = ("3.9.2", "4.4.0")
CASES = {case.name: case for cases in DRILLS.values() for case in cases}


@dataclass(frozen=True)
class Run:
    kfsck: Path
    work: Path
    seeds: Path

    def passes(self, client: Client, stop: str, case: Case) -> bool:
        label = f"{client.release.version} {stop} {case.name}"
        folder = self.work / label.replace(" ", "-")
        started = time.monotonic()
        try:
            results = self._play(client, stop, case, folder)
        except (DrillError, KafkaError) as error:
            print(f"FAIL {label}: {error}", flush=True)
            return False
        for result in results:
            print(f"{'ok  ' if result.passed else 'FAIL'} {label}: {wording(result)}")
        print(f"     {label} took {time.monotonic() - started:.0f} s", flush=True)
        passed = all(result.passed for result in results)
        if passed:
            shutil.rmtree(folder)
        return passed

    def _play(self, client: Client, stop: str, case: Case, at: Path) -> list[Result]:
        name = f"{client.release.version}-{stop}-{case.history.name}"
        seed = seed_in(self.seeds / name, client, case.history, stop)
        with seed.copy(client, at) as cluster:
            shell = Shell(cluster)
            shell.install(self.kfsck)
            return case.play(Scene(seed, Operator(shell)))


def wording(result: Result) -> str:
    harm = result.harm
    steps = ", ".join(result.steps) or "no step"
    counts = f"{len(harm.lost)} lost, {len(harm.revived)} revived"
    return "; ".join([f"{result.subject}: {steps}", counts, *harm.problems])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary whose advice is followed")
    parser.add_argument("--release", action="append", choices=RELEASES)
    parser.add_argument("--stop", action="append", choices=STOPS)
    parser.add_argument("--drill", action="append", choices=DRILLS, default=[])
    parser.add_argument(
        "--case", action="append", choices=CASES, default=[], help="a part of a drill"
    )
    parser.add_argument(
        "--seeds", type=Path, help="keep the undamaged clusters here, for later runs"
    )
    arguments = parser.parse_args()
    if not arguments.kfsck.is_file():
        parser.error(f"there is no {arguments.kfsck}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    names = [case.name for drill in arguments.drill for case in DRILLS[drill]]
    cases = [CASES[name] for name in dict.fromkeys(names + arguments.case or CASES)]
    # Unwinds, so that the servers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    work = Path(tempfile.mkdtemp(prefix="kfsck-drill-")).resolve()
    seeds = (arguments.seeds or work / "seeds").resolve()
    run = Run(arguments.kfsck.resolve(), work, seeds)
    failures = 0
    for version in arguments.release or RELEASES:
        with running_client(Release(version), work / f"client-{version}.txt") as client:
            for stop in arguments.stop or STOPS:
                failures += sum(not run.passes(client, stop, case) for case in cases)
    if failures:
        print(f"{failures} cases failed. Their folders are in {work}")
        return 1
    shutil.rmtree(work)
    return 0


if __name__ == "__main__":
    sys.exit(main())
