# SPDX-License-Identifier: GPL-2.0
"""`explain --config` says of a file what the kernel says once it runs that file."""

import random
import re
import subprocess

import pytest
import yaml

from lab.image import CHECKOUT

PEERS = {
    "near": ["198.18.0.50@tcp", "198.18.0.51@tcp", "198.18.1.50@tcp1"],
    "far": ["198.19.0.1@tcp7", "198.19.0.2@tcp7", "198.19.1.1@tcp8"],
    "both": ["198.18.1.60@tcp1", "198.19.0.60@tcp7"],
    "gateway": ["198.18.0.3@tcp", "198.18.1.2@tcp1"],
    "other gateway": ["198.18.1.3@tcp1"],
    "single-rail": ["198.18.0.70@tcp", "198.18.1.70@tcp1"],
    "unreachable": ["198.19.9.1@tcp9"],
}
ROUTES = [("tcp7", "198.18.0.3@tcp"), ("tcp7", "198.18.1.3@tcp1"), ("tcp8", "198.18.0.3@tcp")]
NIDS = [nid for nids in PEERS.values() for nid in nids]


def random_rule(rng, local):
    src = rng.choice([*local, "tcp", "tcp1"])
    dst = rng.choice([*NIDS[:8], "tcp1", "tcp7", "tcp8", "*@tcp7"])
    action = {"action": {"priority": rng.randrange(3)}}
    rule = rng.choice([{"src": src, **action}, {"dst": dst, **action}, {"src": src, "dst": dst},
                       {"dst": "tcp7", "rte": rng.choice(ROUTES)[1]},
                       {"origin": "198.19.5.5@tcp7", "dst": rng.choice(PEERS["near"])}])
    return {**rule, "portal": "ost"} if rng.random() < 0.3 else rule


def random_config(rng, node):
    rules = {str({**rule, "action": 0}): rule
             for rule in (random_rule(rng, node.nids) for _ in range(8))}
    return yaml.dump({
        "net": [{"net type": rail.net, "local NI(s)": [{"interfaces": {0: rail.interface}}]}
                for rail in node.rails],
        "peer": [{"primary nid": nids[0], "Multi-Rail": name != "single-rail",
                  "peer ni": [{"nid": nid} for nid in nids]} for name, nids in PEERS.items()],
        "route": [{"net": net, "gateway": gateway, "priority": priority}
                  for (net, gateway), priority in zip(ROUTES, rng.sample(range(3), 3))],
        "global": {"avoid_asym_router_failure": 0, "mr_forwarding": rng.randrange(3)},
        "udsp": list(rules.values())})


def settled(answer):
    """Less what depends on whose turn it is, or on a gateway's check that is under way."""
    kept = {key: value for key, value in answer.items() if key != "waits for"}
    for name in filter(answer.get, ("destination", "path")):
        kept[name]["candidates"].sort(key=str)
        if answer[name]["decided by"] == "turn":
            kept[name] = len(answer[name]["candidates"])
            if name == "destination":
                return {"nid": answer["nid"], name: kept[name]}
    return kept


def answers(output):
    output = re.sub(r" +credits: .*\n", "", output)
    output = re.sub(r": (credits|round robin)\n", ": turn\n", output)
    return [settled(yaml.load(text, yaml.CSafeLoader)) for text in output.split("explain:\n")[1:]]


@pytest.mark.clock
def test_a_file_explains_as_the_kernel_does(lab, tmp_path):
    node, *gateways = lab.nodes(a="tcp tcp tcp1", g="tcp tcp1", h="tcp1")
    assert [gateway.nids for gateway in gateways] == [PEERS["gateway"], PEERS["other gateway"]]
    for gateway in gateways:
        gateway.lnetctl("import", "{routing: {enable: 1}, buffers: {tiny: 8, small: 8, large: 1}}")
    addresses = ",".join(f"{rail.interface}={rail.address}" for rail in node.rails)
    file, rng, reasons = tmp_path / "lnet.conf", random.Random(3), set()
    for _ in range(5):
        config = random_config(rng, node)
        file.write_text(config)
        node.lnetctl("apply", config)
        questions = [f"explain {nid} {option}" for nid in NIDS for option in (
            "", "--portal ost", f"--source {rng.choice(node.nids)}", "--origin 198.19.5.5@tcp7")]
        running = node.attempt("lnetctl", "\n".join(questions))
        offline = subprocess.run(
            [CHECKOUT / "build/user/lnetctl"], text=True, capture_output=True,
            input="\n".join(f"{line} --config {file} --address {addresses}" for line in questions))
        for predicted, real in zip(answers(offline.stdout), answers(running.stdout), strict=True):
            assert predicted == real, config
        assert offline.stderr.count("errno: -113") == running.stderr.count("errno: -113") >= 4
        reasons |= {row.strip() for row in offline.stdout.splitlines() if " by:" in row}
    assert reasons >= {"gateway preferred by:", *(f"decided by: {criterion}" for criterion in (
        "net priority", "nid priority", "pair", "portal rule", "origin rule", "named"))}
