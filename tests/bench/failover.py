# SPDX-License-Identifier: GPL-2.0
"""What a silent cut costs, and how soon a rail is used again after an outage of 5 s.

Two guests on two rails; 4 KiB messages, 8 in flight, at most one in 2 ms. The argument is the
number of cuts of each kind.
"""

import statistics
import sys
import time

from lab import Node, open_lab, wait_for

OUTAGE_S = 5
FLOWS = {"put": "--op put", "put_noack": "--op put-noack", "named_source": "--source {nid}",
         "get": "--op get"}


def payloads(client: Node, server: Node) -> int:
    """Counts what the first rail has carried, where pings add up to nothing."""
    return (client.rails[0].received() + server.rails[0].received()) // 4096


def outage(client: Node, server: Node, options: str) -> dict[str, float]:
    run = client.start_traffic(server, "--pause 2 " + options.format(nid=client.nid))
    run.wait_for_progress(client.nid)
    server.rails[0].cut()
    time.sleep(OUTAGE_S)
    before = payloads(client, server)
    server.rails[0].mend()
    mended = time.monotonic()
    wait_for(lambda: payloads(client, server) > before + 16, longest_pause=0.05)
    returned = time.monotonic() - mended
    summary = run.stop().result()
    return {"stall_s": summary["stall_s"], "worst_s": summary["worst_s"], "return_s": returned,
            "failed": summary["failed"], "missing": summary["receiver"]["missing"],
            "twice": summary["receiver"]["duplicated"]}


def main(rounds: int) -> None:
    with open_lab() as lab:
        client, server = lab.guests(client="tcp tcp1", server="tcp tcp1")
        server.serve()
        print(f"median/worst of {rounds}")
        for name, options in FLOWS.items():
            results = [outage(client, server, options) for _ in range(rounds)]
            columns = {key: [result[key] for result in results] for key in results[0]}
            print(name, *(f"{key}={statistics.median(values):.3g}/{max(values):.3g}"
                          for key, values in columns.items()), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
