# SPDX-License-Identifier: GPL-2.0
"""The RFC series, generated from the project's own sources."""
