# SPDX-License-Identifier: GPL-2.0
"""Lustre's libcfs, lctl and lst on our modules, with stock LNet at the far end."""

import re

import pytest

from lab import Machine
from lab.image import stock_series
from lab.image import stock_tree

pytestmark = pytest.mark.stock

DEBUGFS = "/sys/kernel/debug/lnet"


def test_lctl_and_lst_work_beside_stock(lab):
    ours, stock = lab.guests(ours=Machine("tcp tcp1", lustre=True),
                             stock=Machine("tcp", stock=True))

    assert ours.run("lctl list_nids").split() == ours.nids
    assert ours.run("lctl list_nids all").split() == ["0@lo", *ours.nids]
    # The lctl of 2.15 lists every net's.
    if stock_series() != "2.15":
        assert ours.run("lctl --net tcp1 list_nids").split() == ours.nids[1:]
    assert ours.run(f"lctl ping {stock.nid} 60") == stock.run(f"lctl ping {stock.nid} 60")
    unreachable = ours.attempt("lctl ping 1.2.3.4@tcp9")
    assert unreachable.status and "failed to ping" in unreachable.stdout + unreachable.stderr

    ours.lnetctl(f"route add --net tcp5 --gateway {stock.nid}")
    assert ours.run(f"lctl which_nid 1.2.3.4@tcp9 1.2.3.4@tcp5 {stock.nid}").strip() == stock.nid
    assert ours.run("lctl which_nid 1.2.3.4@tcp9 1.2.3.4@tcp5").strip() == "1.2.3.4@tcp5"
    assert "No reachable NID" in ours.attempt("lctl which_nid 1.2.3.4@tcp9").stderr
    ours.lnetctl(f"route del --net tcp5 --gateway {stock.nid}")

    for node in ours, stock:
        node.run("modprobe lnet_selftest")
    assert ours.attempt("lctl network down").status
    # The bulk test of 2.15 draws the kernel's warning of an overlong memcpy(), on any LNet.
    bulk = "" if stock_series() == "2.15" else \
        "'brw read check=full size=1M' 'brw write check=full size=1M'"
    for console, other in (ours, stock), (stock, ours):
        report = console.run(f"""export LST_SESSION=1
            lst new_session --timeout 600 check
            lst add_group near {console.nid}; lst add_group far {other.nid}
            lst ping --group far
            lst add_batch all
            for test in ping {bulk}; do
                lst add_test --batch all --from near --to far $test
            done
            lst run all; lst stat --delay 2 --count 1 far; lst stop all
            lst show_error near far; lst end_session""", timeout=600)
        assert re.search(rf"{other.nid}: Active", report), report
        assert report.count("Total 0 error nodes") == 2, report
    assert not bulk or min(ours.sent()[0], ours.received()[0]) > 2 << 20
    ours.run("rmmod lnet_selftest")

    assert "ready to unload" in ours.run("lctl network down")
    assert ours.attempt("lctl list_nids").status
    ours.run("lctl network up")
    assert ours.run("lctl list_nids").split() == ours.nids[:1]


def test_libcfs_and_lnet_load_in_either_order(lab):
    node, = lab.guests(node=Machine(lustre=True, cpus=2), configure=False)
    lnet = node.run("modinfo -n lnet").strip()

    def files():
        return {"fail_loc", "nis"} & set(node.run(f"ls {DEBUGFS}").split())

    node.guest.unload()
    if "libcfs" in node.run("modinfo -F depends lnet"):
        pytest.skip("under this release, lnet needs libcfs")
    node.run(f"insmod {lnet}")
    assert files() == {"nis"}
    node.run("modprobe libcfs")
    assert files() == {"fail_loc", "nis"}
    assert "lnet" in node.attempt("rmmod libcfs").stderr
    node.run("rmmod lnet libcfs")

    node.run("modprobe libcfs cpu_npartitions=2; modprobe lnet")
    assert files() == {"fail_loc", "nis"}
    assert node.read(f"{DEBUGFS}/cpu_partition_table") == "0\t: 0\n1\t: 1\n"
    node.run("rmmod lnet")
    assert files() == {"fail_loc"}


def test_lustre_rmmod_unloads_lnet(lab):
    node, = lab.guests(node=Machine("tcp", lustre=True))
    node.run("modprobe lustre")
    assert {"lnet", "ksocklnd", "libcfs"} <= set(node.guest.loaded())
    node.run(f"bash {stock_tree()}/lustre/scripts/lustre_rmmod")
    assert not node.guest.loaded()
