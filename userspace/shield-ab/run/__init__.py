# SPDX-License-Identifier: GPL-2.0
"""Do the runs of a plan, each with the kernel in its arm's state."""
