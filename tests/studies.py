"""What the tests of the study share."""

import pandas as pd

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


def assert_same(table, expected):
    pd.testing.assert_frame_equal(
        *(one.drop(columns="seconds") for one in (table, expected)), check_exact=True
    )
