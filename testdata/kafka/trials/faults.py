"""Faults at random places. Each changes a log dir and says what it did."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from trials.segments import METADATA_LOG, Batch, batches, logs_in, set_topic_config

_PAGE = 4096


class NoPlaceError(Exception):
    """The partition has nothing that this fault could happen to."""


@dataclass(frozen=True)
class Target:
    """One partition of a log dir, and the dice."""

    partition: Path
    dice: Random

    def file(self, *patterns: str) -> Path:
        found = (path for glob in patterns for path in self.partition.glob(glob))
        files = sorted(path for path in found if path.stat().st_size > 0)
        if not files:
            raise NoPlaceError
        # The newest file is the one that a start reads most.
        return files[-1] if self.dice.random() < 0.3 else self.dice.choice(files)

    def batch(self) -> tuple[Path, Batch]:
        log = self.file("[0-9]*.log")
        found = batches(log.read_bytes())
        if not found:
            raise NoPlaceError
        return log, found[-1] if self.dice.random() < 0.2 else self.dice.choice(found)

    def position(self, file: Path) -> int:
        """Picks a byte before the padding."""
        return self.dice.randrange(max(len(file.read_bytes().rstrip(b"\0")), 1))

    def flip(self, file: Path, position: int) -> str:
        bit = self.dice.randrange(8)
        _write(file, position, bytes([file.read_bytes()[position] ^ 1 << bit]))
        return f"bit {bit} of byte {position} of {_name(file)}"


def any_bit(target: Target) -> str:
    log = target.file("[0-9]*.log")
    return target.flip(log, target.position(log))


def bit_outside_the_checksum(target: Target) -> str:
    log, batch = target.batch()
    return target.flip(log, batch.position + target.dice.randrange(17))


def low_offset_bit(target: Target) -> str:
    log, batch = target.batch()
    return target.flip(log, batch.position + target.dice.randrange(5, 8))


def overwritten_run(target: Target) -> str:
    log = target.file("[0-9]*.log")
    start = target.position(log)
    size = min(target.dice.randint(1, _PAGE), log.stat().st_size - start)
    is_zeros = target.dice.random() < 0.5
    _write(log, start, bytes(size) if is_zeros else target.dice.randbytes(size))
    return (
        f"{size} {'zeros' if is_zeros else 'random bytes'} at {start} of {_name(log)}"
    )


def shifted_bytes(target: Target) -> str:
    log = target.file("[0-9]*.log")
    content, at, count = (
        log.read_bytes(),
        target.position(log),
        target.dice.randint(1, 99),
    )
    if target.dice.random() < 0.5:
        log.write_bytes(content[:at] + content[at + count :])
        return f"{count} bytes removed at {at} of {_name(log)}"
    log.write_bytes(content[:at] + target.dice.randbytes(count) + content[at:])
    return f"{count} bytes inserted at {at} of {_name(log)}"


def resized_log(target: Target) -> str:
    log, batch = target.batch()
    longer = log.stat().st_size + target.dice.randint(1, _PAGE)
    size = target.dice.choice([batch.position, target.position(log), longer])
    os.truncate(log, size)
    return f"{_name(log)} resized to {size}"


def missing_file(target: Target) -> str:
    kinds = ["*.index", "*.index", "*.*index", "*.snapshot", "*.log", "[!0-9]*"]
    file = target.file(target.dice.choice(kinds))
    file.unlink()
    return f"{_name(file)} removed"


def missing_kind(target: Target) -> str:
    pattern = target.dice.choice(["*index", "*.index", "*.snapshot"])
    for file in target.partition.glob(pattern):
        file.unlink()
    return f"{target.partition.name}/{pattern} removed"


def spoilt_side_file(target: Target) -> str:
    kinds = ["*.index", "*.timeindex", "*.txnindex", "*.snapshot", "*.checkpoint"]
    return _spoil(target, target.file(target.dice.choice(kinds)))


def spoilt_text_file(target: Target) -> str:
    names = ("leader-epoch-checkpoint", "partition.metadata", "quorum-state")
    return _spoil(target, target.file(*names))


def other_topic_id(target: Target) -> str:
    others = Target(target.partition.parent, target.dice)
    source = others.file("[a-z]*/partition.metadata")
    (target.partition / source.name).write_bytes(source.read_bytes())
    return f"{target.partition.name} given {_name(source)}"


def spoilt_checkpoint(target: Target) -> str:
    return _spoil(
        target, Target(target.partition.parent, target.dice).file("*-checkpoint")
    )


def moved_log_start(target: Target) -> str:
    _, batch = target.batch()
    start = batch.offsets.start % 2**20 + target.dice.choice([0, 0, 5000])
    topic, number = target.partition.name.rsplit("-", 1)
    checkpoint = target.partition.parent / "log-start-offset-checkpoint"
    checkpoint.write_text(f"0\n1\n{topic} {number} {start}\n")
    return f"log start of {target.partition.name} set to {start}"


def interrupted_swap(target: Target) -> str:
    log, batch = target.batch()
    end = target.dice.choice([batch.position, log.stat().st_size])
    Path(f"{log}.swap").write_bytes(log.read_bytes()[:end])
    if target.dice.random() < 0.3:
        Path(f"{target.file('[0-9]*.log')}.cleaned").write_bytes(batch.data[:30])
    return f"{_name(log)}.swap with {end} bytes"


def foreign_entry(target: Target) -> str:
    name = target.dice.choice(
        ["._x.log", "old.index", "notes.txt", "x.snapshot", "dir"]
    )
    if name == "dir":
        (target.partition.parent / "lost+found").mkdir(exist_ok=True)
        return "lost+found"
    (target.partition / name).write_bytes(b"foreign")
    return f"{target.partition.name}/{name}"


def missing_partition(target: Target) -> str:
    if target.partition.name == METADATA_LOG:
        raise NoPlaceError
    shutil.rmtree(target.partition)
    return f"{target.partition.name} removed"


def small_indexes(target: Target) -> str:
    log_dir, topic = target.partition.parent, target.partition.name.rsplit("-", 1)[0]
    if topic.startswith("__") or not (log_dir / METADATA_LOG / ".untouched").exists():
        raise NoPlaceError
    interval, size = target.dice.randint(64, 2048), target.dice.randint(48, 400)
    set_topic_config(log_dir, topic, "index.interval.bytes", interval)
    set_topic_config(log_dir, topic, "segment.index.bytes", size)
    return f"{topic} indexed every {interval} bytes into {size}"


FAULTS: dict[Callable[[Target], str], int] = {
    any_bit: 5,
    bit_outside_the_checksum: 6,
    low_offset_bit: 3,
    overwritten_run: 5,
    shifted_bytes: 2,
    resized_log: 4,
    missing_file: 5,
    missing_kind: 4,
    spoilt_side_file: 9,
    spoilt_text_file: 2,
    other_topic_id: 1,
    spoilt_checkpoint: 2,
    moved_log_start: 1,
    interrupted_swap: 2,
    foreign_entry: 1,
    missing_partition: 1,
    small_indexes: 2,
}


def inflict(log_dir: Path, count: int, dice: Random) -> list[str]:
    """A second fault is mostly in the partition of the first, where they interact."""
    done: list[str] = []
    partition = None
    # A config can be appended only to a metadata log that is still whole.
    untouched = log_dir / METADATA_LOG / ".untouched"
    if untouched.parent.exists():
        untouched.touch()
    while len(done) < count:
        if not done or partition is None or dice.random() < 0.15:
            partitions = sorted(path for path in log_dir.glob("*-[0-9]"))
            weights = [_weight(path) for path in partitions]
            partition = dice.choices(partitions, weights)[0]
        fault = dice.choices(list(FAULTS), list(FAULTS.values()))[0]
        try:
            done.append(fault(Target(partition, dice)))
        except NoPlaceError:
            continue
        if partition.name == METADATA_LOG:
            untouched.unlink(missing_ok=True)
        partition = partition if partition.exists() else None
    untouched.unlink(missing_ok=True)
    return done


def _weight(partition: Path) -> int:
    return 5 if partition.name == METADATA_LOG else 1 + len(logs_in(partition))


def _spoil(target: Target, file: Path) -> str:
    file.chmod(0o644)
    at, size = target.position(file), file.stat().st_size
    match target.dice.randrange(6):
        case 0:
            os.truncate(file, at)
            return f"{_name(file)} cut at {at}"
        case 1:
            os.truncate(file, size + 1200)
            return f"{_name(file)} padded"
        case 2:
            _write(file, at, target.dice.randbytes(min(size - at, _PAGE)))
            return f"{_name(file)} random from {at}"
        case _:
            return target.flip(file, at)


def _write(file: Path, position: int, data: bytes) -> None:
    with file.open("r+b") as opened:
        opened.seek(position)
        opened.write(data)


def _name(file: Path) -> str:
    return f"{file.parent.name}/{file.name}"
