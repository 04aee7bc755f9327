"""What a visitor has made or waited for is kept, or they are asked first."""

import threading

import numpy as np

import hawkesviz as hz
from hawkesviz.dashboard.study import tab as study_tab
from hawkesviz.dashboard.your_data.source import Request
from tests.dashboard.test_simulation_tab import SMALL, matrices, pick
from tests.studies import assert_same
from tests.uploading import upload

ASKS_BEFORE_LEAVING = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"


def test_a_hand_built_network_returns_with_its_scenario_and_a_reload_asks_first(dashboard):
    page = dashboard.open(f"{SMALL}&scenario=custom&edits=[[1,2,1,0.4]]").page
    assert not page.evaluate(ASKS_BEFORE_LEAVING)
    pick(dashboard, "Scenario", "1")
    np.testing.assert_allclose(matrices(dashboard)["true"], hz.scenario(1, 6).models[0].adjacency, 1e-6)
    assert page.evaluate(ASKS_BEFORE_LEAVING)
    pick(dashboard, "Scenario", "Own")
    assert np.argwhere(matrices(dashboard)["true"]).tolist() == [[2, 1]]
    assert not page.evaluate(ASKS_BEFORE_LEAVING)


def test_a_reload_asks_before_it_drops_an_upload(dashboard):
    page = dashboard.open("?tab=data").page
    assert not page.evaluate(ASKS_BEFORE_LEAVING)
    upload(dashboard, "Trials", ("trials.csv", "path,label\n1,a\n"))
    assert page.evaluate(ASKS_BEFORE_LEAVING)


def test_ticking_a_classifier_runs_only_that_one_and_unticking_runs_none(monkeypatch):
    performed, perform = [], study_tab.perform
    monkeypatch.setattr(study_tab, "perform", lambda run: (performed.append(run.methods), perform(run))[1])
    plan = {"scenarios": [1], "n_components": [5], "n_paths": [100], "repeats": 1, "n_test": 100}
    explorer = hz.Explorer(tab="study", methods=["Bayes", "PI"], **plan)
    for methods in ["Bayes", "PI"], ["PI"], ["Bayes", "PI", "ERMLR"]:
        explorer.settings.methods = methods
        table = explorer.results["table"]
        assert table["method"].tolist() == methods
    assert performed == [("Bayes", "PI"), ("ERMLR",)]
    assert_same(table, hz.run_study(methods=methods, **plan))


def test_an_example_that_was_cancelled_can_be_tried_again(monkeypatch):
    gate = threading.Event()
    monkeypatch.setattr(Request, "fit", lambda _: gate.wait())
    tab = hz.Explorer(example="neurons").current
    tab.runner.cancel()
    tab.controls.try_example("neurons")
    started_again = tab.runner.busy
    tab.runner.cancel()
    gate.set()
    assert started_again
