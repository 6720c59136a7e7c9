# SPDX-License-Identifier: GPL-2.0
"""One of Lustre's test scripts, run on guests that can reach each other's shells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import LabError
from ..node import Node
from ..topology import side_by_side

HERE = Path(__file__).resolve().parent
LIMIT_S = 600


@dataclass
class Verdict:
    test: str
    result: str  # pass, fail or skip
    reason: str
    log: str


class Runner:
    """The first node runs the script. The others are reached at the address of their last rail."""

    def __init__(self, tree: Path, nodes: Sequence[Node]) -> None:
        self._tree, self._node = tree, nodes[0]
        version = re.search(r"DEFAULT_VERSION=(.*)", (tree / "LUSTRE-VERSION-GEN").read_text())
        assert version
        self._preamble = f"""export LUSTRE={tree}/lustre LUSTRE_VERSION={version[1]}
            export REMOTE_NODES={",".join(node.name for node in nodes[1:])}
            source {HERE}/framework"""
        hosts = "".join(f"{node.rails[-1].address} {node.name}\n" for node in nodes)

        def prepare(node: Node) -> None:
            node.write("/etc/hosts", hosts)
            # The scripts' patterns need GNU's awk.
            node.run(f"""ln -sf gawk /usr/bin/awk; ln -sf /bin/true /usr/sbin/ksocklnd-config
                ln -sf {HERE}/remote-shell /usr/bin/ssh; ln -sf ssh /usr/bin/pdsh""")
            server = node.start(f"{self._preamble}\nexec /usr/bin/python3 {HERE}/shell_server.py")
            server.wait_for_output("listening")

        side_by_side(prepare, nodes)

    def run(self, script: str, tests: Sequence[str], settings: str) -> Iterator[Verdict]:
        """`settings` is shell text that defines after_test. `tests` is in the script's order."""
        job = self._node.start(f"""{self._preamble}\n{settings}\nONLY='{" ".join(tests)}'
            exec 2>&1; source {self._tree}/lustre/tests/{script}""")
        for test in tests:
            try:
                job.wait_for_output(f"verdict {test} ", LIMIT_S)
            except LabError as error:
                log = self._node.attempt(f"cat /run/{test}.log").stdout
                yield Verdict(test, "fail", "no verdict", f"{log}\n{error}")
                return
            found = re.search(rf"verdict {test} (\w+) ?(.*)", job.stdout)
            assert found
            yield Verdict(test, found[1], found[2],
                          self._node.attempt(f"cat /run/{test}.log").stdout)


def tests_of(script: Path) -> dict[str, str]:
    """The text of each test, by its number."""
    pattern = r"^test_(\w+) ?\(\)(.*?)^run_test "
    return dict(re.findall(pattern, script.read_text(), re.M | re.S))


def report(verdict: Verdict, logs: Path | None) -> str:
    """Returns its result."""
    print(f"{verdict.test:>5} {verdict.result} {verdict.reason}", flush=True)
    if logs and verdict.result == "fail":
        logs.mkdir(parents=True, exist_ok=True)
        (logs / f"{verdict.test}.log").write_text(verdict.log)
    return verdict.result
