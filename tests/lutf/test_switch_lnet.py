# SPDX-License-Identifier: GPL-2.0
"""switch-lnet, on a node image that holds some of STOCK_LUSTRE's modules."""

import subprocess

import pytest

from lab.image import SWITCH_LNET, output_of, stock_kernel, stock_tree

pytestmark = pytest.mark.stock


def test_install_and_revert(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
    release = stock_kernel(stock_tree()).release
    lustre = tmp_path / "lib/modules" / release / "updates"
    lustre.mkdir(parents=True)
    for module in stock_tree().rglob("*.ko"):
        if module.stem in ("libcfs", "lnet", "ksocklnd", "obdclass", "ptlrpc"):
            output_of("objcopy", "--strip-debug", module, lustre / module.name)
    ptlrpc, lnetctl = lustre / "ptlrpc.ko", tmp_path / "usr/sbin/lnetctl"
    if not ptlrpc.exists():
        pytest.skip("STOCK_LUSTRE has only LNet built")
    lnetctl.parent.mkdir(parents=True)
    lnetctl.write_text("stock")
    output_of("depmod", "-b", tmp_path, release)

    def switch(action):
        return subprocess.run([SWITCH_LNET, action, "--root", tmp_path, "--kernel", release],
                              text=True, capture_output=True)

    def chosen(name):
        return output_of("modinfo", "-b", tmp_path, "-k", release, "-n", name)

    def versions(option, module):
        return dict(row.split()[::-1] for row in output_of("modprobe", option, module).splitlines())

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    genuine = ptlrpc.read_bytes()
    ptlrpc.write_bytes(genuine.replace(b"version=2.17.0", b"version=2.15.6"))
    before = files()
    assert "this is Lustre 2.15.6" in switch("install").stderr
    assert files() == before
    ptlrpc.write_bytes(genuine)

    before = files()
    for _ in range(2):
        switch("install").check_returncode()
        assert "lnet-next" in chosen("lnet") and "lnet-next" in chosen("ksocklnd")
    exported = versions("--show-exports", chosen("lnet"))
    for user in "ptlrpc", "obdclass", "ksocklnd", "lnet_traffic":
        wanted = versions("--dump-modversions", chosen(user))
        shared = wanted.keys() & exported.keys()
        assert shared and all(wanted[name] == exported[name] for name in shared)
    assert lnetctl.read_bytes().startswith(b"\x7fELF")

    switch("revert").check_returncode()
    assert files() == before
