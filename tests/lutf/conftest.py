# SPDX-License-Identifier: GPL-2.0
import os

import pytest

from lab import Lab, Session
from lab.image import stock_series, stock_tree
from lab.session import CLOCK_KERNEL


def pytest_addoption(parser):
    parser.addoption("--kernel",
                     help="debug, clock, 5.10, 6.1, 6.12 or newest; by default $KERNEL, or debug")
    parser.addoption("--real-clock", action="store_true",
                     help="run the tests marked `clock` on --kernel, and none on the virtual clock")
    parser.addoption("--leaks", choices=("end", "each", "never"), default="end",
                     help="when to scan the shared guest for leaks: at its end, or after each test")
    parser.addoption("--rounds", type=int, default=3, help="how often to load and unload LNet")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("clock") and "lab" in metafunc.fixturenames:
        metafunc.parametrize("lab", ["virtual", "real"], indirect=True)


def wanted(item):
    """Whether a test runs, given its clock. Only now are the marks of its parameters known."""
    clock = item.callspec.params.get("lab") if hasattr(item, "callspec") else None
    virtual = clock == "virtual" or "virtual_lab" in item.fixturenames
    if item.config.getoption("real_clock"):
        return not virtual
    if (item.config.getoption("kernel") or os.environ.get("KERNEL")) == CLOCK_KERNEL:
        return virtual or "lab_session" not in item.fixturenames
    return clock != "real" or item.get_closest_marker("real_clock_too")


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


def pytest_runtest_setup(item):
    if not item.get_closest_marker("stock"):
        return
    if not stock_tree():
        pytest.skip("set STOCK_LUSTRE to a built Lustre tree")
    if hasattr(item, "callspec") and item.callspec.params.get("ipv6") and stock_series() == "2.15":
        pytest.skip("Lustre 2.15 has no IPv6")


@pytest.fixture(scope="session")
def lab_session(pytestconfig):
    session = Session(pytestconfig.getoption("kernel"))
    yield session
    session.close(check_leaks=pytestconfig.getoption("leaks") == "end")


@pytest.fixture
def lab(lab_session, request):
    if request.node.get_closest_marker("debug_kernel") and not lab_session.kernel.debug:
        pytest.skip("needs the debug kernel")
    lab = Lab(lab_session, virtual_clock=getattr(request, "param", None) == "virtual")
    yield lab
    lab.close(scan_shared_guest=request.config.getoption("leaks") == "each")


@pytest.fixture
def virtual_lab(lab_session):
    """For a test that makes sense on the virtual clock alone."""
    lab = Lab(lab_session, virtual_clock=True)
    yield lab
    lab.close()
