import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hawkesviz


@pytest.mark.parametrize("first", ["os", "numba"])
def test_kernels_are_defined_where_neither_the_package_nor_home_can_be_written(tmp_path, first):
    package = tmp_path / "hawkesviz"
    shutil.copytree(Path(hawkesviz.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even an administrator, as permissions would not.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    code = (
        f"import {first}, hawkesviz.model.simulation as m, numba; print(m.__file__, numba.config.CACHE_DIR)"
    )
    result = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=environment | {"HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    module, cache = result.stdout.split()
    assert module.startswith(str(package)) and not os.path.exists(cache)
