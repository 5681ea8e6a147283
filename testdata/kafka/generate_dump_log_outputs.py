#!/usr/bin/env python3
"""Records what kafka-dump-log.sh 4.4.0 prints for the fixtures, for `cargo test`."""

import hashlib
import itertools
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from fixtures import odd_files
from fixtures.output import save_archive
from kafka_dump_log import copy_folder, record, recorded, runs_under
from kafka_release import KafkaError, Release

_TESTDATA = Path(__file__).resolve().parent.parent
_FIXTURES = [
    "healthy",
    "damaged",
    "kafka-4.4",
    "kafka-4.4-killed",
    "upgraded",
    "odd-files",
]


def unpack(fixture: str, scratch: Path) -> Path:
    archive = _TESTDATA / "archives" / f"{fixture}.tar.gz"
    if archive.exists():
        with tarfile.open(archive) as members:
            members.extractall(scratch)
    else:
        copy_folder(_TESTDATA / fixture, scratch / fixture)
    return scratch / fixture


def digest_rows(folder: Path) -> Iterator[str]:
    runs, results = runs_under(folder), folder.with_name(f"{folder.name}.results")
    record(folder, runs, results)
    cases = zip(runs, recorded(results), strict=True)
    for flags, mode in itertools.groupby(cases, key=lambda case: case[0].flags):
        digest, thrown = hashlib.sha256(), []
        for run, result in mode:
            if result.status == 0:
                digest.update(result.stdout)
            else:
                thrown.append(run.file)
        yield f"{folder.name}\t{flags}\t{digest.hexdigest()}\t{','.join(thrown)}\n"


def whole_run(folder: Path) -> bytes:
    """One real process, with its findings. The internal topics would be too long."""
    paths = (path.relative_to(folder) for path in folder.glob("[a-z]*/*"))
    files = ",".join(sorted(map(str, paths)))
    tool = "org.apache.kafka.tools.DumpLogSegments"
    with Release("4.4.0").command(tool, "--print-data-log", "--files", files) as java:
        done = subprocess.run(java, cwd=folder, capture_output=True, check=True)
    return done.stdout + done.stderr.replace(bytes(folder) + b"/", b"")


def main() -> None:
    expected = _TESTDATA / "expected"
    with tempfile.TemporaryDirectory(prefix="dump-log-") as name:
        scratch = Path(name).resolve()
        odd_files.write(scratch / "new", expected / "record-samples.tsv")
        save_archive(scratch / "new", _TESTDATA, "odd-files")
        folders = [unpack(fixture, scratch) for fixture in _FIXTURES]
        rows = itertools.chain.from_iterable(map(digest_rows, folders))
        (expected / "dump-log.tsv").write_text("".join(rows))
        (expected / "dump-log.txt").write_bytes(whole_run(scratch / "odd-files"))


if __name__ == "__main__":
    try:
        main()
    except KafkaError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
