"""Makes seeded mutations of real batches, and gives them fresh checksums."""

import gzip
import random
import struct
import zlib
from collections.abc import Iterator

MAGIC_AT = 16
V2_HEADER_BYTES = 61
GZIP = 1

_PREFIX_BYTES = 12
_INTERESTING = (0x00, 0x01, 0x02, 0x03, 0x7F, 0x80, 0xFE, 0xFF)


def _crc32c_row(byte: int) -> int:
    for _ in range(8):
        byte = (byte >> 1) ^ (0x82F63B78 if byte & 1 else 0)
    return byte


_CRC32C_TABLE = [_crc32c_row(byte) for byte in range(256)]


def _crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC32C_TABLE[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF


def batches_in(segment: bytes) -> Iterator[bytes]:
    """Splits a segment by its length fields, as far as they lead."""
    start = 0
    while start + _PREFIX_BYTES <= len(segment):
        (length,) = struct.unpack_from(">i", segment, start + 8)
        end = start + _PREFIX_BYTES + length
        if length < 14 or end > len(segment):
            return
        yield segment[start:end]
        start = end


def codec_of(batch: bytes) -> int:
    return batch[22 if batch[MAGIC_AT] == 2 else 17] & 7


def mutate(batch: bytes, rng: random.Random) -> bytes:
    """Changes what the checksum covers: the header, the payload, or what gzip holds."""
    is_v2 = batch[MAGIC_AT] == 2
    covered_at, payload_at = (21, V2_HEADER_BYTES) if is_v2 else _legacy_places(batch)
    head, payload = batch[covered_at:payload_at], batch[payload_at:]
    choice = rng.random()
    if choice < 0.25:
        head = _edit(head, rng)[: len(head)].ljust(len(head), b"\0")
        return seal(batch[:covered_at] + head + payload)
    if choice < 0.75 and codec_of(batch) == GZIP:
        plain = _edit(gzip.decompress(payload), rng)
        payload = gzip.compress(plain if is_v2 else _seal_all(plain), mtime=0)
    else:
        payload = _edit(payload, rng)
    if not is_v2 and batch[payload_at:]:
        head = head[:-4] + struct.pack(">i", len(payload))
    return seal(batch[:covered_at] + head + payload)


def _legacy_places(message: bytes) -> tuple[int, int]:
    """Where the attributes and the value of a v0 or v1 message start."""
    key_length_at = 26 if message[MAGIC_AT] == 1 else 18
    (key_length,) = struct.unpack_from(">i", message, key_length_at)
    return 17, key_length_at + 4 + max(key_length, 0) + 4


def _edit(original: bytes, rng: random.Random) -> bytes:
    data = bytearray(original)
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        # The framing of records and codecs sits at the two ends.
        near = min(len(data), rng.randrange(24))
        at = rng.choice((near, len(data) - near, rng.randint(0, len(data))))
        match rng.randrange(6):
            case 0 | 1 if at < len(data):
                data[at] ^= 1 << rng.randrange(8)
            case 2:
                data[at : at + 1] = [rng.choice(_INTERESTING)]
            case 3:
                del data[at : at + rng.choice((1, 4, len(data)))]
            case 4:
                data[at:at] = rng.choices(_INTERESTING, k=rng.randint(1, 9))
            case _:
                data += data[at:]
    return bytes(data)


def seal(batch: bytes) -> bytes:
    start = batch[:8] + struct.pack(">i", len(batch) - _PREFIX_BYTES)
    if batch[MAGIC_AT] == 2:
        crc = struct.pack(">I", _crc32c(batch[21:]))
        return start + batch[12:17] + crc + batch[21:]
    return start + struct.pack(">I", zlib.crc32(batch[MAGIC_AT:])) + batch[MAGIC_AT:]


def _seal_all(messages: bytes) -> bytes:
    whole = list(batches_in(messages))
    sealed = b"".join(m if m[MAGIC_AT] > 1 else seal(m) for m in whole)
    return sealed + messages[len(sealed) :]
