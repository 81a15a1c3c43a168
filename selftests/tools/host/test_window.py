# SPDX-License-Identifier: GPL-2.0
import pytest

from shield_ab.arms import Invalid
from shield_ab.workloads import window


def log(client, *times_ms, latency="200000"):
    return [f"{client} 0 {latency} 0 {1000 + ms // 1000} {ms % 1000 * 1000}\n"
            for ms in times_ms]


def test_warmup_and_tail_are_left_out():
    lines = log(0, 5, 1001, 1010, 1020, 1200, 9000) + log(1, 700, 1050, 1100)
    scored = window.score(lines, opens=1001, warmup=2, transactions=4)
    assert (scored.start, scored.end) == (1001, 1001.2)
    assert scored.tps == pytest.approx(20) and scored.latency_ms == 200


@pytest.mark.parametrize("lines, cause", [
    (log(0, 1001, 1002) + log(0, 1003, latency="failed"), "only 1 of 2"),
    ([], "only 0 of 2"),
    (log(0, 1001, 1002, 1003) + log(1, 1500), "still warming up")])
def test_a_window_that_cannot_be_timed_is_invalid(lines, cause):
    with pytest.raises(Invalid, match=cause):
        window.score(lines, opens=1001, warmup=1, transactions=2)


@pytest.mark.parametrize("transactions", [1, 5, 64, 200])
def test_progress_adds_up_to_the_window(transactions):
    slow = range(1010, 2010, 10)
    lines = log(0, 5, *slow, *range(2001, 2101))
    scored = window.score(lines, 1001, 1, transactions)
    seconds, rates = zip(*scored.progress)
    assert len(rates) == min(transactions, window.PARTS)
    assert rates[0] == 100
    assert rates[-1] == (1000 if transactions > len(slow) else 100)
    assert sum(tps * (end - start) for tps, start, end in zip(
        rates, (0, *seconds), seconds)) == pytest.approx(transactions, 1e-3)
