# SPDX-License-Identifier: GPL-2.0
"""The RDMA driver on a bond of two interfaces, each with its own RDMA device."""

import re
from functools import partial

from lab import Machine, wait_for


def test_an_ni_follows_its_bond_to_the_other_rdma_device(lab):
    """Soft-RoCE takes no packet that has come through a bond, so only the listener is seen."""
    node, = lab.guests(bonded=Machine("o2ib o2ib1", kernel="6.1"), configure=False)
    node.run("modprobe bonding max_bonds=0")
    node.ip(["link add bond0 type bond mode active-backup miimon 100",
             *(command for name in ("eth0", "eth1") for command in
               (f"link set {name} down", f"address flush {name}", f"link set {name} master bond0")),
             "link set bond0 up", "address add 198.18.9.1/24 dev bond0"])
    node.lnetctl("lnet configure")
    wait_for(lambda: node.attempt("lnetctl net add --net o2ib --if bond0").status == 0)

    def listens_on(name):
        return re.search(rf"rxe_{name}/.* LISTEN ", node.run("rdma resource show cm_id"))

    for name in "eth0", "eth1", "eth0":
        node.ip([f"link set bond0 type bond active_slave {name}"])
        wait_for(partial(listens_on, name))
        wait_for(lambda: node.local_nis()["198.18.9.1@o2ib"]["status"] == "up")
