# SPDX-License-Identifier: GPL-2.0
"""The programs that are measured, and the tools that watch them."""
