# SPDX-License-Identifier: GPL-2.0
"""Timing and measuring each path, and changes that say what they cost, wait or are taken back."""

import pytest

from lab import sleep, wait_for
from lab.manual import FOLDER, Reader
from lab.routed import join, join_in_series


def paths(job):
    return {(row.get("from"), row.get("via"), row["to"]): row for row in job.yaml()["ping"]}


def test_ping_times_every_path_and_shows_the_bad_ones(virtual_lab):
    c, r1, r2, s = virtual_lab.nodes(c="tcp1", r1="tcp1 tcp2", r2="tcp1 tcp2", s="tcp2 tcp2")
    join(c, [r1, r2], s)
    r2.rails[1].shape("netem delay 50ms")
    rows = paths(c.start(f"lnetctl ping --all-paths --size 9000 {s.nid}").check())
    assert set(rows) == {(c.nid, router.nid, nid) for router in (r1, r2) for nid in s.nids}
    for (_, via, _), row in rows.items():
        assert row["answered"] == 3 and (row["least ms"] >= 50) == (via == r2.nid), rows

    assert list(paths(c.attempt(f"lnetctl ping --via {r2.nid} {s.nids[1]}"))) == [
        (c.nid, r2.nid, s.nids[1])]
    assert paths(c.attempt(f"lnetctl ping -c 5 {s.nid}"))[None, None, s.nid]["answered"] == 5
    assert "no path leads" in c.attempt(f"lnetctl ping --via {s.nid} {s.nid}").stderr
    assert c.attempt(f"lnetctl ping --size 9217 {s.nid}").status == 234

    s.rails[1].cut()
    for _ in range(2):
        job = c.attempt(f"lnetctl ping --all-paths --timeout 2 {s.nid}")
        assert job.status == 255
        for (_, _, to), row in paths(job).items():
            assert row["answered"] == (3 if to == s.nid else 0), job.stdout


def test_a_size_finds_a_port_that_swallows_packets(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp", b="tcp", link="gso_max_segs 1")
    virtual_lab.guest.ip([f"link set {b.rails[0].port} mtu 1000"])
    assert a.attempt(f"lnetctl ping --size 500 {b.nid}").status == 0
    assert a.attempt(f"lnetctl ping --size 1400 --count 1 {b.nid}").status == 255


def test_a_change_stays_only_if_it_is_confirmed(virtual_lab):
    a, = virtual_lab.nodes(a="tcp tcp1")
    a.lnetctl("route add --net tcp7 --gateway 198.18.0.99@tcp")
    before = a.run("lnetctl export --backup")
    a.write("/run/old", before)
    a.write("/run/new", """{net: [{net type: tcp, local NI(s): [interfaces: {0: eth0}]}],
        global: {recovery_limit: 77}, udsp: [{src: tcp, action: {priority: 1}}]}""")

    def differs(file):
        return a.attempt(f"lnetctl apply --dry-run --exit-code /run/{file}").status

    assert (differs("old"), differs("new")) == (0, 2)
    for ending in ("echo no | {}", "{} </dev/null", "sleep 8 | {}",
                   "sleep 3 | timeout --preserve-status --signal HUP 2 {}"):
        job = a.start(ending.format("lnetctl apply --confirm 5 /run/new"))
        if "sleep" in ending:
            sleep(1)
            assert differs("new") == 0
        job.wait()
        assert job.status == 234 and "have been taken back" in job.stderr, ending
        assert differs("old") == 0, ending

    a.run("echo yes | lnetctl apply --confirm 5 /run/new")
    assert (differs("old"), differs("new")) == (2, 0)


def test_deleting_a_net_names_the_routes_that_go(virtual_lab):
    a, = virtual_lab.nodes(a="tcp tcp")
    a.lnetctl("route add --net tcp7 --gateway 198.18.0.99@tcp")
    assert a.start("lnetctl net del --net tcp --if eth1").check().stderr == ""
    assert "tcp7 through 198.18.0.99@tcp" in a.start("lnetctl net del --net tcp").check().stderr
    assert virtual_lab.guest.read("/sys/module/lnet/version").strip() in a.run("lnetctl --version")


def hops(rows):
    return [(row["hop"], row["nid"], row.get("answered")) for row in rows]


def test_trace_follows_a_chain_of_routers_out_and_back(virtual_lab):
    c, near, far, s = virtual_lab.nodes(c="tcp1", near="tcp1 tcp2", far="tcp2 tcp3", s="tcp3")
    join_in_series(c, near, far, s)
    far.rails[0].shape("netem delay 20ms")
    sleep(5)
    trace, = c.lnetctl(f"trace {s.nid}")["trace"]
    assert hops(trace["out"]) == [(1, near.nid, 3), (2, far.nid, 3), (3, s.nid, 3)]
    assert hops(trace["back"]) == [(1, far.nids[1], 3), (2, near.nids[1], 3), (3, c.nid, None)]
    assert [row["least ms"] >= 20 for row in trace["out"]] == [False, True, True]

    s.rails[0].cut()
    job = c.attempt(f"lnetctl trace --count 1 {s.nid}")
    assert (job.status, job.yaml()["trace"][0]["stops"]) == (255, f"after {far.nid}")


def test_the_matrix_marks_the_paths_of_bad_rails(virtual_lab):
    nodes = virtual_lab.nodes(a="tcp", b="tcp tcp", c="tcp", d="tcp")
    a, b, c, d = nodes
    for rail in (rail for node in nodes for rail in node.rails):
        rail.shape(f"netem rate {5 if rail is b.rails[1] else 50}mbit")
    Reader({node.name: node for node in nodes})
    everyone = ",".join(node.nid for node in nodes)
    command = (f"lnetctl --json traffic matrix --shell {FOLDER}/bin/ssh --size 32k --duration 0.2 "
               f"--from {everyone} --to {everyone}")

    def outliers():
        job = a.attempt(command, timeout=300)
        assert job.status == 1, job
        cells = job.yaml()["matrix"]
        return len(cells), {(cell["from"], cell["to"]) for cell in cells if cell["outlier"]}

    count, marked = outliers()
    assert count == 18 and marked >= {(b.nids[1], node.nid) for node in (a, c, d)}
    assert all(b.nids[1] in pair for pair in marked)
    d.rails[0].cut()
    count, marked = outliers()
    assert marked >= {(a.nid, d.nid), (d.nid, c.nid)}
    assert all(b.nids[1] in pair or d.nid in pair for pair in marked)


LATE = """net: [{net type: tcp, local NI(s): [interfaces: {0: eth0}]},
      {net type: tcp1, local NI(s): [interfaces: {0: eth1}]}]
route: [{net: tcp7, gateway: 198.18.0.99@tcp}, {net: tcp7, gateway: 198.18.1.99@tcp1}]
"""


@pytest.mark.parametrize("command", ["import", "apply"])
@pytest.mark.parametrize("late", [0, 1])
def test_an_interface_comes_up_when_it_appears(virtual_lab, command, late):
    a, = virtual_lab.nodes(a="tcp tcp1", configure=False)
    a.lnetctl("lnet configure --private")
    a.write("/run/late.conf", LATE)
    with a.rails[late].device_deleted():
        assert "put off" in a.start(f"lnetctl {command} --late /run/late.conf").check().stderr
        sleep(30)
        assert list(a.local_nis()) == ["0@lo", *a.nids[:late]]
    sleep(2)
    assert list(a.local_nis()) == ["0@lo", *a.nids]
    assert a.attempt("lnetctl apply --dry-run --exit-code /run/late.conf").status == 0
    wait_for(lambda: not virtual_lab.guest.run("ip netns pids a"), "the waiting to end")


def test_another_primary_nid_than_the_files_is_drift(virtual_lab):
    a, = virtual_lab.nodes(a="tcp tcp1")
    a.write("/run/late.conf", LATE)
    a.run("lnetctl", "net del --net tcp\nimport /run/late.conf")
    job = a.attempt("lnetctl apply --dry-run --exit-code /run/late.conf")
    assert job.status == 2 and f"the primary NID is {a.nids[1]}" in job.stderr
