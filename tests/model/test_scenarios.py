import numpy as np
import pytest

import hawkesviz as hz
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
