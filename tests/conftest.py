import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Many containers set this, and each server, kernel and command of a test would then compile the sources anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Several processes share the cores, so the libraries' idle threads must sleep and not spin.
os.environ.update(OPENBLAS_THREAD_TIMEOUT="4", OMP_WAIT_POLICY="passive")
# Numba's compiler makes millions of objects, and the collector would walk all of pytest's again and again.
gc.set_threshold(100_000)

pytest_plugins = ["tests.browser"]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which is kept beside the repository and not in it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not at ../shared/data")
    return folder
