# SPDX-License-Identifier: GPL-2.0
"""The commands of the README, the site example and the runbook, as they are printed."""

import re

from lab import sleep
from lab.image import CHECKOUT
from lab.manual import Reader
from lab.paths.case import Case
from lab.paths.fabric import Fabric

NAMES = {"c": "client", "r1": "router1", "r2": "router2", "s": "server"}


def check(reader, name):
    page = (CHECKOUT / name).read_text()
    examples = list(reader.play(page))
    assert len(examples) == len(re.findall(r"^\w+# ", page, re.MULTILINE)) > 0
    wrong = [f"{one.command}\n{one.output}" for one in examples if not one.holds()]
    assert not wrong, "\n".join(wrong)


def test_the_readme(virtual_lab):
    client, server = virtual_lab.nodes(client="tcp tcp1", server="tcp tcp1", configure=False)
    server.configure()
    client.uses_host_instance = True
    check(Reader({"client": client, "server": server}), "README.md")

    # These are too slow to run here, and one of them runs this.
    goals = re.findall(r"^(?:sudo )?make ([a-z-]+)", (CHECKOUT / "README.md").read_text(), re.M)
    makefiles = "Makefile", ".ci/check.mk", "utils/lnetctl/system/install.mk"
    rules = "".join((CHECKOUT / name).read_text() for name in makefiles)
    assert goals and all(f"\n{goal}:" in rules for goal in goals)


def test_the_site_example_and_then_the_runbook(virtual_lab):
    case = Case({"c": "tcp1 tcp1", "r1": "tcp1 tcp2", "r2": "tcp1 tcp2", "s": "tcp2 tcp2"},
                mbit=100)
    fabric = Fabric(virtual_lab, case)
    for node in fabric.nodes.values():
        node.run("lnetctl", "lnet unconfigure\nlnet configure --private")
    reader = Reader({NAMES[name]: node for name, node in fabric.nodes.items()}, fabric)
    check(reader, "docs/site.md")

    fabric.nodes["s"].serve("--portal 41")
    run = fabric.nodes["c"].start_traffic(fabric.nodes["s"], "--portal 41 --size 32k --pause 100")
    sleep(5)
    check(reader, "docs/runbook.md")
    run.stop().check()
