"""Reads segment files with Kafka's own record classes, the reference for kfsck."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kafka_release import JAVA_PROGRAMS, KafkaError, Release

REFERENCE_RELEASE = Release("4.4.0")

_SEGMENT_NAME = re.compile(r"[0-9]+\.log")

Header = tuple[bytes | None, bytes | None]


@dataclass(frozen=True)
class DataRecord:
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: tuple[Header, ...]


@dataclass(frozen=True)
class ControlRecord:
    offset: int


Record = DataRecord | ControlRecord


@dataclass(frozen=True)
class Segment:
    path: Path
    records: list[Record]
    error: str | None
    """Why Kafka stopped before the end of the data, if it did."""


def segment_files(folder: Path) -> list[Path]:
    """Lists the live segments at any depth, in offset order within a partition."""
    return sorted(
        path
        for path in folder.rglob("*.log")
        if _SEGMENT_NAME.fullmatch(path.name) and path.is_file()
    )


def read_segments(paths: Sequence[Path]) -> Iterator[Segment]:
    """Reads all the files in one JVM, holding one file's records at a time."""
    with (
        REFERENCE_RELEASE.command(JAVA_PROGRAMS / "ReadSegments.java") as command,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        ) as reader,
    ):
        assert reader.stdin is not None and reader.stdout is not None
        reader.stdin.writelines(f"{path}\0" for path in paths)
        reader.stdin.close()
        for path in paths:
            yield _parse_segment(path, reader.stdout)


def _parse_segment(path: Path, lines: Iterator[str]) -> Segment:
    records: list[Record] = []
    for line in lines:
        match line.removesuffix("\n").split("\t"):
            case ["record", offset, timestamp, *fields]:
                key, value, *header_fields = map(_parse_bytes, fields)
                headers = tuple(zip(header_fields[::2], header_fields[1::2]))
                records.append(
                    DataRecord(int(offset), int(timestamp), key, value, headers)
                )
            case ["control", offset]:
                records.append(ControlRecord(int(offset)))
            case ["end", error]:
                return Segment(path, records, error or None)
            case _:
                raise KafkaError(f"unexpected line from ReadSegments: {line!r}")
    raise KafkaError(f"ReadSegments died while reading {path}")


def _parse_bytes(field: str) -> bytes | None:
    return None if field == "-" else bytes.fromhex(field)
