# SPDX-License-Identifier: GPL-2.0
"""Runs tests/kunit in the debug kernel."""

import re

import pytest


@pytest.mark.debug_kernel
def test_kunit_suites_pass(lab):
    lab.guest.unload()
    lab.guest.run("modprobe lnet cpu_npartitions=2; modprobe lnet_kunit", timeout=600)
    report = lab.guest.run("cat /sys/kernel/debug/kunit/*/results")
    lab.guest.unload()
    print(report)
    assert re.search(r"^\s+ok \d+", report, re.MULTILINE)
    assert not re.findall(r"^\s*not ok .*", report, re.MULTILINE)
