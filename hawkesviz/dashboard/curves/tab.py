"""The Curves tab: regression of curves on curves, simulated or uploaded."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from hawkesviz.dashboard.components import grid
from hawkesviz.dashboard.curves.simulated import SimulatedCurves
from hawkesviz.dashboard.curves.uploaded import UploadedCurves
from hawkesviz.dashboard.tab import Focus, Settings, Tab

MODELS = {"1: smooth, little noise": 1, "2: smooth, much noise": 2, "3: rough": 3}


class CurveSettings(Settings):
    data = param.Selector(objects={"Simulated": "simulated", "Your curves": "uploaded"}, label="Curves")
    model = param.Selector(default=3, objects=MODELS, label="Model")
    n_curves = param.Integer(400, bounds=(10, 5000), label="Curves n", doc="Pairs of curves to learn from.")
    noise = param.Number(0.3, bounds=(0.05, 20), label="Noise", doc="Times the noise of the paper's model.")
    kappa = param.Number(
        2.0,
        bounds=(0, 12),
        step=0.1,
        label="Penalty constant κ",
        doc="The price of a dimension. The authors use 0.6; 2 is unbiased; the theory needs over 8.",
    )
    m1 = param.Integer(
        None, bounds=(1, 50), label="Dimension m₁", doc="Components of the input that the paper's rule keeps."
    )
    automatic = param.Event(label="Let the penalty choose m₁")
    resample = param.Event(label="Resample")
    known_noise = param.Boolean(True, label="σ² is known")
    m2 = param.Integer(
        100, bounds=(1, 100), label="Dimension m₂", doc="Components kept of the output; 100 leaves it whole."
    )
    seed = param.Integer(0, bounds=(0, 9999), label="Seed", doc="The same seed gives the same curves.")
    method = param.Selector(objects={"Shrinkage": "shrinkage", "Paper's rule": "penalised"}, label="Method")

    @param.depends("automatic", watch=True)
    def _free_m1(self) -> None:
        self.m1 = None

    @param.depends("resample", watch=True)
    def _next_seed(self) -> None:
        self.seed = (self.seed + 1) % (self.param.seed.bounds[1] + 1)


class CurvesTab(Tab):
    Settings = CurveSettings

    def __init__(self, settings: Any = None, focus: Focus | None = None) -> None:
        super().__init__(settings, focus)
        self.views: dict[str, Any] = {}
        options = {"size": "small", "sizing_mode": "stretch_width", "margin": (0, 0, 10, 0), "label": ""}
        switch = pmui.RadioButtonGroup.from_param(self.settings.param.data, **options)
        view = self._add_view()
        if focus and focus.panels:  # in one row, to leave room for the lesson's words
            view.layout[:] = [grid(*(view.cards[name] for name in focus.panels), min_width=240)]
        self.arrange({"data": switch} | view.controls, [view.layout])
        self.settings.param.watch(self._open, "data")
        view.refresh()

    @property
    def view(self) -> Any:
        return self.views[self.settings.data]

    def _add_view(self) -> Any:
        kind = SimulatedCurves if self.settings.data == "simulated" else UploadedCurves
        self.views[self.settings.data] = kind(self.settings, self.runner)
        return self.view

    def _open(self, *_: Any) -> None:
        with pn.io.hold():
            if self.settings.data not in self.views:
                view = self._add_view()
                self.sidebar.extend(list(view.controls.values()))
                self.main.append(view.layout)
            for view in self.views.values():
                for part in (*view.controls.values(), view.layout):
                    part.visible = view is self.view
            self.view.refresh()

    def results(self) -> dict[str, Any]:
        return self.view.results()

    def code(self) -> str:
        return self.view.code()

    def downloads(self) -> dict[str, Callable[[], str | bytes]]:
        return self.view.downloads()
