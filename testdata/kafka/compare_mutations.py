#!/usr/bin/env python3
"""Holds kfsck against Kafka's own reader on mutations of the batches under FOLDER.

Both must accept a batch with the same records, or both refuse it, or differ in a way
that docs/validation.md lists. Exits with 1 on any other difference.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from compare_with_kafka import describe_difference, parse_record
from kafka_records import Record, Segment, read_segments, segment_files
from kafka_release import KafkaError
from mutate_batches import MAGIC_AT, batches_in, codec_of, mutate

MAX_BATCH_BYTES = 3000

# A pattern for the text of a difference, and its name in the docs.
LISTED = {
    r"reads (\d+) records: .*invalid inner message in record \1,": "cut inner message",
    r"only kfsck .*invalid (last offset delta|record count for its)": "offset range",
    r"only kfsck .*invalid lz4 block": "LZ4 match at distance 0",
    r"only kfsck .*invalid wrapper offset": "offset overflow",
    r"headers: Kafka reads .*\\xef\\xbf\\xbd": "header key that is not UTF-8",
}


@dataclass
class Reading:
    """What kfsck made of one batch."""

    records: list[Record] = field(default_factory=list)
    refusal: str | None = None


def originals(folders: list[Path]) -> list[list[bytes]]:
    """The small batches, by format and codec, so that each gets an equal share."""
    kinds: dict[tuple[int, int], list[bytes]] = defaultdict(list)
    paths = [path for folder in folders for path in segment_files(folder)]
    for segment in read_segments(paths):
        if segment.error is None:
            for batch in batches_in(segment.path.read_bytes()):
                if len(batch) <= MAX_BATCH_BYTES:
                    kinds[batch[MAGIC_AT], codec_of(batch)].append(batch)
    return [batches for _, batches in sorted(kinds.items())]


def read_with_kfsck(kfsck: str, folder: Path) -> dict[Path, Reading]:
    command = [kfsck, "dump", "--format", "json", str(folder)]
    lines = subprocess.run(command, capture_output=True, check=False).stdout
    entries = [json.loads(line) for line in lines.split(b"\n") if line]
    if not entries or entries[-1]["type"] != "summary":
        raise KafkaError("the dump does not end with a summary")
    readings: dict[Path, Reading] = defaultdict(Reading)
    for entry in entries:
        if record := parse_record(entry):
            readings[Path(entry["path"])].records.append(record)
        elif entry["type"] == "finding":
            words = [entry["code"], entry["message"]]
            readings[Path(entry["path"])].refusal = ": ".join(words)
    return readings


def difference(kafka: Segment, kfsck: Reading) -> str | None:
    if kafka.error is not None:
        return None if kfsck.refusal else f"only Kafka refuses: {kafka.error}"
    if kfsck.refusal and not kfsck.records:
        count = len(kafka.records)
        return f"only kfsck refuses, and Kafka reads {count} records: {kfsck.refusal}"
    for expected, actual in zip(kafka.records, [*kfsck.records, None]):
        if expected != actual:
            return f"{describe_difference(expected, actual)} ({kfsck.refusal})"
    return "kfsck has more records" if kfsck.records[len(kafka.records) :] else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", metavar="KFSCK_BINARY")
    parser.add_argument("folders", metavar="FOLDER", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20_000)
    arguments = parser.parse_args()
    kinds, rng = originals(arguments.folders), random.Random(arguments.seed)
    if not kinds:
        parser.error("no sound segment under these folders")

    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="kfsck-mutations-") as scratch:
        paths = [
            Path(scratch, f"t-{number}", f"{0:020}.log")
            for number in range(arguments.count)
        ]
        for path in paths:
            path.parent.mkdir()
            path.write_bytes(mutate(rng.choice(rng.choice(kinds)), rng))
        readings = read_with_kfsck(arguments.kfsck, Path(scratch))
        for segment in read_segments(paths):
            text = difference(segment, readings[segment.path])
            if text is None:
                outcomes["both refuse" if segment.error else "both accept"] += 1
                continue
            batch = segment.path.read_bytes()
            text = f"v{batch[MAGIC_AT]} codec {codec_of(batch)}: {text}"
            names = (name for rule, name in LISTED.items() if re.search(rule, text))
            name = next(names, "UNLISTED")
            outcomes[name] += 1
            if name == "UNLISTED":
                print(f"DIFFERS  {text}\n         {batch.hex()}")
    for name, count in outcomes.most_common():
        print(f"{count:8}  {name}")
    return 1 if outcomes["UNLISTED"] else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KafkaError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
