# SPDX-License-Identifier: GPL-2.0
"""What outlives a test: the isolated network, the images and the shared guests."""

import ctypes
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from .channel import Listener
from .clock_guest import POISON_MEMORY, ClockGuest
from .errors import LabError
from .guest import Guest, Machine
from .image import AGENT, Image, kernel_named, stock_kernel, stock_tree
from .shell import Shell

CLOCK_KERNEL = "clock"
CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000


def isolate() -> None:
    """Moves this thread, and all that it starts, to a network namespace with no uplink."""
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | (CLONE_NEWUSER if user else 0)):
        raise OSError(ctypes.get_errno(), "cannot make a network namespace; try as root")
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")


class Session:
    def __init__(self, kernel: str | None = None, shared: Machine | None = None) -> None:
        os.environ["PATH"] += ":/usr/sbin:/sbin"
        self.kernel_name = kernel or os.environ.get("KERNEL") or "debug"
        self.kernel = kernel_named(self.kernel_name)
        self.stock = stock_tree()
        for tree in filter(None, [self.stock, stock_tree(old=True)]):
            stock_kernel(tree)
        isolate()

        self.work = Path(tempfile.mkdtemp(prefix="lnet-lab-"))
        self.work.chmod(0o755)  # Tests run lnetctl as an ordinary user too.
        self.serial = itertools.count(1)
        self._shared_machines = {
            CLOCK_KERNEL: Machine(kernel=CLOCK_KERNEL, kernel_arguments=POISON_MEMORY)}
        if shared or self.kernel_name != CLOCK_KERNEL:
            self._shared_machines[self.kernel_name] = shared or Machine(cpus=2, memory_mb=2048)
        self._shared: dict[str, Guest] = {}
        self._images: dict[str, Image] = {}
        self._connection, far_end = socket.socketpair()
        with far_end:
            self._agent = subprocess.Popen([AGENT], stdin=far_end.fileno(), stdout=far_end.fileno())
        self.host = Shell("host", Listener(self._connection))

    def boot(self, name: str, machine: Machine, taps: list[str]) -> Guest:
        key = "stock" if machine.stock else machine.kernel or self.kernel_name
        key += "-lustre" if machine.lustre else ""
        key += "-old" if machine.old else ""
        if key not in self._images:
            if not machine.stock and not machine.lustre:
                self._images[key] = Image(self.work / key, kernel_named(key))
            elif tree := stock_tree(machine.old):
                self._images[key] = Image(self.work / key, stock_kernel(tree),
                                          tree if machine.stock else None,
                                          tree if machine.lustre else None)
            else:
                raise LabError("a stock guest needs STOCK_LUSTRE, or if old OLD_LUSTRE")
        console = self.work / f"{name}-{next(self.serial)}.console"
        kind = ClockGuest if key == CLOCK_KERNEL else Guest
        return kind(name, self._images[key], machine, console, taps)

    def shared_guest(self, kernel: str) -> Guest:
        """There is one for the session's kernel, and one with the virtual clock."""
        if kernel not in self._shared:
            self._shared[kernel] = self.boot("guest", self._shared_machines[kernel], [])
            self._shared[kernel].start("ip link set lo up").check(timeout=600)
        return self._shared[kernel]

    def discard_shared_guest(self, kernel: str) -> None:
        """After a warning, lockdep is off and nothing else can be trusted either."""
        if kernel in self._shared:
            self._shared.pop(kernel).power_off()

    def close(self, check_leaks: bool = True) -> None:
        with ExitStack() as steps:
            steps.callback(shutil.rmtree, self.work)
            steps.callback(self._agent.wait)
            steps.callback(self._connection.shutdown, socket.SHUT_RDWR)
            for kernel, guest in self._shared.items():
                steps.callback(self.discard_shared_guest, kernel)
                if check_leaks:
                    steps.callback(self._check_leaks, guest)

    @staticmethod
    def _check_leaks(guest: Guest) -> None:
        with guest.keeping_time():
            guest.check_leaks()
