import re
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import hawkesviz as hz
from hawkesviz.dashboard.curves.simulated import SIZES
from hawkesviz.dashboard.curves.tab import CurvesTab
from hawkesviz.dashboard.edge_check import EdgeCheck
from hawkesviz.plots.curves import Kernels
from tests.browser import PATIENCE
from tests.lag_cases import CASES, EDGE

HOSTILE = "<img src=x onerror=alert(1)>"


def check_shown(dashboard, number, n, noise=1.0, seed=0, known=True, **rule):
    model = hz.curve_model(number, noise)
    X, Y = model.simulate(n, seed)
    variance = model.noise_variance if known else None
    paper = hz.FunctionalRegression("penalised", noise_variance=variance, **rule).fit(X, Y)
    kernels, errors = dashboard.data("kernels"), model.dimension_errors(paper)
    expected = {"truth": model.kernel, "paper": paper.kernel_}
    for name, kernel in (expected | {"shrinkage": hz.FunctionalRegression().fit(X, Y).kernel_}).items():
        np.testing.assert_allclose(kernels[name][0], kernel.T, atol=1e-4)
    assert dashboard.data("sample curves")["Y"][1] == pytest.approx(Y[1])
    total = paper.contrast_ - paper.contrast_.min() + paper.penalty_
    assert dashboard.data("criterion")["sum"][: len(total)] == pytest.approx(total)
    assert dashboard.data("risk")["paper's rule"] == pytest.approx(errors)
    assert dashboard.data("dimensions")["m"] == [paper.m1_, errors.argmin() + 1]
    assert dashboard.page.get_by_label("Dimension m₁, typed").input_value() == str(paper.m1_)
    return model, paper


def test_each_control_moves_the_figures_and_the_link_restores_them(dashboard, capsys):
    dashboard.open("?tab=curves")
    check_shown(dashboard, 3, 400, 0.3)
    assert np.diff(np.log2(dashboard.data("error against n")["rate"])) == pytest.approx(-6.2 / 7.2)
    assert dashboard.card("Error against n").bounding_box()["y"] + 330 < 768
    dashboard.choose("Model", "2: smooth").set("Curves n", 120).set("Noise", 0.5).set("Penalty constant", 0.6)
    check_shown(dashboard, 2, 120, 0.5, kappa=0.6)
    dashboard.set("Dimension m₁", 7).click("Resample")
    check_shown(dashboard, 2, 120, 0.5, seed=1, kappa=0.6, m1=7)
    dashboard.click("Let the penalty choose").click("Advanced").set("Dimension m₂", 3)
    dashboard.page.get_by_text("σ² is known").click()
    link = dashboard.settle().copied("Copy link")
    assert "m1" not in link

    dashboard.open(link[link.index("?") :])
    model, paper = check_shown(dashboard, 2, 120, 0.5, seed=1, known=False, kappa=0.6, m2=3)
    rate = dashboard.data("error against n")
    assert rate["paper's rule"] == pytest.approx(model.learning_curve(paper, SIZES, seed=1))
    assert np.diff(np.log2(rate["rate"])) == pytest.approx(-1)
    exec(dashboard.copied(), {})
    error = capsys.readouterr().out.splitlines()[0].removeprefix("penalised: ")
    assert error in dashboard.card("Paper's rule").inner_text()
    assert hz.read_curves(dashboard.download("outputs.csv")).to_numpy() == pytest.approx(
        model.simulate(120, 1)[1]
    )
    table = pd.read_csv(dashboard.download("kernel_paper.csv"), index_col=0)
    assert table.drop(index="intercept", columns="ds").to_numpy() == pytest.approx(paper.kernel_)


def test_uploaded_curves_give_a_kernel_an_error_and_predictions(dashboard, tmp_path, monkeypatch, capsys):
    inputs, outputs = hz.curve_model(2).simulate(60)
    names = pd.Index([HOSTILE, "=1+1", *map(str, range(58))], name="day")
    X, Y = pd.DataFrame(inputs[:, ::4], names, range(25)), pd.DataFrame(outputs[:, ::10], names, range(-5, 5))
    monkeypatch.chdir(tmp_path)
    X.to_csv("x.csv", sep=";", decimal=",")
    Y[::-1].to_csv("y.tsv", sep="\t")
    Y.rename(index={HOSTILE: "other"}).to_csv("renamed.csv")
    (X[:7] + 1).to_csv("new.csv")

    def upload(label, name):
        dashboard.page.get_by_label(label, exact=True).set_input_files(tmp_path / name)

    dashboard.open("?tab=curves").click("Your curves")
    expect(dashboard.card("True kernel")).to_be_hidden()
    upload("Inputs X", "x.csv")
    upload("Outputs Y", "y.tsv")
    upload("New inputs", "new.csv")
    dashboard.page.get_by_text("of the 7 new inputs").wait_for()
    fitted = hz.FunctionalRegression(x_grid=X.columns, y_grid=Y.columns).fit(X, Y)
    scores = hz.cross_validate_curves(fitted, X, Y)
    np.testing.assert_allclose(dashboard.data("uploaded kernel")["kernel"][0], fitted.kernel_.T, atol=1e-6)
    assert dashboard.data("held-out error")["mean curve"] == pytest.approx(scores.pointwise[1])
    note = f"{scores.error:.4g}, against {scores.mean_curve_error:.4g} for the mean curve: the inputs help"
    assert note in dashboard.card("Cross-validated error").inner_text()
    predictions = pd.read_csv(dashboard.download(re.compile("^predictions.csv")), index_col="day")
    assert predictions.to_numpy() == pytest.approx(fitted.predict(X[:7] + 1))
    kernel = pd.read_csv(dashboard.download("kernel.csv"), index_col="s")
    ds = kernel.pop("ds").drop("intercept").to_numpy()
    by_hand = (X[:7].to_numpy() + 1) * ds @ kernel.drop("intercept").to_numpy() + kernel.loc[
        "intercept"
    ].to_numpy()
    assert predictions.to_numpy() == pytest.approx(by_hand)
    assert list(predictions.index[:2]) == [HOSTILE, "'=1+1"]

    dashboard.choose("Method", "Paper's rule")
    exec(dashboard.copied(), {})
    error = capsys.readouterr().out.split()[2]
    assert error != f"{scores.error:.4g}," and error in dashboard.card("Cross-validated error").inner_text()

    upload("Outputs Y", "renamed.csv")
    dashboard.page.get_by_text(f"{HOSTILE!r} of x.csv is not in renamed.csv").wait_for()
    expect(dashboard.card("Estimated kernel")).to_be_hidden()
    assert dashboard.click("Simulated").error() == ""
    expect(dashboard.card("True kernel")).to_be_visible()


def test_clicking_an_edge_of_a_recovered_network_checks_it(dashboard):
    dashboard.open("?n_components=10&n_paths=300")
    target, source = np.unravel_index(
        np.triu(dashboard.data("matrices")["recovered"][0], 1).argmax(), (10, 10)
    )
    dashboard.tap("matrices recovered", int(source), int(target))
    assert "Inside the band" in dashboard.card(f"source {source} → target {target}").inner_text()
    shown = dashboard.data("lag profile")
    paths = hz.scenario(1, 10).simulate(300, 5)
    paths = paths[paths.labels == 0]
    expected = hz.lag_profile(paths, hz.HawkesLasso(decay=3).fit(paths), source, target)
    assert shown["data"] == pytest.approx(expected.profile) and shown["upper"] == pytest.approx(
        expected.upper
    )
    np.testing.assert_allclose(dashboard.data("edge kernel")["kernel"][0], expected.kernel.T, atol=1e-5)


def off_loop(build):
    """Playwright leaves a stopped event loop in this thread, on which a runner would wait to draw."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(build).result()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "settings", [{"n_curves": 10, "m1": 50, "model": 3}, {"kappa": 0, "noise": 20, "m2": 1}]
)
def test_extreme_settings_are_drawn(settings):
    tab = off_loop(lambda: CurvesTab(CurvesTab.Settings(**settings)))
    wait_until(lambda: not tab.runner.busy)
    assert not tab.runner.status.failed
    assert tab.view.dimensions.marks.data["m"][0] == tab.view.fits.paper.m1_ == tab.view.m1.automatic


def test_a_kernel_on_an_uneven_grid_is_drawn_to_scale():
    kernels = Kernels("kernel", name="kernel")
    kernels.show(np.array([0.0, 1, 9]), np.array([5.0, 6]), kernel=np.array([[1.0, 2], [3, 4], [5, 6]]))
    data = kernels.source.data
    assert (data["x"], data["dw"], data["y"], data["dh"]) == ([-0.5], [10], [4.5], [2])
    assert np.bincount(data["kernel"][0][0].astype(int))[1::2].tolist() == [20, 90, 90]


def test_the_edge_check_shows_a_misfit_and_drops_it_for_an_error():
    check, paths = off_loop(EdgeCheck), CASES["delayed"].simulate(0)
    check.show(paths, EDGE, 0, 1)
    wait_until(lambda: not check.runner.busy)
    assert check.result.leaves_band and "0,1,0.2," in check.downloads()["lag_profile.csv"]()
    check.show(paths[0], EDGE, 0, 1)
    wait_until(lambda: check.runner.status.failed)
    assert "needs 20 events" in check.runner.status.text and not check.downloads()
