"""Columns that say how many events each row stands for."""

import numpy as np
import pandas as pd

from hawkesviz.events.cutting import MAX_CUT_EVENTS
from hawkesviz.tables.cells import as_text, place, shorten, to_numbers

_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
# Months differ in length by a tenth, and days by a 24th when the clocks change.
_UNEVEN = 1.15


def as_counts(cells: pd.Series, decimal: str | None) -> np.ndarray:
    """Whole numbers from 0, or true and false. Any other cell gives -1."""
    codes, distinct = pd.factorize(cells.astype(str) if cells.dtype == object else cells)
    texts = pd.Series([as_text(value).casefold() for value in distinct.tolist()], dtype=object).replace(
        _TRUTHS
    )
    texts = texts.where(texts.str.fullmatch(r"[0-9][0-9.,'\s]*(e\+?[0-9]+)?"))
    try:
        texts.attrs = cells.attrs
        values = to_numbers(texts, decimal)
    except ValueError:  # Only plain digits are then beyond doubt.
        values = to_numbers(texts.where(texts.str.fullmatch("[0-9]+", na=False)))
    values = np.where(values % 1 == 0, np.minimum(values, MAX_CUT_EVENTS + 1), -1)
    return np.r_[values, -1].astype(np.int32)[codes]


def read_counts(cells: pd.Series, decimal: str | None, cure: str) -> np.ndarray:
    counts = as_counts(cells, decimal)
    if counts.min() < 0:
        cell = cells.iloc[at := int(counts.argmin())]
        shown = "a blank" if pd.isna(cell) else repr(shorten(str(cell)))
        raise ValueError(
            f"{place(cells, at)}: {shown} is not a count of events; write a whole number from 0, or {cure}."
        )
    return counts


def evenly_spaced(times: np.ndarray) -> bool:
    """Whether these are the times of bins or samples, which exist whether or not anything happened."""
    steps = np.diff(np.sort(times))
    return len(steps) > 1 and 0 < steps.max() < _UNEVEN * steps.min()
