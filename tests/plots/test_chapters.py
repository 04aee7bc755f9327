"""The figures and sentences about a user's data, without a browser."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import hawkesviz as hz
from hawkesviz.evaluation.answers import Edge
from hawkesviz.evaluation.communities import communities
from hawkesviz.evaluation.findings import TOGETHER
from hawkesviz.evaluation.validation import Validation
from hawkesviz.plots import diagnostics, network, theme
from hawkesviz.plots.axes import abbreviations
from hawkesviz.plots.chapters import checks, classes, time
from hawkesviz.plots.chapters import network as chapters
from hawkesviz.plots.table import MAX_ROWS, row_count, table_data

# Only "c" excites "a", so that the order by community is a, c, b.
MODEL = hz.HawkesModel(1, [[0, 0, 0.5], [0, 0, 0], [0, 0, 0]], decay=1 / 840, components=list("abc"))
PATHS = replace(MODEL.simulate(5, 20), time_unit="s")


def test_shuffled_blocks_are_put_together_again():
    random = np.random.default_rng(0)
    blocks = random.integers(0, 8, 200)
    adjacency = random.random((200, 200)) < np.where(blocks[:, None] == blocks, 0.3, 0.002)
    groups = communities([adjacency])
    assert sorted(groups) == sorted(np.flatnonzero(blocks == block).tolist() for block in range(8))


def drawn(figure, name):
    return getattr(figure, "figure", figure).select_one({"name": name}).data


def test_heatmap_graph_and_sentence_agree_on_source_and_target():
    analysis = hz.analyse(PATHS, fitted=MODEL)
    assert "each “c” event triggers 0.5 extra “a” events, with a typical delay of 9.7 min" in str(analysis)
    heatmap, graph = analysis.plot_matrix(), analysis.plot_graph()
    (y,), (x,) = drawn(heatmap, "weight cells")["weight"][0].nonzero()
    assert heatmap.at(x, y) == Edge(2, 0) and heatmap.at(-1, 1) == 2 and heatmap.at(-1, 3) is None

    nodes, arrows = drawn(graph, "nodes"), drawn(graph, "arrows")
    a, b, c = nodes["x"] + 1j * nodes["y"]
    shaft, tip = (
        arrows["xs"][0] + 1j * arrows["ys"][0],
        complex(arrows["head_xs"][0][0], arrows["head_ys"][0][0]),
    )
    assert abs(shaft[0] - c) < 0.1 and abs(tip - a) < 0.1
    assert graph.at(shaft[10].real, shaft[10].imag) == Edge(2, 0) and graph.at(b.real, b.imag) == 1


def test_the_graph_keeps_the_strongest_edges_and_names_that_do_not_collide():
    adjacency = np.random.default_rng(0).random((200, 200))
    kept = adjacency[network.drawn_edges(adjacency)]
    np.testing.assert_array_equal(kept, np.sort(adjacency[~np.eye(200, dtype=bool)])[::-1][:230])
    (graph := network.Graph()).draw(adjacency, list(map(str, range(200))), [range(200)])
    assert network.LABELS / 2 < len(drawn(graph.plot, "node labels")["text"]) <= network.LABELS


@pytest.mark.parametrize("means", [[2.0], [0.01, 100.0]], ids=["one time scale", "a long tail"])
def test_the_area_under_a_kernel_is_its_weight_and_half_lies_before_the_delay(means):
    kernels = hz.Terms(0, 2, [1.0] if len(means) == 1 else [0.6, 0.4], means)
    plot = hz.analyse(PATHS, fitted=replace(MODEL, kernels=kernels)).plot_kernel("c", "a").figure
    curve, delay = drawn(plot, "kernel"), plot.center[-1].location
    before = curve["x"] <= delay
    assert np.trapezoid(curve["effect"], curve["x"]) == pytest.approx(0.5, rel=0.03)
    assert np.trapezoid(curve["effect"][before], curve["x"][before]) == pytest.approx(0.25, rel=0.08)
    assert ("log scale" in plot.xaxis.axis_label) == (len(means) > 1)


def test_the_time_course_is_in_a_readable_unit():
    model = hz.HawkesModel([0.01, 0.02], np.zeros((2, 2)), 1, hz.Background([0, 36_000], [1, 3]))
    path = replace(hz.Paths.from_lists([[[], []]], 36_000), time_unit="s")
    curve = drawn(diagnostics.time_course({"all": model}, path), "background")
    np.testing.assert_allclose(np.c_[curve["time"][0], curve["rate"][0]][[0, -1]], [[0, 0.9], [10, 2.7]])


def test_long_names_stay_apart_on_an_axis():
    names = [f"{side} pumping station {n}, pressure alarm" for side in ("North", "South") for n in range(100)]
    labels = abbreviations(names, network.LABEL_LENGTH)
    assert len(set(labels)) == len(names) and max(map(len, labels)) <= network.LABEL_LENGTH
    assert abbreviations(["unit 1", "?" * 20], 8) == ["unit 1", "????…???"]


def test_a_mark_and_a_horizon_are_called_by_their_names():
    dates = pd.date_range("2024-03-01", periods=100, freq="h")
    paths = hz.read_events(pd.DataFrame({"time": dates, "depth": np.arange(100) / 50}), mark="depth")
    analysis = hz.analyse(paths, fitted=hz.HawkesModel(2e-4, [[0.1]], 0.01, marks=hz.Marks(1.0, [0, 1])))
    assert "Each unit of depth multiplies" in str(analysis)
    assert analysis.plot_timeline().figure.select_one({"name": "timeline raster"}).yaxis.axis_label == "depth"
    assert analysis.plot_forecast("1h").title.startswith("The next hour, from 2024-03-05")


def test_components_that_only_act_on_themselves_are_said_to():
    fitted = SimpleNamespace(model_=replace(MODEL, adjacency=np.diag([0, 0.2, 0])), shared_share_=0.25)
    assert str(hz.analyse(PATHS, fitted=fitted)).startswith(f"{TOGETHER} One acts on itself: each “b”")
    assert TOGETHER not in str(hz.analyse(PATHS, fitted=fitted.model_))


def test_the_background_of_one_dated_recording_is_drawn_in_its_dates():
    paths = hz.read_events(pd.DataFrame({"time": ["2024-03-01 08:00", "2024-03-05 09:00"]}))
    times = drawn(hz.analyse(paths, fitted=hz.HawkesModel(1, [[0]], 1)).plot_background(), "background")[
        "time"
    ]
    assert pd.to_datetime(times[0][[0, -1]], unit="ms").strftime("%d %H").tolist() == ["01 08", "05 09"]


def test_one_actors_steps_are_said_once_and_their_weights_are_chances():
    model = hz.HawkesModel(
        1e-3, [[0, 40, 40], [30, 0, 0], [10, 0, 0]], 0.1, components=list("abc"), renewal=True
    )
    analysis = hz.analyse(model.simulate(1, 1500))
    chance = min(analysis.fitted.adjacency_.max(), 1)
    assert chance > 0.8 and f"leads straight to “a” {chance:.0%} of the time" in str(analysis)
    twice = hz.report(PATHS, hz.HawkesMixture([model, model]))
    assert "explosive" not in twice and "triggers" not in chapters.edges(analysis).answer
    for text in str(analysis), analysis.findings()[0][1], twice:
        assert text.count("steps: each ends the effects of earlier ones") == 1
    assert "steps" not in str(hz.analyse(PATHS, fitted=MODEL))


def test_a_steady_background_is_a_finding_only_where_it_was_estimated():
    paths = MODEL.simulate(50, 5)
    assert "No rise or fall" in time.background(hz.analyse(paths, decay=1)).answer
    assert "takes it to be constant" in time.background(hz.analyse(paths, "lasso", decay=1)).answer


@pytest.mark.parametrize(
    ("error", "verdict"),
    [(0.1, "clearly helps"), (0.27, "may help"), (0.35, "adds nothing"), (0.5, "does not tell")],
)
def test_the_verdict_on_timing(error, verdict):
    errors = np.array([error, 0.3, 0.5])
    scores = pd.DataFrame(
        {"method": list("xyz"), "error": errors, "lower": errors - 0.05, "upper": errors + 0.05}
    )
    confusion = pd.DataFrame([[3, 1], [0, 4]])
    result = Validation(error, (0, 1), confusion, scores, np.zeros(8), np.zeros(8), 5, False, ())
    assert verdict in classes.validation(result).answer


def test_evenly_spaced_events_are_a_plain_misfit():
    even = hz.Paths.from_lists([[np.arange(1, 100)]], end_time=100)
    assert checks.goodness(hz.goodness_of_fit(hz.HawkesModel(1, [[0]], 1), even)).answer.startswith("No (")


def test_a_long_table_says_that_it_is_cut():
    frame = pd.DataFrame({"weight": np.ones(MAX_ROWS + 1)})
    assert len(table_data(frame)["columns"][0]["values"]) == MAX_ROWS
    assert row_count(frame) == "The first 20,000 of 20,001 rows."


@pytest.mark.parametrize(
    "lists", [[[[0.5]]], [[[], []], [[1.0, 2.0], []]]], ids=["one event", "empty first path"]
)
def test_a_report_on_next_to_nothing(lists):
    paths = hz.Paths.from_lists(lists, end_time=3)
    model = hz.HawkesModel(1, np.zeros((paths.n_components,) * 2), 1)
    page = hz.report(paths, model, goodness=hz.goodness_of_fit(model, paths))
    assert "No edge was found" in page and "Does the model describe the data?" in page


def test_inhibition_common_causes_and_shared_activity_are_shown():
    model = replace(MODEL, adjacency=[[0, 0, -0.5], [0.2, 0, 0], [0, 0, 0]])
    fitted = SimpleNamespace(model_=model, common_cause_=model.adjacency > 0, shared_share_=0.25)
    analysis = hz.analyse(PATHS, fitted=fitted)
    assert "each “c” event prevents 0.5 “a” events" in str(analysis) and "common cause" in str(analysis)
    assert "25% of the events" in time.background(analysis).answer
    heatmap, arrows = analysis.plot_matrix(), drawn(analysis.plot_graph(), "arrows")
    marks = drawn(heatmap, "weight marks")
    assert [heatmap.at(x, y) for x, y in zip(marks["x"], marks["y"], strict=True)] == [Edge(0, 1)]
    assert heatmap.key[0][0] == "−0.5"
    assert arrows["colour"] == [theme.MISSED, theme.ACCENT] and arrows["dash"] == ["solid", "dashed"]
    assert ["common cause" in analysis.plot_kernel(*ends).note for ends in ("ca", "ab")] == [False, True]
    columns = {one["title"]: one["values"] for one in chapters.edges(analysis).exhibits[0].table["columns"]}
    assert columns["weight"] == [-0.5, 0.2] and columns["common cause"] == ["", "possible"]


def test_no_edge_has_no_time_scale():
    for model, has_edge in ((MODEL, True), (replace(MODEL, adjacency=np.zeros((3, 3))), False)):
        assert ("delay" in str(hz.analyse(PATHS, fitted=model))) == has_edge


def test_the_time_course_has_every_turn_of_a_rhythm_and_its_drift():
    rhythm, drift = hz.Profile([0, 0.5], [1, 3], period=1), hz.Profile([0, 300], [1, 3])
    model = hz.HawkesModel(2, [[0]], None, hz.Background(profiles=(rhythm, drift)))
    curve = drawn(diagnostics.time_course({"all": model}, hz.Paths.from_lists([[[]]], 300)), "background")
    times = np.arange(0, 300, 0.5)
    np.testing.assert_allclose(
        np.interp(times, curve["time"][0], curve["rate"][0]),
        2 * np.tile([0.5, 1.5], 300) * (0.5 + times / 300),
    )


def test_a_report_says_once_that_a_network_is_explosive():
    models = [replace(MODEL, adjacency=1.2 * np.eye(3)), replace(MODEL, adjacency=1.2 * np.eye(3))]
    assert hz.report(PATHS, hz.HawkesMixture(models)).count("is explosive") == 1
