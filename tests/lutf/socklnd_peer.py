# SPDX-License-Identifier: GPL-2.0
"""A scripted TCP peer for the tests of ksocklnd: socklnd_peer.py SCRIPT OWN_ADDRESS NODE_ADDRESS

It runs in a node's namespace, and shares no code with the driver.
"""

import itertools
import socket
import struct
import sys

REQUEST, HELLO, NOOP, MESSAGE = 0xacce7100, 0x45726963, 0xc0, 0xc1
UNTYPED, CONTROL, BULK_IN, BULK_OUT, REFUSED = 0, 1, 2, 3, 0xffffffff
PUT, GET, REPLY = 1, 2, 3
PID, PING_BITS, UNUSED_PORTAL = 12345, 1 << 63, 45
PORTS = itertools.count(900, -1)


def nid(address):
    return 2 << 48 | int.from_bytes(socket.inet_aton(address), "big")


def request(target=None, version=1, order="<"):
    return struct.pack(f"{order}IIQ", REQUEST, version, nid(target or NODE))


def hello(kind=CONTROL, incarnation=1, version=3, order="<"):
    return struct.pack(f"{order}IIQQIIQQII", HELLO, version, nid(OWN), nid(NODE), PID, 0,
                       incarnation, 0, kind, 0)


def frame(kind, first=0, second=0, order="<"):
    return struct.pack(f"{order}IIQQ", kind, 0, first, second)


def header(kind, length, rest):
    return struct.pack("<QQIIII", nid(NODE), nid(OWN), PID, PID, kind, length) + rest


def ping():
    return header(GET, 0, struct.pack("<QQQIIII", 1, 2, PING_BITS, 0, 0, 272, 0))


def unwanted_put(length):
    return header(PUT, length, b"\xff" * 16 + struct.pack("<QQII", 0, 0, UNUSED_PORTAL, 0))


class Connection:
    def __init__(self, data=b"", port=None):
        self.socket = socket.socket()
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind((OWN, next(PORTS) if port is None else port))
        try:
            self.socket.connect((NODE, 988))
        except ConnectionResetError:
            return
        if data:
            self.send(data)

    def send(self, data):
        self.socket.sendall(data)

    def read(self, size):
        data = self.socket.recv(size, socket.MSG_WAITALL) if size else b""
        assert len(data) == size, data
        return data

    def hello_type(self):
        magic, version, source, _, pid, _, _, _, kind, _ = struct.unpack("<IIQQIIQQII",
                                                                         self.read(56))
        assert (magic, version, source, pid) == (HELLO, 3, nid(NODE), PID)
        return kind

    def next_frame(self):
        """The two cookies, and the message's type if there is one. Skips keepalives."""
        while True:
            kind, _, first, second = struct.unpack("<IIQQ", self.read(24))
            if kind == MESSAGE:
                message, length = struct.unpack_from("<II", self.read(72), 24)
                self.read(length)
                return first, second, message
            if (first, second) != (0, 1):
                return first, second, None

    def expect_reply(self):
        while self.next_frame()[2] != REPLY:
            pass

    def expect_close(self):
        try:
            while self.socket.recv(4096):
                pass
        except OSError:
            pass


def greeted(kind=CONTROL, answer=CONTROL, incarnation=1, order="<"):
    connection = Connection(request(order=order) + hello(kind, incarnation, order=order))
    assert connection.hello_type() == answer
    return connection


def strangers():
    """Three of garbage, two truncated, four silent, one insecure and one for another NID."""
    Connection(b"GET / HTTP/1.0\r\n\r\n").expect_close()
    Connection(request() + hello(), port=0).expect_close()
    Connection(request("198.18.0.99")).expect_close()
    assert Connection(request(version=9)).read(16) == struct.pack("<IIQ", REQUEST, 1, 0)
    assert Connection(request() + hello(version=2)).hello_type() == REFUSED
    leaver = Connection(request() + hello()[:20])
    leaver.socket.shutdown(socket.SHUT_WR)
    leaver.expect_close()

    held = [Connection(request() + hello()[:40]), *(Connection() for _ in range(4))]
    print("holding", flush=True)
    for connection in held:
        connection.expect_close()


def crowd():
    """With room for four that have not greeted, ten silent ones keep nobody out."""
    held = [Connection() for _ in range(10)]
    for connection in held[:6]:
        connection.expect_close()
    control = greeted()
    control.send(frame(MESSAGE) + ping())
    control.expect_reply()


def oddities():
    """What is legal, though neither our driver nor a little-endian stock one does it."""
    untyped = greeted(UNTYPED, UNTYPED)
    control = greeted(order=">")
    for byte in frame(MESSAGE, order=">") + ping():
        control.send(bytes([byte]))
    control.expect_reply()

    bulk = greeted(BULK_OUT, BULK_IN)
    cookies = range(2, 42)
    bulk.send(b"".join(frame(MESSAGE, cookie) + unwanted_put(cookie * 500) + bytes(cookie * 500)
                       for cookie in cookies))
    assert [bulk.next_frame() for _ in cookies] == [(0, cookie, None) for cookie in cookies]

    greeted(answer=REFUSED)
    reborn = greeted(incarnation=2)
    for connection in untyped, control, bulk:
        connection.expect_close()
    reborn.send(frame(NOOP, 0, 1) + frame(MESSAGE) + ping())
    reborn.expect_reply()


def errors():
    """Three protocol errors, each of which closes both connections; then a stall."""
    for incarnation, error in enumerate((frame(0xc7), frame(NOOP, 0, 77),
                                         frame(MESSAGE) + unwanted_put(2 << 20),
                                         frame(MESSAGE) + unwanted_put(100) + bytes(50))):
        control = greeted(incarnation=incarnation)
        bulk = greeted(BULK_OUT, BULK_IN, incarnation)
        bulk.send(error)
        bulk.expect_close()
        control.expect_close()


def anonymous():
    """From an ordinary port, with accept=all."""
    control = Connection(request() + hello(), port=0)
    assert control.hello_type() == CONTROL
    control.send(frame(MESSAGE) + ping())
    kind, pid = struct.unpack_from("<I36xI", control.read(96))
    assert (kind, pid) == (MESSAGE, 1 << 31 | control.socket.getsockname()[1])


if __name__ == "__main__":
    SCRIPT, OWN, NODE = sys.argv[1:]
    globals()[SCRIPT]()
