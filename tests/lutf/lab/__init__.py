# SPDX-License-Identifier: GPL-2.0
"""Throwaway LNet clusters in guests; docs/testing.md is the guide."""

from .channel import Job
from .clock import now, sleep
from .errors import LabError, takes, wait_for
from .guest import Guest, Machine
from .node import Node
from .rail import Rail
from .session import Session
from .topology import Lab, open_lab, side_by_side
from .traffic import Run, Server

__all__ = ["Guest", "Job", "Lab", "LabError", "Machine", "Node", "Rail", "Run", "Server",
           "Session", "now", "open_lab", "side_by_side", "sleep", "takes", "wait_for"]
