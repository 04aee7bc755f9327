"""What the tests of the study share."""

import re
from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"
MARKED = re.compile(r"(<!-- study: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
SMALL = {
    "scenarios": [1],
    "n_components": [4],
    "n_paths": [30, 60],
    "repeats": 3,
    "methods": ["Bayes", "PI", "ERMLR", "Lasso"],
    "n_test": 50,
}
FLAGS = {"scenarios": "--scenario", "n_components": "-M", "n_paths": "-n", "methods": "--method"}


def arguments(settings):
    """The command line for `run_study(**settings)`."""
    words = ["study"]
    for name, value in settings.items():
        for one in value if name in FLAGS else [value]:
            words += [FLAGS.get(name, f"--{name}".replace("_", "-")), str(one)]
    return words


def fill(page: str, tables: dict[str, str]) -> str:
    return MARKED.sub(lambda found: f"{found[1]}{tables[found[2]]}\n{found[3]}", page)


def assert_same(table, expected):
    pd.testing.assert_frame_equal(
        *(one.drop(columns="seconds") for one in (table, expected)), check_exact=True
    )
