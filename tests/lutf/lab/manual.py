# SPDX-License-Identifier: GPL-2.0
"""Plays a page of the manual: its files, its commands, and the faults that its comments name.

    ```yaml                        a file, if its first line is a comment with its name
    ```console                     `NODE# COMMAND`, and below it the output; `...` is any lines
    <!-- lab: KIND CABLE -->       a fault of lab.paths; `mend`; or `wait SECONDS`
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from . import clock
from .node import Node
from .paths.case import Fault
from .paths.fabric import Fabric

FOLDER = "/run/manual"
PARTS = re.compile(r"^```yaml\n# (?P<name>\S+)\n(?P<file>.*?)^```$"
                   r"|^```console\n(?P<console>.*?)^```$"
                   r"|^<!-- lab: (?P<direction>.*?) -->$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(\w+)# (.*)\n((?:(?!\w+# ).*\n)*)", re.MULTILINE)
# A NID, which must be as printed, or a figure, which may differ.
FIGURES = re.compile(r"([\d.]+@\w+)|\b\d[\d.:TZ-]*")


@dataclass
class Example:
    command: str
    printed: str
    output: str

    def holds(self) -> bool:
        def plain(text: str) -> str:
            text = FIGURES.sub(lambda found: found[1] or "0", text)
            return "".join(" ".join(line.split()) + "\n" for line in text.splitlines())

        pieces = [re.escape(piece) for piece in re.split(r"(?m)^\.\.\.\n", plain(self.printed))]
        return bool(re.fullmatch(r"(?:.*\n)*".join(pieces), plain(self.output)))


class Reader:
    def __init__(self, nodes: dict[str, Node], fabric: Fabric | None = None) -> None:
        self._nodes = nodes
        self._fabric = fabric
        self._faults: list[Fault] = []
        self._any = next(iter(nodes.values()))
        self._any.run(f"rm -rf {FOLDER}; mkdir -p {FOLDER}/bin")
        # The nodes are namespaces, so this takes the place of a login.
        logins = "".join(f"{rail.address}) node={node.namespace};;\n"
                         for node in nodes.values() for rail in node.rails)
        self._any.write(f"{FOLDER}/bin/ssh",
                        f'#!/bin/sh\ncase $1 in\n{logins}esac\nshift\nip netns exec $node "$@"\n')
        self._any.run(f"chmod +x {FOLDER}/bin/ssh")

    def play(self, page: str) -> Iterator[Example]:
        for part in PARTS.finditer(page):
            if part["name"]:
                self._any.write(f"{FOLDER}/{part['name']}", part["file"])
            elif part["direction"]:
                self._direct(*part["direction"].split())
            for node, command, printed in COMMAND.findall(part["console"] or ""):
                job = self._nodes[node].attempt(
                    f"cd {FOLDER}; PATH={FOLDER}/bin:$PATH; exec 2>&1; {command}", timeout=300)
                failure = f"(exit status {job.status})\n" if job.status else ""
                yield Example(f"{node}# {command}", printed, job.stdout + failure)

    def _direct(self, kind: str, what: str = "") -> None:
        assert self._fabric
        if kind == "wait":
            clock.sleep(float(what))
        elif kind == "mend":
            while self._faults:
                self._fabric.set(self._faults.pop(), False)
            clock.sleep(60)
        else:
            self._faults.append(Fault(kind, what))
            self._fabric.set(self._faults[-1], True)
