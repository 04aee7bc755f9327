"""The sums over a prior's hidden levels: each value's law, and how often each part of the prior is used.

They are compiled whole. As many short NumPy calls, they would keep threads waiting for each other.
"""

from typing import NamedTuple

import numpy as np
from numba import njit


class Tables(NamedTuple):
    """A prior as it stands; see `Prior`."""

    levels: np.ndarray
    transition: np.ndarray  # levels by values
    potentials: np.ndarray  # classes by contexts by values


class Usage(NamedTuple):
    """What a law expects, summed over the sizes."""

    values: np.ndarray  # classes by contexts by points
    levels: np.ndarray
    pairs: np.ndarray  # of (level, value), divided by the transition


def prior_usage(tables: Tables, contexts: np.ndarray, repeats: np.ndarray) -> Usage:
    """With no data. `contexts` are classes by sizes, of which most have the first one in all classes."""
    other = contexts.any(axis=0)
    rows = np.ascontiguousarray(np.c_[contexts[:, other], np.zeros(len(contexts), np.intp)])
    return _usage(tables, tables.potentials, rows, np.append(repeats[other], repeats[~other].sum()))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def posterior_usage(
    tables: Tables,
    contexts: np.ndarray,
    repeats: np.ndarray,
    likelihoods: np.ndarray,
    first: int,
    last: int,
    laws: np.ndarray,
) -> Usage:
    """Of the sizes from `first` to before `last`, whose `laws` it fills in."""
    n_classes, _, n_points = likelihoods.shape
    evidence = np.empty((n_classes, last - first, n_points))
    rows = np.empty((n_classes, last - first), np.intp)
    for code in range(n_classes):
        for row, size in enumerate(range(first, last)):
            potential, likelihood = tables.potentials[code, contexts[code, size]], likelihoods[code, size]
            rows[code, row] = row
            for point in range(n_points):
                evidence[code, row, point] = potential[point] * likelihood[point]
    values, levels, pairs = _usage(tables, evidence, rows, repeats[first:last])
    by_context = np.zeros(tables.potentials.shape)
    for code in range(n_classes):
        for row, size in enumerate(range(first, last)):
            own, law, total = values[code, row], laws[code, size], by_context[code, contexts[code, size]]
            for point in range(n_points):
                law[point] = own[point] / repeats[size]
                total[point] += own[point]
    return Usage(by_context, levels, pairs)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _usage(tables: Tables, evidence: np.ndarray, rows: np.ndarray, repeats: np.ndarray) -> Usage:
    """Each size has one of the `rows` of each class's `evidence`, and the values are summed by those."""
    prior, transition, _ = tables
    flat = evidence.reshape(-1, len(prior))
    messages = np.dot(flat, transition.T).reshape(evidence.shape)
    # For each size the law of its level, and for each class that law without the class's message.
    law, levels, others = np.empty(len(prior)), np.zeros(len(prior)), np.zeros(evidence.shape)
    for size in range(len(repeats)):
        scale = 1.0
        for level in range(len(law)):
            law[level] = prior[level]
        for code in range(len(rows)):
            message, total = messages[code, rows[code, size]], 0.0
            for level in range(len(law)):
                law[level] *= scale * message[level]
                total += law[level]
            scale = 1 / total
        for level in range(len(law)):
            law[level] *= scale * repeats[size]
            levels[level] += law[level]
        for code in range(len(rows)):
            message, other = messages[code, rows[code, size]], others[code, rows[code, size]]
            for level in range(len(law)):
                other[level] += law[level] / (message[level] + 1e-300)
    values = np.dot(others.reshape(flat.shape), transition)
    for row in range(len(flat)):
        for point in range(len(prior)):
            values[row, point] *= flat[row, point]
    return Usage(values.reshape(evidence.shape), levels, np.dot(others.reshape(flat.shape).T, flat))
