"""The simulation's controls. Links hold only what differs from these defaults, so they must not change."""

from typing import Any

import param

from hawkesviz.dashboard.tab import Settings

MAX_CLASSES = 8
MAX_COMPONENTS = 200
MAX_EVENTS = 10_000_000  # expected, training and test paths together
MAX_WEIGHT = 10
MAX_SEED = 9_999


class Edits(param.List):
    """Entries [class, target, source, weight], with classes from 1 and components from 0."""

    def _validate_value(self, edits: Any, allow_none: bool) -> None:
        super()._validate_value(edits, allow_none)
        for edit in edits:
            whole = isinstance(edit, list | tuple) and [type(part) for part in edit[:-1]] == [int] * 3
            if not (whole and edit[0] >= 1 and min(edit[1:3]) >= 0 and abs(edit[3]) <= MAX_WEIGHT):
                raise ValueError(
                    f"An edit is [class, target, source, weight within ±{MAX_WEIGHT}], not {edit}."
                )


def _whole(default: int, low: int, high: int, label: str, tip: str) -> param.Integer:
    return param.Integer(default, bounds=(low, high), label=label, doc=tip)


def _real(default: Any, low: float, high: float, step: float, label: str, tip: str) -> param.Number:
    return param.Number(default, bounds=(low, high), step=step, label=label, doc=tip)


class SimulationSettings(Settings):
    scenario = param.Selector(
        objects={"1": 1, "2": 2, "Own": "custom"},
        label="Scenario",
        doc="1: blocks that move between classes. 2: random edges whose weights move. Own: click or upload.",
    )
    n_components = _whole(25, 2, MAX_COMPONENTS, "Components M", "The network has M² possible edges.")
    n_paths = _whole(600, 30, 5_000, "Paths n", "Recordings to learn from, of all classes together.")
    decay = _real(3.0, 0.2, 30, 0.01, "Decay β", "An event's effect fades over a time of about 1/β.")
    end_time = _real(5.0, 0.5, 50, 0.1, "Window T", "The length of each path.")
    strength = _real(1.0, 0, 1.5, 0.01, "Edge strength", "Multiplies every true edge, and so the radius ρ.")
    stimulus = _real(
        0.0, 0, 0.9, 0.05, "Shared stimulus", "The share of unprompted events in one common burst."
    )
    gain_sd = _real(0.0, 0, 1, 0.05, "Uneven gain σ", "How much busier some paths are than others.")
    seed = _whole(0, 0, MAX_SEED, "Seed", "The same seed gives the same training paths.")
    resample = param.Event(label="Resample")

    kernel = param.Selector(
        objects={
            "Exponential": "exponential",
            "Delayed": "delayed",
            "Two scales": "two_scales",
            "Power law": "power_law",
        },
        label="Kernel",
        doc="How an event's effect unfolds. Under each, half of it has passed after 0.69/β.",
    )
    inhibition = _real(0.0, 0, 1, 0.05, "Inhibitory share", "The share of the edges that prevent events.")
    drift = _real(
        0.0, 0, 0.9, 0.05, "Shared drift", "The share of the baseline that a hidden source makes wander."
    )
    drift_time = _real(2.0, 0.05, 20, 0.01, "Drift's time scale", "About how long a rise of the drift lasts.")

    fitting = param.Selector(
        objects={"True": "true", "Set": "set", "Fitted": "estimated"},
        label="β to fit",
        doc="Give the estimators the true decay or one that you set, or let them estimate it.",
    )
    fit_decay = _real(3.0, 0.05, 100, 0.01, "Assumed decay β", "The decay that the estimators are told.")
    kappa = _real(
        None, 1e-5, 1, 1e-6, "Penalty κ / κmax", "Larger keeps fewer edges. It applies to every class."
    )
    automatic = param.Event(label="Let EBIC choose κ")
    criterion = param.Selector(
        objects={"EBIC": "ebic", "Held-out": "cv"},
        label="Choose κ by",
        doc="The paper's EBIC, or the likelihood of held-out paths in five folds.",
    )
    ridge = _real(0.0, 0, 10, 0.1, "Ridge term", "The penalty is κ Σ (A + ridge × A²); 0 is the paper's.")
    gamma = _real(1.0, 0, 3, 0.05, "EBIC's γ", "The extra price of an edge picked among many; 0 gives BIC.")
    kappa_low = _real(1e-3, 1e-5, 0.3, 1e-6, "Grid's low end", "The smallest κ / κmax that is tried.")
    kappa_high = _real(1.0, 0.01, 1, 1e-3, "Grid's high end", "The largest κ / κmax; at 1 no edge is left.")
    n_kappas = _whole(40, 2, 200, "Grid points", "How many values of κ are tried.")
    curve_steps = _whole(
        100, 10, 1_000, "Refit steps drawn", "How far the refit's curve goes; the paper: 1,000."
    )

    shown_class = _whole(1, 1, MAX_CLASSES, "Class", "The class whose network and path are drawn.")
    estimator = param.Selector(
        objects={"Lasso": "lasso", "Recommended": "recommended"},
        label="Show",
        doc="The paper's Lasso, or the estimator that pools classes and models the background.",
    )

    edits: Any = Edits([], doc="Entries of the true matrices that differ from the scenario's.")
    edge_weight = _real(
        0.3, -1, 1, 0.05, "New edge's weight", "Click the true network to add an edge. Below 0, it inhibits."
    )
    undo = param.Event(label="Undo all edits")
    n_classes = _whole(2, 2, MAX_CLASSES, "Classes K", "The number of classes in your own scenario.")
    baseline = _real(0.5, 0.01, 10, 0.01, "Baseline μ", "The rate of unprompted events in your own scenario.")

    @property
    def classes(self) -> int:
        return self.n_classes if self.scenario == "custom" else 3

    @param.depends("resample", watch=True)
    def _next_seed(self) -> None:
        self.seed = (self.seed + 1) % (MAX_SEED + 1)

    @param.depends("automatic", watch=True)
    def _free_kappa(self) -> None:
        self.kappa = None

    @param.depends("undo", watch=True)
    def _drop_edits(self) -> None:
        self.edits = []
