"""The Study tab in a browser, its figures, and how it gives way."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import holoviews as hv
import numpy as np
import pytest

import hawkesviz as hz
from hawkesviz.dashboard.scheduling import QUEUE, Urgency
from hawkesviz.dashboard.study.settings import StudySettings
from hawkesviz.dashboard.study.tab import StudyTab
from hawkesviz.plots.study import StudyPlots
from hawkesviz.study import runs
from hawkesviz.study.summary import theorem_rate
from tests.browser import PATIENCE
from tests.studies import assert_same

LINK = '?tab=study&n_components=[10]&n_paths=[100,300]&methods=["Bayes","PI"]&n_test=200'


def toggle(dashboard, name):
    dashboard.page.get_by_role("button", name=name, exact=True).click()
    return dashboard.settle()


def test_the_tab_draws_downloads_and_copies_the_same_study(dashboard):
    toggle(dashboard.open(LINK), "ERMLR")
    table = hz.read_study(dashboard.download("study.csv"))
    namespace = {}
    exec(dashboard.copied(), namespace)
    assert_same(table, namespace["table"])
    drawn = dashboard.data("test error")
    means = table.groupby(["method", "n_paths"])["error"].mean()
    assert len(means) == len(drawn["mean"]) == 6
    assert drawn["mean"] == pytest.approx(means[list(zip(drawn["name"], drawn["x"], strict=True))].tolist())
    paper = dashboard.data("paper's test error")
    assert ("paper's PI", 300, 0.155) in zip(paper["name"], paper["x"], paper["mean"], strict=True)
    assert "paper's" in dashboard.card("Error against n").inner_text()
    (image,) = dashboard.data("supports")["share"]
    np.testing.assert_array_equal(image[:, :10], hz.scenario(1, 10).models[0].adjacency > 0)
    assert "ERMLR" in dashboard.copied("Copy link")

    dashboard.page.get_by_text("Show the paper's values").click()
    assert "paper's" not in dashboard.settle().card("Error against n").inner_text()
    assert "Choose at least one" in toggle(dashboard, "10").error()


def test_a_study_fills_in_and_can_be_cancelled_and_continued(dashboard):
    page = dashboard.page
    page.goto(dashboard.url + "?tab=study&n_components=[25,200]&n_paths=[100,300,600]&repeats=30")
    dashboard.card("Error against n").get_by_text("of 180 runs").wait_for()
    page.get_by_role("button", name="Cancel").click()
    part = hz.read_study(dashboard.settle().download("study.csv"))
    assert 0 < len(part) < 180 * 5
    page.get_by_role("button", name="Go on with the study").click()
    page.locator(".status[data-state=busy]").wait_for()
    page.get_by_role("button", name="Cancel").click()
    assert len(hz.read_study(dashboard.settle().download("study.csv")).merge(part)) == len(part)


def test_the_study_waits_while_a_live_view_computes(monkeypatch):
    settings = StudySettings(n_components=[5], n_paths=[100], methods=["PI"], repeats=2, seed=4321)
    measured, measure = [], runs._Trial._measure
    entered, live = threading.Event(), threading.Event()

    def held(trial, method):
        entered.set()
        live.wait(PATIENCE)
        measured.append(measure(trial, method))
        return measured[-1]

    monkeypatch.setattr(runs._Trial, "_measure", held)
    with ThreadPoolExecutor(1) as plain:  # Playwright leaves an idle event loop on the main thread.
        tab = plain.submit(StudyTab, settings).result()
    assert entered.wait(PATIENCE)
    with QUEUE.turn(Urgency.FIRST, threading.Event()):
        live.set()
        time.sleep(0.7)
        assert not measured
    deadline = time.monotonic() + PATIENCE
    while tab.runner.busy and time.monotonic() < deadline:
        time.sleep(0.02)
    assert len(tab.latest.table) == 2 and not tab.runner.status.failed


def test_the_figures_render_with_legends_and_the_theorems_slope():
    table = hz.run_study(2, 10, [30, 120], 2, ["Bayes", "PI", "Lasso"], n_test=300)
    plots = StudyPlots(table, scenario=2)
    n, rate = plots.excess(10).get("Curve.I").array().T
    assert rate / rate[0] == pytest.approx(theorem_rate(2, 10, n) / theorem_rate(2, 10, n[0]))
    ours = plots.distance("l2", 10).get("Scatter.Ours").data
    assert set(zip(ours["name"], ours["x"], strict=True)) == {
        ("PI", 10),
        ("PI", 40),
        ("Lasso", 30),
        ("Lasso", 120),
    }
    assert len(hv.render(plots.seconds(120), backend="bokeh").legend[0].items) == 2
