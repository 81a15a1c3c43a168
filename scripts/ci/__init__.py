# SPDX-License-Identifier: GPL-2.0
"""What make test, test-all, mutants and soak run."""
