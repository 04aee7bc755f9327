"""Whole recordings, and the places that paths keep in them and on the calendar."""

import numpy as np
import pandas as pd
import pytest

import hawkesviz as hz
from tests.events.test_reading import lists, wall_clock
from tests.events.test_windows import UNIX, log


def assert_same(first, second):
    for name in ("times", "kinds", "offsets", "end_times", "components", "ids", "labels", "groups", "notes"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)
    np.testing.assert_equal(*(paths.calendar and vars(paths.calendar) for paths in (first, second)))
    assert (first.time_unit, first.cut) == (second.time_unit, second.cut)


def dated(events):
    return events.assign(time=pd.Timestamp("2024-01-31 15:00") + pd.to_timedelta(events["time"], "s"))


CLOCKS = {
    "from 0": lambda events: events,
    "late": lambda events: events.assign(time=events["time"] + 36_000),
    "Unix": lambda events: events.assign(time=events["time"] + UNIX + 1000 * events["path"]),
    "dates": dated,
}


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("end_time", [None, 40_000])
@pytest.mark.parametrize("n_paths", [1, 3])
def test_tiles_join_to_the_uncut_recordings(clock, end_time, n_paths):
    events = CLOCKS[clock](log(n_paths, 100)).assign(label=lambda table: table["path"] % 2)
    events = events.drop(columns="path") if n_paths == 1 else events
    tiles, whole = (
        hz.read_events(events, window=one, end_time=end_time)
        for one in ("7" if clock != "dates" else "7s", None)
    )
    cut = tiles.cut
    assert cut.tiled and whole.cut is None
    assert_same(cut.recordings, whole)
    np.testing.assert_allclose(cut.starts[tiles.owners] + tiles.times, whole.times, atol=1e-9)
    for source, length in enumerate(whole.end_times):
        own = cut.sources == source
        np.testing.assert_allclose(np.r_[cut.starts[own], length], np.r_[0, tiles.end_times[own].cumsum()])


def test_a_dated_log_is_one_recording_from_its_first_event_to_its_last():
    paths = hz.read_events(b"time,type\n2024-01-31 15:00,a\n2024-02-01 15:30,b")
    assert (lists(paths), paths.end_times.tolist(), paths.time_unit) == ([[[0], [88_200]]], [88_200], "s")
    assert wall_clock(paths).strftime("%d %H:%M").tolist() == ["31 15:00", "01 15:30"]


def test_a_case_with_one_event_has_the_shortest_length():
    paths = hz.read_events(f"path,time\na,{UNIX}\na,{UNIX + 5}\na,{UNIX + 65}\nb,{UNIX + 99}".encode())
    assert paths.end_times.tolist() == [65, 5] and "length of 5" in paths.notes[-1]


@pytest.mark.parametrize(("end_time", "length"), [(UNIX + 30, 20), (30, 30), (2e9, 15)])
def test_lists_of_unix_times_count_from_the_first(end_time, length):
    paths = hz.Paths.from_lists([[[UNIX + 10, UNIX + 25], [UNIX + 12]]], end_time)
    assert (lists(paths), paths.end_times.tolist()) == ([[[0, 15], [2]]], [length])


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Sao_Paulo", "Australia/Lord_Howe"])
@pytest.mark.parametrize("form", ["zone", "ISO", "written"])
def test_days_follow_local_midnight_through_daylight_saving(zone, form):
    stamps = pd.date_range("2017-01-01 15:00", "2017-12-31", freq="50min", tz=zone)
    written = {"ISO": stamps.map(pd.Timestamp.isoformat), "written": stamps.strftime("%d.%m.%Y %H:%M %z")}
    paths = hz.read_events(pd.DataFrame({"time": written.get(form, stamps)}), window="1D")
    local = stamps.tz_localize(None)
    assert wall_clock(paths).equals(local) and wall_clock(paths.cut.recordings).equals(local)
    assert paths.counts()[:, 0].tolist() == local.normalize().value_counts(sort=False).tolist()
    if form == "zone":
        change = 1800 if "Howe" in zone else 3600
        assert set(paths.end_times[1:-1]) == {86_400 - change, 86_400, 86_400 + change}


def test_offsets_of_many_places_are_not_one_zones_changes():
    stamps = [f"2024-01-{day}T12:00{'+01:00' if day % 3 else '-08:00'}" for day in range(10, 30)]
    assert hz.read_events(pd.DataFrame({"time": stamps})).calendar.offsets.tolist() == [3600]


@pytest.mark.parametrize("named", [False, True])
def test_trials_keep_the_events_around_them(named):
    events = pd.DataFrame({"time": [0.1, 0.9, 1.2, 3.0, 5.1, 9.0], "path": list("aaabbb")})
    trials = pd.DataFrame({"path": ["a", "b"], "start": [0.2, 8.9]})
    paths = hz.read_events(events if named else events[["time"]], trials, window=(-0.3, 0.8))
    cut = paths.cut
    assert not cut.tiled and (paths.n_events, cut.recordings.n_events) == (3, 6)
    assert (
        cut.starts.min() >= 0
        and (cut.starts + paths.end_times <= cut.recordings.end_times[cut.sources]).all()
    )
    for path, source, start in zip(paths, cut.sources, cut.starts, strict=True):
        assert np.isin((start + path.times).round(9), cut.recordings[source].times).all()


def test_dated_trials_are_on_the_calendar():
    events = b"time\n2024-01-31T09:00+01:00\n2024-01-31T10:00:05+01:00"
    paths = hz.read_events(events, b"start\n2024-01-31T09:00Z", window=(-1, 10))
    assert wall_clock(paths).strftime("%X").tolist() == ["10:00:05"]
    assert wall_clock(paths.cut.recordings).strftime("%X").tolist() == ["09:00:00", "10:00:05"]


@pytest.mark.parametrize("start", [None, 100])
def test_trials_of_unequal_length_end_at_their_own_last_events(start):
    lengths = np.random.default_rng(0).uniform(5, 20, 40)
    events = hz.HawkesModel(1, np.zeros((4, 4)), 1).simulate(40, lengths).to_frame()
    trials = start and {"path": range(40), "start": [start] * 40}
    paths = hz.read_events(events.assign(time=events["time"] + (start or 0)), trials)
    assert np.abs(paths.end_times - lengths).mean() < 0.5 and "its own last event" in paths.notes[-1]


@pytest.mark.parametrize("n_paths", [2, 10, 200])
@pytest.mark.parametrize("kind", ["steady", "sparse", "uneven gains", "response", "bursts"])
def test_trials_of_one_length_keep_one_length(kind, n_paths):
    random = np.random.default_rng(n_paths)
    sizes = random.poisson(
        {"sparse": 3, "uneven gains": random.lognormal(3, 1, n_paths)}.get(kind, 30), n_paths
    )
    times = random.uniform(0, 10, sizes.sum())
    if kind == "response":
        times = np.where(random.random(len(times)) < 0.8, times / 10, times)
    if kind == "bursts":
        times = times[np.arange(len(times)) // 8] + random.random(len(times)) / 100
    paths = hz.read_events(pd.DataFrame({"path": np.repeat(np.arange(n_paths), sizes), "time": times}))
    assert (paths.end_times == times.max()).all()
