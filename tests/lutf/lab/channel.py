# SPDX-License-Identifier: GPL-2.0
"""The lab's end of the connection to an agent (agent.cpp), and the jobs that run through it."""

import itertools
import signal
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import yaml

from .errors import PATIENCE, LabError, wait_for


class Job:
    """A command, running or finished. A negative status is the signal that ended it."""

    def __init__(self, channel: "Channel", number: int, label: str) -> None:
        self.label = label
        self.status: int | None = None
        self.streams = {"out": bytearray(), "err": bytearray()}
        self.ended = threading.Event()
        self.number = number
        self._channel = channel

    @property
    def stdout(self) -> str:
        return self.streams["out"].decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.streams["err"].decode(errors="replace")

    @property
    def running(self) -> bool:
        return not self.ended.is_set()

    def yaml(self) -> Any:
        return yaml.load(self.stdout, yaml.CSafeLoader)

    def __repr__(self) -> str:
        state = "running" if self.status is None else f"exit status {self.status}"
        return f"{self.label}: {state}\n{self.stdout[-3000:]}{self.stderr[-3000:]}"

    def wait(self, timeout: float = PATIENCE) -> "Job":
        if not self._channel.wait(self, timeout):
            raise LabError(f"waited {timeout:g} s for {self}{self._channel.diagnose()}")
        if self.status is None:
            raise LabError(f"the machine died under {self}{self._channel.diagnose()}")
        return self

    def check(self, timeout: float = PATIENCE) -> "Job":
        """Waits for the job to succeed."""
        if self.wait(timeout).status:
            raise LabError(repr(self))
        return self

    def wait_for_output(self, text: str, timeout: float = PATIENCE) -> None:
        def printed() -> bool:
            return text in self.stdout or text in self.stderr

        wait_for(lambda: printed() or not self.running, f"{text!r} from {self.label}", timeout)
        if not printed():
            raise LabError(f"no {text!r} from {self}")

    def signal(self, number: int) -> None:
        """Signals the job's whole process group."""
        self._channel.send("signal", self.number, str(int(number)).encode())

    def interrupt(self) -> "Job":
        """Presses Ctrl-C and waits."""
        self.signal(signal.SIGINT)
        return self.wait()


class Channel(ABC):
    """Sends requests and keeps their jobs. A subclass decides when replies are read."""

    def __init__(self, connection: socket.socket, diagnose: Callable[[], str] = str) -> None:
        self.diagnose = diagnose
        self.alive = True
        self._connection = connection
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()  # Guards alive and _jobs.
        self._sending = threading.Lock()
        self._jobs: dict[int, Job] = {}

    @abstractmethod
    def wait(self, job: Job, timeout: float) -> bool:
        """Whether the job ended in time."""

    def send(self, kind: str, number: int, data: bytes) -> None:
        # The receiver reports a dead agent, through the jobs.
        with self._sending, suppress(ConnectionError):
            self._connection.sendall(f"{kind} {number} {len(data)}\n".encode() + data)

    def request(self, label: str, kind: str, *fields: str | bytes) -> Job:
        with self._lock:
            if not self.alive:
                raise LabError(f"the machine died before {label}{self.diagnose()}")
            number = next(self._numbers)
            job = self._jobs[number] = Job(self, number, label)
        self.send(kind, number, b"\0".join(f.encode() if isinstance(f, str) else f for f in fields))
        return job

    def kill_jobs(self) -> None:
        with self._lock:
            jobs = list(self._jobs.values())
        for job in jobs:
            job.signal(signal.SIGKILL)
        for job in jobs:
            job.wait()

    @staticmethod
    def _frames(replies: BinaryIO) -> Iterator[tuple[str, int, bytes]]:
        for head in replies:
            kind, number, length = head.decode().split()
            yield kind, int(number), replies.read(int(length))

    def _give_up(self) -> None:
        with self._lock:
            self.alive = False
            for job in self._jobs.values():
                job.ended.set()
            self._jobs.clear()

    def _deliver(self, kind: str, number: int, data: bytes) -> None:
        with self._lock:
            if number not in self._jobs:
                return
            if kind == "exit":
                job = self._jobs.pop(number)
                job.status = int(data)
                job.ended.set()
            else:
                self._jobs[number].streams[kind] += data


class Listener(Channel):
    """For a machine that runs all the time: a thread takes its replies as they come."""

    def __init__(self, connection: socket.socket, diagnose: Callable[[], str] = str) -> None:
        super().__init__(connection, diagnose)
        threading.Thread(target=self._receive, daemon=True).start()

    def wait(self, job: Job, timeout: float) -> bool:
        return job.ended.wait(timeout)

    def _receive(self) -> None:
        with suppress(ConnectionError, ValueError), self._connection.makefile("rb") as replies:
            for frame in self._frames(replies):
                self._deliver(*frame)
        self._give_up()
