"""The operator's shell: kfsck and Kafka's scripts on PATH, and a transcript."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drills.cluster import Cluster
from drills.errors import DrillError, require

Line = dict[str, Any]

_TOOLS = "org.apache.kafka.tools"
_KAFKA_SCRIPTS = {
    "kafka-configs.sh": f"{_TOOLS}.ConfigCommand",
    "kafka-topics.sh": f"{_TOOLS}.TopicCommand",
    "kafka-consumer-groups.sh": f"{_TOOLS}.consumer.group.ConsumerGroupCommand",
    "kafka-transactions.sh": f"{_TOOLS}.TransactionsCommand",
    "kafka-metadata-quorum.sh": f"{_TOOLS}.MetadataQuorumCommand",
}
_PATIENCE_SECONDS = 150


@dataclass(frozen=True)
class Shell:
    cluster: Cluster

    @property
    def programs(self) -> Path:
        return self.cluster.folder / "bin"

    def install(self, kfsck: Path) -> None:
        self.programs.mkdir()
        (self.programs / "kfsck").symlink_to(kfsck)
        release = self.cluster.client.release
        java = shlex.join([*release.java(), "-cp", release.classpath()])
        scripts = dict(_KAFKA_SCRIPTS)
        if not release.at_least(4, 4):
            scripts["kafka-configs.sh"] = "kafka.admin.ConfigCommand"
        for name, tool in scripts.items():
            text = f'#!/bin/sh\nexec {java} {tool} "$@"\n'
            (self.programs / name).write_text(text)
            (self.programs / name).chmod(0o755)

    def attempt(self, command: str) -> subprocess.CompletedProcess[str]:
        """Runs a line in the cluster's folder, whatever its exit status."""
        variables = {
            "PATH": f"{self.programs}{os.pathsep}{os.environ['PATH']}",
            "BOOTSTRAP": self.cluster.bootstrap(),
        }
        self._record(f"$ {command}\n")
        try:
            result = subprocess.run(
                ["sh", "-c", command],
                cwd=self.cluster.folder,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_PATIENCE_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise DrillError(f"`{command}` does not end") from None
        self._record(f"{result.stdout}{result.stderr}[exit {result.returncode}]\n\n")
        return result

    def run(self, command: str) -> None:
        result = self.attempt(command)
        complaint = f"`{command}` exits {result.returncode}: {result.stderr.strip()}"
        require(result.returncode == 0, complaint)

    def report(self, command: str) -> list[Line]:
        """Runs a kfsck command for its JSON lines."""
        result = self.attempt(f"{command} --format json")
        lines = [json.loads(line) for line in result.stdout.splitlines()]
        is_whole = bool(lines) and lines[-1]["type"] == "summary"
        require(is_whole, f"`{command}` gives no report: {result.stderr.strip()}")
        return lines

    def _record(self, text: str) -> None:
        with (self.cluster.folder / "transcript.txt").open("a") as transcript:
            transcript.write(text)
