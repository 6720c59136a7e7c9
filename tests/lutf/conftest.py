# SPDX-License-Identifier: GPL-2.0
import os

import pytest

from lab import Lab, Session


def pytest_addoption(parser):
    parser.addoption("--kernel", help="debug, 6.1 or 6.12; the default is $KERNEL, or debug")
    parser.addoption("--leaks", choices=("end", "each", "never"), default="end",
                     help="when to scan the shared guest for leaks: at its end, or after each test")
    parser.addoption("--rounds", type=int, default=3, help="how often to load and unload LNet")


def pytest_runtest_setup(item):
    if item.get_closest_marker("stock") and not os.environ.get("STOCK_LUSTRE"):
        pytest.skip("set STOCK_LUSTRE to a built Lustre tree")


@pytest.fixture(scope="session")
def lab_session(pytestconfig):
    session = Session(pytestconfig.getoption("kernel"))
    yield session
    session.close(check_leaks=pytestconfig.getoption("leaks") == "end")


@pytest.fixture
def lab(lab_session, request):
    if request.node.get_closest_marker("debug_kernel") and not lab_session.kernel.debug:
        pytest.skip("needs the debug kernel")
    lab = Lab(lab_session)
    yield lab
    lab.close(scan_shared_guest=request.config.getoption("leaks") == "each")
