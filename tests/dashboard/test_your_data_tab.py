"""The Your data tab, in a real browser."""

import io
import re
import time
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hawkesviz as hz
from hawkesviz.cli import main
from hawkesviz.dashboard import upload as uploads
from hawkesviz.dashboard.your_data.analysis import Analysis, Source
from hawkesviz.dashboard.your_data.settings import DataSettings, with_labels
from hawkesviz.dashboard.your_data.tab import DataTab
from tests.browser import PATIENCE, POSITION, Dashboard, serving
from tests.events.test_layouts import AWKWARD
from tests.uploading import TAB, enter, facts, pick, rows, send, upload

IMAGE = "<img src=x onerror=alert(1)>"
HOSTILE = [IMAGE, "=1+1", "$$x$$", "![a](/b.png)", "</script>:material/home:"]
LABELS = ["$$y$$", IMAGE]
CANCEL_THE_FIT = """status => new MutationObserver((_, watcher) => {
    if (!status.textContent.includes("Fitting")) return
    watcher.disconnect()
    status.querySelector("button").click()
    window.cancelled = true
}).observe(status, {subtree: true, childList: true})"""


def ring(names, labels=None, n_paths=60):
    """A CSV in which each component of a ring excites the next; in the second class, the one before."""
    adjacency = 0.5 * np.roll(np.eye(len(names)), 1, axis=0)
    models = [hz.HawkesModel(0.6, matrix, 4, components=names) for matrix in (adjacency, adjacency.T)]
    table = hz.HawkesMixture(models if labels else models[:1]).simulate(n_paths, 10).to_frame()
    table = table.assign(label=np.array(labels)[table["label"]]) if labels else table.drop(columns="label")
    return table.to_csv(index=False)


def hover(dashboard, figure, x, y):
    place = dashboard.page.evaluate(POSITION, [figure, x, y])
    dashboard.page.mouse.move(place[0] - 1, place[1])
    dashboard.page.mouse.move(*place)
    tooltip = dashboard.page.locator(".bk-tooltip-content:visible")
    tooltip.wait_for()
    return tooltip.inner_text()


def test_football_from_upload_to_the_same_predictions_on_the_command_line(dashboard, shared_data):
    events, trials = (shared_data / "events" / name for name in ("football.csv", "football.trials.csv"))
    upload(dashboard.open(TAB), "Trials", trials)
    upload(dashboard, "Events", events)
    assert facts(dashboard)["Paths"] == "304 in 140 groups"
    assert dashboard.data("weight cells")["weight"][0].shape == (23, 23)
    assert "each group kept whole" in dashboard.card("Cross-validated error").inner_text()
    sentence = dashboard.page.get_by_text("the model was wrong").inner_text()
    error, _, majority = map(float, re.findall(r"([\d.]+)%", sentence))
    assert error < majority / 2
    assert dashboard.card("Confusion matrix").locator("canvas").first.is_visible()
    assert dashboard.card("QQ plot").locator("canvas").first.is_visible()
    assert len(rows(dashboard.card("By component"))) == 1 + 23

    upload(dashboard, "New trials", trials)
    upload(
        dashboard, "New events", ("new.csv", pd.read_csv(events).drop(columns="label").to_csv(index=False))
    )
    model = dashboard.download("model.hawkes")
    command = CliRunner().invoke(main, ["predict", str(model), str(events), "--trials", str(trials)])
    assert command.exit_code == 0
    assert dashboard.download("predictions.csv").read_text(encoding="utf-8-sig") == command.stdout
    predicted = pd.read_csv(io.StringIO(command.stdout))["predicted"]
    assert len(predicted) == 304
    assert [row[1] for row in rows(dashboard.card("Predictions"))[1:]] == predicted[:100].tolist()


def test_earthquakes_by_network_in_days_and_the_copied_code(dashboard, shared_data, monkeypatch):
    upload(dashboard.open(TAB), "Events", shared_data / "layouts" / "usgs_month.csv")
    assert facts(dashboard)["Paths"] == "1"
    pick(dashboard, "Component column", "net")
    enter(dashboard, "Window", "1D")
    assert not dashboard.error()
    assert facts(dashboard)["Events"] == "11,393"
    assert dashboard.page.get_by_text(re.compile(r"has passed after [\d.]+ (s|min|h)\b")).is_visible()
    assert not dashboard.card("Cross-validated error").count()

    monkeypatch.chdir(shared_data / "layouts")
    exec(dashboard.copied(), copied := {})
    edges = pd.read_csv(dashboard.download("edges.csv"), keep_default_na=False)
    assert len(edges) and edges["source"].tolist() == copied["edges"]["source"].tolist()
    np.testing.assert_allclose(edges["weight"], copied["edges"]["weight"], rtol=1e-9)
    drawn = dashboard.data("weight cells")["weight"][0]
    np.testing.assert_allclose(np.sort(drawn[drawn != 0]), np.sort(edges["weight"]), rtol=1e-6)


@pytest.fixture(scope="module")
def analysed(chromium, server):
    """A visitor who has uploaded a ring of components with hostile names."""
    visitor = Dashboard(chromium, server)
    visitor.page.on("dialog", lambda dialog: visitor.problems.append("a script ran"))
    yield upload(visitor.open(TAB), "Events", (IMAGE + ".csv", ring(HOSTILE, LABELS)))
    visitor.page.close()
    assert not visitor.problems


def check_words(visitor):
    page = visitor.page
    assert {row[1] for row in rows(page.locator(".rows", has_text="probability"))[1:]} == set(HOSTILE)
    assert page.get_by_role("heading", name="Class $$y$$ minus class " + IMAGE).is_visible()
    tips = [hover(visitor, "weight", place, place) for place in range(len(HOSTILE))]
    assert all(any(name in tip for tip in tips) for name in HOSTILE)
    assert not page.locator("img[src=x], img[src$='b.png'], mjx-container").count()


def test_users_words_stay_text_on_the_page(analysed):
    check_words(analysed)
    upload(analysed, "New events", ("new.csv", ring(HOSTILE, n_paths=3)))
    assert rows(analysed.card("Predictions"))[0][2:] == [f"P({label})" for label in LABELS]
    menu = analysed.page.get_by_role("combobox", name="Highlight").locator("option")
    assert set(HOSTILE) < set(menu.all_text_contents())
    assert "'=1+1" in analysed.download("edges.csv").read_text(encoding="utf-8-sig")
    assert f"'{IMAGE}!' is unknown" in upload(analysed, "New events", ("b", ring([IMAGE + "!"]))).error()
    assert not analysed.card("Predictions").count()


def test_the_report_opens_offline_and_keeps_words_as_text(analysed, dashboard, tmp_path):
    (file := tmp_path / "report.html").write_bytes(analysed.download("report.html").read_bytes())
    page = dashboard.page
    page.context.set_offline(True)
    page.on("request", lambda ask: ask.url == file.as_uri() or dashboard.problems.append(ask.url))
    page.goto(file.as_uri())
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
    assert page.locator("h1").inner_text() == IMAGE + ".csv"
    assert page.get_by_text("Timing clearly helps").is_visible()
    check_words(dashboard)


def test_clicks_sort_the_edges_and_check_the_right_one(analysed):
    edges = analysed.card("All edges")
    edges.get_by_role("button", name="weight").click()
    table = rows(edges)[1:]
    assert len(table) >= 10 and table == sorted(table, key=lambda row: float(row[3]))
    edges.locator("tbody tr").first.click()
    name, source, target = table[0][:3]
    assert analysed.settle().card(f"source {source} → target {target}").is_visible()
    assert analysed.page.get_by_text(f"“{source}” to “{target}” in class {name}").is_visible()

    first = analysed.data("weight cells")["weight"][0]
    second = pick(analysed, "Class", IMAGE).data("weight cells")["weight"][0]
    np.testing.assert_array_equal(first > 0.25, second.T > 0.25)
    # In this class each component excites the one before it.
    y, x = np.unravel_index(second.argmax(), second.shape)
    analysed.tap("weight", int(x), int(y))
    assert any(analysed.card(f"source {HOSTILE[i]} → target {HOSTILE[i - 1]}").count() for i in range(5))


def test_bad_files_get_a_sentence(dashboard, tmp_path):
    upload(dashboard.open(TAB + "&method=lasso"), "Events", ("old.csv", ring(["é", "b"]).encode("cp1252")))
    assert "“Encoding”" in dashboard.error()
    dashboard.page.get_by_text("More about the file").click()
    assert facts(enter(dashboard, "Encoding", "cp1252"))["Components"] == "2: b, é"
    assert dashboard.download("edges.csv").read_text(encoding="utf-8").startswith("\ufeffclass,source")
    for name, content in {
        "empty.csv": b"",
        "photo.csv": bytes(range(256)) * 9,
        "cut.parquet": b"PAR1 and no more",
        "blank.csv": b"path,component,time\n1,a,0.5\n1,b,\n",
        IMAGE: f"{IMAGE},$$x$$\n1,2\n",
    }.items():
        error = upload(dashboard, "Events", (name, content)).error()
        assert name in error and "went wrong" not in error
        assert not dashboard.card("Summary").count()
    assert f"'{IMAGE}', '$$x$$'" in error

    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(uploads.MAX_UPLOAD_BYTES + 1)
    send(dashboard, "Events", huge)
    dashboard.page.get_by_text("huge.csv is over the limit of 200 MB").wait_for()


def test_several_files_no_header_and_a_count_column(dashboard, monkeypatch):
    monkeypatch.chdir(AWKWARD / "one_file_per_unit")
    upload(dashboard.open(TAB + "&method=lasso"), "Events", ["unit_a.txt", "unit_b.txt"])
    assert (facts(dashboard)["Components"], facts(dashboard)["Events"]) == ("2: unit_a, unit_b", "7")
    assert "hz.read_events(['unit_a.txt', 'unit_b.txt'])" in dashboard.copied()

    error = upload(dashboard, "Events", AWKWARD / "headerless_orders.csv").error()
    assert "there is no header" in error and "“Time column”" in error
    pick(dashboard, "Time column", "1")
    assert facts(pick(dashboard, "Component column", "2"))["Events"] == "6"

    assert facts(upload(dashboard, "Events", AWKWARD / "counts_per_day.csv"))["Events"] == "9"
    assert facts(pick(dashboard, "Count column", "(none)"))["Events"] == "6"


def test_new_events_in_another_unit_are_converted_or_refused():
    seconds = pd.read_csv(io.StringIO(ring(list("abcd"), ["x", "y"], 30)))
    tab = DataTab(DataSettings(method="plugin"))

    def saved(heading, factor=1, rows=seconds):
        table = rows.assign(time=rows["time"] * factor).rename(columns={"time": heading})
        return uploads.File("events.csv", table.to_csv().encode())

    def predicted(file):
        tab.new_files.events.value = file
        return tab.results()["predictions"]

    tab.inputs.files.events.value = saved("time (ms)", 1000)
    tab.settings.end_time = "10000"
    tab.runner.wait()
    expected = predicted(saved("time", 1000))
    assert set(expected["predicted"]) == {"x", "y"} and not tab.force.visible
    pd.testing.assert_frame_equal(predicted(saved("time (s)")), expected)
    with pytest.raises(ValueError, match=r"unit looks different.*“Predict anyway”"):
        predicted(saved("time"))
    assert tab.force.visible
    tab.force.value = True
    assert len(tab.results()["predictions"]) == 30 and "force=True" in tab.code()
    with pytest.raises(ValueError, match="lack 2 of the model's 4"):
        predicted(saved("time (s)", rows=seconds[seconds["component"] < "c"]))
    predicted(saved("time (s)", rows=seconds[seconds["component"] < "d"]))
    assert "taken to have been silent" in tab.sections["predictions"].words.notes[-1]
    tab.new_files.trials.value = uploads.File("trials.csv", b"path\nz")
    with pytest.raises(ValueError, match="no row in “New trials”"):
        tab.results()


def test_the_example_is_one_click_away_and_can_be_cancelled_and_resumed(dashboard):
    page = dashboard.open(TAB).page
    for _ in range(2):  # The button starts again what was cancelled.
        page.get_by_role("status").first.evaluate(CANCEL_THE_FIT)
        page.get_by_role("button", name="Try the example").click()
        page.wait_for_function("window.cancelled && !(window.cancelled = false)")
        page.get_by_text("Cancelled").wait_for()
    assert facts(dashboard.settle())["Paths"].startswith("365")
    assert not dashboard.card("Cross-validated error").count()
    page.get_by_role("button", name="Go on").click()
    dashboard.card("Cross-validated error").wait_for()
    assert "example=true" in dashboard.copied("Copy link")


def test_an_upload_is_private_and_is_freed_when_its_tab_closes(chromium):
    expiry = "--unused-session-lifetime", "1000", "--check-unused-sessions", "200"
    command = "-m", "panel", "serve", "app.py", "tests/census.py", "--address", "127.0.0.1", *expiry
    with serving(*command) as (_, address):

        def census():
            with urlopen(f"{address}/census?drow={'confidential'[::-1]}X") as answer:
                return [
                    int(count)
                    for count in re.search(r"census (\d+) (\d+) (\d+)", answer.read().decode()).groups()
                ]

        owner, other = (Dashboard(chromium, f"{address}/app") for _ in range(2))
        owner.open("?tab=data&method=plugin")
        text = ring(["Xconfidential", "b"], ["one", "two"])
        upload(owner, "Events", ("Xconfidential.csv", text))
        upload(owner, "New events", ("new.csv", text))
        owner.tap("weight", 0, 1).download("report.html")
        link = owner.copied("Copy link")
        assert "confidential" not in link
        heard = []
        other.page.on(
            "websocket", lambda socket: socket.on("framereceived", lambda frame: heard.append(str(frame)))
        )
        upload(other.open(link[link.index("?") :]), "Events", ("other.csv", ""))
        assert "other.csv" in "".join(heard) and "confidential" not in "".join(heard)
        other.click("Remove other.csv")
        assert all(census())

        owner.page.close()
        deadline = time.monotonic() + PATIENCE / 4
        while any(left := census()):
            assert time.monotonic() < deadline, f"Files, paths and texts left: {left}"
            time.sleep(0.5)
        other.page.close()
        assert not owner.problems + other.problems


def test_the_server_too_refuses_an_upload_over_the_limit(monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 5)
    box = uploads.Upload()
    piece = {"ticket": 1, "name": "a.csv", "size": 4, "base64": "YWJj"}
    for start in (0, 3):
        box._handle_msg(piece | {"start": start})
    assert box.value is None
    box._handle_msg(piece | {"start": 0, "size": 3})
    assert box.value.data == b"abc"


def test_too_many_components_for_the_page_are_refused_before_fitting():
    paths = hz.Paths.from_lists([[[1.0]] * 501], end_time=2)
    with pytest.raises(ValueError, match="501 components, and this page's limit is 500"):
        Analysis(Source(), "recommended", paths=paths).fit()


def test_messages_name_the_controls():
    assert with_labels("Set `label` to '' for none, not `x`.") == "Set “Label column” to (none), not `x`."
