# SPDX-License-Identifier: GPL-2.0
"""The lab's own checks can fail, and its cables do what they say."""

import pytest

from lab import LabError, wait_for


def test_a_kernel_warning_is_noticed(lab):
    lab.guest.write("/dev/kmsg", "<4>WARNING: raised by the lab's own test\n")
    wait_for(lambda: "own test" in lab.guest.console())
    with pytest.raises(LabError, match="own test"):
        lab.guest.check_console()


@pytest.mark.debug_kernel
def test_a_leak_is_noticed(lab):
    lab.guest.run("modprobe lab_leak")
    with pytest.raises(LabError, match="unreferenced object.*size 2048"):
        lab.guest.check_leaks()


def test_cuts_stop_packets_until_mended(lab):
    a, b = lab.nodes(a="tcp", b="tcp", configure=False)
    rail = a.rails[0]

    def b_answers():
        knock = f"exec 3<>/dev/tcp/{b.rails[0].address}/9"
        return "refused" in a.attempt(["timeout", "2", "bash", "-c", knock]).stderr

    for cut in rail.cut, rail.cut_inbound, rail.cut_outbound:
        wait_for(b_answers)
        cut()
        assert not b_answers()
        rail.mend()
    wait_for(b_answers)
    rail.set_carrier(False)
    assert "NO-CARRIER" in a.run("ip link show eth0")
