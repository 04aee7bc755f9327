"""Each lesson's answer, checked on what its steps compute."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import hawkesviz as hz
from hawkesviz.dashboard import explorer
from hawkesviz.dashboard.lesson import BUILT_IN, LESSONS
from hawkesviz.dashboard.simulation.controls import Controls
from hawkesviz.dashboard.simulation.experiment import Experiment
from hawkesviz.dashboard.simulation.panels import remarks
from hawkesviz.dashboard.tab import Focus
from tests.dashboard.test_runner import until


def steps(name):
    lesson = LESSONS[name]
    return [explorer.make_settings(lesson.tab, lesson.settings | step) for step in lesson.steps.values()]


def outcome(settings):
    e = Experiment(settings)
    true, model = e.true_matrices()[0], e.recovered()[0]
    found = model.adjacency
    false, missed = ((found > 0) & (true == 0)).sum(), ((found == 0) & (true > 0)).sum()
    errors = {name: rate.error for name, rate in e.errors()[0].items()}
    return SimpleNamespace(
        false=false, missed=missed, l2=hz.l2_distance(true, found), decay=model.decay, **errors
    )


def hawkes(*settings):
    alone, linked, fast = (Experiment(one).story() for one in settings)
    assert (alone.parents < 0).all() and np.ptp(alone.intensities) == 0
    children = np.flatnonzero(linked.parents >= 0)
    assert (linked.parents[linked.parents[children]] >= 0).any()  # a cascade
    slow_lag, fast_lag = (
        (story.path.times - story.path.times[story.parents])[story.parents >= 0].mean()
        for story in (linked, fast)
    )
    assert fast_lag < slow_lag / 4 and fast.expected_events == pytest.approx(linked.expected_events, rel=0.05)


def instability(*settings):
    low, double, beyond = (Experiment(one).story() for one in settings)
    assert [low.radius, double.radius, beyond.radius] == pytest.approx([0.45, 0.9, 1.05])
    assert double.expected_events > 4 * low.expected_events and double.path.n_events > 2 * low.path.n_events
    model = Experiment(settings[2]).truth().models[0]
    quarters = np.diff([model.expected_counts(end).sum() for end in (5, 10, 15, 20)])
    assert (quarters[1:] > 2 * quarters[:-1]).all() and beyond.path.n_events > double.path.n_events


def kappa(*settings):
    small, chosen, large = map(outcome, settings)
    assert small.false > 2 * chosen.false and large.missed > 2 * chosen.missed
    assert chosen.false + chosen.missed < min(small.false, large.missed) and large.PI > chosen.PI + 0.015


def gamma(*settings):
    none, one, two = map(outcome, settings)
    assert none.false > one.false > two.false and none.missed < one.missed < two.missed


def size(*settings):
    small, large, more = map(outcome, settings)
    assert large.PI - large.Bayes > 1.5 * max(small.PI - small.Bayes, more.PI - more.Bayes)
    assert large.missed > 1.5 * max(small.missed, more.missed)


def oes(*settings):
    small, chosen, large = map(outcome, settings)
    assert small.missed <= 1 and abs(small.OES - small.Bayes) < 0.01 and small.Bayes + 0.05 < small.PI
    assert small.false > 100
    assert 0 < chosen.missed < 6 and chosen.Bayes + 0.01 < chosen.OES < chosen.PI - 0.01
    assert large.missed > 20 and large.Bayes + 0.05 < large.PI < large.OES - 0.05
    assert "OES does worse than PI" in LESSONS["oes"].answer


def refit(*settings):
    short, few, many = curves = [Experiment(one).learning_curve() for one in settings]
    assert all((np.diff(curve.training_risk) < 0).all() for curve in curves)
    assert few.training_risk[-1] < few.training_risk[0] / 2
    harm = [curve.test_error[-1] - curve.test_error[0] for curve in (short, few, many)]
    assert harm[1] > 0.04 and max(harm[0], harm[2]) < harm[1]
    assert all(Experiment(one).errors()[1] <= 30 for one in settings)  # ERMLR stops early.


def decay(*settings):
    slow, right, fast, estimated = map(outcome, settings)
    assert min(slow.l2, fast.l2) > 2 * right.l2 and min(slow.PI, fast.PI) > right.PI + 0.015
    assert estimated.decay == pytest.approx(3, rel=0.15) and estimated.PI < right.PI + 0.01


def stimulus(*settings):
    plain, shared, uneven, recommended = (
        np.count_nonzero(Experiment(one).recovered()[0].adjacency) for one in settings
    )
    assert max(plain, recommended) <= 4 and min(shared, uneven) > 180


def delays(*settings):
    plain, delayed, two_scales, power_law = experiments = [Experiment(one) for one in settings]
    weights = {}
    for e in experiments:
        e.recommended()
        weights[e] = {name: edges.totals(4).diagonal(-1).mean() for name, edges in e.kernels().items()}
        assert weights[e]["recommended"] == pytest.approx(0.7, rel=0.1)
    assert weights[plain]["Lasso"] == pytest.approx(0.7, rel=0.06)
    for e in two_scales, power_law:
        assert weights[e]["Lasso"] < min(0.63, weights[e]["recommended"] - 0.04)

    lags = np.linspace(0, 1, 101)
    peaks = {
        name: lags[edges.between(0, 1).kernel(lags).argmax()] for name, edges in delayed.kernels().items()
    }
    assert peaks["Lasso"] == 0 and peaks["recommended"] == pytest.approx(peaks["true"], rel=0.15)
    assert delayed.kernels()["true"].kernel(0) == 0
    loops = [e.recovered()[0].adjacency.diagonal()[1:] for e in (plain, delayed)]
    assert loops[0].max() < 0.02 and loops[1].min() > 0.04


def inhibition(*settings):
    lasso, recommended, exciting = map(Experiment, settings)
    true = lasso.true_matrices()[0]
    assert (true < 0).sum() == 2 and not lasso.recovered()[0].adjacency[true < 0].any()
    assert (exciting.recovered()[0].adjacency[true < 0] > 0.4).all()
    assert np.array_equal(np.sign(recommended.recovered()[0].adjacency), np.sign(true))
    assert 0 < lasso.story().intensities[:, [1, 3]].min(axis=0).max() < lasso.baseline / 3
    counts = lasso.training().counts().mean(axis=0)
    assert 0 < (lasso.baseline * lasso.end_time - counts[1]) / counts[0] < 0.8 * -true[1, 0]


def shared(*settings):
    one, mutual, hidden, six = experiments = [Experiment(one) for one in settings]
    true = [np.count_nonzero(e.true_matrices()[0]) for e in experiments]
    found = [np.count_nonzero(e.recovered()[0].adjacency) for e in experiments]
    assert true == [1, 4, 0, 0] and found == [1, 4, 4, 0]
    assert one.recovered()[0].adjacency[1, 0] > 0 and not remarks(one)
    assert all("a common cause could explain 2" in remarks(e) for e in (mutual, hidden))
    assert six.recommended()[0].shared_share_[0] > 0.05


def aftershocks(*settings):
    tab, days = explorer.tab_class("data")(settings[0], Focus([], [])), []
    for step in settings:
        tab.settings.now = step.now
        tab.runner.wait()
        found = tab.results()["forecast"]
        assert found.horizon == 1
        days.append(next(found.to_frame().assign(observed=found.observed()).itertuples()))
    ordinary, before, shock, hour, day = days
    events = tab.results()["paths"]
    largest = events.to_frame().query("2922 <= time < 3288").nlargest(1, "mark")  # in 2016
    assert largest["mark"].item() == pytest.approx(5.2, abs=0.05)
    moment = pd.Timestamp("2008-01-01") + pd.Timedelta(days=largest["time"].item())
    assert before.start < moment < shock.start < before.start + pd.Timedelta("61s")
    assert before.mean == pytest.approx(ordinary.mean, rel=0.3) and shock.mean > 10 * before.mean
    assert shock.observed > max(3 * shock.mean, 2 * shock.upper)
    assert hour.upper < hour.observed and hour.observed / hour.mean < 0.7 * shock.observed / shock.mean
    assert all(one.lower <= one.observed <= one.upper for one in (ordinary, day))


def curves(*settings):
    model = hz.curve_model(settings[0].model, noise=settings[0].noise)
    sample = model.simulate(settings[0].n_curves, seed=settings[0].seed)
    options = {"kappa": settings[0].kappa, "noise_variance": model.noise_variance}
    fits = [hz.FunctionalRegression("penalised", m1=one.m1, **options).fit(*sample) for one in settings]
    few, chosen, many = map(model.prediction_error, fits)
    assert min(few, many) > 1.5 * chosen and chosen < 1.3 * model.dimension_errors(fits[1]).min()


@pytest.mark.parametrize("name", LESSONS)
def test_the_claim_holds(name):
    globals()[name](*steps(name))


def test_a_teacher_adds_a_lesson_and_is_told_of_mistakes(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "LESSONS", dict(LESSONS))
    text = (BUILT_IN / "01-hawkes.toml").read_text(encoding="utf-8")
    mistakes = [
        ('"baseline", ', '"base", ', "'base', which is no control"),
        ('["path"]', '["raster"]', "'raster', which is no control or panel"),
        ("{decay = 15.0}", "{decay = 500}", "decay"),
        ("end_time =", "length =", "no setting 'length'"),
        ("question =", "query =", "mine.toml is not a lesson: it has an unknown key, `query`"),
        ("title =", "# title =", "mine.toml is not a lesson: it lacks `title`"),
        ('["path"]', '"path"', "`panels` must be a list"),
        ("{decay = 15.0}", "15.0", "'Fast decay' must be a table"),
        ("[steps]", "[steps", "mine.toml is not a lesson"),
    ]
    for right, wrong, message in mistakes:
        (tmp_path / "mine.toml").write_text(text.replace(right, wrong), encoding="utf-8")
        with pytest.raises(ValueError, match=message):
            explorer.add_lessons(tmp_path)
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig")
    explorer.add_lessons(tmp_path)
    mine = explorer.Explorer(lesson="mine", seed=3)
    until(lambda: not mine.current.runner.busy)
    assert mine.toolbar.query == "?v=1&lesson=mine&seed=3" and not mine.current.runner.status.failed


def test_a_teachers_lessons_are_ordered_by_number_and_replace_none(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "LESSONS", dict(LESSONS))
    text = (BUILT_IN / "01-hawkes.toml").read_text(encoding="utf-8")
    for name in "00-intro", "100-late", "20-next", "extra", "12-decay":
        (tmp_path / f"{name}.toml").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=r"12-decay\.toml and a built-in lesson would both open at"):
        explorer.add_lessons(tmp_path)
    (tmp_path / "12-decay.toml").unlink()
    explorer.add_lessons(tmp_path)
    assert list(explorer.LESSONS) == ["intro", *LESSONS, "next", "late", "extra"]


def test_a_lesson_of_one_path_is_limited_by_that_path_alone(dashboard):
    dashboard.open("?lesson=instability&strength=1.07")
    assert not dashboard.error() and "ρ = 1.07" in dashboard.card("One path").inner_text()
    assert "the limit is 50,000" in dashboard.set("Edge strength", 1.3).error()


def test_lessons_in_the_browser(dashboard):
    page = dashboard.open("?lesson=kappa").page
    assert page.locator("input[type=range]:visible").count() == 1 and page.get_by_role("region").count() == 3
    dashboard.click("Too large")
    assert np.array_equal(
        dashboard.data("matrices")["recovered"][0],
        np.float32(Experiment(steps("kappa")[2]).recovered()[0].adjacency),
    )
    page.wait_for_url("**?v=1&lesson=kappa&kappa=0.4")


def test_a_lesson_moves_the_forecast_until_the_visitor_does(dashboard):
    page = dashboard.open("?lesson=aftershocks").click("At the shock").page
    assert "In fact 260 followed" in dashboard.card("The next day, from 2016-06-10 08:04:39").inner_text()
    drawn = pd.to_datetime(dashboard.data("forecast rates")["x"], unit="ms")
    assert (drawn.min().day, drawn.max().day) == (7, 13)
    assert page.get_by_role("button", name="At the shock", pressed=True).count() == 1
    dashboard.tap("forecast rate", pd.Timestamp("2016-06-12").timestamp() * 1000, 1)
    assert not page.get_by_role("button", name="At the shock", pressed=True).count()
    assert dashboard.click("At the shock").card("The next day, from 2016-06-10 08:04:39").count() == 1


@pytest.mark.parametrize(
    ("values", "opened"), [({"inhibition": 0.2}, ["Beyond the paper"]), ({"seed": 1}, [])]
)
def test_a_link_beyond_the_paper_shows_its_controls(values, opened):
    sidebar = Controls(explorer.make_settings("simulation", values), print).sidebar(print)
    assert [part.title for part in sidebar if getattr(part, "opened", False)] == opened
