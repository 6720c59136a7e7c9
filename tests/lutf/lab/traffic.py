# SPDX-License-Identifier: GPL-2.0
"""`lnetctl traffic`, as jobs; docs/traffic.md has its options and results."""

import re
import signal
from typing import Any

from . import clock
from .errors import PATIENCE, LabError, wait_for
from .shell import Shell

LIVE_LINE = re.compile(r"^\d+s: sent \d+, completed (\d+), failed (\d+), (.*)\n", re.MULTILINE)
SHARE = re.compile(r"(\S+@\S+) (\d+)%")


class Server:
    def __init__(self, node: Shell, options: str = "") -> None:
        self.job = node.start(f"lnetctl traffic serve {options}")
        self.job.wait_for_output("ready\n")

    def stop(self) -> Any:
        """Returns the totals."""
        return self.job.interrupt().check().yaml()["traffic"]


class Run:
    def __init__(self, node: Shell, to: str, options: str = "") -> None:
        self.job = node.start(f"lnetctl traffic run --to {to} {options}")

    def _lines(self) -> list[tuple[str, str, str]]:
        return [("0", "0", ""), *LIVE_LINE.findall(self.job.stderr)]

    @property
    def seconds(self) -> int:
        """How many live lines there have been. The other properties are from the last."""
        return len(self._lines()) - 1

    @property
    def completed(self) -> int:
        return int(self._lines()[-1][0])

    @property
    def history(self) -> dict[int, int]:
        """How many messages had completed by the end of each second."""
        return {second: int(line[0]) for second, line in enumerate(self._lines())}

    @property
    def failed(self) -> int:
        return int(self._lines()[-1][1])

    @property
    def shares(self) -> dict[str, float]:
        """Each local NID's share of that second's bytes."""
        return {nid: int(percent) / 100 for nid, percent in SHARE.findall(self._lines()[-1][2])}

    def wait_for_progress(self, *rails: str, timeout: float = PATIENCE) -> None:
        """Waits for a second, all of it after now, in which messages completed by all `rails`."""
        first = len(self._lines()) + 1

        def progressed() -> bool:
            lines = self._lines()
            if not self.job.running:
                raise LabError(f"the run ended: {self.job}")
            return len(lines) > first and lines[-1][0] != lines[-2][0] and \
                all(self.shares.get(nid) for nid in rails)

        wait_for(progressed, lambda: f"progress of {self.job}", timeout)

    def stop(self) -> "Run":
        """Ends the sending, as Ctrl-C does."""
        self.job.signal(signal.SIGINT)
        return self

    def result(self, timeout: float = PATIENCE) -> Any:
        """Waits for the summary, whatever it says."""
        if self.job.wait(timeout).status not in (0, 1):
            raise LabError(repr(self.job))
        return self.job.yaml()["traffic"]

    def check(self, timeout: float = PATIENCE) -> Any:
        """Waits for the summary. Every message must have completed, and arrived once and intact."""
        summary = self.job.check(timeout).yaml()["traffic"]
        if not summary["sent"]:
            raise LabError(f"nothing was sent by {self.job}")
        return summary

    def check_prompt(self, slowest_s: float) -> Any:
        """As check(), and on the virtual clock no message may have taken longer."""
        summary = self.check()
        if clock.is_virtual() and summary["worst_s"] > slowest_s:
            raise LabError(f"a message took over {slowest_s:g} s in {self.job}")
        return summary

    def check_accounted_for(self) -> Any:
        """As check(), but messages may have failed, and only those may be missing."""
        summary = self.result()
        receiver = summary.get("receiver")
        if not receiver or summary["corrupt"] or receiver["corrupt"] or receiver["duplicated"] \
                or receiver["missing"] > summary["failed"]:
            raise LabError(repr(self.job))
        return summary
