"""What a study is: its settings, and the runs that they call for."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import product
from typing import Any

from hawkesviz import checks
from hawkesviz.model.scenarios import scenario
from hawkesviz.model.simulation import check_size
from hawkesviz.study import published

PAPER_METHODS = (*published.CLASSIFIERS, "Lasso")
METHODS = (*published.CLASSIFIERS, "Recommended", "Lasso")
MAX_RUNS = 200_000
N_CLASSES = 3


@dataclass(frozen=True)
class Run:
    """One simulated data set and the methods to try on it. It holds all that a worker needs."""

    scenario: int
    n_components: int
    n_paths: int
    repeat: int
    methods: tuple[str, ...]
    n_test: int
    end_time: float
    decay: float
    seed: int

    def key(self, method: str) -> tuple[int, int, int, int, str]:
        return self.scenario, self.n_components, self.n_paths, self.repeat, method


@dataclass(frozen=True)
class Study:
    """`run_study`'s settings, checked and put in order. The defaults are the paper's."""

    scenarios: Any = published.SCENARIOS
    n_components: Any = published.SIZES
    n_paths: Any = None
    repeats: int = 30
    methods: Any = PAPER_METHODS
    n_test: int = 3000
    end_time: float = 5.0
    decay: float = 3.0
    seed: int = 0

    def __post_init__(self) -> None:
        clean = {
            "scenarios": _whole_numbers("scenarios", self.scenarios, 1, 2),
            "n_components": _whole_numbers("n_components", self.n_components, 2, checks.MAX_COMPONENTS),
            "n_paths": None if self.n_paths is None else _whole_numbers("n_paths", self.n_paths, 1),
            "repeats": checks.integer("`repeats`", self.repeats, 1),
            "methods": _methods(self.methods),
            "n_test": checks.integer("`n_test`", self.n_test, 1, checks.MAX_SIMULATED_EVENTS),
            "end_time": checks.number("`end_time`", self.end_time),
            "decay": checks.number("`decay`", self.decay),
            "seed": checks.integer("`seed`", self.seed, 0),
        }
        for name, value in clean.items():
            object.__setattr__(self, name, value)
        count = self.repeats * len(self.scenarios) * len(self.n_components) * len(self._samples())
        if count > MAX_RUNS:
            raise ValueError(f"This study has {count:,} runs, and the limit is {MAX_RUNS:,}.")

    def runs(self) -> list[Run]:
        """Repeat by repeat, so that a study that is stopped early has something in every cell."""
        conditions = self.n_test, self.end_time, self.decay, self.seed
        cells = product(range(self.repeats), self.scenarios, self.n_components, self._samples())
        return [
            Run(number, size, n, repeat, names, *conditions) for repeat, number, size, (n, names) in cells
        ]

    def check_size(self, limit: int = checks.MAX_SIMULATED_EVENTS) -> None:
        """Refuse a run whose paths are expected to pass `limit` events."""
        most = max(n if names == ("Lasso",) else n + self.n_test for n, names in self._samples())
        for number, size in product(self.scenarios, self.n_components):
            truth = scenario(number, size, self.decay)
            check_size(truth.models, truth.weights, most, self.end_time, limit)

    def words(self) -> dict[str, str]:
        """Each setting as text with no space or comma, for the results file."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name: "+".join(map(str, _listed("paper" if value is None else value)))
            for name, value in values.items()
        }

    def _samples(self) -> list[tuple[int, tuple[str, ...]]]:
        """The training samples of one repeat of a scenario and size: n, and the methods that share it."""
        classifiers = tuple(name for name in self.methods if name != "Lasso")
        samples = [(n, classifiers) for n in self.n_paths or published.N_PATHS if classifiers]
        if "Lasso" in self.methods:
            samples += [(n, ("Lasso",)) for n in self.n_paths or published.LASSO_N_PATHS]
        return samples


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _whole_numbers(name: str, values: Any, low: int, high: int = checks.MAX_SIMULATED_EVENTS) -> tuple:
    numbers = {checks.integer(f"Each of `{name}`", value, low, high) for value in _listed(values)}
    if not numbers:
        raise ValueError(f"`{name}` needs at least one value.")
    return tuple(sorted(numbers))


def _methods(values: Any) -> tuple[str, ...]:
    names = {str(value).lower() for value in _listed(values)}
    unknown = names - {"all", *map(str.lower, METHODS)}
    if unknown or not names:
        cause = f"There is no method {min(unknown)!r}" if unknown else "`methods` needs at least one value"
        raise ValueError(f"{cause}. Choose from {', '.join(METHODS)} and all.")
    return tuple(name for name in METHODS if names & {"all", name.lower()})
