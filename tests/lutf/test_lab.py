# SPDX-License-Identifier: GPL-2.0
"""The lab's own checks can fail, and its cables do what they say."""

import time

import pytest

from lab import LabError, now, sleep, takes, wait_for


@pytest.mark.clock
@pytest.mark.real_clock_too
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
    lab.guest.run("rmmod lab_leak")


@pytest.mark.clock
@pytest.mark.real_clock_too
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


def test_the_virtual_clock_runs_only_while_a_test_waits(virtual_lab):
    def uptime():
        return float(virtual_lab.guest.read("/proc/uptime").split()[0])

    job = virtual_lab.guest.start("sleep 3600")
    start, booted = now(), uptime()
    time.sleep(0.5)
    assert uptime() - booted < 0.02
    sleep(3599)
    assert uptime() - booted == pytest.approx(3599, abs=0.2) and job.running
    job.check()
    assert now() - start == pytest.approx(3600, abs=0.2)


def test_a_time_out_of_bounds_is_noticed(virtual_lab):
    for seconds in 0.9, 2.1:
        with pytest.raises(LabError, match="not 1 to 2 s"), takes(at_least=1, at_most=2):
            sleep(seconds)
    with pytest.raises(LabError, match="waited 5 s"):
        virtual_lab.guest.run("sleep 6", timeout=5)

    a, b = virtual_lab.nodes(a="tcp", b="tcp")
    b.serve()
    a.rails[0].shape("netem delay 100ms")
    with pytest.raises(LabError, match="took over 0.09 s"):
        a.start_traffic(b, "--count 1").check_prompt(0.09)
