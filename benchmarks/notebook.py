"""From running a cell, or using its explorer, to the painted result in a real JupyterLab.

python -m benchmarks.notebook
"""

import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat

from benchmarks.common import compile_sources
from benchmarks.dashboard import CHANGE
from benchmarks.scale import SIZES
from tests.browser import ROOT, launched
from tests.lab import IDLE, box, card, click, evaluate, opened, run

REPEATS = 5
SETUP = f"import sys; sys.path.append({str(ROOT)!r}); from benchmarks.scale import three_classes"
SHOWN = {  # by each tab, once it is drawn
    "Your data": "button[aria-label=Neurons]",
    "Curves": "section[aria-label='True kernel'] canvas",
    "Simulation": "section[aria-label^='True network'] canvas",
}


@contextmanager
def timing(page, what):
    start = time.perf_counter()
    yield
    page.evaluate("new Promise(requestAnimationFrame)")
    print(f"{what}, s: {time.perf_counter() - start:.2f}", flush=True)
    rest(page)


def rest(page):
    """Until no job runs, so that it does not slow what is timed next."""
    page.wait_for_timeout(300)
    page.wait_for_function(IDLE)
    page.locator(".status[data-state=busy]").first.wait_for(state="detached")


def explorer(page):
    with timing(page, "hz.Explorer() in a fresh kernel: four errors"):
        cell = run(page, "import hawkesviz as hz\nhz.Explorer()")
        card(cell, "Classification error").locator(".note", has_text="test paths").wait_for()
    seconds = []
    for count in range(601, 601 + REPEATS):
        slider = box(cell, "Paths n").element_handle()
        seconds.append(page.evaluate(CHANGE, [slider, count, ["matrices", "errors"]]))
        rest(page)
    matrices, errors = map(statistics.median, zip(*seconds, strict=True))
    print(f"A change of n, s: matrices {matrices:.2f}, four errors {errors:.2f}")
    for title, shown in SHOWN.items():
        with timing(page, f"A click on the tab {title}"):
            click(cell, title)
            cell.locator(f"{shown}:visible").first.wait_for()


def analyses(page):
    evaluate(page, f"exec({SETUP!r})")
    for size, n_paths in SIZES:
        name, where = f"analysis{n_paths}", f"M = {size}, n = {n_paths}"
        evaluate(page, f"exec('{name} = hz.analyse(three_classes({size}, {n_paths})[1])')")
        for what, code in ("an analysis, with its fit", name), ("its timeline", f"{name}.plot_timeline()"):
            with timing(page, f"{where}: {what}"):
                run(page, f"{code}  # {where}").frame_locator("iframe").locator("canvas").first.wait_for()
        with timing(page, f"{where}: an explorer of it"):
            cell = run(page, f"hz.Explorer(data={name})  # {where}")
            cell.locator('section[aria-label^="Kernel of"] canvas').first.wait_for()


if __name__ == "__main__":
    compile_sources()
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("")])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    with tempfile.TemporaryDirectory() as folder, launched() as browser:
        with opened(browser, notebook, Path(folder)) as visitor:
            explorer(visitor.page)
            analyses(visitor.page)
        assert not visitor.problems, visitor.problems
