#!/usr/bin/env python3
"""Runs `kfsck check` in a loop on the log dir of a busy broker.

Kafka 4.4.0 rolls, compacts and deletes segments and topics all the while. No run may
report an error or a warning. Then a bit is flipped in a closed segment, and every run
must report that and nothing else. The broker must not notice any of it.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from fixtures.shop import ShopNode
from kafka_release import JAVA_PROGRAMS, KafkaError, Release

BUSY_SETTINGS = {
    "log.index.size.max.bytes": str(10 << 20),
    "log.flush.offset.checkpoint.interval.ms": "200",
    "log.flush.start.offset.checkpoint.interval.ms": "200",
    "replica.high.watermark.checkpoint.interval.ms": "100",
    "log.cleaner.backoff.ms": "20",
    # Kafka's default. A shorter one times out on a loaded machine.
    "broker.heartbeat.interval.ms": "2000",
}
FLIPPED_BYTE = 100


class MissError(Exception):
    """A run said something other than it should."""


def check_for(
    seconds: float, kfsck: Path, log_dir: Path, expected: list[tuple[str, str]]
) -> Counter[str]:
    """Returns how many runs there were, and how many of them had each note."""
    tally: Counter[str] = Counter()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        command = [str(kfsck), "check", "--format", "json", str(log_dir)]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        lines = [json.loads(line) for line in run.stdout.splitlines()]
        findings = [line for line in lines if line["type"] == "finding"]
        alarms = [finding for finding in findings if finding["severity"] != "note"]
        found = [(alarm["code"], alarm["path"]) for alarm in alarms]
        if found != expected or run.returncode != (1 if expected else 0):
            raise MissError(f"status {run.returncode}: {alarms} {run.stderr}")
        codes = {finding["code"] for finding in findings}
        tally.update(["runs", *(codes & {"broker-running", "files-changed"})])
    if tally["broker-running"] != tally["runs"]:
        raise MissError(f"the broker was not always recognised: {tally}")
    return tally


def flip(segment: Path) -> None:
    with segment.open("r+b") as file:
        file.seek(FLIPPED_BYTE)
        byte = file.read(1)[0]
        file.seek(FLIPPED_BYTE)
        file.write(bytes([byte ^ 1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfsck", type=Path, help="the binary to try")
    parser.add_argument("--seconds", type=float, default=120, help="how long to loop")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="kfsck-running-") as scratch:
        node = ShopNode(Release("4.4.0"), Path(scratch, "logs"))
        with (
            node.release.broker(node.settings | BUSY_SETTINGS) as broker,
            node.release.command(JAVA_PROGRAMS / "Churn.java", node.address) as command,
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            ) as client,
        ):
            try:
                assert client.stdout
                client.stdout.readline()
                sound = check_for(options.seconds, options.kfsck, node.log_dir, [])
                segment = min(node.log_dir.glob("kept-0/*.log"))
                flip(segment)
                expected = [("batch-crc-mismatch", str(segment))]
                damaged = check_for(
                    options.seconds / 6, options.kfsck, node.log_dir, expected
                )
                flip(segment)
            finally:
                written, failed = client.communicate("stop\n")[0].split()
            log = broker.output.read_text(errors="replace")

        errors = [line for line in log.splitlines() if " ERROR " in line]
        if (
            errors
            or int(failed)
            or not (node.log_dir / ".kafka_cleanshutdown").exists()
        ):
            raise MissError(
                f"the broker was disturbed: {failed} failed writes, {errors}"
            )
        stopped = [str(options.kfsck), "check", "--strict", str(node.log_dir)]
        subprocess.run(stopped, check=True)
    print(f"sound: {dict(sound)}\ndamaged: {dict(damaged)}")
    print(
        f"the broker took {written} records, rolled {log.count('Rolled new log')} "
        f"segments, compacted {log.count('Beginning cleaning of log')} times and "
        f"deleted {log.count('Deleted log ')} segments"
    )


if __name__ == "__main__":
    try:
        main()
    except (KafkaError, MissError) as error:
        sys.exit(f"error: {error}")
