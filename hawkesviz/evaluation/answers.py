"""The answers that the command line, the page and the report all give."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hawkesviz.estimators.classifiers import BayesClassifier, ERMLRClassifier, PlugInClassifier
from hawkesviz.estimators.lasso import HawkesLasso
from hawkesviz.estimators.recommended import HawkesClassifier, HawkesNetwork
from hawkesviz.events.clocks import SECONDS
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesMixture, HawkesModel
from hawkesviz.model.kernels import Terms

METHODS = {
    "recommended": "Recommended",
    "ermlr": "ERMLR (the paper's)",
    "plugin": "Plug-in (the paper's)",
    "network": "One network for all paths",
    "lasso": "One Lasso network (the paper's)",
}
SURE = 0.95  # the probability above which an edge is called sure
ALL_PATHS = "all"  # the name of the only class of a network alone


class Edge(NamedTuple):
    """By the components' positions."""

    source: int
    target: int


@dataclass(frozen=True, eq=False)
class Network:
    """One class's edges, as matrices [target, source]. What an estimator does not give is None."""

    components: list[str]
    adjacency: np.ndarray
    support: np.ndarray
    lower: np.ndarray | None
    upper: np.ndarray | None
    probability: np.ndarray | None
    delay: np.ndarray  # the median lag; NaN where there is no edge
    common_cause: np.ndarray | None  # the edges that a hidden common cause would explain as well
    shared_share: float | None  # of the events, set aside as shared activity
    effects: Terms  # the edges' kernels, as events added or prevented
    model: HawkesModel

    @property
    def sure(self) -> np.ndarray:
        """The paper's methods give no probabilities, so all their edges count."""
        return self.support if self.probability is None else self.support & (self.probability > SURE)

    def strongest(self, component: int | None = None) -> Edge | None:
        """Of all edges, or of those that touch `component`.

        One between two components goes before a loop, and then a sure edge before a doubtful one.
        """
        sizes, size = np.abs(self.adjacency), len(self.components)
        if component is not None:
            sizes = sizes * ((np.arange(size) == component) | (np.arange(size) == component)[:, None])
        for preferred in ~np.eye(size, dtype=bool), self.sure:
            if (sizes * preferred).any():
                sizes = sizes * preferred
        target, source = divmod(int(sizes.argmax()), size)
        return Edge(source, target) if sizes.any() else None

    def edge_name(self, edge: Edge) -> str:
        return f"{self.components[edge.source]} → {self.components[edge.target]}"


def has_classes(paths: Paths) -> bool:
    return paths.labels is not None and len(np.unique(paths.labels)) > 1


def make_estimator(method: str, paths: Paths, **options: Any) -> Any:
    """The unfitted estimator for one of `METHODS`: a network alone unless the paths have several classes."""
    if method not in METHODS:
        raise ValueError(f"`method` must be one of {', '.join(METHODS)}, not {method!r}.")
    classifiers = {"recommended": HawkesClassifier, "ermlr": ERMLRClassifier, "plugin": PlugInClassifier}
    if method in classifiers and has_classes(paths):
        return classifiers[method](**options)
    if method in ("recommended", "network"):
        return HawkesNetwork(**options)
    return HawkesLasso(**options)


def duration(value: float, unit: str | None) -> str:
    """A length of time, in the largest unit that it fills.

    >>> duration(840, "s"), duration(0.25, None), duration(0, "s")
    ('14 min', '0.25', '0')
    """
    if not value:
        return "0"
    if unit in SECONDS:
        seconds = value * SECONDS[unit]
        unit = max(
            (name for name in SECONDS if SECONDS[name] <= seconds), key=SECONDS.__getitem__, default="ns"
        )
        value = seconds / SECONDS[unit]
    number = f"{float(f'{value:.3g}'):g}"
    if unit == "d":
        unit = "day" if number == "1" else "days"
    return f"{number} {unit or ''}".strip()


def spoken(value: float, unit: str | None) -> str:
    """A `duration` within a sentence, where a bare number would puzzle."""
    return duration(value, unit) if unit else f"{duration(value, None)} time units"


def model_of(fitted: Any) -> HawkesModel | HawkesMixture:
    """The model or mixture itself, or the one that an estimator has fitted."""
    if isinstance(fitted, BayesClassifier):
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
    support = by_class("support_", [matrix != 0 for matrix in adjacency])
    probability = by_class("edge_probability_")
    ends = [
        (None, None) if both is None else np.moveaxis(both, -1, 0) for both in by_class("adjacency_interval_")
    ]
    delay = by_class("delay_")
    common_cause, shared_share = by_class("common_cause_"), by_class("shared_share_")
    effects = getattr(fitted, "effects_", None) or [one.edges for one in models]
    return {
        name: Network(
            components=one.names,
            adjacency=adjacency[k],
            support=support[k],
            lower=ends[k][0],
            upper=ends[k][1],
            probability=probability[k],
            delay=one.edges.median_lags(one.n_components) if delay[k] is None else delay[k],
            common_cause=common_cause[k],
            shared_share=shared_share[k],
            effects=effects[k],
            model=one,
        )
        for k, (name, one) in enumerate(zip(names, models, strict=True))
    }


def _ends(network: Network, chosen: np.ndarray) -> dict[str, np.ndarray]:
    names, (targets, sources) = np.array(network.components), np.nonzero(chosen)
    return {"source": names[sources], "target": names[targets]}


def edge_table(fitted: Any) -> pd.DataFrame:
    """A row an edge, strongest first by class.

    The columns are class, source, target, weight, lower, upper, probability, delay and common_cause.
    The weight is the mean number of the target's events that one event of the source adds or, if negative,
    prevents. Lower and upper are its 90% interval, and the delay is its median lag. common_cause says whether
    a hidden common cause would explain the edge as well. What the estimator does not give is missing.

    Parameters
    ----------
    fitted : a fitted estimator, a model or a mixture.

    Examples
    --------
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
            "delay": network.delay,
        }
        values = {
            key: np.nan if matrix is None else matrix[network.support] for key, matrix in matrices.items()
        }
        table = pd.DataFrame({"class": name, **_ends(network, network.support), **values})
        table["common_cause"] = pd.Series(pd.NA, table.index, "boolean")
        if network.common_cause is not None:
            table["common_cause"] = pd.array(network.common_cause[network.support], "boolean")
        tables.append(table.sort_values("weight", key=abs, ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True)


def difference_table(fitted: Any, first: Any, second: Any) -> pd.DataFrame:
    """A row for each edge of either class, the largest difference first.

    The columns are source, target, first, second (the two weights), difference (first less second) and
    distinct, which says whether the two 90% intervals are apart, and is missing where there are none.

    Parameters
    ----------
    fitted : a fitted classifier, or a mixture.
    first, second : the labels of the two classes to compare.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> truth = hz.custom_scenario([[[0, 0.5], [0, 0]], [[0, 0.25], [0, 0]]], baseline=1)
    >>> hz.difference_table(truth, 0, 1)["difference"].tolist()
    [0.25]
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


def _exceeds(one: Network, other: Network) -> np.ndarray:
    return _plausible(one)[0] > _plausible(other)[1]


def _plausible(network: Any) -> tuple[np.ndarray, np.ndarray]:
    """Intervals are of a weight if its edge exists, so an edge in doubt may also be 0, or only 0."""
    sure, possible = network.probability > SURE, network.probability >= 1 - SURE
    lowest = np.where(sure, network.lower, np.minimum(network.lower, 0))
    highest = np.where(sure, network.upper, np.maximum(network.upper, 0))
    return np.where(possible, lowest, 0), np.where(possible, highest, 0)


def prediction_table(fitted: Any, paths: Paths, *, force: bool = False) -> pd.DataFrame:
    """A row a path: its name, the predicted class, and a column P(label) for each class.

    Parameters
    ----------
    fitted : a fitted classifier.
    paths : the recordings to classify.
    force : whether to predict also for paths that are unlike any in its training.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> paths = hz.scenario(1, n_components=4).simulate(60, end_time=5)
    >>> hz.prediction_table(hz.PlugInClassifier(decay=3).fit(paths), paths[:2]).columns.tolist()
    ['path', 'predicted', 'P(0)', 'P(1)', 'P(2)']
    """
    classes = classes_of(fitted)
    options = {} if isinstance(fitted, HawkesMixture) else {"force": force}
    probabilities = fitted.predict_proba(paths, **options)
    columns = {f"P({label})": column for label, column in zip(classes, probabilities.T, strict=True)}
    return pd.DataFrame({"path": paths.ids, "predicted": classes[probabilities.argmax(axis=1)], **columns})
