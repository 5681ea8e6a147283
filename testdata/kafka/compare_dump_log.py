#!/usr/bin/env python3
"""Compares `kfsck dump-log` with kafka-dump-log.sh 4.4.0: every file, in every mode.

Where Kafka's tool runs to its end, stdout and the exit status must be identical. Where
it throws, kfsck must start with the same lines. Counts the differences that
docs/dump-log.md lists by kind, and exits with 1 if there is any other.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kafka_dump_log import Result, Run, copy_folder, record, recorded, runs_under
from kafka_release import KafkaError

_FILES_AT_ONCE = 100
_HEADING = re.compile(
    r"(Mismatches|Found timestamp mismatch|Found out of order timestamp"
    r"|The following indexed offsets are not found|Non-consecutive offsets) in :?(.*)"
)
_THROWN = re.compile(rb"^(?:[a-z0-9]+\.)+(\w+(?:Exception|Error))", re.MULTILINE)
_SKIP_REASON = re.compile(rb"(Error at (?:offset )?-?[0-9]+, skipping\.).*")

Finding = tuple[str, str, str]
Case = tuple[Run, Result]


def findings(stderr: bytes) -> set[Finding]:
    """The kind, the path and the text of each line in Kafka's words."""
    found, heading = set(), None
    for line in stderr.decode(errors="replace").splitlines():
        if match := _HEADING.fullmatch(line):
            heading = match
        elif heading is not None:
            is_start = line.startswith("  -1 is followed by")
            found.add(
                ("-1 is followed by" if is_start else heading[1], heading[2], line)
            )
        elif not line.startswith("kfsck: "):
            reason = line.partition("failed schema validation")[0]
            found.add(("Other lines", "", reason))
    return found


@dataclass
class Comparison:
    kfsck: Path
    folder: Path
    is_verbose: bool
    counts: Counter[str] = field(default_factory=Counter)
    unlisted: int = 0

    def dump(self, runs: Sequence[Run]) -> Result:
        files = ",".join(run.file for run in runs)
        command = [
            str(self.kfsck),
            "dump-log",
            "--files",
            files,
            *runs[0].flags.split(),
        ]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, check=False
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def note(self, kind: str, example: object, is_listed: bool = True) -> None:
        self.counts[kind] += 1
        self.unlisted += not is_listed
        if not is_listed or (self.is_verbose and self.counts[kind] <= 3):
            print(f"{'listed ' if is_listed else 'DIFFERS'}  {kind}: {example}")

    def finished(self, cases: Sequence[Case]) -> None:
        """Compares runs of one mode that Kafka finished, halving them on a mismatch."""
        ours = self.dump([run for run, _ in cases])
        stdout = b"".join(result.stdout for _, result in cases)
        if (ours.status, ours.stdout) == (0, stdout):
            self.counts["same stdout and exit status"] += len(cases)
        elif len(cases) > 1:
            self.finished(cases[: len(cases) // 2])
            self.finished(cases[len(cases) // 2 :])
            return
        elif ours.status != 0:
            self.note("exit status", (cases[0][0], ours.stderr[:300]), is_listed=False)
        else:
            is_wording = _unworded(ours.stdout) == _unworded(stdout)
            kind = "wording after `skipping.`" if is_wording else "stdout"
            self.note(
                kind, (cases[0][0], _first_difference(stdout, ours.stdout)), is_wording
            )
        theirs = set().union(*(findings(result.stderr) for _, result in cases))
        own = findings(ours.stderr)
        for verdict, lines in [
            ("in both", theirs & own),
            ("only in Kafka's", theirs - own),
            ("only in ours", own - theirs),
        ]:
            for kind, path in sorted({(kind, path) for kind, path, _ in lines}):
                # Only a finding under a heading may be left out, and none may be added.
                is_dropped = verdict == "only in Kafka's" and path != ""
                is_listed = verdict == "in both" or is_dropped
                self.note(f"stderr, {verdict}: {kind}", path, is_listed)

    def thrown(self, run: Run, kafka: Result) -> None:
        ours = self.dump([run])
        whole_lines = kafka.stdout[: kafka.stdout.rfind(b"\n") + 1]
        if ours.status not in (0, 1) or not _unworded(ours.stdout).startswith(
            _unworded(whole_lines)
        ):
            difference = _first_difference(whole_lines, ours.stdout)
            self.note("before Kafka throws", (run, ours.status, difference), False)
            return
        exception = _THROWN.search(kafka.stderr)
        name = exception[1].decode() if exception else "?"
        kind = (
            f"Kafka throws {name} on {Path(run.file).suffix}, kfsck exits {ours.status}"
        )
        self.note(kind, (run, kafka.stderr[:200], ours.stderr[:300]))


def _unworded(stdout: bytes) -> bytes:
    return _SKIP_REASON.sub(rb"\1", stdout)


def _first_difference(kafka: bytes, ours: bytes) -> str:
    pairs = zip([*kafka.split(b"\n"), b"<end>"], [*ours.split(b"\n"), b"<end>"])
    expected, actual = next((pair for pair in pairs if pair[0] != pair[1]), (b"", b""))
    return f"\n  Kafka: {expected[:600]!r}\n  kfsck: {actual[:600]!r}"


def _in_groups(cases: Iterable[Case]) -> Iterator[list[Case]]:
    """Groups the runs that Kafka finished by mode. Each of the others stands alone."""
    group: list[Case] = []
    for case in cases:
        if case[1].status != 0:
            yield [case]
            continue
        if group and (
            len(group) == _FILES_AT_ONCE or group[0][0].flags != case[0].flags
        ):
            yield group
            group = []
        group.append(case)
    if group:
        yield group


def compare(kfsck: Path, source: Path, cache: Path, is_verbose: bool) -> int:
    """Prints the counts for one folder, and returns how many runs differ unlisted."""
    folder, results = cache / source.name, cache / f"{source.name}.results"
    if not results.exists():
        copy_folder(source, folder)
        record(folder, runs_under(folder), results)
    runs = runs_under(folder)
    comparison = Comparison(kfsck, folder, is_verbose)
    for cases in _in_groups(zip(runs, recorded(results), strict=True)):
        if cases[0][1].status == 0:
            comparison.finished(cases)
        else:
            comparison.thrown(*cases[0])
    print(f"{source}: {len({run.file for run in runs})} files, {len(runs)} runs")
    for kind, count in sorted(comparison.counts.items()):
        print(f"{count:8}  {kind}")
    return comparison.unlisted


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", metavar="KFSCK_BINARY")
    parser.add_argument("folders", metavar="FOLDER", nargs="+", type=Path)
    parser.add_argument(
        "--cache", type=Path, help="keep the copies and Kafka's output here, by name"
    )
    parser.add_argument("--verbose", action="store_true", help="show listed ones too")
    arguments = parser.parse_args()
    if (kfsck := shutil.which(arguments.kfsck)) is None:
        parser.error(f"{arguments.kfsck} is not an executable")
    unlisted = 0
    for folder in arguments.folders:
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
        with tempfile.TemporaryDirectory(prefix="dump-log-") as scratch:
            cache = (arguments.cache or Path(scratch)).resolve()
            cache.mkdir(parents=True, exist_ok=True)
            binary = Path(kfsck).resolve()
            unlisted += compare(binary, folder.resolve(), cache, arguments.verbose)
    print(f"differences that are not listed: {unlisted}")
    return 1 if unlisted else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KafkaError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
