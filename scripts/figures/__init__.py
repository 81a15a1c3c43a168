# SPDX-License-Identifier: GPL-2.0
"""The published tables, and the stored runs that they are made from."""
