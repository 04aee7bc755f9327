"""Cross-validated error, beside two classifiers that ignore timing."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.base import BaseEstimator, clone, is_classifier

from hawkesviz import checks, work
from hawkesviz.estimators.base import Classifier
from hawkesviz.estimators.folds import Folds, make_folds
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import check_paths

CONFIDENCE = 0.95
AT_ONCE = 2_000_000  # events and pairs in the folds that are fitted side by side, which take about 1 GB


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

    Paths that share events, as overlapping windows do, are never in training and test together.
    The same folds score logistic regression on event counts, and always guessing the commonest class.
    If the classifier does not beat the first, the timing of events has not helped.

    Parameters
    ----------
    classifier : such as `HawkesClassifier()`. It need not be fitted, and is left as it is.
    paths : with labels, and with groups if some paths belong together.
    folds, seed : the number of folds, and the seed that deals the paths into them.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> paths = hz.scenario(1, n_components=10).simulate(150, end_time=5)
    >>> validation = hz.cross_validate(hz.PlugInClassifier(decay=3), paths, folds=3)
    >>> validation.error < 0.4, validation.confusion.shape
    (True, (3, 3))
    """
    check_paths(paths)
    if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        raise ValueError(f"Cross-validation needs a classifier, not a {type(classifier).__name__}.")
    if paths.labels is None:
        raise ValueError("The paths have no labels, which cross-validation needs.")
    classes, codes = np.unique(paths.labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("Cross-validation needs two classes, but the paths have only one class.")
    split = make_folds(paths, codes, checks.integer("folds", folds, 2), checks.integer("seed", seed, 0))
    fold, units, folds = split.fold, split.units, len(split)
    features = np.sqrt(paths.counts() / paths.end_times[:, None])
    # The commonest class is that of all paths: among classes of one size, the commonest in training is the
    # rarest in the fold that was taken out, and would do worse than chance.
    guesses = np.full((3, len(paths)), np.bincount(codes).argmax())
    options = {"force": True} if isinstance(classifier, Classifier) else {}
    if not all(split.training(index).any() for index in range(folds)):
        raise ValueError(
            "The paths share so many events that none is left to train on; cut windows that overlap less."
        )

    def guess(index: int) -> None:
        test, training = fold == index, split.training(index)
        known = codes[training]
        guesses[:2, test] = known[0]
        if np.ptp(known):
            predicted = clone(classifier).fit(paths[training]).predict(paths[test], **options)
            guesses[0, test] = pd.Index(classes).get_indexer(predicted)
            guesses[1, test] = _counts_only(features[training], known, features[test])

    at_once = max(AT_ONCE // (paths.n_events + len(classes) * paths.n_components**2), 1)
    for first in range(0, folds, at_once):
        with work.step("Cross-validating", first // at_once, -(-folds // at_once)):
            work.parallel(guess, range(folds)[first : first + at_once], "Cross-validating")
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
        tuple(_notes(paths, codes, classes, split)),
    )


def _notes(paths: Paths, codes: np.ndarray, classes: np.ndarray, split: Folds) -> Iterator[str]:
    if paths.groups is not None and len(np.unique(paths.groups)) == 1:
        yield "All paths are in one group, so the folds split it: the error holds for this group only."
    if split.shared.nnz:
        yield "Some paths share events. Each fold was predicted without the paths that share events with it."
    seen = np.ones(len(classes), bool)
    for index in range(len(split)):
        seen[np.setdiff1d(codes[split.fold == index], codes[split.training(index)])] = False
    if not seen.all():
        names = ", ".join(repr(str(label)) for label in classes[~seen][:8])
        yield f"A class within one path or group is never predicted rightly here: {names}."


def error_interval(wrong: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """Wilson's interval, for fewer paths where those of one unit tend to be wrong together."""
    rate, sizes = wrong.mean(), np.bincount(units)
    variance = np.sum((np.bincount(units, wrong) - rate * sizes) ** 2) / len(wrong) ** 2
    variance *= len(sizes) / (len(sizes) - 1)
    count = np.clip(rate * (1 - rate) / variance, len(sizes), len(wrong)) if variance else len(sizes)
    z = stdtrit(len(sizes) - 1, (1 + CONFIDENCE) / 2)  # the quantile of Student's t
    centre, reach = rate + z**2 / (2 * count), z * np.sqrt(rate * (1 - rate) / count + z**2 / (4 * count**2))
    lower, upper = (centre + np.array([-reach, reach])) / (1 + z**2 / count)
    return float(np.clip(lower, 0, rate)), float(np.clip(upper, rate, 1))


def _counts_only(training: np.ndarray, codes: np.ndarray, test: np.ndarray) -> np.ndarray:
    # Imported here, since the first page needs this module and would wait half a second for these.
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    with work.serial_blas():
        return (
            make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
            .fit(training, codes)
            .predict(test)
        )
