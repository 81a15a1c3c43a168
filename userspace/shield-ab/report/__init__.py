# SPDX-License-Identifier: GPL-2.0
"""From stored runs, or a CSV file, to statistics that one can read."""
