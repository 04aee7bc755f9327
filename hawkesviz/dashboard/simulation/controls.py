"""The simulation's sidebar."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

from hawkesviz.dashboard import links
from hawkesviz.dashboard.components import Fold, choice, control, folded
from hawkesviz.dashboard.simulation.settings import SimulationSettings
from hawkesviz.dashboard.upload import Upload

BEYOND = "Beyond the paper"
SIDEBAR = {
    "": "scenario shown_class n_components n_paths decay resample "
    "kappa automatic gamma estimator stimulus gain_sd",
    BEYOND: "kernel inhibition drift drift_time",
    "Fitting": "fitting fit_decay criterion ridge kappa_low kappa_high n_kappas curve_steps",
    "Simulating": "end_time strength seed",
    "Your own network": "edge_weight undo upload n_classes baseline",
}
LOGARITHMIC = (
    "n_components n_paths decay kappa fit_decay kappa_low kappa_high curve_steps end_time baseline drift_time"
)
TWO_ROWS = ":host .options { display: grid; grid-template-columns: 1fr 1fr; white-space: nowrap; }"


class Controls(dict[str, Any]):
    """Widgets by the name of their setting. Each is made when it is asked for, as most are folded away."""

    def __init__(self, settings: SimulationSettings, on_upload: Callable[[Any], None]) -> None:
        self.settings, self._on_upload = settings, on_upload

    def __missing__(self, name: str) -> Any:
        if name not in " ".join(SIDEBAR.values()).split():
            raise KeyError(name)
        if name == "upload":
            self[name] = Upload(label="Matrices", hint="CSV or xlsx: one matrix a class, under each other")
            self[name].param.watch(self._on_upload, "value")
        elif name in ("scenario", "estimator", "fitting", "criterion"):
            self[name] = choice(self.settings.param[name])
        elif name == "kernel":
            self[name] = choice(self.settings.param[name])
            self[name].stylesheets = [TWO_ROWS]
        elif name == "shown_class":
            self[name] = choice(self.settings.param[name], options={"1": 1})
        else:
            self[name] = control(self.settings.param[name], log=name in LOGARITHMIC.split())
        return self[name]

    def sidebar(self, on_open: Callable[[str], None]) -> list[pn.viewable.Viewable]:
        """`on_open` is told the title of each fold that is opened for the first time."""

        def fill(fold: Fold, _: Any) -> None:
            if not fold.objects[0].objects:
                with pn.io.hold():
                    widgets = [self[name] for name in SIDEBAR[fold.title].split()]
                    self.follow()
                    fold.objects[0].objects = widgets
                    on_open(fold.title)

        # A Material widget loses its styles if it is added straight to a fold that is already drawn.
        column = partial(pn.Column, sizing_mode="stretch_width", styles={"font-size": "inherit"})
        folds = [folded(title, column()) for title in SIDEBAR if title]
        for fold in folds:
            fold.param.watch(partial(fill, fold), "opened")
            # A link's delays, inhibition or drift change every picture, so their controls are not hidden.
            if fold.title == BEYOND and links.changed(self.settings).keys() & SIDEBAR[BEYOND].split():
                fold.opened = True
        return [*(self[name] for name in SIDEBAR[""].split()), *folds]

    def adjust(self, name: str, **params: Any) -> None:
        """Change a widget, if it has been made."""
        if name in self:
            self[name].param.update(**params)

    def follow(self) -> None:
        """Enable what applies to the present settings."""
        settings = self.settings
        self.adjust(
            "shown_class", options=[(str(number), number) for number in range(1, settings.classes + 1)]
        )
        self.adjust("fit_decay", disabled=settings.fitting != "set")
        self.adjust("n_classes", disabled=settings.scenario != "custom")
        self.adjust("baseline", disabled=settings.scenario != "custom")
        self.adjust("inhibition", disabled=settings.scenario == "custom")
        self.adjust("drift_time", disabled=not settings.drift)
        chooser = "EBIC" if settings.criterion == "ebic" else "held-out paths"
        self.adjust("automatic", disabled=settings.kappa is None, label=f"Let {chooser} choose κ")
        self.adjust("gamma", disabled=settings.criterion != "ebic")
        self.adjust("undo", disabled=not settings.edits)
        if settings.kappa_low < settings.kappa_high:
            self.adjust("kappa", start=settings.kappa_low, end=settings.kappa_high)
