# SPDX-License-Identifier: GPL-2.0
"""A gateway whose negative ACK comes late: late_gateway.py OWN_ADDRESS NODE_ADDRESS FAR_ADDRESS

It also answers for the node behind it, on tcp1, and prints what becomes of one PUT.
"""

import select
import struct
import sys
import time

import socklnd_peer as wire
from rogue_peer import ACK, TCP1, message, ping_data
from socklnd_peer import GET, MESSAGE, PING_BITS, PUT, REPLY, nid

EXACTLY_ONCE, UNDERSTANDS_SIGNALS = 0x01, 0x02
ACKED, TAKEN, BUSY, QUERY, NACK = 1, 2, 3, 7, 0x40
RESENT = 4


def signal(handle, kind, source):
    return message(ACK, handle + bytes(12) + struct.pack("<BxH", kind, 7), source=source)


def nack(handle):
    body = struct.pack(">BBBHI12x16sx", PUT, 0, 2, 1, FAR & 0xffffffff, handle)
    return message(ACK, body[:7] + b"\xfe" + body[7:27] + bytes([NACK]) + body[27:])


def next_put(connection, seconds):
    """Its handle, or None. Pings, pushes and queries are answered meanwhile."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if not select.select([connection.socket], [], [], left)[0]:
            break
        if struct.unpack_from("<I", connection.read(24))[0] != MESSAGE:
            continue
        target, kind, length, handle, bits, spare = struct.unpack("<Q16xII16sQ4xB11x",
                                                                  connection.read(72))
        connection.read(length)
        if kind == GET and bits == PING_BITS:
            nids = [FAR] if target == FAR else [nid(wire.OWN), FAR + 1]
            data = ping_data(nids, capabilities=EXACTLY_ONCE | UNDERSTANDS_SIGNALS, routing=True)
            connection.send(message(REPLY, handle + struct.pack("<2xH", 7), data, source=target))
        elif kind == PUT and bits == PING_BITS:
            connection.send(signal(handle, ACKED, target))
        elif kind == PUT:
            return handle
        elif kind == ACK and spare == QUERY:
            connection.send(signal(handle, BUSY, target))
    return None


def describe(handle):
    return "nothing" if not handle else "a copy" if handle[6] & RESENT else "the original"


def main():
    connection = wire.greeted()
    print("connected", flush=True)
    original = next_put(connection, 60)
    connection.send(nack(original))
    copy = next_put(connection, 10)
    # It is repeated if its path turns suspect only after it has left.
    while next_put(connection, 1):
        pass
    connection.send(nack(original))
    needless = next_put(connection, 5)
    connection.send(nack(copy))
    last = next_put(connection, 10)
    print(*map(describe, (original, copy, needless, last)), sep=", ", flush=True)
    connection.send(signal(last, TAKEN, FAR))
    next_put(connection, 1)


if __name__ == "__main__":
    wire.OWN, wire.NODE, far = sys.argv[1:]
    FAR = nid(far) | TCP1
    main()
