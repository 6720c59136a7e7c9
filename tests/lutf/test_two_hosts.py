# SPDX-License-Identifier: GPL-2.0
"""The kit for real hardware, between two guests."""

import re
import socketserver
import subprocess
import sys
import threading

import pytest

from lab import Machine
from lab.image import CHECKOUT

LOGIN = """import socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect(sys.argv[1])
link.sendall("\\0".join(sys.argv[2:]).encode())
link.shutdown(socket.SHUT_WR)
status, out, errors = link.makefile().read().split("\\0")
print(out, end="")
print(errors, end="", file=sys.stderr)
sys.exit(int(status))
"""


@pytest.fixture
def kit(tmp_path):
    """Guests have no uplink, so the login goes through the lab's agent."""
    hosts = {}

    class Login(socketserver.StreamRequestHandler):
        def handle(self):
            name, command = self.rfile.read().decode().split("\0")
            job = hosts[name].attempt(command, timeout=600)
            self.wfile.write(f"{job.status}\0{job.stdout}\0{job.stderr}".encode())

    def run(nodes, *options):
        hosts.update({node.name: node for node in nodes})
        return subprocess.run(
            [sys.executable, CHECKOUT / "tests/bench/two_hosts.py", *(node.name for node in nodes),
             "--seconds", "2", "--shell", f"{sys.executable} {tmp_path}/login {tmp_path}/s",
             *options], text=True, capture_output=True)

    (tmp_path / "login").write_text(LOGIN)
    with socketserver.UnixStreamServer(f"{tmp_path}/s", Login) as server:
        threading.Thread(target=server.serve_forever).start()
        yield run
        server.shutdown()


def test_the_report_has_rates_and_an_outage(lab, kit):
    machine = Machine("tcp tcp1", kernel="6.1")
    a, _ = nodes = lab.guests(a=machine, b=machine)
    done = kit(nodes, "--cut", "ip link set eth1 down && echo >>/run/cuts",
               "--mend", "ip link set eth1 up")
    assert not done.returncode, done.stderr
    assert " ".join(a.nids) in done.stdout
    assert len(re.findall(r"time \| [1-9][\d,]* (?:PUTs|MB)/s[^|;]*\| not installed",
                          done.stdout)) == 4, done.stdout
    assert len(re.findall(r"iB \| [\d.]+ \| [\d.]+ \| 0 \| 0 \|", done.stdout)) == 2, done.stdout
    assert a.read("/run/cuts") == "\n\n"

    done = kit(nodes, "--cut", "ip link set eth7 down", "--mend", "true")
    assert done.returncode == 1 and "eth7" in done.stderr


@pytest.mark.stock
def test_selftest_runs_beside_it_and_alone_on_stock(lab, kit):
    ours = Machine("tcp", lustre=True)
    a, b, c = lab.guests(a=ours, b=ours, c=Machine("tcp", stock=True))
    for nodes, absent in ([a, b], 0), ([c, b], 4):
        done = kit(nodes)
        assert not done.returncode, done.stderr
        assert len(re.findall(r"\| [1-9][\d,]* (?:RPC|MB)/s \|$", done.stdout, re.M)) == 4
        assert done.stdout.count("not installed") == absent
    assert "lnet_selftest" not in b.read("/proc/modules")
