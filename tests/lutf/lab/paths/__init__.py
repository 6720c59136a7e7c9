# SPDX-License-Identifier: GPL-2.0
"""Generated topologies and faults, judged on the virtual clock; docs/testing.md is the guide.

A seed gives a case (generate.py). The oracle works out which paths it has (oracle.py), and so what
to send and what to demand (plan.py). A trial runs that (trial.py), and is judged (judge.py).
"""
