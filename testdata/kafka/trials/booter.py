"""Starts a real node on one log dir after another."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from fixtures.broker import COMMON_SETTINGS, FIFTY_YEARS_IN_MINUTES
from kafka_release import LOOPBACK, KafkaError, free_ports

# Every node leaves some memory behind.
_BOOTS_FOR_A_JVM = 30

_SETTINGS = COMMON_SETTINGS | {
    "node.id": "1",
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "metadata.max.retention.ms": "-1",
    # The forecast assumes Kafka's default, since it cannot see a properties file.
    "log.index.size.max.bytes": str(10 << 20),
    # The cleaner reads its checkpoint, and finds nothing old enough to compact.
    "log.cleaner.min.compaction.lag.ms": str(FIFTY_YEARS_IN_MINUTES * 60_000),
    "broker.heartbeat.interval.ms": "100",
    "broker.session.timeout.ms": "1500",
    "controller.quorum.election.timeout.ms": "100",
    "num.network.threads": "1",
    "num.io.threads": "1",
    "background.threads": "2",
    "group.coordinator.threads": "1",
}


@dataclass(frozen=True)
class Boot:
    """What a start came to."""

    start: str
    cause: str
    ends: dict[str, list[int]]
    """For each partition, its log's end and the start of its newest leader epoch."""


class Booter:
    """Keeps one JVM for as long as its nodes stop when they are told to."""

    def __init__(self, command: list[str], scratch: Path) -> None:
        self._command = command
        self._scratch = scratch
        self._process: subprocess.Popen[str] | None = None
        self._boots = 0

    def boot(self, log_dir: Path) -> Boot:
        (self._scratch / "kafka.txt").write_bytes(b"")
        process = self._process = self._process or self._launch()
        assert process.stdin and process.stdout
        print(self._configure(log_dir), file=process.stdin, flush=True)
        line = process.stdout.readline()
        if not line:
            raise KafkaError(f"the JVM ended: see {self._scratch / 'kafka.txt'}")
        state, start, *rest = line.rstrip("\n").split("\t")
        self._boots += 1
        # After a failed log dir the cleaner's thread lives on.
        if state != "ready" or start == "offline" or self._boots >= _BOOTS_FOR_A_JVM:
            self.close()
        if start != "ok":
            log = (self._scratch / "kafka.txt").read_text(errors="replace")
            fault = re.search(r"fatal fault: .*\n(.*)", log)
            return Boot(start, fault[1] if fault else " ".join(rest), {})
        rows = (row.split() for row in rest if row)
        return Boot(start, "", {name: [*map(int, ends)] for name, *ends in rows})

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process, self._boots = None, 0

    def _launch(self) -> subprocess.Popen[str]:
        with (self._scratch / "kafka.txt").open("ab") as errors:
            pipe = subprocess.PIPE
            return subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=errors, text=True
            )

    def _configure(self, log_dir: Path) -> Path:
        address, controller = (f"{LOOPBACK}:{port}" for port in free_ports(2))
        settings = _SETTINGS | {
            "log.dirs": str(log_dir),
            "listeners": f"PLAINTEXT://{address},CONTROLLER://{controller}",
            "advertised.listeners": f"PLAINTEXT://{address}",
            "controller.quorum.voters": f"1@{controller}",
        }
        file = self._scratch / "server.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        return file
