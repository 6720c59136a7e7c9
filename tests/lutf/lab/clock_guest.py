# SPDX-License-Identifier: GPL-2.0
"""User-Mode Linux with a virtual clock, which skips idle time and runs only while a test waits."""

import os
import signal
import socket
import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from . import clock
from .channel import Channel, Job
from .errors import LabError
from .guest import Guest, Machine

KERNEL_ARGUMENTS = """time-travel=inf-cpu con=null con0=null,fd:1 loglevel=5 panic=-1 oops=panic
    norandmaps cryptomgr.notests log_buf_len=1M LAB_CLOCK=virtual""".split()
# A kernel argument that catches overruns and writes to freed memory, where there is no KASAN.
POISON_MEMORY = "slub_debug=FZP"

# Writing 0 to it makes a busy guest faster.
LOCKDEP = "/sys/module/lab_port/parameters/debug_locks"

# Real seconds. Computing takes no virtual time, so only this ends a wait for a guest that spins.
SPIN_LIMIT = 600
NS = 1_000_000_000


class Lockstep(Channel):
    """The guest runs only between a request and the "time" frame that ends its answer."""

    def __init__(self, connection: socket.socket, diagnose: Callable[[], str]) -> None:
        super().__init__(connection, diagnose)
        connection.settimeout(SPIN_LIMIT)
        self._replies = connection.makefile("rb")
        self._now_ns = 0

    def monotonic(self) -> float:
        return self._now_ns / NS

    def sleep(self, seconds: float) -> None:
        self._pass(seconds, 0)
        if not self.alive:
            raise LabError(f"the machine died{self.diagnose()}")

    def wait(self, job: Job, timeout: float) -> bool:
        if job.running:
            self._pass(timeout, job.number)
        return not job.running

    def send(self, kind: str, number: int, data: bytes) -> None:
        if not self.alive:
            return
        super().send(kind, number, data)
        try:
            with suppress(ConnectionError):
                for kind, number, data in self._frames(self._replies):
                    if kind == "time":
                        self._now_ns = int(data)
                        return
                    self._deliver(kind, number, data)
        except BaseException as trouble:
            self._give_up()  # The rest of the answer would be taken for the next one's.
            if isinstance(trouble, TimeoutError):
                raise LabError(f"the guest spun for {SPIN_LIMIT} s{self.diagnose()}") from None
            raise
        self._give_up()

    def _pass(self, seconds: float, until_job: int) -> None:
        self.send("pass", until_job, str(round(seconds * NS)).encode())


class ClockGuest(Guest):
    channel: Lockstep

    def _start(self, name: str, machine: Machine, taps: object) -> Channel:
        agent, agent_end = socket.socketpair()
        command = f"""setpriv --pdeathsig TERM prlimit --core=0 {self.image.kernel.root}/vmlinuz
            mem={machine.memory_mb}M initrd={self.image.initramfs} uml_dir={self._console.parent}
            hostname={name} LAB_STAGE={self.image.stage} {machine.kernel_arguments}""".split()
        # A session of its own, because it signals its whole process group as it dies.
        with agent_end, self._console.open("ab") as console:
            self._process = subprocess.Popen([*command, *KERNEL_ARGUMENTS],
                                             stdin=agent_end.fileno(), stdout=console,
                                             stderr=console, start_new_session=True)
        return Lockstep(agent, self._diagnose)

    def keeping_time(self) -> AbstractContextManager[None]:
        return clock.using(self.channel)

    def power_off(self) -> None:
        # Each of the guest's processes is one of the build machine's, in that group.
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
