"""The Your data tab in Chromium: the first screens, and from a click, a zoom or a drag to the repaint.

python -m benchmarks.your_data [examples] [repaints] [football] [--events N]... [--repeats R]

Each log comes with a model that was fitted to a short sample, so that no long fit is waited for.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import hawkesviz as hz
from benchmarks.common import data_folder, report
from benchmarks.dashboard import COMMAND
from hawkesviz.dashboard.your_data.examples import EXAMPLES
from tests import cases
from tests.browser import POSITION, Dashboard, launched, serving
from tests.tour import NOW
from tests.uploading import TAB, send, upload, view

SIZES = (20, 10_000), (20, 1_000_000), (200, 1_000_000)  # components and events
SAMPLE = 300  # events of each component, to which the model is fitted

# Gives the seconds from the visitor's last act until each source has new data and the next frame is painted.
WATCH = """([act, names]) => {
    const models = [...Bokeh.documents[0].all_models]
    let start
    addEventListener(act, (event) => { start = event.timeStamp }, {capture: true, once: true})
    const painted = (name) => new Promise((done) => {
        const signal = models.findLast((model) => model.name === name).change
        const changed = () => {
            if (!start) return
            signal.disconnect(changed)
            requestAnimationFrame(() => requestAnimationFrame(done))
        }
        signal.connect(changed)
    })
    window.repainted = Promise.all(names.map(painted)).then(() => (performance.now() - start) / 1000)
}"""


def first_screen(visitor, start):
    """Seconds until the findings, the network and the edge's two plots are all painted."""
    page = visitor.page
    page.locator('section[aria-label^="What was found"]', has_text="were unprompted").wait_for()
    page.locator('section[aria-label^="Lag profile of"] canvas').first.wait_for()
    page.evaluate("new Promise(requestAnimationFrame)")
    return time.perf_counter() - start


def leave(visitor):
    assert not visitor.settle().error() and not visitor.problems, (visitor.error(), visitor.problems)
    visitor.page.close()


def examples(browser, url):
    """Each is the server's first visit to that example; later visitors share its analysis."""
    for name, example in EXAMPLES.items():
        visitor = Dashboard(browser, url).open(TAB)
        start = time.perf_counter()
        visitor.page.locator(f'button[aria-label="{example.title}"]').click()
        report(f"The first screen of {name}, s", first_screen(visitor, start), high=5)
        leave(visitor)


def football(browser, url):
    folder = data_folder() / "events"
    visitor = upload(Dashboard(browser, url).open(TAB), "Trials", folder / "football.trials.csv")
    start = time.perf_counter()
    send(visitor, "Events", folder / "football.csv")
    visitor.page.get_by_role("button", name="See the network").click()
    report("Football: from the drop to the first screen, s", first_screen(visitor, start), high=5)
    visitor.settle()
    report("Football: from the drop to every check, s", time.perf_counter() - start, high=30)
    leave(visitor)


def write_log(folder, size, events):
    """A ring of delayed edges, with long names."""
    weights = 0.4 * np.roll(np.eye(size), 1, axis=0)

    def log(count):
        random = np.random.default_rng(size)  # so that both logs have the same rates
        table = cases.recording(
            random, weights, lambda *edge: random.gamma(4, 0.02, edge[-1]), count
        ).to_frame()
        names = "Pumping station, pressure alarm " + table["component"].astype(str).str.zfill(3)
        return table[["time"]].assign(component=names)

    hz.save(hz.HawkesNetwork().fit(hz.read_events(log(SAMPLE * size))), folder / "model.hawkes")
    log(events).to_parquet(folder / "log.parquet")


def timed(visitor, act, names, do):
    visitor.page.evaluate(WATCH, [act, names])
    do()
    seconds = visitor.page.evaluate("repainted")
    visitor.settle()
    return seconds


def select(visitor, index):
    """Click the cell of another edge."""
    weights = np.array(visitor.data("weight cells")["weight"][0])
    weights.flat[np.abs(weights).argmax()] = 0  # The strongest is chosen from the start.
    rows, columns = np.nonzero(weights)
    place = visitor.page.evaluate(POSITION, ["weight", int(columns[index]), int(rows[index])])
    sources = ["chosen weight", "chosen arrow", "kernel"]
    return timed(visitor, "pointerup", sources, lambda: visitor.page.mouse.click(*place))


def zoom(visitor, index):
    """One step further in, so that the repeats run from the whole recording down to single events."""
    drawn = visitor.data("timeline rates")["x"]
    visitor.page.mouse.move(*visitor.page.evaluate(POSITION, ["timeline raster", np.mean(drawn), 1]))
    sources = ["timeline rates", "timeline events"]
    return timed(visitor, "wheel", sources, lambda: visitor.page.mouse.wheel(0, -170))


def move_now(visitor, index):
    page = visitor.page
    x, y = page.evaluate(POSITION, ["forecast raster", page.evaluate(NOW), 1])
    page.mouse.move(x, y)
    page.mouse.down()
    seconds = timed(visitor, "pointermove", ["fan"], lambda: page.mouse.move(x - 60, y))
    page.mouse.up()
    visitor.settle()
    return seconds


def repaints(browser, url, size, events, repeats):
    with tempfile.TemporaryDirectory() as name:
        write_log(folder := Path(name), size, events)
        visitor = upload(Dashboard(browser, url).open(TAB), "Saved model", folder / "model.hawkes")
        upload(visitor, "Events", folder / "log.parquet")
    acts = [
        ("Network", "a selection", select, 0.2),
        ("Timeline", "a zoom", zoom, 0.4),
        ("Forecast", "a moved now", move_now, 0.4),
    ]
    for title, what, act, target in acts:
        view(visitor, title)
        seconds = [act(visitor, index) for index in range(repeats)]
        where = f"{size} components, {events:,} events: {what} (at worst {max(seconds):.2f}), median s"
        report(where, statistics.median(seconds), high=target)
    leave(visitor)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["examples", "repaints", "football"])
    parser.add_argument("--events", type=int, action="append", help="in place of the usual sizes")
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    with serving(*COMMAND, stdout=subprocess.DEVNULL) as (_, url), launched() as browser:
        leave(Dashboard(browser, url).open())  # Visitors arrive on the Simulation tab.
        if "examples" in options.parts:
            examples(browser, url)
        if "repaints" in options.parts:
            for size, events in [(20, count) for count in options.events or []] or SIZES:
                repaints(browser, url, size, events, options.repeats)
        if "football" in options.parts:
            football(browser, url)


if __name__ == "__main__":
    main()
