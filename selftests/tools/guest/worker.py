# SPDX-License-Identifier: GPL-2.0
"""worker.py PACE FILE: count work in a file, at a pace that no shield changes.

It keeps a CPU busy for a tenth of the time, so that it is not taken for idle.
"""

import os
import random
import sys
import time

pace, counter = sys.argv[1], os.open(sys.argv[2], os.O_WRONLY | os.O_CREAT)
start = last = time.monotonic()
done, rate, next_change = 0, 1, 0
while True:
    now = time.monotonic()
    if pace == "drifting":  # up threefold in four seconds, again and again
        rate = 1 + (now - start) % 4 / 2
    elif pace == "bursty" and now > next_change:
        rate, next_change = 11 - rate, now + random.expovariate(4)
    done += 1000 * rate * (now - last) * random.uniform(0.8, 1.2)
    last = now
    os.pwrite(counter, b"%15d\n" % done, 0)
    while time.monotonic() < now + 0.0002:
        pass
    time.sleep(0.002)
