"""The built-in examples, as the opening screen shows them."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import hawkesviz as hz
from hawkesviz.events.paths import Paths
from hawkesviz.plots import theme

WIDTH, HEIGHT = 300, 100  # of a picture, as in gallery.js
STROKES = 900  # in a picture, at most

Strokes = tuple[np.ndarray, np.ndarray, np.ndarray]  # across, top and bottom, each from 0 to 1


def _rows(across: np.ndarray, rows: np.ndarray) -> Strokes:
    count = rows.max() + 1
    return across, (rows + 0.12) / count, (rows + 0.88) / count


def _days(paths: Paths) -> Strokes:
    """A row a path."""
    some = paths[: np.searchsorted(paths.offsets, STROKES) - 1]
    return _rows(some.times / some.end_times[0], some.owners)


def _spikes(paths: Paths) -> Strokes:
    """A row a component."""
    return _rows(paths.times[:STROKES] / paths.times[STROKES], paths.kinds[:STROKES])


def _magnitudes(paths: Paths) -> Strokes:
    """The largest events, each as high as its mark."""
    assert paths.marks is not None
    largest = np.argsort(-paths.marks)[: STROKES // 2]
    heights = (paths.marks[largest] - paths.marks[largest].min()) / np.ptp(paths.marks[largest])
    return paths.times[largest] / paths.end_times[0], 0.95 * (1 - heights), np.ones(len(largest))


class Example(NamedTuple):
    title: str
    text: str
    picture: Callable[[Paths], Strokes]
    colour: str


EXAMPLES = {
    "neurons": Example(
        "Neurons",
        "The spikes of 16 simulated neurons. Which excite, which inhibit, and after how many milliseconds?",
        _spikes,
        theme.ACCENT,
    ),
    "quakes": Example(
        "Earthquakes",
        "Ten years on a fault in California. Which shock set off which, and how many will come tomorrow?",
        _magnitudes,
        theme.FALSE,
    ),
    "flights": Example(
        "Late flights",
        "A year of late flights, by airline and New York airport. Do delays spread, or is it the weather?",
        _days,
        theme.SHARED,
    ),
}


@cache
def cards() -> list[dict[str, Any]]:
    """For the gallery. Each picture is drawn from its example's events."""
    found = []
    for name, example in EXAMPLES.items():
        strokes = np.transpose(example.picture(hz.load_example(name))) * [WIDTH, HEIGHT, HEIGHT]
        words = {"name": name, "title": example.title, "text": example.text, "colour": example.colour}
        found.append(words | {"strokes": strokes.round(1).tolist()})
    return found
