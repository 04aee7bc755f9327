"""Events in rows, with who triggered whom, and for a simulated path each component's intensity."""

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

    def __init__(self, name: Any = "events", largest_dot: Any = 11, **options: Any) -> None:
        ranges = {"x_range": models.Range1d(0, 1, syncable=False), "y_range": models.Range1d(1, 0)}
        self.figure = plot = theme.figure("time", "component", name="path figure", **ranges | options)
        self.events = theme.source("time", "component", "cause_time", "cause", "triggered", name=name)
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
        self._largest_dot, plot.grid.visible = largest_dot, False
        plot.yaxis.ticker.min_interval = 1

    @property
    def dot_size(self) -> float:
        return self._dots.glyph.size

    def show_events(
        self,
        times: np.ndarray,
        rows: np.ndarray,
        cause_times: np.ndarray,
        cause_rows: np.ndarray,
        triggered: np.ndarray,
        n_rows: int,
    ) -> None:
        """A dot is as solid as it is sure to be `triggered`. An event with no cause is its own."""
        self.events.data = {
            "time": times,
            "component": rows,
            "cause_time": cause_times,
            "cause": cause_rows,
            "triggered": triggered.astype(np.float32),
        }
        room = min(1, 300 / max(len(times), 1))  # A crowd of marks would hide all else.
        self._causes.glyph.line_alpha = max(0.55 * room, 0.01)
        self._dots.glyph.size = float(np.clip(170 / n_rows, 5, 5 + (self._largest_dot - 5) * room))
        self._dots.glyph.line_color = theme.INK if room == 1 else theme.ACCENT

    def show(self, path: Paths, parents: np.ndarray, times: np.ndarray, intensities: np.ndarray) -> None:
        """`parents` has each event's cause, or -1; `intensities` is `times` by components."""
        size, length = path.n_components, float(path.end_times[0])
        causes = np.where(parents < 0, np.arange(path.n_events), parents)
        self.show_events(path.times, path.kinds, path.times[causes], path.kinds[causes], parents >= 0, size)
        peak = float(np.clip(size / 12, 0.9, 2))  # in rows
        heights = np.pad(intensities.T, ((0, 0), (1, 1))) * peak / intensities.max()
        outline = np.r_[0, times, length].astype(np.float32)
        rows = (np.arange(size)[:, None] - heights).astype(np.float32)
        self.ridges.data = {"x": [outline] * size, "y": list(rows)}
        self._curves.glyph.line_alpha = min(0.6, 6 / size)
        self.figure.x_range.update(end=length, tags=[length])
        self.figure.y_range.update(start=size - 1 + peak / 4, end=min(float(rows.min()), -0.3) - peak / 10)
