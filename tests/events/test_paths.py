import numpy as np
import pytest
from hypothesis import given

import hawkesviz as hz
from tests import naive


def same(first, second):
    return all(
        np.array_equal(getattr(first, name), getattr(second, name)) for name in ("times", "kinds", "offsets")
    )


@pytest.mark.parametrize(
    "lists",
    [
        [[[2, 1], [3]]],
        [[np.array([1, 2], np.float32), np.array([3], np.int8)]],
        [[np.arange(1.0, 3, 0.5)[::2], (3.0,)]],
    ],
)
def test_order_and_types_do_not_matter(lists):
    paths = hz.Paths.from_lists(lists, 4)
    assert (paths.times.tolist(), paths.kinds.tolist(), paths.times.dtype) == (
        [1, 2, 3],
        [0, 0, 1],
        np.float64,
    )


@given(naive.cases())
def test_lists_round_trip_and_event_order_is_irrelevant(case):
    _, paths = case
    assert same(paths, hz.Paths.from_lists(paths.to_lists(), paths.end_times))
    order = np.random.default_rng(0).permutation(paths.n_events)
    events = paths.owners[order], paths.kinds[order], paths.times[order]
    assert same(paths, hz.Paths.from_events(*events, paths.end_times, paths.components))


def test_indexing_keeps_everything_with_its_path():
    paths = hz.Paths.from_lists([[[1]], [[]], [[0, 3]]], [1, 2, 3], labels=list("abc"), groups=[7, 8, 9])
    for key in ([2, 1], slice(2, 0, -1), (np.array([2, 1]), ...)):
        some = paths[key]
        assert some.counts().tolist() == [[2], [0]]
        assert (some.labels.tolist(), some.groups.tolist(), some.end_times.tolist()) == (
            ["c", "b"],
            [9, 8],
            [3, 2],
        )
    assert paths.to_frame().to_dict("list") == {
        "path": [0, 2, 2],
        "label": ["a", "c", "c"],
        "component": ["0"] * 3,
        "time": [1, 0, 3],
    }


@pytest.mark.parametrize("time", [-0.5, 5.5, np.nan, np.inf])
def test_a_bad_time_is_named_with_its_path_and_component(time):
    with pytest.raises(ValueError, match=f"Path 1, component b: the time {time} "):
        hz.Paths.from_lists([[[1], []], [[], [2, time]]], 5, components=["a", "b"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lists": []}, "no path"),
        ({"lists": [[1.0, 2.0]]}, "flat sequence"),
        ({"lists": [[["soon"]]]}, "numbers"),
        ({"lists": [[[1]], [[1], [2]]]}, "Path 1 has 2 components"),
        ({"lists": [[[]] * 2001]}, "2,000"),
        ({"end_time": 0}, "end_time"),
        ({"end_time": [5, 5]}, "end_time"),
        ({"labels": [1, 2]}, "labels"),
        ({"labels": [None]}, "labels has no value"),
        ({"components": ["a", "a"]}, "more than once"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        hz.Paths.from_lists(**{"lists": [[[1], [2]]], "end_time": 5} | arguments)
