# SPDX-License-Identifier: GPL-2.0
"""The project's own measurements. causes and cost run inside a guest."""
