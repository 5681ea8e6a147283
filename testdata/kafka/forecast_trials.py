#!/usr/bin/env python3
"""Holds `kfsck forecast` against a real broker, on damage at seeded random places.

Each seed copies a fixture, picks how its broker stopped and inflicts one fault, or two
if the seed is odd. Kafka 4.4.0 is then started on a copy. The verdict on the start,
the stray partitions, the removed offsets, the count of intact records among them, each
log's end and the fate of each .log must be as forecast.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from random import Random

from kafka_release import JAVA_PROGRAMS, KafkaError, Release
from trials.booter import Booter
from trials.faults import inflict
from trials.judge import Line, Stages, mismatches
from trials.record import record
from trials.segments import set_topic_config

ARCHIVES = Path(__file__).resolve().parent.parent / "archives"
STOPPED, KILLED = "kafka-4.4", "kafka-4.4-killed"
FORTY_YEARS_IN_MS = 40 * 365 * 24 * 3600 * 1000


def unpack_fixtures(folder: Path) -> None:
    for name in (STOPPED, KILLED):
        with tarfile.open(ARCHIVES / f"{name}.tar.gz") as archive:
            archive.extractall(folder)
            archive.extractall(folder / "stored")
        # Retention then deletes only what a damaged time index dates to the 1970s.
        set_topic_config(folder / name, "orders", "retention.ms", FORTY_YEARS_IN_MS)
        set_topic_config(folder / name, "payments", "index.interval.bytes", 512)


def copy(source: Path, target: Path) -> None:
    subprocess.run(["cp", "-R", "--sparse=always", source, target], check=True)


def prepare(seed: int, fixtures: Path, folder: Path) -> tuple[Stages, list[str]]:
    dice = Random(seed)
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
    story = [stop, *inflict(stages.damaged, 1 + seed % 2, dice)]
    copy(stages.damaged, stages.started)
    return stages, story


def forecast(kfsck: Path, log_dir: Path) -> list[Line]:
    command = [str(kfsck), "forecast", "--format", "json", str(log_dir)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode not in (0, 1, 3):
        raise KafkaError(f"{' '.join(command)} failed:\n{result.stderr}")
    return [json.loads(line) for line in result.stdout.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many seeds")
    parser.add_argument("--keep", type=Path, help="a folder for the cases that miss")
    parser.add_argument("--record", type=Path, help="a file to add the trials to")
    options = parser.parse_args()
    tally: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory(prefix="kfsck-trials-") as name,
        Release("4.4.0").command(JAVA_PROGRAMS / "BootBrokers.java") as command,
        closing(Booter(command, Path(name))) as booter,
    ):
        scratch = Path(name)
        unpack_fixtures(scratch)
        for seed in range(options.first, options.first + options.count):
            folder = scratch / str(seed)
            stages, story = prepare(seed, scratch, folder)
            lines = forecast(options.kfsck, stages.damaged)
            boot = booter.boot(stages.started)
            misses = list(mismatches(lines, boot, stages))
            verdict = next(line for line in lines if line["type"] == "forecast")
            changes = boot.start == "ok" and verdict["partitions"]
            result = "ok with a loss" if changes else boot.start
            tally.update([result, *(["MISMATCH"] if misses else [])])
            print(f"{seed}: {result}: {'; '.join(story)}", flush=True)
            for miss in misses:
                print(f"  MISMATCH {miss}", flush=True)
            if options.record:
                trial = record(scratch / "stored" / stages.sound.name, stages, boot)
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
