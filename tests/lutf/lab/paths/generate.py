# SPDX-License-Identifier: GPL-2.0
"""The case for a seed.

A topology is one to three planes. A plane is a net that both ends are on, or a chain of nets with
routers side by side between each and the next. Planes may share routers, or one end's net.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import count, pairwise
from random import Random

from .case import BREAKS, CLIENT, DEGRADES, SERVER, STOPS, Case, Fault, Route, net_of
from .oracle import capacity, preferred, sound_paths, whole_paths

# These keep a seed cheap: its cost is in processes for each node, and in packets.
MOST_NODES, MOST_RAILS, MOST_PATHS = 7, 16, 200
MOST_MBIT = 32

Plane = tuple[list[str], list[list[str]]]  # Its nets, and the nodes before, between and after them


def planes(random: Random) -> list[Plane]:
    nets, routers = (f"tcp{n}" for n in count(1)), (f"r{n}" for n in count(1))
    depth = random.choice([0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3])
    shared = random.choice(["", "", "near net", "far net", "routers"]) if depth else ""
    made: list[Plane] = []
    for _ in range(random.choice([1, 1, 2, 2, 3])):
        chain = [next(nets) for _ in range(depth + 1)]
        if made and shared == "routers":
            stages = made[0][1]
        else:
            stages = [[CLIENT], *([next(routers) for _ in range(random.choice([1, 1, 2, 2, 3]))]
                                  for _ in range(depth)), [SERVER]]
        if made and shared.endswith("net"):
            end = 0 if shared == "near net" else -1
            chain[end] = made[0][0][end]
        made.append((chain, stages))
    if depth and random.random() < 0.15:
        made.insert(random.randrange(2), ([next(nets)], [[CLIENT], [SERVER]]))
    return made


def routes_along(chain: list[str], stages: list[list[str]]) -> list[Route]:
    """Towards the last net, from each node that is not on it."""
    return [Route(node, chain[-1], gateway, via)
            for (nodes, gateways), via in zip(pairwise(stages), chain[:-1])
            for node in nodes for gateway in gateways]


def topology(random: Random) -> Case:
    members: dict[str, dict[str, None]] = defaultdict(dict)
    routes: list[Route] = []
    for chain, stages in planes(random):
        for net, (before, after) in zip(chain, pairwise(stages)):
            members[net] |= dict.fromkeys(before + after)
        routes += routes_along(chain, stages) + routes_along(chain[::-1], stages[::-1])

    rails: dict[str, list[str]] = defaultdict(list)
    trunks: list[str] = []
    several = random.choice([[1], [1, 1, 2], [1, 2, 2], [1, 2, 3]])
    for net, nodes in members.items():
        switches = random.choice([[net]] * 4 + [[f"{net}/{name}" for name in names]
                                                for names in ("ab", "ab", "abc")])
        trunks += map(" ".join, pairwise(switches))
        for node in nodes:
            first = random.randrange(len(switches))
            rails[node] += [switches[(first + rail) % len(switches)]
                            for rail in range(random.choice(several))]
    return Case({node: " ".join(switches) for node, switches in rails.items()}, trunks, routes)


def small_topology(random: Random) -> Case:
    """Mostly one with a choice of paths; the rest are controls."""
    while True:
        case = topology(random)
        if len(case.nodes) <= MOST_NODES and len(case.cables) - len(case.trunks) <= MOST_RAILS:
            paths = len(whole_paths(case))
            if 1 < paths <= MOST_PATHS or paths == 1 and random.random() < 0.05:
                return case


def with_speeds(case: Case, random: Random) -> Case:
    paths = preferred(whole_paths(case))
    unequal = random.choice([0, 0, 0.2, 0.5])
    factors = {cable: random.choice([0.25, 0.5, 2]) for cable in case.cables
               if random.random() < unequal}
    for mbit in 16, 8:
        case = replace(case, mbit=mbit,
                       speeds={cable: int(mbit * factor) for cable, factor in factors.items()})
        if capacity(case, paths) * max(len(path.nets) for path in paths) <= MOST_MBIT:
            break
    return case


def some_faults(case: Case, in_use: list[str], how_many: int, random: Random) -> list[Fault]:
    """On cables that some path crosses, and never two on one."""
    faults: list[Fault] = []
    for after in [0, random.choice([0, 0.2, 1, 3])][:how_many]:
        if case.routers and random.random() < 0.2:
            fault = Fault(random.choice(STOPS), random.choice(case.routers), after)
        else:
            fault = Fault(random.choice(("cut", *BREAKS, *DEGRADES)), random.choice(in_use), after)
        if not any(set(case.cables_of(fault)) & set(case.cables_of(other)) for other in faults):
            faults.append(fault)
    return faults


def with_faults(case: Case, random: Random) -> Case:
    """Mostly such as leave a sound path, since most is promised then."""
    in_use = sorted({cable for path in whole_paths(case) for cable in path.cables})
    how_many = random.choice([1, 1, 2])
    for _ in range(1 if random.random() < 0.1 else 20):
        case = replace(case, faults=some_faults(case, in_use, how_many, random))
        if sound_paths(case):
            break
    if any(fault.kind == "flap" for fault in case.faults):
        return replace(case, flap_s=random.choice([0.5, 1, 2, 3]))
    return replace(case, linger_s=random.choice([0] * 8 + [20, 20, 70, 200]))


def generate(seed: int) -> Case:
    random = Random(seed)
    case = with_faults(with_speeds(small_topology(random), random), random)
    path = random.choice(preferred(whole_paths(case)))

    def rail_on(node: str, net: str) -> int:
        return random.choice([index for index, switch in enumerate(case.nodes[node].split())
                              if net_of(switch) == net])

    # A rate is counted in messages, so even the slowest cable must carry 15 a second.
    sizes = [kib for kib in (16, 32, 64) if kib <= 8 * min(map(case.speed, case.cables))]
    return replace(case, op=random.choice(["put", "put", "get", "put,get"]),
                   bulk_kib=random.choice(sizes), to=rail_on(SERVER, path.nets[-1]),
                   source=rail_on(CLIENT, path.nets[0]) if random.random() < 0.3 else None,
                   loaded=random.random() < 0.5)
