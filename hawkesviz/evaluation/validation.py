"""Cross-validated error, beside two classifiers that ignore timing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hawkesviz import checks, work
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import check_paths

CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Validation:
    """How often a classifier is wrong on paths that it has not seen."""

    error: float
    interval: tuple[float, float]  # 95%
    confusion: pd.DataFrame  # numbers of paths: a row a true class, a column a predicted one
    scores: pd.DataFrame  # method, error, lower, upper: the classifier, counts only, and the majority class
    predictions: np.ndarray  # of each path, when it was held out
    fold: np.ndarray  # each path's
    folds: int
    grouped: bool
    notes: tuple[str, ...]

    def __str__(self) -> str:
        title = f"Error in {self.folds} stratified{', grouped' * self.grouped} folds, with 95% intervals:"
        rows = [
            f"  {row.method:20}{row.error:6.1%}  ({row.lower:.1%} to {row.upper:.1%})"
            for row in self.scores.itertuples()
        ]
        return "\n".join([title, *rows, *self.notes])


def cross_validate(classifier: BaseEstimator, paths: Paths, folds: int = 5, seed: int = 0) -> Validation:
    """Fit copies of `classifier` on stratified folds that keep each group whole, and predict the rest.

    The same folds score logistic regression on event counts, and always guessing the commonest class.
    If the classifier does not beat the first, the timing of events has not helped.
    """
    check_paths(paths)
    if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        raise ValueError(f"Cross-validation needs a classifier, not a {type(classifier).__name__}.")
    if paths.labels is None:
        raise ValueError("The paths have no labels, which cross-validation needs.")
    classes, codes = np.unique(paths.labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("Cross-validation needs two classes, but the paths have only one class.")
    units = np.unique(np.arange(len(paths)) if paths.groups is None else paths.groups, return_inverse=True)[1]
    notes = []
    if units.max() == 0:
        units = np.arange(len(paths))
        notes.append(
            "All paths are in one group, so the folds split it: the error holds for this group only."
        )
    folds = min(checks.integer("folds", folds, 2), int(units.max()) + 1)
    fold = assign_folds(codes, units, folds, checks.integer("seed", seed, 0))
    features = np.sqrt(paths.counts() / paths.end_times[:, None])
    guesses = np.empty((3, len(paths)), int)
    for index in range(folds):
        test = fold == index
        with work.step("Cross-validating", index, folds):
            known = codes[~test]
            guesses[:, test] = np.bincount(known).argmax()
            if np.ptp(known):
                predicted = clone(classifier).fit(paths[~test]).predict(paths[test])
                guesses[0, test] = pd.Index(classes).get_indexer(predicted)
                guesses[1, test] = _counts_only(features[~test], known, features[test])
    if alone := [repr(str(label)) for code, label in enumerate(classes) if not np.ptp(fold[codes == code])]:
        notes.append(
            f"A class within one path or group is never predicted rightly here: {', '.join(alone[:8])}."
        )
    scores = pd.DataFrame(
        [(wrong.mean(), *error_interval(wrong, units)) for wrong in guesses != codes],
        pd.Index([type(classifier).__name__, "Counts only", "Majority class"], name="method"),
        ["error", "lower", "upper"],
    )
    if guesses.min() < 0:
        raise ValueError("The classifier predicts labels that the paths do not have.")
    counts = np.bincount(codes * len(classes) + guesses[0], minlength=len(classes) ** 2).reshape(
        len(classes), -1
    )
    confusion = pd.DataFrame(counts, pd.Index(classes, name="true"), pd.Index(classes, name="predicted"))
    error, lower, upper = scores.iloc[0].tolist()
    grouped = bool(units.max() + 1 < len(paths))
    return Validation(
        error,
        (lower, upper),
        confusion,
        scores.reset_index(),
        classes[guesses[0]],
        fold,
        folds,
        grouped,
        tuple(notes),
    )


def assign_folds(codes: np.ndarray, units: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each path's fold. Units go, largest first, to the fold that has the least of their classes.

    Unlike scikit-learn's StratifiedGroupKFold, this takes classes of any size and leaves no fold empty.
    """
    shares = np.zeros((units.max() + 1, codes.max() + 1))
    np.add.at(shares, (units, codes), 1 / np.bincount(codes)[codes])
    sizes = np.bincount(units)
    order = np.random.default_rng(seed).permutation(len(shares))
    held, filled, fold = np.zeros((folds, shares.shape[1])), np.zeros(folds), np.empty(len(shares), int)
    for unit in order[np.argsort(-sizes[order], kind="stable")]:
        fold[unit] = best = np.lexsort((filled, held @ shares[unit]))[0]
        held[best] += shares[unit]
        filled[best] += sizes[unit]
    return fold[units]


def error_interval(wrong: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """Wilson's interval, for fewer paths where those of one unit tend to be wrong together."""
    rate, sizes = wrong.mean(), np.bincount(units)
    variance = np.sum((np.bincount(units, wrong) - rate * sizes) ** 2) / len(wrong) ** 2
    variance *= len(sizes) / (len(sizes) - 1)
    count = np.clip(rate * (1 - rate) / variance, len(sizes), len(wrong)) if variance else len(sizes)
    z = stats.t.ppf((1 + CONFIDENCE) / 2, len(sizes) - 1)
    centre, reach = rate + z**2 / (2 * count), z * np.sqrt(rate * (1 - rate) / count + z**2 / (4 * count**2))
    lower, upper = (centre + np.array([-reach, reach])) / (1 + z**2 / count)
    return float(np.clip(lower, 0, rate)), float(np.clip(upper, rate, 1))


def _counts_only(training: np.ndarray, codes: np.ndarray, test: np.ndarray) -> np.ndarray:
    with work.serial_blas():
        return (
            make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
            .fit(training, codes)
            .predict(test)
        )
