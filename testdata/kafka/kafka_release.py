"""Runs the classes, brokers and ZooKeeper of any Kafka release from its Maven jars.

Jars are kept in $KAFKA_CACHE, by default ~/.cache/kafka-jars. Releases before 2.1
need a JDK 8, in $JAVA8_HOME or in that cache's java8 folder.
"""

import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

LOOPBACK = "127.0.0.1"
JAVA_PROGRAMS = Path(__file__).resolve().parent / "java"

_PATIENCE_SECONDS = 180
_SLF4J_VERSION = "1.7.36"
_RIVAL_LOGGERS = ("slf4j-log4j12", "slf4j-reload4j", "log4j-slf4j", "logback")
_BROKER_STARTED = re.compile(rb"Kafka ?Server.*\bstarted")

# Brokers before 1.1 bypass SLF4J and are silent without this.
_LOG4J_SETTINGS = {
    "log4j.rootLogger": "INFO, console",
    "log4j.appender.console": "org.apache.log4j.ConsoleAppender",
    "log4j.appender.console.layout": "org.apache.log4j.SimpleLayout",
}


class KafkaError(Exception):
    """Kafka could not be run, or did not do what it was asked to."""


@dataclass(frozen=True)
class Server:
    """A running broker or ZooKeeper."""

    process: subprocess.Popen[bytes]
    output: Path

    def stop(self) -> None:
        """Shuts down cleanly, unless the process has already ended."""
        self.process.terminate()
        try:
            self.process.wait(_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
            raise KafkaError(f"no clean shutdown:\n{self._last_words()}") from None

    def kill(self) -> None:
        """Ends the process with SIGKILL, leaving its files as a crash would."""
        self.process.kill()
        self.process.wait()

    def wait_until_started(self) -> None:
        """Waits until a broker is ready for clients."""
        self.wait_for(
            lambda: bool(_BROKER_STARTED.search(self.output.read_bytes())),
            "the broker to start",
        )

    def wait_for(self, condition: Callable[[], bool], goal: str) -> None:
        """Polls until the condition holds; fails if the server dies or takes ages."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise KafkaError(f"gave up waiting for {goal}:\n{self._last_words()}")
            time.sleep(0.1)

    def _last_words(self) -> str:
        return "\n".join(self.output.read_text(errors="replace").splitlines()[-30:])


@dataclass(frozen=True)
class Release:
    """One version of Kafka, such as Release("3.9.2")."""

    version: str
    extras: tuple[str, ...] = ()
    """Further jars for the class path, each as group:artifact:version."""

    def at_least(self, major: int, minor: int) -> bool:
        return tuple(map(int, self.version.split("."))) >= (major, minor)

    def classpath(self) -> str:
        """Returns the class path, resolving the jars on first use."""
        names = ["-".join(extra.split(":")[1:]) for extra in self.extras]
        libs = _cache() / self.version / "+".join(["libs", *names])
        if not libs.is_dir():
            self._resolve_jars(libs)
        return str(libs / "*")

    def local_tiered_storage(self) -> Path:
        """Returns the jar of Kafka's test plugin, which tiers to a local folder."""
        classifier = "test-fixtures" if self.at_least(4, 4) else "test"
        name = f"kafka-storage-{self.version}-{classifier}.jar"
        jar = _cache() / self.version / name
        if not jar.is_file():
            jar.parent.mkdir(parents=True, exist_ok=True)
            artifact = f"org.apache.kafka:kafka-storage:{self.version}:jar:{classifier}"
            with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
                options = [f"-Dartifact={artifact}", f"-DoutputDirectory={scratch}"]
                _output_of(["mvn", "--batch-mode", "-q", "dependency:copy", *options])
                Path(scratch, name).rename(jar)
        return jar

    @contextmanager
    def command(
        self, program: str | Path, *arguments: str, log_level: str = "error"
    ) -> Iterator[list[str]]:
        """Yields the command line for a class name, or for the Path of a .java file."""
        with tempfile.TemporaryDirectory(prefix="kafka-classes-") as scratch:
            classpath = os.pathsep.join([self.classpath(), scratch])
            if isinstance(program, Path):
                # Java 8 cannot launch a source file, so every release compiles first.
                javac = [self._jdk_tool("javac"), "-proc:none", "-encoding", "UTF-8"]
                _output_of([*javac, "-cp", classpath, "-d", scratch, str(program)])
                program = program.stem
            if log_level == "info":
                write_properties(Path(scratch, "log4j.properties"), _LOG4J_SETTINGS)
            yield [*self.java(log_level), "-cp", classpath, program, *arguments]

    def java(self, log_level: str = "error") -> list[str]:
        """Returns the start of a command line for a small JVM, without a class path."""
        return [
            self._jdk_tool("java"),
            "-Xmx384m",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Dfile.encoding=UTF-8",
            f"-Dorg.slf4j.simpleLogger.defaultLogLevel={log_level}",
        ]

    def run(self, program: str | Path, *arguments: str) -> str:
        """Runs a class or a .java file to its end and returns its standard output."""
        with self.command(program, *arguments) as command:
            return _output_of(command)

    def format_storage(self, settings: Mapping[str, str], cluster_id: str) -> None:
        """Prepares the log dirs of a KRaft node for its first start."""
        with tempfile.TemporaryDirectory(prefix="kafka-format-") as scratch:
            config = write_properties(Path(scratch, "server.properties"), settings)
            self.run(
                "kafka.tools.StorageTool",
                *("format", "--config", str(config), "--cluster-id", cluster_id),
            )

    @contextmanager
    def broker(self, settings: Mapping[str, str]) -> Iterator[Server]:
        """Yields a broker that is ready for clients, and stops it cleanly after."""
        with self.server("kafka.Kafka", settings) as server:
            server.wait_until_started()
            yield server

    @contextmanager
    def zookeeper(self, port: int, data_dir: Path) -> Iterator[Server]:
        """Yields a ZooKeeper on loopback. Releases from 4.0 on do not include one."""
        settings = {
            "clientPortAddress": LOOPBACK,
            "clientPort": str(port),
            "dataDir": str(data_dir),
            "admin.enableServer": "false",
        }
        main_class = "org.apache.zookeeper.server.ZooKeeperServerMain"
        with self.server(main_class, settings) as server:
            server.wait_for(lambda: _is_listening(port), "ZooKeeper to start")
            yield server

    @contextmanager
    def server(self, main_class: str, settings: Mapping[str, str]) -> Iterator[Server]:
        """Yields a program that takes a properties file, and stops it cleanly after."""
        with tempfile.TemporaryDirectory(prefix="kafka-server-") as scratch:
            config = write_properties(Path(scratch, "server.properties"), settings)
            output = Path(scratch, "output.txt")
            with (
                self.command(main_class, str(config), log_level="info") as command,
                output.open("wb") as sink,
            ):
                process = subprocess.Popen(command, stdout=sink, stderr=sink)
                server = Server(process, output)
                try:
                    yield server
                finally:
                    server.stop()

    def _jdk_tool(self, name: str) -> str:
        if self.at_least(2, 1):
            return name
        tool = Path(os.environ.get("JAVA8_HOME") or _cache() / "java8", "bin", name)
        if not tool.is_file():
            raise KafkaError(f"Kafka {self.version} needs a JDK 8: set JAVA8_HOME")
        return str(tool)

    def _resolve_jars(self, libs: Path) -> None:
        libs.parent.mkdir(parents=True, exist_ok=True)
        # Staged beside the target, so that an interrupted download is never used.
        with tempfile.TemporaryDirectory(dir=libs.parent) as scratch:
            pom, staged = Path(scratch, "pom.xml"), Path(scratch, "libs")
            pom.write_text(self._pom())
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={staged}"]
            _output_of(["mvn", "--batch-mode", "--quiet", "-f", str(pom), *goal])
            for jar in list(staged.iterdir()):
                if jar.name.startswith(_RIVAL_LOGGERS):
                    jar.unlink()
            staged.rename(libs)

    def _pom(self) -> str:
        scala = "2.13" if self.at_least(2, 4) else "2.11"
        artifacts = [
            ("org.apache.kafka", f"kafka_{scala}", self.version),
            ("org.slf4j", "slf4j-api", _SLF4J_VERSION),
            ("org.slf4j", "slf4j-simple", _SLF4J_VERSION),
        ]
        if self.at_least(3, 0):
            artifacts.append(("org.apache.kafka", "kafka-tools", self.version))
        for extra in self.extras:
            group, artifact, version = extra.split(":")
            artifacts.append((group, artifact, version))
        dependencies = "".join(
            f"<dependency>{_coordinates(*artifact)}</dependency>"
            for artifact in artifacts
        )
        return (
            "<project><modelVersion>4.0.0</modelVersion>"
            f"{_coordinates('kfsck', 'kafka-release', self.version)}"
            f"<dependencies>{dependencies}</dependencies></project>"
        )


def free_ports(count: int) -> list[int]:
    """Returns distinct loopback ports that were unused a moment ago."""
    listeners = [socket.create_server((LOOPBACK, 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def write_properties(path: Path, settings: Mapping[str, str]) -> Path:
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    return path


def _cache() -> Path:
    configured = os.environ.get("KAFKA_CACHE")
    return Path(configured or Path.home() / ".cache" / "kafka-jars").resolve()


def _coordinates(group: str, artifact: str, version: str) -> str:
    return (
        f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
        f"<version>{version}</version>"
    )


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def _output_of(command: list[str]) -> str:
    try:
        result = subprocess.run(
            command, capture_output=True, encoding="utf-8", check=False
        )
    except FileNotFoundError:
        raise KafkaError(f"{command[0]} is not installed") from None
    if result.returncode != 0:
        raise KafkaError(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout
