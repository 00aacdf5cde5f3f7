"""Just enough of the protocol to see what a broker holds, without trusting the client under test."""

import socket
import struct
from dataclasses import dataclass
from io import BytesIO

from compat.harness.broker import Broker
from compat.harness.process import PATIENCE_S, Failure

FETCH, OFFSET_FETCH = 1, 9
# In the order of their numbers in a batch's attributes.
CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
MAX_FETCH_BYTES = 50_000_000


@dataclass(frozen=True)
class Batch:
    base_offset: int
    codec: str
    record_count: int
    size_bytes: int


class Reader(BytesIO):
    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(f">{layout}", self.read(struct.calcsize(f">{layout}")))

    def sized(self, length_layout: str) -> bytes:
        return self.read(max(self.numbers(length_layout)[0], 0))


def string(text: str) -> bytes:
    return struct.pack(">h", len(text.encode())) + text.encode()


def call(broker: Broker, api_key: int, version: int, body: bytes) -> Reader:
    request = struct.pack(">hhi", api_key, version, 0) + string("compat") + body
    with socket.create_connection(("localhost", broker.port), PATIENCE_S) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as replies:
            if not (size := replies.read(4)):
                raise Failure(f"the broker closed the connection on version {version} of API {api_key}")
            reply = Reader(replies.read(int.from_bytes(size, "big")))
    reply.numbers("i")  # correlation id
    return reply


def stored_batches(broker: Broker, topic: str, partition: int) -> list[Batch] | None:
    """The batches of a partition from offset 0, or None if the broker answers with an error."""
    # Version 10 is the first that may carry zstd.
    limits = struct.pack(">iiiibii", -1, 0, 0, MAX_FETCH_BYTES, 0, 0, -1)
    wanted = struct.pack(">i", 1) + string(topic) + struct.pack(">iiiqqi", 1, partition, -1, 0, -1, MAX_FETCH_BYTES)
    reply = call(broker, FETCH, 10, limits + wanted + struct.pack(">i", 0))
    reply.numbers("ihii")  # throttle time, error, session, topic count
    reply.sized("h")  # topic
    _, _, error, _, _, _, aborted_count = reply.numbers("iihqqqi")
    if error:
        return None
    reply.read(16 * max(aborted_count, 0))
    records = reply.sized("i")
    batches, start = [], 0
    while start < len(records):
        base_offset, length, attributes, record_count = struct.unpack_from(">qi9xh34xi", records, start)
        batches.append(Batch(base_offset, CODECS[attributes & 7], record_count, 12 + length))
        start += batches[-1].size_bytes
    return batches


def committed_offset(broker: Broker, group: str, topic: str, partition: int) -> int:
    """A group's offset in a partition, or -1 if it has none."""
    wanted = struct.pack(">i", 1) + string(topic) + struct.pack(">ii", 1, partition)
    reply = call(broker, OFFSET_FETCH, 1, string(group) + wanted)
    reply.numbers("i")  # topic count
    reply.sized("h")  # topic
    return reply.numbers("iiq")[2]
