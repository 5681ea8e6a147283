#!/usr/bin/env python3
"""Compares `kfsck dump` with Kafka's own record classes, record by record.

Where Kafka cannot read a file to its end, only the records before the damage are
compared, because kfsck goes on past it. Exits with 1 if any file differs.
"""

import argparse
import base64
import json
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from kafka_records import (
    ControlRecord,
    DataRecord,
    Record,
    Segment,
    read_segments,
    segment_files,
)
from kafka_release import KafkaError


class BadDumpError(Exception):
    """The output of kfsck is not a complete JSON dump."""


def decode_bytes(encoded: dict[str, str] | None) -> bytes | None:
    if encoded is None:
        return None
    if "text" in encoded:
        return encoded["text"].encode()
    return base64.b64decode(encoded["base64"], validate=True)


def parse_record(entry: dict[str, Any]) -> Record | None:
    if entry["type"] == "control":
        return ControlRecord(entry["offset"])
    if entry["type"] != "record":
        return None
    return DataRecord(
        entry["offset"],
        entry["timestamp"],
        decode_bytes(entry["key"]),
        decode_bytes(entry["value"]),
        tuple(
            (decode_bytes(header["key"]), decode_bytes(header["value"]))
            for header in entry["headers"]
        ),
    )


def parse_dump(lines: Iterable[bytes]) -> Iterator[Record]:
    line_type = None
    for line in lines:
        try:
            entry = json.loads(line)
            line_type = entry["type"]
            if record := parse_record(entry):
                yield record
        except (KeyError, TypeError, ValueError) as error:
            raise BadDumpError(f"{error!r} in the line {brief(line)}") from error
    if line_type != "summary":
        raise BadDumpError("the dump does not end with a summary")


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 200 else f"{text[:200]}..."


def describe_difference(expected: Record, actual: Record | None) -> str:
    if actual is None:
        return f"offset {expected.offset}: kfsck has no more records"
    if type(actual) is not type(expected):
        return f"Kafka reads {brief(expected)}, kfsck {brief(actual)}"
    name = next(
        field.name
        for field in fields(expected)
        if getattr(expected, field.name) != getattr(actual, field.name)
    )
    return (
        f"offset {expected.offset}, {name}: Kafka reads "
        f"{brief(getattr(expected, name))}, kfsck {brief(getattr(actual, name))}"
    )


def first_difference(segment: Segment, dumped: Iterator[Record]) -> str | None:
    for expected in segment.records:
        actual = next(dumped, None)
        if actual != expected:
            return describe_difference(expected, actual)
    surplus = list(dumped)
    if surplus and segment.error is None:
        return f"offset {surplus[0].offset}: Kafka has no more records"
    return None


def compare(kfsck: str, segment: Segment) -> str | None:
    # The exit status is ignored: a complete dump of a damaged file also fails.
    command = [kfsck, "dump", "--format", "json", str(segment.path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as dump:
        assert dump.stdout is not None
        try:
            return first_difference(segment, parse_dump(dump.stdout))
        except BadDumpError as error:
            return str(error)
        finally:
            dump.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", metavar="KFSCK_BINARY")
    parser.add_argument("folders", metavar="FOLDER", nargs="+", type=Path)
    arguments = parser.parse_args()
    if shutil.which(arguments.kfsck) is None:
        parser.error(f"{arguments.kfsck} is not an executable")
    paths: list[Path] = []
    for folder in arguments.folders:
        found = segment_files(folder)
        if not found:
            parser.error(f"no segment files under {folder}")
        paths += found

    records = differing = partly_read = 0
    for segment in read_segments(paths):
        records += len(segment.records)
        if segment.error is not None:
            partly_read += 1
            print(f"partial  {segment.path}: Kafka stops at {segment.error}")
        if difference := compare(arguments.kfsck, segment):
            differing += 1
            print(f"DIFFERS  {segment.path}: {difference}")
    print(
        f"files: {len(paths)}, records: {records}, files that differ: {differing}, "
        f"files Kafka reads only in part: {partly_read}"
    )
    return 1 if differing else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KafkaError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
