"""Damage to one replica of a partition, or to the root of a log dir."""

import shutil
import struct
from collections.abc import Callable
from pathlib import Path

from mutate_batches import seal
from trials.segments import Batch, batches, logs_in

from drills.errors import require

PAGE = 4096
EPOCHS = "leader-epoch-checkpoint"
NEIGHBOUR = "neighbour"
"""The undamaged topic whose pages end up in another's files."""

Fault = Callable[[Path], None]
"""Takes the directory of a partition, or a log dir for the faults of a root."""

_EPOCH_AT = 12
_ATTRIBUTES_AT = 22
_CONTROL_BIT = 0x20
_COMMIT_KEY = b"\x08\0\0\0\x01"
_TOMBSTONE = b"key-50\x01"


def zeroed_page(partition: Path) -> None:
    _overwrite(_full_segments(partition)[-1], PAGE, bytes(PAGE))


def flipped_bit(partition: Path) -> None:
    log = _full_segments(partition)[0]
    _flip_in_payload(log, _middle_batch(log))


def missing_segment(partition: Path) -> None:
    logs = logs_in(partition)
    require(len(logs) >= 3, f"{partition} has no middle segment")
    for file in partition.glob(f"{logs[1].stem}.*"):
        file.unlink()


def missing_first_segment(partition: Path) -> None:
    """Removes the first segment that has a batch, and any empty one before it."""
    logs = logs_in(partition)
    count = 1 + next(at for at, log in enumerate(logs) if log.stat().st_size > 0)
    require(count < len(logs), f"{partition} has only one segment")
    for log in logs[:count]:
        for file in partition.glob(f"{log.stem}.*"):
            file.unlink()


def cut_end(partition: Path) -> None:
    """Cuts the log inside a batch, so that the later half of a segment is gone."""
    log = [log for log in logs_in(partition) if log.stat().st_size > 0][-1]
    log.write_bytes(log.read_bytes()[: _middle_batch(log).position + 30])


def wrong_base_offset(partition: Path) -> None:
    log = _full_segments(partition)[1]
    batch = _middle_batch(log)
    _overwrite(log, batch.position, struct.pack(">q", batch.offsets.start + 4096))


def wrong_epoch(partition: Path) -> None:
    log = _full_segments(partition)[1]
    _overwrite(log, _middle_batch(log).position + _EPOCH_AT, struct.pack(">i", 4096))


def foreign_page(partition: Path) -> None:
    """The page has the same offsets as the one that it replaces, or nearly."""
    source = _full_segments(partition.with_name(f"{NEIGHBOUR}-0"))[1]
    _overwrite(_full_segments(partition)[1], 2 * PAGE, _page(source, 2))


def swapped_pages(partition: Path) -> None:
    log = _full_segments(partition)[1]
    early, late = _page(log, 1), _page(log, 4)
    _overwrite(log, PAGE, late)
    _overwrite(log, 4 * PAGE, early)


def missing_directory(partition: Path) -> None:
    shutil.rmtree(partition)


def missing_topic_id(partition: Path) -> None:
    (partition / "partition.metadata").unlink()


def missing_epochs(partition: Path) -> None:
    (partition / EPOCHS).unlink()


def malformed_epochs(partition: Path) -> None:
    _overwrite(partition / EPOCHS, 4, b"?")


def last_epoch_only(partition: Path) -> None:
    _, _, *rows = (partition / EPOCHS).read_text().splitlines()
    require(len(rows) >= 2, f"{partition} has only one epoch")
    (partition / EPOCHS).write_text(f"0\n1\n{rows[-1]}\n")


def corrupt_index(partition: Path) -> None:
    """Points the first entry past its offset, so that a lookup would skip records."""
    log = _full_segments(partition)[0]
    position = batches(log.read_bytes())[-1].position
    _overwrite(log.with_suffix(".index"), 0, struct.pack(">ii", 0, position))


def missing_txnindex(partition: Path) -> None:
    indexes = sorted(f for f in partition.glob("*.txnindex") if f.stat().st_size > 0)
    require(bool(indexes), f"{partition} has no aborted transaction")
    indexes[0].unlink()


def damaged_tombstone(partition: Path) -> None:
    _flip_in_payload(*_find(partition, lambda batch: _TOMBSTONE in batch.data)[-1])


def damaged_commit_marker(partition: Path) -> None:
    """The producer's next transaction is aborted, and would take this one with it."""

    def is_commit(batch: Batch) -> bool:
        is_control = batch.data[_ATTRIBUTES_AT] & _CONTROL_BIT != 0
        return is_control and _COMMIT_KEY in batch.data[61:]

    _flip_in_payload(*_find(partition, is_commit)[2])


def altered_batch(partition: Path) -> None:
    """Changes a value under a fresh checksum, which only other copies can show."""
    log = _full_segments(partition)[1]
    batch = _middle_batch(log)
    _overwrite(log, batch.position, seal(batch.data.replace(b"number", b"NUMBER", 1)))


def zeroed_metadata(metadata_log: Path) -> None:
    """Zeroes 300 bytes, a third of the way into the log."""
    log = logs_in(metadata_log)[0]
    _overwrite(log, log.stat().st_size // 3, bytes(300))


def malformed_quorum_state(metadata_log: Path) -> None:
    _overwrite(metadata_log / "quorum-state", 0, b"????")


def malformed_recovery_points(log_dir: Path) -> None:
    _overwrite(log_dir / "recovery-point-offset-checkpoint", 0, b"?")


def lost_and_found(log_dir: Path) -> None:
    (log_dir / "lost+found").mkdir()


def resource_fork(partition: Path) -> None:
    """Leaves the companion file that macOS adds when it copies a segment."""
    name = f"._{logs_in(partition)[0].name}"
    (partition / name).write_bytes(b"\0\x05\x16\x07\0\x02\0\0Mac OS X".ljust(PAGE))


def _full_segments(partition: Path) -> list[Path]:
    logs = [log for log in logs_in(partition) if log.stat().st_size >= 5 * PAGE]
    require(bool(logs), f"{partition} has no full segment")
    return logs


def _middle_batch(log: Path) -> Batch:
    found = batches(log.read_bytes())
    return found[len(found) // 2]


def _find(partition: Path, test: Callable[[Batch], bool]) -> list[tuple[Path, Batch]]:
    found = [
        (log, batch)
        for log in logs_in(partition)
        for batch in batches(log.read_bytes())
        if test(batch)
    ]
    require(bool(found), f"{partition} has no batch for this fault")
    return found


def _page(file: Path, number: int) -> bytes:
    return file.read_bytes()[number * PAGE : (number + 1) * PAGE]


def _flip_in_payload(log: Path, batch: Batch) -> None:
    at = len(batch.data) - 4
    _overwrite(log, batch.position + at, bytes([batch.data[at] ^ 0x10]))


def _overwrite(file: Path, position: int, data: bytes) -> None:
    old = file.read_bytes()
    new = old[:position] + data + old[position + len(data) :]
    require(len(new) == len(old) and new != old, f"no place for the fault in {file}")
    file.write_bytes(new)
