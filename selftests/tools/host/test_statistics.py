# SPDX-License-Identifier: GPL-2.0
import random

import pytest
import scipy.stats

from shield_ab.report import comparison, intervals
from shield_ab.report.metrics import METRICS


@pytest.mark.parametrize("df", [1, 1.3, 2, 3.7, 9, 58, 2000])
def test_t_quantile_agrees_with_scipy(df):
    assert intervals.t_quantile(df) == pytest.approx(
        scipy.stats.t.ppf(0.975, df), rel=1e-4)


@pytest.mark.parametrize("runs, noise, lowest, highest", [
    (3, 0.06, 0.94, 0.98), (5, 0.1, 0.935, 0.97), (10, 0.25, 0.935, 0.965)])
def test_intervals_cover_the_truth(runs, noise, lowest, highest):
    rng, trials = random.Random(runs), 2000
    hits = {"mean": 0, "ratio": 0, "recovered": 0}

    def sample(mean):
        return [rng.gauss(mean, mean * noise) for _ in range(runs)]

    for _ in range(trials):
        lazy, none, arm = sample(100), sample(194), sample(170.5)
        for name, truth, (_, (low, high)) in (
                ("mean", 100, intervals.mean(lazy)),
                ("ratio", 1.94, intervals.ratio(none, lazy)),
                ("recovered", 0.75, intervals.recovered(arm, lazy, none))):
            hits[name] += low <= truth <= high
    for name, count in hits.items():
        assert lowest <= count / trials <= highest, name


def test_zeros_and_single_runs_get_no_interval():
    assert intervals.ratio([0, 0], [3, 4]) == (0, None)
    assert intervals.ratio([3, 4], [0, 0]) == (None, None)
    assert intervals.ratio([4], [2]) == (2, None)


@pytest.mark.parametrize("values, baseline, verdict", [
    ([0, 0, 0], [1500, 2842, 4500], "better"),
    ([0, 0, 1], [1500, 2842, 4500], "better"),
    ([1500, 2842, 4500], [0, 0, 0], "worse"),
    ([0, 0, 0], [0, 0, 5], "no significant difference"),
    ([0, 0, 0], [0.0, 0, 0], "no contention")])
def test_verdicts_with_zeros(values, baseline, verdict):
    assert comparison.verdict(values, baseline,
                              METRICS["backoff_sleeps"]) == verdict


def test_few_skewed_counts_do_not_claim_95_percent():
    rng = random.Random(1)
    for _ in range(100):
        one, other = ([rng.lognormvariate(5, 1.5) for _ in range(3)]
                      for _ in range(2))
        assert comparison.row(one, other, METRICS["backoff_sleeps"])["rough"]
    assert not comparison.row([99, 100], [50, 51], METRICS["tps"])["rough"]
