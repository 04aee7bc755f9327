"""Paths on one line, against the events counted one by one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hawkesviz as hz
from hawkesviz.model.causes import PARTS

MODEL = hz.HawkesModel(0.5, [[0, 0.5], [0.3, 0]], decay=2, components=["a", "b"])
LONG = MODEL.simulate(1, 3000)
TABLE = LONG.to_frame().drop(columns="path")


def timeline(paths):
    return hz.analyse(paths, fitted=MODEL).timeline


@given(st.floats(-20, 1000), st.floats(2200, 3020), st.sampled_from([None, 0, 1]))
def test_bins_hold_their_events_split_by_cause(start, end, component):
    line = timeline(LONG)
    window = line.window(start, end, component)
    edges = window.positions[0] + window.width * np.arange(window.counts.shape[1] + 1)
    assert edges[0] <= max(start, 0) and edges[-1] >= min(end, 3000)
    for kind in 0, 1:
        np.testing.assert_array_equal(
            window.counts[kind], np.histogram(LONG.times[LONG.kinds == kind], edges)[0]
        )
    own = np.isin(LONG.kinds, [0, 1] if component is None else component)
    for part, rates in zip(PARTS, window.rates, strict=True):
        expected = np.histogram(LONG.times, edges, weights=getattr(line.attribution, part) * own)[0]
        np.testing.assert_allclose(rates[::2] * np.diff(window.positions)[::2], expected, atol=1e-4)


def test_a_close_look_has_the_models_intensity_also_across_windows():
    cut = hz.read_events(TABLE, window=7, end_time=3000)
    window = timeline(cut).window(100, 130)
    inside = window.rates.sum(axis=0) > 0
    expected = MODEL.intensity(LONG, window.positions[inside]).sum(axis=1)
    np.testing.assert_allclose(window.rates.sum(axis=0)[inside], expected, rtol=1e-4)
    assert len(window.events) == np.count_nonzero((LONG.times >= 100) & (LONG.times <= 130))
    lags, _, known = timeline(cut).followed(14, 2.0, 20)
    np.testing.assert_allclose(lags, LONG.times[(LONG.times > 100) & (LONG.times <= 120)] - 100)
    assert known == 20 and not len(window.breaks)


def test_trials_are_laid_end_to_end_and_nothing_follows_one():
    line = timeline(MODEL.simulate(3, [4, 6, 5]))
    assert line.locate(5.5) == (1, 1.5) and line.latest() == (2, 2.5)
    assert line.window(1, 14).breaks.tolist() == [0, 4, 10]
    lags, _, known = line.followed(0, 3, 10)
    assert known == 1 and (lags <= 1).all()


def test_dates_are_those_of_the_wall_clock_when_it_changes():
    dates = pd.Timestamp("2024-03-30", tz="Europe/Paris") + pd.to_timedelta(TABLE["time"] * 100, "s")
    analysis = hz.analyse(hz.read_events(TABLE.assign(time=dates)), fitted=MODEL)
    line = analysis.timeline
    shown = pd.to_datetime(line.to_axis(line.positions), unit="ms")
    assert abs(shown - dates.dt.tz_localize(None)).max() < pd.Timedelta("1ms")
    assert line.position("2024-04-01") - line.position("2024-03-31") == pytest.approx(23 * 3600)
    assert analysis.forecast(10, "2024-04-01 12:00", n_samples=5).to_frame()["start"][0].round("s").hour == 12
    with pytest.raises(ValueError, match="2016-06-10 08:30"):
        line.position("1/4/2024")
