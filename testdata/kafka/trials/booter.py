"""Starts a real node on one log dir after another."""

import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from kafka_release import KafkaError

# Every node leaves some memory behind.
_BOOTS_FOR_A_JVM = 30


@dataclass(frozen=True)
class Boot:
    """What a start came to."""

    start: str
    cause: str
    ends: dict[str, list[int]]
    """For each partition, its log's end and the start of its newest leader epoch."""
    moments: list[int]
    """The times before and after the pass of retention."""


class Booter:
    """Keeps one JVM for as long as its nodes stop when they are told to."""

    def __init__(self, command: list[str], scratch: Path, session: float) -> None:
        """`session` is how long ZooKeeper remembers a node that was killed."""
        self._session = session
        self._command = command
        self._scratch = scratch
        self._process: subprocess.Popen[str] | None = None
        self._boots = 0

    def boot(self, config: Path, log_dir: Path) -> Boot:
        (self._scratch / "kafka.txt").write_bytes(b"")
        process = self._process = self._process or self._launch()
        assert process.stdin and process.stdout
        print(config, file=process.stdin, flush=True)
        line = process.stdout.readline()
        if not line:
            raise KafkaError(f"the JVM ended: see {self._scratch / 'kafka.txt'}")
        state, start, *rest = line.rstrip("\n").split("\t")
        self._boots += 1
        # After a failed log dir the cleaner's thread lives on.
        if (
            state != "ready"
            or start in ("offline", "hang")
            or self._boots >= _BOOTS_FOR_A_JVM
        ):
            self.close()
            time.sleep(0 if state == "ready" else self._session)
        if start != "ok":
            log = (self._scratch / "kafka.txt").read_text(errors="replace")
            now = round(time.time() * 1000)
            fault = re.search(r"fatal fault: .*\n(.*)", log)
            return Boot(start, fault[1] if fault else " ".join(rest), {}, [now])
        moments, *rows = (row.split() for row in rest if row)
        ends = {name: [int(end), *_epoch_start(log_dir / name)] for name, end in rows}
        return Boot(start, "", ends, [*map(int, moments)])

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


def _epoch_start(partition: Path) -> list[int]:
    """Coordinators can append at once, so this tells where their logs ended."""
    file = partition / "leader-epoch-checkpoint"
    rows = file.read_text().splitlines()[2:] if file.exists() else []
    return [int(row.split()[1]) for row in rows[-1:]]
