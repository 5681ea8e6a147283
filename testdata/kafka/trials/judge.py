"""Holds a forecast against what a real start left behind."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trials.booter import Boot
from trials.segments import METADATA_LOG, Batch, batches, logs_in

Line = dict[str, Any]


@dataclass(frozen=True)
class Stages:
    """One directory: as a broker wrote it, once damaged, and after the start."""

    sound: Path
    damaged: Path
    started: Path


def mismatches(lines: list[Line], boot: Boot, log_dir: Stages) -> Iterator[str]:
    forecast = next(line for line in lines if line["type"] == "forecast")
    # A partition that loads after another has failed can turn that into an abort.
    lost_a_race = forecast["start"] == "offline" and "already offline" in boot.cause
    if forecast["start"] != boot.start and not lost_a_race:
        yield f"start: forecast {forecast['start']}, real {boot.start} {boot.cause}"
    # Partitions load side by side, so what a failed start gets done is a matter of luck.
    if forecast["start"] != "ok" or boot.start != "ok":
        return
    listed = {Path(entry["path"]).name: entry for entry in forecast["partitions"]}
    changes = {Path(line["path"]): line for line in lines if line["type"] == "change"}
    for damaged in sorted(log_dir.damaged.glob("*-[0-9]")):
        name, entry = damaged.name, listed.get(damaged.name, {})
        stray = set_aside(log_dir.started, name)
        stages = Stages(log_dir.sound / name, damaged, stray or log_dir.started / name)
        if entry.get("stray", False) != bool(stray):
            yield f"{name}: really {'stray' if stray else 'not stray'}"
        elif stray and entry.get("deleted", False) != stray.name.endswith("-delete"):
            yield f"{name}: really renamed to {stray.name}"
        if stray and stray.name.endswith("-delete"):
            doomed = Stages(stages.sound, damaged, log_dir.started / "nowhere")
            yield from (f"{name}: {miss}" for miss in _offsets(entry, None, doomed))
            continue
        ends = None if stray or name == METADATA_LOG else boot.ends[name]
        found = [*_offsets(entry, ends, stages), *_files(changes, stages)]
        found += _side_files(changes, stages)
        yield from (f"{name}: {mismatch}" for mismatch in found)


def set_aside(log_dir: Path, partition: str) -> Path | None:
    """A `-delete` directory outlives the trial, since the first deletion is 30 s away."""
    return next(log_dir.glob(f"{partition}.*-*"), None)


def losses(stages: Stages) -> tuple[list[Batch], list[Batch]]:
    """The intact batches that the start removed, and those where either answer is right."""
    before, after = _joined(stages.damaged), _joined(stages.started)
    intact = [batch for batch in _written(stages) if batch.is_intact_in(before)]
    gone = [batch for batch in intact if not batch.is_intact_in(after)]
    return gone, [batch for batch in gone if not batch.is_framed_in(before)]


def _joined(partition: Path) -> bytes:
    return b"".join(log.read_bytes() for log in logs_in(partition))


def _written(stages: Stages) -> list[Batch]:
    return [b for log in logs_in(stages.sound) for b in batches(log.read_bytes())]


def _offsets(entry: Line, ends: list[int] | None, stages: Stages) -> Iterator[str]:
    written, before = _written(stages), _joined(stages.damaged)
    intact = [batch for batch in written if batch.is_intact_in(before)]
    gone, doubtful = losses(stages)

    ranges = entry.get("removed_offsets", [])
    foreseen = [
        batch
        for batch in intact
        if any(first <= batch.offsets.start <= last for first, last in ranges)
    ]
    if not set(gone) - set(doubtful) <= set(foreseen) <= set(gone):
        real = [batch.offsets for batch in gone[:1] + gone[-1:]]
        yield f"removed offsets: forecast {ranges}, really the first and last are {real}"
    records, margin = (sum(b.data_records for b in some) for some in (gone, doubtful))
    if not records - margin <= entry.get("intact_records", 0) <= records:
        yield f"intact records: forecast {entry.get('intact_records')}, real {records}"

    # A log that is not listed ends after its last batch, intact or not.
    bases = [int(log.stem) for log in logs_in(stages.damaged)]
    sound_ends = [
        max([0, *bases, *(batch.offsets.stop for batch in some)])
        for some in (intact, written)
    ]
    foretold = [entry["log_end_offset"]] if "log_end_offset" in entry else sound_ends
    if ends and not set(foretold) & set(ends):
        yield f"log end: forecast {foretold}, real {ends}"


def _files(changes: dict[Path, Line], stages: Stages) -> Iterator[str]:
    for log in logs_in(stages.damaged):
        before, started = log.read_bytes(), stages.started / log.name
        after = started.read_bytes() if started.exists() else None
        change = changes.get(log, {"action": "keep"})
        is_kept = after is not None and after.startswith(before)
        match change["action"]:
            case "keep":
                holds = is_kept
            case "cut":
                # New batches can follow the cut, but not the old bytes.
                kept, old = before[: change["size"]], before[: change["size"] + 61]
                holds = after is not None and after.startswith(kept)
                holds = holds and not (after or b"").startswith(old)
            case _:
                # An empty or equal file can take its place.
                holds = not is_kept or not before or Path(f"{log}.swap").exists()
        if not holds:
            size = "gone" if after is None else f"{len(after)} of {len(before)} bytes"
            yield f"{log.name}: forecast {change['action']}, really {size}"


def _side_files(changes: dict[Path, Line], stages: Stages) -> Iterator[str]:
    """A stop takes a new snapshot, and an index is created anew beside an empty log."""
    for file in sorted(stages.damaged.glob("[0-9]*")):
        log, started = (
            file.with_name(f"{file.name[:20]}.log"),
            stages.started / file.name,
        )
        goes_with_its_log = changes.get(log, {}).get("action") in ("delete", "split")
        if file == log or goes_with_its_log:
            continue
        is_to_go = changes.get(file, {}).get("action") in ("delete", "rename")
        later = (path for path in stages.started.glob("*.snapshot") if path > started)
        may_be_new = not any(later) or started.with_suffix(".log").exists()
        if is_to_go == started.exists() and not (is_to_go and may_be_new):
            yield f"{file.name}: really {'kept' if is_to_go else 'gone'}"
