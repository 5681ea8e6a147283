"""Log dirs on image files, and the score of what `kfsck undelete` finds on them."""

import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from trials.segments import batches, logs_in

from drills.errors import require

FILE_SYSTEMS = {
    1: (["mkfs.ext4", "-q", "-b", "4096"], 4096),
    2: (["mkfs.xfs", "-q"], 4096),
    3: (["mkfs.ext4", "-q", "-b", "1024"], 1024),
}
"""By node: the command that makes its file system, and the size of the blocks."""
_IMAGE_BYTES = 320 << 20

Files = dict[str, list[bytes]]
"""The segments of each partition."""


@contextmanager
def mounted(image: Path, node: int, log_dir: Path) -> Iterator[None]:
    with image.open("wb") as file:
        file.truncate(_IMAGE_BYTES)
    subprocess.run([*FILE_SYSTEMS[node][0], image], check=True)
    log_dir.mkdir()
    subprocess.run(["mount", "-o", "loop", image, log_dir], check=True)
    try:
        for lost_and_found in log_dir.iterdir():
            lost_and_found.rmdir()
        yield
    finally:
        subprocess.run(["umount", log_dir], check=False)


def flush(log_dir: Path) -> None:
    subprocess.run(["sync", "--file-system", log_dir], check=True)


def segments(log_dir: Path, topics: list[str]) -> Files:
    partitions = [path for topic in topics for path in log_dir.glob(f"{topic}-[0-9]")]
    return {it.name: [log.read_bytes() for log in logs_in(it)] for it in partitions}


def _owners(lost: Files) -> dict[bytes, str]:
    return {
        b.data: name
        for name, logs in lost.items()
        for log in logs
        for b in batches(log)
    }


def place_unnamed(lost: Files, output: Path) -> int:
    """Acts as a person who knows the records. Counts the parts of named partitions."""
    owners, named, parts = _owners(lost), set(output.iterdir()), 0
    for directory in sorted(output.glob("unnamed-*")):
        logs = logs_in(directory)
        own = output / owners[next(iter(batches(logs[0].read_bytes()))).data]
        parts += own in named
        if not own.exists():
            directory.rename(own)
            continue
        for log in logs:
            log.rename(own / log.name)
        shutil.rmtree(directory)
    return parts


def score(lost: Files, image: Path, block: int, output: Path) -> str:
    """Fails unless the output is as good as the blocks of the image allow."""
    owners = _owners(lost)
    found: set[bytes] = set()
    named = 0
    for directory in output.iterdir():
        own = {b.data for log in logs_in(directory) for b in batches(log.read_bytes())}
        names = {owners.get(batch) for batch in own}
        require(None not in names, f"{directory} has a batch that was never deleted")
        # Two partitions can have the same marker at the same offset.
        names = {owners[batch] for batch in own if not batch[22] & 0x20}
        require(len(names) <= 1, f"{directory} mixes {names}")
        if not directory.name.startswith("unnamed-"):
            require(names == {directory.name}, f"{directory} is {names}")
            named += 1
        found |= own
    states = list(_states(lost, image, block))
    total = Counter(state for _, state in states)
    back = Counter(state for batch, state in states if batch in found)
    result = ", ".join(f"{back[it]} of {total[it]} {it}" for it in sorted(total))
    result += f"; {named} of {len(lost)} partitions named"
    require(back["whole"] == total["whole"], result)
    require(back["fragmented"] >= 0.9 * total["fragmented"], result)
    require(named >= 0.8 * len(lost), result)
    return result


def _states(lost: Files, image: Path, block: int) -> Iterator[tuple[bytes, str]]:
    places = {}
    with image.open("rb") as file:
        for number, content in enumerate(iter(lambda: file.read(block), b"")):
            places[content] = number
    for log in (log for logs in lost.values() for log in logs):
        blocks = [log[at : at + block] for at in range(0, len(log), block)]
        numbers = [places.get(it.ljust(block, b"\0"), -1) for it in blocks]
        start = 0
        for batch in batches(log):
            end = start + len(batch.data)
            own = numbers[start // block : (end - 1) // block + 1]
            is_whole = all(a + 1 == b for a, b in pairwise(own))
            state = "whole" if is_whole else "fragmented"
            yield batch.data, "overwritten" if -1 in own else state
            start = end
