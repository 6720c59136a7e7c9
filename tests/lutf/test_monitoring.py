# SPDX-License-Identifier: GPL-2.0
"""The alerts and the dashboard, put to Prometheus's own engine with what real nodes print."""

import json
import subprocess

import yaml

from lab import sleep
from lab.image import CHECKOUT
from lab.routed import join

SHIPPED = CHECKOUT / "utils/lnetctl/system/monitoring"


def promtool(*words, stdin=None):
    done = subprocess.run([CHECKOUT / "build/user/promtool", *words], input=stdin, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout


def scrape(*nodes):
    """Each sample, held for twenty minutes."""
    for node in nodes:
        for line in node.run("lnetctl metrics").splitlines():
            if not line.startswith("#"):
                series, value = line.rsplit(" ", 1)
                name, _, labels = series.rstrip("}").partition("{")
                yield {"series": f'{name}{{instance="{node.name}",{labels}}}',
                       "values": f"{value}x20"}


def expect(folder, nodes, values):
    checks = [{"expr": query, "eval_time": "15m", "exp_samples": [{"labels": "{}", "value": value}]}
              for query, value in values.items()]
    (folder / "test.yml").write_text(yaml.dump({
        "rule_files": [str(SHIPPED / "alerts.yml")],
        "tests": [{"interval": "1m", "input_series": list(scrape(*nodes)),
                   "promql_expr_test": checks}]}))
    promtool("test", "rules", folder / "test.yml")


def firing(labels=""):
    return f'count(ALERTS{{alertstate="firing",{labels}}}) or vector(0)'


def test_alerts_fire_for_faults_alone_and_every_panel_has_data(virtual_lab, tmp_path):
    c, r, s = nodes = virtual_lab.nodes(c="tcp1 tcp1", r="tcp1 tcp2", s="tcp2 tcp2")
    join(c, [r], s)
    s.serve()
    run = c.start_traffic(s, "--size 4k --pause 20")
    sleep(3)
    promtool("check", "metrics", stdin=r.run("lnetctl metrics --peers"))
    expect(tmp_path, nodes, {firing(): 0})

    c.rails[1].set_carrier(False)
    s.rails[1].cut()
    sleep(20)
    top = c.lnetctl("--json top --count 1")
    assert top["paths"][0]["state"] == "dead" and sum(top["rails"][0]["latency_histogram"]) > 10
    assert top["version"] in c.run("lnetctl top --count 1")
    panels = json.loads((SHIPPED / "dashboard.json").read_text())["panels"]
    expect(tmp_path, nodes, {
        firing('alertname="LNetNodeFault",instance="c",code="link-down"'): 1,
        firing('alertname="LNetPathFault",code="dead"'): 1,
        **{f"count({panel['targets'][0]['expr']}) > bool 0": 1 for panel in panels}})

    r.lnetctl("drain --net tcp2")
    assert 'lnet_drained{kind="rail"} 1' in r.run("lnetctl metrics")
    r.lnetctl("restore --all")

    run.stop().result()
    c.lnetctl("lnet unconfigure")
    expect(tmp_path, [c], {firing(): 1, firing('alertname="LNetDown"'): 1})
