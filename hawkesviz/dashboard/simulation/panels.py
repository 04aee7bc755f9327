"""The simulation's cards: each one's figure, words and live numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import panel as pn
import panel_material_ui as pmui

import hawkesviz as hz
from hawkesviz.dashboard.components import Card, asset
from hawkesviz.dashboard.simulation.experiment import N_TEST, ErrorRate, Experiment, Story
from hawkesviz.plots import theme
from hawkesviz.plots.raster import PLAY, Raster
from hawkesviz.plots.simulation import Criterion, Descent, EdgeKernels, ErrorBars, Recovery
from hawkesviz.wording import count

if TYPE_CHECKING:
    from hawkesviz.estimators.classifiers import LearningCurve
    from hawkesviz.model.kernels import Terms

TIPS = {
    "true": "A cell is the mean number of events that one event of the source sets off in the target; "
    "an orange one inhibits. Activity settles if the spectral radius ρ of the positive weights is below 1. "
    "Click a cell to add or remove its edge.",
    "recovered": "What the estimator makes of the training paths, on the same colour scale. The Lasso "
    "minimises a least-squares contrast plus κ Σ|A|. Click a cell to check that edge against the data.",
    "edges": "The Hamming distance is the share of cells that are false or missed. The ℓ2 distance is "
    "√Σ(true − recovered)².",
    "kernels": "How much one event of the source raises the target's intensity, against the time since it. "
    "The Lasso can only scale one exponential; the recommended model learns the shape, unless it is told β. "
    "Click a cell of the recovered network to see its edge here.",
    "totals": "The area under the kernel up to each lag, which ends at the edge's weight. Lags are on a "
    "logarithmic scale, so a delay is one steep rise, two time scales are two steps, and a power law is a "
    "long slope.",
    "ebic": "EBIC = −2 log-likelihood + edges × log n + 2γ log C(M², edges), drawn above each class's own "
    "minimum, on a scale that is logarithmic beyond 10. Click a κ to use it instead. Under Fitting, "
    "held-out paths can choose κ: the curve is then their loss, −2 log-likelihood.",
    "errors": "Paths given the wrong class, with 95% intervals. Bayes knows the truth. OES knows the true "
    "weights, but only on the Lasso's edges. PI plugs in the Lasso. ERMLR refits it to classify. Recommended "
    "pools the classes and models the background.",
    "refit": "ERMLR starts from PI and descends the L2 risk on the training paths. That risk keeps falling, "
    "but the test error need not, so the number of steps is chosen on held-out paths.",
    "path": "Each row is a component, and its curve the intensity λ(t) = μ + Σ A β exp(−β (t − s)) over "
    "earlier events s. The estimators see only the dots, never who triggered whom.",
}
TITLES = {
    "true": "True network",
    "recovered": "Recovered network",
    "edges": "Right and wrong edges",
    "kernels": "True and recovered kernel",
    "totals": "Effect so far",
    "ebic": "EBIC chooses κ",
    "errors": "Classification error",
    "refit": "ERMLR's refit",
    "path": "One path",
}
NETWORKS = ("true", "recovered", "edges")
KERNELS = ("kernels", "totals")
OPENING = [name for name in TITLES if name not in KERNELS]  # the paper's view
KEYS = {"refit": Descent.key, "path": Raster.key}
SMALL = {
    "size": "small",
    "variant": "outlined",
    "margin": 0,
    "sx": {"paddingBlock": 0, "whiteSpace": "nowrap"},
}
FILL = {"sizing_mode": "stretch_both", "height": None}


class Panels(dict[str, Card]):
    """Cards by the names that lessons use. Figures are costly, so only those of `names` are made."""

    def __init__(self, names: Sequence[str]) -> None:
        self.ask: Any = None
        self._rates: dict[str, ErrorRate] = {}
        self.add(names)

    def add(self, names: Sequence[str]) -> None:
        figures: dict[str, Any] = {}
        actions = {}
        if set(NETWORKS) & set(names):
            self.recovery = Recovery(hidden=[name for name in NETWORKS if name not in names], **FILL)
            figures |= self.recovery.figures
        if set(KERNELS) & set(names):
            self.shapes = EdgeKernels(**FILL)
            figures |= {"kernels": self.shapes.kernels.figure, "totals": self.shapes.totals.figure}
        if "ebic" in names:
            self.criterion = Criterion(**FILL)
            figures["ebic"] = self.criterion.figure
        if "errors" in names:
            self.bars = ErrorBars(**FILL)
            self.ask = actions["errors"] = pmui.Button(label="Add Recommended", visible=False, **SMALL)
            figures["errors"] = self.bars.figure
        if "refit" in names:
            self.descent = Descent(**FILL)
            figures["refit"] = self.descent.figure
        if "path" in names:
            self.raster = Raster(**FILL)
            actions["path"] = pmui.Button(label="Play", **SMALL)
            actions["path"].js_on_click(args={"range": self.raster.figure.x_range}, code=PLAY)
            figures["path"] = self.raster.figure
        for name in names:
            shape = "square" if name in NETWORKS else "wide" if name == "path" else "chart"
            self[name] = Card(
                pn.pane.Bokeh(figures[name], margin=0, sizing_mode="stretch_both"),
                TITLES[name],
                tip=TIPS[name],
                key=list(KEYS.get(name, ())),
                action=actions.get(name),
                css_classes=[shape],
                stylesheets=[asset("simulation.css")],
            )

    def _write(self, name: str, **words: Any) -> None:
        if name in self:
            self[name].param.update(**words)

    def show_networks(self, e: Experiment, model: Any = None, remarks: Sequence[str] = ()) -> None:
        """Without a fitted `model`, only the truth."""
        if self.keys().isdisjoint(NETWORKS):
            return
        true, radius = e.true_matrices()[e.label], e.radii()[e.label]
        self.recovery.compare([str(index) for index in range(len(true))], true, model and model.adjacency)
        warnings = ["unstable" if radius >= 1 else "", _unstable_others(e)]
        state = " · ".join(filter(None, warnings)) or "click to edit"
        self._write(
            "true",
            title=f"True network, class {e.shown_class}",
            note=f"{_edges(true)} · radius ρ = {radius:.2f} · {state}",
            key=self.recovery.key(),
        )
        found = distances = "Not fitted yet"
        if model is not None:
            assumed = "" if e.fitting == "true" or model.decay is None else f" · β = {model.decay:.3g}"
            found = " · ".join([_edges(model.adjacency) + assumed, *(remarks or ["click a cell to check"])])
            hamming, l2 = (far(true, model.adjacency) for far in (hz.hamming_distance, hz.l2_distance))
            distances = f"Hamming {hamming:.3f} · ℓ2 distance {l2:.2f}"
        title = "Recovered: " + ("the paper's Lasso" if e.estimator == "lasso" else "recommended")
        self._write("recovered", title=title, note=found, key=self.recovery.key())
        self._write("edges", note=distances, key=self.recovery.tally)

    def show_kernels(self, e: Experiment, edges: dict[str, Terms], cell: tuple[int, int] | None) -> None:
        """Of the `cell`, which is (target, source), or else of the edge that is most worth a look."""
        target, source = cell or _telling_edge(edges, e.n_components)
        kernels = {name: terms.between(source, target) for name, terms in edges.items()}
        self.shapes.show(kernels, e.decay, e.end_time)
        key = [entry for entry in self.shapes.kernels.key if entry[-1] in kernels]
        delays = [f"{name} {terms.median_lag():.2g}" for name, terms in kernels.items() if len(terms)]
        weights = [f"{name} {terms.weights.sum():.2f}" for name, terms in kernels.items()]
        self._write(
            "kernels",
            title=f"Kernel of the edge {source} → {target}",
            note=f"Delay: {' · '.join(delays)}" if delays else "There is no such edge",
            key=key,
        )
        self._write("totals", note=f"Weight: {' · '.join(weights)}", key=key)

    def show_criterion(self, e: Experiment, lassos: list[hz.HawkesLasso] | None) -> None:
        """Without `lassos`, an empty figure."""
        if "ebic" not in self:
            return
        if lassos is None:
            self.criterion.clear()
            self["ebic"].param.update(title=TITLES["ebic"], note="Not fitted yet", key=[])
            return
        shown = lassos[e.label]
        if e.criterion == "cv":
            title, measure = "Held-out paths choose κ", "held-out loss above least"
            curves = [-2 * lasso.held_out_path_ for lasso in lassos]
        else:
            title, measure = TITLES["ebic"], Criterion.EBIC
            curves = [lasso.ebic_ for lasso in lassos]
        self.criterion.show(e.grid, curves, e.label, shown.index_, measure)
        how = "set by hand" if e.kappa is not None else "the minimum"
        if e.kappa is None and shown.at_grid_end_:
            how = "the grid's low end"
        key = [("●", theme.CLASSES[label], f"class {label + 1}") for label in range(len(lassos))]
        note = f"κ = {shown.kappa_:.3g} = {e.grid[shown.index_]:.2g} κmax, {how}"
        self["ebic"].param.update(title=f"{title}, class {e.shown_class}", note=note, key=key)

    def show_errors(self, rates: dict[str, ErrorRate], classes: int) -> None:
        self._rates = rates
        self.bars.show({name: (rate.error, rate.lower, rate.upper) for name, rate in rates.items()})
        self["errors"].note = f"{N_TEST:,} test paths · guessing errs {1 - 1 / classes:.0%}"
        if "Bayes" not in rates:
            self["errors"].note += " · under drift, the least possible error is not known"

    def add_error(self, name: str, rate: ErrorRate, classes: int) -> None:
        if "errors" in self and self._rates.get(name) != rate:
            self.show_errors(self._rates | {name: rate}, classes)

    def show_descent(self, curve: LearningCurve, taken: int) -> None:
        self.descent.show(curve.steps, curve.training_risk, curve.test_error, taken)
        self["refit"].note = f"Held-out paths chose {count(taken, 'step')}"

    def show_story(self, e: Experiment, story: Story) -> None:
        self.raster.show(story.path, story.parents, story.times, story.intensities)
        numbers = [
            f"{count(story.path.n_events, 'event')}, {(story.parents >= 0).sum():,} triggered",
            f"radius ρ = {story.radius:.2f}",
            f"highest intensity λ = {story.intensities.max():.1f}",
        ]
        if story.expected_events is not None:
            numbers.insert(1, f"{story.expected_events:,.0f} on an average path")
        if e.drift:
            numbers.append(f"row {e.n_components} is the hidden source, which the estimators do not see")
        if "true" not in self and (others := _unstable_others(e)):
            numbers.append(others)
        self["path"].param.update(title=f"One path of class {e.shown_class}", note=" · ".join(numbers))


def remarks(e: Experiment) -> list[str]:
    """What the recommended model says beside its edges. It waits for that model, if it is the one shown."""
    if e.estimator == "lasso":
        return []
    from hawkesviz.estimators.pooled.posterior import MAX_INHIBITED_EVENTS

    classifier, found = e.recommended()[0], []
    if (share := classifier.shared_share_[e.label]) >= 0.005:
        found.append(f"{share:.0%} shared activity")
    if doubtful := int(classifier.common_cause_[e.label].sum()):
        found.append(f"a common cause could explain {doubtful}")
    if e.inhibits and e.training().n_events > MAX_INHIBITED_EVENTS:
        found.append(f"inhibition is sought in up to {MAX_INHIBITED_EVENTS:,} events: use fewer paths")
    return found


def _telling_edge(edges: dict[str, Terms], size: int) -> tuple[int, int]:
    """The strongest true edge, an inhibitory one first. Where there is none, the strongest false one."""
    weights = next((terms for terms in edges.values() if len(terms)), edges["true"]).totals(size).round(9)
    target, source = divmod(int(weights.argmin() if weights.min() < 0 else weights.argmax()), size)
    return target, source


def _unstable_others(e: Experiment) -> str:
    """Classes that are not on view feed the fits and the errors too."""
    others = [str(label + 1) for label, radius in enumerate(e.radii()) if radius >= 1 and label != e.label]
    if len(others) > 1:
        return f"classes {', '.join(others)} are unstable"
    return f"class {others[0]} is unstable" if others else ""


def _edges(matrix: np.ndarray) -> str:
    edges = count(int(np.count_nonzero(matrix)), "edge")
    return f"{edges}, {(matrix < 0).sum():,} negative" if (matrix < 0).any() else edges
