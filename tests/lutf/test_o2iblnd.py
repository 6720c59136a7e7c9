# SPDX-License-Identifier: GPL-2.0
"""The RDMA driver on Soft-RoCE. Two guests serve all the tests, and the last one ends them.

    a: eth0 ---- o2ib ---- eth0 :b        b also hosts the hand-driven peers
       eth1 ---- tcp ----- eth1
"""

import itertools
import re
import struct

import pytest
from lab import Lab, Node, Rail, wait_for
from lab import rdma_peer as wire
from lab.rdma_peer import RdmaPeer

PORTAL = 40
LARGE_PUT, TRAFFIC_GET, UNCHECKED = 1 << 62, 2 << 62, 1 << 32
PING_BITS = 1 << 63
ECN_BITS = 3
SIZES = "0,1,3976,3977,4096,4097,20001"
numbers = itertools.count(100)


@pytest.fixture(scope="module")
def rdma_lab(lab_session):
    lab = Lab(lab_session)
    yield lab
    lab.close()


@pytest.fixture(scope="module")
def guests(rdma_lab):
    return rdma_lab.guests(a="o2ib tcp", b="o2ib tcp", configure=False)


@pytest.fixture
def pair(guests):
    """Both nodes with LNet newly started on o2ib alone, and serving."""
    for node in guests:
        node.run("lnetctl lnet configure; lnetctl net add --net o2ib --if eth0")
        node.server = node.serve()
    yield guests
    for node in guests:
        node.guest.check_console()
        node.channel.kill_jobs()
        node.rails[0].mend()
        node.guest.restore_parameters()
        wait_for(lambda: node.attempt("lnetctl lnet unconfigure").status == 0)
        node.guest.check_console()


@pytest.fixture
def peer(pair):
    a, b = pair
    return RdmaPeer(b, f"198.18.0.{next(numbers)}", a)


def counters(node):
    return node.local_nis(3)[node.nid]["lnd statistics"]


def open_connections(node):
    shown = counters(node)
    return shown["connections_opened"] - shown["connections_closed"]


def put_request(peer, length, to=0):
    """Asks for an ACK, with handle (1, 2)."""
    body = struct.pack("<QQQQII", 1, 2, LARGE_PUT | next(numbers), UNCHECKED | length, PORTAL, 0)
    return peer.lnet_header(wire.PUT, length, body, to) + b"PUT-kept"


def get_request(peer, portal, bits, length, sink):
    body = struct.pack("<QQQIII", 1, 2, bits, portal, 0, length)
    return peer.lnet_header(wire.GET, 0, body) + b"GET-kept" + sink


def sink_of(put_ack):
    """The cookie, key and address of a sink in one piece."""
    theirs, cookie, key, count, _, address = struct.unpack("<8s8sIIIQ", put_ack)
    assert (theirs, count) == (b"PUT-kept", 1)
    return cookie, key, address


def answer_ping(connection):
    """As a stock node without Multi-Rail."""
    handle = connection.receive(wire.IMMEDIATE)[32:48]
    data = struct.pack("<IIIIQIIQII", 0x70696E67, 0x06, wire.PID, 2, 9 << 48, 1, 0,
                       wire.nid4(connection.peer.address), 0x15AAC0DE, 0)
    reply = connection.peer.lnet_header(wire.REPLY, len(data), handle)
    connection.send(wire.IMMEDIATE, reply + data)


def test_every_size_and_shape_arrives_intact(pair):
    a, b = pair
    a.traffic(b, f"--op put,get --size {SIZES} --offset 0,4095 --count 28")
    a.traffic(b, "--op put,get --size 1M --offset 4095 --count 2")
    b.traffic(a, "--op put,get --size 3977,70001 --offset 7 --fragment 1001 --count 4")
    a.traffic(b, "--op put,put-noack,get --size 0,64,1999 --window 64 --count 90")
    assert a.lnetctl(f"ping {a.nid}")["ping"][0]["primary nid"] == a.nid
    assert counters(a)["connections_closed"] == 0

    # Without exactly-once delivery, a GET names its sink and has no REPLY.
    a.server.stop()
    a.guest.set_parameter("lnet", "exactly_once", 0)
    a.run(f"""lnetctl net del --net o2ib
        lnetctl net add --net o2ib --if eth0 --conns-per-peer 3 --peer-credits 32
        lnetctl discover {b.nid}""")
    replies = b.local_nis()[b.nid]["sent_stats"]["reply"]
    a.traffic(b, "--op get --size 3977,4097,70001 --offset 1 --count 3 --no-report")
    a.traffic(b, "--op get --size 64k --offset 7 --fragment 256 --count 2 --no-report")
    assert b.local_nis()[b.nid]["sent_stats"]["reply"] - replies < 3
    assert counters(b)["requests_rejected"] >= 3, "each dial asked for too deep a queue"
    assert open_connections(a) >= 3


def test_tunables_settle_as_stock_does_and_nets_share_an_interface(pair):
    a, b = pair
    assert a.local_nis(1)[a.nid]["lnd tunables"] == {
        "peercredits_hiw": 4, "concurrent_sends": 8, "map_on_demand": True, "fmr_pool_size": 512,
        "fmr_flush_trigger": 384, "fmr_cache": 1, "ntx": 512, "conns_per_peer": 1, "timeout": 50,
        "tos": -1}
    b.lnetctl("net add --net o2ib1 --if eth0")
    a.lnetctl("import", stdin="""net:
      - net type: o2ib1
        local NI(s):
          - interfaces: {0: eth0}
            tunables: {peer_credits: 16}
            lnd tunables: {peercredits_hiw: 99, concurrent_sends: 1, map_on_demand: 256, tos: 8}""")
    shown = a.local_nis(1)[f"{a.nid}1"]["lnd tunables"]
    assert (shown["peercredits_hiw"], shown["concurrent_sends"], shown["tos"]) == (15, 8, 8)
    assert len(a.traffic(b, "--size 8k --count 20")["rails"]) == 2
    assert "no RDMA device" in a.attempt("lnetctl net add --net o2ib2 --if eth1").stderr


def test_expedited_messages_get_a_queue_pair_of_their_own(pair):
    a, b = pair
    a.run("lnetctl net del --net o2ib; lnetctl net add --net o2ib --if eth0 --reserved-tos 16")

    def reserved_sends():
        a.traffic(b, "--op put,get --size 64,8k --count 8 --expedite")
        return counters(a)["reserved_sends"]

    wait_for(lambda: reserved_sends() >= 8)
    assert counters(b)["reserved_sends"] > 0, "responses inherit the class"


def test_echoes_keep_to_the_traffic_class(pair):
    a, b = pair
    a.run("lnetctl net del --net o2ib; lnetctl net add --net o2ib --if eth0 --tos 32")
    run = a.start_traffic(b, "--size 64 --pause 10")
    run.wait_for_progress()
    # The connection manager's datagrams (opcode 0x64) whose attribute is a SIDR request (0x17).
    echoes = f"src {a.rails[0].address} and udp port 4791 and udp[8] = 0x64 and udp[44:2] = 0x17"
    tcpdump = a.rails[0].switch.start(["tcpdump", "-Z", "root", "--immediate-mode", "-c", "2",
                                       "-vni", a.rails[0].port, echoes])
    tcpdump.wait_for_output("listening on")
    b.rails[0].cut()
    classes = re.findall(r"tos 0x(\w+)", tcpdump.check().stdout)
    b.rails[0].mend()
    assert [int(tos, 16) & ~ECN_BITS for tos in classes] == [32, 32]
    run.stop().check()


def test_a_key_serves_one_transfer_only(pair, peer):
    a, _ = pair
    finished, interrupted = peer.dial(), peer.dial()
    finished.send(wire.PUT_REQ, put_request(peer, 5000))
    cookie, key, address = sink_of(finished.receive(wire.PUT_ACK))
    assert address < 1 << 32, "Soft-RoCE's own address for the sink is the kernel's"
    assert finished.write(key, address, bytes(5000))
    finished.send(wire.PUT_DONE, cookie + struct.pack("<i", 5000))
    wait_for(lambda: a.local_nis()[a.nid]["received_stats"]["put"] == 1)
    assert not finished.write(key, address, b"late")

    interrupted.send(wire.PUT_REQ, put_request(peer, 5000))
    _, key, address = sink_of(interrupted.receive(wire.PUT_ACK))
    assert not interrupted.write(key, address + 4999, b"beyond")
    interrupted.await_close()
    assert not peer.dial().write(key, address, b"by another connection")


def test_a_malformed_message_closes_its_connection_only(pair, peer):
    a, b = pair
    a.traffic(b, "--count 1")
    good = peer.dial()
    sink = wire.descriptor(good.key, (5, good.address + 100), (4091, good.address))
    damage = [
        (0x77, b""),
        (wire.IMMEDIATE, put_request(peer, 9)),
        (wire.IMMEDIATE, peer.lnet_header(4, 0, b"")),
        (wire.PUT_DONE, bytes(12)),
        (wire.GET_REQ, get_request(peer, 0, PING_BITS, 4097, sink)),
        (wire.GET_REQ, get_request(peer, 0, PING_BITS, 5, sink[:-1])),
    ]
    for kind, body in damage:
        bad = peer.dial()
        bad.send(kind, body)
        bad.await_close()
    wait_for(lambda: counters(a)["connections_closed"] == len(damage))
    assert counters(a)["protocol_errors"] == len(damage)

    good.send(wire.GET_REQ, get_request(peer, 0, PING_BITS, 4096, sink))
    cookie, length = struct.unpack("<8si", good.receive(wire.GET_DONE))
    written = good.written(105)
    assert cookie == b"GET-kept" and 48 <= length <= 100
    assert written[100:104] == b"gnip" and struct.pack("<Q", wire.nid4(peer.target)) in written
    good.send(wire.GET_REQ, get_request(peer, PORTAL + 1, 0, 4096, sink))
    assert struct.unpack("<8si", good.receive(wire.GET_DONE))[1] == -61
    a.traffic(b, "--count 1")
    assert counters(a)["connections_closed"] == len(damage)


def test_wrong_credits_and_a_stalled_transfer_close_the_connection(pair, peer):
    a, _ = pair
    generous, greedy, stalled = peer.dial(), peer.dial(), peer.dial()
    generous.send_raw(generous.frame(wire.NOOP, credits=200))
    generous.await_close()
    for _ in range(greedy.depth):
        greedy.send(wire.PUT_REQ, put_request(peer, 5000))
        greedy.receive(wire.PUT_ACK)
    greedy.send(wire.PUT_REQ, put_request(peer, 5000))
    greedy.await_close()
    assert counters(a)["protocol_errors"] == 2

    a.guest.set_parameter("ko2iblnd", "timeout", 2)
    stalled.send(wire.PUT_REQ, put_request(peer, 5000))
    stalled.await_close()
    wait_for(lambda: not a.statistics()["msgs_alloc"])


def test_rejects_and_races_end_in_agreement(pair, peer):
    a, _ = pair
    request = peer.frame(wire.CONNREQ, wire.limits(128))
    too_deep = peer.dial(request)
    assert too_deep.rejected_for == 7 and too_deep.greeting[16:24] == wire.limits(8)
    for depth in 8, 5:
        assert peer.dial(peer.frame(wire.CONNREQ, wire.limits(depth))).depth == depth
    assert peer.dial(request[:4] + b"\x11" + request[5:]).rejected_for == 4
    assert peer.dial(request[:16] + b"\x63" + request[17:]).rejected_for == 3
    assert peer.dial(request[:40] + b"\x01" + request[41:]).rejected_for == 5

    # Dialling, it is told that it is stale, has lost a race, and asks for too much.
    other = RdmaPeer(pair[1], f"198.18.0.{next(numbers)}", a)
    run = a.start_traffic(other.nid, "--no-report --count 1 --op put-noack --size 5000")
    for reason, depth in (5, 8), (1, 8), (7, 4):
        other.listen().reject(wire.rejection(reason, depth))
    connection = other.listen()
    assert connection.depth == 4
    connection.accept(2)
    answer_ping(connection)
    cookie = connection.receive(wire.PUT_REQ)[72:]
    too_long = wire.descriptor(connection.key, (5001, connection.address))
    connection.send(wire.PUT_ACK, cookie + bytes(8) + too_long)
    connection.await_close()
    assert run.result()["errors"] == {"EPROTO": 1}
    assert connection.written(5001) == bytes(5001)


@pytest.fixture
def client(pair):
    """A TCP node, in a namespace of a's guest, that reaches b through a."""
    router, server = pair
    rail = Rail("tcp1", "eth0", "198.19.0.1", "198.19.0.0/24", "inner", router)
    client = Node("client", router.guest, [rail], "client")
    router.ip(["netns add client", "link add inner type veth peer name eth0 netns client",
               "address add 198.19.0.254/24 dev inner", "link set inner up"])
    router.run("lnetctl net add --net tcp1 --if inner --skip-mr-route-setup; lnetctl set routing 1")
    client.bring_up()
    client.configure()
    client.lnetctl("route add --net o2ib --gateway 198.19.0.254@tcp1")
    server.lnetctl(f"route add --net tcp1 --gateway {router.nid}")
    yield client
    router.run("ip netns del client")
    wait_for(lambda: "inner" not in router.interfaces())


def test_a_router_joins_tcp_to_o2ib(pair, client):
    router, server = pair
    client.traffic(server, "--op put,get --size 0,3977,70001 --offset 3 --count 6")
    assert router.statistics()["route_length"] > 2 * 70001


def test_a_router_forwards_no_bytes_of_another_senders(pair, client):
    router, b = pair
    router.lnetctl("net add --net o2ib1 --if eth0")
    honest, liar = (RdmaPeer(b, f"198.18.0.{next(numbers)}", router).dial() for _ in range(2))
    receiver = RdmaPeer(b, f"198.18.0.{next(numbers)}", router, net=1)
    onward = []

    def forwarded(sender, length, data, offset=0):
        """What arrives of a PUT whose sender writes `data`, and claims `length` bytes."""
        sender.send(wire.PUT_REQ, put_request(sender.peer, length, to=receiver.nid4))
        cookie, key, address = sink_of(sender.receive(wire.PUT_ACK))
        assert sender.write(key, address + offset, data)
        sender.send(wire.PUT_DONE, cookie + struct.pack("<i", length))
        if not onward:
            onward.append(receiver.listen())
            onward[0].accept(8)
        end, = onward
        cookie = end.receive(wire.PUT_REQ)[72:]
        end.send(wire.PUT_ACK, cookie + bytes(8) + wire.descriptor(end.key, (length, end.address)))
        end.receive(wire.PUT_DONE)
        return end.written(length)

    def check_liar_learns_nothing():
        # The longest comes last: the shorter one must not make all of the buffer pass for clear.
        for length in 4000, 5000, 20000:
            arrived = forwarded(liar, length, b"mine", 100)
            assert arrived[100:104] == b"mine" and arrived.count(0) == length - 4

    for secret in b"s" * 20000, b"s" * 4000:
        assert forwarded(honest, len(secret), secret) == secret
    check_liar_learns_nothing()
    client.traffic(b, "--size 4000,20000 --count 2 --window 1")
    check_liar_learns_nothing()


def test_traffic_leaves_a_silent_fabric_and_comes_back(pair):
    a, b = pair
    rdma, tcp = a.nids
    for node in pair:
        node.run("""lnetctl net add --net tcp --if eth1 --skip-mr-route-setup
            lnetctl udsp add --src o2ib --priority 0""")
    assert list(a.traffic(b, "--size 64,8k --count 20")["rails"]) == [rdma]

    run = a.start_traffic(b, "--op put,get,put-noack --size 64,20k --pause 10")
    run.wait_for_progress(rdma)
    b.rails[0].cut()
    run.wait_for_progress(tcp)
    wait_for(lambda: run.shares.get(tcp) == 1)
    b.rails[0].mend()
    wait_for(lambda: run.shares.get(rdma) == 1)

    # The same when the device goes, and when another takes its place.
    a.run("rdma link delete rxe_eth0")
    assert a.local_nis(1)[rdma]["status"] == "down"
    run.wait_for_progress(tcp)
    a.run("rdma link add rxe_eth0 type rxe netdev eth0")
    wait_for(lambda: run.shares.get(rdma) == 1)
    run.stop().check()


def test_a_dial_that_the_peer_takes_for_a_stale_connection_is_repeated(pair):
    a, b = pair
    rejects = "cat /sys/class/infiniband/rxe_eth0/ports/1/cm_tx_msgs/rej"

    def restart_unnoticed():
        """A new device numbers its queue pairs from the start, as after a reboot."""
        a.rails[0].cut()
        a.run("""lnetctl net del --net o2ib
            rdma link delete rxe_eth0
            rdma link add rxe_eth0 type rxe netdev eth0
            lnetctl net add --net o2ib --if eth0""")
        a.rails[0].mend()

    restart_unnoticed()
    a.lnetctl(f"ping {b.nid}")
    before = int(b.run(rejects))
    restart_unnoticed()
    a.lnetctl(f"ping {b.nid}")
    assert int(b.run(rejects)) > before
    assert counters(a)["dials_failed"] == 0


def test_a_peer_reboots_and_then_dies_under_traffic(rdma_lab, guests):
    a, b = guests
    reborn, = rdma_lab.guests(c="o2ib", configure=False)
    for node in a, b:
        node.run("lnetctl lnet configure; lnetctl net add --net o2ib --if eth0")
    a.lnetctl("set transaction_timeout 10")
    load = "--op put,get --size 64,20k"

    b.serve()
    run = a.start_traffic(b, load)
    run.wait_for_progress()
    rdma_lab.power_off(b)
    reborn.ip(["address flush dev eth0", f"address add {b.rails[0].address}/24 dev eth0"])
    a.ip(["neighbour flush dev eth0"])
    reborn.configure()
    reborn.serve()
    assert run.stop().result()["failed"]
    a.lnetctl("set transaction_timeout 150")
    run = a.start_traffic(b, load)
    run.wait_for_progress()
    assert not run.failed

    rdma_lab.power_off(reborn)
    run.job.signal(9)
    run.job.wait()
    a.guest.unload()
    assert not a.guest.loaded()
