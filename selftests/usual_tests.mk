# SPDX-License-Identifier: GPL-2.0
# The programs that suit any machine. The others need a special kernel or guest.

usual_tests := interface members model modes ahead trace workload huge_pages regression throughput stress
