"""The response of one component to another, by least squares on binned counts.

Paths are cut into equal windows and binned, and the target's curve is regressed on the source's. The
kernel's diagonals average to a lag profile.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hawkesviz.events.paths import Paths

BINS = (6, 25)  # the fewest and the most in a window


@dataclass(frozen=True)
class Windows:
    """Each path is cut from its start into `counts[path]` windows, each of `bins` bins."""

    length: float
    bins: int
    counts: np.ndarray


def cut_windows(end_times: np.ndarray, decay: float) -> Windows:
    """Windows that resolve the kernel, are numerous enough for the regression and leave little time out."""
    typical = np.quantile(end_times, 0.5, weights=end_times, method="inverted_cdf")
    # In units of a typical path, and rounded, so that the data's unit of time cannot tip a choice.
    lengths = np.round(end_times / typical, 12)
    cells = max(round(typical * decay / 0.6, 6), BINS[1])  # The kernel about halves from a bin to the next.
    most = int(np.clip(np.sqrt(lengths.sum() * cells / 4), *BINS))  # four windows for each coefficient
    pieces = max(round(cells / most), 1)
    while True:
        counts = np.floor(lengths * pieces + 1e-9).astype(np.int64)
        if counts.sum() >= max(0.8 * lengths.sum() * pieces, 3 * BINS[0]):
            return Windows(typical / pieces, int(np.clip(round(cells / pieces), BINS[0], most)), counts)
        pieces += 1 + pieces // 10


def block_moments(paths: Paths, source: int, target: int, windows: Windows, blocks: np.ndarray) -> np.ndarray:
    """For each block, Σ z zᵀ over its windows. z holds the source's counts by bin, the target's, and 1."""
    bins, width = windows.bins, windows.length / windows.bins
    events = np.flatnonzero((paths.kinds == source) | (paths.kinds == target))
    owner = np.searchsorted(paths.offsets, events, side="right") - 1
    # Times on a clock's ticks often fall on the edges of bins, where rounding must not decide.
    window, cell = np.divmod((paths.times[events] / width + 1e-7).astype(np.int64), bins)
    used = window < windows.counts[owner]
    # A row for each window that holds an event: memory follows the events, however long the silences.
    starts = np.flatnonzero(np.diff(owner[used], prepend=-1) | np.diff(window[used], prepend=-1))
    column = (cell + bins * (paths.kinds[events] != source))[used]
    number = (window + (windows.counts.cumsum() - windows.counts)[owner])[used]
    # Each block has columns of its own, so that one product serves all.
    size = 2 * bins
    column += size * (np.searchsorted(blocks, number, side="right") - 1)
    shape = len(starts), size * len(blocks)
    curves = sparse.csr_array((np.ones(len(column)), column, np.r_[starts, len(column)]), shape)
    products, moments = (curves.T @ curves).tocoo(), np.zeros((len(blocks), size + 1, size + 1))
    moments[products.row // size, products.row % size, products.col % size] = products.data
    moments[:, -1, :-1] = moments[:, :-1, -1] = np.bincount(column, minlength=shape[1]).reshape(-1, size)
    moments[:, -1, -1] = np.diff(blocks, append=windows.counts.sum())
    return moments


def regress(
    moments: np.ndarray, on_itself: bool, windows: Windows, lags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares kernel and its profile. Counts have a flat spectrum: truncating would lose signal."""
    bins, width = windows.bins, windows.length / windows.bins
    sums, count = moments[-1, :-1], moments[-1, -1]
    products = moments[:-1, :-1] - np.outer(sums, sums) / count
    gram = products[:bins, :bins] + 0.01 * np.eye(bins)  # A trace of ridge, for bins with no event.
    if on_itself:
        # A curve explains itself, so each bin is regressed on the earlier ones: gram = L D Lᵀ gives I - L⁻¹.
        factor = np.linalg.cholesky(gram)
        kernel = np.triu(-np.linalg.inv(factor / factor.diagonal()).T, 1) / width
    else:
        kernel = np.linalg.solve(gram, products[:bins, bins:]) / width
    # A row of the kernel is as precise as its bin is busy.
    weights = np.broadcast_to(gram.diagonal()[:, None], kernel.shape)
    diagonal = (np.arange(bins) - np.arange(bins)[:, None] + bins).ravel()
    totals, norms = (
        np.bincount(diagonal, cells.ravel())[lags + bins] for cells in (kernel * weights, weights)
    )
    return kernel, totals / norms
