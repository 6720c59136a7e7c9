# SPDX-License-Identifier: GPL-2.0
"""An LNet node: a namespace of the shared guest, or a whole guest."""

from typing import Any

from .guest import Guest
from .rail import Rail
from .shell import Shell
from .traffic import Run, Server


class Node(Shell):
    def __init__(self, name: str, guest: Guest, rails: list[Rail], namespace: str = "") -> None:
        super().__init__(name, guest.channel, namespace)
        self.guest = guest
        self.rails = rails
        self.uses_host_instance = not namespace
        for rail in rails:
            rail.node = self

    @property
    def nid(self) -> str:
        """The primary NID."""
        return self.rails[0].nid

    @property
    def nids(self) -> list[str]:
        return [rail.nid for rail in self.rails]

    def bring_up(self) -> None:
        """Gives each interface its address, and keeps that address's packets on it."""
        for setting, value in ("arp_ignore", "1"), ("arp_announce", "2"), ("rp_filter", "0"):
            self.write(f"/proc/sys/net/ipv4/conf/all/{setting}", value)
        commands = ["link set lo up"]
        rules: list[str] = []
        for table, rail in enumerate(self.rails, start=100):
            ipv6 = ":" in rail.address
            commands += rail.setup_commands()
            if sum(other.subnet == rail.subnet for other in self.rails) > 1:
                commands.append(f"route add {rail.subnet} dev {rail.interface} table {table}")
                (rules if ipv6 else commands).append(f"rule add from {rail.address} table {table}")
        self.ip(commands)
        if rules:
            self.run("ip -6 -batch -", "\n".join(rules) + "\n")
        for rail in self.rails:
            if rail.net.startswith("o2ib"):
                self.run("modprobe -a crc32_generic rdma_rxe")
                self.run(f"rdma link add rxe_{rail.interface} type rxe netdev {rail.interface}")

    def configure(self, private: bool = True) -> None:
        """Starts LNet with an NI on every rail. A whole guest always uses the host's instance."""
        self.uses_host_instance |= not private
        flags = "" if self.uses_host_instance else " --private"
        if any(":" in rail.address for rail in self.rails):
            flags += " --large"
        self.lnetctl(f"lnet configure{flags}")
        for net in dict.fromkeys(rail.net for rail in self.rails):
            interfaces = ",".join(rail.interface for rail in self.rails if rail.net == net)
            self.lnetctl(f"net add --net {net} --if {interfaces} --skip-mr-route-setup")

    def serve(self, options: str = "") -> Server:
        """Starts `lnetctl traffic serve`, and waits until it can receive."""
        return Server(self, options)

    def start_traffic(self, to: "Node | str", options: str = "") -> Run:
        """Starts `lnetctl traffic run`. With no count or duration, it lasts until stopped."""
        return Run(self, to if isinstance(to, str) else to.nid, f"--duration 0 {options}")

    def traffic(self, to: "Node | str", options: str = "--count 100") -> Any:
        """The summary of a run, which must be flawless."""
        return self.start_traffic(to, options).check()

    def sent(self) -> list[int]:
        """The bytes that have left by each rail."""
        counters = self.interfaces()
        return [counters[rail.interface][1] for rail in self.rails]

    def received(self) -> list[int]:
        counters = self.interfaces()
        return [counters[rail.interface][0] for rail in self.rails]

    def shares_since(self, sent_before: list[int]) -> list[float]:
        """Each rail's share of the bytes sent since an earlier sent()."""
        sent = [now - before for now, before in zip(self.sent(), sent_before)]
        return [count / sum(sent) for count in sent]

    def peers(self) -> dict[str, list[str]]:
        """Each peer's NIDs, by its primary NID."""
        shown = (self.lnetctl("peer show") or {}).get("peer") or []
        return {peer["primary nid"]: [ni["nid"] for ni in peer["peer ni"]] for peer in shown
                if peer["primary nid"] != "0@lo"}

    def local_nis(self, verbosity: int = 2) -> dict[str, Any]:
        """What `net show` says of each NI, by NID."""
        nets = self.lnetctl(f"net show -v {verbosity}")["net"]
        return {ni["nid"]: ni for net in nets for ni in net["local NI(s)"]}

    def peer_nis(self, verbosity: int = 2) -> dict[str, Any]:
        """What `peer show` says of each peer NI, by NID."""
        shown = (self.lnetctl(f"peer show -v {verbosity}") or {}).get("peer") or []
        return {ni["nid"]: ni for peer in shown for ni in peer["peer ni"]}

    def statistics(self) -> Any:
        verbose = "" if self.guest.image.stock else "-v"
        return self.lnetctl(f"stats show {verbose}")["statistics"]
