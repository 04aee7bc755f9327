"""Does one edge have the kernel that the model gives it? A panel for any tab that shows a fitted network."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import panel as pn

from hawkesviz.dashboard.components import Card, grid
from hawkesviz.dashboard.runner import Runner, Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.evaluation.answers import duration
from hawkesviz.evaluation.profile import LagProfile, lag_profile
from hawkesviz.events.paths import Paths
from hawkesviz.plots.curves import Kernels, Profile
from hawkesviz.tables import write_table

CHECKING = "Checking the edge"
HINT = "Click a cell of a fitted network to check that edge against the data."
PROFILE_TIP = (
    "The kernel averaged along its diagonals, with no model assumed. It includes echoes through the network, "
    "so the band comes from paths simulated on the fitted network, its weights refitted without a penalty: "
    "95% of their profiles stay inside at every lag. A late peak suggests a delay; a dip, inhibition; a "
    "raised floor, a shared cause."
)
KERNEL_TIP = (
    "The regression of the target's binned events on the source's, one pair of curves a window. Colour above "
    "the diagonal means that the source's events are followed by more of the target's."
)


class EdgeCheck(pn.viewable.Viewer):
    """`show` an edge, and its regression kernel and lag profile are computed in the background."""

    def __init__(self, height: int = 230) -> None:
        super().__init__()
        self.runner = Runner()
        self._height = height
        self._cards = pn.Column(sizing_mode="stretch_width")
        self.layout = pn.Column(self.runner.status, self._cards, sizing_mode="stretch_width", margin=0)
        self.runner.status.param.watch(self._hide_on_error, "failed")
        self.clear()

    @property
    def result(self) -> LagProfile | None:
        return self.runner.result(CHECKING)

    def show(self, paths: Paths, model: Any, source: str | int, target: str | int, label: Any = None) -> None:
        """The arguments are those of `lag_profile`."""
        compute = partial(lag_profile, paths, model, source, target, label=label)
        draw = partial(self._draw, paths.time_unit)
        self.runner.start(Stage(CHECKING, compute, draw, [self._cards], Urgency.SECOND))

    def clear(self) -> None:
        """Drop the last check, as when the network changes."""
        self._cards.visible = False
        self.runner.drop(HINT)

    def results(self) -> dict[str, LagProfile]:
        return {"lag_profile": self.result} if self.result else {}

    def downloads(self) -> dict[str, Callable[[], Any]]:
        return {"lag_profile.csv": partial(write_table, self.result.to_frame())} if self.result else {}

    def _build(self) -> None:
        self._profile = Profile(height=self._height)
        labels = "source's time", "target's time"
        self._kernel = Kernels("kernel", name="edge kernel", labels=labels, height=self._height)
        self._kernel.mark_diagonal()
        cards = [
            Card(self._profile.figure, tip=PROFILE_TIP, key=list(Profile.key)),
            Card(self._kernel.figures["kernel"], "Regression of target on source", tip=KERNEL_TIP),
        ]
        self._cards.append(grid(*cards, min_width=340))

    def _hide_on_error(self, failed: Any) -> None:
        if failed.new:  # Another edge's picture must not stand under this one's error.
            self._cards.visible = False

    def _draw(self, unit: str | None, result: LagProfile) -> None:
        if not len(self._cards):  # Most visitors never ask, and figures are the costly part of a page.
            self._build()
        self._cards.visible = True
        self._profile.show(result, unit)
        centres = (result.edges[1:] + result.edges[:-1]) / 2
        self._kernel.show(centres, centres, np.quantile(np.abs(result.kernel), 0.99), kernel=result.kernel)
        verdict = Profile.verdicts[result.leaves_band, result.in_model]
        edge = ""
        if result.in_model:
            effect = "excites" if result.sign > 0 else "inhibits"
            edge = f" The fitted edge {effect}, with a delay of {duration(result.delay, unit)}."
        profile, kernel = self._cards[0]
        profile.param.update(
            title=f"Lag profile, source {result.source} → target {result.target}",
            note=f"{verdict} (p {'=' if result.pvalue > 0.005 else '≤'} {result.pvalue:.2g}).{edge}",
        )
        windows = f"{result.n_windows:,} windows of length {result.edges[-1]:.3g}, in {len(centres)} bins"
        kernel.param.update(note=windows, key=self._kernel.key())

    def __panel__(self) -> pn.Column:
        return self.layout
