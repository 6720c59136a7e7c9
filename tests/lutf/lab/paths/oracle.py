# SPDX-License-Identifier: GPL-2.0
"""Which whole paths LNet may use from the client to the server, and how much they carry together.

Where LNet's model leaves a doubt, the oracle asks for less.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from .case import CLIENT, DEGRADES, SERVER, Case, Route, net_of
from .simplex import largest_sum

Link = tuple[str, str]  # One direction of a cable: its name, and the node or switch that sends


class Path(NamedTuple):
    nodes: tuple[str, ...]
    nets: tuple[str, ...]  # Of each hop
    links: tuple[Link, ...]

    @property
    def cables(self) -> list[str]:
        return [cable for cable, _ in self.links]


def ways(case: Case, start: str, end: str, net: str,
         seen: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    """The nodes, and the nets between them, by which routes lead to an end's NIDs on a net."""
    if case.rails(start, net):
        yield (start, end), (net,)
        return
    for route in case.routes:
        if route == Route(start, net, route.gateway, route.via) and \
                route.gateway in case.routers and route.gateway not in seen:
            for nodes, nets in ways(case, route.gateway, end, net, (*seen, start)):
                yield (start, *nodes), (route.via, *nets)


def crossings(case: Case, start: str, end: str, came_by: str = "") -> Iterator[tuple[Link, ...]]:
    """The trunks from one switch to another, if they are joined."""
    if start == end:
        yield ()
        return
    for index, trunk in enumerate(case.trunks):
        cable, switches = f"trunk{index}", trunk.split()
        if start in switches and cable != came_by:
            for rest in crossings(case, switches[switches[0] == start], end, cable):
                yield (cable, start), *rest


def hops(case: Case, start: str, end: str, net: str) -> Iterator[tuple[Link, ...]]:
    for (out, near), (into, far) in product(case.rails(start, net).items(),
                                            case.rails(end, net).items()):
        for trunks in crossings(case, near, far):
            yield (out, start), *trunks, (into, far)


def whole_paths(case: Case) -> list[Path]:
    """Those that the routes allow both ways: a response must be able to retrace its request."""
    paths = []
    for net in dict.fromkeys(map(net_of, case.rails(SERVER).values())):
        for nodes, nets in ways(case, CLIENT, SERVER, net):
            if (nodes[::-1], nets[::-1]) in ways(case, SERVER, CLIENT, nets[0]):
                choices = (hops(case, *ends, via) for ends, via in zip(pairwise(nodes), nets))
                paths += [Path(nodes, nets, sum(links, ())) for links in product(*choices)]
    return paths


def avoiding(paths: Iterable[Path], cables: Iterable[str]) -> list[Path]:
    shunned = set(cables)
    return [path for path in paths if shunned.isdisjoint(path.cables)]


def preferred(paths: Sequence[Path]) -> list[Path]:
    """A router is only for a peer that cannot be reached directly."""
    return [path for path in paths if len(path.nets) == 1] or list(paths)


def working_paths(case: Case) -> list[Path]:
    """Those that deliver during the trouble, however badly. Each hop needs both directions."""
    return avoiding(whole_paths(case), (cable for fault in case.faults if fault.kind not in DEGRADES
                                        for cable in case.cables_of(fault)))


def sound_paths(case: Case) -> list[Path]:
    """Those that the trouble leaves untouched, and that traffic ought to move to."""
    return avoiding(preferred(working_paths(case)), (fault.part for fault in case.faults))


def even_forks(paths: Sequence[Path]) -> Iterator[list[float]]:
    """Constraints: a router cannot see past its gateways, so it may give each the same share."""
    forks: dict[tuple[str, str], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for index, path in enumerate(paths):
        for near, far in pairwise(path.nodes[1:-1]):
            forks[near, path.nets[-1]][far].add(index)
            forks[far, path.nets[0]][near].add(index)
    for branches in forks.values():
        for one, other in pairwise(branches.values()):
            for sign in 1, -1:
                yield [sign * ((index in one) - (index in other)) for index in range(len(paths))]


def capacity(case: Case, paths: Sequence[Path]) -> float:
    """Mbit/s on the wire."""
    if not paths:
        return 0
    links = list(dict.fromkeys(link for path in paths for link in path.links))
    loads: list[list[float]] = [[link in path.links for path in paths] for link in links]
    forks = list(even_forks(paths))
    together = largest_sum(loads + forks,
                           [case.speed(cable) for cable, _ in links] + [0] * len(forks))
    return round(max(together, min(case.speed(cable) for cable, _ in links)), 6)
