#!/usr/bin/env python3
"""Holds `kfsck forecast` against a real broker, on damage at seeded random places.

Each seed copies a log dir that the release wrote, picks how its broker stopped and
its index and retention settings, and inflicts one fault, or two if the seed is odd.
The release is then started on a copy. The verdict on the start, the stray partitions,
the removed offsets, the count of intact records among them, each log's end and the
fate of each .log must be as forecast.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from random import Random

from kafka_release import JAVA_PROGRAMS, KafkaError, Release, write_properties
from trials.booter import Booter
from trials.faults import inflict
from trials.judge import Line, Stages, mismatches
from trials.node import (
    KILLED,
    STOPPED,
    STORED_RELEASE,
    ZOOKEEPER_SESSION_SECONDS,
    copy,
    trial_node,
)
from trials.record import record


def prepare(
    faults: int, dice: Random, fixtures: Path, folder: Path
) -> tuple[Stages, list[str]]:
    stop = dice.choice(["clean", "clean", "killed", "unflushed"])
    sound = fixtures / (KILLED if stop == "killed" else STOPPED)
    stages = Stages(sound, folder / "damaged", folder / "started")
    folder.mkdir()
    copy(sound, stages.damaged)
    if stop == "unflushed":
        (stages.damaged / ".kafka_cleanshutdown").unlink()
        checkpoint = stages.damaged / "recovery-point-offset-checkpoint"
        version, count, *rows = checkpoint.read_text().splitlines()
        points = (row.rsplit(" ", 1) for row in rows)
        rows = [f"{name} {dice.randint(0, int(end)) // 2}" for name, end in points]
        checkpoint.write_text("\n".join([version, count, *rows, ""]))
    story = [stop, *inflict(stages.damaged, faults, dice)]
    copy(stages.damaged, stages.started)
    return stages, story


def forecast(kfsck: Path, config: Path, log_dir: Path, moment: int) -> list[Line]:
    command = [str(kfsck), "forecast", "--format", "json", str(log_dir)]
    command += ["--config", str(config), "--at", str(moment)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode not in (0, 1, 3):
        raise KafkaError(f"{' '.join(command)} failed:\n{result.stderr}")
    return [json.loads(line) for line in result.stdout.splitlines()]


def portable(settings: dict[str, str]) -> dict[str, str]:
    """Those that the trial chose, without its paths and ports."""
    chosen = ("log.index.", "log.retention.")
    return {key: value for key, value in settings.items() if key.startswith(chosen)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    parser.add_argument("--release", type=Release, default=STORED_RELEASE)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many seeds")
    parser.add_argument("--keep", type=Path, help="a folder for the cases that miss")
    parser.add_argument("--record", type=Path, help="a file to add the trials to")
    options = parser.parse_args()
    if options.record and options.release.version != STORED_RELEASE:
        parser.error(f"only the fixtures of {STORED_RELEASE} are stored")
    session = 0 if options.release.at_least(3, 0) else ZOOKEEPER_SESSION_SECONDS + 3
    tally: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory(prefix="kfsck-trials-") as name,
        options.release.command(JAVA_PROGRAMS / "BootBrokers.java") as command,
        trial_node(options.release, Path(name)) as node,
        closing(Booter(command, Path(name), session)) as booter,
    ):
        scratch = Path(name)
        for seed in range(options.first, options.first + options.count):
            folder = scratch / str(seed)
            dice = Random(seed)
            stages, story = prepare(1 + seed % 2, dice, scratch, folder)
            settings = node.settings(stages.started, dice)
            config = write_properties(folder / "server.properties", settings)
            boot = booter.boot(config, stages.started)
            # Retention ran between these two moments, so either forecast may be the one.
            for moment in boot.moments:
                lines = forecast(options.kfsck, config, stages.damaged, moment)
                if not (misses := list(mismatches(lines, boot, stages))):
                    break
            verdict = next(line for line in lines if line["type"] == "forecast")
            changes = boot.start == "ok" and verdict["partitions"]
            result = "ok with a loss" if changes else boot.start
            tally.update([result, *(["MISMATCH"] if misses else [])])
            print(f"{seed}: {result}: {'; '.join(story)}", flush=True)
            for miss in misses:
                print(f"  MISMATCH {miss}", flush=True)
            if options.record:
                trial = record(scratch / "stored" / stages.sound.name, stages, boot)
                trial |= {"at": moment, "settings": portable(settings)}
                with options.record.open("a") as file:
                    print(json.dumps({"story": story, **trial}), file=file)
            if misses and options.keep:
                (folder / "boot.json").write_text(json.dumps(asdict(boot)))
                shutil.copy(scratch / "kafka.txt", folder)
                options.keep.mkdir(parents=True, exist_ok=True)
                copy(folder, options.keep)
            shutil.rmtree(folder)
    missed = tally.pop("MISMATCH", 0)
    print(f"{options.count} seeds, {missed} with a mismatch: {dict(tally)}")
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    try:
        main()
    except KafkaError as error:
        sys.exit(f"error: {error}")
