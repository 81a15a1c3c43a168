# SPDX-License-Identifier: GPL-2.0
"""The project's own measurements. Those in in_guest/ run inside a guest."""
