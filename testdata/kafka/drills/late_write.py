"""Sends a transactional batch that no coordinator knows, which no client would do."""

import socket
import struct
import time

from kafka_release import LOOPBACK
from mutate_batches import seal

from drills.errors import require

_PRODUCER_ID = 777_000
_TRANSACTIONAL = 0x10
_PRODUCE_V3 = (0, 3)
_AGE_MS = 3_600_000


def send(port: int, topic: str) -> int:
    """Returns the offset. The broker must lead, and must not verify transactions."""
    batch = _batch()
    request = struct.pack(">hhi", *_PRODUCE_V3, 1) + _string("drill") + _string("late")
    request += struct.pack(">hii", -1, 10_000, 1) + _string(topic)
    request += struct.pack(">iii", 1, 0, len(batch)) + batch
    with socket.create_connection((LOOPBACK, port), timeout=20) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as stream:
            response = stream.read(int.from_bytes(stream.read(4)))
    error, offset = struct.unpack_from(">hq", response, 16 + len(_string(topic)))
    require(error == 0, f"the broker refused the late write with error {error}")
    return int(offset)


def _batch() -> bytes:
    then = int(time.time() * 1000) - _AGE_MS
    # Attributes, two deltas, the key, the value and no headers. Lengths are zigzag.
    record = b"\0\0\0\x08late\x04{}\0"
    prefix = struct.pack(">qiibI", 0, 0, -1, 2, 0)
    header = (_TRANSACTIONAL, 0, then, then, _PRODUCER_ID, 0, 0, 1)
    body = struct.pack(">hiqqqhii", *header) + bytes([2 * len(record)]) + record
    return seal(prefix + body)


def _string(text: str) -> bytes:
    return struct.pack(">h", len(text)) + text.encode()
