# SPDX-License-Identifier: GPL-2.0
"""What a guest boots: a kernel, an initramfs, and a stage with the modules and tools under test."""

import lzma
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from .errors import LabError

CHECKOUT = Path(__file__).resolve().parents[3]
AGENT = CHECKOUT / "build/user/lab-agent"

BOOT_MODULES = "virtio_pci virtio_console virtio_net 9pnet_virtio 9p overlay".split()
# A guest can load these, and whatever they or the modules under test depend on.
MODULES = """veth bridge dummy sch_netem sch_tbf sch_prio sch_ingress cls_u32 act_gact tcp_diag
    bonding rdma_rxe siw rdma_ucm crc32_generic crc32c_generic libcrc32c""".split()
STOCK_MODULES = "libcfs lnet ksocklnd ko2iblnd lnet_selftest".split()
STOCK_TOOLS = ["lnet/utils/lnetctl", "lnet/utils/lst", "lustre/utils/lctl",
               "lustre/utils/mount.lustre"]
SWITCH_LNET = CHECKOUT / "lnet/compat/switch-lnet"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout.strip()


def module_name(path: str) -> str:
    return Path(path).name.partition(".")[0].replace("-", "_")


class Kernel:
    """One that kernel/provide knows. Its first use may download, so precedes isolation."""

    def __init__(self, name: str) -> None:
        self.root = Path(output_of(Path(__file__).parent / "kernel/provide", name))
        self.name = name
        self.debug = name == "debug"
        self.arm64 = name == "arm64"
        self.programs = CHECKOUT / "build" / ("user-arm64" if self.arm64 else "user")
        self.modules = next((self.root / "lib/modules").iterdir())
        self.release = self.modules.name

    def load_order(self, names: Iterable[str]) -> list[Path]:
        """The files of those modules that are not built in, each after what it depends on."""
        rows = (re.split("[: ]+", row.strip(": "))
                for row in (self.modules / "modules.dep").read_text().splitlines())
        needs = {module_name(row[0]): row[::-1] for row in rows}
        files = [file for name in names for file in needs.get(module_name(name), [])]
        return [self.modules / file for file in dict.fromkeys(files)]


@cache
def kernel_named(name: str) -> Kernel:
    return Kernel(name)


def stock_tree(old: bool = False) -> Path | None:
    tree = os.environ.get("OLD_LUSTRE" if old else "STOCK_LUSTRE")
    return Path(tree).resolve() if tree else None


@cache
def stock_series() -> str:
    """Such as 2.15."""
    return output_of(SWITCH_LNET, "series", "--lustre", os.environ["STOCK_LUSTRE"])


@cache
def stock_modules(tree: Path) -> list[Path]:
    found = [ko for ko in tree.rglob("*.ko") if ko.stem in STOCK_MODULES]
    if not found:
        raise LabError(f"STOCK_LUSTRE: {tree} has no built LNet modules")
    return found


def stock_kernel(tree: Path) -> Kernel:
    return kernel_named(output_of("modinfo", "-F", "vermagic", stock_modules(tree)[0]).split()[0])


@cache
def lustre_modules(tree: Path) -> list[Path]:
    """All but LNet's core and its drivers."""
    return [ko for ko in tree.rglob("*.ko") if not re.fullmatch(r"lnet|.*lnd", ko.stem)]


def copy_module(source: Path, target: Path) -> None:
    """Decompressing here spares the emulated CPU."""
    data = source.read_bytes()
    target.write_bytes(lzma.decompress(data) if source.suffix == ".xz" else data)


def wrap_stock_tool(tool: Path, tree: Path, script: Path) -> None:
    """Goes round libtool's script, where there is one: it starts a dozen processes."""
    program = tool.parent / ".libs" / tool.name
    libraries = f"{tree}/lnet/utils/lnetconfig/.libs:{tree}/lustre/utils/.libs"
    script.write_text(f"#!/bin/sh\nLD_LIBRARY_PATH={libraries} "
                      f'exec {program if program.exists() else tool} "$@"\n')
    script.chmod(0o755)


class Image:
    """Holds copies, so that rebuilding the checkout does not disturb a running guest."""

    def __init__(self, stage: Path, kernel: Kernel, stock: Path | None = None,
                 lustre: Path | None = None) -> None:
        self.stage = stage
        self.kernel = kernel
        self.stock = stock
        self.coverage = os.environ.get("LAB_COVERAGE") if kernel.debug else None
        self.initramfs = stage / "initramfs.cpio"
        if stock:
            modules, tools = stock_modules(stock), [stock / tool for tool in STOCK_TOOLS]
        else:
            build = kernel.release + ("-coverage" if self.coverage else "")
            modules = list((CHECKOUT / "build" / build).glob("*.ko"))
            tools = [kernel.programs / "lnetctl"]
            if vendors := os.environ.get("LAB_RDMA_STACK"):
                modules += Path(vendors).rglob("*.ko")
        if lustre and not stock:
            output_of(SWITCH_LNET, "stage", "--lustre", lustre, "--to", stage / "matched")
            modules = list((stage / "matched").glob("*.ko"))
            tools += [lustre / tool for tool in STOCK_TOOLS if not tool.endswith("/lnetctl")]
        if lustre:
            modules = list(dict.fromkeys(modules + lustre_modules(lustre)))
        self.modules = {module.stem for module in modules}
        self._stage_modules(modules)
        (stage / "bin").mkdir()
        for tool in filter(Path.exists, tools):
            if (tree := stock or lustre) and tool.is_relative_to(tree):
                wrap_stock_tool(tool, tree, stage / "bin" / tool.name)
            else:
                shutil.copy(tool, stage / "bin")
        self._pack_initramfs()

    def _stage_modules(self, modules: list[Path]) -> None:
        folder = self.stage / "lib/modules" / self.kernel.release
        folder.mkdir(parents=True)
        wanted = list(MODULES)
        objcopy = "aarch64-linux-gnu-objcopy" if self.kernel.arm64 else "objcopy"
        for module in modules:
            output_of(objcopy, "--strip-debug", module, folder / module.name)
            wanted += output_of("modinfo", "-F", "depends", module).split(",")
        for file in self.kernel.load_order(name for name in wanted if name not in self.modules):
            if module_name(file.name) not in self.modules:
                copy_module(file, folder / file.name.removesuffix(".xz"))
        for index in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
            shutil.copy(self.kernel.modules / index, folder)
        output_of("depmod", "-b", self.stage, self.kernel.release)

    def _pack_initramfs(self) -> None:
        folder = self.stage / "initramfs"
        folder.mkdir()
        shutil.copy(self.kernel.programs / AGENT.name, folder / "init")
        for position, file in enumerate(self.kernel.load_order(BOOT_MODULES)):
            copy_module(file, folder / f"{position:02}-{module_name(file.name)}.ko")
        for port in self.stage.glob("lib/modules/*/lab_port.ko"):
            shutil.copy(port, folder)
        subprocess.run(["cpio", "--quiet", "-oH", "newc", "-O", self.initramfs], cwd=folder,
                       input="\n".join(os.listdir(folder)), text=True, check=True)
