"""From uploading the football data on the Your data tab to seeing its answers, in Chromium."""

import time

from benchmarks.common import data_folder, report
from benchmarks.dashboard import COMMAND
from tests.browser import Dashboard, launched, serving
from tests.uploading import TAB, send, upload


def visit(dashboard: Dashboard) -> tuple[float, float]:
    """Seconds until the first networks are drawn, and until everything is."""
    folder = data_folder() / "events"
    upload(dashboard.open(TAB), "Trials", folder / "football.trials.csv")
    start = time.perf_counter()
    send(dashboard, "Events", folder / "football.csv")
    dashboard.card("Graph of").locator("canvas").first.wait_for()
    dashboard.page.evaluate("new Promise(requestAnimationFrame)")
    networks = time.perf_counter() - start
    dashboard.card("Confusion matrix").locator("canvas").first.wait_for()
    dashboard.settle()
    everything = time.perf_counter() - start
    assert not dashboard.error() and not dashboard.problems
    dashboard.page.close()
    return networks, everything


def main() -> None:
    with serving(*COMMAND) as (_, address), launched() as browser:
        for visitor in ("a new server's first visitor", "a later visitor"):
            networks, everything = visit(Dashboard(browser, address))
            report(f"Seconds to the first networks, {visitor}", networks, high=5)
            report(f"Seconds to everything, {visitor}", everything, high=30)


if __name__ == "__main__":
    main()
