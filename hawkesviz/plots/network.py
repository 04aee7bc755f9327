"""A fitted network as a signed matrix and as a directed graph, with related components side by side.

Both are built once and given new data. Components go by their position.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh import models
from bokeh.events import DoubleTap

from hawkesviz.evaluation.answers import Edge
from hawkesviz.plots import theme
from hawkesviz.plots.axes import abbreviations, name_ticks
from hawkesviz.plots.matrix import Matrices

Communities = Sequence[Sequence[int]]

LABELS = 40  # the most names that fit around the circle
LABEL_LENGTH = 13  # characters; a hover has the whole name
LETTER, CAPITAL = 6, 8  # pixels: generous mean widths at the labels' size
ZOOM_ABOVE = 25  # components
OUTLINES = 30  # A chosen cell's outline is at least this part of the matrix across, or it would be lost.
REACH = 0.08  # of a click on the graph, in radii of its circle


def _add_zoom(plot: Any) -> None:
    """With no toolbar, which would lie over the figure."""
    plot.add_tools(models.BoxZoomTool(match_aspect=True))
    plot.js_on_event(DoubleTap, models.CustomJS(code="cb_obj.origin.reset.emit()"))


def _offer_zoom(plot: Any, size: int) -> None:
    """A small network needs none, and a finger on it should scroll the page."""
    zoom = next(tool for tool in plot.tools if isinstance(tool, models.BoxZoomTool))
    plot.toolbar.active_drag = zoom if size > ZOOM_ABOVE else None


class Heatmap(Matrices):
    """`matrix[target, source]` in the order of some communities, each in a box."""

    def __init__(self, name: str = "weight") -> None:
        super().__init__(name, name=f"{name} cells", signed=True, **theme.FILL)
        self.colours.palette = theme.EDGES
        self.plot = plot = self.figures[name]
        plot.name, plot.tags = name, ["cells"]
        self._boxes, self._marks = theme.source("start", "end"), theme.source("x", "y", name=f"{name} marks")
        self._chosen = theme.source("left", "right", "top", "bottom", name=f"chosen {name}")
        plot.quad("start", "end", "start", "end", source=self._boxes, fill_color=None, line_color=theme.TRUTH)
        self._diamonds = plot.scatter(
            "x", "y", source=self._marks, marker="diamond", fill_color="white", line_color="black"
        )
        plot.quad(source=self._chosen, fill_color=None, line_color=theme.CHOSEN, line_width=2.5)
        _add_zoom(plot)
        self._order, self._negative = np.arange(0), False

    def draw(
        self,
        matrix: np.ndarray,
        components: Sequence[str],
        groups: Communities,
        high: float | None = None,
        marked: np.ndarray | None = None,
    ) -> None:
        """The cells that are `marked` get a diamond."""
        self._order = order = np.concatenate(groups)
        self._negative, cells = bool(matrix.min() < 0), np.ix_(order, order)
        self.show([components[index] for index in order], high, **{self.plot.name: matrix[cells]})
        ends = np.cumsum([0, *map(len, groups)]) - 0.5
        self._boxes.data = {"start": ends[:-1], "end": ends[1:]}
        rows, columns = np.nonzero(np.zeros_like(matrix) if marked is None else marked[cells])
        self._marks.data = {"x": columns, "y": rows}
        self._diamonds.glyph.size = float(np.clip(220 / len(order), 6, 20))  # pixels: most of a cell

    def _label(self, names: list[str]) -> None:
        self.names.data, last = {"name": names}, len(names) - 0.5
        self.plot.x_range.update(start=-0.5, end=last, reset_start=-0.5, reset_end=last)
        self.plot.y_range.update(start=last, end=-0.5, reset_start=last, reset_end=-0.5)
        for axis in self.plot.axis:
            name_ticks(axis, names, LABEL_LENGTH)
        self.plot.axis.major_label_text_font_size = "13px" if len(names) <= 12 else "11px"
        crowded = min(max(map(len, names)), LABEL_LENGTH) * len(names) > 32  # the letters that fit across
        self.plot.xaxis.major_label_orientation = "vertical" if crowded else "horizontal"
        _offer_zoom(self.plot, len(names))

    def key(self) -> list[tuple[str, list[str], str]]:
        palette, high = theme.EDGES[::17], f"{self.colours.high:.2g}"
        if self._negative:
            return [(f"−{high}", palette, high)]
        return [("0", palette[len(palette) // 2 :], high)]

    def choose(self, edge: Edge | None, component: int | None) -> None:
        """Outline an edge's cell, and a component's row and column."""
        starts, size = np.argsort(self._order) - 0.5, len(self._order)
        boxes = []  # left, top, width, height
        if edge is not None:
            side = max(1, size / OUTLINES)
            boxes.append((*(starts[list(edge)] + (1 - side) / 2), side, side))
        if component is not None:
            boxes += [(starts[component], -0.5, 1, size), (-0.5, starts[component], size, 1)]
        left, top, width, height = np.reshape(boxes, (-1, 4)).T
        self._chosen.data = {"left": left, "right": left + width, "top": top, "bottom": top + height}

    def at(self, x: float, y: float) -> Edge | int | None:
        """The edge of a cell, or the component of a name beside an axis."""
        across, down = self.plot.x_range, self.plot.y_range
        ends = [
            int(self._order[round(place)])
            for place, low, high in ((x, across.start, across.end), (y, down.end, down.start))
            if max(low, -0.5) < place < min(high, len(self._order) - 0.5)
        ]
        if len(ends) == 2:
            return Edge(*ends)
        return ends[0] if ends else None


def drawn_edges(adjacency: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Targets and sources of the strongest edges between two components: as many as can be told apart."""
    targets, sources = np.nonzero(adjacency * (1 - np.eye(len(adjacency))))
    strongest = np.argsort(-np.abs(adjacency[targets, sources]), kind="stable")[: 30 + len(adjacency)]
    return targets[strongest], sources[strongest]


class Graph:
    """Components around a circle, with a gap after each community, and arrows from source to target."""

    def __init__(self) -> None:
        self.plot = plot = theme.figure(
            name="graph", match_aspect=True, x_axis_type=None, y_axis_type=None, **theme.FILL
        )
        looks = "colour", "width", "alpha", "dash"
        ends = "source", "target", "weight"
        self._arrows = theme.source("xs", "ys", "head_xs", "head_ys", *looks, *ends, name="arrows")
        self._nodes = theme.source("x", "y", "colour", "component", "acts", "follows", name="nodes")
        self._labels = theme.source("x", "y", "text", "angle", "align", "baseline", name="node labels")
        self._chosen = theme.source("xs", "ys", name="chosen arrow")
        self._ring = theme.source("x", "y", name="chosen node")
        # The overlay is painted apart, so a new choice leaves the arrows as they are.
        chosen = {"line_color": theme.CHOSEN, "level": "overlay"}
        plot.multi_line(source=self._chosen, line_width=12, alpha=0.25, line_cap="round", **chosen)
        inked = {"source": self._arrows, "color": "colour", "alpha": "alpha"}
        shafts = plot.multi_line(line_width="width", line_dash="dash", **inked)
        plot.patches("head_xs", "head_ys", line_width=0, **inked)
        self._dots = plot.circle(radius=0.05, source=self._nodes, color="colour")
        plot.scatter(source=self._ring, size=20, fill_color=None, line_width=3, **chosen)
        # At this level names are not clipped, and run into a border that is as wide as they are.
        words = {"text_align": "align", "text_baseline": "baseline", "text_font_size": "12px"}
        plot.text(angle="angle", source=self._labels, color=theme.INK, level="annotation", **words)
        corners = plot.scatter([-1.06, 1.06], [-1.06, 1.06], alpha=0)
        for side in plot.x_range, plot.y_range:
            side.update(renderers=[corners], range_padding=0)
        of_nodes = [("component", "@component"), ("acts on", "@acts"), ("acted on by", "@follows")]
        plot.add_tools(
            models.HoverTool(renderers=[self._dots], tooltips=of_nodes),
            models.HoverTool(renderers=[shafts], tooltips=[(name, f"@{name}") for name in ends]),
        )
        _add_zoom(plot)
        theme.style(plot)

    def draw(
        self,
        adjacency: np.ndarray,
        components: Sequence[str],
        groups: Communities,
        high: float | None = None,
        marked: np.ndarray | None = None,
    ) -> None:
        """The edges that are `marked` are dashed. A component that acts on itself has its dot coloured."""
        size, names = len(components), np.array(components, dtype=object)
        self._places = places = _places(groups)
        self._targets, self._sources = targets, sources = drawn_edges(adjacency)
        weights = adjacency[targets, sources]
        strengths = np.sqrt(np.abs(weights) / (high or np.abs(weights).max(initial=0) or 1))
        self._dots.glyph.radius = radius = float(np.clip(1.2 / size, 0.012, 0.05))
        self._arcs = _arcs(places[sources], places[targets])
        arrows = [_arrow(arc, radius) for arc in self._arcs]
        self._alphas = 0.35 + 0.6 * strengths
        dashed = np.zeros(len(weights), bool) if marked is None else marked[targets, sources]
        self._arrows.data = {
            "xs": [shaft.real.astype(np.float32) for shaft, _ in arrows],
            "ys": [shaft.imag.astype(np.float32) for shaft, _ in arrows],
            "head_xs": [head.real.round(4).tolist() for _, head in arrows],
            "head_ys": [head.imag.round(4).tolist() for _, head in arrows],
            "colour": _colours(weights),
            "width": np.clip(60 / size, 0.4, 1) * (0.8 + 2.8 * strengths),
            "alpha": self._alphas,
            "dash": np.where(dashed, "dashed", "solid").tolist(),
            "source": names[sources].tolist(),
            "target": names[targets].tolist(),
            "weight": weights,
        }
        self._nodes.data = {
            "x": places.real,
            "y": places.imag,
            "colour": _colours(adjacency.diagonal()),
            "component": list(components),
            "acts": _listed(adjacency.T, names),
            "follows": _listed(adjacency, names),
        }
        self._label(names, np.abs(adjacency).sum(axis=0) + np.abs(adjacency).sum(axis=1), 1.04 + radius)
        _offer_zoom(self.plot, size)

    def _label(self, names: np.ndarray, importance: np.ndarray, distance: float) -> None:
        """Where names would collide, the better connected component keeps its own."""
        kept: list[int] = []
        for index in np.argsort(-importance, kind="stable"):
            if (abs(self._places[kept] - self._places[index]) > 2 * np.pi / LABELS).all():
                kept.append(index)
        labels = abbreviations(names.tolist(), LABEL_LENGTH)
        points, texts = distance * self._places[kept], [labels[index] for index in kept]
        longest, left = max(map(len, texts)), points.real < 0
        level = len(names) <= (24 if longest <= 4 else 12)  # Otherwise they point outwards, like spokes.
        middle = level & (abs(points.real) < 0.1)
        self._labels.data = {
            "x": points.real,
            "y": points.imag,
            "text": texts,
            "angle": np.zeros(len(kept)) if level else np.angle(np.where(left, -points, points)),
            "align": np.select([middle, left], ["center", "right"], "left").tolist(),
            "baseline": np.select(
                [level & (points.imag > 0.9), level & (points.imag < -0.9)], ["bottom", "top"], "middle"
            ).tolist(),
        }
        room = 8 + max(sum(CAPITAL if letter.isupper() else LETTER for letter in text) for text in texts)
        above = 18 if level else room
        self.plot.update(
            min_border_left=room, min_border_right=room, min_border_top=above, min_border_bottom=above
        )

    def choose(self, edge: Edge | None, component: int | None) -> None:
        """Light up an edge's arrow, or else its ends. Ring a component, and fade the arrows of others."""
        source, target = edge or (-1, -1)
        arcs = self._arcs[(self._sources == source) & (self._targets == target), ::4]
        self._chosen.data = {"xs": list(arcs.real), "ys": list(arcs.imag)}
        ringed, alphas = self._places[[] if len(arcs) or edge is None else list(edge)], self._alphas
        if component is not None:
            ringed = self._places[[component]]
            alphas = np.where((self._sources == component) | (self._targets == component), alphas, 0.1)
        self._ring.data = {"x": ringed.real, "y": ringed.imag}
        if not np.array_equal(alphas, self._arrows.data["alpha"]):
            self._arrows.data["alpha"] = alphas

    def at(self, x: float, y: float) -> Edge | int | None:
        """The component of a dot or a name, or else the edge of an arrow."""
        point = complex(x, y)
        to_nodes = abs(self._places - point / max(abs(point), 1))
        if to_nodes.min() < (2 * REACH if abs(point) > 1 else 1.3 * self._dots.glyph.radius):
            return int(to_nodes.argmin())
        to_arcs = abs(self._arcs - point).min(axis=1)
        if to_arcs.min(initial=np.inf) > REACH:
            return None
        return Edge(int(self._sources[to_arcs.argmin()]), int(self._targets[to_arcs.argmin()]))


def _colours(weights: np.ndarray) -> list[str]:
    return np.select([weights > 0, weights < 0], [theme.ACCENT, theme.MISSED], theme.TRUTH).tolist()


def _places(groups: Communities) -> np.ndarray:
    """Each component's point on the unit circle, as a complex number, clockwise from the top."""
    order = np.concatenate(groups)
    gap = min(max(0.7, len(order) / 100), len(order) / len(groups) / 3) if len(groups) > 1 else 0
    slots = np.arange(len(order)) + gap * np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return 1j * np.exp(-2j * np.pi * (slots + 0.5) / (len(order) + gap * len(groups)))[np.argsort(order)]


def _arcs(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A row of points for each edge. It bows inwards, and to its left so that the edge back is another."""
    chords, along = targets - sources, np.linspace(0, 1, 161)
    controls = (sources + targets) / 2 * np.maximum(0.95 - 0.75 * abs(chords), 0) + 0.15j * chords
    return np.c_[sources, controls, targets] @ [(1 - along) ** 2, 2 * along * (1 - along), along**2]


def _arrow(arc: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The shaft and the head's corners, along the part of `arc` between two dots of that radius."""

    def clear_of_target(distance: float) -> int:
        return np.flatnonzero(abs(arc - arc[-1]) > distance).max(initial=len(arc) // 2)

    tip, neck = clear_of_target(1.15 * radius), clear_of_target(3.2 * radius)
    wing = 0.42j * (arc[tip] - arc[neck])
    return np.r_[arc[:neck:5], arc[neck]], np.array([arc[tip], arc[neck] + wing, arc[neck] - wing])


def _listed(matrix: np.ndarray, names: np.ndarray, most: int = 3) -> list[str]:
    """For each row, the columns of its strongest entries."""
    texts = []
    for row in matrix:
        count = int(np.count_nonzero(row))
        top = [
            f"{names[column]} ({row[column]:.2g})" for column in np.argsort(-np.abs(row))[: min(count, most)]
        ]
        rest = f" and {count - most} more" if count > most else ""
        texts.append(", ".join(top) + rest or "none")
    return texts
