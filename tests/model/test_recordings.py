"""Windows that are joined again, and coarse clocks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hawkesviz as hz
from hawkesviz.model.recordings import clock_tick, joined, spread
from tests.model.examples import model_of, randoms, recordings, some_terms, tiles, windows


def assert_same_events(found, expected):
    for name in ("times", "kinds", "offsets", "end_times"):
        assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-12, err_msg=name)


@given(randoms)
def test_all_windows_join_into_their_recordings(random):
    whole = recordings(random, tick=random.choice([0, 0.25]))
    assert_same_events(joined(tiles(random, whole)), whole)


@given(randoms)
def test_some_windows_join_into_stretches_with_the_same_likelihood(random):
    whole = recordings(random, tick=random.choice([0, 0.25]))
    some = tiles(random, whole)
    some = some[: random.integers(1, len(some))]
    model, stretches = (
        model_of(random, whole.n_components, some_terms(random, whole.n_components)),
        joined(some),
    )
    places = set(zip(some.cut.sources, some.cut.starts, strict=True))
    assert len(stretches) == sum((source, start - 1) not in places for source, start in places)
    assert_allclose(model.log_likelihood(stretches).sum(), model.log_likelihood(some).sum(), atol=1e-9)


def test_an_event_at_the_very_end_survives_joining_and_spreading():
    table = hz.Paths.from_lists([[[0, 1, 1, 2, 4, 5, 6]]], 6).to_frame().drop(columns="path")
    pieces = hz.read_events(table, window=2, end_time=6)
    assert pieces.n_events == 7
    assert joined(pieces[1:]).n_events == pieces[1:].n_events
    assert spread(pieces, 1.0).n_events == 7


def test_trials_are_not_joined():
    trials = windows(hz.Paths.from_lists([[[0.5, 1.5]]], 2), [0, 0], [0, 1], [1, 2])
    assert joined(trials) is trials


@pytest.mark.parametrize("tick", [0.001, 0.25, 60])
def test_the_tick_of_a_clock_is_found_only_where_there_is_one(tick):
    exact = hz.HawkesModel([0.3 / tick] * 2, np.zeros((2, 2)), None).simulate(3, 200 * tick)
    assert clock_tick(exact) == 0
    assert_allclose(clock_tick(replace(exact, times=np.floor(exact.times / tick) * tick)), tick)


@given(randoms)
def test_spreading_keeps_each_event_in_its_tick_whatever_the_company_or_the_cut(random):
    whole = recordings(random, tick=0.25)
    found = spread(whole, 0.25)
    assert (np.diff(found.times)[np.diff(found.owners) == 0] > 0).all()
    ticks = np.floor(found.times / 0.25) * 0.25
    back = hz.Paths.from_events(found.owners, found.kinds, ticks, found.end_times, found.components)
    assert_same_events(back, whole)
    assert_array_equal(spread(whole[-1], 0.25).times, found[-1].times)
    pieces = spread(tiles(random, whole), 0.25)
    cut = pieces.cut
    assert_same_events(pieces, windows(found, cut.sources, cut.starts, cut.starts + 1))


@pytest.mark.parametrize("clock", [np.floor, np.round])
def test_a_spread_poisson_process_is_uniform(clock):
    exact = hz.HawkesModel(20, [[0]], None).simulate(50, 5)
    found = spread(replace(exact, times=clock(exact.times)), 1.0)
    assert stats.kstest(found.times / 5, "uniform").pvalue > 0.01
