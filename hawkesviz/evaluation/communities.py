"""Which components belong together."""

from collections.abc import Sequence

import numpy as np


def communities(adjacencies: Sequence[np.ndarray]) -> list[list[int]]:
    """Components that act on one another in any of the networks, largest community first; loners last.

    >>> communities([np.array([[0, 0, 1], [0, 1, 0], [0, 0, 0]])])
    [[0, 2], [1]]
    """
    import networkx as nx  # It takes half a second, and only plots need communities.

    weights = np.abs(adjacencies).sum(axis=0, dtype=float)
    np.fill_diagonal(weights, 0)
    found = nx.community.louvain_communities(nx.from_numpy_array(weights + weights.T), seed=0)
    groups = sorted(
        (sorted(group) for group in found if len(group) > 1), key=lambda group: (-len(group), group)
    )
    loners = sorted(index for group in found if len(group) == 1 for index in group)
    return [*groups, loners] if loners else groups
