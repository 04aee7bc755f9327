"""Trains of times that were filled up with zeros or NaN to one length, to fit in a matrix."""

from collections.abc import Sequence

import numpy as np


def unpadded_lengths(trains: Sequence[np.ndarray]) -> list[int]:
    """How many of each train's times are events.

    A train that is merely unsorted may end in an event at 0, and one NaN may be a fault. So padding is
    seen only in trains of one length that are otherwise in order, and in a lone train only if it repeats.
    """
    sizes = [len(train) for train in trains]
    if len(set(sizes)) != 1 or all(not len(train) or train[-1] > 0 for train in trains):
        return sizes
    lengths = [_length(train) for train in trains]
    ordered = all((np.diff(train[:length]) >= 0).all() for train, length in zip(trains, lengths, strict=True))
    evident = sizes[0] > 1 if len(trains) > 1 else 0 < lengths[0] < sizes[0] - 1
    return lengths if ordered and evident else sizes


def _length(train: np.ndarray) -> int:
    """A zero pads if it is out of order or repeated: [0] and [-1, 0] end in events."""
    numbers = np.trim_zeros(~np.isnan(train), "b").size
    length = np.trim_zeros(train[:numbers], "b").size
    if numbers - length == 1 and (not length or train[length - 1] < 0):
        return numbers
    return length


def padding_notes(cells: int) -> list[str]:
    if not cells:
        return []
    return [f"Zeros or NaN that pad the trains to one length are not events, and were left out: {cells:,}."]
