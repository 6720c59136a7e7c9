# SPDX-License-Identifier: GPL-2.0
"""A QEMU guest, and the checks on its kernel."""

import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from . import clock
from .channel import Channel, Listener
from .errors import LabError, wait_for
from .image import Image
from .shell import Shell

COMPLAINT = re.compile(
    r"BUG:|WARNING:|UBSAN:|ODEBUG:|Oops|LBUG|kernel BUG|Kernel panic|general protection fault"
    r"|blocked for more than|detected stall|unregister_netdevice: waiting|Call Trace:"
    r"|memory leaked|leaked: -?[1-9]")

# norandmaps lets QEMU reuse its translations from one process to the next. The watchdogs are
# slowed because a busy build machine can hold a virtual CPU still for many seconds. ACPI's
# interrupt routing takes a debug kernel half a minute a device, and they all use MSI.
KERNEL_ARGUMENTS = """console=ttyS0 loglevel=5 panic=-1 oops=panic no_timer_check tsc=reliable
    mitigations=off norandmaps nokaslr net.ifnames=0 dummy.numdummies=0 cryptomgr.notests
    watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=120 rcupdate.rcu_expedited=1
    log_buf_len=1M acpi=noirq pty.legacy_count=0""".split()

# Drivers first: each holds the core.
LNET_MODULES = "lnet_kunit lnet_traffic lnet_selftest ko2iblnd ksocklnd lnet libcfs".split()
# Setting lnet_health_sensitivity to 0 zeroes this too, so it is restored, and last.
DEPENDENT_PARAMETER = "lnet_retry_count"
GCOV = "/sys/kernel/debug/gcov"
KMEMLEAK = "/sys/kernel/debug/kmemleak"
KMEMLEAK_MINIMUM_AGE_S = 5
# A kernel argument that finds leaks where there is no kmemleak.
TRACK_ALLOCATIONS = "slub_debug=U,kmalloc-*"


@dataclass(frozen=True)
class Machine:
    """A guest's hardware and software. Its CPUs and NICs are divided among `numa` nodes."""

    nets: str = ""
    cpus: int = 1
    memory_mb: int = 1024
    numa: int = 0
    icount: bool = False
    stock: bool = False
    lustre: bool = False
    old: bool = False  # Its stock LNet or its Lustre is OLD_LUSTRE's
    kernel: str | None = None
    kernel_arguments: str = ""
    qemu_arguments: Sequence[str] = ()


def numa_arguments(machine: Machine) -> list[str]:
    """CPUs, a share of memory and a PCI root for each node."""
    words, share, each = "", machine.memory_mb // machine.numa, machine.cpus // machine.numa
    for node in range(machine.numa):
        words += f""" -object memory-backend-ram,id=ram{node},size={share}M
            -numa node,nodeid={node},cpus={node * each}-{(node + 1) * each - 1},memdev=ram{node}
            -device pxb,id=root{node},bus=pci.0,bus_nr={32 * (node + 1)},numa_node={node}"""
    return words.split()


def nic_arguments(machine: Machine, taps: Sequence[str]) -> list[str]:
    words = ""
    for index, tap in enumerate(taps):
        mac = ":".join(f"{byte:02x}" for byte in b"\x52\x54" + os.urandom(3) + bytes([index]))
        bus = f"bus=root{index * machine.numa // len(taps)}," if machine.numa else ""
        words += f""" -netdev tap,id={tap},ifname={tap},script=no,downscript=no
            -device virtio-net-pci,netdev={tap},id=nic-{tap},mac={mac},{bus}romfile="""
    return words.split()


class Guest(Shell):
    """Starts booting at once; the first command waits for it."""

    def __init__(self, name: str, image: Image, machine: Machine, console: Path,
                 taps: Sequence[str] = ()) -> None:
        self.image = image
        self._console = console
        self._console_checked = 0
        self._parameters: dict[str, str] = {}
        console.touch()
        super().__init__(name, self._start(name, machine, taps))

    def _start(self, name: str, machine: Machine, taps: Sequence[str]) -> Channel:
        image, console = self.image, self._console
        agent, agent_end = socket.socketpair()
        self._monitor, monitor_end = socket.socketpair()
        # With a thread for each of many CPUs, QEMU can crash a guest that patches its own code.
        threads = ",thread=single" if machine.cpus > 4 else ""
        accelerator = "kvm -cpu host" if os.environ.get("LAB_KVM") and not machine.icount else \
            f"tcg{threads} -cpu qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt"
        qemu, arguments = f"x86_64 -accel {accelerator}", ""
        if image.kernel.arm64:
            qemu = "aarch64 -machine virt -cpu cortex-a72"
            arguments = f"console=ttyAMA0 LAB_USR={image.kernel.root}/programs"
        command = f"""setpriv --pdeathsig KILL qemu-system-{qemu} -nodefaults -display none
            -no-reboot -m {machine.memory_mb}
            -smp {machine.cpus},sockets={machine.cpus} {"-icount shift=0" if machine.icount else ""}
            -kernel {image.kernel.root}/vmlinuz -initrd {image.initramfs} -serial file:{console}
            -virtfs local,path=/,mount_tag=files,security_model=none,readonly=on,multidevs=remap
            -chardev socket,id=monitor,fd={monitor_end.fileno()} -mon monitor
            -chardev socket,id=agent,fd={agent_end.fileno()}
            -device virtio-serial -device virtserialport,chardev=agent,nr=1""".split()
        command += numa_arguments(machine) if machine.numa else []
        command += [*nic_arguments(machine, taps), *machine.qemu_arguments, "-append", " ".join(
            [*KERNEL_ARGUMENTS, f"hostname={name}", f"LAB_STAGE={image.stage}",
             arguments, machine.kernel_arguments])]
        with agent_end, monitor_end:
            self._qemu = subprocess.Popen(command, pass_fds=(agent_end.fileno(),
                                                             monitor_end.fileno()))
        return Listener(agent, self._diagnose)

    def _diagnose(self) -> str:
        return f"\nconsole:\n{self.console()[-8000:]}"

    def console(self) -> str:
        """The kernel's warnings and errors; `dmesg` has the rest."""
        return self._console.read_text(errors="replace")

    def keeping_time(self) -> AbstractContextManager[None]:
        """Within it, the lab waits by this guest's clock."""
        return clock.using(time)

    def monitor(self, command: str) -> None:
        """Sends a command to QEMU's monitor."""
        self._monitor.sendall(f"{command}\n".encode())

    def name_nics(self) -> None:
        """The kernel may probe them in another order; a MAC address ends in its NIC's place."""
        places = {name: int(self.read(f"/sys/class/net/{name}/address")[-3:], 16)
                  for name in self.interfaces() if name.startswith("eth")}
        if any(name != f"eth{place}" for name, place in places.items()):
            self.ip([*(f"link set {name} name nic{place}" for name, place in places.items()),
                     *(f"link set nic{place} name eth{place}" for place in places.values())])

    def loaded(self) -> list[str]:
        present = {row.split()[0] for row in self.read("/proc/modules").splitlines()}
        return [module for module in LNET_MODULES if module in present]

    def load(self) -> None:
        """Loads the core, the TCP driver and the traffic module."""
        wanted = {"lnet", "ksocklnd", "lnet_traffic"} & self.image.modules
        if missing := sorted(wanted - set(self.loaded())):
            self.run(["modprobe", "-a", *missing])

    def unload(self) -> None:
        self._parameters.clear()
        if "lnet_pump " in self.read("/proc/modules"):
            self.run("rmmod lnet_pump")  # It is a user of LNet, as Lustre is.
        if loaded := self.loaded():
            # The job of a traffic process that was killed can outlive it a little.
            wait_for(lambda: "-16" not in self.attempt("lnetctl lnet unconfigure").stderr,
                     "LNet's users to go")
            self.run(["rmmod", *loaded])

    def set_parameter(self, module: str, name: str, value: object) -> None:
        """Changes a writable module parameter until the end of the test."""
        path = f"/sys/module/{module}/parameters/{name}"
        for changed in f"/sys/module/lnet/parameters/{DEPENDENT_PARAMETER}", path:
            self._parameters.setdefault(changed, self.read(changed))
        self.write(path, str(value))

    def restore_parameters(self) -> None:
        while self._parameters:
            self.write(*self._parameters.popitem())

    def check_console(self) -> None:
        """Fails if the kernel has complained since the last check."""
        start = self._console_checked
        if COMPLAINT.search(self.console(), start):
            time.sleep(3)  # The rest of the report is still crossing the serial line.
        text = self.console()
        self._console_checked = text.rfind("\n") + 1
        if complaint := COMPLAINT.search(text, start):
            report = text[max(start, complaint.start() - 500):][:16000]
            raise LabError(f"{self.name}'s kernel complained:\n{report}")

    def check_leaks(self) -> None:
        """Unloads the modules, and fails if the kernel can tell that they left memory behind."""
        self.unload()
        if self.image.kernel.debug:
            # kmemleak reports only objects of some age that two scans found unchanged.
            old_enough = time.monotonic() + KMEMLEAK_MINIMUM_AGE_S
            self.write(KMEMLEAK, "scan", timeout=600)
            time.sleep(max(0, old_enough - time.monotonic()))
            self.write(KMEMLEAK, "scan", timeout=600)
            if self.read(KMEMLEAK):
                self.load()  # Likely at the same addresses, which puts names to the traces.
                report = self.read(KMEMLEAK)[:16000]
                self.write(KMEMLEAK, "clear")
                raise LabError(f"{self.name} leaked:\n{report}")
        else:
            wait_for(lambda: not self._orphaned_objects(),
                     lambda: f"{self.name} to free:\n{self._orphaned_objects()}")
        self.check_console()

    def _orphaned_objects(self) -> str:
        """After a boot with TRACK_ALLOCATIONS, live objects whose allocator has no name now."""
        if TRACK_ALLOCATIONS not in self.read("/proc/cmdline"):
            return ""
        search = self.attempt("grep -E '^ *[0-9]+ 0x' /sys/kernel/debug/slab/*/alloc_traces")
        return (search if search.status == 1 else search.check()).stdout

    def save_coverage(self, folder: str) -> None:
        """The kernel has added up the counts of every load of a module."""
        saved = Path(tempfile.mkdtemp(dir=folder))
        for path in self.run(["find", GCOV, "-name", "*.gcda"]).splitlines():
            data = saved / path.removeprefix(f"{GCOV}/").replace("/", "-")
            data.write_bytes(self.read_bytes(path))
            data.with_suffix(".gcno").symlink_to(Path(path.removeprefix(GCOV)).with_suffix(".gcno"))

    def power_off(self) -> None:
        if self.image.coverage and self.channel.alive:
            self.save_coverage(self.image.coverage)
        self._qemu.kill()
        self._qemu.wait()
        self._monitor.close()
