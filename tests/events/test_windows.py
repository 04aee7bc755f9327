"""Where paths start and end, and which events they hold."""

import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hawkesviz as hz
from tests.events.test_reading import lists, text

UNIX = 1_700_000_000


@pytest.mark.parametrize(
    "write",
    [
        lambda whole, part: f"{whole}.{part:09}",
        lambda whole, part: f"{UNIX + whole}.{part:09}",
        lambda whole, part: (pd.Timestamp(UNIX + whole, unit="s") + pd.Timedelta(part)).isoformat(),
    ],
    ids=["from 0", "Unix", "ISO"],
)
def test_clock_times_lose_no_precision(write):
    events = text([["time"], [write(0, 123_456_789)], [write(11, 1)]])
    trials = text([["start", "end"], *([write(start, 0), write(start + 10, 0)] for start in (0, 10))])
    paths, tiles = hz.read_events(events, trials), hz.read_events(events, window=10)
    assert (lists(paths), paths.end_times.tolist()) == ([[[0.123456789]], [[1.000000001]]], [10, 10])
    assert tiles.times[1] == 1.000000001
    assert tiles.end_times[0] - tiles.times[0] == pytest.approx(9.876543211, abs=1e-14)


def test_floats_and_large_integers_are_cut_as_they_are_written():
    assert lists(hz.Paths.from_recording({"a": [UNIX + 0.1, UNIX + 0.3]}, [UNIX + 0.1], 0.2)) == [[[0, 0.2]]]
    assert lists(hz.Paths.from_recording({"a": [UNIX * 10**9 + 1]}, [UNIX * 10**9], 5)) == [[[1]]]
    assert lists(hz.Paths.from_recording({"a": [1e-300, 0.3, 0.35]}, window=0.1)) == [
        [[0]],
        [[]],
        [[]],
        [[0, 0.05]],
    ]
    assert lists(hz.read_events(b"time\n0.5" + b"0" * 60 + b"1", window=1)) == [[[0.5]]]


def test_each_path_has_its_own_window():
    events = b"path,unit,time\na,x,5\nb,x,100\nb,x,108\nc,x,-1.5"
    for trials in (
        b"path,start,end\na,0,5\nb,100,108\nc,-2,1",
        b"path,onset,duration\na,0,5\nb,100,8\nc,-2,3",
    ):
        paths = hz.read_events(events, trials)
        assert (lists(paths), paths.end_times.tolist()) == ([[[5]], [[0, 8]], [[0.5]]], [5, 8, 3])
    with pytest.raises(ValueError, match=r"Path b, component x: the time 108 is not within .* 100 to 105"):
        hz.read_events(events, trials, end_time=5)


def test_an_event_computed_as_start_plus_length_is_within_its_window():
    events = pd.DataFrame({"path": [0], "time": [0.1 + 0.2]})
    assert lists(hz.read_events(events, {"path": [0], "start": [0.1]}, end_time=0.2)) == [[[0.2]]]


@pytest.mark.parametrize("window", [(-0.2, 0.5), "-0.2,0.5", "(-0.2, 0.5)", "-0.2 0.5", "-0.2 to 0.5"])
def test_a_window_around_each_start(window):
    recording = {"b": np.array([[9.8], [10.5], [15], [20.1]]), "a": []}
    paths = hz.Paths.from_recording(recording, {"start": [20, 10], "label": ["y", "x"]}, window)
    assert (paths.components, paths.labels.tolist()) == (["b", "a"], ["x", "y"])
    assert lists(paths) == [[[0, 0.7], []], [[0.3], []]]
    assert paths.notes[1:] == ("Events outside every window were left out: 1 of 4.",)


@given(
    st.lists(st.integers(-50, 50), min_size=1),
    st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 40)), max_size=5),
    st.sampled_from([0, UNIX * 10]),
)
def test_cutting_agrees_with_exact_fractions(tenths, windows, shift):
    windows = [(start, start + length) for start, length in [(tenths[0], 1), *windows]]
    trials = pd.DataFrame((np.array(windows) + shift) / 10, columns=["start", "end"]).rename_axis("path")
    paths = hz.Paths.from_recording({"a": (np.array(tenths) + shift) / 10}, trials)
    starts = [start for start, _ in windows]
    expected = [
        [sorted(float(Fraction(t - start, 10)) for t in tenths if start <= t < end + (end not in starts))]
        for start, end in windows
    ]
    assert lists(paths) == expected


@given(st.lists(st.integers(-5000, 5000), min_size=1).filter(any), st.integers(1, 3000))
def test_windows_of_one_length_hold_every_event_once(hundredths, width):
    paths = hz.Paths.from_recording({"a": np.array(hundredths) / 100}, window=width / 100)
    starts = np.r_[0, paths.end_times.cumsum()][paths.owners]
    np.testing.assert_allclose(np.diff(starts + paths.times), np.diff(np.sort(hundredths)) / 100, atol=1e-6)
    assert (paths.end_times[1:-1] == width / 100).all()


def test_silence_before_and_after_a_recording_is_not_counted():
    paths = hz.Paths.from_recording({"a": np.arange(1090, 1311)}, window=100)
    assert paths.end_times.tolist() == [10, 100, 100, 10] and "first event to its last" in paths.notes[0]
    nights = np.r_[9:17:0.1, 33:41:0.1]
    assert hz.Paths.from_recording({"a": nights + 2400}, window=24).end_times.round(6).tolist() == [15, 16.9]


def test_windows_of_one_recording_keep_its_label_and_form_a_group():
    events = b"session,label,unit,time\na,x,u,1\na,x,u,12\nb,y,u,3"
    paths = hz.read_events(events, b"session,end\na,15\nb,10", window=10)
    assert paths.to_trials().to_numpy().tolist() == [
        ["a/0", "x", "a", 10],
        ["a/10", "x", "a", 5],
        ["b/0", "y", "b", 10],
    ]
    assert lists(paths) == [[[1]], [[2]], [[3]]]


@pytest.mark.parametrize(
    ("shift", "step", "end_time"), [(UNIX, 10, None), (UNIX, 10, 5), (UNIX, 0, 2e9), (0, 10, None)]
)
def test_paths_on_a_clock_start_at_their_first_events(shift, step, end_time):
    paths = hz.HawkesModel([2], [[0]], 1).simulate(10, end_time=5)
    events = paths.to_frame()
    expected = (events["time"] - events.groupby("path")["time"].transform("min")).to_numpy()
    events["time"] += shift + step * events["path"]
    found = [hz.read_events(events, end_time=end_time)]
    if shift and end_time:
        found.append(hz.Paths.from_lists([[rows["time"]] for _, rows in events.groupby("path")], end_time))
    for read in found:
        np.testing.assert_allclose(read.times, expected, atol=1e-6)
        assert read.end_times.tolist() == (
            [5] * 10 if end_time == 5 else read.times[read.offsets[1:] - 1].tolist()
        )
        assert "from its first event" in read.notes[0]


@pytest.mark.parametrize("window", [0, -1, np.nan, (2, 1), (0, 1, 2), (), "soon", "1M", "30s", 1e-9, 1e30])
def test_a_bad_window_is_refused(window):
    with pytest.raises(ValueError, match="window"):
        hz.Paths.from_recording({"a": [1, 2]}, window=window)


@pytest.mark.parametrize(
    "recording", [[[1, 2]], {}, {"a": [1, np.nan]}, {"a": np.ones((2, 2))}, {"a": []}, {"a": ["x"]}]
)
def test_a_bad_recording_is_refused(recording):
    with pytest.raises(ValueError, match=r"recording|component|no events"):
        hz.Paths.from_recording(recording, window=1)


def test_a_month_of_earthquakes(shared_data):
    file = shared_data / "layouts" / "usgs_month.csv"
    paths, plain = hz.read_events(file, component="net", window="1D"), pd.read_csv(file)
    assert paths.counts().tolist() == pd.crosstab(plain["time"].str[:10], plain["net"]).to_numpy().tolist()
    assert paths.end_times[0] < 7200 and (paths.end_times[1:-1] == 86_400).all()


def log(n_paths, end_time):
    return hz.HawkesModel(1, 0.4 * np.eye(2), 3).simulate(n_paths, end_time).to_frame()


@pytest.mark.parametrize(("n_paths", "offset"), [(1, 34_200), (1, 50), (10, 1000)])
def test_times_that_begin_after_a_long_silence_count_from_the_first_event(n_paths, offset):
    events = log(n_paths, 300)
    assert hz.read_events(events).n_events == len(events)
    events["time"] += offset
    paths = hz.read_events(events)
    assert not paths.times[paths.offsets[:-1]].any() and paths.end_times.max() < 300
    assert hz.read_events(events, end_time=offset + 300).times.min() > offset


@pytest.mark.parametrize("heading", ["date", "Event Date", "Datum"])
def test_times_of_day_find_their_dates(heading):
    events = text(
        [[heading, "time", "type"], ["2024-01-13", "09:30:00", "a"], ["2024-01-14", "09:05:00", "b"]]
    )
    assert hz.read_events(events, window="1D").ids.tolist() == ["2024-01-13", "2024-01-14"]


def test_two_columns_of_dates_are_ambiguous():
    rows = [[f"2024-01-1{day}", f"2024-02-1{day}", "09:30:00", "a"] for day in (3, 4)]
    with pytest.raises(ValueError, match="'sent', 'paid' could be the date"):
        hz.read_events(text([["sent", "paid", "time", "type"], *rows]), window="1D")


@pytest.mark.parametrize("newest_first", [False, True])
def test_recordings_are_not_laid_on_one_another(newest_first):
    events = log(12, 5).iloc[:: -1 if newest_first else 1]
    matches = events.rename(columns={"path": "match"})
    anew = events.assign(subject=events.path // 4, path=events.path % 4)
    cells = (
        events.rename(columns={"component": "tetrode"}).assign(cell=1).sort_values("tetrode", kind="stable")
    )
    for table, role, cure in (
        (matches, "path", "match"),
        (anew, "path", "subject+path"),
        (cells, "component", "tetrode+cell"),
    ):
        with pytest.raises(ValueError, match=re.escape(f"`{role}` to '{cure}'")):
            hz.read_events(table, end_time=5)
        assert hz.read_events(table, end_time=5, **{role: cure}).counts().shape == (12, 2)
    assert len(hz.read_events(anew, end_time=5, path="path")) == 4


@pytest.mark.parametrize("order", ["path", "time", "component", "size", "side"])
def test_columns_that_part_nothing_are_ignored(order):
    events = log(12, 5)
    random = np.random.default_rng(0).random(len(events))
    events = events.assign(
        size=random, side=random > 0.5, late=events.time > 2, half=events.path // 6, list=[[]] * len(events)
    )
    shuffled = events.sort_values("size" if order == "side" else "time").sort_values(order, kind="stable")
    assert lists(hz.read_events(shuffled, end_time=5)) == lists(hz.read_events(log(12, 5), end_time=5))


def test_trials_without_names_go_by_their_starts():
    paths = hz.read_events(b"time\n1\n11\n12", trials=b"start,end\n10,15\n0,5")
    assert dict(zip(paths.ids, paths.counts()[:, 0], strict=True)) == {"0": 1, "10": 2}
    assert any("order of their starts" in note for note in paths.notes)


def test_a_duration_is_converted_and_a_bare_window_is_not_guessed():
    events = b"time\n2024-01-13 09:30:00\n2024-01-14 09:30:00"
    trials = b"start,duration (min)\n2024-01-13 09:00:00,45"
    assert hz.read_events(events, trials).end_times.tolist() == [2700]
    with pytest.raises(ValueError, match="as in 7D"):
        hz.read_events(events, window=7)


def test_the_path_column_may_be_the_group_too():
    paths = hz.read_events(log(3, 5), end_time=5, group="path")
    assert paths.groups.tolist() == paths.ids.tolist() == [0, 1, 2]


def test_a_date_ends_a_log_on_its_own_wall_clock():
    moments = pd.to_datetime(["2024-03-29 00:00", "2024-03-31 12:00"]).tz_localize("Europe/Paris")
    log = pd.DataFrame({"time": moments})
    assert hz.read_events(log, end_time="2024-04-01").end_times / 3600 == [71]  # The clocks go forward.
    assert hz.read_events(log, end_time=pd.Timestamp("2024-04-01", tz="UTC")).end_times / 3600 == [73]
    assert (hz.read_events(log, end_time="2024-04-01", window="1D").end_times / 3600).tolist() == [24, 24, 23]
