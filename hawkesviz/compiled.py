"""A place for compiled kernels where Numba finds none, and would refuse to define them."""

import atexit
import os
import shutil
import sys
import tempfile


def _writable(folder: str) -> bool:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def ensure_cache() -> None:
    """Numba tries NUMBA_CACHE_DIR, the package and the user's cache. Failing all, lend it a folder."""
    folders = (
        os.environ.get("NUMBA_CACHE_DIR"),
        os.path.join(os.path.dirname(__file__), "__pycache__"),
        os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba"),
    )
    if any(_writable(folder) for folder in folders if folder):
        return
    # Numba runs what it finds in its cache, so the folder must be new and private, never a well-known one.
    os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="hawkesviz-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()
