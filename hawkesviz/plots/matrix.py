"""Square matrices side by side, built once and updated: one colour scale, one hover."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bokeh import models
from bokeh.events import Tap

from hawkesviz.plots import theme

NAME = "return names.data.name[Math.round({})] ?? ''"


class Matrices:
    """A figure for each of `columns`, with sources along the bottom and targets down the side.

    >>> matrices = Matrices("true", "recovered")
    >>> matrices.show(["a", "b"], true=2 * np.eye(2), recovered=np.ones((2, 2)) / 2)
    >>> list(matrices.figures), matrices.colours.high
    (['true', 'recovered'], 2.0)
    """

    def __init__(
        self,
        *columns: str,
        name: str = "matrices",
        signed: bool = False,
        hidden: Sequence[str] = (),  # columns that are in the hover, but get no figure
        **options: Any,
    ) -> None:
        self.signed = signed
        self.source = theme.source(*columns, "size", name=name)
        self.names = theme.source("name")
        self.colours = models.LinearColorMapper(
            palette=theme.SIGNED if signed else theme.WEIGHTS,
            low=1e-30,  # Zero falls below the scale, so that the faintest edge differs from none.
            high=1,
            low_color=None if signed else theme.EMPTY,
        )
        self._ranges = {"x_range": models.Range1d(-0.5, 0.5), "y_range": models.Range1d(0.5, -0.5)}
        self._ticker = models.FixedTicker(ticks=[])
        self._labels = models.CustomJSTickFormatter(args={"names": self.names}, code=NAME.format("tick"))
        self._crosshair = [
            models.Span(dimension=side, line_color=theme.TRUTH) for side in ("width", "height")
        ]
        self._named = models.CustomJSHover(args={"names": self.names}, code=NAME.format("value"))
        self._tips = [("source", "$x{name}"), ("target", "$y{name}")]
        self._tips += [(column, f"@{{{column}}}{{0.000}}") for column in columns]
        self.figures = {column: self.figure(column, **options) for column in columns if column not in hidden}

    def figure(self, column: str, colours: Any = None, **options: Any) -> Any:
        """One more figure on the same axes and hover, of `column` in the shared or in other colours."""
        plot = theme.figure("source", "target", **self._ranges | {"height": 320} | options)
        plot.name, plot.grid.visible = f"{self.source.name} {column}", False
        self.source.data.setdefault(column, [])
        plot.axis.ticker, plot.axis.formatter = self._ticker, self._labels
        place = {"x": -0.5, "y": -0.5, "dw": "size", "dh": "size"}
        image = plot.image(column, source=self.source, color_mapper=colours or self.colours, **place)
        formatters = {"$x": self._named, "$y": self._named}
        plot.add_tools(
            models.HoverTool(renderers=[image], tooltips=self._tips, formatters=formatters),
            models.CrosshairTool(overlay=self._crosshair),
        )
        return plot

    def show(self, components: Sequence[str], high: float | None = None, **matrices: np.ndarray) -> None:
        """Draw `matrices[column][target, source]`, up to `high` or else to their largest entry."""
        size = len(components)
        high = float(high or max(np.abs(matrix).max() for matrix in matrices.values()) or 1)
        self.colours.update(high=high, low=-high if self.signed else self.colours.low)
        images = {column: [np.ascontiguousarray(matrix, np.float32)] for column, matrix in matrices.items()}
        self.source.data = {**images, "size": [size]}
        if list(components) != self.names.data["name"]:
            self._label(list(components))

    def _label(self, names: list[str]) -> None:
        self.names.data = {"name": names}
        self._ranges["x_range"].end = self._ranges["y_range"].start = len(names) - 0.5
        words = max(map(len, names)) > 3
        most = 20 if words else 10
        stride = next(step for step in (1, 2, 5, 10, 25, 50, 100, 250) if len(names) <= most * step)
        self._ticker.ticks = list(range(0, len(names), stride))
        for plot in self.figures.values():
            plot.xaxis.major_label_orientation = 1.0 if words else "horizontal"

    def key(self) -> list[tuple[str, list[str], str]]:
        """The colour scale, as the `key` of a dashboard card."""
        low = f"{self.colours.low:.2g}" if self.signed else "0"
        return [(low, list(self.colours.palette[::2]), f"{self.colours.high:.2g}")]

    def on_tap(self, plot: Any, callback: Callable[[int, int], None]) -> None:
        """Call `callback(target, source)` when a cell of `plot` is clicked, or chosen by keyboard."""
        plot.tags = ["cells"]

        def tapped(event: Tap) -> None:
            cell = round(event.y), round(event.x)
            if all(0 <= index < len(self.names.data["name"]) for index in cell):
                callback(*cell)

        plot.on_event(Tap, tapped)
