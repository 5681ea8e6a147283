#!/usr/bin/env python3
"""Shows that a real Kafka 4.4 starts on what `kfsck salvage` writes, and serves it.

Each damage case is salvaged twice: alone, and with the undamaged base as --from. A
broker starts on each copy, and consumers must be given exactly what they are given on
the base, less the case's lost offsets. Copies with the same bytes share one start.
"""

import argparse
import hashlib
import json
import runpy
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kafka_release import JAVA_PROGRAMS, KafkaError, Release, free_ports

TOPICS = (
    *("orders", "clicks", "profiles", "audit"),
    *("__consumer_offsets", "__transaction_state"),
)
IDENTITY_AND_METADATA = ("meta.properties", "__cluster_metadata-0")
STARTS_PER_JVM = 20

Json = dict[str, Any]


@dataclass(frozen=True)
class Copy:
    """One salvage, and the offsets that its broker may lack."""

    name: str
    directory: Path
    digest: str
    partition: str | None
    lost: frozenset[int]


def offsets_in(ranges: list[list[int]]) -> frozenset[int]:
    return frozenset(n for first, last in ranges for n in range(first, last + 1))


def digest_of(directory: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(path for path in directory.rglob("*") if path.is_file()):
        digest.update(f"{file.relative_to(directory)} {file.stat().st_size}".encode())
        digest.update(file.read_bytes())
    return digest.hexdigest()


def marker_cases(base: Path) -> Iterator[Json]:
    """Cases that the corpus lacks: a wiped marker, with more of its producer after it."""
    log = max((base / "orders-0").glob("*.log"))
    data, position = log.read_bytes(), 0
    markers: dict[str, list[tuple[int, int, int]]] = {}
    while position < len(data):
        offset, length, attributes = struct.unpack_from(">qi9xh", data, position)
        if attributes & 0x20:
            kind = "commit" if data[position + 69] else "abort"
            markers.setdefault(kind, []).append((offset, position, 12 + length))
        position += 12 + length
    for kind, (offset, at, length) in (
        ("abort", markers["abort"][0]),
        ("commit", max(one for one in markers["commit"] if one < markers["abort"][-2])),
    ):
        path = str(log.relative_to(base))
        yield {
            "name": f"{kind}-marker-wiped",
            "ops": [{"op": "zero", "path": path, "at": at, "length": length}],
            "truth": {
                "paths": [path],
                "partition": "orders-0",
                "lost_offsets": [] if kind == "abort" else [[offset, offset]],
            },
        }


def salvage(
    kfsck: Path, case: Json, damaged: Path, base: Path | None
) -> Copy | str | None:
    """Returns the copy, what is wrong with the run, or None for a rightful refusal."""
    output = damaged.with_name(f"{damaged.name}-{'filled' if base else 'alone'}")
    flags = ["--from", str(base)] if base else ["--accept-loss"]
    command = [str(kfsck), "salvage", str(damaged), "--output", str(output), *flags]
    run = subprocess.run([*command, "--format=json"], capture_output=True, check=False)
    truth = case["truth"]
    if run.returncode > 1:
        paths = truth["paths"]
        is_exempt = any(path.startswith(IDENTITY_AND_METADATA) for path in paths)
        return None if is_exempt and run.returncode == 2 else run.stderr.decode()
    lines = [json.loads(line) for line in run.stdout.splitlines()]
    ranges, markers = (
        [
            [one["first_offset"], one["last_offset"]]
            for one in lines
            if one.get("kind") == kind
        ]
        for kind in ("lost", "marker-written")
    )
    lost = offsets_in([] if base else truth["lost_offsets"]) - offsets_in(markers)
    if offsets_in(ranges) != lost or run.returncode != bool(lost):
        return f"exit {run.returncode}, with {ranges} reported as lost"
    return Copy(output.name, output, digest_of(output), truth["partition"], lost)


def boot(directories: list[Path], template: str) -> list[Json]:
    """Starts a broker on each directory, and returns what its clients saw."""
    outcomes: list[Json] = []
    for start in range(0, len(directories), STARTS_PER_JVM):
        files = []
        for directory in directories[start : start + STARTS_PER_JVM]:
            port, controller_port = free_ports(2)
            file = directory.with_name(f"{directory.name}.properties")
            file.write_text(
                template.replace("@LOG_DIR@", str(directory))
                .replace("@PORT@", str(port))
                .replace("@CONTROLLER_PORT@", str(controller_port))
            )
            files.append(str(file))
        program = JAVA_PROGRAMS / "BootAndConsume.java"
        output = Release("4.4.0").run(program, ",".join(TOPICS), *files)
        outcomes += map(json.loads, output.splitlines())
        print(f"{len(outcomes)} of {len(directories)} starts", file=sys.stderr)
    return outcomes


def faults(copy: Copy, seen: Json, on_base: Json) -> Iterator[str]:
    if "failure" in seen:
        yield seen["failure"]
        return
    for topic in TOPICS:
        lost = copy.lost if copy.partition == f"{topic}-0" else frozenset()
        for isolation in ("read_uncommitted", "read_committed"):
            records = on_base[isolation][topic].items()
            expected = {record for record in records if int(record[0]) not in lost}
            given = set(seen[isolation][topic].items())
            for what, wrong in ("lacks", expected - given), ("adds", given - expected):
                if wrong:
                    offsets = sorted(int(offset) for offset, _ in wrong)
                    yield f"{isolation} {what} offsets {offsets} of {topic}"
        end, base_end = (run["appended_at"].get(topic, 0) for run in (seen, on_base))
        if end > base_end or not lost.issuperset(range(end, base_end)):
            yield f"{topic} goes on at offset {end}, not at {base_end}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    parser.add_argument("corpus", type=Path, help="the folder of the damage cases")
    parser.add_argument("names", nargs="*", help="only the cases that start like these")
    args = parser.parse_args()
    tools: dict[str, Callable[..., Any]] = runpy.run_path(str(args.corpus / "apply"))
    archive = args.corpus / "base.tar.xz"

    with tempfile.TemporaryDirectory(prefix="kfsck-salvage-") as scratch:
        base = Path(scratch, "base")
        tools["unpack"](archive, base)
        cases = [*tools["load_cases"](args.corpus / "cases.jsonl").values()]
        cases += marker_cases(base)
        copies, failures, refusals = [], [], []
        for case in cases:
            if not case["name"].startswith(tuple(args.names or [""])):
                continue
            damaged = Path(scratch, case["name"])
            tools["unpack"](archive, damaged)
            tools["apply_ops"](case["ops"], damaged)
            for source, how in (None, "alone"), (base, "filled"):
                match salvage(args.kfsck, case, damaged, source):
                    case Copy() as copy:
                        copies.append(copy)
                    case str(fault):
                        failures.append(f"{case['name']}-{how}: {fault}")
                    case None:
                        refusals.append(f"{case['name']}-{how}")

        distinct = {copy.digest: copy.directory for copy in copies}
        template = (args.corpus / "server.properties").read_text()
        on_base, *outcomes = boot([base, *distinct.values()], template)
    if "failure" in on_base:
        raise KafkaError(f"on the base: {on_base['failure']}")
    served, committed = on_base["read_uncommitted"], on_base["read_committed"]
    aborted = len(served["orders"]) - len(committed["orders"])
    if not aborted or not all(served.values()):
        raise KafkaError("the base must serve every topic, and hide aborted records")

    seen = dict(zip(distinct, outcomes, strict=True))
    for copy in copies:
        found = faults(copy, seen[copy.digest], on_base)
        failures += (f"{copy.name}: {fault}" for fault in found)
    print(f"the base has {sum(map(len, served.values()))} records, {aborted} aborted")
    print(f"{len(copies)} copies, {len(distinct)} of them distinct")
    print(f"refused, for the identity or the metadata log: {', '.join(refusals)}")
    print("\n".join(failures) or "every copy was served as it should be")
    sys.exit(bool(failures))


if __name__ == "__main__":
    try:
        main()
    except KafkaError as error:
        sys.exit(f"error: {error}")
