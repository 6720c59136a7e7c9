# SPDX-License-Identifier: GPL-2.0
"""Installs LNet on a clean Debian 12 guest, from the packages and from a clone, and uses it.

The arguments are make-disk's folder, the version, and which of `packages` and `clone` to try.
"""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from lab import Guest, Machine, Node, Session, wait_for
from lab.image import Image
from lab.topology import Switches

FOLDER, VERSION = Path(sys.argv[1]).resolve(), sys.argv[2]
HOUR = 3600
CONFIG = """\
net:
    - net type: tcp
      local NI(s):
        - interfaces: {0: eth0}
    - net type: tcp1
      local NI(s):
        - interfaces: {0: eth1}
udsp:
    - src: %s
      action: {priority: 0}
"""


class Disk(Image):
    """Boots systemd from a disk, with none of the lab's modules or tools."""

    def __init__(self, session):
        self.kernel, self.stock, self.modules = session.kernel, None, set()
        self.stage, self.initramfs = FOLDER, FOLDER / "initrd.img"
        self.file = session.work / f"disk-{next(session.serial)}.img"
        subprocess.run(["cp", "--sparse=always", FOLDER / "disk.img", self.file], check=True)


@contextmanager
def booted(session, disk, rails):
    machine = Machine(memory_mb=2048,
                      kernel_arguments="root=/dev/vda rw systemd.default_timeout_start_sec=900",
                      qemu_arguments=["-drive", f"file={disk.file},format=raw,if=virtio"])
    guest = Guest("node", disk, machine, session.work / f"node-{next(session.serial)}.console",
                  [rail.port for rail in rails])
    try:
        guest.attempt("systemctl is-system-running --wait", timeout=HOUR)
        yield Node("node", guest, rails)
        guest.run("sync")
        guest.check_console()
    finally:
        guest.power_off()


def step(node, command):
    start = time.monotonic()
    output = node.run(command, timeout=HOUR)
    print(f"{time.monotonic() - start:5.0f} s  {command}", flush=True)
    return output


def install_packages(node):
    step(node, "dpkg -i /srv/dkms_*.deb /srv/lnetctl_*.deb /srv/lnet-*.deb")
    assert node.run("dkms status").strip().endswith(": installed")
    assert "/updates/dkms/" in node.run("modinfo -n lnet")
    assert node.read("/usr/include/lnet-stack/lnet/driver.h")


def remove_packages(node):
    step(node, "dpkg --purge lnetctl lnet-dkms lnet-dev")


# Where DKMS builds, so that one compiler cache serves both.
CLONE = f"/var/lib/dkms/lnet/{VERSION}/build"


def install_clone(node):
    step(node, f"git clone /srv/lnet.git {CLONE}")
    step(node, f"make -C {CLONE} install")
    assert "/updates/lnet/" in node.run("modinfo -n lnet")


def remove_clone(node):
    step(node, f"make -C {CLONE} uninstall")


def prepare_for_boot(node):
    assert node.attempt("systemctl is-enabled lnet").stdout == "disabled\n"
    assert "udsp add" in node.run("man lnetctl") and "ip2nets" in node.run("man lnet.conf")
    assert "lnetctl --complete" in node.run(["bash", "-c", """
        . /usr/share/bash-completion/bash_completion
        __load_completion lnetctl
        complete -p lnetctl"""])
    for rail in node.rails:
        node.write(f"/etc/systemd/network/{rail.interface}.network",
                   f"[Match]\nName={rail.interface}\n"
                   f"[Network]\nAddress={rail.address}/24\nLinkLocalAddressing=no\n")
    node.write("/etc/lnet.conf", CONFIG % "tcp1")
    step(node, "systemctl enable lnet")


def check_steered(node, peer, rail):
    before = node.sent()
    node.traffic(peer, "--count 200 --size 65536")
    shares = node.shares_since(before)
    print(f"         shares of eth0 and eth1: {shares[0]:.3f} {shares[1]:.3f}", flush=True)
    assert shares[rail] > 0.95


def use_service(node, peer):
    wait_for(lambda: node.attempt("systemctl is-active lnet").stdout == "active\n", "the service")
    assert list(node.local_nis(0)) == ["0@lo", *node.nids]
    node.run("modprobe -a lnet_traffic ko2iblnd")
    node.lnetctl(f"discover {peer.nid}")
    check_steered(node, peer, 1)

    node.write("/etc/lnet.conf", CONFIG % "tcp")
    step(node, "systemctl reload lnet")
    check_steered(node, peer, 0)

    # An absent card spares the rest; a restart reads the modules' options.
    node.write("/etc/lnet.conf", CONFIG.replace("eth1", "eth9") % "tcp")
    node.write("/etc/modprobe.d/lnet.conf", "options lnet lnet_retry_count=5\n")
    step(node, "systemctl restart lnet")
    assert list(node.local_nis(0)) == ["0@lo", node.nid]
    assert node.lnetctl("global show")["global"]["retry_count"] == 5
    wait_for(lambda: "tcp1(eth9)" in node.run("journalctl -u lnet"), "the journal")

    node.ip(["link set eth1 down", "link set eth1 name eth9", "link set eth9 up"])
    wait_for(lambda: list(node.local_nis(0)) == ["0@lo", *node.nids], "the late interface")
    node.ip(["link set eth9 down", "link set eth9 name eth1", "link set eth1 up"])
    step(node, "systemctl stop lnet")
    assert not node.guest.loaded()


def try_out(install, remove):
    session = Session("6.1")
    try:
        switches = Switches(session.host)
        rails, peer_rails = (switches.plug(name, "tcp tcp1", False, "tuntap add {port} mode tap")
                             for name in ("node", "peer"))
        switches.apply()
        disk = Disk(session)
        with booted(session, disk, rails) as node:
            install(node)
            print(node.run("ccache --show-stats"), end="")
            prepare_for_boot(node)

        peer = Node("peer", session.boot("peer", Machine(), [rail.port for rail in peer_rails]),
                    peer_rails)
        with booted(session, disk, rails) as node:
            peer.guest.name_nics()
            peer.bring_up()
            peer.guest.load()
            peer.configure()
            peer.serve()
            use_service(node, peer)
            remove(node)
            assert node.attempt("modinfo lnet").status and node.attempt("lnetctl help").status
        peer.guest.power_off()
    finally:
        session.close()


WAYS = {"packages": (install_packages, remove_packages), "clone": (install_clone, remove_clone)}
for way in sys.argv[3:] or WAYS:
    try_out(*WAYS[way])
    print(f"Installing from the {way} works.", flush=True)
