"""Learn who excites whom from repeated recordings of events, and classify new recordings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hawkesviz.compiled import ensure_cache

if TYPE_CHECKING:
    from hawkesviz.analysis import analyse as analyse
    from hawkesviz.analysis import report as report
    from hawkesviz.dashboard.explorer import Explorer as Explorer
    from hawkesviz.estimators.cautions import FitWarning as FitWarning
    from hawkesviz.estimators.classifiers import BayesClassifier as BayesClassifier
    from hawkesviz.estimators.classifiers import ERMLRClassifier as ERMLRClassifier
    from hawkesviz.estimators.classifiers import OESClassifier as OESClassifier
    from hawkesviz.estimators.classifiers import PlugInClassifier as PlugInClassifier
    from hawkesviz.estimators.lasso import HawkesLasso as HawkesLasso
    from hawkesviz.estimators.recommended import HawkesClassifier as HawkesClassifier
    from hawkesviz.estimators.recommended import HawkesNetwork as HawkesNetwork
    from hawkesviz.evaluation.answers import difference_table as difference_table
    from hawkesviz.evaluation.answers import edge_table as edge_table
    from hawkesviz.evaluation.answers import prediction_table as prediction_table
    from hawkesviz.evaluation.attribution import attribute as attribute
    from hawkesviz.evaluation.backtesting import backtest as backtest
    from hawkesviz.evaluation.distances import hamming_distance as hamming_distance
    from hawkesviz.evaluation.distances import l2_distance as l2_distance
    from hawkesviz.evaluation.forecasting import forecast as forecast
    from hawkesviz.evaluation.goodness import goodness_of_fit as goodness_of_fit
    from hawkesviz.evaluation.profile import lag_profile as lag_profile
    from hawkesviz.evaluation.validation import cross_validate as cross_validate
    from hawkesviz.events.example import example_network as example_network
    from hawkesviz.events.example import load_example as load_example
    from hawkesviz.events.moments import until as until
    from hawkesviz.events.paths import Paths as Paths
    from hawkesviz.events.reading import read_events as read_events
    from hawkesviz.events.summary import summarize as summarize
    from hawkesviz.functional.models import curve_model as curve_model
    from hawkesviz.functional.reading import read_curves as read_curves
    from hawkesviz.functional.regression import FunctionalRegression as FunctionalRegression
    from hawkesviz.functional.validation import cross_validate_curves as cross_validate_curves
    from hawkesviz.model.background import Background as Background
    from hawkesviz.model.background import Profile as Profile
    from hawkesviz.model.hawkes import HawkesMixture as HawkesMixture
    from hawkesviz.model.hawkes import HawkesModel as HawkesModel
    from hawkesviz.model.kernels import Terms as Terms
    from hawkesviz.model.marks import Marks as Marks
    from hawkesviz.model.scenarios import custom_scenario as custom_scenario
    from hawkesviz.model.scenarios import scenario as scenario
    from hawkesviz.model.scenarios import without_hidden as without_hidden
    from hawkesviz.storage import load as load
    from hawkesviz.storage import save as save
    from hawkesviz.study import read_study as read_study
    from hawkesviz.study import run_study as run_study
    from hawkesviz.study import study_tables as study_tables
    from hawkesviz.study import summarize_study as summarize_study

# Names load on first use, so that a script or a command pays only for the libraries it needs.
_MODULES = {
    "Paths": "events.paths",
    "read_events": "events.reading",
    "load_example": "events.example",
    "example_network": "events.example",
    "until": "events.moments",
    "forecast": "evaluation.forecasting",
    "attribute": "evaluation.attribution",
    "backtest": "evaluation.backtesting",
    "Background": "model.background",
    "Profile": "model.background",
    "Terms": "model.kernels",
    "Marks": "model.marks",
    "HawkesModel": "model.hawkes",
    "HawkesMixture": "model.hawkes",
    "scenario": "model.scenarios",
    "custom_scenario": "model.scenarios",
    "without_hidden": "model.scenarios",
    "HawkesLasso": "estimators.lasso",
    "PlugInClassifier": "estimators.classifiers",
    "OESClassifier": "estimators.classifiers",
    "BayesClassifier": "estimators.classifiers",
    "ERMLRClassifier": "estimators.classifiers",
    "HawkesNetwork": "estimators.recommended",
    "HawkesClassifier": "estimators.recommended",
    "FitWarning": "estimators.cautions",
    "hamming_distance": "evaluation.distances",
    "l2_distance": "evaluation.distances",
    "cross_validate": "evaluation.validation",
    "goodness_of_fit": "evaluation.goodness",
    "run_study": "study",
    "FunctionalRegression": "functional.regression",
    "lag_profile": "evaluation.profile",
    "read_curves": "functional.reading",
    "curve_model": "functional.models",
    "cross_validate_curves": "functional.validation",
    "summarize": "events.summary",
    "edge_table": "evaluation.answers",
    "prediction_table": "evaluation.answers",
    "difference_table": "evaluation.answers",
    "read_study": "study",
    "summarize_study": "study",
    "study_tables": "study",
    "analyse": "analysis",
    "report": "analysis",
    "save": "storage",
    "load": "storage",
    "Explorer": "dashboard.explorer",
}
__all__ = list(_MODULES)

ensure_cache()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hawkesviz' has no attribute {name!r}")
    return getattr(import_module(f"hawkesviz.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
