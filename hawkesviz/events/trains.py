"""One continuous recording as a train of times for each component: a dict, a TsGroup, or Neo's trains.

pynapple and Neo are known by their public attributes, and never imported.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hawkesviz.events.columns import Names
from hawkesviz.events.components import component_names
from hawkesviz.events.padding import padding_notes, unpadded_lengths


class Trains(NamedTuple):
    cells: pd.Series  # all times
    components: Names
    epochs: np.ndarray | None  # the starts and ends of what was recorded, a row each, where the source says
    notes: list[str]


def is_recording(source: Any) -> bool:
    """Whether this is one of pynapple's or Neo's objects, and so not a table."""
    if isinstance(source, list | tuple) and source:
        return hasattr(source[0], "t_stop")
    return any(hasattr(source, name) for name in ("time_support", "t_stop")) and not hasattr(
        source, "columns"
    )


def read_trains(recording: Any) -> Trains:
    recording = getattr(recording, "spiketrains", recording)  # as a Neo Segment has
    if hasattr(recording, "items"):
        named = dict(recording.items())
    elif is_recording(recording) and all(hasattr(train, "t_stop") for train in recording):
        names = [train.name for train in recording]
        usable = all(names) and len(set(names)) == len(names)
        named = dict(zip(names if usable else range(len(names)), recording, strict=True))
    else:
        raise ValueError(
            "recording must be a dict from each component's name to its times, a pynapple TsGroup, "
            "or a list of Neo's spike trains."
        )
    names = component_names(list(named))
    trains = [_cells(name, train) for name, train in zip(names, named.values(), strict=True)]
    epochs, notes = _epochs(recording, list(named.values()))
    if all(train.dtype.kind in "iuf" for train in trains):
        lengths = unpadded_lengths([train.to_numpy(float) for train in trains])
        notes += padding_notes(sum(map(len, trains)) - sum(lengths))
        trains = [train.iloc[:length] for train, length in zip(trains, lengths, strict=True)]
    codes = np.repeat(np.arange(len(names)), [len(train) for train in trains])
    cells = pd.concat([train for train in trains if len(train)] or [pd.Series(dtype=float)])
    cells = cells.rename("time (s)" if all(map(_in_seconds, named.values())) else "time")
    cells.attrs["name"] = "the recording"
    return Trains(cells, Names(codes, names), epochs, notes)


def _in_seconds(train: Any) -> bool:
    return hasattr(train, "t_stop") or hasattr(train, "time_support")


def _seconds(quantity: Any) -> np.ndarray:
    """Rounded to the nanosecond, or 700 ms would be 0.7000000000000001 s."""
    return np.round(quantity.magnitude.astype(float) * float(quantity.units.rescale("s").magnitude), 9)


def _cells(name: str, train: Any) -> pd.Series:
    if _in_seconds(train):
        train = _seconds(train.times) if hasattr(train, "t_stop") else train.times()
    if sum(size > 1 for size in np.shape(train)) > 1:
        raise ValueError(f"The times of component {name} must be a flat sequence.")
    cells = pd.Series(train if np.ndim(train) == 1 else np.ravel(train))
    return cells.astype(float) if cells.dtype.kind == "f" else cells


def _epochs(recording: Any, trains: list[Any]) -> tuple[np.ndarray | None, list[str]]:
    if hasattr(recording, "time_support"):
        return np.c_[recording.time_support.start, recording.time_support.end], []
    if not all(hasattr(train, "t_stop") for train in trains):
        return None, []
    spans = np.array([[_seconds(train.t_start), _seconds(train.t_stop)] for train in trains])
    notes = []
    if np.ptp(spans, axis=0).any():
        notes.append("The trains differ in t_start or t_stop, and are taken to be silent outside their own.")
    return np.array([[spans[:, 0].min(), spans[:, 1].max()]]), notes
