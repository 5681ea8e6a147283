#!/usr/bin/env python3
"""Holds kfsck's Avro and Protobuf decoding against those formats' own Java libraries.

Java writes random schemas and values, and mutates half of the values. kfsck must accept
and reject the same ones, and decode the same values. docs/pills.md explains the
differences that are counted here by name.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from kafka_release import JAVA_PROGRAMS, KafkaError, Release

Json = Any

LIBRARIES = ("org.apache.avro:avro:1.12.2", "com.google.protobuf:protobuf-java:4.36.2")
VALUES_PER_SCHEMA = 50
LET_PASS = re.compile("the value ends after|a boolean of|the string is not UTF-8")
DEFAULTS: list[Json] = [0, "", False, "ZERO", [], {}]


def is_same(java: Json, ours: Json) -> bool:
    if isinstance(java, float) and isinstance(ours, float | int):
        # A float is printed with the digits that 32 bits need.
        return math.isclose(java, ours, rel_tol=2e-7, abs_tol=2e-45)
    if isinstance(java, list) and isinstance(ours, list):
        return len(java) == len(ours) and all(map(is_same, java, ours))
    if isinstance(java, dict) and isinstance(ours, dict):
        if "unknown" in java:
            return is_same_message(java, ours)
        return java.keys() == ours.keys() and all(
            is_same(java[k], ours[k]) for k in java
        )
    return bool(type(java) is type(ours) and java == ours)


def is_same_message(java: dict[str, Json], ours: dict[str, Json]) -> bool:
    """kfsck also shows a default that was written, and what Java sets aside."""
    fields = {name: value for name, value in java.items() if name != "unknown"}
    set_aside = {f"{f}{number}" for number in java["unknown"] for f in ("", "f")}
    more = {name: ours[name] for name in ours.keys() - fields.keys() - set_aside}
    return (
        all(value in DEFAULTS for value in more.values())
        and all(f"f{it}" in ours or str(it) in ours for it in java["unknown"])
        and all(
            name in set_aside or name in ours and is_same(value, ours[name])
            for name, value in fields.items()
        )
    )


def outcome(java: Json, ours: Json) -> str:
    is_let_pass = java["kind"] == "AVRO" and LET_PASS.search(
        ours.get("decode_error", "")
    )
    if "error" in java:
        return (
            "both reject" if "decoded" not in ours and not is_let_pass else "DIFFERENT"
        )
    if is_let_pass:
        return "Java lets it pass, and kfsck says so"
    if java["kind"] == "PROTOBUF" and "does not end" in ours.get("decode_error", ""):
        return "Java accepts a varint that does not end in ten bytes"
    is_equal = "decoded" in ours and is_same(java["value"], ours["decoded"])
    return "the same value" if is_equal else "DIFFERENT"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--records", type=int, default=20_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="kfsck-payloads-") as log_dir:
        schemas = options.records // VALUES_PER_SCHEMA
        verdicts = Release("3.9.2", LIBRARIES).run(
            JAVA_PROGRAMS / "RandomPayloads.java",
            log_dir,
            str(options.seed),
            str(schemas),
        )
        dump = [
            options.kfsck,
            "dump",
            log_dir,
            "--topic=values",
            "--decode",
            "--format=json",
        ]
        report = subprocess.run(dump, capture_output=True, check=True).stdout
    lines = map(json.loads, report.splitlines())
    values = [line["value"] for line in lines if line["type"] == "record"]
    tally: Counter[tuple[str, str]] = Counter()
    for line, ours in zip(verdicts.strip().split("\n"), values, strict=True):
        java = json.loads(line)
        tally[java["kind"], result := outcome(java, ours)] += 1
        if result == "DIFFERENT":
            print(f"Java:  {java}\nkfsck: {ours}")
    for (kind, result), count in sorted(tally.items()):
        print(f"{count:6} {kind}: {result}")
    return 1 if any(result == "DIFFERENT" for _, result in tally) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KafkaError as error:
        sys.exit(f"error: {error}")
