# SPDX-License-Identifier: GPL-2.0
"""Throwaway LNet clusters in QEMU guests; docs/testing.md is the guide."""

from .channel import Job
from .errors import LabError, wait_for
from .guest import Guest, Machine
from .node import Node
from .rail import Rail
from .session import Session
from .topology import Lab, open_lab, side_by_side
from .traffic import Run, Server

__all__ = ["Guest", "Job", "Lab", "LabError", "Machine", "Node", "Rail", "Run", "Server",
           "Session", "open_lab", "side_by_side", "wait_for"]
