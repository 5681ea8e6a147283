"""Runs Kafka 4.4.0's kafka-dump-log.sh on many files, in every mode that applies."""

import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kafka_release import JAVA_PROGRAMS, KafkaError, Release

_CLASSES = "org.apache.kafka.tools.api"
_LOG_MODES = [
    "",
    "--deep-iteration",
    "--print-data-log",
    "--deep-iteration --skip-record-metadata",
    "--print-data-log --skip-record-metadata",
    "--deep-iteration --max-bytes 5000",
    "--offsets-decoder",
    "--transaction-log-decoder",
    "--share-group-state-decoder",
    "--cluster-metadata-decoder",
    "--remote-log-metadata-decoder",
    (
        f"--key-decoder-class {_CLASSES}.IntegerDecoder"
        f" --value-decoder-class {_CLASSES}.LongDecoder"
    ),
]
_INDEX_MODES = ["", "--verify-index-only", "--index-sanity-check"]
_MODES = {
    ".log": _LOG_MODES,
    ".checkpoint": _LOG_MODES,
    ".index": _INDEX_MODES,
    ".timeindex": _INDEX_MODES,
}
_SIZES = struct.Struct(">iii")


@dataclass(frozen=True, order=True)
class Run:
    """One command line. The file is relative to the folder that the tool runs in."""

    flags: str
    file: str


@dataclass(frozen=True)
class Result:
    status: int
    stdout: bytes
    stderr: bytes


def runs_under(folder: Path) -> list[Run]:
    """Every file in each mode that can change its output, ordered by mode."""
    return sorted(
        Run(flags, str(path.relative_to(folder)))
        for path in folder.rglob("*")
        if path.is_file()
        for flags in _MODES.get(path.suffix, [""])
    )


def copy_folder(source: Path, target: Path) -> None:
    """Makes a writable copy, since the tool creates files. Holes stay holes."""
    subprocess.run(["cp", "-r", "--sparse=always", "-T", source, target], check=True)
    subprocess.run(["chmod", "-R", "u+w", target], check=True)


def record(folder: Path, runs: Sequence[Run], results: Path) -> None:
    """Runs Kafka's tool in `folder`, which must be a copy, and writes `results`."""
    lines = ("\t".join([run.file, *run.flags.split()]) + "\n" for run in runs)
    unfinished = results.resolve().with_suffix(".part")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as listing:
        listing.writelines(lines)
        listing.flush()
        program = JAVA_PROGRAMS / "DumpLogRuns.java"
        with Release("4.4.0").command(program, listing.name, str(unfinished)) as java:
            if subprocess.run(java, cwd=folder, check=False).returncode != 0:
                raise KafkaError("kafka-dump-log.sh could not be run")
    unfinished.rename(results)


def recorded(results: Path) -> Iterator[Result]:
    """What `record` wrote, in the order of its runs."""
    with results.open("rb") as stream:
        while sizes := stream.read(_SIZES.size):
            status, stdout, stderr = _SIZES.unpack(sizes)
            yield Result(status, stream.read(stdout), stream.read(stderr))
