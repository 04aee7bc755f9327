"""The paper's two distances between a true and an estimated adjacency matrix."""

from typing import Any

import numpy as np


def hamming_distance(true: Any, estimate: Any) -> float:
    """The share of entries that are an edge in one matrix (or support) and not in the other.

    Parameters
    ----------
    true, estimate : two adjacency matrices of the same shape.

    Examples
    --------
    >>> hamming_distance([[0, 0.5], [0, 0]], [[0, 0.3], [0.1, 0]])
    0.25
    """
    true, estimate = _pair(true, estimate)
    return float(((true != 0) != (estimate != 0)).mean())


def l2_distance(true: Any, estimate: Any) -> float:
    """The root of the summed squared differences of the weights, or Frobenius norm.

    Parameters
    ----------
    true, estimate : two adjacency matrices of the same shape.

    Examples
    --------
    >>> l2_distance([[0, 0.5], [0, 0]], [[0, 0.25], [0, 0]])
    0.25
    """
    true, estimate = _pair(true, estimate)
    return float(np.linalg.norm(true - estimate))


def _pair(true: Any, estimate: Any) -> tuple[np.ndarray, np.ndarray]:
    true, estimate = np.asarray(true, float), np.asarray(estimate, float)
    if true.shape != estimate.shape:
        raise ValueError(f"The matrices have different shapes: {true.shape} and {estimate.shape}.")
    return true, estimate
