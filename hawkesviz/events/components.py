"""The names of components, and their positions from what a user calls them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hawkesviz import checks


def component_names(components: Sequence[Any]) -> list[str]:
    names = [str(name) for name in components]
    checks.component_count(len(names))
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"components names {twice!r} more than once.")
    return names


def component_index(components: list[str], role: str, component: str | int) -> int:
    """From a name or a position."""
    if isinstance(component, str):
        if component not in components:
            raise ValueError(f"The {role} {component!r} is not one of the components.")
        return components.index(component)
    index = checks.integer(role, component, 0, len(components) - 1)
    if components[index] != str(index) and str(index) in components:
        raise ValueError(
            f"The {role} {index} could be the component '{index}' or the one at that index, "
            f"{components[index]!r}; give its name as text."
        )
    return index


def component_indices(components: list[str], role: str, chosen: Any) -> list[int]:
    """The increasing positions of one component or of several, each given by name or by position."""
    several = chosen if np.iterable(chosen) and not isinstance(chosen, str) else [chosen]
    return sorted({component_index(components, role, one) for one in several})
