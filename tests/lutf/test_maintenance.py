# SPDX-License-Identifier: GPL-2.0
"""Timing each path, and changes that say what they cost or can be taken back."""

from lab import sleep
from lab.routed import join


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
