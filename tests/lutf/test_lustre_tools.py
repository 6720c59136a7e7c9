# SPDX-License-Identifier: GPL-2.0
"""Lustre's libcfs beside our modules."""

import pytest

from lab import Machine

pytestmark = pytest.mark.stock

DEBUGFS = "/sys/kernel/debug/lnet"


def test_libcfs_and_lnet_load_in_either_order(lab):
    node, = lab.guests(node=Machine(lustre=True, cpus=2), configure=False)
    lnet = node.run("modinfo -n lnet").strip()

    def files():
        return {"fail_loc", "nis"} & set(node.run(f"ls {DEBUGFS}").split())

    node.guest.unload()
    node.run(f"insmod {lnet}")
    assert files() == {"nis"}
    node.run("modprobe libcfs")
    assert files() == {"fail_loc", "nis"}
    node.run("rmmod libcfs")
    assert files() == {"nis"}
    node.run("rmmod lnet")

    node.run("modprobe libcfs cpu_npartitions=2; modprobe lnet")
    assert files() == {"fail_loc", "nis"}
    assert node.read(f"{DEBUGFS}/cpu_partition_table") == "0\t: 0\n1\t: 1\n"
    node.run("rmmod lnet")
    assert files() == {"fail_loc"}
