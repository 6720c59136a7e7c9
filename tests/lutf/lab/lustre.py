# SPDX-License-Identifier: GPL-2.0
"""A Lustre file system, with its MGS, MDT and OST in the memory of one server."""

import re

from .guest import LNET_MODULES, TRACK_ALLOCATIONS, Machine
from .node import Node
from .topology import side_by_side

MOUNT = "/run/lustre"
SERVER_MODULES = "osd_wbcfs mgs mdd mdt lod osp ofd"
CLIENT_MODULES = "mgc lustre"
SLOW_S = 600


def machine(nets: str, find_leaks: bool = False, old: bool = False) -> Machine:
    return Machine(nets, memory_mb=2048, lustre=True, old=old,
                   kernel_arguments=TRACK_ALLOCATIONS if find_leaks else "")


class FileSystem:
    """Mounted at MOUNT on the client."""

    def __init__(self, server: Node, client: Node, failover: str = "") -> None:
        """`failover` is the NID of the MDT's partner."""
        self.server = server
        self.client = client
        self._mgs = ",".join(server.nids)
        side_by_side(lambda job: job[0].run(f"modprobe -a {job[1]}", timeout=SLOW_S),
                     [(server, SERVER_MODULES), (client, CLIENT_MODULES)])
        server.run(f"mkdir {MOUNT}-mdt {MOUNT}-ost")
        partner = f"param=failover.node={failover}," if failover else ""
        self._start_target("mdt", f"mgs,{partner}svname=lab-MDT0000")
        self._start_target("ost", f"mgsnode={server.nid},svname=lab-OST0000")
        client.run(f"mkdir {MOUNT}")
        self.mount()
        client.run(f"touch {MOUNT}/first", timeout=SLOW_S)  # Waits until the MDT has found the OST.

    def _start_target(self, name: str, options: str) -> None:
        self.server.run(f"mount -i -t lustre -o osd=osd-wbcfs,virgin,update,{options},"
                        f"device=lustre-wbcfs lustre-wbcfs {MOUNT}-{name}", timeout=SLOW_S)

    def mount(self) -> None:
        self.client.run(f"mount.lustre {self._mgs}:/lab {MOUNT}", timeout=SLOW_S)
        # An idle OST is otherwise disconnected, and its next use counts as a connection.
        self.client.run("lctl set_param 'osc.*.idle_timeout=0'")

    def unmount(self) -> None:
        self.client.run(f"umount {MOUNT}", timeout=SLOW_S)

    def connections(self) -> int:
        """How often the client has connected to the MDT and the OST, together."""
        imports = self.client.run("lctl get_param -n 'mdc.*.import' 'osc.*.import'")
        return sum(map(int, re.findall(r"connection_attempts: (\d+)", imports)))

    def close(self) -> None:
        """Unmounts, and unloads Lustre."""
        self.unmount()
        self.server.run(f"umount {MOUNT}-mdt {MOUNT}-ost", timeout=SLOW_S)

        def unload(node: Node) -> None:
            lustres = node.guest.image.modules - set(LNET_MODULES)
            newest_first = [row.split()[0] for row in node.read("/proc/modules").splitlines()]
            node.run(["rmmod", *(name for name in newest_first if name in lustres)], timeout=SLOW_S)

        side_by_side(unload, [self.client, self.server])
