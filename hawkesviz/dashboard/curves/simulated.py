"""The Curves tab on simulated data, where the truth is known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import panel as pn

from hawkesviz import work
from hawkesviz.dashboard.cache import cached
from hawkesviz.dashboard.components import Card, control, folded, grid
from hawkesviz.dashboard.runner import Runner, Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.functional.models import CurveModel, curve_model
from hawkesviz.functional.reading import kernel_table
from hawkesviz.functional.regression import FunctionalRegression
from hawkesviz.plots import theme
from hawkesviz.plots.curves import PAPER, SAMPLES, SHRINKAGE, Dimensions, Kernels, Lines, Samples
from hawkesviz.tables import write_table

SIZES = (25, 50, 100, 200, 400, 800, 1600)
HEIGHT = 250
FITTING, REPEATING = "Fitting", "Repeating at each n"
TIPS = {
    "curves": "Each input curve X and its output Y share a colour. Y(t) = ∫ K(s, t) X(s) ds + noise.",
    "truth": "How much the input at s adds to the output at t. All three kernels share this colour scale.",
    "paper": "Least squares on the input's first m₁ principal components. MSPE is the mean squared error of "
    "predicting a new curve's noiseless output.",
    "shrinkage": "The default: every component is kept, and shrunk by as much as the data call for.",
    "criterion": "The contrast is the error on the sample, which always falls with m₁. The rule adds a "
    "penalty and takes the lowest sum. The oracle is the best m₁, which only the truth can tell.",
    "risk": "The true error of each m₁ on this sample. On the left too few components miss the signal "
    "(bias); on the right too many fit the noise (variance).",
    "rate": "Mean error over 8 samples of each size. The paper's minimax rate, n^(−α/(α+1)), applies to "
    "model 3. Models 1 and 2 have 8 components, so their error ends up falling as 1/n. Only slopes count.",
}
CODE = """import hawkesviz as hz

model = hz.curve_model({s.model}, noise={s.noise})
X, Y = model.simulate({s.n_curves}, seed={s.seed})
paper = hz.FunctionalRegression("penalised", m1={s.m1}, m2={m2}, kappa={s.kappa}, noise_variance={variance})
shrinkage = hz.FunctionalRegression()
for regression in paper, shrinkage:
    regression.fit(X, Y)
    print(f"{{regression.method}}: MSPE {{model.prediction_error(regression):.3g}}")
    print("  against n:", model.learning_curve(regression, {sizes}, seed={s.seed}))
print("m1 =", paper.m1_, "and the oracle's is", model.dimension_errors(paper).argmin() + 1)
"""


@dataclass(frozen=True)
class Rule:
    """The settings of the paper's rule."""

    m1: int | None
    m2: int | None
    kappa: float
    known_noise: bool

    def regression(self, model: CurveModel) -> FunctionalRegression:
        variance = model.noise_variance if self.known_noise else None
        return FunctionalRegression(
            "penalised", m1=self.m1, m2=self.m2, kappa=self.kappa, noise_variance=variance
        )


@dataclass(frozen=True)
class Fits:
    model: CurveModel
    samples: tuple[np.ndarray, np.ndarray]
    paper: FunctionalRegression
    shrinkage: FunctionalRegression
    errors: np.ndarray  # of the paper's estimator at each m₁
    shrinkage_error: float


@cached
@work.serial_blas()
def fits(number: int, noise: float, seed: int, n_curves: int, rule: Rule) -> Fits:
    model = curve_model(number, noise)
    X, Y = model.simulate(n_curves, seed)
    paper, shrinkage = rule.regression(model).fit(X, Y), FunctionalRegression().fit(X, Y)
    errors = model.dimension_errors(paper), model.prediction_error(shrinkage)
    return Fits(model, (X[:SAMPLES].copy(), Y[:SAMPLES].copy()), paper, shrinkage, *errors)


@cached
def learning_curve(number: int, noise: float, seed: int, rule: Rule | None) -> np.ndarray:
    model = curve_model(number, noise)
    return model.learning_curve(rule.regression(model) if rule else FunctionalRegression(), SIZES, seed=seed)


class SimulatedCurves:
    def __init__(self, settings: Any, runner: Runner) -> None:
        self.settings, self.runner = settings, runner
        self.samples = Samples("sample curves", height=HEIGHT // 2 + 9)
        self.kernels = Kernels("truth", "paper", "shrinkage", name="kernels", height=HEIGHT)
        self.dimensions = dimensions = Dimensions(height=HEIGHT)
        styles = {
            "paper's rule": (PAPER, "solid"),
            "shrinkage": (SHRINKAGE, "dashed"),
            "rate": (theme.TRUTH, "dotted"),
        }
        logs = {"x_axis_type": "log", "y_axis_type": "log"}
        self.rate = Lines("error against n", ("curves n", "MSPE"), styles, height=HEIGHT, **logs)
        self.rate.figure.xaxis.ticker = list(SIZES[::2])
        bodies = {
            "curves": (pn.Column(*self.samples.figures, sizing_mode="stretch_width"), "Sample curves"),
            "truth": (self.kernels.figures["truth"], "True kernel"),
            "paper": (self.kernels.figures["paper"], "Paper's rule"),
            "shrinkage": (self.kernels.figures["shrinkage"], "Shrinkage"),
            "criterion": (dimensions.criterion.figure, "Choosing m₁"),
            "risk": (dimensions.risk.figure, "Bias and variance"),
            "rate": (self.rate.figure, "Error against n"),
        }
        self.cards = {name: Card(*body, tip=TIPS[name]) for name, body in bodies.items()}
        self.cards["criterion"].key, self.cards["risk"].key = dimensions.criterion.key, dimensions.risk.key
        cards = list(self.cards.values())
        rows = grid(*cards[:4], min_width=180), grid(*cards[4:], min_width=240)
        self.layout = pn.Column(*rows, sizing_mode="stretch_width", styles={"gap": "10px"})
        self.controls = self._controls()
        fields = ["model", "n_curves", "noise", "m1", "m2", "kappa", "known_noise", "seed"]
        settings.param.watch(self.refresh, fields)

    @property
    def fits(self) -> Fits | None:
        return self.runner.result(FITTING)

    def _controls(self) -> dict[str, Any]:
        named = self.settings.param
        self.m1, self.automatic = control(named.m1), control(named.automatic)
        return {
            "model": control(named.model),
            "n_curves": control(named.n_curves, log=True),
            "noise": control(named.noise, log=True),
            "kappa": control(named.kappa),
            "m1": self.m1,
            "automatic": self.automatic,
            "resample": control(named.resample),
            "advanced": folded(
                "Advanced", control(named.known_noise), control(named.m2), control(named.seed)
            ),
        }

    def _rule(self) -> Rule:
        settings = self.settings
        whole = settings.m2 == settings.param.m2.bounds[1]
        return Rule(settings.m1, None if whole else settings.m2, settings.kappa, settings.known_noise)

    def refresh(self, *_: Any) -> None:
        settings = self.settings
        if settings.data != "simulated":
            return
        data, rule = (settings.model, settings.noise, settings.seed), self._rule()
        *cards, rate = self.cards.values()

        def curves() -> tuple[CurveModel, np.ndarray, np.ndarray]:
            return curve_model(data[0]), learning_curve(*data, rule), learning_curve(*data, None)

        self.runner.start(
            Stage(FITTING, partial(fits, *data, settings.n_curves, rule), partial(self._draw, rule), cards),
            Stage(REPEATING, curves, self._draw_rate, [rate], Urgency.SECOND, (data, rule)),
        )

    def _draw(self, rule: Rule, fits: Fits) -> None:
        model, paper, cards = fits.model, fits.paper, self.cards
        self.samples.show(model.grid, fits.samples[0], model.grid, fits.samples[1])
        kernels = {"truth": model.kernel, "paper": paper.kernel_, "shrinkage": fits.shrinkage.kernel_}
        self.kernels.show(model.grid, model.grid, np.abs(model.kernel).max(), **kernels)
        self.dimensions.show(paper.contrast_, paper.penalty_, fits.errors, paper.m1_, fits.shrinkage_error)
        variance = "σ²" if rule.known_noise else "contrast"
        whose = "your" if rule.m1 else "chosen"
        notes = {
            "curves": f"noise σ² = {model.noise_variance:.3g}",
            "truth": "K(s, t)",
            "paper": f"m₁ = {paper.m1_}, MSPE {fits.errors[paper.m1_ - 1]:.3g}",
            "shrinkage": f"MSPE {fits.shrinkage_error:.3g}",
            "criterion": f"penalty = {rule.kappa:g} × {variance} × m₁ / n",
            "risk": f"● {whose} m₁ = {paper.m1_}, ◇ oracle m₁ = {fits.errors.argmin() + 1}",
        }
        for name, note in notes.items():
            cards[name].note = note
        for name in kernels:
            cards[name].key = self.kernels.key()
        self.automatic.disabled = rule.m1 is None
        self.m1.param.update(automatic=paper.m1_, end=len(paper.eigenvalues_))
        if rule.m1 and rule.m1 != paper.m1_:  # The sample has fewer components than were asked for.
            self.settings.m1 = paper.m1_

    def _draw_rate(self, curves: tuple[CurveModel, np.ndarray, np.ndarray]) -> None:
        model, *errors = curves
        exponent, minimax = model.rate, model.smoothness is not None
        self.rate.show(SIZES, *errors, errors[1][-1] / 2 * (np.array(SIZES) / SIZES[-1]) ** -exponent)
        note = f"minimax rate: slope −{exponent:.2f}" if minimax else "finitely many components: slope −1"
        self.cards["rate"].param.update(note=note, key=self.rate.key)

    def code(self) -> str:
        variance = "model.noise_variance" if self.settings.known_noise else None
        return CODE.format(s=self.settings, m2=self._rule().m2, variance=variance, sizes=list(SIZES))

    def results(self) -> dict[str, Any]:
        if (fits := self.fits) is None:
            return {}
        X, Y = fits.model.simulate(self.settings.n_curves, self.settings.seed)
        found = {"truth": fits.model, "X": X, "Y": Y, "paper": fits.paper, "shrinkage": fits.shrinkage}
        if curves := self.runner.result(REPEATING):
            found["error_against_n"] = _against_n(curves)
        return found

    def downloads(self) -> dict[str, Callable[[], Any]]:
        if (fits := self.fits) is None:
            return {}
        sample = partial(fits.model.simulate, self.settings.n_curves, self.settings.seed)
        files: dict[str, Callable[[], Any]] = {
            "inputs.csv": lambda: write_table(pd.DataFrame(sample()[0], columns=fits.model.grid)),
            "outputs.csv": lambda: write_table(pd.DataFrame(sample()[1], columns=fits.model.grid)),
            "kernel_paper.csv": lambda: write_table(kernel_table(fits.paper)),
            "kernel_shrinkage.csv": lambda: write_table(kernel_table(fits.shrinkage)),
        }
        if curves := self.runner.result(REPEATING):
            files["error_against_n.csv"] = partial(write_table, _against_n(curves))
        return files


def _against_n(curves: tuple[CurveModel, np.ndarray, np.ndarray]) -> pd.DataFrame:
    _, paper, shrinkage = curves
    return pd.DataFrame({"n": SIZES, "paper's rule": paper, "shrinkage": shrinkage})
