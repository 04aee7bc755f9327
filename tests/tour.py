"""A visitor's way through the Your data tab, on a page or in a notebook's cell, checked against Python."""

import time

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import hawkesviz as hz
from hawkesviz.dashboard.your_data.examples import EXAMPLES
from hawkesviz.model.causes import PARTS
from tests.browser import PATIENCE, POSITION, ROOT

LOG_CODE = f"import sys; sys.path.append({str(ROOT)!r}); from tests.tour import log"
NOW = (
    """Bokeh.documents.flatMap((doc) => [...doc.all_models]).findLast((one) => one.name === "now").location"""
)


def log():
    """Twenty days in which alarms, the larger the more, bring calls, and calls bring visits."""
    names, marks = ["alarm", "call", "visit"], hz.Marks(1.0, [0, 1, 2])
    model = hz.HawkesModel(2.5e-4, np.diag([0.8, 0.4], -1), 1 / 100, components=names, marks=marks)
    table = model.simulate(1, 20 * 86400).to_frame()
    dates = pd.Timestamp("2024-03-01") + pd.to_timedelta(table["time"], "s").dt.round("ms")
    return pd.DataFrame({"time": dates.astype(str), "component": table["component"], "size": table["mark"]})


def eventually(check):
    """A notebook gives no sign that it has caught up, so a check is repeated until it holds."""
    deadline = time.monotonic() + PATIENCE / 2
    while True:
        try:
            return check()
        except Exception:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


class Tour:
    """Parts are found by CSS within `scope`, as finding a role in a notebook takes seconds."""

    def __init__(self, visitor, scope, analysis):
        self.visitor, self.page, self.scope, self.analysis = visitor, visitor.page, scope, analysis

    def card(self, title):
        return self.scope.locator(f'section[aria-label*="{title}"]:visible')

    def open_example(self, name):
        self.scope.locator(f'button[aria-label="{EXAMPLES[name].title}"]').click()

    def open(self, title):
        self.scope.locator(f'[role=navigation] button[aria-label="{title}"]').click()

    def pick(self, label, title):
        self.scope.locator(f'select[aria-label="{label}"]').select_option(label=title)

    def place(self, figure, x, y):
        return eventually(lambda: self.page.evaluate(POSITION, [figure, float(x), float(y)]))

    def expect(self, source, column, expected, rtol=1e-5):
        eventually(lambda: np.testing.assert_allclose(self.visitor.data(source)[column], expected, rtol))

    def check_all(self):
        self.open("Network")
        self.check_network()
        self.check_timeline()
        self.check_forecast()
        self.check_zoom_and_cascade()
        self.check_now_and_what_if()

    def check_matrix(self):
        order = np.concatenate(self.analysis.communities)
        self.expect("weight cells", "weight", [self.analysis.network().adjacency[np.ix_(order, order)]])

    def check_network(self):
        analysis, network = self.analysis, self.analysis.network()
        self.check_matrix()
        source, target = (network.components[end] for end in network.strongest())
        expect(self.card("What was found")).to_contain_text(str(analysis.attribution))
        expect(self.card(f"Kernel of {source} → {target}")).to_be_visible()
        drawn = analysis.plot_kernel(source, target).figure.select_one({"name": "kernel"}).data
        for column in "effect", "lower", "upper":
            self.expect("kernel", column, drawn[column])

    def check_timeline(self):
        """In bins, the three parts add up to the events."""
        self.open("Timeline")
        analysis = self.analysis
        drawn = analysis.plot_timeline().figure.select_one({"name": "timeline rates"}).data
        for part in PARTS:
            self.expect("timeline rates", part, drawn[part])
        assert self.visitor.data("timeline counts")["image"][0].sum() == analysis.paths.n_events

    def check_forecast(self, **options):
        self.open("Forecast")
        expect(self.card("next")).to_contain_text("Expect")
        draws = self.card("next").locator(".tip").text_content().split()[3]
        expected = self.analysis.forecast(n_samples=int(draws.replace(",", "")), **options)
        for column in "mean", "lower", "upper":
            self.expect("fan", column, expected.fan()[column])
        return expected

    def check_zoom_and_cascade(self):
        self.open("Timeline")
        timeline, attribution = self.analysis.timeline, self.analysis.attribution
        expect(self.card("Events by likely cause")).to_be_visible()
        event = int(
            attribution.parent_probabilities[len(attribution) // 2 :].argmax() + len(attribution) // 2
        )
        point = "timeline raster", timeline.to_axis(timeline.positions[event]), timeline.heights[event]
        for _ in range(3):
            self.page.mouse.move(*self.place(*point))
            self.page.mouse.wheel(0, -200)
        expect(self.card("Fitted rate and events")).to_be_visible()

        def has_the_fitted_rate():
            drawn = self.visitor.data("timeline rates")
            times = [timeline.from_axis(x) for x in drawn["x"][1:-1]]
            assert 0 < np.ptp(times) < timeline.length / 50
            ratios = np.divide(drawn["unprompted"][1:-1], attribution.rates(times)["unprompted"])
            assert any(np.allclose(ratios, seconds, 1e-4) for seconds in (60, 3600, 86400))

        eventually(has_the_fitted_rate)
        self.page.mouse.click(*self.place(*point))
        self.expect(
            "timeline cascade",
            "x",
            timeline.to_axis(timeline.positions[attribution.cascade(event).index]),
            1e-12,
        )
        chance = attribution.parents_of(event)["probability"].iloc[0]
        expect(self.card("Likely parents").locator("dt").first).to_have_text(f"{chance:.0%}")

    def check_now_and_what_if(self):
        self.open("Forecast")
        timeline = self.analysis.timeline
        expect(self.card("next")).to_be_visible()
        self.page.mouse.move(*self.place("forecast raster", timeline.to_axis(timeline.length), 1))
        self.page.mouse.down()
        self.page.mouse.move(
            *self.place("forecast raster", timeline.to_axis(timeline.length / 2), 1), steps=4
        )
        self.page.mouse.up()
        at = timeline.from_axis(self.page.evaluate(NOW))
        assert abs(at / timeline.length - 0.5) < 0.02
        plain = self.check_forecast(at=at)
        explained = [name not in plain.inputs for name in plain.components]
        eventually(
            lambda: np.testing.assert_equal(
                self.visitor.data("followed")["count"][-1], plain.observed()[0, explained].sum()
            )
        )
        self.pick("What if: add an event", "alarm")
        self.pick("What if: cut an edge", "alarm → call")
        supposed = self.check_forecast(at=at, add=["alarm"], cut=[("alarm", "call")])
        self.expect("fan", "plain", plain.fan()["mean"])
        assert supposed.counts[..., 1].mean() < 0.7 * plain.counts[..., 1].mean()
