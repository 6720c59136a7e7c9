# SPDX-License-Identifier: GPL-2.0
"""What a failure costs in health and resends, and how recovery gives health back.

A number in a docstring is that of the test in Lustre's sanity-lnet.sh for the same behaviour.
"""

import pytest

from lab import now, sleep, takes, wait_for
from lab.routed import join

pytestmark = pytest.mark.clock

LOCAL = ["local_interrupt", "local_dropped", "local_aborted", "local_no_route", "local_timeout"]
RETRIES = 2


def health(nis, nid):
    return nis[nid]["health stats"]["health value"]


def resends(node):
    counters = node.statistics()
    return [counters[name] for name in ("resend_count", "failed_resends", "successful_resends")]


def recovering(node, which):
    """The NIDs in the local or the peer recovery queue."""
    shown = node.lnetctl(f"debug recovery --{which}") or {}
    return [nid for queue in shown.values() for nid in (queue or {}).values()]


def cost_of(node, target, status):
    """Whether a ping that fails so hurts this node and its peer; the resends, and those in vain."""
    job = node.attempt("lnetctl", f"""fault drop add -s * -d * -m get -r 1 -e {status}
        stats reset
        ping {target}
        net show -v 2
        peer show -v 2
        stats show
        fault drop del --all
        net set --all --health 1000
        peer set --all --health 1000""")
    assert job.status == 255 and not job.stderr
    shown = job.yaml()
    local = [ni for net in shown["net"][1:] for ni in net["local NI(s)"]]
    remote = [ni for peer in shown["peer"] if peer["primary nid"] == target
              for ni in peer["peer ni"]]
    hurt = [any(ni["health stats"]["health value"] < 1000 for ni in nis) for nis in (local, remote)]
    return *hurt, shown["statistics"]["resend_count"], shown["statistics"]["failed_resends"]


@pytest.mark.parametrize("rails", ["tcp", "tcp tcp1"])
def test_each_kind_of_failure_has_its_cost(lab, rails):
    """204 to 207, 209"""
    a, b = lab.nodes(a=rails, b=rails)
    a.lnetctl(f"discover {b.nid}")
    several = len(a.rails) > 1
    resent = (RETRIES, 1) if several else (0, 0)
    expected = {**{status: (True, False, *resent) for status in LOCAL},
                "local_error": (True, False, 0, 0),
                "remote_dropped": (False, several, *resent),
                "remote_error": (False, several, 0, 0),
                "remote_timeout": (False, several, 0, 0),
                "network_timeout": (True, several, 0, 0)}
    assert {status: cost_of(a, b.nid, status) for status in expected} == expected


@pytest.mark.real_clock_too
def test_a_resend_mends_a_passing_failure(lab):
    """233, 252"""
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    a.lnetctl(f"discover {b.nid}")
    for done, status in enumerate(["local_timeout", "remote_dropped"], start=1):
        a.run("lnetctl", f"""net set --all --health 1000
            fault drop add -s * -d * -m get -e {status} --count 1
            ping --source {a.nid} {b.nid}
            fault drop del --all""")
        assert resends(a) == [done, 0, done]

    b.lnetctl("lnet unconfigure")
    assert a.attempt(f"lnetctl ping --timeout 3000 {b.nid}").status == 255


def test_an_ni_without_health_is_down_for_its_peers_too(lab):
    """214, 234 to 236, 303, 501, 502"""
    a, router = lab.nodes(a="tcp tcp1", router="tcp tcp1")
    router.run("lnetctl", "set routing 1\nset health_sensitivity 0")
    a.run("lnetctl", f"route add --net tcp2 --gateway {router.nid}\ndiscover {router.nid}")

    def has_status(*expected):
        wait_for(lambda: [ni["status"] for ni in a.local_nis(0).values()] == ["up", *expected])
        wait_for(lambda: [router.peer_nis(0).get(nid, {}).get("state") for nid in a.nids] ==
                 list(expected))

    has_status("up", "up")
    a.run("lnetctl", f"""fault drop add -s {a.nids[1]} -d * -r 1 -e local_timeout
        net set --nid {a.nids[1]} --health 100""")
    has_status("up", "down")
    assert health(a.local_nis(), a.nids[1]) == 0
    a.run("lnetctl", f"fault drop del --all\nnet set --nid {a.nids[1]} --health 900")
    has_status("up", "up")

    router.run("lnetctl", f"peer set --all --health 500\npeer set --nid {a.nid} --health 7")
    assert [health(router.peer_nis(), nid) for nid in a.nids] == [7, 500]


def test_a_pulled_cable_lowers_health_at_the_peer(lab):
    """214, 303"""
    a, b = lab.nodes(a="tcp tcp1", b="tcp")
    a.lnetctl(f"discover {b.nid}")
    wait_for(lambda: b.peers() == {a.nid: a.nids})
    a.rails[1].set_carrier(False)
    with takes(at_most=2):
        wait_for(lambda: health(b.peer_nis(), a.nids[1]) < 1000)
    assert [ni["status"] for ni in a.local_nis(0).values()] == ["up", "up", "down"]


@pytest.mark.real_clock_too
def test_recovery_queues_fill_and_empty(lab):
    """210, 211, 216. tests/kunit/recovery.c has the schedule."""
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    a.run("lnetctl", f"""discover {b.nid} {a.nid}
        ping --source {a.nid} {b.nid} {a.nid}
        set max_recovery_ping_interval 2
        fault drop add -s * -d {a.nid} -r 1 -e network_timeout""")
    assert a.attempt(f"lnetctl ping --source {a.nid} {a.nid}").status == 255
    wait_for(lambda: a.local_nis()[a.nid]["health stats"]["ping_count"] >= 2)
    assert (recovering(a, "local"), recovering(a, "peer")) == ([a.nid], [])

    a.run("lnetctl", f"""fault drop add -s * -d {b.nid} -r 1 -e remote_error
        fault drop del -s * -d {a.nid}
        peer set --nid {b.nid} --health 0""")
    wait_for(lambda: a.peer_nis()[b.nid]["health stats"]["ping_count"] >= 2)
    assert recovering(a, "peer") == [b.nid]
    a.lnetctl("fault drop del --all")
    with takes(at_most=5):
        wait_for(lambda: not recovering(a, "local") and not recovering(a, "peer"))
    assert health(a.local_nis(), a.nid) == health(a.peer_nis(), b.nid) == 1000


def test_an_idle_peers_dead_ni_is_pinged_ever_more_rarely(virtual_lab):
    a, b = virtual_lab.nodes(a="tcp tcp1", b="tcp tcp1")
    a.run("lnetctl", f"""discover {b.nid}
        ping --source {a.nids[1]} {b.nids[1]}
        set max_recovery_ping_interval 64
        fault drop add -s * -d {b.nids[1]} -r 1 -e remote_error
        peer set --nid {b.nids[1]} --health 0""")
    start = now()

    def pings_after(seconds):
        sleep(start + seconds - now())
        return a.lnetctl("fault drop show")["fault"][0]["ds_dropped"]

    early, settled = pings_after(20), pings_after(200)
    assert 4 <= early <= 5, "1, 2, 4 and 8 s apart"
    assert 9 <= pings_after(200 + 10 * 64) - settled <= 11


def test_a_local_ni_recovers_by_any_nid_of_its_node(lab):
    """218"""
    node, = lab.nodes(node="tcp tcp")
    node.run("lnetctl", f"""fault drop add -s {node.nid} -d {node.nid} -r 1 -e local_error
        net set --nid {node.nid} --health 900""")
    with takes(at_most=5):
        wait_for(lambda: health(node.local_nis(), node.nid) == 1000)


def test_ping_keeps_to_a_named_source_and_else_takes_turns(lab):
    """215"""
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    a.lnetctl(f"peer add --prim_nid {b.nid} --nid {b.nids[1]}")

    def gets_by_rail(options):
        a.run("lnetctl", "stats reset\n" + f"ping {options}\n" * 6)
        nis = a.local_nis()
        return [nis[nid]["sent_stats"]["get"] for nid in a.nids]

    assert min(gets_by_rail(b.nid)) >= 2
    assert gets_by_rail(f"--source {a.nids[1]} {b.nids[1]}") == [0, 6]
    assert a.attempt(f"lnetctl ping --source {a.nids[1]} {b.nid}").status == 255


@pytest.mark.real_clock_too
def test_discovery_and_announcements_that_cross_failures_end(lab):
    """212, 500"""
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    a.run("lnetctl", f"""discover {b.nid} {a.nid}
        fault delay add -s * -d * -r 1 -m get -m put -l 3600
        fault drop add -s * -d * -r 1 -e local_error""")
    doomed = a.start(f"lnetctl discover --force {b.nid}")
    wait_for(lambda: a.lnetctl("fault delay show")["fault"][0]["ls_delayed"])
    a.rails[1].set_carrier(False)
    a.rails[1].set_carrier(True)
    b.lnetctl("net del --net tcp1")
    a.lnetctl("fault delay del --all")
    assert doomed.wait().status == 255

    a.run("lnetctl", f"fault drop del --all\ndiscover --force {b.nid}")
    assert a.peers()[b.nid] == [b.nid]


@pytest.mark.real_clock_too
def test_only_its_sender_drops_a_message_that_queued_past_its_deadline(lab):
    """253, 254, 256"""
    client, router, server = lab.nodes(client="tcp", router="tcp tcp1", server="tcp1")
    router.run("lnetctl", """net del --net tcp1
        net add --net tcp1 --if eth1 --peer-credits 1 --skip-mr-route-setup""")
    join(client, [router], server)
    server.serve("--buffers 4")
    one = "--count 1 --no-report"
    client.lnetctl("set retry_count 0")
    client.traffic(server, one)

    router.lnetctl("fault delay add -s * -d * -m put -p 40 -l 3600 --count 1")
    holder = router.start_traffic(server, one)
    wait_for(lambda: router.lnetctl("fault delay show")["fault"][0]["ls_delayed"])
    router.run("lnetctl", "set retry_count 0\nnet set --net tcp1 --lnd-timeout 1")
    own, forwarded = router.start_traffic(server, one), client.start_traffic(server, one)
    wait_for(lambda: router.peer_nis(1)[server.nid]["available_tx_credits"] <= -2)
    sleep(2.5)  # The deadline is 2 s, and nothing shows that it has passed.
    router.run("lnetctl", "net set --net tcp1 --lnd-timeout 50\nfault delay del --all")
    holder.result()
    assert own.result()["failed"] == 1
    forwarded.check()
