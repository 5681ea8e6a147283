"""Talks to DrillClient.java, the one JVM that does all client work for a release."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from kafka_release import JAVA_PROGRAMS, KafkaError, Release

from drills.errors import DrillError


@dataclass(frozen=True)
class Client:
    release: Release
    requests: IO[str]
    replies: IO[str]

    def ask(self, action: str, **arguments: object) -> Any:
        print(json.dumps({"do": action, **arguments}), file=self.requests, flush=True)
        line = self.replies.readline()
        if not line:
            raise KafkaError(f"DrillClient died during {action}")
        reply = json.loads(line)
        if "error" in reply:
            raise DrillError(f"{action}: {reply['error']}")
        return reply["result"]


@contextmanager
def running_client(release: Release, log: Path) -> Iterator[Client]:
    pipe = subprocess.PIPE
    with (
        release.command(JAVA_PROGRAMS / "DrillClient.java") as command,
        log.open("wb") as sink,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=sink, encoding="utf-8"
        ) as process,
    ):
        assert process.stdin is not None and process.stdout is not None
        try:
            yield Client(release, process.stdin, process.stdout)
        finally:
            process.kill()
