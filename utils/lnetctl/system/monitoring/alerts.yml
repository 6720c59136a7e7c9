# SPDX-License-Identifier: GPL-2.0
# Prometheus's alerting rules for `lnetctl metrics`.
groups:
  - name: lnet
    rules:
      - alert: LNetDown
        expr: lnet_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "LNet is not running on {{ $labels.instance }}"}
      - alert: LNetNodeFault
        expr: lnet_findings{severity="error"} > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Run lnetctl doctor on {{ $labels.instance }}: {{ $labels.code }}"}
      # One dead server is seen by every client, so this is one alert for the site.
      - alert: LNetPathFault
        expr: count by (code) (lnet_findings{severity="warning"} > 0)
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "lnetctl doctor finds {{ $labels.code }} on {{ $value }} nodes"}
      - alert: LNetLeftDrained
        expr: lnet_drained > 0
        for: 12h
        labels: {severity: warning}
        annotations: {summary: "Run lnetctl drain show on {{ $labels.instance }}"}
      - alert: LNetRouterShortOfBuffers
        expr: lnet_router_credits < 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Messages wait for {{ $labels.pool }} buffers on {{ $labels.instance }}"}
