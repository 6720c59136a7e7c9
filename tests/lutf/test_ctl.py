# SPDX-License-Identifier: GPL-2.0
"""lnetctl's commands: what they print, what they refuse, and who may run them."""

import json
import re
import signal
import subprocess
import textwrap

import pytest
import yaml

from lab import wait_for
from lab.image import CHECKOUT

NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps=-all"

NET_SHOW = """\
    net:
    -     net type: lo
          local NI(s):
          -     nid: 0@lo
                status: up
    -     net type: tcp
          local NI(s):
          -     nid: 198.18.0.1@tcp
                status: up
                interfaces:
                      0: eth0
    -     net type: tcp1
          local NI(s):
          -     nid: 198.18.1.1@tcp1
                status: up
                interfaces:
                      0: eth1
"""
PING = """\
    ping:
    - primary nid: 198.18.0.2@tcp
      Multi-Rail: true
      peer_ni:
      - nid: 198.18.0.2@tcp
      - nid: 198.18.1.2@tcp1
    manage:
    - ping:
      errno: -113
      descr: ! 'failed to ping 198.19.0.1@tcp9: No route to host'
"""
GLOBAL_SHOW = """\
    global:
        numa_range: 0
        max_interfaces: 200
        discovery: 1
        drop_asym_route: 0
        retry_count: 2
        transaction_timeout: 150
        health_sensitivity: 100
        recovery_interval: 1
        router_sensitivity: 100
        lnd_timeout: 49
        response_tracking: 3
        recovery_limit: 0
        max_recovery_ping_interval: 900
"""
BY_TYPE = ["sent_stats", "received_stats", "dropped_stats"]


def refusal(job):
    """The status, errno and description, from either layout of an error block."""
    (entry,), = yaml.safe_load(job.stderr).values()
    error = entry if "errno" in entry else next(iter(entry.values()))
    return job.status, error["errno"], error["descr"]


@pytest.mark.smoke
def test_output_has_stocks_shape(lab):
    a, b = lab.nodes(a="tcp tcp1", b="tcp tcp1")
    assert a.run("lnetctl net show") == textwrap.dedent(NET_SHOW)
    assert a.run("lnetctl global show") == textwrap.dedent(GLOBAL_SHOW)
    assert a.run("lnetctl peer list") == ""
    ping = a.attempt(f"lnetctl ping 198.19.0.1@tcp9 {b.nid}")
    assert (ping.status, ping.stdout) == (255, textwrap.dedent(PING))
    found, = a.lnetctl(f"discover {b.nids[1]}")["discover"]
    assert [ni["nid"] for ni in found["peer_ni"]] == b.nids

    nis = a.local_nis(4)
    common = ["statistics", "udsp info", *BY_TYPE, "health stats", "tunables"]
    assert list(nis["0@lo"])[:11] == ["nid", "status", *common, "dev cpt", "CPT"]
    assert list(nis[a.nid])[:13] == ["nid", "status", "interfaces", *common, "lnd tunables",
                                     "dev cpt", "CPT"]
    assert nis[a.nid]["tunables"]["peer_timeout"] == 180
    assert nis[a.nid]["udsp info"] == {"net priority": -1, "nid priority": -1}
    assert sum(ni["sent_stats"]["get"] for ni in nis.values()) >= 2

    peer, = json.loads(a.run(f"lnetctl peer show --nid {b.nids[1]} -v 4 --json"))["peer"]
    assert list(peer) == ["primary nid", "Multi-Rail", "peer state", "peer ni", "requests"]
    assert list(peer["peer ni"][0]) == [
        "nid", "udsp info", "state", "max_ni_tx_credits", "available_tx_credits", "min_tx_credits",
        "tx_q_num_of_buf", "available_rtr_credits", "min_rtr_credits", "refcount", "statistics",
        *BY_TYPE, "health stats"]

    stats = a.lnetctl("stats show")["statistics"]
    assert len(stats) == 26 and stats["send_count"] >= 2
    a.lnetctl("stats reset")
    assert a.statistics()["send_count"] < stats["send_count"]


def test_a_refusal_says_why_and_changes_nothing(lab):
    a, = lab.nodes(a="tcp tcp")
    a.lnetctl("peer add --prim 198.19.0.1@tcp --nid 198.19.0.2@tcp")
    before = a.run("lnetctl export --backup")
    for command, status, errno, words in [
            ("net add --net foo --if eth0", 234, -2, "--net 'foo'"),
            ("net add --net kfi --if eth0", 234, -22, "kfi(eth0): LND type not supported"),
            ("net add --net tcp --if eth0", 234, -17, "tcp(eth0)"),
            ("net add --net tcp2 --if eth0,eth9", 234, -100, "tcp2(eth9)"),
            ("net add --net tcp2 --if eth0 --credits many", 234, -22, "--credits 'many'"),
            ("net add --net tcp2 --if eth0 --cpt [63]", 234, -22, "no such CPT"),
            ("net add --net tcp2 --peer-credit=8 --cerdits 8", 234, -22, "mean '--credits'"),
            ("net del --net tcp --if eth1,eth9", 234, -22, "tcp(eth9)"),
            ("net show --net tcp9", 234, -3, "Network is down"),
            ("peer add --prim_nid 198.19.0.3@tcp --nid 198.19.0.[4,2]@tcp", 234, -17, "198.19.0.3"),
            ("peer show --nid 198.19.0.3@tcp", 234, -2, "198.19.0.3@tcp"),
            ("set health_sensitivity 2000", 195, -61, "between 0 and 1000"),
            ("set transaction_timeout 1", 195, -61, "above retry_count"),
            ("set retry_count many", 255, -1, "cannot parse retry_count"),
            ("ping nonsense", 234, -22, "'nonsense'")]:
        found = refusal(a.attempt(f"lnetctl {command}"))
        assert found[:2] == (status, errno) and words in found[2], (command, found)
    assert a.run("lnetctl export --backup") == before


def test_settings_belong_to_their_instance(lab):
    a, = lab.nodes(a="tcp")
    a.run("lnetctl", "set health_sensitivity 0\nset max_interfaces 3\nset fast_failover 0\n")
    shown = a.lnetctl("global show -v")["global"]
    assert (shown["retry_count"], shown["lnd_timeout"]) == (0, 149)
    assert (shown["max_interfaces"], shown["fast_failover"]) == (200, 0)

    lab.guest.set_parameter("lnet", "lnet_peer_discovery_disabled", 7)
    host = lab.guest.lnetctl("global show")["global"]
    assert (host["discovery"], host["retry_count"]) == (0, 2)
    lab.guest.lnetctl("set discovery 1")
    assert lab.guest.read("/sys/module/lnet/parameters/lnet_peer_discovery_disabled") == "0\n"


def test_changing_needs_privilege_and_showing_does_not(lab):
    a, = lab.nodes(a="tcp")
    assert a.nid in a.run(f"{NOBODY} lnetctl export")
    for command in "net del --net tcp", "lnet unconfigure", f"ping {a.nid}":
        assert refusal(a.attempt(f"{NOBODY} lnetctl {command}"))[1] == -1

    refused = lab.guest.attempt(f"{NOBODY} unshare --map-root-user --net lnetctl lnet configure "
                                "--private")
    assert refused.status and "container_instances" in refused.stderr

    # Where the site allows it, root in a container has an LNet of its own, and not the host's.
    lab.guest.set_parameter("lnet", "container_instances", 1)
    container = lab.guest.attempt(f"{NOBODY} unshare --map-root-user --net lnetctl", """
        set numa_range 7
        lnet configure
        lnet configure --private
        set numa_range 9
        global show""")
    assert container.stderr.count("CAP_NET_ADMIN") == 2
    assert container.yaml()["global"]["numa_range"] == 9
    assert lab.guest.read("/sys/module/lnet/parameters/lnet_numa_range") == "0\n"


def test_a_containers_instance_is_charged_to_it(lab):
    lab.guest.set_parameter("lnet", "container_instances", 1)
    peers = "peer: [" + ", ".join(f"{{primary nid: 198.19.{n // 250}.{n % 250 + 1}@tcp}}"
                                  for n in range(1000)) + "]"
    lab.guest.write("/run/peers.yaml", peers)
    lab.guest.write("/run/container", """set -e
        lnetctl lnet configure --private
        kernel() { awk '$1 == "slab_unreclaimable" { print $2 }' /run/cgroup/box/memory.stat; }
        kernel; lnetctl import /run/peers.yaml; sleep 3; kernel""")
    before, after = lab.guest.run(f"""mkdir -p /run/cgroup; mount -t cgroup2 none /run/cgroup
        cd /run/cgroup; echo +memory >cgroup.subtree_control; mkdir box
        (echo 0 >box/cgroup.procs; exec {NOBODY} unshare --map-root-user --net bash /run/container)
        rmdir box; cd /; umount /run/cgroup""").split()
    assert int(after) - int(before) > 1000 * 700


def test_ping_ends_at_its_timeout_and_on_interrupt(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    a.lnetctl(f"ping {b.nid}")
    b.lnetctl("fault drop add -s *@tcp -d *@tcp -r 1 -m get")
    late = a.attempt(f"lnetctl ping --timeout 1 {b.nid}")
    assert (late.status, late.yaml()["manage"][0]["errno"]) == (255, -110)

    sent = a.statistics()["send_count"]
    waiting = a.start(f"lnetctl ping --timeout 3000 {b.nid}")
    wait_for(lambda: a.statistics()["send_count"] > sent)
    assert waiting.interrupt().status == -signal.SIGINT
    a.lnetctl("lnet unconfigure")


def test_monitor_reports_its_own_instances_changes(lab):
    a, b = lab.nodes(a="tcp tcp1", b="tcp")
    monitor = a.start("lnetctl monitor")
    monitor.wait_for_output("ready")
    b.lnetctl("peer add --prim_nid 198.19.0.9@tcp")
    a.lnetctl("peer add --prim_nid 198.19.0.1@tcp")
    a.lnetctl("peer set --nid 198.19.0.1@tcp --health 300")
    a.rails[1].set_carrier(False)
    monitor.wait_for_output("state: down")

    events = monitor.interrupt().yaml()
    seen = {(event["event"], event["nid"]): event for event in events}
    assert ("peer added", "198.19.0.1@tcp") in seen and ("peer added", "198.19.0.9@tcp") not in seen
    assert seen["peer ni health", "198.19.0.1@tcp"]["health"] == 300
    assert seen["link", a.nids[1]]["cause"]
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z", event["time"]) for event in events)


def test_net_add_routes_by_source_and_doctor_misses_it(lab):
    a, = lab.nodes(a="tcp", configure=False)
    a.write("/proc/sys/net/ipv4/conf/all/arp_ignore", "0")
    a.ip(["link add one up type veth peer name two", "link set two up",
          "address add 198.19.7.1/24 dev one", "address add 198.19.7.2/24 dev two",
          "route add default via 198.19.7.254 dev two"])
    a.run("lnetctl", """lnet configure --private
        net add --net tcp --if one
        net add --net tcp --if two --skip-mr-route-setup
        udsp add --src o2ib --priority 1
        peer add --prim_nid 198.19.0.1@tcp5""")
    doctor = a.attempt("lnetctl doctor")
    problems = [finding["problem"] for finding in doctor.yaml()["findings"]]
    assert doctor.status == 1 and len(problems) == 3, problems
    for problem, words in zip(problems, ["(two) shares its subnet", "rule 0", "198.19.0.1@tcp5"]):
        assert words in problem

    assert a.run("lnetctl", """setup-mrrouting
        udsp del --all
        peer del --prim_nid 198.19.0.1@tcp5
        doctor""") == ""
    assert "via 198.19.7.254 dev one " in a.run("ip route get 198.19.9.9 from 198.19.7.1")
    assert " dev two " in a.run("ip route get 198.19.7.9 from 198.19.7.2")
    assert a.run("ip rule").count("from 198.19.7.1 lookup") == 1


def test_dashboards_agree_and_names_stay_text(lab):
    a, b = lab.nodes(a="tcp", b="tcp")
    name = "q\"'\\\x07#é"
    a.run(["ip", "link", "add", name, "up", "type", "veth", "peer", "name", "other"])
    a.run(["ip", "address", "add", "198.19.7.1/24", "dev", name])
    a.run(["lnetctl", "net", "add", "--net", "tcp3", "--if", name, "-k"])
    a.lnetctl(f"ping {b.nid} {b.nid} {b.nid}")

    assert a.local_nis(0)["198.19.7.1@tcp3"]["interfaces"] == {0: name}
    shown = json.loads(a.run("lnetctl --json net show --net tcp3"))
    assert shown["net"][0]["local NI(s)"][0]["interfaces"] == {"0": name}
    metrics = a.run("lnetctl metrics --peers").splitlines()
    assert f'lnet_ni_messages_total{{nid="{a.nid}",interface="eth0",fate="sent"}} 3' in metrics
    assert any(r'''interface="q\"'\\\\u0007#é"''' in line for line in metrics)

    assert a.read("/sys/kernel/debug/lnet/stats").split()[3:5] == ["3", "3"]
    assert a.read("/sys/kernel/debug/lnet/nis").splitlines()[2].split()[:2] == [a.nid, "up"]
    assert a.read("/sys/kernel/debug/lnet/peers").splitlines()[1].split()[0] == b.nid
    assert "rotor: OFF" in a.read("/sys/kernel/debug/lnet/portal_rotor")
    a.write("/sys/kernel/debug/lnet/stats", "0")
    assert a.statistics()["send_count"] == 0

    top = json.loads(a.run("lnetctl top --count 1 --interval 2 --latency --json"))
    assert top["peers"][0]["nid"] == b.nid and top["peers"][0]["latency_ms"] > 0


def test_module_parameters_bring_up_nets_and_routes(lab):
    a, = lab.nodes(a="tcp tcp1", configure=False)
    lab.guest.unload()
    try:
        lab.guest.run(["modprobe", "lnet", "use_tcp_bonding=0", "accept_port=6988",
                       "large_router_buffers=4", "small_router_buffers=8",
                       'ip2nets="tcp1(eth1) 198.18.1.[1-9/2]; o2ib 10.*.*.*; tcp 198.18.*.*"',
                       'routes="tcp[5,6] 2 198.18.0.[8-9]@tcp:3; tcp1 198.18.0.1; tcp7 1@gni"'])
        a.lnetctl("lnet configure --all --private")
        config = a.lnetctl("export --backup")
        assert [(net["net type"], net["local NI(s)"][0]["interfaces"][0])
                for net in config["net"]] == [("tcp1", "eth1"), ("tcp", "eth0")]
        assert [list(route.values()) for route in config["route"]] == [
            [net, f"198.18.0.{host}@tcp", 2, 3] for net in ("tcp5", "tcp6") for host in (8, 9)]
        assert config["routing"] == {"enable": 1} and config["buffers"]["large"] == 4
        assert lab.guest.read("/sys/module/lnet/parameters/accept_port_bulk") == "6988\n"
    finally:
        a.attempt("lnetctl lnet unconfigure")
        lab.guest.unload()


def test_completion_offers_commands_options_and_settings():
    def offered(line):
        return subprocess.check_output([CHECKOUT / "build/user/lnetctl", "--complete"], text=True,
                                       env={"COMP_LINE": f"lnetctl {line}"}).split()

    assert offered("net ") == ["add", "del", "set", "show"]
    assert offered("udsp add --pr") == ["--priority"]
    assert offered("set recovery_l") == ["recovery_limit"]
    assert offered("net show --j") == ["--json"]
    assert offered("import ") == offered("explain --config ") == []


def test_setup_sysctl_applies_a_file_and_takes_it_back(lab):
    guest, limit = lab.guest, "/proc/sys/net/ipv4/neigh/default/gc_thresh3"
    setting = "# More room.\nnet.ipv4.neigh.default.gc_thresh3 = 4321\n"
    before = guest.read(limit)
    guest.set_parameter("lnet", "enable_sysctl_setup", 1)
    guest.write("/etc/lnet-sysctl.conf", setting + "net.ipv4.neigh.default.gc_thresh2 = many\n")
    refused = guest.attempt("lnetctl setup-sysctl")
    assert refused.status == 234 and "gc_thresh2" in refused.stderr
    assert guest.read(limit) == before

    guest.write("/etc/lnet-sysctl.conf", setting)
    guest.run("lnetctl", "setup-sysctl\nsetup-sysctl")
    assert guest.read(limit) == "4321\n"
    guest.set_parameter("lnet", "enable_sysctl_setup", 0)
    guest.lnetctl("setup-sysctl")
    assert guest.read(limit) == before


def test_service_id_and_cpt_of_nid_follow_the_modules(lab):
    a, = lab.nodes(a="tcp")
    a.run("modprobe ko2iblnd")
    assert a.run("lnetctl service-id") == "service_id:\n    value: 0xdb03060100000000\n"
    nids = [f"198.19.0.{host}@tcp" for host in range(1, 9)]
    assert a.lnetctl(f"cpt-of-nid {nids[0]}") == {"cpt-of-nid": [{"nid": nids[0], "cpt": 0}]}
    spread = a.lnetctl(f"cpt-of-nid --ncpt 3 {' '.join(nids)}")["cpt-of-nid"]
    assert {row["cpt"] for row in spread} == {0, 1, 2}
