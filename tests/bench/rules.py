# SPDX-License-Identifier: GPL-2.0
"""What rules cost a send, and what adding one costs the traffic of a node with 10,000 peers."""

from lab import Machine, cost, open_lab

RULES = 1000
PEERS = 10_000
MESSAGES = 3000


def instructions(a, b, window):
    """Both nodes', for an acknowledged 64-byte PUT."""
    options = f"--size 64 --window {window} --no-check --quiet --count"
    return cost.instructions(
        [a], lambda count: a.start_traffic(b, f"{options} {count}").check(timeout=1200), MESSAGES)


def rule_file(a, b):
    """Rules for other peers, and one of each kind that applies but changes no choice."""
    def rule(src="NA", dst="NA", rte="NA", priority=None):
        action = "" if priority is None else f"  action:\n    priority: {priority}\n"
        return f"- src: '{src}'\n  dst: '{dst}'\n  rte: '{rte}'\n{action}"

    applying = [rule(src="tcp", priority=1), rule(dst="tcp", priority=1),
                rule(src=",".join(a.nids), priority=1), rule(dst=",".join(b.nids), priority=1),
                *(rule(src=ours, dst=theirs) for ours, theirs in zip(a.nids, b.nids))]
    others = []
    for i in range(RULES - len(applying)):
        nids = f"10.{i // 250}.{i % 250}.[1-9]@tcp"
        others.append([rule(dst=nids, priority=i), rule(src=a.nid, dst=nids),
                       rule(dst=nids, rte="10.9.9.9@tcp")][i % 3])
    return "udsp:\n" + "".join(others + applying)


def cost_of_a_send(a, b):
    bases = {}

    def report(what):
        line = f"{what:40}"
        for window in 1, 64:
            spent = instructions(a, b, window)
            change = spent / bases.setdefault(window, spent) - 1
            line += f"  window {window}: {spent:6} {change:+6.1%}"
        print(line, flush=True)

    a.traffic(b, "--size 64 --window 64 --count 500")
    report("instructions with no rules")
    for node in a, b:
        node.lnetctl("fault drop add -s 10.9.9.9@tcp -d '*' -r 1")
    report("a fault rule that matches nothing")
    for node in a, b:
        node.lnetctl("fault drop del --all")
    report("no fault rules again")
    for node, other in (a, b), (b, a):
        node.run("lnetctl import", rule_file(node, other), timeout=600)
    assert len(a.lnetctl("udsp show")["udsp"]) == RULES
    report(f"{RULES} selection rules, of which 6 apply")


def cost_of_a_change(a, b):
    peers = "".join(f"- primary nid: 10.{i // 250}.{i % 250}.1@tcp\n" for i in range(PEERS))
    a.run("lnetctl import", f"peer:\n{peers}", timeout=1200)

    def worst_ms(command):
        run = a.start_traffic(b, "--size 64 --window 1 --pause 1")
        run.wait_for_progress(timeout=600)
        a.run(f"for i in $(seq 10); do {command}; done", timeout=600)
        run.wait_for_progress(timeout=600)
        return run.stop().check()["worst_s"] * 1000

    for what, command in (("running lnetctl global show", "lnetctl global show"),
                          ("adding a rule", "lnetctl udsp add --dst 10.0.0.0/8@tcp$i,tcp")):
        print(f"slowest message with {PEERS} peers and {RULES} rules, while {what} 10 times: "
              f"{worst_ms(command):.1f} ms", flush=True)


with open_lab(shared=Machine(icount=True, memory_mb=2048)) as lab:
    sender, receiver = lab.nodes(a="tcp tcp", b="tcp tcp")
    receiver.serve()
    cost_of_a_send(sender, receiver)
    cost_of_a_change(sender, receiver)
