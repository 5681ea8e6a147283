"""Writes a trial down, so that `cargo test` can hold a forecast against it."""

from base64 import b64encode
from os.path import commonprefix
from pathlib import Path
from typing import Any

from trials.booter import Boot
from trials.judge import Stages, losses, set_aside


def record(original: Path, stages: Stages, boot: Boot) -> dict[str, Any]:
    """`original` is the fixture as it is stored."""
    trial: dict[str, Any] = {"fixture": original.name, "start": boot.start}
    partitions = sorted(stages.damaged.glob("*-[0-9]")) if boot.start == "ok" else []
    for damaged in partitions:
        name = damaged.name
        stray = set_aside(stages.started, name)
        if stray:
            trial.setdefault("stray", []).append(name)
        started = stray or stages.started / name
        gone, doubtful = losses(Stages(stages.sound / name, damaged, started))
        for key, batches in ("lost", set(gone) - set(doubtful)), ("doubtful", doubtful):
            if batches:
                firsts = sorted(batch.offsets.start for batch in batches)
                trial.setdefault(key, {})[name] = firsts
    return trial | {"changes": _changes(original, stages.damaged)}


def _changes(original: Path, damaged: Path) -> dict[str, object]:
    """For each path: null if it is gone, {} for a folder, or how to splice the file."""
    before, after = (
        {str(path.relative_to(top)): path for path in sorted(top.rglob("*"))}
        for top in (original, damaged)
    )
    changes: dict[str, object] = {name: None for name in before if name not in after}
    for name, path in after.items():
        if path.is_dir():
            changes |= {} if name in before else {name: {}}
            continue
        old = before[name].read_bytes() if name in before else None
        if old != (new := path.read_bytes()):
            changes[name] = _splice(old or b"", new)
    return changes


def _splice(old: bytes, new: bytes) -> dict[str, object]:
    head = len(commonprefix([old, new]))
    tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))
    middle = b64encode(new[head : len(new) - tail]).decode()
    return {"head": head, "middle": middle, "tail": tail}
