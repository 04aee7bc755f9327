"""The simulation's sidebar."""

from typing import Any

import panel as pn

from hawkesviz.dashboard.components import choice, control, folded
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
    """Widgets by the name of their setting. Each is made when it is asked for, as a lesson needs few."""

    def __init__(self, settings: SimulationSettings) -> None:
        self.settings = settings

    def __missing__(self, name: str) -> Any:
        if name not in " ".join(SIDEBAR.values()).split():
            raise KeyError(name)
        if name == "upload":
            self[name] = Upload(label="Matrices", hint="CSV or xlsx: one matrix a class, under each other")
        elif name in ("scenario", "estimator", "fitting"):
            self[name] = choice(self.settings.param[name])
        elif name == "shown_class":
            self[name] = choice(self.settings.param[name], options={"1": 1})
        else:
            self[name] = control(self.settings.param[name], log=name not in LINEAR)
        return self[name]

    def sidebar(self) -> list[pn.viewable.Viewable]:
        groups = {title: [self[name] for name in names.split()] for title, names in SIDEBAR.items()}
        return [*groups.pop(""), *(folded(title, *widgets) for title, widgets in groups.items())]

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
        self.adjust("automatic", disabled=settings.kappa is None)
        self.adjust("undo", disabled=not settings.edits)
        if settings.kappa_low < settings.kappa_high:
            self.adjust("kappa", start=settings.kappa_low, end=settings.kappa_high)
