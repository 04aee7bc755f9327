"""The answers that the command line, the page and the report all give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

import hawkesviz
from hawkesviz.events.paths import SECONDS, Paths
from hawkesviz.model.hawkes import HawkesMixture, HawkesModel

METHODS = {
    "recommended": "Recommended",
    "ermlr": "ERMLR (the paper's)",
    "plugin": "Plug-in (the paper's)",
    "network": "One network for all paths",
    "lasso": "One Lasso network (the paper's)",
}
ALL_PATHS = "all"  # the name of the only class of a network alone


@dataclass(frozen=True, eq=False)
class Network:
    """One class's edges, as matrices [target, source]. The paper's methods give no intervals."""

    components: list[str]
    adjacency: np.ndarray
    support: np.ndarray
    lower: np.ndarray | None
    upper: np.ndarray | None
    probability: np.ndarray | None
    model: HawkesModel


def has_classes(paths: Paths) -> bool:
    return paths.labels is not None and len(np.unique(paths.labels)) > 1


def make_estimator(method: str, paths: Paths, decay: Any = "auto") -> Any:
    """The unfitted estimator for one of `METHODS`: a network alone unless the paths have several classes."""
    if method not in METHODS:
        raise ValueError(f"`method` must be one of {', '.join(METHODS)}, not {method!r}.")
    classifiers = {
        "recommended": "HawkesClassifier",
        "ermlr": "ERMLRClassifier",
        "plugin": "PlugInClassifier",
    }
    network = "HawkesNetwork" if method in ("recommended", "network") else "HawkesLasso"
    name = classifiers.get(method, network) if has_classes(paths) else network
    return getattr(hawkesviz, name)(decay=decay)


def fit(paths: Paths, method: str = "recommended", decay: Any = "auto") -> Any:
    return make_estimator(method, paths, decay).fit(paths)


def time_scale(decay: float, unit: str | None) -> str:
    """1/β, the mean delay of a triggered event, in the largest unit that it fills.

    >>> time_scale(1 / 840, "s"), time_scale(4, None)
    ('14 min', '0.25 time units')
    """
    value = 1 / decay
    if unit in SECONDS:
        seconds = value * SECONDS[unit]
        unit = max(
            (name for name in SECONDS if SECONDS[name] <= seconds), key=SECONDS.__getitem__, default="ns"
        )
        value = seconds / SECONDS[unit]
    return f"{float(f'{value:.3g}'):g} {unit or 'time units'}"


def model_of(fitted: Any) -> HawkesModel | HawkesMixture:
    """The model or mixture itself, or the one that an estimator has fitted."""
    if isinstance(fitted, hawkesviz.BayesClassifier):
        fitted = fitted.truth
    if hasattr(fitted, "fit") and not hasattr(fitted, "model_"):
        check_is_fitted(fitted)
    model = getattr(fitted, "model_", fitted)
    if not isinstance(model, HawkesModel | HawkesMixture):
        raise ValueError(
            f"Expected a Hawkes model or a fitted Hawkes estimator, not a {type(fitted).__name__}."
        )
    return model


def classes_of(fitted: Any) -> np.ndarray:
    """The labels of a classifier or a mixture, in the order of its models."""
    model = model_of(fitted)
    if isinstance(model, HawkesModel):
        raise ValueError(
            "This model is one network, with no classes to predict: fit it to paths with labels."
        )
    return getattr(fitted, "classes_", np.arange(len(model.models)))


def networks(fitted: Any) -> dict[str, Network]:
    """Each class's network by the class's name. A network alone is called "all"."""
    model = model_of(fitted)
    models = [model] if isinstance(model, HawkesModel) else model.models
    names = [ALL_PATHS] if isinstance(model, HawkesModel) else [str(label) for label in classes_of(fitted)]

    def by_class(attribute: str, default: Any = None) -> Any:
        values = getattr(fitted, attribute, None)
        if values is None:
            return [None] * len(models) if default is None else default
        return [values] if isinstance(model, HawkesModel) else values

    adjacency = by_class("adjacency_", [one.adjacency for one in models])
    support = by_class("support_", [matrix > 0 for matrix in adjacency])
    probability = by_class("edge_probability_")
    ends = [
        (None, None) if both is None else np.moveaxis(both, -1, 0) for both in by_class("adjacency_interval_")
    ]
    return {
        name: Network(one.names, adjacency[k], support[k], ends[k][0], ends[k][1], probability[k], one)
        for k, (name, one) in enumerate(zip(names, models, strict=True))
    }


def _ends(network: Network, chosen: np.ndarray) -> dict[str, np.ndarray]:
    names, (targets, sources) = np.array(network.components), np.nonzero(chosen)
    return {"source": names[sources], "target": names[targets]}


def edge_table(fitted: Any) -> pd.DataFrame:
    """A row an edge, strongest first by class: class, source, target, weight, lower, upper, probability.

    The weight is the mean number of the target's events that one event of the source triggers. Lower and
    upper are its 90% interval. They and the probability are NaN where the estimator does not give them.

    >>> edge_table(HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3)).iloc[0, :4].tolist()
    ['all', '1', '0', np.float64(0.5)]
    """
    tables = []
    for name, network in networks(fitted).items():
        matrices = {
            "weight": network.adjacency,
            "lower": network.lower,
            "upper": network.upper,
            "probability": network.probability,
        }
        values = {
            key: np.nan if matrix is None else matrix[network.support] for key, matrix in matrices.items()
        }
        table = pd.DataFrame({"class": name, **_ends(network, network.support), **values})
        tables.append(table.sort_values("weight", ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True)


def difference_table(fitted: Any, first: Any, second: Any) -> pd.DataFrame:
    """A row for each edge of either class, the largest difference first.

    The columns are source, target, first, second (the two weights), difference (first less second) and
    distinct, which says whether the two 90% intervals are apart, and is missing where there are none.
    """
    found = networks(fitted)
    for label in (first, second):
        if str(label) not in found:
            raise ValueError(f"There is no class {label!r}; the classes are {', '.join(found)}.")
    one, other = found[str(first)], found[str(second)]
    either = one.support | other.support
    table = pd.DataFrame(
        {**_ends(one, either), "first": one.adjacency[either], "second": other.adjacency[either]}
    )
    table["difference"] = table["first"] - table["second"]
    table["distinct"] = pd.Series(pd.NA, table.index, "boolean")
    if one.probability is not None:
        table["distinct"] = (_exceeds(one, other) | _exceeds(other, one))[either]
    return table.sort_values("difference", key=abs, ascending=False, kind="stable", ignore_index=True)


def _exceeds(one: Any, other: Any) -> np.ndarray:
    """Intervals are of a weight if its edge exists, so an edge in doubt may also be 0, or only 0."""
    return (one.probability > 0.95) & (one.lower > np.where(other.probability < 0.05, 0, other.upper))


def prediction_table(fitted: Any, paths: Paths, *, force: bool = False) -> pd.DataFrame:
    """A row a path: its name, the predicted class, and a column P(label) for each class.

    With `force`, a classifier also predicts for paths that are unlike any in its training.
    """
    classes = classes_of(fitted)
    options = {} if isinstance(fitted, HawkesMixture) else {"force": force}
    probabilities = fitted.predict_proba(paths, **options)
    columns = {f"P({label})": column for label, column in zip(classes, probabilities.T, strict=True)}
    return pd.DataFrame({"path": paths.ids, "predicted": classes[probabilities.argmax(axis=1)], **columns})
