# SPDX-License-Identifier: GPL-2.0
"""Lustre's lctl gets the answers from our modules that it gets from stock's."""

import re

import pytest

from lab import Machine, wait_for

pytestmark = pytest.mark.stock

# Each is run on both nodes. PEER is the other one, and SELF is this one.
SCRIPT = """
show_route
--net tcp5 add_route PEER
--net tcp5 add_route PEER
--net tcp6 add_route PEER 2 5
--net tcp add_route PEER
--net tcp7 add_route 10.9.9.9@tcp8
--net tcp5 del_route PEER
--net tcp9 del_route PEER
--net tcp set_route PEER up
route_list
--net tcp6 del_route PEER
show_route
net_drop_list
net_drop_add -s 10.1.1.1@tcp -d *@tcp -r 3 -p 4 -m PUT
net_drop_list
net_drop_reset
net_drop_del -s 10.1.1.1@tcp -d *@tcp
net_drop_del -s 10.1.1.1@tcp -d *@tcp
net_drop_add -s 10.1.1.2@tcp -d SELF -i 5 -n -e remote_dropped
net_drop_list
net_drop_del -a
net_drop_list
net_delay_add -s 10.1.1.1@tcp -d * -r 2 -l 3
net_delay_list
net_delay_reset
net_delay_del -a
net_delay_list
--net tcp3 conn_list
--net tcp3 peer_list
--net tcp disconnect 10.1.1.1@tcp
--net tcp del_peer 10.1.1.1@tcp
--net tcp push 10.1.1.1@tcp
--net tcp push PEER
--net tcp add_interface 10.1.1.1
--net tcp del_interface 10.1.1.1
mynid SELF
mynid 10.1.1.1@tcp
fail 10.1.1.1@tcp 2
fail 10.1.1.1@tcp 0
which_nid 10.1.1.1@tcp9 SELF
ping PEER
network down
list_nids
show_route
--net tcp conn_list
"""
# We give a route that nobody has checked yet as up.
VARIES = re.compile(r" (up|down) pri")


def answers(node, other):
    said = {}
    for number, line in enumerate(SCRIPT.strip().splitlines()):
        command = line.replace("PEER", other.nid).replace("SELF", node.nid)
        result = node.attempt(["lctl", *command.split()])
        text = (result.stdout + result.stderr).replace(other.nid, "PEER").replace(node.nid, "SELF")
        said[number, line] = result.status, " ".join(VARIES.sub(" pri", text).split())
    return said


def test_lctl_is_answered_as_stock_answers_it(lab):
    ours, stock, far = lab.guests(ours=Machine("tcp", lustre=True),
                                  stock=Machine("tcp", stock=True), far=Machine("tcp", stock=True))
    for node in ours, stock:
        node.lnetctl(f"ping {far.nid}")
    got, wanted = answers(ours, far), answers(stock, far)
    differences = [f"{key}\n  ours:  {got[key]}\n  stock: {wanted[key]}"
                   for key in wanted if got[key] != wanted[key]]
    assert not differences, "\n".join(differences)


def test_what_lctl_changes_takes_effect(lab):
    node, far = lab.guests(node=Machine("tcp", lustre=True), far="tcp tcp5")

    def reaches():
        return not node.attempt(f"lnetctl ping --timeout 5 {far.nid}").status

    def connections():
        return node.run("lctl --net tcp conn_list").count(f"12345-{far.nid}")

    wait_for(reaches)
    sockets = f"ss -Htn state established dst {far.rails[0].address}"
    wait_for(lambda: connections() == len(node.run(sockets).splitlines()) > 0)
    assert node.run(f"lctl which_nid 10.1.1.1@tcp9 {far.nid}").strip() == far.nid
    assert node.run("lctl --net tcp peer_list").count(f"12345-{far.nid}") == 1
    assert f"({node.rails[0].address}/255.255." in node.run("lctl --net tcp interface_list")
    before = set(node.run(sockets).split())
    node.run(f"lctl --net tcp disconnect {far.nid}")
    wait_for(lambda: set(node.run(sockets).split()) != before, "its connections to close")
    wait_for(reaches)

    for spoil, mend in ((f"fail {far.nid}", f"fail {far.nid} 0"),
                        (f"net_drop_add -s {far.nid} -d '*@tcp' -r 1", "net_drop_del -a")):
        node.run(f"lctl {spoil}")
        assert not reaches()
        node.run(f"lctl {mend}")
        wait_for(reaches)

    node.run(f"lctl --net tcp5 add_route {far.nid}")
    assert f"gateway: {far.nid}" in node.run("lnetctl route show")
    wait_for(lambda: " down " in node.run("lctl show_route"), "a node that does not route to show")
    far.lnetctl("set routing 1")
    wait_for(lambda: " up " in node.run("lctl show_route"), timeout=120)


def test_lctl_lists_and_closes_rdma_connections(lab):
    node, far = lab.guests(node=Machine("o2ib", lustre=True), far=Machine("o2ib", stock=True))
    node.run(f"lctl ping {far.nid} 60")
    assert re.search(rf"{far.nid} mtu [1-9]", node.run("lctl --net o2ib conn_list"))
    assert far.nid in node.run("lctl --net o2ib peer_list")
    far.rails[0].cut()
    node.run(f"lctl --net o2ib disconnect {far.nid}")
    wait_for(lambda: "no connections" in node.run("lctl --net o2ib conn_list"))
