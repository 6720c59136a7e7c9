# SPDX-License-Identifier: GPL-2.0
"""Seeded netlink requests, mostly sensible and sometimes damaged: netlink_generator.py SEED COUNT

With a third argument, `private`, it also stops and starts the namespace's own instance. It runs on
a node of the lab's, and names only the lab's addresses. It prints how the requests ended.
"""

import errno
import itertools
import json
import random
import socket
import struct
import sys

from ctl_client import ACK, DONE, DUMP, ERROR, NESTED, REQUEST, Client, attribute

CONFIGURE, UNCONFIGURE, NI_ADD, STAGE, COMMIT = 1, 2, 7, 18, 19
TCP = 2 << 16
SETTINGS = """numa_range max_interfaces discovery retry_count transaction_timeout health_sensitivity
    recovery_limit max_recovery_ping_interval exactly_once max_peers peer_idle_timeout max_messages
    window_portals default_window budget_min budget_max target_delay_ms slot_timeout mr_forwarding
    alive_router_check_interval router_ping_timeout route_min_health check_routers_before_use
    peer_buffer_credits conns_per_peer timeout tos none""".split()
PATTERNS = "tcp tcp1 *@tcp 198.18.0.[1-9/2]@tcp 198.18.*.*@tcp[0-3] 0@lo fd00::/8@tcp [ *".split()
# Where x86-64 has its direct map, vmalloc area and page array; and the kernel and its modules.
KERNEL_ADDRESSES = (range(0xffff888000000000, 0xffffeb0000000000),
                    range(0xffffffff81000000, 0xffffffffff000000))

chance = random.Random()
pick = chance.choice


def rarely(odds=15):
    return not chance.randrange(odds)


def number(form, *usual):
    bits = 8 * struct.calcsize(form)
    edges = (0, 1, (1 << bits - 1) - 1, 1 << bits - 1, (1 << bits) - 1)
    return lambda: struct.pack(form, pick(edges if rarely() else usual))


def text(*choices):
    return lambda: pick(choices).encode() + b"\0"


def flag():
    return b""


def nid():
    if rarely(30):
        loopback, ipv6 = bytes([0, 9]) + bytes(18), bytes([12, 2, 0, 0, 0xfd]) + bytes(15)
        return pick((loopback, b"\xff" * 20, ipv6))
    net = pick((0, 0, 1, 5))
    return bytes([0, 2, 0, net, 198, 18, net, pick((1, 2, 2, 3, 4))]) + bytes(12)


def nids():
    return b"".join(nid() for _ in range(chance.randrange(4)))


def attributes(schema, odds=4):
    """Leaves out one in `odds` of those that are usually there, and most of those marked rare."""
    data = b""
    for kind, make in schema.items():
        if rarely(odds) != (kind < 0):
            continue
        nested = isinstance(make, dict)
        data += attribute(abs(kind) | NESTED * nested, attributes(make, 10) if nested else make())
    return data


def damaged(data):
    data = bytearray(data)
    how = chance.randrange(4)
    if how == 0 and data:
        data[chance.randrange(min(len(data), 4))] = chance.randrange(256)
    elif how == 1:
        del data[chance.randrange(len(data) + 1):]
    elif how == 2:
        data *= 2
    else:
        data += attribute(chance.randrange(30) | pick((0, NESTED)), bytes(chance.randrange(24)))
    return bytes(data)


SMALL, NET = number("I", 0, 1, 2, 8), number("I", TCP, TCP, TCP + 1, TCP + 5, 9 << 16)
VALUE = {2: text(*SETTINGS), 3: number("Q", 0, 1, 2, 16, 100, 1000)}
NAMED_NI = {2: NET, -3: nid, 4: text("eth0", "eth0", "eth1", "eth1", "eth1:9", "x" * 20)}
PEER = {1: nid, 3: nids, -4: flag, -5: flag, -6: flag, -25: flag}
ROUTE = {2: NET, 3: nid, -4: SMALL, -5: SMALL, -10: flag}
PATTERN = text(*PATTERNS)
SELECTION = {2: number("I", 0), -3: SMALL, 5: PATTERN, -6: PATTERN, -7: PATTERN, -8: PATTERN,
             -10: number("Q", 1 << 40, 1), 12: {1: SMALL, -2: SMALL}}
FAULT = {2: number("I", 1, 2), 5: PATTERN, 6: PATTERN, -9: PATTERN, -11: SMALL,
         12: {1: number("I", 1, 3), **{-kind: number("I", 1, 100) for kind in range(2, 9)}}}
# A negative attribute is a rare one.
CHANGES = [
    (4, {1: VALUE}), (6, {}),
    (NI_ADD, {**NAMED_NI, **{-kind: SMALL for kind in range(6, 10)}, -5: number("Q", 1, 3),
              -10: VALUE}),
    (8, NAMED_NI), (9, {**NAMED_NI, -10: VALUE, 11: number("I", 0, 500, 1000)}),
    (11, PEER), (12, PEER), (13, {2: nid, 7: number("I", 0, 1000), -8: number("I", 1, 0x10000f)}),
    (48, SELECTION), (48, FAULT), (49, {2: SMALL, 3: SMALL, -4: flag, -5: PATTERN}),
    (50, {2: SMALL}), (64, ROUTE), (65, ROUTE), (66, ROUTE),
    (69, {1: number("I", 0, 1), **{-kind: {2: SMALL} for kind in (2, 3, 4)}})]
PINGS = [(15, {1: nid, -2: nid, 3: number("I", 100), -9: nid, -10: SMALL}),
         (16, {1: nid, -4: flag})]
QUESTIONS = [(3, {}), (5, {}), (20, {}), (68, {}),
             (52, {1: nid, -2: nid, -3: SMALL, -4: nid, -5: SMALL})]
DUMPS = [(10, {12: flag}), (14, {-2: nid, 9: flag, 10: flag}), (51, {2: SMALL}),
         (67, {-2: NET, -3: nid})]
PORTAL, FEW = number("I", 50, 51), number("I", 1, 2)
TRAFFIC = [(1, {1: PORTAL, 3: FEW, -25: FEW, -26: number("Q", 1000)}), (3, {}), (4, {}),
           (2, {1: PORTAL, 4: nid, 6: number("I", 0, 1, 2), 7: number("I", 0, 5000), 8: SMALL,
                -9: number("I", 100), 10: FEW, 13: number("Q", 10 ** 8), -16: flag})]
LCTL_TEXT = text("net type", "tcp", "nids", "timeout", "198.18.0.2@tcp", "198.18.5.1@tcp5", "?")


class Generator:
    def __init__(self):
        self.families = {name: Client(name) for name in ("lnet_control", "lnet_traffic", "lnet")}
        self.sequences = itertools.count(2)
        self.outcomes = {"changes made": 0, "answered": 0, "refused": 0, "forbidden": 0,
                         "kernel addresses": []}

    def look_for_addresses(self, reply):
        for offset in (0, 4):
            words = reply[offset:]
            for word, in struct.iter_unpack("Q", words[:len(words) // 8 * 8]):
                if word >> 48 == 0xffff and any(word in each for each in KERNEL_ADDRESSES):
                    self.outcomes["kernel addresses"].append(hex(word))

    def wait(self, client, sequence):
        while True:
            data = client.socket.recv(65536)
            while data:
                length, kind, _, its_sequence, _, error = struct.unpack_from("IHHIIi", data)
                if kind not in (ERROR, DONE):
                    self.look_for_addresses(data[20:length])
                elif its_sequence == sequence:
                    return -error
                data = data[(length + 3) & ~3:]

    def call(self, command, data, flags=ACK, family="lnet_control", success="answered"):
        client, sequence = self.families[family], next(self.sequences)
        client.send(command, data, REQUEST | flags, sequence)
        error = self.wait(client, sequence)
        self.outcomes[{0: success, errno.EPERM: "forbidden"}.get(error, "refused")] += 1
        return error

    def any_of(self, commands, **how):
        command, schema = pick(commands)
        data = attributes(schema, 8)
        self.call(command, damaged(data) if rarely(8) else data, **how)

    def transaction(self):
        count = chance.randrange(5)
        for _ in range(count):
            command, schema = pick(CHANGES + QUESTIONS[:1])
            step = attribute(1, bytes([command])) + attribute(NESTED | 2, attributes(schema, 20))
            step = attribute(NESTED | 1, step + attribute(3, b"") * rarely(3))
            self.call(STAGE, damaged(step) if rarely() else step, success="changes made")
        self.call(COMMIT, attribute(2, struct.pack("I", count)), success="changes made")

    def traffic(self):
        if rarely(3):
            self.families["lnet_traffic"].socket.close()
            self.families["lnet_traffic"] = Client("lnet_traffic")
        self.any_of(TRAFFIC, family="lnet_traffic", success="changes made")

    def lctl(self):
        scalars = b"".join(attribute(pick((1, 5, 5, 5, 5, 6)), LCTL_TEXT())
                           for _ in range(chance.randrange(4)))
        self.call(pick((2, 2, 8, 8, 6)), scalars, DUMP, "lnet")

    def restart(self):
        self.call(UNCONFIGURE, b"")
        assert self.call(CONFIGURE, attribute(1, b"")) == 0
        for net, name in (TCP, b"eth0\0"), (TCP + 1, b"eth1\0"):
            self.call(NI_ADD, attribute(2, struct.pack("I", net)) + attribute(4, name))

    def run(self, count, private):
        actions = [*[lambda: self.any_of(CHANGES, success="changes made")] * 10,
                   lambda: self.any_of(PINGS, success="changes made"),
                   lambda: self.any_of(QUESTIONS), lambda: self.any_of(DUMPS, flags=DUMP),
                   self.transaction, self.traffic, self.lctl]
        for _ in range(count):
            pick(actions)()
            if rarely(150) and private:
                self.restart()
            elif rarely(50) and not private:
                self.call(pick((CONFIGURE, UNCONFIGURE)), b"", success="changes made")
                self.call(CONFIGURE, b"", family="lnet", success="changes made")


if __name__ == "__main__":
    socket.setdefaulttimeout(300)
    chance.seed(int(sys.argv[1]))
    generator = Generator()
    generator.run(int(sys.argv[2]), sys.argv[3:] == ["private"])
    print(json.dumps(generator.outcomes))
