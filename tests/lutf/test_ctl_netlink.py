# SPDX-License-Identifier: GPL-2.0
"""The netlink family, for a client other than lnetctl."""

import json
from errno import EAGAIN, EINVAL
from pathlib import Path


def test_bad_requests_are_refused_and_a_raced_dump_is_flagged(lab):
    a, = lab.nodes(a="tcp")
    client = Path(__file__).with_name("ctl_client.py").read_text()
    assert json.loads(a.run("/usr/bin/python3 -IS -", client)) == {
        "malformed": [EINVAL] * 5,
        "not steps": [EINVAL] * 4,
        "bad step": [0, EINVAL],
        "miscounted": [0, EINVAL],
        "stale": [0, EAGAIN],
        "not ours": [0, EINVAL],
        "after refusals": [0, False],
        "commit": 0,
        "quiet dump": [600, False],
        "raced dump": [601, True]}
