import gc
import subprocess
import sys

from hawkesviz import importing

SCRIPT = """
import sys
import hawkesviz.dashboard.server, hawkesviz.dashboard.simulation.tab
print([name for name in ("scipy", "sklearn", "numba") if name in sys.modules])
hawkesviz.dashboard.libraries.load()
import hawkesviz.evaluation.answers
print([name for name in ("scipy.stats", "scipy.optimize", "holoviews") if name in sys.modules])
import sklearn.utils.fixes
print(sklearn.utils.fixes.scipy.stats.mode([1, 2, 2]).mode)
"""


def test_the_first_page_does_not_wait_for_libraries_that_it_may_never_use():
    output = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert output.stdout.split() == ["[]", "[]", "2"]


def test_a_module_that_was_put_off_works_if_it_is_needed_after_all(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    with importing._put_off("colorsys"):
        from colorsys import rgb_to_hsv
    assert rgb_to_hsv(1, 0, 0) == (0, 1, 1) and sys.modules["colorsys"].rgb_to_hsv is rgb_to_hsv
    with importing._put_off("gc"):
        assert sys.modules["gc"] is gc
    assert sys.modules["gc"] is gc
