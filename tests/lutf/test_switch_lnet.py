# SPDX-License-Identifier: GPL-2.0
"""switch-lnet, on a node image that holds some of STOCK_LUSTRE's modules."""

import subprocess

import pytest

from lab.image import SWITCH_LNET, output_of, stock_kernel, stock_tree

pytestmark = pytest.mark.stock


class NodeImage:
    def __init__(self, root):
        self.root = root
        self.kernel = stock_kernel(stock_tree())
        self.release = self.kernel.release
        self.updates = root / "lib/modules" / self.release / "updates"
        self.updates.mkdir(parents=True)
        for module in stock_tree().rglob("*.ko"):
            if module.stem in ("libcfs", "lnet", "ksocklnd", "obdclass", "ptlrpc"):
                output_of("objcopy", "--strip-debug", module, self.updates / module.name)
        self.lnetctl = self.write("usr/sbin/lnetctl", "stock")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def switch(self, action):
        return subprocess.run([SWITCH_LNET, action, "--root", self.root, "--kernel", self.release],
                              text=True, capture_output=True)

    def chosen(self, name):
        return output_of("modinfo", "-b", self.root, "-k", self.release, "-n", name)

    def files(self):
        output_of("depmod", "-b", self.root, self.release)
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def refusal(self):
        before = self.files()
        attempt = self.switch("install")
        assert attempt.returncode and self.files() == before
        return attempt.stderr


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
    node = NodeImage(tmp_path)
    if not (node.updates / "ptlrpc.ko").exists():
        pytest.skip("STOCK_LUSTRE has only LNet built")
    return node


def versions(option, module):
    return dict(row.split()[::-1] for row in output_of("modprobe", option, module).splitlines())


def test_install_and_revert(node):
    before = node.files()
    for _ in range(2):
        node.switch("install").check_returncode()
        assert "lnet-next" in node.chosen("lnet") and "lnet-next" in node.chosen("ksocklnd")
    exported = versions("--show-exports", node.chosen("lnet"))
    for user in "ptlrpc", "obdclass", "ksocklnd", "lnet_traffic":
        wanted = versions("--dump-modversions", node.chosen(user))
        shared = wanted.keys() & exported.keys()
        assert shared and all(wanted[name] == exported[name] for name in shared)
    assert node.lnetctl.read_bytes().startswith(b"\x7fELF")

    node.switch("revert").check_returncode()
    assert node.files() == before


@pytest.mark.parametrize("version", ["2.15.5", "2.12.9", "2.18.0"])
def test_a_release_that_was_not_read_is_refused(node, version):
    ptlrpc = node.updates / "ptlrpc.ko"
    genuine = output_of("modinfo", "-F", "version", ptlrpc)[:len(version)]
    ptlrpc.write_bytes(ptlrpc.read_bytes().replace(f"version={genuine}".encode(),
                                                   f"version={version}".encode()))
    assert f"this is Lustre {version}" in node.refusal()


@pytest.mark.parametrize("name, text", [
    ("etc/lnet.conf", "net:\r\n  - net type: kfi1 # Slingshot\r\n"),
    ("etc/modprobe.d/lustre.conf", 'options lnet \\\n  networks="tcp(eth0), kfi(cxi0)"\n')])
def test_a_node_that_uses_another_driver_is_refused(node, name, text):
    (node.updates / "ksocklnd.ko").rename(node.updates / "kkfilnd.ko")
    node.write("etc/modprobe.d/routes.conf", 'options lnet routes="kfi 10.0.0.1@tcp"\n')
    node.files()
    assert "kkfilnd is a driver for stock LNet" in node.switch("install").stderr
    node.switch("revert").check_returncode()
    node.write(name, text)
    assert "uses the driver kkfilnd" in node.refusal()


def test_a_node_that_uses_gpu_memory_is_refused(node):
    node.write("etc/modules-load.d/gds.conf", "nvidia-fs\n")
    assert "GPUDirect" in node.refusal()


def test_a_driver_for_another_rdma_stack_is_refused(node):
    rdma_cm = node.kernel.load_order(["rdma_cm"])[-1]
    checksum = int(versions("--show-exports", rdma_cm)["rdma_resolve_addr"], 16)
    (node.updates / "rdma_cm.ko").write_bytes(rdma_cm.read_bytes().replace(
        checksum.to_bytes(4, "little"), (checksum ^ 1).to_bytes(4, "little")))
    assert "ko2iblnd.ko would not load" in node.refusal()
