"""The Simulation tab: what the browser plots, against the library called directly."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import hawkesviz as hz
from hawkesviz.dashboard.simulation import exports, tab
from hawkesviz.dashboard.simulation.experiment import TEST_SEED, Experiment
from hawkesviz.dashboard.simulation.settings import SimulationSettings
from tests.dashboard.test_runner import until
from tests.uploading import upload

SMALL = "?n_components=6&n_paths=120&curve_steps=10"


def matrices(dashboard):
    return {name: values[0] for name, values in dashboard.data("matrices").items()}


def errors(dashboard):
    bars = dashboard.data("errors")
    return dict(zip(bars["method"], bars["error"], strict=True))


def pick(dashboard, group, option):
    dashboard.page.get_by_role("radiogroup", name=group).get_by_label(option, exact=True).check()
    dashboard.settle()


def assert_shows(dashboard, model, lasso, n_paths, seed, label=0, strength=1, index=None):
    truth = hz.scenario(**model)
    scaled = [hz.HawkesModel(m.baseline, strength * m.adjacency, m.decay, m.background) for m in truth.models]
    truth = hz.HawkesMixture(scaled)
    train, test = (
        truth.simulate(n_paths, model["end_time"], seed),
        truth.simulate(3000, model["end_time"], TEST_SEED),
    )
    lassos = [one.with_choice(index=index) for one in hz.PlugInClassifier(**lasso).fit(train).lassos_]
    shown, bars = matrices(dashboard), errors(dashboard)
    np.testing.assert_allclose(shown["true"], truth.models[label].adjacency, 1e-6)
    np.testing.assert_allclose(shown["recovered"], lassos[label].adjacency_, 1e-6)
    np.testing.assert_allclose(dashboard.data("ebic")["ebic"], [one.ebic_ for one in lassos])
    assert bars["PI"] == pytest.approx(1 - hz.PlugInClassifier().fit(train, lassos=lassos).score(test))
    assert bars["Bayes"] == pytest.approx(1 - hz.BayesClassifier(truth).score(test))
    path, _ = truth.models[label].genealogy(model["end_time"], seed)
    np.testing.assert_allclose(dashboard.data("events")["time"], path.times)


def test_each_control_moves_the_plotted_values(dashboard):
    dashboard.open(SMALL).click("Fitting").click("Simulating")
    model, lasso = {"number": 1, "n_components": 6, "end_time": 5}, {"decay": 3}
    rest = {"n_paths": 120, "seed": 0}

    def check(part=None, **changes):
        (rest if part is None else part).update(changes)
        assert not dashboard.error()
        assert_shows(dashboard, model, lasso, **rest)

    check()
    for label, value, part, name in [
        ("Components M", 5, model, "n_components"),
        ("Paths n", 90, rest, "n_paths"),
        ("Window T", 4, model, "end_time"),
        ("Edge strength", 0.9, rest, "strength"),
        ("Seed", 7, rest, "seed"),
        ("Grid points", 12, lasso, "kappas"),
        ("γ", 2.5, lasso, "gamma"),
    ]:
        dashboard.set(label, value)
        check(part, **{name: value})
    dashboard.page.get_by_role("slider", name="Decay β", exact=True).press("End")
    dashboard.settle()
    lasso["decay"] = 30
    check(model, decay=30)
    dashboard.set("low end", 0.01).set("high end", 0.5)
    check(lasso, kappa_range=(0.01, 0.5))
    dashboard.click("Resample")
    check(seed=8)
    pick(dashboard, "Scenario", "2")
    check(model, number=2)
    pick(dashboard, "Class", "3")
    check(label=2)
    pick(dashboard, "β to fit", "Set")
    dashboard.set("Assumed decay", 10)
    check(lasso, decay=10)
    pick(dashboard, "β to fit", "Fitted")
    check(lasso, decay="auto")
    dashboard.set("Penalty κ", 0.5)
    check(index=0)
    dashboard.tap("ebic figure", 0.0101, 1)
    check(index=11)
    dashboard.click("Let EBIC choose")
    check(index=None)
    dashboard.set("Shared stimulus", 0.3)  # These two come late, since they slow every later step.
    check(model, stimulus=0.3)
    dashboard.set("Uneven gain", 0.2)
    check(model, gain_sd=0.2)
    assert dashboard.set("Refit steps", 20).data("refit")["steps"][-1] == 20
    dashboard.open(dashboard.copied("Copy link").removeprefix(dashboard.url))
    check()


@pytest.mark.parametrize(
    "query",
    [
        "&scenario=2&shown_class=2&kappa=0.05&criterion=cv&ridge=2",
        "&edits=[[1,0,1,0.4]]&strength=0.8&stimulus=0.3&gain_sd=0.2&estimator=recommended",
    ],
)
def test_copied_code_and_downloads_give_the_plotted_numbers(dashboard, query):
    names = {}
    exec(dashboard.open(SMALL + query).copied(), names)
    shown = matrices(dashboard)
    assert errors(dashboard) == pytest.approx(names["errors"]) and len(names["errors"]) == 5
    np.testing.assert_allclose([shown["true"], shown["recovered"]], [names["true"], names["recovered"]], 1e-6)
    np.testing.assert_allclose(dashboard.data("refit")["error"], names["curve"].test_error)
    true, found = names["true"] > 0, names["recovered"] > 0
    assert np.array_equal(shown["edges"], 1 * (true & found) + 2 * (~true & found) + 3 * (true & ~found))
    assert f"Hamming {(true != found).mean():.3f}" in dashboard.card("Right and wrong").inner_text()
    curves = [-2 * one.held_out_path_ if "=cv" in query else one.ebic_ for one in names["lassos"]]
    np.testing.assert_allclose(dashboard.data("ebic")["ebic"], curves)
    table = pd.read_csv(dashboard.download("error_rates.csv"), index_col="method")
    assert table["error"].to_dict() == pytest.approx(names["errors"])
    assert dashboard.download("Figures").read_bytes().startswith(b"\x89PNG")


def test_beyond_the_paper(dashboard):
    assert not dashboard.open(SMALL).card("Kernel of").count()
    assert not dashboard.page.get_by_role("slider", name="Shared drift").count()
    dashboard.click("Beyond the paper").set("Inhibitory share", 0.3)
    pick(dashboard, "Kernel", "Delayed")
    assert "kernel=delayed&inhibition=0.3" in dashboard.copied("Copy link")
    names = {}
    exec(dashboard.copied(), names)
    truth = hz.scenario(1, 6, kernel="delayed", inhibition=0.3)
    true = truth.models[0].adjacency
    np.testing.assert_allclose([matrices(dashboard)["true"], names["true"]], [true, true], 1e-6)
    assert errors(dashboard) == pytest.approx(names["errors"]) and len(names["errors"]) == 5
    assert (matrices(dashboard)["edges"][true < 0] >= 2).all()  # The Lasso has no negative weights.

    target, source = np.argwhere(true > 0)[-1].tolist()
    drawn = dashboard.tap("matrices recovered", source, target).data("kernels")
    expect(dashboard.card(f"Kernel of the edge {source} → {target}")).to_be_visible()
    np.testing.assert_allclose(
        drawn["true"], truth.models[0].edges.between(source, target).kernel(drawn["x"])
    )
    np.testing.assert_allclose(drawn["Lasso"], names["lassos"][0].kernel(source, target, drawn["x"]))
    assert dashboard.data("totals")["true"][-1] == pytest.approx(true[target, source])
    assert np.isfinite(drawn["recommended"]).all()
    table = pd.read_csv(dashboard.download("kernels.csv")).set_index(["model", "source", "target"])
    assert table.loc[("true", source, target), "weight"] == pytest.approx(true[target, source])


def test_under_drift_the_oracles_are_hidden_and_the_copied_code_agrees():
    own = {"scenario": "custom", "n_components": 3, "edits": [[1, 0, 1, -0.4]], "strength": 0.9}
    e = Experiment(SimulationSettings(**own, kernel="two_scales", drift=0.4, n_paths=60, curve_steps=10))
    names = {}
    exec(exports.code(e), names)
    e.recommended()
    assert {name: rate.error for name, rate in e.rates().items()} == pytest.approx(names["errors"])
    assert set(names["errors"]) == {"PI", "ERMLR", "Recommended"} and e.training().n_components == 3
    assert np.array_equal(names["true"], e.true_matrices()[0]) and names["true"][0, 1] < 0
    again = exports.read_matrices(exports.downloads(e)["true_matrices.csv"]().encode(), "true.csv")
    assert again["n_components"] == 3 and again["edits"] == [[1, 0, 1, pytest.approx(-0.36)]]


def test_one_negative_weight_does_not_lift_the_limit():
    with pytest.raises(ValueError, match="the limit is 10,000,000"):
        Experiment(SimulationSettings(strength=1.5, end_time=50, edits=[[1, 0, 24, -0.1]])).training()


def test_editing_uploading_and_checking_an_edge(dashboard):
    before = matrices(dashboard.open(SMALL))["true"]
    dashboard.tap("matrices true", 4, 0).tap("matrices true", 0, 0)
    after = matrices(dashboard)["true"]
    assert before[0, 0] > 0 == before[0, 4] and after[0, 0] == 0 and after[0, 4] == pytest.approx(0.3)
    assert "edits=[[1,0,4,0.3],[1,0,0,0]]" in dashboard.copied("Copy link")
    dashboard.tap("matrices recovered", 4, 0)
    expect(dashboard.card("Lag profile, source 4 → target 0")).to_be_visible()
    dashboard.click("Your own network").click("Undo all edits")
    assert np.array_equal(matrices(dashboard)["true"], before) and not dashboard.card("Lag profile").count()

    upload(dashboard, "Matrices", ("<b>.csv", "0,0.5\n0,0\n0.2,0\n"))
    dashboard.page.get_by_role("alert").get_by_text("<b>.csv has").wait_for()
    upload(dashboard, "Matrices", ("<b>.csv", "0,0.5\n0,0\n0.2,0\n0,0.7\n"))
    dashboard.card("True network").get_by_text("1 edge ").wait_for()
    pick(dashboard, "Class", "2")
    np.testing.assert_allclose(matrices(dashboard)["true"], [[0.2, 0], [0, 0.7]], 1e-6)
    assert "ρ = 0.70" in dashboard.card("True network").inner_text()
    dashboard.set("Classes K", 3).set("Baseline μ", 2).set("New edge", 0.15).tap("matrices true", 0, 1)
    names = {}
    exec(dashboard.copied(), names)
    assert errors(dashboard) == pytest.approx(names["errors"]) and names["true"][1, 0] == 0.15
    assert len(names["truth"].models) == 3 and names["truth"].models[0].baseline[0] == 2


def test_errors_are_sentences_and_the_page_keeps_working(dashboard):
    dashboard.open(SMALL + "&gamma=<i>&strength=1.5&end_time=50&theme=dark")
    assert "Ignored in the link: gamma=<i> (needs a number from 0 to 3)" in dashboard.error()
    assert "the limit is 10,000,000" in dashboard.error()
    assert "unstable" in dashboard.card("True network").inner_text()
    dashboard.click("Simulating").set("Window T", 2)
    assert not dashboard.error() and len(errors(dashboard)) == 5
    for label, value in ("Edge strength", 1), ("Window T", 15), ("Paths n", 5000), ("Components M", 200):
        dashboard.page.get_by_label(f"{label}, typed").fill(str(value))
        dashboard.page.keyboard.press("Enter")
    dashboard.page.wait_for_url(re.compile("n_components=200"))
    expect(dashboard.click("Cancel").page.get_by_text("Cancelled.")).to_be_visible()
    dashboard.page.get_by_role("button", name="Go on").click()
    dashboard.page.locator(".status[data-state=busy]").wait_for()


def test_play_scrolls_the_path_in(dashboard):
    page = dashboard.open("?lesson=hawkes").click("Play").page
    page.wait_for_function("Bokeh.documents[0].get_model_by_name('path figure').x_range.start < 0")


def test_only_what_a_setting_affects_is_computed_again():
    settings, latest = SimulationSettings(scenario="custom", n_components=3, n_paths=60), {}

    def renewed(**changes):
        before = {name: result for name, (_, result) in latest.items()}
        settings.param.update(changes)
        e = Experiment(settings, latest)
        e.errors(), e.story(), e.lassos()
        return {name for name, (_, result) in latest.items() if result is not before.get(name)}

    renewed()
    assert renewed(kappa=0.1) == renewed(gamma=2) == {"errors"}
    assert renewed(n_kappas=5) == renewed(criterion="cv") == renewed(ridge=1) == {"errors", "_lasso_paths"}
    assert renewed(n_paths=70) == {"errors", "_lasso_paths", "training"}
    assert renewed(shown_class=2) == {"story"} and not renewed(fit_decay=9)


def test_in_a_crowd_the_recommended_classifier_waits_to_be_asked_for(monkeypatch):
    monkeypatch.setattr(tab, "visitors", lambda: 1000)
    view = hz.Explorer(n_components=3, n_paths=60, curve_steps=10).current
    until(lambda: not view.runner.busy)
    assert len(view.panels.bars.source.data["method"]) == 4 and view.panels.ask.visible
    view.panels.ask.clicks += 1
    until(lambda: not view.runner.busy)
    assert "Recommended" in view.panels.bars.source.data["method"] and not view.panels.ask.visible


@pytest.mark.parametrize(
    "text",
    [
        "0,0.5\n0,0\n0.2,0\n0,0.7\n",
        "a,b\n0,0.5\n0,0\n0.2,0\n0,0.7\n",
        ",0,1\n0,0,0.5\n1,0,0\n2,0.2,0\n3,0,0.7\n",
        "\ufeff0;0,5\r\n0;0\r\n\r\n0,2;0\r\n0;0,7\r\n",
        "Class,Target,x,y\n1,0,0,0.5\n1,1,0,0\n2,0,0.2,0\n2,1,0,0.7\n",
        "class,target,source 0,source 1\n1,0,0,0.5\n2,0,0.2,0\n1,1,0,0\n2,1,0,0.7\n",
        "source 1,target,source 0,class\n0.7,1,0,2\n0,0,0.2,2\n0.5,0,0,1\n0,1,0,1\n",
        "class,source 1,source 0\n2,0,0.2\n2,0.7,0\n1,0.5,0\n1,0,0\n",
        ",b,a\nb,0,0\na,0.5,0\na,0,0.2\nb,0.7,0\n",
    ],
)
def test_matrices_as_people_save_them(text):
    values = exports.read_matrices(text.encode(), "mine.csv")
    assert values["edits"] == [[1, 0, 1, 0.5], [2, 0, 0, 0.2], [2, 1, 1, 0.7]] and values["n_classes"] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("class,target,0,1\n1,0,0,0\n1,0,0,0\n2,0,0,0\n2,1,0,0\n", "one row for each target"),
        ("target,a,b\na,0,0\nc,0,0\na,0,0\nc,0,0\n", "the same as the sources"),
        ("0,0.5\n0,0\n", "for each of 2 to 8 classes"),
        ("0,0.5\n0,0\n-11,0\n0,0\n", "matrix 2, row 1, column 1"),
        ("0,0.5\n0,0\n0,\n0,0\n", "matrix 2, row 1, column 2"),
        ("0,0.5\n0,0\n0,x\n0,0\n", "'x'"),
    ],
)
def test_bad_matrices_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        exports.read_matrices(text.encode(), "mine.csv")


def test_downloads_read_back():
    e = Experiment(SimulationSettings(n_components=4, n_paths=60, curve_steps=10))
    files = {name: make().encode() for name, make in exports.downloads(e).items()}
    again = Experiment(SimulationSettings(**exports.read_matrices(files["true_matrices.csv"], "true.csv")))
    np.testing.assert_allclose(again.matrices(), e.matrices())
    paths = hz.read_events(io.BytesIO(files["training_events.csv"]), io.BytesIO(files["training_trials.csv"]))
    assert np.array_equal(paths.counts(), e.training().counts())
    assert len(pd.read_csv(io.BytesIO(files["ebic.csv"]))) == 120


def test_the_downloaded_truth_uploads_as_the_same_experiment_and_survives_a_reload(dashboard):
    before = errors(dashboard.open("?n_paths=45&curve_steps=10"))
    file = dashboard.download("true_matrices.csv")
    dashboard.page.get_by_text("Your own network").click()
    upload(dashboard, "Matrices", file).page.wait_for_url("**scenario=custom**")
    assert errors(dashboard.settle()) == before
    dashboard.page.reload()
    assert errors(dashboard.arrive()) == before and not dashboard.error()
