"""Test beds, clocks and the way that benchmarks print a figure beside its target."""

import compileall
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hawkesviz as hz

DATA = Path(__file__).parents[2] / "shared" / "data"


def data_folder() -> Path:
    if not DATA.is_dir():
        print("Skipped: the data sets are not at ../shared/data.")
        sys.exit()
    return DATA


def compile_sources() -> None:
    """Write the bytecode, as pip does. With PYTHONDONTWRITEBYTECODE each new process would make it again."""
    compileall.compile_dir(Path(hz.__file__).parent, quiet=1)


def beds() -> dict[tuple[int, int], hz.HawkesMixture]:
    """The six test beds, by scenario and number of components."""
    return {
        (bed["scenario"], bed["n_components"]): hz.HawkesMixture(
            [hz.HawkesModel(bed["baseline"], adjacency, bed["decay"]) for adjacency in bed["adjacency"]]
        )
        for bed in json.loads((data_folder() / "scenarios.json").read_text())
    }


def timed(function: Callable[[], Any], repeats: int = 5, budget: float = 4.0) -> tuple[float, Any]:
    """The best wall time of up to `repeats` calls, stopping early after `budget` seconds, and the result."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def report(name: str, value: float, low: float | None = None, high: float | None = None) -> None:
    met = (low is None or value >= low) and (high is None or value <= high)
    target = " and ".join(
        f"{sign} {bound:.4g}" for sign, bound in (("≥", low), ("≤", high)) if bound is not None
    )
    verdict = f" (target {target}) {'met' if met else 'MISSED'}" if target else ""
    print(f"{name}: {value:.4g}{verdict}", flush=True)
