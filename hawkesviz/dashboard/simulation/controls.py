"""The simulation's sidebar."""

from typing import Any

import panel as pn

from hawkesviz.dashboard.components import Choice, choice, control, folded
from hawkesviz.dashboard.simulation.settings import SimulationSettings
from hawkesviz.dashboard.upload import Upload

SIDEBAR = {
    "": "scenario shown_class n_components n_paths decay resample "
    "kappa automatic gamma estimator stimulus gain_sd",
    "Fitting": "fitting fit_decay kappa_low kappa_high n_kappas curve_steps",
    "Simulating": "end_time strength seed",
    "Your own network": "edge_weight undo upload n_classes baseline",
}
LINEAR = ("gamma", "stimulus", "gain_sd", "strength", "seed", "n_kappas", "edge_weight", "n_classes")


class Controls(dict[str, Any]):
    """Widgets by the name of their setting."""

    def __init__(self, settings: SimulationSettings) -> None:
        self.settings = settings
        for name in " ".join(SIDEBAR.values()).split():
            if name == "upload":
                self[name] = Upload(
                    label="Matrices", hint="CSV or xlsx: one matrix a class, under each other"
                )
            elif name in ("scenario", "estimator", "fitting"):
                self[name] = choice(settings.param[name])
            elif name == "shown_class":
                self[name] = choice(settings.param[name], options={"1": 1})
            else:
                self[name] = control(settings.param[name], log=name not in LINEAR)

    def sidebar(self) -> list[pn.viewable.Viewable]:
        groups = {title: [self[name] for name in names.split()] for title, names in SIDEBAR.items()}
        return [*groups.pop(""), *(folded(title, *widgets) for title, widgets in groups.items())]

    def follow(self) -> None:
        """Enable what applies to the present settings."""
        settings = self.settings
        classes: Choice = self["shown_class"]
        classes.options = [(str(number), number) for number in range(1, settings.classes + 1)]
        self["fit_decay"].disabled = settings.fitting != "set"
        self["n_classes"].disabled = self["baseline"].disabled = settings.scenario != "custom"
        self["automatic"].disabled = settings.kappa is None
        self["undo"].disabled = not settings.edits
        if settings.kappa_low < settings.kappa_high:
            self["kappa"].param.update(start=settings.kappa_low, end=settings.kappa_high)
