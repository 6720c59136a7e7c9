# SPDX-License-Identifier: GPL-2.0
"""What the tests of ksocklnd share."""

from pathlib import Path

PEER = str(Path(__file__).with_name("socklnd_peer.py"))
ESTABLISHED = "01"


def counters(node):
    """The driver's counters on the node's first NI."""
    return node.local_nis(3)[node.nid]["lnd statistics"]


def connections(node):
    """The inodes of the node's established TCP connections."""
    rows = [row.split() for table in ("tcp", "tcp6")
            for row in node.read(f"/proc/net/{table}").splitlines()[1:]]
    return {row[9] for row in rows if row[3] == ESTABLISHED}


def start_script(name, stranger, node):
    return stranger.start(["/usr/bin/python3", "-BES", PEER, name, stranger.rails[0].address,
                           node.rails[0].address])


def lose_ports(node, mask, value):
    """As a dead member of a bond: what arrives is dropped, if its dialler has such a port."""
    device = node.rails[0].interface
    node.run("tc -batch -", f"qdisc add dev {device} ingress\n" + "".join(
        f"filter add dev {device} ingress protocol ip u32 match ip {dialler} {value} {mask:#x} "
        f"match ip {listener} 988 0xffff action drop\n"
        for dialler, listener in [("sport", "dport"), ("dport", "sport")]))
