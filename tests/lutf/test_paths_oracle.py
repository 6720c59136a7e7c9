# SPDX-License-Identifier: GPL-2.0
"""The generator of topologies and faults, its oracle and its judge."""

from collections import Counter
from itertools import combinations

import pytest

from lab import wait_for
from lab.paths.case import BREAKS, DEGRADES, STOPS, Case, Fault
from lab.paths.fabric import Fabric
from lab.paths.generate import generate
from lab.paths.judge import Observed, Outcome, complaints, mbit
from lab.paths.oracle import avoiding, capacity, sound_paths, whole_paths, working_paths
from lab.paths.plan import SHARE_OF_CAPACITY, plan_for
from lab.paths.trial import Trial

TWO_NETS = "nodes: {c: tcp1 tcp2, s: tcp1 tcp2}\n"
TWO_SWITCHES = "nodes: {c: tcp1/a tcp1/b, s: tcp1/a tcp1/b}\ntrunks: [tcp1/a tcp1/b]\n"
TWO_ROUTERS = """nodes: {c: tcp1, r1: tcp1 tcp2, r2: tcp1 tcp2, s: tcp2}
speeds: {c-0: 99, s-0: 99}
"""
PLANES = """nodes: {c: tcp1 tcp2, r1: tcp1 tcp3, r2: tcp2 tcp4, s: tcp3 tcp4}
routes: [c tcp3 r1 tcp1, c tcp4 r2 tcp2, s tcp1 r1 tcp3, s tcp2 r2 tcp4]
"""
BACKUP = """nodes: {c: tcp1 tcp2, r1: tcp2 tcp3, s: tcp1 tcp3}
routes: [c tcp3 r1 tcp2, s tcp2 r1 tcp3]
speeds: {c-0: 4}
"""
FORK = """nodes: {c: tcp1, r1: tcp1 tcp2, r2: tcp2 tcp3, r3: tcp2 tcp3, s: tcp3}
routes: [c tcp3 r1 tcp1, r1 tcp3 r2 tcp2, r1 tcp3 r3 tcp2,
         s tcp1 r2 tcp3, s tcp1 r3 tcp3, r2 tcp1 r1 tcp2, r3 tcp1 r1 tcp2]
mbit: 99
speeds: {r2-1: 10, r3-1: 2}
"""


@pytest.mark.parametrize("text, working, carried", [
    (TWO_NETS, 2, 16),
    (TWO_NETS + "speeds: {s-1: 2}", 2, 10),
    (TWO_NETS + "faults: [deaf c-0 0]", 1, 8),
    (TWO_NETS + "faults: [slow c-0 0]", 2, 8),
    (TWO_NETS + "faults: [loss c-0 0, mtu s-1 0]", 1, 0),
    (TWO_NETS + "faults: [cut c-0 0, cut s-1 0]", 0, 0),
    (TWO_SWITCHES + "faults: [cut trunk0 0]", 2, 16),
    (TWO_SWITCHES + "faults: [cut c-0 0, cut s-1 0]\nspeeds: {trunk0: 3}", 1, 3),
    (TWO_SWITCHES + "faults: [cut c-0 0, cut s-1 0, cut trunk0 0]", 0, 0),
    (TWO_SWITCHES + "speeds: {c-0: 2, s-1: 2, trunk0: 1}", 4, 5),
    ("nodes: {c: tcp1/a, s: tcp1/b}", 0, 0),
    (TWO_ROUTERS + "routes: [c tcp2 r1 tcp1, c tcp2 r2 tcp1, s tcp1 r1 tcp2, s tcp1 r2 tcp2]",
     2, 16),
    (TWO_ROUTERS + "routes: [c tcp2 r1 tcp1, s tcp1 r1 tcp2]", 1, 8),
    (TWO_ROUTERS + "routes: [c tcp2 r1 tcp1, c tcp2 r2 tcp1]", 0, 0),
    (PLANES + "faults: [dies r1 0]", 1, 8),
    (PLANES + "faults: [halts r1 0, cut s-1 0]", 0, 0),
    (BACKUP, 2, 4),
    (BACKUP + "faults: [cut s-0 0]", 1, 8),
    (BACKUP + "faults: [slow s-0 0]", 2, 0),
    (FORK, 2, 4),
    (FORK + "faults: [dies r3 0]", 1, 10),
])
def test_the_oracle_knows_what_is_left(text, working, carried):
    case = Case.parse(text)
    assert len(working_paths(case)) == working
    assert capacity(case, sound_paths(case)) == carried


@pytest.fixture(scope="module")
def cases():
    return [generate(seed) for seed in range(1, 201)]


def test_capacity_is_the_least_cut_where_there_is_no_router_or_trunk(cases):
    plain = [case for case in cases if not case.routers and not case.trunks
             and len(case.cables) <= 8]
    assert sum(bool(case.speeds) for case in plain) >= 5
    for case in plain:
        paths = whole_paths(case)
        cuts = (cut for size in range(len(case.cables))
                for cut in combinations(case.cables, size) if not avoiding(paths, cut))
        assert capacity(case, paths) == min(sum(map(case.speed, cut)) for cut in cuts)


def test_a_case_is_its_seeds_and_reads_back(cases):
    assert [generate(seed) for seed in range(1, 21)] == cases[:20]
    assert all(Case.parse(case.text()) == case for case in cases)


def test_seeds_range_widely(cases):
    seen = Counter()
    for case in cases:
        paths = whole_paths(case)
        seen.update({fault.kind for fault in case.faults} | {case.op})
        seen.update({f"{len(path.nets)} hops" for path in paths})
        seen.update(trunks=bool(case.trunks), unequal=bool(case.speeds),
                    named=case.source is not None, double=len(case.faults) == 2,
                    planes=len({path.nets for path in paths if len(path.nets) > 1}) > 1,
                    dual_rail_router=any(len(case.rails(route.gateway, route.via)) > 1
                                         for route in case.routes),
                    cut_off=not working_paths(case), sound=bool(sound_paths(case)))
    wanted = [*BREAKS, *DEGRADES, *STOPS, "put", "get", "1 hops", "2 hops", "3 hops", "4 hops",
              "trunks", "unequal", "named", "double", "planes", "dual_rail_router", "cut_off"]
    assert [feature for feature in wanted if seen[feature] < 2] == []
    assert seen["sound"] > 0.8 * len(cases)


@pytest.mark.parametrize("text, mistake", [
    ("nodes: {c: tcp1}", "needs the nodes"),
    (TWO_NETS + "faults: [cut c-2 0]", "no cable c-2"),
    (TWO_NETS + "faults: [dies c 0]", "no router c"),
    (TWO_NETS + "faults: [melts c-0 0]", "no fault melts"),
    (TWO_ROUTERS + "routes: [c tcp2 r1 tcp2]", "not both on tcp2"),
    (TWO_NETS + "colour: red", "not a case"),
])
def test_a_mistaken_case_is_refused(text, mistake):
    with pytest.raises(ValueError, match=mistake):
        Case.parse(text)


def flawless(plan):
    def outcome(flow):
        per_second = int((flow.least_mbit or 0) / 0.9 * 1e6 / 8 / flow.size)
        return Outcome({"sent": 100, "failed": 0, "corrupt": 0, "worst_s": 0.1,
                        "receiver": {"missing": 0}}, {s: s * per_second for s in range(99)})

    return Observed({flow.name: outcome(flow) for flow in plan.flows},
                    {"duplicated": 0, "corrupt": 0}, 1000, 10, {"c-0": 1 << 20})


def change(flow, **summary):
    return lambda seen: seen.flows[flow].summary.update(summary)


@pytest.mark.parametrize("kind, spoil", [
    ("failed", change("requests afterwards", failed=1)),
    ("lost", change("bulk before", receiver={"missing": 1})),
    ("damaged", change("bulk mended", corrupt=1)),
    ("late", change("requests at the onset", worst_s=0.2)),
    ("late", change("bulk in trouble", worst_s=3)),
    ("rate", lambda seen: seen.flows["bulk in trouble"].completed.update({5: 130})),
    ("doubled", lambda seen: seen.totals.update(duplicated=1)),
    ("copies", lambda seen: setattr(seen, "sound_copies", 11)),
    ("burst", lambda seen: setattr(seen, "mended_copies", 2)),
    ("idle", lambda seen: seen.carried.update({"c-0": 2000})),
])
def test_the_judge_notices_each_broken_promise(kind, spoil):
    plan = plan_for(Case.parse(TWO_NETS + "faults: [cut c-0 0]"))
    seen = flawless(plan)
    assert complaints(plan, seen) == []
    spoil(seen)
    assert [complaint.partition(":")[0] for complaint in complaints(plan, seen)] == [kind]


def test_messages_may_fail_only_while_no_path_works():
    for faults, excused in ("[cut c-0 0, cut s-1 0]", True), ("[cut c-0 0, loss s-1 0]", False):
        plan = plan_for(Case.parse(f"{TWO_NETS}faults: {faults}"))
        assert [flow.name for flow in plan.flows if flow.may_fail] == \
            ["requests at the onset", "requests afterwards"] * excused


@pytest.mark.parametrize("op", ["put", "get"])
def test_a_lone_path_carries_what_the_oracle_says(virtual_lab, op):
    """With no choice to make, a shortfall or an excess would be the oracle's or the cables'."""
    trial = Trial(virtual_lab, Case.parse(f"""
        nodes: {{c: tcp1/a, r1: tcp1/b tcp2, s: tcp2}}
        trunks: [tcp1/a tcp1/b]
        routes: [c tcp2 r1 tcp1, s tcp1 r1 tcp2]
        speeds: {{trunk0: 4}}
        bulk_kib: 16
        op: {op}"""))
    assert trial.run() == []
    for flow in trial.plan.flows:
        if flow.least_mbit:
            assert mbit(flow, trial.seen.flows[flow.name]) == \
                pytest.approx(flow.least_mbit / SHARE_OF_CAPACITY, rel=0.04)


def test_each_fault_does_what_the_oracle_supposes(virtual_lab):
    case = Case.parse("""
        nodes: {c: tcp1, r1: tcp1 tcp2, s: tcp2}
        routes: [c tcp2 r1 tcp1, s tcp1 r1 tcp2]""")
    fabric = Fabric(virtual_lab, case)
    client, server = fabric.nodes["c"], fabric.nodes["s"]
    server.serve()

    def seconds():
        """For enough traffic that random loss must show, or None if it does not get through."""
        run = client.start_traffic(server, "--size 16k --count 100 --window 1 --timeout 20 "
                                           "--duration 20 --no-report --quiet").result()
        return None if run["failed"] else run["seconds"]

    usual = wait_for(seconds) and seconds()
    for kind in BREAKS + DEGRADES + STOPS:
        fault = Fault(kind, "r1" if kind in STOPS else "s-0")
        fabric.set(fault, True)
        took = seconds()
        if kind not in DEGRADES:
            assert took is None, kind
        else:
            assert took and took > 1.1 * usual, kind
        fabric.set(fault, False)
        wait_for(lambda: (seconds() or 99) < 1.1 * usual, f"the end of {kind}", timeout=300,
                 longest_pause=5)
