"""Just enough of Kafka's formats to damage a log dir and to see what is left of it."""

import struct
from dataclasses import dataclass
from pathlib import Path

METADATA_LOG = "__cluster_metadata-0"
CRC_AT = 17
_HEADER = struct.Struct(">qiibIhiqqqhii")
_CONTROL_BIT = 0x20


@dataclass(frozen=True)
class Batch:
    """A batch of message format v2."""

    position: int
    data: bytes

    @property
    def offsets(self) -> range:
        base, *_ = fields = _HEADER.unpack_from(self.data)
        return range(base, base + fields[6] + 1)

    @property
    def time(self) -> int:
        return int(_HEADER.unpack_from(self.data)[8])

    @property
    def data_records(self) -> int:
        fields = _HEADER.unpack_from(self.data)
        return 0 if fields[5] & _CONTROL_BIT else int(fields[12])

    def is_intact_in(self, logs: bytes) -> bool:
        """Tells whether all that the checksum covers is there, wherever it lies."""
        return self.data[CRC_AT:] in logs

    def is_framed_in(self, logs: bytes) -> bool:
        """Tells whether enough is left around those bytes to know them for a batch."""
        start = logs.find(self.data[CRC_AT:]) - CRC_AT
        stored = int.from_bytes(logs[max(start, 0) : start + CRC_AT])
        changed_bits = (stored ^ int.from_bytes(self.data[:CRC_AT])).bit_count()
        ends_in_padding = logs.startswith(bytes(12), start + len(self.data))
        return changed_bits == 0 or (changed_bits == 1 and not ends_in_padding)


def batches(segment: bytes) -> list[Batch]:
    """Follows the length fields for as long as they make sense."""
    found, position = [], 0
    while position + _HEADER.size <= len(segment):
        size = 12 + int.from_bytes(segment[position + 8 : position + 12])
        if not _HEADER.size <= size <= len(segment) - position:
            break
        found.append(Batch(position, segment[position : position + size]))
        position += size
    return found


def logs_in(partition: Path) -> list[Path]:
    return sorted(partition.glob("[0-9]*.log"))


def set_topic_config(log_dir: Path, topic: str, name: str, value: int) -> None:
    """Appends a ConfigRecord to the metadata log, as a controller would."""
    segment = logs_in(log_dir / METADATA_LOG)[-1]
    content = segment.read_bytes()
    last = batches(content)[-1]
    _, _, epoch, *_, time, _, _, _, _ = _HEADER.unpack_from(last.data)
    texts = (
        bytes([len(text) + 1]) + text.encode() for text in (topic, name, f"{value}")
    )
    message = b"\x01\x04\x00\x02" + b"".join(texts) + b"\x00"
    body = b"\x00\x00\x00\x01" + _varint(len(message)) + message + b"\x00"
    covered = struct.pack(">hiqqqhii", 0, 0, time, time, -1, -1, -1, 1)
    covered += _varint(len(body)) + body
    prefix = (last.offsets.stop, len(covered) + 9, epoch, 2, _crc32c(covered))
    segment.write_bytes(content + struct.pack(">qiibI", *prefix) + covered)


def _varint(number: int) -> bytes:
    doubled = number * 2
    return bytes([doubled] if doubled < 128 else [doubled & 127 | 128, doubled >> 7])


def _crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF
