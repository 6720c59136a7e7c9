# SPDX-License-Identifier: GPL-2.0
"""Rails that are full, lossy or long, or a receiver that stands still, must cause no failover.

Each case is a pair of nodes on two rails, and all run at once. The argument is the time in seconds.
"""

import sys
import time

from lab import Node, Run, open_lab

RAILS = "tcp tcp1"
MIXED = "--op put,get,put-noack --size 64,4k,64k --pause 20"
# What shapes each direction of a rail, how many of the rails, and the traffic.
SHAPED = {
    "saturated": ("tbf rate 8mbit burst 32k latency 200ms", 2,
                  "--op put,get --size 1M --window 16"),
    "lossy": ("netem loss 1%", 2, MIXED),
    "one_lossy": ("netem loss 1%", 1, MIXED),
    "distant": ("netem delay 100ms", 2, MIXED),
    "one_distant": ("netem delay 100ms", 1, MIXED),
}
PAUSE_S, BETWEEN_PAUSES_S = 2, 8


def start(client: Node, server: Node, options: str) -> tuple[Node, Node, Run]:
    server.serve()
    return client, server, client.start_traffic(server, f"{options} --quiet")


def main(seconds: float) -> int:
    with open_lab() as lab:
        client, paused = lab.guests(client=RAILS, paused=RAILS)
        cases = {}
        for index, (name, (qdisc, count, options)) in enumerate(SHAPED.items()):
            near, far = lab.nodes(**{f"near{index}": RAILS, f"far{index}": RAILS})
            for rail in near.rails[:count] + far.rails[:count]:
                rail.shape(qdisc)
            cases[name] = start(near, far, options)
        cases["paused"] = start(client, paused, MIXED)

        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(BETWEEN_PAUSES_S)
            paused.guest.monitor("stop")
            time.sleep(PAUSE_S)
            paused.guest.monitor("cont")

        alarms = 0
        for name, (near, far, run) in cases.items():
            summary = run.stop().check_accounted_for()
            failovers = near.statistics()["failovers"] + far.statistics()["failovers"]
            alarms += failovers + summary["failed"]
            print(name, f"failovers={failovers}", *(f"{key}={summary[key]}" for key in (
                "sent", "failed", "seconds", "MB_per_s", "worst_s")), flush=True)
        return 1 if alarms else 0


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 300))
