"""The kernels that are in the model at the moment. All other pairs are only screened."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from hawkesviz.model.kernels import POPULATION


@dataclass(frozen=True, eq=False)
class Candidates:
    """One entry a kernel. A pair has a main kernel, and further ones if a single shape does not fit it.

    A kernel's weight is its sign × its pair's unit × its size; see `units`.
    """

    targets: np.ndarray
    sources: np.ndarray  # or POPULATION
    shapes: np.ndarray  # in the dictionary; like the sign, the same in all classes
    signs: np.ndarray
    shape_error: np.ndarray  # the relative error of its size that comes from doubt about the shape
    # The rest are kernels by classes.
    sizes: np.ndarray  # posterior means
    probabilities: np.ndarray
    bias: np.ndarray  # of its estimate, from shared activity that the model misses
    inflation: np.ndarray  # of that estimate's variance
    log_occam: np.ndarray  # what it costs that the shape was chosen to fit
    site_precisions: np.ndarray  # see `propagation`
    site_shifts: np.ndarray

    @classmethod
    def new(
        cls, pairs: Sequence[np.ndarray], shapes: np.ndarray, signs: np.ndarray, sizes: np.ndarray
    ) -> "Candidates":
        """Their sites start weak: centred on `sizes`, and twice as wide as the largest of those."""
        precisions = np.ones_like(sizes) / (2 * sizes.max(axis=1, keepdims=True) + 1e-3) ** 2
        zeros = np.zeros(sizes.shape)
        by_class = sizes, zeros + 0.5, zeros, zeros + 1, zeros, precisions, precisions * sizes
        return cls(pairs[0], pairs[1], shapes, signs, np.zeros(len(shapes)), *by_class)

    @classmethod
    def join(cls, parts: Sequence["Candidates"]) -> "Candidates":
        """In order of target and source. A pair's kernels keep their order, the main one first."""
        every = cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))
        return every[np.lexsort((every.sources, every.targets))]

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, key: Any) -> "Candidates":
        return Candidates(*(getattr(self, field.name)[key] for field in fields(self)))

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        return self.targets, self.sources

    @property
    def main(self) -> np.ndarray:
        return self.ranks == 0

    @property
    def of_population(self) -> np.ndarray:
        return self.sources == POPULATION

    @cached_property
    def slots(self) -> np.ndarray:
        """Each kernel's place among those of its target."""
        return np.arange(len(self)) - np.searchsorted(self.targets, self.targets)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each kernel's place among those of its pair."""
        keys = self.targets + 1j * self.sources
        return np.arange(len(self)) - np.searchsorted(keys, keys)


def units(counts: np.ndarray) -> np.ndarray:
    """The weight that a size of 1 stands for: targets by sources, and last the population.

    It is 1, unless the source is so much busier than the target that even a tenth would be impossible.
    """
    counts = counts + 1.0
    return np.c_[np.minimum(10 * counts[:, None] / counts, 1), counts / counts.sum()]
