# SPDX-License-Identifier: GPL-2.0
"""The module parameters that divide the CPUs for Lustre, and where an NI's work runs."""

import re

from lab import Machine, wait_for
from lab.routed import add_route, join

TABLE = "/sys/kernel/debug/lnet/cpu_partition_table"


def test_parameters_divide_the_cpus(lab):
    guest = lab.guest
    assert guest.read(TABLE) == "0\t: 0 1\n"
    guest.unload()
    try:
        assert guest.attempt(["modprobe", "lnet", 'cpu_pattern="0[0] 1[0]"']).status
        assert "cpu_pattern: a CPU is in two partitions" in guest.console()
        guest.run(["modprobe", "lnet", 'cpu_pattern="0[1] 1[0]"'])
        assert guest.read(TABLE) == "0\t: 1\n1\t: 0\n"
    finally:
        guest.unload()
        guest.load()


def test_credits_and_buffers_are_divided_among_partitions_and_all_come_back(lab):
    guest = lab.guest
    router, server, *clients = nodes = lab.nodes(router="tcp tcp1", server="tcp1", configure=False,
                                                 **{f"c{i}": "tcp" for i in range(4)})
    guest.unload()
    try:
        guest.run(["modprobe", "lnet", "cpu_npartitions=2"])
        guest.load()
        for node in nodes:
            node.configure(private=node is not router)
        router.lnetctl("set large_buffers 5")
        server.serve()
        join(clients[0], [router], server)
        for client in clients[1:]:
            add_route(client, "tcp1", router)
        for run in [client.start_traffic(server, "--op put,get --size 64,32k --count 40")
                    for client in clients]:
            run.check()

        def table(name):
            rows = guest.read(f"/sys/kernel/debug/lnet/{name}").splitlines()
            return [row.split() for row in rows[1:]]

        wait_for(lambda: table("buffers")[-1][1:3] == ["5", "5"])
        assert [row[6:8] for row in table("nis")[1:]] == [["256", "256"]] * 2
        assert int(table("buffers")[-1][3]) < 5
    finally:
        guest.channel.kill_jobs()
        lab.remove(*nodes)
        guest.unload()
        guest.load()


def cpus_working_for(node, workqueue):
    names = node.attempt("cat /proc/[0-9]*/comm").stdout
    return list(map(int, re.findall(rf"kworker/(\d+):\d+\+{workqueue}", names)))


def cpus_at_work(node, run):
    """On which the TCP driver's workers are caught."""
    seen = []

    def look():
        seen.extend(cpus_working_for(node, "socklnd_io"))
        return len(seen) >= 5

    run.wait_for_progress()
    wait_for(look)
    run.stop().check()
    return set(seen)


def test_an_nis_work_runs_near_its_device_or_in_its_partitions(lab):
    a, b = lab.guests(a=Machine("tcp tcp1", cpus=2, numa=2), b="tcp tcp1", configure=False)
    address = f"{a.rails[1].address}/24 dev"
    a.ip(["link add br0 up type bridge", "link set eth1 master br0",
          f"address del {address} eth1", f"address add {address} br0"])
    b.configure()
    b.serve()
    a.lnetctl("lnet configure")
    for option, cpu in ("", 1), ("--cpt [0]", 0):
        a.lnetctl(f"net add --net tcp1 --if br0 {option}")
        assert a.local_nis(3)[a.nids[1]]["dev cpt"] == 1
        run = a.start_traffic(b.nids[1], "--op get --size 1M --duration 0 --no-check")
        assert cpus_at_work(a, run) == {cpu}
        a.lnetctl("net del --net tcp1")


def test_a_peers_rdma_connections_work_side_by_side_and_close_without_loss(lab):
    a, b = lab.guests(a=Machine("o2ib", cpus=2), b="o2ib", configure=False)
    b.configure()
    a.run("lnetctl lnet configure; lnetctl net add --net o2ib --if eth0 --conns-per-peer 4")
    a.serve()
    b.serve()
    load = "--op put,get,put-noack --size 64,3k,20k --window 16"
    runs = [a.start_traffic(b, load)]
    runs[0].wait_for_progress()
    runs.append(b.start_traffic(a, load))
    wait_for(lambda: set(cpus_working_for(a, "o2iblnd")) == {0, 1})

    b.run("rdma link delete rxe_eth0; rdma link add rxe_eth0 type rxe netdev eth0")
    wait_for(lambda: a.local_nis(3)[a.nid]["lnd statistics"]["connections_closed"] >= 4)
    for run in runs:
        run.wait_for_progress()
        run.stop().check()
