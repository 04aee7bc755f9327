"""What the visitor chooses, and the controls for it."""

from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from hawkesviz.dashboard.components import Choice, control, folded
from hawkesviz.dashboard.simulation.settings import MAX_COMPONENTS, MAX_SEED
from hawkesviz.dashboard.tab import Settings
from hawkesviz.study import published
from hawkesviz.study.plan import METHODS, Study

SIZES = [5, 10, 25, 50, 100, MAX_COMPONENTS]
SEVERAL = ["scenarios", "n_components", "n_paths", "methods"]
PLAN = [*SEVERAL, "repeats", "n_test", "seed"]
VIEW = ["shown_scenario", "shown_components", "paper"]

# Buttons that wrap, so that every choice is in sight and one click away.
_BUTTONS = {
    "flexWrap": "wrap",
    "gap": "3px",
    "& .MuiToggleButton-root": {
        "flex": "1 1 auto",
        "width": "auto",
        "margin": "0 !important",
        "padding": "3px 6px",
        "border": "0 !important",
        "borderRadius": "6px !important",
        "fontSize": "clamp(14px, 1.02vw, 20px)",
        "letterSpacing": 0,
        "color": "inherit",
        "backgroundColor": "#8882",
    },
    "& .MuiToggleButton-root[aria-pressed=true]": {
        "color": "#fff !important",
        "backgroundColor": "#2470c8 !important",
    },
}


class StudySettings(Settings):
    scenarios = param.ListSelector(
        [1], objects=[1, 2], label="Scenarios", doc="1 has blocks on the diagonal, 2 has random edges."
    )
    n_components = param.ListSelector([10, 25], objects=SIZES, label="Components M", doc="Sizes of network.")
    n_paths = param.ListSelector(
        [100, 300, 1500],
        objects=[100, 200, 300, 500, 600, 1000, 1500, 3000, 5000],
        label="Training paths n",
        doc="Of all three classes together; for Lasso, of one class.",
    )
    methods = param.ListSelector(
        [*published.CLASSIFIERS, "Recommended"],
        objects=list(METHODS),
        label="Methods",
        doc="Classifiers share their data. Lasso is the paper's network estimator on one class alone.",
    )
    repeats = param.Integer(2, bounds=(1, 30), label="Repeats", doc="Each has new data. The paper has 30.")
    n_test = param.Integer(3000, bounds=(100, 5000), step=100, label="Test paths", doc="The paper has 3000.")
    seed = param.Integer(0, bounds=(0, MAX_SEED), label="Seed", doc="The same seed gives the same results.")
    shown_scenario = param.Selector(objects=[1, 2], label="Scenario shown", doc="The one that is drawn.")
    shown_components = param.Selector(
        default=25, objects=SIZES, label="M shown", doc="The one that is drawn."
    )
    paper = param.Boolean(True, label="Show the paper's values")
    as_paper = param.Event(label="Run the paper's Table 4")

    @param.depends("as_paper", watch=True)
    def _copy_paper(self) -> None:
        self.param.update(
            scenarios=list(published.SCENARIOS),
            n_components=list(published.SIZES),
            n_paths=list(published.N_PATHS),
            methods=list(published.CLASSIFIERS),
            repeats=Study.repeats,
            n_test=Study.n_test,
        )

    def study(self) -> Study:
        for name in SEVERAL:
            if not getattr(self, name):
                raise ValueError(f"Choose at least one under “{self.param[name].label}”.")
        return Study(**{name: getattr(self, name) for name in PLAN})

    def shown(self) -> tuple[int, int]:
        """The scenario and M to draw: of those in the study, the nearest to the ones asked for."""
        pairs = (self.scenarios, self.shown_scenario), (self.n_components, self.shown_components)
        number, size = (min(some or [one], key=lambda value: abs(value - one)) for some, one in pairs)
        return number, size


def controls(settings: StudySettings) -> dict[str, Any]:
    own = settings.param
    several = {name: _several(own[name]) for name in SEVERAL}
    return several | {
        "repeats": control(own.repeats),
        "shown_scenario": _shown(settings, "shown_scenario", "scenarios", 0),
        "shown_components": _shown(settings, "shown_components", "n_components", 1),
        "paper": control(own.paper),
        "as_paper": control(own.as_paper),
        "advanced": folded("Advanced", control(own.n_test), control(own.seed)),
    }


def _several(parameter: param.ListSelector) -> pn.Column:
    title = pn.pane.HTML(
        f'<span title="{parameter.doc}" style="cursor: help">{parameter.label}</span>',
        margin=(0, 0, 2, 0),
        stylesheets=[":host { font-size: inherit; }"],
    )
    buttons = pmui.CheckButtonGroup.from_param(
        parameter, label="", description="", sx=_BUTTONS, size="small", sizing_mode="stretch_width", margin=0
    )
    looks = {"sizing_mode": "stretch_width", "margin": (3, 0, 6, 0), "styles": {"font-size": "inherit"}}
    return pn.Column(title, buttons, **looks)


def _shown(settings: StudySettings, name: str, among: str, place: int) -> Choice:
    """A choice among the values that the study has."""
    parameter = settings.param[name]
    buttons = Choice(label=parameter.label, tip=parameter.doc, sizing_mode="stretch_width", margin=0)

    def follow(*_: Any) -> None:
        options = [(str(value), value) for value in sorted(getattr(settings, among))]
        buttons.param.update(options=options, value=settings.shown()[place], visible=len(options) > 1)

    def choose(event: Any) -> None:
        if event.new != settings.shown()[place]:
            setattr(settings, name, event.new)

    follow()
    settings.param.watch(follow, [name, among])
    buttons.param.watch(choose, "value")
    return buttons
