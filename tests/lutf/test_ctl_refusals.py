# SPDX-License-Identifier: GPL-2.0
"""What `apply` refuses, and that `check` and `--dry-run` say so first."""

import errno
import re
import subprocess

import pytest

from lab.image import CHECKOUT

TCP = "{net type: tcp, interfaces: [eth0]}"
NETS = f"net: [{TCP}]\n"
ROUTE = "route: [{net: tcp7, gateway: 198.18.0.101@tcp}]\n"
PEER = "peer: [{primary nid: 198.19.0.1@tcp, peer ni: [198.19.0.2@tcp]}]\n"
RULE = "udsp: [{src: tcp, priority: 1}]\n"
ROUTING = "routing: {enable: 1}\n"


def nets(count):
    entries = ", ".join(f"{{net type: tcp{i}, interfaces: [eth0]}}" for i in range(count))
    return f"global: {{max_interfaces: 16}}\nnet: [{entries}]\n"


# A file, the kernel's errno, words of the refusal, and whether the file alone shows it.
REFUSED = [
    ("net: [{net type: kfi, interfaces: [eth0]}]", errno.EINVAL, "LND type not supported", True),
    ("ip2nets: [{net-spec: gni}]", errno.EINVAL, "LND type not supported", True),
    (NETS + "route: [{net: tcp7, gateway: 198.18.5.1@tcp5}]", errno.EHOSTUNREACH, "gateway", True),
    ("ip2nets: [{net-spec: tcp1, ip-range: [198.18.1.*]}]\n" + ROUTE, errno.EHOSTUNREACH, "gateway",
     True),
    (ROUTE, errno.EHOSTUNREACH, "gateway", False),
    (NETS + ROUTE + "ip2nets: [{net-spec: tcp7, ip-range: [198.18.1.*]}]", errno.EEXIST,
     "local net", False),
    ("ip2nets: [{net-spec: tcp, ip-range: [10.*.*.*]}]", errno.ENOENT, "no entry", False),
    (NETS + "global: {transaction_timeout: 2}", errno.EINVAL, "above retry_count", True),
    (NETS + "global: {budget_min: 5000}", errno.EINVAL, "above budget_max", True),
    (NETS + "buffers: {tiny: 16777217}", errno.EINVAL, "16777216", True),
    ("net: [{net type: o2ib, tunables: {conns_per_peer: 128}}]", errno.EINVAL, "127", True),
    (nets(16), errno.ENOSPC, "max_interfaces", True),
    (NETS + PEER + ROUTE + "global: {max_peers: 1}", errno.ENOSPC, "max_peers", True),
    ("net: [{net type: tcp, interfaces: [eth9]}]", errno.ENETDOWN, "no such interface", False),
    ("net: [{net type: tcp, interfaces: [idle]}]", errno.ENETDOWN, "is down", False),
    ("net: [{net type: tcp, interfaces: [bare]}]", errno.ENETDOWN, "no address", False),
    ("net: [{net type: tcp, local NI(s): [nid: 198.19.9.9@tcp]}]", errno.ENETDOWN, "this NID",
     False),
    ("net: [{net type: o2ib, interfaces: [eth0]}]", errno.ENODEV, "no RDMA device", False),
    ("net: [{net type: tcp, local NI(s): [interfaces: [eth0], nid: 198.18.0.1@tcp]}]", errno.EEXIST,
     "already on this net", False),
    ("net: [{net type: tcp, local NI(s): [{interfaces: [eth0], nid: 198.18.0.1@tcp},"
     " {interfaces: [eth0], nid: 198.18.0.1@tcp}]}]", errno.EINVAL, "listed twice", True),
]
# Each is as near to one of those as can be.
ACCEPTED = [
    nets(15),
    NETS + PEER + ROUTE + "global: {max_peers: 2}",
    NETS + "peer: [primary nid: 198.19.0.7@tcp]\nglobal: {max_peers: 2}",
    "net: [{net type: tcp, interfaces: [lo]}, {net type: tcp1, interfaces: ['eth0:1']}]",
    "ip2nets: [{net-spec: kfi, ip-range: [10.*.*.*]}, {net-spec: tcp, ip-range: [198.18.1.*]}]\n"
    + ROUTE,
    "net: [{net type: tcp7, interfaces: [eth0]}]",
    "net: []\nglobal: {transaction_timeout: 2, retry_count: 1}",
]


def check(text):
    return subprocess.run([CHECKOUT / "build/user/lnetctl", "check"], input=text, text=True,
                          capture_output=True)


@pytest.fixture
def node(lab):
    node, = lab.nodes(a="tcp tcp1", configure=False)
    node.lnetctl("lnet configure --private")
    return node


def test_a_refusal_is_foreseen_wherever_it_can_be_known(node):
    node.ip(["link add idle type veth peer name bare", "link set bare addrgenmode none",
             "link set bare up", "address add 198.19.7.1/24 dev idle",
             "address add 198.18.0.9/24 dev eth0 label eth0:1"])
    for text, error, words, in_file in REFUSED:
        checked = check(text)
        assert (checked.returncode, words in checked.stderr) == (234 * in_file, in_file), text

        node.write("/run/file", text)
        job = node.attempt("lnetctl", """apply --dry-run /run/file
            apply /run/file
            import /run/file
            lnet unconfigure
            lnet configure --private""")
        dry, real, *imported = re.findall(r"errno: -(\d+)\n(.*)", job.stderr)
        assert not job.stdout and words in dry[1] and words in real[1], (text, job.stderr)
        # `import` rehearses nothing, so it shows what the kernel says.
        assert {int(found) for found, _ in (dry, real, *imported[:1])} == {error}, job.stderr
        assert imported, text

    for text in ACCEPTED:
        assert check(text).returncode == 0, text
        assert node.lnetctl("apply --dry-run", text) == node.lnetctl("apply", text)


def test_a_file_that_describes_nothing_is_refused(node):
    for text in "", "# net:\n", "ping: {nids: [198.18.0.1@tcp]}":
        assert check(text).returncode == 234 and "describes nothing" in check(text).stderr
        assert "describes nothing" in node.attempt("lnetctl apply --dry-run", text).stderr


def test_a_file_without_nets_deletes_nothing_unless_told_to(node):
    parts = {ROUTE: "delete the route to tcp7", PEER: "delete the peer NID 198.19.0.1@tcp",
             RULE: "delete the rule --src tcp", ROUTING: "turn routing off"}
    whole = "".join(parts)
    node.lnetctl("apply", NETS + whole)
    before = node.run("lnetctl export --backup")

    fragments = {whole.replace(part, ""): loss for part, loss in parts.items()}
    fragments[whole.replace("198.19.0.2", "198.19.0.3")] = "delete the peer NID 198.19.0.2@tcp"
    fragments["global: {recovery_limit: 3600}"] = "turn routing off, and delete 4 more"
    for text, loss in fragments.items():
        for command in "apply --dry-run", "apply":
            job = node.attempt(f"lnetctl {command}", text)
            assert job.status == 234 and loss in job.stderr and "--prune" in job.stderr, job.stderr
    assert node.run("lnetctl export --backup") == before

    changed = whole.replace("priority: 1", "priority: 2").replace("enable: 1", "enable: 0")
    assert len(node.lnetctl("apply", changed)["changes"]) == 3
    node.lnetctl("apply --prune", "global: {recovery_limit: 3600}")
    left = node.lnetctl("export --backup")
    assert all(peer["learnt"] for peer in left.pop("peer", []))
    assert list(left) == ["net", "global"] and left["global"]["recovery_limit"] == 3600
