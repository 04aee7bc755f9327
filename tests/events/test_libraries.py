"""Other libraries' objects, and the manual's lines for their files.

None of them is a dependency. Each test runs on a stand-in with the documented attributes, and on the real
thing where that is installed.
"""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import hawkesviz as hz
from tests.events.test_reading import lists

SPIKES = {3: [100.5, 101.25, 200.5], 7: [201.0]}


class Group(dict):
    time_support = SimpleNamespace(start=np.array([100.0, 200]), end=np.array([102.0, 203]))


def milliseconds(values):
    unit = SimpleNamespace(rescale=lambda _: SimpleNamespace(magnitude=1e-3))
    return SimpleNamespace(magnitude=np.array(values), units=unit)


@pytest.mark.parametrize("real", [False, True])
def test_a_pynapple_group_is_not_silent_between_its_epochs(real):
    support = Group.time_support
    if real:
        nap = pytest.importorskip("pynapple")
        trains = {unit: nap.Ts(np.array(times)) for unit, times in SPIKES.items()}
        group = nap.TsGroup(trains, time_support=nap.IntervalSet(support.start, support.end))
        trials = nap.IntervalSet([101], [102], metadata={"label": ["go"]})
    else:
        group = Group(
            {unit: SimpleNamespace(times=SPIKES[unit].copy, time_support=support) for unit in SPIKES}
        )
        trials = SimpleNamespace(
            as_dataframe=lambda: pd.DataFrame({"start": [101], "end": 102, "label": "go"})
        )
    for read in (hz.read_events, hz.Paths.from_recording):
        paths = read(group)
        assert (paths.components, paths.time_unit, paths.end_times.tolist()) == (["3", "7"], "s", [2, 3])
        assert lists(paths) == [[[0.5, 1.25], []], [[0.5], [1]]]
    assert hz.read_events(group, window="2s").end_times.tolist() == [2, 2, 1]
    with pytest.raises(ValueError, match="`keep` is for tables"):
        hz.read_events(group, keep={"unit": 3})
    cut = hz.read_events(group, trials)
    assert (lists(cut), cut.labels.tolist()) == ([[[0.25], []]], ["go"])


@pytest.mark.parametrize("real", [False, True])
def test_neo_trains_become_seconds_from_their_start(real):
    if real:
        neo = pytest.importorskip("neo")
        trains = [
            neo.SpikeTrain([1500, 1750], 3000, "ms", t_start=1000, name="a"),
            neo.SpikeTrain([2.5], 3, "s", t_start=1, name="b"),
        ]
        segment = neo.Segment()
        segment.spiketrains.extend(trains)
        sources = [trains, segment, segment.spiketrains]
    else:
        span = {"t_start": milliseconds(1000), "t_stop": milliseconds(3000)}
        spikes = {"a": [1500, 1750], "b": [2500]}
        trains = [SimpleNamespace(name=name, times=milliseconds(spikes[name]), **span) for name in spikes]
        sources = [trains, SimpleNamespace(spiketrains=trains, **span)]
    for source in sources:
        paths = hz.read_events(source)
        assert (paths.components, paths.time_unit, paths.end_times.tolist()) == (["a", "b"], "s", [2])
        assert lists(paths) == [[[0.5, 0.75], [1.5]]]


def test_a_polars_frame():
    pl = pytest.importorskip("polars")
    stamps = (
        pd.date_range("2024-01-31 23:00", periods=3, freq="h", tz="Europe/Paris").to_pydatetime().tolist()
    )
    events = pl.DataFrame({"trial": ["01", "01", "1"], "unit": ["a", "b", "a"], "time": stamps})
    trials = pl.DataFrame({"trial": ["01", "1"], "label": ["x", "y"]})
    for frame in (events, events.cast({"unit": pl.Categorical})):
        paths = hz.read_events(frame, trials)
        assert (lists(paths), paths.labels.tolist()) == ([[[0], [3600]], [[0], []]], ["x", "y"])


def run_the_manual(word):
    page = (Path(__file__).parents[2] / "docs" / "your-data.md").read_text(encoding="utf-8")
    (lines,) = (block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if word in block)
    exec(lines, names := {"hz": hz})
    return names


def test_the_manuals_lines_for_phy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("spike_times.npy", np.array([[15_000], [30_000], [45_000], [60_000]], np.uint64))
    np.save("spike_clusters.npy", np.array([4, 9, 12, 4], np.int32))
    Path("cluster_group.tsv").write_text("cluster_id\tgroup\n4\tgood\n9\tnoise\n12\tgood\n")
    paths = run_the_manual("spike_clusters")["paths"]
    assert (paths.components, lists(paths), paths.time_unit) == (["4", "12"], [[[0.5, 2], [1.5]]], "s")


def test_the_manuals_lines_for_easytpp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sequences = [([0, 0.7, 2.5], [1, 0, 1]), ([0, 1.1], [0, 0])]
    rows = [{"dim_process": 2, "time_since_start": times, "type_event": kinds} for times, kinds in sequences]
    Path("train.json").write_text(json.dumps(rows))
    paths = run_the_manual("type_event")["paths"]
    assert (lists(paths), paths.end_times.tolist()) == ([[[0.7], [0, 2.5]], [[0, 1.1], []]], [2.5, 1.1])


@pytest.mark.parametrize(("name", "units", "spikes"), [("units.mat", 16, None), ("units.nwb", 3, 21_354)])
def test_the_manuals_lines_for_matlab_and_nwb(shared_data, monkeypatch, name, units, spikes):
    monkeypatch.chdir(shared_data / "layouts")
    with pytest.raises(ValueError, match='read it in Python as under "Spike trains'):
        hz.read_events(name)
    names = run_the_manual(name)
    assert names["paths"].n_components == units
    assert names["paths"].n_events == (spikes or sum(map(len, names["cells"])))
