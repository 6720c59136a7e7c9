# SPDX-License-Identifier: GPL-2.0
"""The TCP driver against a scripted peer, which has no LNet."""

from socklnd_tools import counters, start_script


def nodes(lab, *names):
    *configured, stranger = lab.nodes(**dict.fromkeys((*names, "x"), "tcp"), configure=False)
    for node in configured:
        node.configure()
    return *configured, stranger


def test_bad_greetings_are_closed_and_counted_and_delay_nobody(lab):
    lab.guest.set_parameter("lnet", "accept_timeout", 600)
    a, b, x = nodes(lab, "a", "b")
    script = start_script("strangers", x, a)
    script.wait_for_output("holding")
    b.lnetctl(f"ping {a.nid} --timeout 60")
    assert script.running

    lab.guest.set_parameter("lnet", "accept_timeout", 1)
    script.check()
    rejected = {name.removeprefix("rejected_"): count for name, count in counters(a).items()
                if name.startswith("rejected_")}
    assert rejected == {"garbage": 3, "truncated": 2, "silent": 4, "insecure": 1, "wrong_nid": 1,
                        "overflow": 0}

    lab.guest.set_parameter("lnet", "accept_timeout", 600)
    lab.guest.set_parameter("ksocklnd", "max_ungreeted", 4)
    start_script("crowd", x, a).check()
    assert counters(a)["rejected_overflow"] >= 6
    b.lnetctl(f"ping {a.nid} --timeout 60")
    assert counters(b)["dialled"] == counters(b)["connections"], "it never had to reconnect"


def test_oddities_are_served_and_errors_close_the_path(lab):
    a, x = nodes(lab, "a")
    start_script("oddities", x, a).check()
    assert counters(a)["protocol_errors"] == 0

    lab.guest.set_parameter("ksocklnd", "sock_timeout", 2)
    start_script("errors", x, a).check()
    seen = counters(a)
    assert (seen["protocol_errors"], seen["timeouts"]) == (3, 1)
