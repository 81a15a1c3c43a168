# SPDX-License-Identifier: GPL-2.0
import pytest

from shield_ab.arms import Invalid
from shield_ab.workloads import window


def log(client, *times_ms, latency="200000"):
    return [f"{client} 0 {latency} 0 {1000 + ms // 1000} {ms % 1000 * 1000}\n"
            for ms in times_ms]


def test_warmup_and_tail_are_left_out():
    lines = log(0, 5, 1001, 1010, 1020, 1200, 9000) + log(1, 700, 1050, 1100)
    scored = window.counted(lines, opens=1001, warmup=2, transactions=4)
    assert (scored.start, scored.end) == (1001, 1001.2)
    assert scored.tps == pytest.approx(20)
    assert scored.figures["latency_ms"] == 200


@pytest.mark.parametrize("lines, cause", [
    (log(0, 1001, 1002) + log(0, 1003, latency="failed"), "only 1 of 2"),
    ([], "only 0 of 2"),
    (log(0, 1001, 1002, 1003) + log(1, 1500), "still warming up")])
def test_a_window_that_cannot_be_timed_is_invalid(lines, cause):
    with pytest.raises(Invalid, match=cause):
        window.counted(lines, opens=1001, warmup=1, transactions=2)


@pytest.mark.parametrize("transactions", [1, 5, 64, 200])
def test_progress_adds_up_to_the_window(transactions):
    slow = range(1010, 2010, 10)
    lines = log(0, 5, *slow, *range(2001, 2101))
    scored = window.counted(lines, 1001, 1, transactions)
    seconds, rates = zip(*scored.progress)
    assert len(rates) == min(transactions, window.PARTS)
    assert rates[0] == 100
    assert rates[-1] == (1000 if transactions > len(slow) else 100)
    assert sum(tps * (end - start) for tps, start, end in zip(
        rates, (0, *seconds), seconds)) == pytest.approx(transactions, 1e-3)


def test_a_timed_window_opens_with_the_first_transaction():
    stalled = log(1, 5000, latency="3900000")
    after = log(0, 1700, latency="1000")
    scored = window.timed(log(0, 1200, 1400, 1499) + stalled + after, 0.5)
    assert (scored.start, scored.end) == (1001, 1001.5)
    assert scored.tps == 6 and scored.figures["latency_max_ms"] == 3900
    assert len(scored.latencies_us) == 4
    seconds, rates = zip(*scored.progress)
    assert seconds[-1] == 0.5 and sum(rates) / len(rates) == 6


@pytest.mark.parametrize("lines", [[], log(0, 1200)])
def test_a_timed_window_with_nothing_in_it_is_invalid(lines):
    with pytest.raises(Invalid, match="no transaction finished within 0.1 s"):
        window.timed(lines, 0.1)
