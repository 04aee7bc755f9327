"""Recordings that would be laid on top of one another, because the column that parts them is not in use."""

import numpy as np
import pandas as pd

from hawkesviz.events.columns import Names


def parting_column(
    unused: pd.DataFrame, times: np.ndarray, components: Names, paths: Names | None
) -> str | None:
    """A column whose rows come in blocks, where time starts again with most blocks and nowhere else."""
    columns = ((name, _blocks(cells)) for name, cells in unused.items())
    blocks = {name: block for name, block in columns if 0 < block[-1] < len(times) / 3}
    if not blocks:
        return None
    trains = components.codes + (paths.codes.astype(np.int64) * len(components.names) if paths else 0)
    order = np.argsort(trains, kind="stable")
    within = np.diff(trains[order]) == 0
    steps = np.sign(np.diff(times[order]))[within]
    back = steps == (-1 if steps.sum() >= 0 else 1)  # The newest may come first.
    for name, block in blocks.items():
        new = np.diff(block[order])[within] != 0
        if new[back].all() and back.sum() > max(new.sum() / 2, 1):
            return str(name)
    return None


def _blocks(cells: pd.Series) -> np.ndarray:
    """For each row, how often the value has changed so far."""
    if cells.dtype == object:  # which may hold anything, such as lists
        cells = cells.astype(str)
    changed = cells.ne(cells.shift()).fillna(True) & (cells.notna() | cells.shift().notna())
    return np.r_[0, changed.to_numpy(bool)[1:]].cumsum(dtype=np.int32)
