# SPDX-License-Identifier: GPL-2.0
"""After any sequence of changes, the kernel's tables are what the final state alone implies."""

import json
import os
import random
from dataclasses import dataclass, field

import pytest

PRIMARY = "198.18.0.100@tcp"
PEER_NIDS = ["198.18.0.101@tcp", "198.18.1.100@tcp1", "198.18.1.101@tcp1"]
STEPS = 40
SEEDS = int(os.environ.get("UDSP_SEEDS", 1))


def net_of(nid):
    return nid.partition("@")[2]


def covers(names, nid):
    return nid in names or net_of(nid) in names


@dataclass
class Rule:
    src: tuple = ()
    dst: tuple = ()
    portal: int | None = None
    priority: int | None = field(default=None, compare=False)

    def options(self):
        given = {"src": ",".join(self.src), "dst": ",".join(self.dst), "portal": self.portal,
                 "priority": self.priority}
        return " ".join(f"--{name} {value}" for name, value in given.items()
                        if value not in ("", None))


class Model:
    """The state, and changes to it, each of which returns the command that makes it."""

    def __init__(self, rails, seed):
        self.random = random.Random(seed)
        self.rails = rails
        self.local = {rail.nid for rail in rails}
        self.peer = {PRIMARY}
        self.rules = []

    def names(self, nids):
        return tuple(self.random.sample(nids + ["tcp", "tcp1"], self.random.randint(1, 2)))

    def add_rule(self):
        src = self.names([rail.nid for rail in self.rails])
        dst = self.names([PRIMARY, *PEER_NIDS])
        priority = self.random.randrange(4)
        rule = self.random.choice([Rule(src, priority=priority), Rule((), dst, priority=priority),
                                   Rule(src, dst)])
        rule.portal = self.random.choice([None, None, 40, 41])
        if rule in self.rules:
            return self.change()
        index = self.random.randint(0, len(self.rules))
        self.rules.insert(index, rule)
        return f"udsp add {rule.options()} --idx {index}"

    def update_rule(self):
        rule = self.random.choice(self.rules) if self.rules else Rule()
        if rule.priority is None:
            return self.change()
        rule.priority += 1
        return f"udsp add {rule.options()}"

    def delete_rule(self):
        if not self.rules:
            return self.change()
        index = self.random.randrange(len(self.rules))
        del self.rules[index]
        return f"udsp del --idx {index}"

    def toggle_ni(self):
        rail = self.random.choice(self.rails[1:])
        self.local ^= {rail.nid}
        if rail.nid in self.local:
            return f"net add --net {rail.net} --if {rail.interface} --skip-mr-route-setup"
        return f"net del --net {rail.net} --if {rail.interface}"

    def toggle_peer_nid(self):
        nid = self.random.choice(PEER_NIDS)
        self.peer ^= {nid}
        return f"peer {'add' if nid in self.peer else 'del'} --prim_nid {PRIMARY} --nid {nid}"

    def change(self):
        changes = [self.add_rule, self.update_rule, self.delete_rule, self.toggle_ni,
                   self.toggle_peer_nid]
        return self.random.choices(changes, [4, 1, 2, 1.5, 2])[0]()

    def priority(self, side, name, portal):
        return next((rule.priority for tier in (portal, None) for rule in self.rules
                     if rule.portal == tier and rule.priority is not None
                     and name in getattr(rule, side)), -1)

    def paired(self, source, target, tier):
        for rule in self.rules:
            usable = [nid for nid in self.local
                      if net_of(nid) == net_of(target) and covers(rule.src, nid)]
            if rule.portal == tier and covers(rule.dst, target) and usable:
                return source in usable
        return False

    def table(self, portal):
        return {(source, target): (self.priority("src", net_of(source), portal),
                                   self.priority("src", source, portal),
                                   self.priority("dst", net_of(target), portal),
                                   self.priority("dst", target, portal),
                                   any(self.paired(source, target, t) for t in (portal, None)))
                for source in self.local for target in self.peer
                if net_of(source) == net_of(target)}


def table_in(explanation):
    return {(path["from"]["nid"], path["to"]["nid"]):
            (path["from"]["net priority"], path["from"]["nid priority"],
             path["to"]["net priority"], path["to"]["nid priority"], path.get("paired", False))
            for path in explanation["explain"]["path"]["candidates"]}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_tables_depend_on_the_final_state_alone(lab, seed):
    a, = lab.nodes(a="tcp tcp tcp1 tcp1")
    model = Model(a.rails, seed)
    script, expected = [f"lnetctl peer add --prim_nid {PRIMARY}"], []
    portal = 40
    for _ in range(STEPS):
        change = model.change()
        # Mostly the same portal again, since only a table that exists can be out of date.
        portal = model.random.choice([portal, portal, 40, 41, 42])
        script += [f"lnetctl {change}", f"lnetctl explain {PRIMARY} --portal {portal} --json"]
        expected.append((change, model.table(portal)))

    lines = a.run("bash -e", "\n".join(script) + "\n").splitlines()
    assert len(lines) == STEPS
    for step, (line, (change, table)) in enumerate(zip(lines, expected)):
        assert table_in(json.loads(line)) == table, f"step {step}: {change}"
