# SPDX-License-Identifier: GPL-2.0
"""shield-ab compares the shield with its rivals. See Documentation/ab.rst.

Each layer imports only from those below it:

    commands     the command line
    run/         puts the kernel in each arm's state, and does the runs
    workloads/   PostgreSQL and clocksweep
    report/      statistics, and their text, HTML and plots
    the rest     arms, plans, records, the results folder, the machine
"""
