# SPDX-License-Identifier: GPL-2.0
"""Runners for Lustre's own tests, which are read from its tree and left unmodified."""
