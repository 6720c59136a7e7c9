# SPDX-License-Identifier: GPL-2.0
"""Runs on a node, and sends the netlink requests that lnetctl never would. Prints the outcomes."""

import json
import socket
import struct

NETLINK_GENERIC, CONTROLLER = 16, 16
ERROR, DONE = 2, 3
REQUEST, ACK, DUMP_INTERRUPTED, DUMP, NESTED = 0x1, 0x4, 0x10, 0x300, 0x8000
UNCONFIGURE, PEER_ADD, PEER_DUMP, STAGE, COMMIT = 2, 11, 14, 18, 19


def attribute(kind, data):
    return struct.pack("HH", 4 + len(data), kind) + data + bytes(-len(data) % 4)


def peer(number, size=0):
    return attribute(1, bytes([size, 2, 0, 0, 198, 19, number >> 8, number & 255]) + bytes(12))


def step(command, attributes):
    return attribute(NESTED | 1, attribute(1, bytes([command])) + attribute(NESTED | 2, attributes))


def steps(count):
    return attribute(2, struct.pack("I", count))


class Client:
    def __init__(self, family="lnet_control"):
        self.socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)
        self.family = CONTROLLER
        self.send(3, attribute(2, family.encode() + b"\0"), REQUEST)
        reply = self.socket.recv(65536)[20:]
        while struct.unpack_from("HH", reply)[1] != 1:
            reply = reply[(struct.unpack_from("H", reply)[0] + 3) & ~3:]
        self.family, = struct.unpack_from("H", reply, 4)

    def send(self, command, attributes, flags, sequence=1):
        header = struct.pack("IHHIIBBH", 20 + len(attributes), self.family, flags, sequence, 0,
                             command, 1, 0)
        self.socket.send(header + attributes)

    def finish(self):
        """The errno, how many replies came, and whether any was flagged."""
        count, flagged = 0, False
        while True:
            data = self.socket.recv(65536)
            while data:
                length, kind, flags, _, _, error = struct.unpack_from("IHHIIi", data)
                flagged |= bool(flags & DUMP_INTERRUPTED)
                if kind in (ERROR, DONE):
                    return -error, count, flagged
                count += 1
                data = data[(length + 3) & ~3:]

    def call(self, command, attributes=b""):
        self.send(command, attributes, REQUEST | ACK)
        return self.finish()[0]

    def dump(self, meanwhile=lambda: None):
        self.send(PEER_DUMP, b"", REQUEST | DUMP)
        meanwhile()
        return self.finish()[1:]


def main():
    one, other, leaver = Client(), Client(), Client()
    stale = attribute(3, struct.pack("I", 0xffffffff))
    outcomes = {
        "malformed": [one.call(PEER_ADD, attributes) for attributes in (
            b"", attribute(1, b"short"), peer(1, size=200), peer(1) + attribute(3, bytes(21)),
            peer(1) + attribute(99, b""))],
        "not steps": [one.call(STAGE, step(command, b"")) for command in (
            UNCONFIGURE, PEER_DUMP, COMMIT, 255)],
        "bad step": [one.call(STAGE, step(PEER_ADD, peer(1, size=200))),
                     one.call(COMMIT, steps(1))],
        "miscounted": [one.call(STAGE, step(PEER_ADD, peer(1))), one.call(COMMIT, steps(2))],
        "stale": [one.call(STAGE, step(PEER_ADD, peer(1))), one.call(COMMIT, steps(1) + stale)],
        "not ours": [leaver.call(STAGE, step(PEER_ADD, peer(1))), one.call(COMMIT, steps(1))],
        "after refusals": one.dump()}
    leaver.socket.close()
    one.call(STAGE, b"".join(step(PEER_ADD, peer(number)) for number in range(600)))
    outcomes["commit"] = one.call(COMMIT, steps(600))
    outcomes["quiet dump"] = one.dump()
    outcomes["raced dump"] = one.dump(lambda: other.call(PEER_ADD, peer(600)))
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main()
