"""From a change of a control on the Curves tab to the repaint, in Chromium. No result is in the cache.

python -m benchmarks.curves_repaint
"""

import subprocess

import numpy as np

from benchmarks.common import report
from tests.browser import Dashboard, launched, serving

CHANGES = {
    "Curves n": range(300, 750, 50),
    "Noise": np.round(np.linspace(0.5, 2.1, 9), 1),
    "Penalty constant": np.round(np.linspace(0.6, 4.6, 9), 1),
    "Dimension m₁": (8, 1, 7, 2, 6, 3, 5, 4),
}
# Bokeh paints in the frame after the data arrive, so the frame after that one finds them on the screen.
TIMED = """(box, value) => new Promise((done) => {
    const start = performance.now()
    const signal = Bokeh.documents[0].get_model_by_name("dimensions").properties.data.change
    const painted = () => done((performance.now() - start) / 1000)
    const arrived = () => {
        signal.disconnect(arrived)
        requestAnimationFrame(() => requestAnimationFrame(painted))
    }
    signal.connect(arrived)
    box.value = value
    box.dispatchEvent(new Event("change"))
})"""

if __name__ == "__main__":
    command = "-m", "panel", "serve", "app.py", "--address", "127.0.0.1"
    with serving(*command, stderr=subprocess.DEVNULL) as (_, address), launched() as browser:
        for model in 1, 3:
            dashboard = Dashboard(browser, f"{address}/app").open(f"?tab=curves&model={model}")
            for label, values in CHANGES.items():
                box, times = dashboard.page.locator(f'input[type=number][aria-label*="{label}"]'), []
                for value in values:
                    times.append(box.evaluate(TIMED, float(value)))
                    dashboard.settle()
                report(f"model {model}, {label}: median seconds", np.median(times), high=0.3)
            dashboard.page.close()
