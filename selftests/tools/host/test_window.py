# SPDX-License-Identifier: GPL-2.0
import pytest

from shield_ab.arms import Invalid
from shield_ab.workloads import window


def log(*times_ms, latency="2000"):
    return "".join(f"0 0 {latency} 0 {1000 + ms // 1000} {ms % 1000 * 1000}\n"
                   for ms in times_ms)


def test_a_thread_that_starts_early_is_not_scored_alone():
    early, late = log(1, 2, 3, 4, 950, 1050, 2000), log(900, 1000, 1100, 3000)
    scored = window.score([early, late], warmup=1, more=2)
    assert (scored.start, scored.end) == (1000.9, 1001.1)
    assert scored.tps == pytest.approx(20) and scored.latency_ms == 2


@pytest.mark.parametrize("logs, cause", [
    ([log(1, 2, 3), log(1, 2) + log(3, latency="failed")], "only 2 of 3"),
    ([], "only 0 of 3"), ([log(5, 5, 5)], "too short")])
def test_a_window_that_cannot_be_timed_is_invalid(logs, cause):
    with pytest.raises(Invalid, match=cause):
        window.score(logs, warmup=1, more=2)
