# SPDX-License-Identifier: GPL-2.0
"""Random netlink requests: the kernel survives root's, and nobody else's change the host."""

import json
import os
from pathlib import Path

import pytest

NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
USERS = {"an ordinary user": NOBODY,
         "root in a user namespace": f"{NOBODY} unshare --map-root-user",
         "root in a container": f"{NOBODY} unshare --map-root-user --net"}


def generate(node, arguments, prefix=""):
    """The checkout may be closed to other users, so the scripts are copied."""
    for name in "netlink_generator.py", "ctl_client.py":
        node.write(f"/run/{name}", Path(__file__).with_name(name).read_text())
    return json.loads(node.run(f"{prefix} /usr/bin/python3 -BES /run/netlink_generator.py "
                               f"{arguments}", timeout=900))


@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("NETLINK_SEEDS", 1))))
def test_random_requests_leave_a_working_node(lab, seed):
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    outcomes = generate(a, f"{seed} 1500 private")
    assert outcomes["changes made"] > 300 and outcomes["refused"] > 300
    assert not outcomes["kernel addresses"]

    a.lnetctl("export")
    a.lnetctl("lnet unconfigure")
    a.configure()
    b.serve("--buffers 1")
    a.traffic(b, "--count 10")


def test_the_unprivileged_change_nothing_and_see_no_kernel_address(lab):
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1", configure=False)
    lab.guest.set_parameter("lnet", "container_instances", 1)
    a.configure(private=False)
    b.configure()
    a.run("lnetctl", f"""discover {b.nid}
        route add --net tcp5 --gateway {b.nid}
        udsp add --src tcp1 --priority 1""")
    before = a.run("lnetctl export --backup")

    for seed, (user, prefix) in enumerate(USERS.items()):
        outcomes = generate(a, f"{seed} 300", prefix)
        assert outcomes["changes made"] == 0 and not outcomes["kernel addresses"], user
        assert outcomes["answered"] > 10 and outcomes["forbidden"] > 100, user
        for file in ("/sys/module/lnet/parameters/lnet_numa_range", "/dev/lnet",
                     "/sys/module/ksocklnd/parameters/keepalive", "/sys/kernel/debug/lnet/stats"):
            assert "denied" in a.attempt(f"{prefix} tee {file}", "7").stderr, (user, file)
    assert a.run("lnetctl export --backup") == before
