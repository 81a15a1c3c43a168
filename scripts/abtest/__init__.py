# SPDX-License-Identifier: GPL-2.0
"""A/B runs and their reports. Only page.py needs more than Python 3.9."""
