"""How much of a step is taken. The expansion holds only while rates change by less than their own size."""

import numpy as np

from hawkesviz.estimators.pooled.expansion import Expansion, apply

TRUST = 0.7  # the most that a step may change a baseline, or an intensity in root mean square, as a share


def limit_rows(steps: np.ndarray, rows: np.ndarray, rates: np.ndarray) -> None:
    """Shorten the `steps` that move a baseline too far. One near 0 may still regain part of the mean rate."""
    room = TRUST * (rows[..., 0] + rates / 4)
    steps *= np.minimum(room / (np.abs(steps[..., 0]) + 1e-300), 1)[..., None]
    steps[..., 0] = np.maximum(steps[..., 0], -TRUST * rows[..., 0])


def trusted_shares(moves: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of steps with these sizes. A size is half the sum of (change of λ / λ)² over the `counts` events."""
    return np.minimum(TRUST * np.sqrt((counts + 10) / (2 * moves + 1e-300)), 1)


class Strides:
    """Each row's share of its step. It is halved when the row turns back, and recovers as it goes on."""

    def __init__(self) -> None:
        self.last: np.ndarray | None = None
        self.shares = np.ones(1)

    def next(self, expansion: Expansion, step: np.ndarray) -> np.ndarray:
        if self.last is not None:
            turned = np.vecdot(self.last, apply(expansion.information, step)) < 0
            self.shares = np.minimum(self.shares * np.where(turned, 0.5, 1.25), 1)
        self.last = step.copy()
        return self.shares
