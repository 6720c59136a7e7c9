# SPDX-License-Identifier: GPL-2.0
"""A node's interface, its cable, and the port of the switch at the other end."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .guest import Guest
from .shell import Shell


@dataclass
class Rail:
    net: str
    interface: str
    address: str
    subnet: str
    port: str
    switch: Shell = field(repr=False)
    bridge: str = ""
    node: Shell = field(init=False, repr=False)
    # Set where the interface is an emulated NIC, whose carrier only QEMU controls.
    nic_of: Guest | None = field(default=None, repr=False)
    _repairs: list[tuple[Shell, str]] = field(default_factory=list, repr=False)

    @property
    def nid(self) -> str:
        return f"{self.address}@{self.net}"

    def setup_commands(self) -> list[str]:
        """For `ip`, in the node."""
        prefix = self.subnet.partition("/")[2]
        flags = " nodad" if ":" in self.address else ""
        return [f"link set {self.interface} addrgenmode none",
                f"address add {self.address}/{prefix} dev {self.interface}{flags}",
                f"link set {self.interface} up"]

    def received(self) -> int:
        return self.node.interfaces()[self.interface][0]

    def sent(self) -> int:
        return self.node.interfaces()[self.interface][1]

    def cut(self) -> None:
        """Loses everything, both ways, while the carrier stays up."""
        state = f"bridge link set dev {self.port} state"
        self.switch.run(f"{state} 0")
        self._repairs.append((self.switch, f"{state} 3"))

    def cut_outbound(self) -> None:
        """Silently loses what the node sends."""
        self.shape("netem loss 100%")

    def cut_inbound(self) -> None:
        """Silently loses what the node would receive."""
        self.node.run("tc -batch -", f"""qdisc add dev {self.interface} ingress
            filter add dev {self.interface} ingress protocol all u32 match u32 0 0 action drop\n""")
        self._repairs.append((self.node, f"tc qdisc del dev {self.interface} ingress"))

    def shape(self, qdisc: str) -> None:
        """Passes what the node sends through a qdisc, such as "netem delay 100ms"."""
        self.node.run(f"tc qdisc replace dev {self.interface} root {qdisc}")
        repair = (self.node, f"tc qdisc del dev {self.interface} root")
        if repair not in self._repairs:
            self._repairs.append(repair)

    def mend(self) -> None:
        """Undoes every cut and shape."""
        while self._repairs:
            shell, command = self._repairs.pop()
            shell.run(command)

    def set_carrier(self, up: bool) -> None:
        if self.nic_of:
            self.nic_of.monitor(f"set_link nic-{self.port} {'on' if up else 'off'}")
        else:
            self.switch.run(f"ip link set {self.port} {'up' if up else 'down'}")

    @contextmanager
    def device_deleted(self) -> Iterator[None]:
        """As when a driver is reloaded: it returns with a new index. For namespaces only."""
        mac = json.loads(self.node.run(f"ip -json link show {self.interface}"))[0]["address"]
        self.switch.run(f"ip link del {self.port}")
        yield
        self.switch.ip([f"link add {self.port} up master {self.bridge} type veth peer name "
                        f"{self.interface} address {mac} netns {self.node.namespace}"])
        self.node.ip(self.setup_commands())

    @contextmanager
    def capture(self, pcap: Path, only: str = "tcp") -> Iterator[Path]:
        """Records the cable's packets; the file is written as the block ends."""
        tcpdump = self.switch.start(["tcpdump", "-Z", "root", "--immediate-mode", "-B", "16384",
                                     "-Uni", self.port, "-w", "-", only])
        tcpdump.wait_for_output("listening on")
        try:
            yield pcap
        finally:
            pcap.write_bytes(tcpdump.interrupt().streams["out"])
