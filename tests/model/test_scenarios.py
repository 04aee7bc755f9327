import numpy as np
import pytest

import hawkesviz as hz
from hawkesviz.model.scenarios import KERNELS
from tests.paper_figures import PAPER, figures


@pytest.mark.parametrize(("number", "size"), PAPER)
def test_scenarios_match_the_paper(number, size):
    for name, (value, low, high) in figures(number, size, repeats=5).items():
        assert low <= value <= high, name


@pytest.mark.parametrize("number", [1, 2])
def test_every_size_is_stable_distinct_and_near_the_last(number):
    events = []
    for size in [*range(2, 56), *range(56, 201, 12)]:
        models = hz.scenario(number, size).models
        assert max(model.spectral_radius for model in models) < 0.95
        assert len({model.adjacency.tobytes() for model in models}) == 3
        events.append(models[0].expected_counts(5).sum() / min(size, 10))
    assert np.abs(np.diff(np.log(events))).max() < 0.35


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_keeps_the_weights_and_the_median_lag(kernel):
    plain, shaped = (hz.scenario(2, 10, decay=2, kernel=name).models[0] for name in ("exponential", kernel))
    np.testing.assert_allclose(shaped.edges.totals(10), plain.adjacency)
    np.testing.assert_allclose(shaped.edges.median_lags(10)[plain.adjacency > 0], np.log(2) / 2, rtol=0.01)


def test_inhibition_reverses_a_growing_share_of_the_edges():
    none, some, more = (hz.scenario(2, 25, inhibition=share).models[1].adjacency for share in (0, 0.2, 0.5))
    assert np.array_equal(np.abs(more), none) and [(one < 0).sum() for one in (some, more)] == [10, 25]
    assert (more[some < 0] < 0).all()


def test_drift_keeps_the_mean_rate_and_ties_components_that_have_no_edge():
    truth = hz.custom_scenario(np.zeros((1, 2, 2)), baseline=2, drift=0.5, drift_time=0.5)
    counts = hz.without_hidden(truth.simulate(2000, end_time=50)).counts()
    assert counts.mean(axis=0) == pytest.approx([100, 100], rel=0.02)
    assert np.cov(counts.T)[0, 1] == pytest.approx(50, rel=0.2)  # hidden events, times their weight squared


@pytest.mark.parametrize(
    "options", [{"kernel": "bump"}, {"inhibition": 1.5}, {"drift": 1}, {"drift_time": 0, "drift": 0.5}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        hz.scenario(1, 3, **options)
