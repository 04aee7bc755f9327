"""What the user knows of the network beforehand: which components are inputs, and which edges cannot be."""

from collections.abc import Collection, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from hawkesviz.estimators.base import component_index


def input_mask(components: list[str], inputs: Any = ()) -> np.ndarray:
    """Whether each component is among `inputs`, which are names or positions.

    >>> input_mask(["light", "a", "b"], ["light"]).tolist()
    [True, False, False]
    """
    if not _is_list(inputs):
        raise ValueError(f"inputs must be a list of components, such as [{components[0]!r}], not {inputs!r}.")
    mask = np.zeros(len(components), bool)
    for component in inputs:
        mask[component_index(components, "input", component)] = True
    if mask.all():
        raise ValueError("Every component is an input, so none is left to explain.")
    return mask


def allowed_edges(components: list[str], inputs: Any = (), forbidden: Any = ()) -> np.ndarray:
    """Targets by sources: whether an edge may exist. None ends at an input, or is a `forbidden` pair.

    >>> allowed_edges(["light", "a", "b"], inputs=["light"], forbidden=[("a", "b")]).astype(int).tolist()
    [[0, 0, 0], [1, 1, 1], [1, 0, 1]]
    """
    allowed = np.ones((len(components), len(components)), bool)
    allowed[input_mask(components, inputs)] = False
    rule = f"forbidden must be a list of (source, target) pairs, such as {[(components[0], components[-1])]}"
    if not _is_list(forbidden):
        raise ValueError(f"{rule}, not {forbidden!r}.")
    for pair in forbidden:
        if not _is_list(pair) or len(pair) != 2 or isinstance(pair, Set):  # A set has no first and second.
            raise ValueError(f"{rule}, but it holds {pair!r}.")
        source, target = pair
        column = component_index(components, "forbidden source", source)
        allowed[component_index(components, "forbidden target", target), column] = False
    return allowed


class Knowledge(NamedTuple):
    """The `input_mask` and the `allowed_edges`."""

    inputs: np.ndarray
    allowed: np.ndarray

    @classmethod
    def of(cls, components: list[str], inputs: Any = (), forbidden: Any = ()) -> "Knowledge":
        return cls(input_mask(components, inputs), allowed_edges(components, inputs, forbidden))


def _is_list(value: Any) -> bool:
    """Text is one name and not a list of letters, and an iterator would be used up by the first fit."""
    return isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
