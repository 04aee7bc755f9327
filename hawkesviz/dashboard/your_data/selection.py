"""The class, the edge and the component that every view is about."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hawkesviz.analysis import Analysis
from hawkesviz.dashboard.words import Menu
from hawkesviz.evaluation.answers import Edge, Network

OFFERED_EDGES = 300


class Scene(NamedTuple):
    """All that a view is drawn from. It serves as the key of a view's stages."""

    analysis: Analysis
    label: str
    edge: Edge
    component: int | None  # None is all

    @property
    def network(self) -> Network:
        return self.analysis.networks[self.label]

    @property
    def ends(self) -> tuple[str, str]:
        names = self.analysis.paths.components
        return names[self.edge.source], names[self.edge.target]


def edge_options(network: Network) -> dict[str, Edge]:
    """The strongest edges, by their names."""
    targets, sources = np.nonzero(network.support)
    order = np.argsort(-np.abs(network.adjacency[targets, sources]), kind="stable")[:OFFERED_EDGES]
    edges = map(Edge, sources[order].tolist(), targets[order].tolist())
    return {network.edge_name(edge): edge for edge in edges}


class Selection:
    """The `scene`, with the sidebar's menus for it. It is None until the present settings have a fit."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.scene: Scene | None = None
        self._on_change = on_change
        self._before: Scene | None = None
        self.menus = {
            name: Menu(label=name, sizing_mode="stretch_width", margin=(7, 0), visible=False)
            for name in ("Class", "Edge", "Component")
        }
        self.menus["Class"].on_choice(lambda label: self._set(label=label))
        self.menus["Edge"].on_choice(self.choose)
        self.menus["Component"].on_choice(self.choose)

    def adopt(self, analysis: Analysis) -> None:
        """A new fit of the same components keeps what was chosen. Otherwise the strongest edge is."""
        before, label = self._before, next(iter(analysis.networks))
        if before and before.analysis.paths.components == analysis.paths.components:
            kept = before.label if before.label in analysis.networks else label
            self._show(before._replace(analysis=analysis, label=kept))
        else:
            busiest = int(analysis.paths.counts().sum(axis=0).argmax())
            edge = analysis.networks[label].strongest() or Edge(busiest, busiest)
            self._show(Scene(analysis, label, edge, None))

    def suspend(self) -> None:
        self.scene = None

    def forget(self) -> None:
        self.scene = self._before = None

    def clear(self) -> None:
        self.forget()
        for menu in self.menus.values():
            menu.offer({"": None}, None)
            menu.visible = False

    def choose(self, chosen: Edge | int | None) -> None:
        """A component brings its strongest edge, and stays chosen while the edge touches it."""
        if not (scene := self.scene):  # The click was on a dimmed picture of an old fit.
            return
        if isinstance(chosen, Edge):
            self._set(edge=chosen, component=scene.component if scene.component in chosen else None)
        elif chosen is None:
            self._set(component=None)
        else:
            self._set(edge=scene.network.strongest(chosen) or Edge(chosen, chosen), component=chosen)

    def _set(self, **changes: Any) -> None:
        if self.scene:
            self._show(self.scene._replace(**changes))

    def _show(self, scene: Scene) -> None:
        self.scene = self._before = scene
        names, edges = scene.analysis.paths.components, edge_options(scene.network)
        edges[scene.network.edge_name(scene.edge)] = scene.edge
        offers: dict[str, tuple[dict[str, Any], Any]] = {
            "Class": ({label: label for label in scene.analysis.networks}, scene.label),
            "Edge": (edges, scene.edge),
            "Component": (
                {"(all)": None} | {name: place for place, name in enumerate(names)},
                scene.component,
            ),
        }
        for name, (options, value) in offers.items():
            self.menus[name].offer(options, value)
            self.menus[name].visible = len(options if name == "Class" else names) > 1
        self._on_change()
