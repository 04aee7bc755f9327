"""A fitted network as a heatmap and as a directed graph, with related components side by side."""

from collections.abc import Sequence
from typing import Any

import holoviews as hv
import networkx as nx
import numpy as np
import pandas as pd
from bokeh import models

from hawkesviz.plots import theme
from hawkesviz.plots.elements import framed, name_ticks, short, styled
from hawkesviz.plots.matrix import Matrices

Communities = Sequence[Sequence[int]]

SIDES = 445, 660  # the least and the most pixels of a square figure
LABELS = 80  # the most names that fit around the circle
LABEL_LENGTH = 16
ZOOM_ABOVE = 25  # components


def communities(adjacencies: Sequence[np.ndarray]) -> list[list[int]]:
    """Components that act on one another in any of the networks, largest community first; loners last.

    >>> communities([np.array([[0, 0, 1], [0, 1, 0], [0, 0, 0]])])
    [[0, 2], [1]]
    """
    weights = np.abs(adjacencies).sum(axis=0, dtype=float)
    np.fill_diagonal(weights, 0)
    found = nx.community.louvain_communities(nx.from_numpy_array(weights + weights.T), seed=0)
    groups = sorted(
        (sorted(group) for group in found if len(group) > 1), key=lambda group: (-len(group), group)
    )
    loners = sorted(index for group in found if len(group) == 1 for index in group)
    return [*groups, loners] if loners else groups


def heatmap(
    matrix: np.ndarray,
    components: Sequence[str],
    groups: Communities,
    name: str = "weight",
    high: float | None = None,
    signed: bool = False,
    marked: np.ndarray | None = None,
) -> Matrices:
    """`matrix[target, source]` in the order of `groups`, each in a box. The figure is `.figures[name]`.

    The cells that are `marked` get a cross.
    """
    order = np.concatenate(groups)
    names = [components[index] for index in order]
    matrices = Matrices(name, name=f"{name} cells", signed=signed)
    matrices.show(names, high, **{name: matrix[np.ix_(order, order)]})
    plot = matrices.figures[name]
    plot.name = name
    ends = np.cumsum([0, *map(len, groups)]) - 0.5
    plot.quad(ends[:-1], ends[1:], ends[:-1], ends[1:], fill_color=None, line_color=theme.TRUTH)
    if marked is not None:
        rows, columns = np.nonzero(marked[np.ix_(order, order)])
        size = float(np.clip(200 / len(names), 3, 14))  # pixels: about half of a cell
        plot.scatter(columns, rows, marker="x", size=size, line_width=2, color=theme.FALSE, name="marks")
    for axis in plot.axis:
        name_ticks(axis, names)
    crowded = max(map(len, names)) * len(names) > 40
    plot.xaxis.major_label_orientation = "vertical" if crowded else "horizontal"
    _square(plot, len(names))
    return matrices


def _square(plot: Any, size: int) -> None:
    """Make `plot` a square that grows with the page, and let one zoom in if it has many components."""
    plot.update(sizing_mode="stretch_width", width=None, height=None, max_width=SIDES[1])
    plot.styles = {"aspect-ratio": "1", "height": "auto", "flex": "none", "width": "100%", "margin": "0 auto"}
    if size <= ZOOM_ABOVE:
        return
    zoom = models.BoxZoomTool(match_aspect=True)
    plot.tools = [tool for tool in plot.tools if isinstance(tool, models.InspectTool)]
    for tool in plot.tools:
        tool.visible = False
    plot.add_tools(zoom, models.ResetTool())
    plot.toolbar.active_drag, plot.toolbar_location = zoom, "right"
    plot.toolbar_inner = plot.toolbar.autohide = True


def drawn_edges(adjacency: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Targets and sources of the strongest edges between two components: as many as can be told apart."""
    targets, sources = np.nonzero(adjacency * (1 - np.eye(len(adjacency))))
    strongest = np.argsort(-np.abs(adjacency[targets, sources]), kind="stable")[: 30 + len(adjacency)]
    return targets[strongest], sources[strongest]


def graph(
    adjacency: np.ndarray, components: Sequence[str], groups: Communities, high: float | None = None
) -> Any:
    """Components around a circle, with a gap after each group, and arrows from source to target."""
    size, names = len(components), np.array(components, dtype=object)
    places = _places(groups)
    targets, sources = drawn_edges(adjacency)
    weights = adjacency[targets, sources]
    strengths = np.sqrt(np.abs(weights) / (high or np.abs(weights).max(initial=0) or 1))
    scale = float(np.clip(60 / size, 0.4, 1))  # of dots, lines and arrowheads
    arrows = [_arrow(arc, scale) for arc in _arcs(places[sources], places[targets])]
    nodes = pd.DataFrame({"x": places.real, "y": places.imag, "index": range(size), "component": names})
    nodes["itself"] = adjacency.diagonal()
    nodes["fill"] = _colours(adjacency.diagonal())
    nodes["acts"], nodes["follows"] = (_listed(matrix, names) for matrix in (adjacency.T, adjacency))
    edges = pd.DataFrame({"start": sources, "end": targets, "colour": _colours(weights)})
    edges["width"], edges["alpha"] = scale * (0.6 + 2.6 * strengths), 0.25 + 0.55 * strengths
    parts = (
        edges,
        hv.Nodes(nodes, vdims=list(nodes.columns[3:])),
        hv.EdgePaths([np.c_[arrow.real, arrow.imag] for arrow in arrows]),
    )
    tips = [("component", "@component"), ("acts on", "@acts"), ("acted on by", "@follows")]
    network = styled(
        hv.Graph(parts, vdims=["colour", "width", "alpha"]),
        node_size=12 * scale,
        node_fill_color="fill",
        node_line_color=theme.ACCENT,
        node_hover_fill_color=theme.INK,
        edge_line_color="colour",
        edge_line_width="width",
        edge_line_alpha="alpha",
        edge_hover_line_color=theme.INK,
        tools=[models.HoverTool(tooltips=tips)],
        default_tools=[],
    )

    labels = _labels(places, names, np.abs(adjacency).sum(axis=0) + np.abs(adjacency).sum(axis=1))
    room = 20 + 6.2 * min(max(map(len, components)), LABEL_LENGTH)  # pixels for a name
    reach = 1.07 / (1 - 2 * room / SIDES[0])
    limits = {"xlim": (-reach, reach), "ylim": (-reach, reach), "xaxis": None, "yaxis": None, "border": 0}
    return framed(network * labels, lambda plot: _square(plot, size), **limits)


def _colours(weights: np.ndarray) -> np.ndarray:
    return np.select([weights > 0, weights < 0], [theme.ACCENT, theme.MISSED], theme.EMPTY)


def edge_at(adjacency: np.ndarray, groups: Communities, x: float, y: float) -> tuple[int, int] | None:
    """The source and the target of the `graph`'s arrow at a point, if there is one."""
    places, (targets, sources) = _places(groups), drawn_edges(adjacency)
    distances = abs(_arcs(places[sources], places[targets]) - complex(x, y)).min(axis=1)
    if distances.min(initial=1) > 0.05:
        return None
    return sources[distances.argmin()], targets[distances.argmin()]


def _places(groups: Communities) -> np.ndarray:
    """Each component's point on the unit circle, as a complex number, clockwise from the top."""
    order = np.concatenate(groups)
    gap = min(max(0.7, len(order) / 100), len(order) / len(groups) / 3)
    slots = np.arange(len(order)) + gap * np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return 1j * np.exp(-2j * np.pi * (slots + 0.5) / (len(order) + gap * len(groups)))[np.argsort(order)]


def _arcs(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A row of points for each edge. It bows inwards, and to its left so that the edge back is another."""
    chords = targets - sources
    controls = (sources + targets) / 2 * np.maximum(0.8 - abs(chords), 0) + 0.15j * chords
    along = np.linspace(0, 1, 200)
    return np.c_[sources, controls, targets] @ [(1 - along) ** 2, 2 * along * (1 - along), along**2]


def _arrow(arc: np.ndarray, scale: float) -> np.ndarray:
    """One line along the part of `arc` between the dots, and on through the two barbs."""
    clear = (abs(arc - arc[0]) > 0.045 * scale) & (abs(arc - arc[-1]) > 0.055 * scale)
    clear[99:101] = True
    arc = arc[clear]
    back = (arc[-2] - arc[-1]) / abs(arc[-2] - arc[-1]) * 0.06 * np.sqrt(scale)
    barbs = arc[-1] + back * np.array([np.exp(0.4j), 0, np.exp(-0.4j)])
    return np.r_[arc[:-1:8], arc[-1], barbs]


def _listed(matrix: np.ndarray, names: np.ndarray, most: int = 3) -> list[str]:
    """For each row, the columns of its strongest entries."""
    texts = []
    for row in matrix:
        count = int(np.count_nonzero(row))
        top = [
            f"{names[column]} ({row[column]:.2g})" for column in np.argsort(-np.abs(row))[: min(count, most)]
        ]
        texts.append(", ".join(top) + f" and {count - most} more" * (count > most) or "none")
    return texts


def _labels(places: np.ndarray, names: np.ndarray, importance: np.ndarray) -> Any:
    """Names pointing outwards. Where they would collide, the better connected component keeps its own."""
    kept: list[int] = []
    for index in np.argsort(-importance, kind="stable"):
        if (abs(places[kept] - places[index]) > 2 * np.pi / LABELS).all():
            kept.append(index)
    points, left = 1.07 * places[kept], places[kept].real < 0
    columns = {
        "x": points.real,
        "y": points.imag,
        "text": [short(name, LABEL_LENGTH) for name in names[kept]],
    }
    table = pd.DataFrame(columns | {"turn": np.angle(np.where(left, -points, points), deg=True)})
    table["side"] = np.where(left, "right", "left")
    return styled(
        hv.Labels(table, ["x", "y"], ["text", "turn", "side"]),
        angle="turn",
        text_align="side",
        text_color=theme.INK,
        text_font_size="12px",
        default_tools=[],
    )
