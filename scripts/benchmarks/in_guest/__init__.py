# SPDX-License-Identifier: GPL-2.0
"""The measuring programs that the benchmarks run inside a guest."""
