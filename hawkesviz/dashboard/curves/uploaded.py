"""The Curves tab on a visitor's own tables. Nothing here is cached beyond the visit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui

from hawkesviz.dashboard.components import Card, control, folded, grid
from hawkesviz.dashboard.runner import Runner, Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.dashboard.upload import File, Upload, waiting_for
from hawkesviz.functional.pairing import describe_grid, pair_curves
from hawkesviz.functional.reading import kernel_table, prediction_table, read_curves
from hawkesviz.functional.regression import FunctionalRegression
from hawkesviz.functional.validation import CurveValidation, cross_validate_curves
from hawkesviz.plots import theme
from hawkesviz.plots.curves import SAMPLES, Kernels, Lines, Predictions, Samples
from hawkesviz.tables import write_table

HEIGHT = 250
FITTING, VALIDATING, PREDICTING = "Fitting the curves", "Cross-validating", "Predicting"
GUIDE = """### Predict curves from curves

Give two tables (CSV, TSV, xlsx or Parquet): the **inputs** X and the **outputs** Y. Each has a row for each
curve, under a header that says where it was measured. The two grids may differ, and may be uneven.

| day | 0 | 0.5 | 2 | 6 |
| --- | --- | --- | --- | --- |
| Monday | 3.1 | 3.4 | 2.9 | 4.0 |
| Tuesday | 2.7 | 3.0 | 3.3 | 3.8 |

The column of names is optional. If both tables have one, curves are paired by name; otherwise by row.
For a pair of files to try, open **Simulated** and download inputs.csv and outputs.csv.
"""
TABLE = ":host table :is(td, th) { padding: 2px 14px; border: 1px solid #8886; }"
TIPS = {
    "curves": "The first few inputs and their outputs, each pair in one colour.",
    "kernel": "How much the input at s adds to the output at t: Y(t) = a(t) + ∫ K(s, t) X(s) ds + noise.",
    "validation": "The squared error on curves held out of the fit, in up to 10 shuffled folds. The mean "
    "curve ignores the input, so the input helps only where the regression is below it.",
    "predictions": "Download predictions for all the curves from the Download menu.",
}
CODE = """import hawkesviz as hz

X, Y = {reads[0]}, {reads[1]}
regression = hz.FunctionalRegression({method!r}).fit(X, Y)
scores = hz.cross_validate_curves(regression, X, Y)
print(f"Cross-validated error {{scores.error:.4g}}, and {{scores.mean_curve_error:.4g}} for the mean curve")
"""


@dataclass(frozen=True)
class Fit:
    X: pd.DataFrame
    Y: pd.DataFrame
    regression: FunctionalRegression


class UploadedCurves:
    def __init__(self, settings: Any, runner: Runner) -> None:
        self.settings, self.runner = settings, runner
        self.uploads = [
            Upload(label="Inputs X", hint="one row for each curve"),
            Upload(label="Outputs Y", hint="one row for each curve"),
            Upload(label="New inputs", hint="optional: to predict from"),
        ]
        options = {"size": "small", "sizing_mode": "stretch_width", "margin": (6, 0)}
        marks = {"From the file": "", "Point": ".", "Comma": ","}
        self.options = {
            "header": pmui.Select(
                label="Header", options={"From the file": "", "Yes": "yes", "No": "no"}, value="", **options
            ),
            "date_format": pmui.TextInput(label="Date format", placeholder="%d/%m/%Y", **options),
            "decimal": pmui.Select(label="Decimal mark", options=marks, value="", **options),
            "encoding": pmui.TextInput(label="Encoding", placeholder="utf-8", **options),
            "sheet": pmui.TextInput(label="Sheet", placeholder="the first", **options),
        }
        self.controls = {
            "files": pn.Column(*self.uploads, sizing_mode="stretch_width", margin=(0, 0, 8, 0)),
            "method": control(settings.param.method),
            "reading": folded("Reading the files", *self.options.values()),
        }
        self.samples = Samples("uploaded curves", height=HEIGHT // 2 + 9)
        self.kernel = Kernels("kernel", name="uploaded kernel", height=HEIGHT)
        styles = {"regression": (theme.ACCENT, "solid"), "mean curve": (theme.TRUTH, "dashed")}
        self.errors = Lines("held-out error", ("output t", "mean squared error"), styles, height=HEIGHT)
        self.errors.figure.y_range.start = 0
        self.predictions = Predictions(height=HEIGHT)
        bodies = {
            "curves": (pn.Column(*self.samples.figures, sizing_mode="stretch_width"), "Your curves"),
            "kernel": (self.kernel.figures["kernel"], "Estimated kernel"),
            "validation": (self.errors.figure, "Cross-validated error"),
            "predictions": (self.predictions.figure, "Predictions"),
        }
        self.cards = {name: Card(*body, tip=TIPS[name]) for name, body in bodies.items()}
        self.cards["validation"].key = self.errors.key
        self.guide = pn.pane.Markdown(
            GUIDE, max_width=720, styles={"font-size": "1.05em"}, stylesheets=[TABLE]
        )
        self.figures = pn.Column(grid(*self.cards.values(), most=2), sizing_mode="stretch_width")
        self.layout = pn.Column(self.guide, self.figures, sizing_mode="stretch_width")
        settings.param.watch(self.refresh, "method")
        for widget in *self.uploads, *self.options.values():
            widget.param.watch(self.refresh, ["value", "arriving"] if widget in self.uploads else "value")

    @property
    def fit(self) -> Fit | None:
        return self.runner.result(FITTING)

    def _reading(self) -> dict[str, Any]:
        given = {name: widget.value.strip() for name, widget in self.options.items() if widget.value.strip()}
        if "header" in given:
            given["header"] = given["header"] == "yes"
        return given

    def refresh(self, *_: Any) -> None:
        if self.settings.data != "uploaded":
            return
        inputs, outputs, new = (upload.value for upload in self.uploads)
        # The old results go at once, so that a file with a fault never leaves another's on the page.
        self.guide.visible, self.figures.visible = not (inputs and outputs), False
        read, method, fits = partial(_read, self._reading()), self.settings.method, []
        if arriving := [upload.arriving for upload in self.uploads if upload.arriving]:
            self.runner.drop(waiting_for(arriving[0]))
            return
        if not (inputs and outputs):
            given = inputs or outputs
            self.runner.start(*([Stage("Reading", partial(read, given), lambda _: None)] if given else []))
            return

        def fit() -> Fit:
            X, Y = pair_curves(read(inputs), read(outputs))
            fits.append(Fit(X, Y, FunctionalRegression(method).fit(X, Y)))
            return fits[0]

        def validate() -> CurveValidation:
            return cross_validate_curves(fits[0].regression, fits[0].X, fits[0].Y)

        def predict() -> pd.DataFrame:
            return prediction_table(fits[0].regression, read(new))

        stages = [
            Stage(FITTING, fit, self._draw_fit),
            Stage(VALIDATING, validate, self._draw_validation, urgency=Urgency.SECOND),
            Stage(PREDICTING, predict, self._draw_new, urgency=Urgency.SECOND),
        ]
        self.runner.start(*stages[: 3 if new else 2])

    def _draw_fit(self, fit: Fit) -> None:
        regression = fit.regression
        s, t = regression.x_grid_, regression.y_grid_
        self.samples.show(s, fit.X.to_numpy(), t, fit.Y.to_numpy())
        self.kernel.show(s, t, kernel=regression.kernel_)
        named = fit.X.index.name and fit.Y.index.name
        facts = f"{len(fit.X):,} pairs, by {'name' if named else 'row'}. "
        facts += f"X: {describe_grid(s)}. Y: {describe_grid(t)}."
        self.cards["curves"].note = " ".join([facts, *fit.X.attrs["notes"], *fit.Y.attrs["notes"]])
        note = (
            "K(s, t), by shrinkage"
            if regression.method == "shrinkage"
            else f"K(s, t), with m₁ = {regression.m1_}"
        )
        self.cards["kernel"].param.update(note=note, key=self.kernel.key())
        self.cards["validation"].visible = self.cards["predictions"].visible = False
        self.figures.visible = True

    def _draw_validation(self, scores: CurveValidation) -> None:
        assert self.fit
        Y, t = self.fit.Y, self.fit.regression.y_grid_
        self.errors.show(t, *scores.pointwise)
        clear = scores.mean_curve_error - scores.error > 2 * scores.gain_se
        verdict = "the inputs help" if clear else "no clear gain from the inputs"
        note = f"{scores.error:.4g}, against {scores.mean_curve_error:.4g} for the mean curve: {verdict}."
        self.cards["validation"].param.update(note=note, visible=True)
        self.predictions.show(t, scores.predictions[:3], Y.to_numpy()[:3])
        note = "The first 3 outputs, each predicted by a fit that did not see it."
        self.cards["predictions"].param.update(note=note, key=list(Predictions.key), visible=True)

    def _draw_new(self, table: pd.DataFrame) -> None:
        assert self.fit
        t = self.fit.regression.y_grid_
        self.predictions.show(t, table.iloc[:SAMPLES, -len(t) :].to_numpy(np.float64))
        note = f"For {min(len(table), SAMPLES)} of the {len(table):,} new inputs; predictions.csv has all."
        self.cards["predictions"].param.update(note=note, key=[])

    def code(self) -> str:
        if self.fit is None:
            raise ValueError("Give the inputs and the outputs first.")
        options = "".join(f", {name}={value!r}" for name, value in self._reading().items())
        reads = [f"hz.read_curves({upload.value.name!r}{options})" for upload in self.uploads if upload.value]
        predict = [f"print(regression.predict({read}))\n" for read in reads[2:]]
        return "".join([CODE.format(reads=reads, method=self.settings.method), *predict])

    def results(self) -> dict[str, Any]:
        if (fit := self.fit) is None:
            return {}
        later = {"validation": self.runner.result(VALIDATING), "predictions": self.runner.result(PREDICTING)}
        found = {"X": fit.X, "Y": fit.Y, "regression": fit.regression}
        return found | {name: result for name, result in later.items() if result is not None}

    def downloads(self) -> dict[str, Callable[[], Any]]:
        if (fit := self.fit) is None:
            return {}
        found, tables = self.results(), {"kernel.csv": kernel_table(fit.regression)}
        if "validation" in found:
            held_out = pd.DataFrame(found["validation"].predictions, fit.Y.index, fit.regression.y_grid_)
            tables["held_out_predictions.csv"] = held_out.reset_index(drop=fit.Y.index.name is None)
        if "predictions" in found:
            tables["predictions.csv"] = found["predictions"]
        return {name: partial(write_table, table) for name, table in tables.items()}


def _read(options: dict[str, Any], file: File) -> pd.DataFrame:
    return read_curves(file.data, name=file.name, **options)
