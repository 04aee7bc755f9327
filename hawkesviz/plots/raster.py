"""One simulated path: its events, who triggered whom, and each component's intensity."""

from typing import Any

import numpy as np
from bokeh import models

from hawkesviz.events.paths import Paths
from hawkesviz.plots import theme

# Scrolls the path in from the right, as on a chart recorder. It runs in the browser alone.
PLAY = """
const started = range.playing = performance.now()
const frame = () => {
  const [length, share] = [range.tags[0], Math.min((performance.now() - started) / 9000, 1)]
  range.setv({start: (share - 1) * length, end: share * length})
  if (share < 1 && range.playing === started) requestAnimationFrame(frame)
}
frame()
"""


class Raster:
    key = (
        ("○", theme.INK, "unprompted event"),
        ("●", theme.ACCENT, "triggered event"),
        ("╱", theme.INK, "from cause to effect"),
        ("▲", f"{theme.ACCENT}55", "intensity"),
    )

    def __init__(self, **options: Any) -> None:
        ranges = {"x_range": models.Range1d(0, 1, syncable=False), "y_range": models.Range1d(1, 0)}
        self.figure = plot = theme.figure("time", "component", name="path figure", **ranges, **options)
        self.events = theme.source("time", "component", "cause_time", "cause", "triggered", name="events")
        self.ridges = theme.source("x", "y", name="intensities")
        ridge = {"color": theme.ACCENT, "fill_alpha": 0.18, "line_alpha": 0.6}
        self._curves = plot.patches("x", "y", source=self.ridges, **ridge)
        self._causes = plot.segment(
            "cause_time", "cause", "time", "component", source=self.events, color=theme.INK
        )
        self._dots = plot.scatter(
            "time",
            "component",
            source=self.events,
            fill_color=theme.ACCENT,
            fill_alpha="triggered",
            line_color=theme.INK,
            line_width=1.5,
        )
        plot.grid.visible = False
        plot.yaxis.ticker.min_interval = 1

    def show(self, path: Paths, parents: np.ndarray, times: np.ndarray, intensities: np.ndarray) -> None:
        """`parents` has each event's cause, or -1; `intensities` is `times` by components."""
        size, length = path.n_components, float(path.end_times[0])
        causes = np.where(parents < 0, np.arange(path.n_events), parents)
        self.events.data = {
            "time": path.times,
            "component": path.kinds,
            "cause_time": path.times[causes].astype(np.float32),
            "cause": path.kinds[causes],
            "triggered": (parents >= 0).astype(np.uint8),
        }
        peak = float(np.clip(size / 12, 0.9, 2))  # in rows
        heights = np.pad(intensities.T, ((0, 0), (1, 1))) * peak / intensities.max()
        outline = np.r_[0, times, length].astype(np.float32)
        rows = (np.arange(size)[:, None] - heights).astype(np.float32)
        self.ridges.data = {"x": [outline] * size, "y": list(rows)}
        self._curves.glyph.line_alpha = min(0.6, 6 / size)
        room = min(1, 300 / max(path.n_events, 1))  # A crowd of marks would hide the intensities.
        self._causes.glyph.line_alpha = max(0.55 * room, 0.01)
        self._dots.glyph.size = float(np.clip(170 / size, 5, 5 + 6 * room))
        self._dots.glyph.line_color = theme.INK if room == 1 else theme.ACCENT
        self.figure.x_range.update(end=length, tags=[length])
        self.figure.y_range.update(start=size - 1 + peak / 4, end=min(float(rows.min()), -0.3) - peak / 10)
