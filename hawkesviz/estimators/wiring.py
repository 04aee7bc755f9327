"""What the user knows of the network beforehand: which components are inputs, and which edges cannot be."""

from collections.abc import Collection, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from hawkesviz.events.components import component_index


class Knowledge(NamedTuple):
    inputs: np.ndarray  # a mask of the components
    allowed: np.ndarray  # targets by sources: whether an edge may exist

    @classmethod
    def of(cls, components: list[str], inputs: Any = (), forbidden: Any = ()) -> "Knowledge":
        """No edge ends at one of the `inputs`, or is a `forbidden` pair. Both hold names or positions.

        >>> known = Knowledge.of(["light", "a", "b"], inputs=["light"], forbidden=[("a", "b")])
        >>> known.inputs.tolist(), known.allowed.astype(int).tolist()
        ([True, False, False], [[0, 0, 0], [1, 1, 1], [1, 0, 1]])
        """
        size = len(components)
        if not _is_list(inputs):
            raise ValueError(
                f"inputs must be a list of components, such as [{components[0]!r}], not {inputs!r}."
            )
        known = cls(np.zeros(size, bool), np.ones((size, size), bool))
        for component in inputs:
            index = component_index(components, "input", component)
            known.inputs[index], known.allowed[index] = True, False
        if np.count_nonzero(known.inputs) == size:
            raise ValueError("Every component is an input, so none is left to explain.")
        if not _is_list(forbidden):
            raise _not_pairs(components, f"not {forbidden!r}")
        for pair in forbidden:
            if not _is_list(pair) or len(pair) != 2 or isinstance(pair, Set):  # A set has no order.
                raise _not_pairs(components, f"but it holds {pair!r}")
            source, target = pair
            column = component_index(components, "forbidden source", source)
            known.allowed[component_index(components, "forbidden target", target), column] = False
        return known


def _not_pairs(components: list[str], fault: str) -> ValueError:
    example = [(components[0], components[-1])]
    return ValueError(f"forbidden must be a list of (source, target) pairs, such as {example}, {fault}.")


def _is_list(value: Any) -> bool:
    """Text is one name and not a list of letters, and an iterator would be used up by the first fit."""
    return isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
