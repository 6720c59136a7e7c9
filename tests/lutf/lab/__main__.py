# SPDX-License-Identifier: GPL-2.0
"""`make shell`: a root shell in a throwaway guest."""

from . import Machine, open_lab
from .image import CHECKOUT

TERMINAL = "-chardev stdio,id=terminal,signal=off -device virtconsole,chardev=terminal".split()
A_DAY = 24 * 3600

with open_lab(shared=Machine(cpus=2, memory_mb=2048, qemu_arguments=TERMINAL)) as lab:
    greeting = "The modules are loaded. Nothing written here outlasts `exit`.\n"
    for node in lab.nodes(a="tcp tcp1", b="tcp tcp1"):
        greeting += f"`ip netns exec {node.name} bash` enters the node {', '.join(node.nids)}.\n"
    lab.guest.write("/run/greeting", greeting)
    lab.guest.attempt(f"cd {CHECKOUT}; exec <>/dev/hvc0 >&0 2>&0; cat /run/greeting; exec bash -i",
                      timeout=A_DAY)
