# SPDX-License-Identifier: GPL-2.0
"""A hand-driven o2iblnd peer on real verbs, written from the protocol and not from the driver."""

import ipaddress
import struct
from dataclasses import dataclass

from .errors import LabError, wait_for
from .image import AGENT
from .node import Node

MAGIC, VERSION, PID, STAMP = 0x0BE91B91, 0x12, 12345, 77
CONNREQ, CONNACK = 0xC0, 0xC1
NOOP, IMMEDIATE, PUT_REQ, PUT_NAK, PUT_ACK, PUT_DONE, GET_REQ, GET_DONE = range(0xD0, 0xD8)
ACK, PUT, GET, REPLY = range(4)
HEADER = struct.Struct("<IHBBIIQQQQ")


def nid4(address: str, net: int = 0) -> int:
    return 5 << 48 | net << 32 | int(ipaddress.IPv4Address(address))


def limits(depth: int) -> bytes:
    return struct.pack("<HHI", depth, 257, 4096)


def rejection(reason: int, depth: int = 8) -> bytes:
    return struct.pack("<IHBxQ", MAGIC, VERSION, reason, STAMP) + limits(depth)


def descriptor(key: int, *fragments: tuple[int, int]) -> bytes:
    """Each fragment is a length and an address."""
    return struct.pack("<II", key, len(fragments)) + \
        b"".join(struct.pack("<IQ", *fragment) for fragment in fragments)


def unhex(word: str) -> bytes:
    return bytes.fromhex(word.strip("-"))


@dataclass
class Connection:
    """The other end may write to 32 KiB at `address`, with `key`."""

    peer: "RdmaPeer"
    number: int
    key: int
    address: int
    greeting: bytes
    owed: int = 0

    def _do(self, command: str, *arguments: object) -> str:
        return self.peer.ask(command, self.number, *arguments)[0]

    @property
    def depth(self) -> int:
        return int.from_bytes(self.greeting[48:50], "little")

    @property
    def rejected_for(self) -> int | None:
        return None if self.greeting[6] == CONNACK else self.greeting[6]

    def frame(self, kind: int, body: bytes = b"", credits: int = 0) -> bytes:
        return self.peer.frame(kind, body, HEADER.unpack_from(self.greeting)[7], credits)

    def accept(self, depth: int) -> None:
        self._do("accept", self.frame(CONNACK, limits(depth)).hex())

    def reject(self, data: bytes) -> None:
        self._do("reject", data.hex())

    def send_raw(self, message: bytes) -> None:
        self._do("send", message.hex())

    def send(self, kind: int, body: bytes = b"") -> None:
        credits, self.owed = self.owed, 0
        self.send_raw(self.frame(kind, body, credits))

    def receive(self, wanted: int) -> bytes:
        """The body of the next message, but for NOOPs and those of LNet's own, such as pings."""
        while message := unhex(self._do("receive")):
            self.owed += message[6] in (IMMEDIATE, GET_REQ, PUT_DONE)
            if message[6] == wanted:
                return message[HEADER.size:]
            if message[6] not in (NOOP, IMMEDIATE):
                break
        raise LabError(f"wanted a message of type {wanted:#x}, got {message.hex() or 'a close'}")

    def write(self, key: int, address: int, data: bytes) -> bool:
        return self._do("write", key, address, data.hex()) == "done"

    def written(self, length: int) -> bytes:
        return unhex(self._do("scratch", length))

    def await_close(self) -> None:
        self._do("await-close")


class RdmaPeer:
    """Runs on `host`, at a further address of its first rail, and talks to `target`."""

    def __init__(self, host: Node, address: str, target: Node, net: int = 0) -> None:
        self.host, self.address, self.target = host, address, target.rails[0].address
        self.nid = f"{address}@o2ib{net or ''}"
        self.nid4, self._target_nid4 = nid4(address, net), nid4(self.target, net)
        self._fifo = f"/run/rdma-peer-{address}"
        self._job = host.start(f"""modprobe rdma_ucm
            ip address add {address}/24 dev {host.rails[0].interface}
            exec {AGENT.with_name("rdma-peer")} {self._fifo} {address}""")
        self._job.wait_for_output("ready\n")

    def stop(self) -> None:
        self._job.interrupt()

    def ask(self, *words: object) -> list[str]:
        answered = self._job.stdout.count("\n")
        self.host.write(self._fifo, " ".join(map(str, words)) + "\n")
        wait_for(lambda: self._job.stdout.count("\n") > answered or not self._job.running,
                 f"an answer to {words[0]}")
        if not self._job.running:
            raise LabError(repr(self._job))
        return self._job.stdout.splitlines()[answered].split()

    def frame(self, kind: int, body: bytes, target_stamp: int = 0, credits: int = 0) -> bytes:
        return HEADER.pack(MAGIC, VERSION, kind, credits, HEADER.size + len(body), 0,
                           self.nid4, STAMP, self._target_nid4, target_stamp) + body

    def lnet_header(self, kind: int, payload_length: int, body: bytes, to: int = 0) -> bytes:
        """With `to`, a NID on another net, the target is to forward it."""
        return struct.pack("<QQIIII40s", to or self._target_nid4, self.nid4, PID, PID, kind,
                           payload_length, body)

    def _connection(self, *command: str) -> Connection:
        number, key, address, greeting = self.ask(*command)
        return Connection(self, int(number), int(key), int(address), unhex(greeting))

    def dial(self, request: bytes = b"") -> Connection:
        request = request or self.frame(CONNREQ, limits(8))
        return self._connection("dial", self.target, request.hex())

    def listen(self) -> Connection:
        return self._connection("listen")
