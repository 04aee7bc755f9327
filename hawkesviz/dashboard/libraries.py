"""SciPy, scikit-learn and Numba. The first page needs none of them, so they load while a browser draws it."""

import threading
from importlib import import_module

from hawkesviz.importing import import_scikit_learn

# With what they import, all that the Simulation tab computes with.
MODULES = "estimators.classifiers", "evaluation.validation", "evaluation.profile", "model.scenarios"

_loading = threading.Lock()


def load() -> None:
    """Call this before using them. Two threads that import one library at once may find it half made."""
    with _loading:
        import_scikit_learn()
        for name in MODULES:
            import_module(f"hawkesviz.{name}")
