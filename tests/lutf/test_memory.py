# SPDX-License-Identifier: GPL-2.0
"""Write-back needs the network most when there is no memory left."""

import pytest

from lab.cost import PUMP, load_pump, put


@pytest.mark.smoke
def test_sending_goes_on_with_no_memory_left(lab):
    if lab.session.kernel.debug:
        pytest.skip("KASAN holds on to what is freed, so nothing can go on")
    a, b = nodes = lab.guests(a="tcp", b="tcp")
    for node in nodes:
        load_pump(node)
    put(a, b.nid, 8, size=1 << 20)

    # Each succeeds only if every PUT is acknowledged, before any memory comes back.
    for size, window, count in (64, 512, 2000), (8192, 64, 500), (1 << 20, 8, 32):
        a.write(PUMP, f"starved-put {b.nid} {size} {window} {count} 0")
    assert b.statistics()["recv_length"] > 40 << 20
