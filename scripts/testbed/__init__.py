# SPDX-License-Identifier: GPL-2.0
"""Fetch, build and boot 7.x kernels without touching the host's own."""
