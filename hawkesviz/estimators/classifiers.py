"""The paper's four classifiers: PI, ERMLR, and the two oracles OES and Bayes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hawkesviz import checks, work
from hawkesviz.estimators.base import Classifier, labels_of, positions
from hawkesviz.estimators.decay import choose_decay, given_decay
from hawkesviz.estimators.erm import Parameters, Risk, descend
from hawkesviz.estimators.folds import INNER_FOLDS, make_folds
from hawkesviz.estimators.lasso import HawkesLasso
from hawkesviz.estimators.wiring import Knowledge
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesMixture

MAX_AUTO_STEPS = 30
_LASSO_SETTINGS = list(HawkesLasso().get_params())


class PlugInClassifier(Classifier):
    """PI: Bayes' rule with each class's Lasso in place of the truth. After `fit`, `lassos_` has those.

    Parameters
    ----------
    decay : β, or "auto" to estimate one for all classes.
    kappas, kappa_range, gamma : the grid of penalties and EBIC's γ, as in `HawkesLasso`.
    criterion, folds, ridge, inputs, forbidden : also as in `HawkesLasso`.

    Examples
    --------
    >>> from hawkesviz import scenario
    >>> truth = scenario(1, n_components=10)
    >>> classifier = PlugInClassifier(decay=3).fit(truth.simulate(300, 5))
    >>> classifier.score(truth.simulate(1000, 5, seed=1)) > 0.8
    True
    """

    def __init__(
        self,
        decay: Any = "auto",
        kappas: Any = 40,
        kappa_range: Any = (1e-3, 1),
        gamma: float = 1.0,
        *,
        criterion: str = "ebic",
        folds: int = 5,
        ridge: float = 0.0,
        inputs: Any = (),
        forbidden: Any = (),
    ) -> None:
        self.decay, self.kappas, self.kappa_range, self.gamma = decay, kappas, kappa_range, gamma
        self.criterion, self.folds, self.ridge = criterion, folds, ridge
        self.inputs, self.forbidden = inputs, forbidden

    def fit(self, paths: Paths, y: Any = None, lassos: Sequence[HawkesLasso] | None = None) -> Self:
        """`lassos`, if given, are already fitted to these paths: one for each class, in sorted order."""
        codes = self._read_labels(paths, y)
        if lassos is None:
            samples = [paths[codes == code] for code in range(len(self.classes_))]
            allowed = Knowledge.of(paths.components, self.inputs, self.forbidden).allowed
            settings = {name: getattr(self, name) for name in _LASSO_SETTINGS}
            settings["decay"] = self._known_decay() or choose_decay(samples, allowed)
            lassos = work.parallel(
                lambda sample: HawkesLasso(**settings).fit(sample), samples, "Fitting the Lassos"
            )
        if len(lassos) != len(self.classes_) or len({lasso.decay_ for lasso in lassos}) > 1:
            raise ValueError(
                f"lassos must be {len(self.classes_)} fitted Lassos with the same decay, one a class."
            )
        self.lassos_ = list(lassos)
        plug_in = HawkesMixture([lasso.model_ for lasso in lassos], np.bincount(codes))
        self._adopt(self._refit(plug_in, plug_in.models[0].match(paths), codes))
        self.support_ = np.array([lasso.support_ for lasso in lassos])
        return self

    def _known_decay(self) -> float | None:
        return given_decay(self.decay)

    def _refit(self, plug_in: HawkesMixture, paths: Paths, codes: np.ndarray) -> HawkesMixture:
        return plug_in


@dataclass(frozen=True)
class LearningCurve:
    steps: np.ndarray
    training_risk: np.ndarray
    test_error: np.ndarray


class ERMLRClassifier(PlugInClassifier):
    """ERMLR: the Lassos' baselines and edges, refitted together to lower the L2 risk of classifying.

    Parameters
    ----------
    decay : β, or "auto" to estimate one for all classes.
    steps : the number of descent steps; the paper's is 1000. A long descent overfits, so "auto" takes the
        number, up to 30, that does best on a held-out quarter of the paths. `steps_` is the number taken.
    kappas, kappa_range, gamma : the grid of penalties and EBIC's γ, as in `HawkesLasso`.
    criterion, folds, ridge, inputs, forbidden : also as in `HawkesLasso`.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> truth = hz.scenario(1, n_components=10)
    >>> classifier = hz.ERMLRClassifier(decay=3, steps=5).fit(truth.simulate(300, end_time=5))
    >>> classifier.steps_, classifier.score(truth.simulate(1000, end_time=5, seed=1)) > 0.8
    (5, True)
    """

    def __init__(
        self,
        decay: Any = "auto",
        steps: Any = "auto",
        kappas: Any = 40,
        kappa_range: Any = (1e-3, 1),
        gamma: float = 1.0,
        *,
        criterion: str = "ebic",
        folds: int = 5,
        ridge: float = 0.0,
        inputs: Any = (),
        forbidden: Any = (),
    ) -> None:
        super().__init__(
            decay,
            kappas,
            kappa_range,
            gamma,
            criterion=criterion,
            folds=folds,
            ridge=ridge,
            inputs=inputs,
            forbidden=forbidden,
        )
        self.steps = steps

    def learning_curve(
        self, paths: Paths, test: Paths, steps: Sequence[int] = (0, 1, 2, 3, 5, 10, 20, 30, 50, 100)
    ) -> LearningCurve:
        """Descend again on the training `paths`, noting the risk there and the error on `test` on the way."""
        check_is_fitted(self)
        wanted = sorted({checks.integer("steps", count, 0) for count in steps})
        start = HawkesMixture([lasso.model_ for lasso in self.lassos_], self.model_.weights)
        parameters, found = Parameters(start, _mean_rate(paths)), []
        with work.serial_blas():
            training, testing = (
                Risk(parameters, start.models[0].match(some), self._codes(some)) for some in (paths, test)
            )
            for count, (values, risk) in enumerate(islice(descend(training), wanted[-1] + 1)):
                if count in wanted:
                    found.append((risk.value, testing(values).error))
        return LearningCurve(np.array(wanted), *np.array(found).T)

    def _codes(self, paths: Paths) -> np.ndarray:
        codes = positions(labels_of(paths, None), self.classes_)
        if (codes < 0).any():
            raise ValueError("Some paths have a label that the classifier was not fitted to.")
        return codes

    def _refit(self, plug_in: HawkesMixture, paths: Paths, codes: np.ndarray) -> HawkesMixture:
        with work.serial_blas():
            if self.steps == "auto":
                self.steps_ = self._choose_steps(paths, codes)
            else:
                self.steps_ = checks.integer('steps, unless it is "auto",', self.steps, 0)
            if not self.steps_:
                return plug_in
            parameters = Parameters(plug_in, _mean_rate(paths))
            descent = descend(Risk(parameters, paths, codes))
            for count in range(self.steps_ + 1):
                with work.step("Refitting", count, self.steps_ + 1):
                    values, _ = next(descent)
        return parameters.to_mixture(values)

    def _choose_steps(self, paths: Paths, codes: np.ndarray) -> int:
        folds = make_folds(paths, codes)
        held, kept = folds.fold == INNER_FOLDS - 1, folds.training(INNER_FOLDS - 1)
        sizes = np.bincount(codes[kept], minlength=len(self.classes_))
        if not held.any() or not sizes.all():
            return 0

        def start(code: int) -> HawkesLasso:
            lasso = self.lassos_[code]
            fixed = HawkesLasso(
                lasso.decay_,
                [lasso.kappa_],
                ridge=lasso.ridge,
                inputs=lasso.inputs,
                forbidden=lasso.forbidden,
            )
            return fixed.fit(paths[kept & (codes == code)])

        models = [lasso.model_ for lasso in work.parallel(start, range(len(sizes)))]
        parameters = Parameters(HawkesMixture(models, sizes), _mean_rate(paths))
        training, validation = (Risk(parameters, paths[part], codes[part]) for part in (kept, held))
        risks = np.array(
            [validation(values).by_path for values, _ in islice(descend(training), MAX_AUTO_STEPS + 1)]
        )
        # A fall in risk counts only beyond its standard error, or the luckiest step would win.
        changes = risks - risks[0]
        return int((changes.mean(axis=1) + changes.std(axis=1) / np.sqrt(held.sum())).round(9).argmin())


class OESClassifier(PlugInClassifier):
    """The oracle on the estimated support: the true parameters, less the edges that the Lassos missed.

    Parameters
    ----------
    truth : the `HawkesMixture` that made the paths. Their labels are indices into its models.
    decay : the β of the Lassos, by default the true one.
    kappas, kappa_range, gamma : the grid of penalties and EBIC's γ, as in `HawkesLasso`.
    criterion, folds, ridge, inputs, forbidden : also as in `HawkesLasso`.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> truth = hz.scenario(1, n_components=10)
    >>> oracle = hz.OESClassifier(truth).fit(truth.simulate(300, end_time=5))
    >>> oracle.score(truth.simulate(1000, end_time=5, seed=1)) > 0.8
    True
    """

    def __init__(
        self,
        truth: HawkesMixture,
        decay: Any = None,
        kappas: Any = 40,
        kappa_range: Any = (1e-3, 1),
        gamma: float = 1.0,
        *,
        criterion: str = "ebic",
        folds: int = 5,
        ridge: float = 0.0,
        inputs: Any = (),
        forbidden: Any = (),
    ) -> None:
        super().__init__(
            decay,
            kappas,
            kappa_range,
            gamma,
            criterion=criterion,
            folds=folds,
            ridge=ridge,
            inputs=inputs,
            forbidden=forbidden,
        )
        self.truth = truth

    def _known_decay(self) -> float | None:
        return self.truth.models[0].decay if self.decay is None else given_decay(self.decay)

    def _refit(self, plug_in: HawkesMixture, paths: Paths, codes: np.ndarray) -> HawkesMixture:
        if not np.isin(self.classes_, range(len(self.truth.models))).all():
            raise ValueError(f"OES needs the labels of truth, 0 to {len(self.truth.models) - 1}.")
        models = []
        for label, lasso in zip(self.classes_, self.lassos_, strict=True):
            true = self.truth.models[int(label)]
            same = set(true.names) == set(lasso.components_)
            order = (
                [lasso.components_.index(name) for name in true.names] if same else range(paths.n_components)
            )
            adjacency = true.adjacency * lasso.support_[np.ix_(order, order)]
            explained = lasso.model_.process.explained[order] & true.process.explained
            models.append(replace(true, adjacency=adjacency, inputs=tuple(compress(true.names, ~explained))))
        return HawkesMixture(models, plug_in.weights)


class BayesClassifier(Classifier):
    """The best possible classifier: Bayes' rule with the truth. It needs no fit, and predicts 0 … K-1.

    Parameters
    ----------
    truth : the `HawkesMixture` that made the paths.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> truth = hz.scenario(1, n_components=10)
    >>> round(hz.BayesClassifier(truth).score(truth.simulate(1000, end_time=5)), 1)
    0.9
    """

    def __init__(self, truth: HawkesMixture) -> None:
        self.truth = truth

    def fit(self, paths: Paths | None = None, y: Any = None) -> Self:
        if not isinstance(self.truth, HawkesMixture):
            raise ValueError("truth must be a HawkesMixture.")
        self.classes_ = np.arange(len(self.truth.models))
        self._adopt(self.truth)
        return self

    def _probabilities(self, paths: Paths) -> np.ndarray:
        return self.fit().model_.predict_proba(paths)


def _mean_rate(paths: Paths) -> float:
    """Events a component in a unit of time. It is near 1 in the paper's study."""
    return max(paths.n_events, 1) / paths.n_components / paths.end_times.sum()
