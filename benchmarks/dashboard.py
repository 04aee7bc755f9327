"""From a control's change to the repaint in Chromium, and from the command to the first results.

python -m benchmarks.dashboard [--repeats R] [--no-starts]
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time

from benchmarks.common import compile_sources, report
from tests.browser import Dashboard, launched, serving

COMMAND = "-c", "from hawkesviz.cli import main; main()", "--no-browser"

# Type into a slider, and give the seconds until each source has new data and the next frame is painted.
CHANGE = """async ([box, value, names]) => {
    const models = Bokeh.documents.flatMap((doc) => [...doc.all_models])
    const painted = (name) => new Promise((done) => {
        const signal = models.find((model) => model.name === name).change
        const changed = () => {
            signal.disconnect(changed)
            requestAnimationFrame(() => requestAnimationFrame(() => done((performance.now() - start) / 1000)))
        }
        signal.connect(changed)
    })
    const waits = names.map(painted), start = performance.now()
    box.value = value
    box.dispatchEvent(new Event("change"))
    return await Promise.all(waits)
}"""
HAS_DATA = """name => window.Bokeh?.documents[0] && [...Bokeh.documents[0].all_models]
    .some((model) => model.name === name && model.get_length() > 0) && Bokeh.documents[0].is_idle"""
TRANSFERRED = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"


def change(visitor, label, value, names=("matrices", "ebic", "errors")):
    box = visitor.page.get_by_label(f"{label}, typed", exact=True).element_handle()
    return visitor.page.evaluate(CHANGE, [box, value, list(names)])


def repaints(browser, url, repeats):
    for size, count, targets in (25, 600, (0.4, 0.8)), (50, 1500, (0.8, 2)):
        for label, base, step in ("Paths n", count, 3), ("Components M", size, 1), ("Decay β", 3, 0.05):
            visitor = Dashboard(browser, url).open(f"?n_components={size}&n_paths={count}")
            seconds = []
            for index in range(repeats):  # Each value is new to the server, so nothing comes from its cache.
                offset = (index // 2 + 1) * (-1) ** index
                seconds.append(change(visitor, label, base + step * offset))
                visitor.settle()
            where = f"M = {size}, n = {count}, changing {label.split()[-1]}"
            report(
                f"{where}: matrices and EBIC, s",
                statistics.median(max(row[:2]) for row in seconds),
                high=targets[0],
            )
            report(f"{where}: four errors, s", statistics.median(row[2] for row in seconds), high=targets[1])
            assert not visitor.problems, visitor.problems
            visitor.page.close()


def starts(browser):
    compile_sources()
    with tempfile.TemporaryDirectory() as empty:
        for what, target in ("The very first start", 20), ("A later start", 4.5):
            visitor, start = Dashboard(browser, ""), time.perf_counter()
            options = {"env": os.environ | {"NUMBA_CACHE_DIR": empty}, "stdout": subprocess.DEVNULL}
            with serving(*COMMAND, **options) as (_, url):
                visitor.page.goto(url, wait_until="commit")
                visitor.page.locator("progress:visible").first.wait_for()
                report(f"{what}: a page with progress, s", time.perf_counter() - start, high=1.5)
                visitor.page.locator(".status:visible").first.wait_for()
                print(f"{what}: the controls, s: {time.perf_counter() - start:.2f}")
                visitor.page.wait_for_function(HAS_DATA, arg="errors")
                report(f"{what}: matrices and four errors, s", time.perf_counter() - start, high=target)
                visitor.settle()
                print(f"{what}: everything, s: {time.perf_counter() - start:.2f}")
                print(f"{what}: transferred, MB: {visitor.page.evaluate(TRANSFERRED) / 1e6:.1f}")
                visitor.page.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--no-starts", action="store_true")
    options = parser.parse_args()
    with launched() as browser:
        with serving(*COMMAND, stdout=subprocess.DEVNULL) as (_, url):
            repaints(browser, url, options.repeats)
        if not options.no_starts:
            starts(browser)


if __name__ == "__main__":
    main()
