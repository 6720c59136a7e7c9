# SPDX-License-Identifier: GPL-2.0
"""Runs tests of Lustre's sanity-lnet.sh on four guests: by default, those that need several."""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path

from .. import Machine, open_lab, side_by_side
from ..guest import Guest
from ..image import stock_tree
from .runner import Runner, report, tests_of

SCRIPT = "sanity-lnet.sh"
NEEDS_NODES = re.compile("setup_router_test|setup_health_test|remote_nodes_list")
# Some tests count on an earlier one to have configured LNet, and one that fails does not clean up.
SETTINGS = """before_test() { configure_dlc; } >/dev/null
after_test() {
    cleanup_netns; do_nodes $HOSTNAME,$REMOTE_NODES unload_modules || exit
} >/dev/null"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*")
    parser.add_argument("--stock", action="store_true", help="test stock LNet, for comparison")
    parser.add_argument("--source", type=Path, default=stock_tree(),
                        help="the tree with the script; by default STOCK_LUSTRE")
    parser.add_argument("--logs", type=Path, help="a folder for the output of tests that fail")
    options = parser.parse_args()
    if not stock_tree():
        parser.error("set STOCK_LUSTRE to a built Lustre tree")
    known = tests_of(options.source / "lustre/tests" / SCRIPT)
    if unknown := set(options.tests) - set(known):
        parser.error(f"there is no test {min(unknown)}")
    tests = [test for test, text in known.items()
             if (test in options.tests if options.tests else NEEDS_NODES.search(text))]

    counts: Counter[str] = Counter()
    # A stock router allocates a gibibyte of buffers at once.
    machine = Machine("tcp", memory_mb=2048, stock=options.stock, lustre=True)
    with open_lab("6.1") as lab:
        nodes = lab.guests(configure=False, ipv6=False, n1=machine, n2=machine, n3=machine,
                           n4=machine)
        side_by_side(Guest.unload, [node.guest for node in nodes])
        for verdict in Runner(options.source.resolve(), nodes).run(SCRIPT, tests, SETTINGS):
            counts[report(verdict, options.logs)] += 1
        print(f"of {len(tests)}: {counts['pass']} passed and {counts['skip']} were skipped")
    return counts["pass"] + counts["skip"] != len(tests)


if __name__ == "__main__":
    sys.exit(main())
