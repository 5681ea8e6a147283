#!/usr/bin/env python3
"""Compares `kfsck dump --decode` with the decoders of kafka-dump-log.sh.

Every segment and snapshot of an internal topic is compared record by record: type,
version, and each field with its place. Kafka prints tiered storage's records as Java
objects, so only their numbers are compared. Exits with 1 if any record differs.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kafka_records import REFERENCE_RELEASE
from kafka_release import KafkaError

Json = dict[str, Any]

_METADATA_DECODER = "--cluster-metadata-decoder"
_REMOTE_DECODER = "--remote-log-metadata-decoder"
_DECODERS = {
    "__consumer_offsets": "--offsets-decoder",
    "__transaction_state": "--transaction-log-decoder",
    "__share_group_state": "--share-group-state-decoder",
    "__cluster_metadata": _METADATA_DECODER,
    "__remote_log_metadata": _REMOTE_DECODER,
}
_FILES_PER_JVM = 500  # The paths must fit into one argument.
_FILE_NAME = re.compile(r"[0-9]+\.log|[0-9]+-[0-9]+\.checkpoint")
_RECORD_LINE = re.compile(
    r"\| offset: (-?[0-9]+) .*? (?:headerKeys: \[.*?\]|crc: [0-9]+) ?(.*)"
)
_MARKER = re.compile(r"endTxnMarker: (\w+) coordinatorEpoch: (-?[0-9]+)")
_KRAFT_CONTROL = re.compile(r"(\w+):? (\{.*)")
_NOT_DECODED = re.compile(
    r"(key: |payload: )(Unknown record type|Error at)|controlType"
)
_REMOTE_NUMBER = re.compile(r"([a-z]\w*)=(-?[0-9]+)[,}]")


@dataclass
class KafkaDump:
    """What Kafka prints after each record's headers, by the record's offset."""

    records: list[tuple[int, str]] = field(default_factory=list)
    error: str | None = None


def decoder_for(path: Path) -> str | None:
    if path.name == "bootstrap.checkpoint":
        return _METADATA_DECODER
    if not _FILE_NAME.fullmatch(path.name):
        return None
    return _DECODERS.get(path.parent.name.partition("-")[0])


def dump_with_kafka(decoder: str, paths: Sequence[Path]) -> Iterator[KafkaDump]:
    """Starts a new JVM after a file that throws, since that ends the tool's run."""
    while paths:
        dumps = run_dump_log(decoder, paths[:_FILES_PER_JVM])
        yield from dumps
        paths = paths[len(dumps) :]


def run_dump_log(decoder: str, paths: Sequence[Path]) -> list[KafkaDump]:
    # The tool creates files beside its input, so it only ever sees copies.
    with tempfile.TemporaryDirectory(prefix="kafka-dump-") as scratch:
        copies = [Path(scratch, str(n), path.name) for n, path in enumerate(paths)]
        for path, copy in zip(paths, copies):
            copy.parent.mkdir()
            shutil.copyfile(path, copy)
        tool = "org.apache.kafka.tools.DumpLogSegments"
        files = ",".join(map(str, copies))
        with REFERENCE_RELEASE.command(tool, decoder, "--files", files) as command:
            result = subprocess.run(command, capture_output=True, check=False)
    dumps: list[KafkaDump] = []
    # What follows the last newline is the half line that an exception leaves.
    for line in result.stdout.decode().split("\n")[:-1]:
        if line.startswith("Dumping "):
            dumps.append(KafkaDump())
        elif record := _RECORD_LINE.fullmatch(line):
            dumps[-1].records.append((int(record[1]), record[2]))
    if not dumps:
        raise KafkaError(f"DumpLogSegments failed:\n{result.stderr.decode()}")
    if result.returncode != 0:
        dumps[-1].error = result.stderr.decode().partition("\n")[0]
    return dumps


def dump_with_kfsck(kfsck: str, path: Path) -> list[Json]:
    # The exit status is ignored: a complete dump of a damaged file also fails.
    flags = ["--decode", "--show-secrets", "--format", "json"]
    command = [kfsck, "dump", *flags, str(path)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    lines = map(json.loads, output.splitlines())
    return [line for line in lines if line["type"] in ("record", "control")]


def decoded(record: Json, part: str) -> Json:
    message: Json = (record[part] or {}).get("decoded", {})
    return message


def without_unknown_tags(value: object) -> object:
    if isinstance(value, list):
        return [without_unknown_tags(element) for element in value]
    if isinstance(value, dict):
        known = (item for item in value.items() if item[0] != "unknown_tags")
        return {name: without_unknown_tags(inner) for name, inner in known}
    return value


def both_readings(decoder: str, text: str, record: Json) -> tuple[object, object]:
    """Returns what Kafka and what kfsck make of one record, in the same shape."""
    key, value = decoded(record, "key"), decoded(record, "value")
    name, data = value.get("type", ""), without_unknown_tags(value.get("data"))
    if _NOT_DECODED.match(text):
        return None, data
    if marker := _MARKER.fullmatch(text):
        epoch = {"coordinatorEpoch": int(marker[2])}
        return [f"{marker[1].title()}Marker", epoch], [name, data]
    if record["type"] == "control" and (control := _KRAFT_CONTROL.fullmatch(text)):
        return [control[1], json.loads(control[2])], [name, data]
    if decoder == _REMOTE_DECODER:
        numbers = {label: int(n) for label, n in _REMOTE_NUMBER.findall(text)}
        return numbers, {label: value.get("data", {}).get(label) for label in numbers}
    if decoder == _METADATA_DECODER:
        constant = re.sub(r"(?<=.)([A-Z])", r"_\1", name).upper()
        ours = {"type": constant, "version": value.get("version"), "data": data}
        return json.loads(text.removeprefix("payload: ")), ours
    kafka_key, end = json.JSONDecoder().raw_decode(text, len("key: "))
    payload = text[end:].removeprefix(" payload: ")
    our_key = {"type": str(key.get("type_id")), "data": key.get("data")}
    if payload == "<DELETE>":
        return [kafka_key, None], [our_key, record["value"]]
    our_value = {"version": str(value.get("version")), "data": data}
    return [kafka_key, json.loads(payload)], [our_key, our_value]


def differences(decoder: str, kafka: KafkaDump, records: list[Json]) -> Iterator[str]:
    for (offset, text), record in zip(kafka.records, records):
        if record["offset"] != offset:
            yield f"Kafka reads offset {offset}, kfsck {record['offset']}"
            return
        theirs, ours = map(json.dumps, both_readings(decoder, text, record))
        if theirs != ours:
            yield f"offset {offset}: Kafka reads {text}, kfsck {ours}"
    surplus = len(records) - len(kafka.records)
    if surplus < 0 or (surplus > 0 and kafka.error is None):
        yield f"Kafka reads {len(kafka.records)} records, kfsck {len(records)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", metavar="KFSCK_BINARY")
    parser.add_argument("folders", metavar="FOLDER", nargs="+", type=Path)
    arguments = parser.parse_args()
    if shutil.which(arguments.kfsck) is None:
        parser.error(f"{arguments.kfsck} is not an executable")
    by_decoder: dict[str, list[Path]] = {}
    for folder in arguments.folders:
        for path in sorted(folder.rglob("*")):
            if (decoder := decoder_for(path)) and path.stat().st_size > 0:
                by_decoder.setdefault(decoder, []).append(path)
    if not by_decoder:
        parser.error("no files of internal topics were found")

    differing = 0
    for decoder, paths in by_decoder.items():
        counts = Counter(files=len(paths), records=0, undecoded=0, differences=0)
        for path, kafka in zip(paths, dump_with_kafka(decoder, paths)):
            counts["records"] += len(kafka.records)
            for _, text in kafka.records:
                counts["undecoded"] += bool(_NOT_DECODED.match(text))
            if kafka.error is not None:
                print(f"partial  {path}: Kafka stops at {kafka.error}")
            records = dump_with_kfsck(arguments.kfsck, path)
            for difference in differences(decoder, kafka, records):
                counts["differences"] += 1
                print(f"DIFFERS  {path}: {difference}")
        print(decoder, ", ".join(f"{name}: {n}" for name, n in counts.items()))
        differing += counts["differences"]
    return 1 if differing else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KafkaError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
