# SPDX-License-Identifier: GPL-2.0
"""Lustre's fsx, or tests of its sanity.sh, on a routed mount whose cables are cut in turn."""

import argparse
import itertools
import random
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .. import Node, Rail, lustre, open_lab, side_by_side, sleep
from ..image import stock_tree
from ..routed import add_route, wait_for_routes
from .runner import Runner, report, tests_of

CUT_S, MENDED_S = 10, 20
DATA_TESTS = """23a 23b 23c 23d 24u 24w 34e 34f 34g 41 42d 43c 46 61a 77a
    118a 119a 119c 119m 119p 131a 131b 131d 131e 153 169""".split()
SANITY_SETTINGS = f"""export MOUNT={lustre.MOUNT} DIR={lustre.MOUNT} FSNAME=lab FSTYPE=wbcfs
    export OSTCOUNT=1 MDSCOUNT=1 SINGLEMDS=mds1 PAGE_SIZE=4096 LFS=lfs MULTIOP=multiop
    export CHECKSTAT='checkstat -v' TRUNCATE=truncate MCREATE=mcreate OPENFILE=openfile
    export RUNAS_ID=500 RUNAS_GID=500 SHARED_KEY=false
    export mgs_HOST=server mds_HOST=server mds1_HOST=server ost_HOST=server ost1_HOST=server
    export mds1_FSTYPE=wbcfs ost1_FSTYPE=wbcfs client_HOST=client CLIENTS=client
    export OST1_VERSION=$MDS1_VERSION MGS_VERSION=$MDS1_VERSION CLIENT_VERSION=$MDS1_VERSION
    PATH=$LUSTRE/tests/.libs:$PATH:$LUSTRE/utils/.libs:$LUSTRE/tests
    for name in check_and_setup_lustre check_runas_id mke2fs; do eval "$name() {{ :; }}"; done
    after_test() {{ rm -rf $DIR/[df][0-9]*; }}"""


@contextmanager
def cutting(rails: Sequence[Rail], seed: int) -> Iterator[None]:
    """One at a time, so that a whole path is always left."""
    done = threading.Event()

    def cut_in_turn() -> int:
        cuts = 0
        for rail in itertools.cycle(random.Random(seed).sample(rails, len(rails))):
            if done.wait(MENDED_S):
                break
            rail.cut()
            done.wait(CUT_S)
            rail.mend()
            cuts += 1
        return cuts

    with ThreadPoolExecutor(1) as pool:
        cutter = pool.submit(cut_in_turn)
        try:
            yield
        finally:
            done.set()
            print(f"cuts: {cutter.result()}")


def run_fsx(client: Node, tree: Path, seconds: int, seed: int) -> bool:
    """The file keeps its size (-L), since the in-memory server does not truncate."""
    client.run(f"head -c 8M /dev/zero > {lustre.MOUNT}/fsx")
    job = client.start(f"""export LD_LIBRARY_PATH={tree}/lustre/utils/.libs
        exec {tree}/lustre/tests/.libs/fsx -S {seed} -P /run -p 100 -c 50 -f -F -H -z \
            -L -o {2 << 20} {lustre.MOUNT}/fsx""")
    for _ in range(seconds):
        if not job.running:
            print(f"fsx stopped:\n{job.stdout[-4000:]}{job.stderr}")
            return False
        sleep(1)
    job.interrupt()
    calls = re.search(r"testcalls = (\d+)", job.stdout)
    print(f"fsx: {calls[1] if calls else 'no'} operations in {seconds} s")
    return calls is not None


def is_unharmed(fs: lustre.FileSystem, connections: int) -> bool:
    again = fs.connections() - connections
    lines = [line for node in (fs.client, fs.server) for line in node.run("dmesg").splitlines()
             if re.search("evict|BAD .* CHECKSUM", line)]
    print(f"reconnections: {again}", *lines, sep="\n")
    return not again and not lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", default=DATA_TESTS)
    parser.add_argument("--fsx", type=int, metavar="SECONDS", help="run fsx, and not sanity.sh")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--stock", action="store_true", help="test stock LNet, and cut nothing")
    parser.add_argument("--shape", default="", help="a qdisc for the client's cables")
    parser.add_argument("--logs", type=Path, help="a folder for the output of tests that fail")
    options = parser.parse_args()
    tree = stock_tree()
    if not tree:
        parser.error("set STOCK_LUSTRE to a built Lustre tree")
    known = tests_of(tree / "lustre/tests/sanity.sh")
    if unknown := set(options.tests) - set(known):
        parser.error(f"there is no test {min(unknown)}")
    tests = [test for test in known if test in options.tests]

    nets = {"client": "tcp1 tcp1", "router": "tcp1 tcp1 tcp2 tcp2", "server": "tcp2 tcp2"}
    with open_lab("6.1") as lab:
        # The last cable is for the shells: it has no NI, and is never cut.
        client, router, server = nodes = lab.guests(configure=False, ipv6=False, **{
            name: replace(lustre.machine(f"{own} tcp9"), stock=options.stock)
            for name, own in nets.items()})
        runner = Runner(tree, nodes)
        for node in nodes:
            node.rails.pop()
        side_by_side(Node.configure, nodes)
        router.lnetctl("set routing 1")
        for node, net in (client, "tcp2"), (server, "tcp1"):
            add_route(node, net, router)
        for node in client, server:
            wait_for_routes(node, "up")
        for rail in client.rails if options.shape else []:
            client.run(f"tc qdisc replace dev {rail.interface} root {options.shape}")
        fs = lustre.FileSystem(server, client)
        connections = fs.connections()

        with cutting([] if options.stock else [rail for node in nodes for rail in node.rails],
                     options.seed):
            if options.fsx:
                passed = run_fsx(client, tree, options.fsx, options.seed)
            else:
                results = [report(verdict, options.logs)
                           for verdict in runner.run("sanity.sh", tests, SANITY_SETTINGS)]
                passed = len(results) == len(tests) and "fail" not in results
        passed = is_unharmed(fs, connections) and passed
        fs.close()
    return not passed


if __name__ == "__main__":
    sys.exit(main())
