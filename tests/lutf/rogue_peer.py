# SPDX-License-Identifier: GPL-2.0
"""A TCP peer that misbehaves: rogue_peer.py SCRIPT OWN_ADDRESS NODE_ADDRESS [ARGUMENT...]

It gets past the greeting, so what it tests is the core. It runs in a namespace of the lab's.
"""

import itertools
import random
import select
import socket
import struct
import sys

import socklnd_peer as wire
from socklnd_peer import GET, MESSAGE, NOOP, PID, PING_BITS, PUT, REPLY, frame, nid

ACK = 0
PORTAL = 41
UP, DOWN = 0x15aac0de, 0xdeadface
NO_HANDLE = b"\xff" * 16
TCP1 = 1 << 32
EDGES = (0, 1, 4095, 4097, 1 << 20, (1 << 20) + 1, (1 << 31) - 1, 1 << 31, (1 << 32) - 1)


def message(kind, body, payload=b"", source=None, target=None, length=None, cookie=0):
    return frame(MESSAGE, cookie) + struct.pack(
        "<QQIIII40s", target or nid(wire.NODE), source or nid(wire.OWN), PID, PID, kind,
        len(payload) if length is None else length, body) + payload


def ping_data(nids, status=UP, capabilities=0, routing=False):
    features = (0x1a if routing else 0x1e) | bool(capabilities) << 31
    data = struct.pack("<IIIIQII", 0x70696e67, features, PID,
                       1 + len(nids), 9 << 48, 1, 0)
    data += b"".join(struct.pack("<QII", each, status, 0) for each in nids)
    return data + (struct.pack("<IIII", 0x4c4e5831, capabilities, 7, 0) if capabilities else b"")


def push(nids, status=UP, source=None):
    return message(PUT, NO_HANDLE + struct.pack("<QQII", PING_BITS, 0, 0, 0),
                   ping_data(nids, status), source)


def ping(source=None):
    return message(GET, struct.pack("<QQQIII", 1, 2, PING_BITS, 0, 0, 272), source=source)


def finish(connection):
    """All that was sent before has been dealt with."""
    connection.send(ping())
    connection.expect_reply()


class Rogue:
    """Sends well-framed nonsense, and answers the node's requests with more."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.incarnations = itertools.count(1)
        self.node_incarnation = 0
        self.connect()

    def connect(self):
        self.connection = wire.greeted(incarnation=next(self.incarnations))
        self.connection.socket.settimeout(5)
        self.inbox = b""

    def rarely(self, odds=12):
        return not self.random.randrange(odds)

    def tag(self):
        """Few sessions, slots and sequences, so that copies meet."""
        flags = self.pick((1, 3, 3, 7, 0, 0xf3, self.random.randrange(256)))
        slot = self.pick((0, 1, 16383, 16384)) if self.rarely() else self.random.randrange(3)
        return struct.pack("<QQ", 0xe7 << 56 | flags << 48 | self.pick((0x80, 0x180)),
                           slot << 48 | (self.node_incarnation ^ self.rarely()) << 32 |
                           self.random.randrange(4))

    def handle(self):
        return self.pick((NO_HANDLE, self.random.randbytes(16), self.tag(), self.tag()))

    def number(self, usual):
        return self.pick(EDGES) if self.rarely(4) else usual

    def payload(self):
        return self.random.randbytes(self.pick((0, 1, 100, 4097, 9000)))

    def description(self):
        data = bytearray(ping_data([nid(wire.OWN), *self.random.sample(self.strangers(), 2)],
                                   self.pick((UP, UP, DOWN)), self.pick((0, 15))))
        if self.rarely(3):
            data[self.random.randrange(len(data))] = self.random.randrange(256)
        return bytes(data[:self.number(len(data))])

    def strangers(self):
        return [nid("198.18.0.200"), nid("198.18.0.201"), nid("198.18.1.200") | TCP1,
                nid(wire.NODE), nid("198.18.7.1") | 7 << 32]

    def signal(self):
        kind = self.pick((*range(14), 0x40, 0x41, 0x42, 0xff))
        return self.random.randbytes(8) + struct.pack("<IB", self.number(64), kind) + \
            self.pick((bytes(11), self.random.randbytes(11)))

    def request(self):
        portal = self.pick((PORTAL, PORTAL, PORTAL, 0, 6, 63, 64, (1 << 32) - 1))
        bits = PING_BITS if portal == 0 else self.random.getrandbits(64)
        ends = {end: self.pick(self.strangers()) for end in ("source", "target") if self.rarely()}
        kind = self.pick((PUT, PUT, GET, GET, ACK, REPLY))
        if kind == PUT:
            return message(PUT, self.handle() + struct.pack("<QQII", bits, 0, portal,
                                                            self.number(0)),
                           self.description() if portal == 0 else self.payload(),
                           cookie=self.pick((0, 0, 2, 1 << 63)), **ends)
        if kind == GET:
            return message(GET, self.handle() + struct.pack("<QIII", bits, portal, self.number(0),
                                                            self.pick((0, 100, 5000))), **ends)
        return self.response(kind, self.handle(), **ends)

    def response(self, kind, handle, **ends):
        if kind == ACK:
            return message(ACK, handle + self.signal(), **ends)
        return message(REPLY, handle + self.random.randbytes(4), self.payload(), **ends)

    def answer(self, header):
        kind, handle, bits = struct.unpack_from("<I4x16sQ", header, 24)
        if kind == ACK and header[60]:
            self.node_incarnation, = struct.unpack_from("<H", header, 62)
        if kind == GET and bits == PING_BITS and not self.rarely(4):
            return message(REPLY, handle, self.description())
        if kind == PUT and bits == PING_BITS and not self.rarely(4):
            return message(ACK, handle)
        return b"".join(self.response(self.pick((ACK, REPLY)), handle)
                        for _ in range(self.random.randrange(3) if kind in (PUT, GET) else 0))

    def read_and_answer(self):
        link = self.connection.socket
        while select.select([link], [], [], 0.005)[0]:
            if not (more := link.recv(65536)):
                raise ConnectionResetError
            self.inbox += more
        while len(self.inbox) >= 24:
            size = 24
            if struct.unpack_from("<I", self.inbox)[0] == MESSAGE:
                if len(self.inbox) < 96:
                    return
                size = 96 + struct.unpack_from("<I", self.inbox, 52)[0]
                if len(self.inbox) < size:
                    return
                self.connection.send(self.answer(self.inbox[24:96]))
            self.inbox = self.inbox[size:]

    def break_off(self):
        """In the middle of a message, with a cookie that nobody gave it, or a length too great."""
        whole = message(PUT, self.tag() + struct.pack("<QQII", 0, 0, PORTAL, 0), bytes(500))
        self.connection.send(self.pick((
            whole[:self.random.randrange(1, len(whole))], frame(NOOP, 0, 99),
            message(self.random.randrange(6), self.handle(), length=self.pick(EDGES)))))
        raise ConnectionResetError

    def run(self, count):
        for _ in range(count):
            try:
                self.connection.send(self.request())
                self.read_and_answer()
                if self.rarely(40):
                    self.break_off()
            except OSError:
                # Only now is the old one closed: until then, the node has had a stalled stream.
                stalled = self.connection
                self.connect()
                stalled.socket.close()


def nonsense(seed, count):
    rogue = Rogue(int(seed))
    print("connected", flush=True)
    rogue.run(int(count))
    rogue.connect()
    rogue.connection.socket.settimeout(None)
    finish(rogue.connection)


def pushes(count):
    """Each of 50 NIDs that the node has never heard of."""
    connection = wire.greeted()
    fresh = itertools.count(nid("198.19.0.1"))
    for _ in range(int(count)):
        connection.send(push([nid(wire.OWN), *itertools.islice(fresh, 50)]))
    finish(connection)


def crowd(count):
    """Pushes in the names of nodes on a net that does not exist."""
    connection = wire.greeted(incarnation=2)
    for number in range(int(count)):
        nids = [nid(f"198.19.{number}.{host}") | 7 << 32 for host in range(1, 11)]
        connection.send(push(nids, source=nids[0]))
    finish(connection)


def deaf(count):
    """Pings, and reads nothing until it is interrupted."""
    connection = wire.greeted(incarnation=3)
    connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    connection.send(ping() * int(count))
    select.select([], [], [])


def impersonate(address):
    """Prints whether the node accepts a greeting in that name."""
    connection = wire.Connection()
    wire.OWN = address
    connection.send(wire.request() + wire.hello())
    try:
        print("accepted" if connection.socket.recv(1) else "closed")
    except ConnectionResetError:
        print("closed")


def usurp(address):
    """Claims the NIDs of another peer and of the node, says that they are down, and sends as it."""
    victim, node = nid(address), nid(wire.NODE)
    connection = wire.greeted()
    connection.send(push([nid(wire.OWN), victim, node], DOWN))
    connection.send(push([victim, nid(wire.OWN)], DOWN, source=victim))
    connection.send(push([node, victim], DOWN, source=node))
    connection.send(message(PUT, NO_HANDLE + struct.pack("<QQII", 0, 0, PORTAL, 0), source=victim))
    finish(connection)


def annex(address):
    """Says that another peer's NID is its own, and the same in that peer's name."""
    victim = nid(address)
    connection = wire.greeted()
    connection.send(push([nid(wire.OWN), victim]))
    connection.send(push([victim, nid(wire.OWN)], source=victim))
    connection.send(push([nid(wire.OWN), victim]))
    finish(connection)


def behind_nat(address):
    own = wire.OWN
    for incarnation in 1, 2:
        wire.OWN = own
        connection = wire.Connection()
        wire.OWN = address
        connection.send(wire.request() + wire.hello(incarnation=incarnation))
        assert connection.hello_type() == wire.CONTROL
        connection.send(push([nid(address)]))
        finish(connection)


def senders(count):
    """As many senders, each with the most requests that one may have in flight."""
    connection = wire.greeted(incarnation=int(count))
    for session in range(int(count)):
        tag = struct.pack("<QQ", 0xe701 << 48 | session << 8 | 0x80, 16383 << 48 | 1)
        connection.send(message(PUT, tag + struct.pack("<QQII", 0, 0, PORTAL, 0)))
    finish(connection)


if __name__ == "__main__":
    script, wire.OWN, wire.NODE, *arguments = sys.argv[1:]
    globals()[script](*arguments)
