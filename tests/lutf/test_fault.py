# SPDX-License-Identifier: GPL-2.0
"""Drop and delay rules."""

import pytest

from lab import takes, wait_for

pytestmark = pytest.mark.clock


def rules(node, kind):
    return (node.lnetctl(f"fault {kind} show -v") or {}).get("fault", [])


def pings_answered(node, nid, count):
    """A mark for each ping in turn."""
    return node.run(f"for i in $(seq {count}); do lnetctl ping {nid} >/dev/null 2>&1 "
                    "&& echo -n . || echo -n x; done")


def test_a_health_error_fails_sends_on_a_schedule_that_a_seed_repeats(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    a.lnetctl("set health_sensitivity 0")
    a.lnetctl(f"fault drop add -s '*' -d {b.rails[0].subnet}@tcp -r 3 -m get -e local_error "
              "--seed 5")
    marks = pings_answered(a, b.nid, 6)
    assert (marks[:3].count("x"), marks[3:].count("x")) == (1, 1)
    rule, = rules(a, "drop")
    assert rule["fa_src"] == "<?>"
    assert (rule["fs_count"], rule["ds_dropped"], rule["fs_get"]) == (6, 2, 2)
    assert rule["health_error"] == ["local_error"]
    assert a.statistics()["local_error_count"] == 2

    a.lnetctl("fault drop reset")
    assert pings_answered(a, b.nid, 6) == marks
    assert rules(a, "drop")[0]["fs_count"] == 6

    assert a.attempt(f"lnetctl fault drop del -s '*' -d {b.nid}").status == 255
    assert a.attempt("lnetctl fault drop add -s '*' -d '*' -r 1 -p 40 -m ack").status == 255
    a.lnetctl(f"fault drop del -s '*' -d {b.rails[0].subnet}@tcp")
    assert rules(a, "drop") == []


def test_a_plain_drop_loses_what_is_received_until_its_count_is_spent(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    a.lnetctl(f"ping {b.nid}")
    b.lnetctl(f"fault drop add -s {a.nid} -d '*@tcp' -o {b.nid} -p 0 -m get --count 1")
    b.lnetctl("fault drop add -s '*' -d '*' -p 41 -r 1")
    with takes(at_least=1, at_most=1.1):
        assert a.attempt(f"lnetctl ping {b.nid} --timeout 1").status == 255
    a.lnetctl(f"ping {b.nid}")
    assert [rule["ds_dropped"] for rule in rules(b, "drop")] == [0, 1]


@pytest.mark.real_clock_too
def test_a_delay_holds_messages_until_it_ends_or_its_rule_or_interface_goes(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    b.serve()
    for node in a, b:
        node.lnetctl("fault delay add -s '*' -d '*' -r 1 -p 40 -m put -l 150ms")
    assert a.traffic(b, "--count 3")["latency_us"]["min"] >= 300_000
    rule, = rules(b, "delay")
    assert (rule["la_latency"], rule["ls_delayed"], rule["fs_put"]) == (0.15, 3, 3)
    a.start_traffic(b, "--count 1").check_prompt(0.35)

    def hold_a_message(node):
        node.lnetctl("fault delay add -s '*' -d '*' -r 1 -p 40 -m put -l 3600")
        run = a.start_traffic(b, "--count 1 --no-report")
        wait_for(lambda: rules(node, "delay")[0]["ls_delayed"])
        return run

    for node in b, a:
        run = hold_a_message(node)
        node.lnetctl("fault delay del --all")
        run.check()

    run = hold_a_message(a)
    a.lnetctl("net del --net tcp")
    assert run.result()["failed"] == 1
