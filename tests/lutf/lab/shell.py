# SPDX-License-Identifier: GPL-2.0
"""Commands and files in one network namespace of one machine."""

import logging
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

from .channel import Channel, Job
from .errors import PATIENCE

log = logging.getLogger("lab")

SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?~{\n]|^\w+=|^(!|cd|exit|command|ulimit)\s")

Command = str | Sequence[str]


class Shell:
    def __init__(self, name: str, channel: Channel, namespace: str = "") -> None:
        self.name = name
        self.channel = channel
        self.namespace = namespace

    def start(self, command: Command, stdin: str | bytes = "") -> Job:
        """Starts a list of words, or a string, which goes to `bash -e` only if it needs a shell."""
        if not isinstance(command, str):
            words, command = list(command), shlex.join(command)
        elif SHELL_SYNTAX.search(command):
            words = ["bash", "-ec", command]
        else:
            words = shlex.split(command)
        label = f"{self.name}# {command}"
        log.info(label)
        return self.channel.request(label, "spawn", self.namespace, str(len(words)), *words, stdin)

    def attempt(self, command: Command, stdin: str | bytes = "", timeout: float = PATIENCE) -> Job:
        """Runs a command that may fail."""
        return self.start(command, stdin).wait(timeout)

    def run(self, command: Command, stdin: str | bytes = "", timeout: float = PATIENCE) -> str:
        """Runs a command that must succeed, and returns its output."""
        return self.start(command, stdin).check(timeout).stdout

    def lnetctl(self, arguments: str, stdin: str = "", timeout: float = PATIENCE) -> Any:
        """Runs lnetctl, which must succeed, and returns the YAML that it printed."""
        return self.start(["lnetctl", *shlex.split(arguments)], stdin).check(timeout).yaml()

    def ip(self, commands: Iterable[str]) -> None:
        """Runs many `ip` commands in one process."""
        self.run("ip -batch -", "".join(f"{command}\n" for command in commands))

    def read_bytes(self, path: str) -> bytes:
        job = self.channel.request(f"{self.name}: reading {path}", "read", self.namespace, path)
        return bytes(job.check().streams["out"])

    def read(self, path: str) -> str:
        return self.read_bytes(path).decode(errors="replace")

    def write(self, path: str, data: str | bytes, timeout: float = PATIENCE) -> None:
        label = f"{self.name}: writing {path}"
        self.channel.request(label, "write", self.namespace, path, data).check(timeout)

    def interfaces(self) -> dict[str, tuple[int, int]]:
        """The bytes that each interface has received and sent."""
        rows = map(str.split, self.read("/proc/net/dev").replace(":", " ").splitlines()[2:])
        return {row[0]: (int(row[1]), int(row[9])) for row in rows}
