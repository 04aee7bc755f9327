"""What a user must know of a fit before trusting it. Python, the command line and the page all say these."""

from typing import Any

import numpy as np

from hawkesviz import work


class FitWarning(UserWarning):
    """The fitted model is explosive, or the fit has not converged.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", FitWarning)  # A fit in this block raises where it would warn.
    """


def branching_ratio(adjacency: np.ndarray) -> float:
    """The factor by which each generation of events outnumbers the last, in the class where it is largest."""
    with work.serial_blas():
        return float(np.linalg.eigvals(adjacency).real.max())


def cautions(fitted: Any) -> list[str]:
    found = []
    model = getattr(fitted, "model_", None)
    # Under renewal each event is followed by the next, so the ratio is about 1, but effects never add up.
    renews = any(getattr(one, "renewal", False) for one in getattr(model, "models", [model]))
    if hasattr(fitted, "adjacency_") and not renews and (ratio := branching_ratio(fitted.adjacency_)) >= 1:
        found.append(
            f"The fitted network is explosive: each generation of events makes {ratio:.2f} times as many. "
            "It may describe these paths, but its activity would grow without bound on longer ones."
        )
    if not getattr(fitted, "converged_", True):
        found.append(f"The fit has not converged in {fitted.n_iter_} rounds, so its results are only rough.")
    return found
