# SPDX-License-Identifier: GPL-2.0
"""A minute of `make soak`."""

from lab.soak import Soak


def test_a_minute_of_trouble_loses_nothing(lab):
    assert Soak(lab, seed=1).run(seconds=60) > 0
