# SPDX-License-Identifier: GPL-2.0
"""One test's nodes and switches. Each LNet net has a subnet, and switches of its own."""

import ipaddress
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from . import clock
from .errors import LabError, wait_for
from .guest import Guest, Machine
from .node import Node
from .rail import Rail
from .session import CLOCK_KERNEL, Session
from .shell import Shell

T = TypeVar("T")


def side_by_side(action: Callable[[T], object], items: Iterable[T]) -> None:
    """On the virtual clock they take turns: one that waited would move time on for the rest."""
    with ThreadPoolExecutor(1 if clock.is_virtual() else None) as pool:
        list(pool.map(action, items))


@dataclass
class Switches:
    """The bridges on one machine. Changes gather in `pending`, to be made by one process."""

    shell: Shell
    plugged: dict[str, int] = field(default_factory=dict)
    bridges: list[str] = field(default_factory=list)
    trunks: list[str] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)

    def bridge(self, switch: str) -> str:
        """A switch is NET, or NET/NAME where a net has several."""
        name = f"sw-{switch.replace('/', '')}"
        if name not in self.bridges:
            self.bridges.append(name)
            self.pending.append(f"link add {name} up type bridge")
        return name

    def trunk(self, one: str, other: str, link: str) -> tuple[str, str]:
        bridges = self.bridge(one), self.bridge(other)
        ports = f"trunk{len(self.trunks)}a", f"trunk{len(self.trunks)}b"
        self.trunks.append(ports[0])
        self.pending.append(f"link add {ports[0]} {link} type veth peer name {ports[1]} {link}")
        for port, bridge in zip(ports, bridges):
            self._attach(port, bridge)
        return ports

    def _attach(self, port: str, bridge: str) -> None:
        self.pending += [f"link set {port} addrgenmode none", f"link set {port} master {bridge} up"]

    def plug(self, node: str, nets: str, ipv6: bool, make_port: str) -> list[Rail]:
        rails = []
        for index, switch in enumerate(nets.split()):
            net, bridge = switch.partition("/")[0], self.bridge(switch)
            self.plugged[net] = self.plugged.get(net, 0) + 1
            number = list(self.plugged).index(net)
            subnet = ipaddress.ip_network(f"fd00:{number + 1}::/64" if ipv6 else
                                          f"198.18.{number}.0/24")
            port, interface = f"{node}-{index}", f"eth{index}"
            self.ports.append(port)
            self.pending.append(make_port.format(port=port, interface=interface))
            self._attach(port, bridge)
            rails.append(Rail(net, interface, str(subnet[self.plugged[net]]), str(subnet), port,
                              self.shell, bridge))
        return rails

    def apply(self) -> None:
        commands, self.pending = self.pending, []
        if commands:
            self.shell.ip(commands)

    def remove(self) -> None:
        self.pending += [f"link del {name}" for name in self.trunks + self.bridges]
        self.apply()


class Lab:
    def __init__(self, session: Session, virtual_clock: bool = False) -> None:
        self.session = session
        self._kernel = CLOCK_KERNEL if virtual_clock else session.kernel_name
        self._namespaces: list[Node] = []
        self._used_host_instance = False
        self._guests: list[Guest] = []
        self._outer = Switches(session.host)
        self._inner: Switches | None = None
        self._timekeeper = ExitStack()
        if self._kernel == CLOCK_KERNEL:
            self._timekeeper.enter_context(self.guest.keeping_time())

    @property
    def guest(self) -> Guest:
        """The shared guest, with the modules loaded."""
        self._inner_switches()
        return self.session.shared_guest(self._kernel)

    def _inner_switches(self) -> Switches:
        if not self._inner:
            self._inner = Switches(self.session.shared_guest(self._kernel))
            self.guest.load()
        return self._inner

    def nodes(self, *, ipv6: bool = False, configure: bool = True, link: str = "",
              **nets: str) -> list[Node]:
        """Namespaces of the shared guest: a="tcp tcp o2ib" is node a, with three interfaces.

        `link` has options of `ip link add` for both ends of each cable, such as "mtu 9000".
        """
        switches = self._inner_switches()
        nodes = []
        for name, its_nets in nets.items():
            switches.pending.append(f"netns add {name}")
            veth = f"link add {{port}} {link} type veth peer name {{interface}} {link} netns {name}"
            nodes.append(Node(name, self.guest, switches.plug(name, its_nets, ipv6, veth), name))
        self._namespaces += nodes
        switches.apply()
        side_by_side(Node.bring_up, nodes)
        if configure:
            side_by_side(Node.configure, nodes)
        return nodes

    def trunk(self, one: str, other: str, link: str = "") -> tuple[str, str]:
        """Joins switches, such as "tcp/a" and "tcp/b". Returns its ports in the shared guest."""
        switches = self._inner_switches()
        ports = switches.trunk(one, other, link)
        switches.apply()
        return ports

    def guests(self, *, ipv6: bool = False, configure: bool = True,
               **machines: str | Machine) -> list[Node]:
        """A guest for each node, given its nets or a Machine."""
        if self._kernel == CLOCK_KERNEL:
            raise LabError("the virtual clock is one guest's: use lab.nodes()")
        nodes = []
        for name, wanted in machines.items():
            machine = Machine(wanted) if isinstance(wanted, str) else wanted
            rails = self._outer.plug(name, machine.nets, ipv6, "tuntap add {port} mode tap")
            self._outer.apply()
            guest = self.session.boot(name, machine, [rail.port for rail in rails])
            self._guests.append(guest)
            for rail in rails:
                rail.nic_of = guest
            nodes.append(Node(name, guest, rails))

        def start(node: Node) -> None:
            node.run("true", timeout=600)
            node.guest.name_nics()
            node.bring_up()
            node.guest.load()
            if configure:
                node.configure()

        side_by_side(start, nodes)
        return nodes

    def remove(self, *nodes: Node) -> None:
        """Deletes namespaces, and waits until the kernel has really let go of them."""
        if not nodes:
            return
        self._used_host_instance |= any(node.uses_host_instance for node in nodes)
        self._namespaces = [node for node in self._namespaces if node not in nodes]
        self.guest.ip(f"netns del {node.namespace}" for node in nodes)
        ports = {rail.port for node in nodes for rail in node.rails}
        wait_for(lambda: not ports & self.guest.interfaces().keys(), "the namespaces to go")

    def power_off(self, node: Node) -> None:
        """Pulls a guest's plug."""
        self._guests.remove(node.guest)
        node.guest.power_off()
        node.guest.check_console()

    def close(self, scan_shared_guest: bool = False) -> None:
        """Takes everything down, and fails on any kernel warning or leak."""
        with ExitStack() as steps:
            steps.callback(self._clear_host)
            steps.push(self._timekeeper)
            for guest in self._guests:
                steps.callback(guest.check_console)
                steps.callback(guest.power_off)
            if self._inner:
                steps.callback(self._clear_shared_guest, self._inner, scan_shared_guest)
            for guest in self._guests:
                guest.check_console()
                guest.channel.kill_jobs()
            side_by_side(Guest.check_leaks, [guest for guest in self._guests
                                             if not guest.image.stock])

    def _clear_host(self) -> None:
        self.session.host.channel.kill_jobs()
        self._outer.pending += [f"link del {port}" for port in self._outer.ports]
        self._outer.remove()

    def _clear_shared_guest(self, switches: Switches, scan: bool) -> None:
        guest = self.guest
        try:
            guest.check_console()
            guest.channel.kill_jobs()
            guest.restore_parameters()
            self.remove(*self._namespaces)
            switches.remove()
            if scan:
                guest.check_leaks()
            elif self._used_host_instance:
                guest.unload()
            guest.check_console()
        except BaseException:
            self.session.discard_shared_guest(self._kernel)
            guest.check_console()
            raise


@contextmanager
def open_lab(kernel: str | None = None, shared: Machine | None = None) -> Iterator[Lab]:
    """A lab for a script. The kernel defaults to $KERNEL, and that to the debug kernel."""
    with ExitStack() as steps:
        session = Session(kernel, shared)
        steps.callback(session.close)
        lab = Lab(session)
        steps.callback(lab.close)
        yield lab
