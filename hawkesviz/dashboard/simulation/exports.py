"""What a visitor takes away or brings along: Python code, tables, and their own matrices."""

from collections.abc import Callable, Collection
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz.dashboard.simulation.experiment import N_TEST, TEST_SEED, Experiment
from hawkesviz.dashboard.simulation.settings import MAX_CLASSES, MAX_COMPONENTS, MAX_WEIGHT
from hawkesviz.events.columns import read_names
from hawkesviz.tables import read_table, to_numbers, write_table

SCENARIO = "truth = hz.scenario({e.scenario}, {e.n_components}, decay={e.decay}{inhibition}{shape})"
MATRICES = """models = hz.scenario({e.scenario}, {e.n_components}{inhibition}).models
matrices = np.array([model.adjacency for model in models])
"""
NO_MATRICES = "matrices = np.zeros(({e.n_classes}, {e.n_components}, {e.n_components}))\n"
EDITED = """for label, target, source, weight in {edits}:
    matrices[label, target, source] = weight
truth = hz.custom_scenario({e.strength} * matrices, {baseline}, decay={e.decay}{shape})"""
HIDE = (
    "train, test = hz.without_hidden(train), hz.without_hidden(test)  # Nobody records the drift's source.\n"
)
ORACLES = """    "Bayes": hz.BayesClassifier(truth),
    "OES": hz.OESClassifier(truth).fit(train, lassos=lassos),
"""
CODE = """{imports}import hawkesviz as hz

{truth}
train = truth.simulate({e.n_paths}, end_time={e.end_time}, seed={e.seed})
test = truth.simulate({n_test}, end_time={e.end_time}, seed={test_seed})
{hide}
grid = dict(kappas={e.n_kappas}, kappa_range=({e.kappa_low}, {e.kappa_high}))
fit = hz.PlugInClassifier({e.fit_decay!r}, **grid{options})
lassos = [lasso.with_choice(gamma={e.gamma}, index={e.index}) for lasso in fit.fit(train).lassos_]
classifiers = {{
{oracles}    "PI": hz.PlugInClassifier().fit(train, lassos=lassos),
    "ERMLR": hz.ERMLRClassifier().fit(train, lassos=lassos),
    "Recommended": hz.HawkesClassifier({e.pooled_decay!r}).fit(train),
}}
errors = {{name: 1 - classifier.score(test) for name, classifier in classifiers.items()}}
curve = classifiers["ERMLR"].learning_curve(train, test, {e.steps})

shown = classifiers["{shown}"]  # class {e.shown_class} has the label {e.label}
true = truth.models[{e.label}].adjacency{visible}
recovered = shown.model_.models[{e.label}].adjacency
print("Hamming", hz.hamming_distance(true, recovered), "l2", hz.l2_distance(true, recovered))
print(errors)
"""


def code(e: Experiment) -> str:
    names = []
    if e.stimulus or e.gain_sd:
        names += ["stimulus", "gain_sd", "end_time"]
    if e.kernel != "exponential":
        names += ["kernel"]
    if e.drift:
        names += ["drift", "drift_time"]
    if e.scenario == "custom":
        template = NO_MATRICES + EDITED
    elif e.edits or e.strength != 1:
        template = MATRICES + EDITED
    else:
        template = SCENARIO
    truth = template.format(
        e=e,
        shape=_keywords(e, names),
        inhibition=f", inhibition={e.inhibition}" if e.inhibition else "",
        edits=[(number - 1, *rest) for number, *rest in e.edits],
        baseline=e.baseline if e.scenario == "custom" else "models[0].baseline",
    )
    return CODE.format(
        e=e,
        imports="" if template == SCENARIO else "import numpy as np\n",
        truth=truth,
        options=_keywords(e, ["criterion", "ridge"]) if e.criterion == "cv" or e.ridge else "",
        hide=HIDE if e.drift else "",
        oracles="" if e.drift else ORACLES,
        visible="[:-1, :-1]" if e.drift else "",
        shown="PI" if e.estimator == "lasso" else "Recommended",
        n_test=N_TEST,
        test_seed=TEST_SEED,
    )


def _keywords(e: Experiment, names: list[str]) -> str:
    return "".join(f", {name}={getattr(e, name)!r}" for name in names)


def _recovered(e: Experiment) -> np.ndarray:
    return np.array([model.adjacency for model in e.recovered()])


def _errors(e: Experiment) -> pd.DataFrame:
    return pd.DataFrame([{"method": name, **asdict(rate)} for name, rate in e.rates().items()])


def results(e: Experiment, panels: Collection[str]) -> dict[str, Any]:
    """What those panels are drawn from."""
    found: dict[str, Any] = {"truth": e.truth()}
    if "path" in panels:
        found["path"] = e.story().path
    if set(panels) != {"path"}:
        found |= {"paths": e.training(), "lassos": e.lassos(), "recovered": _recovered(e)}
    if "errors" in panels:
        found |= {"test_paths": e.test(), "errors": _errors(e)}
    if "refit" in panels:
        found["refit"] = e.learning_curve()
    if e.has_recommended:
        found["recommended"] = e.recommended()[0]
    return found


def downloads(e: Experiment) -> dict[str, Callable[[], Any]]:
    def ebic() -> pd.DataFrame:
        return pd.concat(
            pd.DataFrame(
                {"class": number, "kappa": fit.kappas_, "edges": fit.n_edges_path_, "ebic": fit.ebic_}
                | ({"held_out_log_likelihood": fit.held_out_path_} if e.criterion == "cv" else {})
            )
            for number, fit in enumerate(e.lassos(), 1)
        )

    def kernels() -> pd.DataFrame:
        columns = [
            "source",
            "target",
            "weight",
            "mean",
            "rise",
            "fall",
        ]  # of `Terms`, whose fields are plural
        return pd.concat(
            pd.DataFrame({"model": name} | {column: getattr(terms, f"{column}s") for column in columns})
            for name, terms in e.kernels().items()
        )

    tables: dict[str, Callable[[], pd.DataFrame]] = {
        "true_matrices.csv": lambda: _stacked(e.true_matrices()),
        "recovered_matrices.csv": lambda: _stacked(_recovered(e)),
        "kernels.csv": kernels,
        "ebic.csv": ebic,
        "error_rates.csv": lambda: _errors(e),
        "refit_curve.csv": lambda: pd.DataFrame(asdict(e.learning_curve())),
        "training_events.csv": lambda: e.training().to_frame(),
        "training_trials.csv": lambda: e.training().to_trials(),
    }
    return {name: lambda table=table: write_table(table()) for name, table in tables.items()}  # type: ignore[misc]


def _stacked(matrices: Any) -> pd.DataFrame:
    count, size, _ = np.shape(matrices)
    rows = pd.MultiIndex.from_product([range(1, count + 1), range(size)], names=["class", "target"])
    columns = [f"source {index}" for index in range(size)]
    return pd.DataFrame(np.concatenate(matrices), rows, columns).reset_index()


def _by_labels(table: pd.DataFrame) -> pd.DataFrame:
    """Rows in order of class and target, and columns in that of the targets, as far as labels say."""
    roles = {column.lower(): column for column in table.columns if column.lower() in ("", "class", "target")}
    weights = table.drop(columns=list(roles.values()))
    sources = weights.columns.str.replace(r"(?i)^source[ _]*", "", regex=True)
    targets = read_names(table, [roles["target"]]) if "target" in roles else None
    if not targets and "" in roles and set(table[""].dropna()) == set(sources):
        targets = read_names(table, [""])
    names = targets.names if targets else [str(number) for number in range(len(sources))]
    # With no targets, a first row of bare numbers may be weights.
    if sorted(sources) == sorted(names) and (targets or not sources.equals(weights.columns)):
        weights = weights.iloc[:, sources.get_indexer(names)]
    elif targets and (sources.isin(names).any() or not all(map(str.isdecimal, names))):
        raise ValueError(
            f"The targets in {table.attrs['name']} must be the same as the sources in its header."
        )
    rows = targets.codes if targets else np.zeros(len(table), int)
    classes = read_names(table, [roles["class"]]) if "class" in roles else None
    matrices = classes.codes if classes else pd.Series(rows).groupby(rows).cumcount().to_numpy()
    if targets and (pd.crosstab(matrices, rows) != 1).any(axis=None):
        raise ValueError(f"Each class in {table.attrs['name']} needs one row for each target.")
    return weights.iloc[np.lexsort((rows, matrices))]


def read_matrices(data: bytes, name: str) -> dict[str, Any]:
    """The settings for a file of square matrices, one under the other, with or without a header row."""
    table = _by_labels(read_table(data, name=name))
    size = table.shape[1]
    if not 2 <= size <= MAX_COMPONENTS:
        raise ValueError(f"{name} has {size} columns of weights; the limit is 2 to {MAX_COMPONENTS}.")
    values = to_numbers(table)
    if (len(values) + 1) % size == 0 and not table.columns.str.contains(r"^[^\d.,+-]").any():
        values = np.vstack([to_numbers(table.columns), values])
    if len(values) % size or not 2 <= len(values) // size <= MAX_CLASSES:
        raise ValueError(
            f"{name} has {len(values)} rows of {size} weights. It needs a {size} × {size} matrix for each of "
            f"2 to {MAX_CLASSES} classes, one under the other."
        )
    bad = ~(np.abs(values) <= MAX_WEIGHT)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise ValueError(
            f"{name}, matrix {row // size + 1}, row {row % size + 1}, column {column + 1}: "
            f"a weight must be a number from -{MAX_WEIGHT} to {MAX_WEIGHT}."
        )
    matrices = values.reshape(-1, size, size)
    edits = [[k + 1, j, i, float(matrices[k, j, i])] for k, j, i in np.argwhere(matrices).tolist()]
    return {
        "scenario": "custom",
        "n_components": size,
        "n_classes": len(matrices),
        "edits": edits,
        "strength": 1.0,
    }
