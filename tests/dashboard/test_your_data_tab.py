"""The Your data tab, in a real browser."""

import io
import re
import time
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

import hawkesviz as hz
from hawkesviz.cli import main
from hawkesviz.dashboard import links
from hawkesviz.dashboard import upload as uploads
from hawkesviz.dashboard.your_data.settings import DataSettings, with_labels
from hawkesviz.dashboard.your_data.tab import DataTab
from tests.browser import PATIENCE, POSITION, Dashboard, serving, visiting
from tests.events.test_layouts import AWKWARD
from tests.tour import Tour, log
from tests.uploading import TAB, enter, facts, pick, rows, send, unfold, upload, view

IMAGE = "<img src=x onerror=alert(1)>"
HOSTILE = [IMAGE, "=1+1", "$$x$$", "![a](/b.png)", "</script>:material/home:"]
LABELS = ["$$y$$", IMAGE]
MATRIX = "Bokeh.documents[0].get_model_by_name('weight')"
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


@pytest.mark.parametrize("name", ["neurons", "quakes", "flights"])
def test_an_example_shows_what_python_gives(dashboard, name):
    tour = Tour(dashboard.open(TAB), dashboard.page, None)
    tour.open_example(name)
    expect(tour.card("What was found")).to_contain_text("were unprompted")
    dashboard.page.locator(".results").get_by_text(
        "Cancel", exact=True
    ).first.click()  # The checks take long.
    tour.analysis = hz.analyse(hz.load_example(name), fitted=hz.load(dashboard.download("model.hawkes")))
    tour.check_network()
    assert dashboard.page.locator("section:visible").evaluate_all(
        "cards => cards.every((card) => card.getBoundingClientRect().bottom <= innerHeight)"
    )
    tour.check_timeline()
    tour.check_forecast()
    assert f"example={name}&view=forecast" in dashboard.copied("Copy link")


def test_an_uploaded_log_from_its_roles_to_the_copied_code_and_a_saved_model(
    dashboard, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    log().rename(columns={"component": "what"}).to_csv("log.csv", index=False)
    page = upload(dashboard.open(TAB), "Events", "log.csv").page
    assert rows(dashboard.card("each column's role"))[2] == log().iloc[0].astype(str).tolist()
    assert page.get_by_label("Role of time").input_value() == "time"
    paths = hz.read_events("log.csv", component="what", mark="size")
    analysis = hz.analyse(paths, inputs=["alarm"], forbidden=[("call", "visit")])
    tour = Tour(dashboard, page, analysis)
    tour.pick("Role of what", "component")  # Each choice drops the fit that the last one began.
    expect(tour.card("Summary")).to_contain_text("3: alarm, call, visit")
    tour.pick("Role of size", "mark")
    unfold(dashboard, "Change the fit")
    tour.pick("Inputs: add a component", "alarm")
    tour.pick("Forbidden edges: source", "call")
    tour.pick("Forbidden edges: target", "visit")
    analysis.compute(analysis.steps()[0])  # while the server fits too
    dashboard.settle().click("See the network")

    tour.check_all()
    assert analysis.fitted.model_.marks.slope > 0.5 and not analysis.fitted.support_[2, 1]
    code = dashboard.copied()
    assert ".complete()" in code
    exec(code.replace(".complete()", ""), copied := {})
    assert "cut=[('alarm', 'call')]" in code and copied["analysis"].options == analysis.options
    np.testing.assert_allclose(dashboard.data("fan")["mean"], copied["forecast"].fan()["mean"])
    scores = rows(view(dashboard, "Checks").card("Scores on the future"))
    assert scores[1][0] == "network" and float(scores[1][1]) > float(scores[-1][1])

    # A model that no fit would give shows that none is made.
    hz.save(hz.HawkesModel(1e-4, np.eye(3, k=1) / 8, 1e-3, components=paths.components), "own.hawkes")
    upload(view(dashboard, "Data"), "Saved model", "own.hawkes")
    tour.analysis = hz.analyse(paths, fitted=hz.load("own.hawkes"))
    tour.open("Network")
    tour.check_matrix()
    assert "fitted=hz.load('own.hawkes')" in dashboard.copied()
    assert "not a model saved" in upload(view(dashboard, "Data"), "Saved model", "log.csv").error()


def test_from_an_upload_to_the_same_predictions_on_the_command_line(dashboard, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.read_csv(io.StringIO(ring(list("abc"), ["x", "y"])))
    table.to_csv("events.csv", index=False)
    table.drop(columns="label").to_csv("new.csv", index=False)
    pd.DataFrame({"path": range(60), "group": np.arange(60) // 3, "end": 10}).to_csv(
        "trials.csv", index=False
    )
    upload(upload(dashboard.open(TAB + "&method=plugin"), "Trials", "trials.csv"), "Events", "events.csv")
    assert facts(dashboard)["Paths"] == "60 in 20 groups"
    assert "each group kept whole" in view(dashboard, "Classes").card("Cross-validated error").inner_text()
    expected = hz.analyse(hz.read_events("events.csv", "trials.csv"), "plugin").validation
    np.testing.assert_allclose(dashboard.data("errors")["error"], expected.scores["error"])
    assert dashboard.data("confusion")["paths"] == expected.confusion.to_numpy().ravel().tolist()

    upload(upload(view(dashboard, "Predictions"), "New trials", "trials.csv"), "New events", "new.csv")
    model = dashboard.download("model.hawkes")
    command = CliRunner().invoke(main, ["predict", str(model), "new.csv", "--trials", "trials.csv"])
    assert dashboard.download("predictions.csv").read_text(encoding="utf-8-sig") == command.stdout
    predicted = pd.read_csv(io.StringIO(command.stdout))["predicted"].tolist()
    assert [row[1] for row in rows(dashboard.card("Predictions"))[1:]] == predicted

    upload(view(dashboard, "Data"), "Saved model", model)
    upload(dashboard, "Events", "new.csv").click("Use it again")
    assert [row[1] for row in rows(view(dashboard, "Predictions").card("Predictions"))[1:]] == predicted


@pytest.fixture(scope="module")
def analysed(chromium, server):
    """A visitor who has uploaded a ring of components with hostile names."""
    visitor = Dashboard(chromium, server)
    visitor.page.on("dialog", lambda dialog: visitor.problems.append("a script ran"))
    yield upload(visitor.open(TAB), "Events", (IMAGE + ".csv", ring(HOSTILE, LABELS)))
    visitor.page.close()
    assert not visitor.problems


def check_words(visitor, go=lambda visitor, title: None):
    page = visitor.page
    go(visitor, "Edges")
    assert set(HOSTILE) <= {row[1] for row in rows(page.locator(".rows", has_text="probability"))}
    go(visitor, "Classes")
    expect(page.get_by_role("heading", name="Class $$y$$ minus class " + IMAGE)).to_be_visible()
    go(visitor, "Network")
    tips = [hover(visitor, "weight", place, place) for place in range(len(HOSTILE))]
    assert all(any(name in tip for tip in tips) for name in HOSTILE)
    assert not page.locator("img[src=x], img[src$='b.png'], mjx-container").count()


def test_users_words_stay_text_on_the_page(analysed):
    view(view(analysed, "Timeline"), "Forecast")
    check_words(analysed, view)
    upload(view(analysed, "Predictions"), "New events", ("new.csv", ring(HOSTILE, n_paths=3)))
    assert rows(analysed.card("Predictions"))[0][2:] == [f"P({label})" for label in LABELS]
    menu = analysed.page.get_by_role("combobox", name="Component", exact=True).locator("option")
    assert set(HOSTILE) < set(menu.all_text_contents())
    assert "'=1+1" in analysed.download("edges.csv").read_text(encoding="utf-8-sig")
    assert f"'{IMAGE}!' is unknown" in upload(analysed, "New events", ("b", ring([IMAGE + "!"]))).error()
    assert not analysed.card("Predictions").count()


def test_the_report_opens_offline_and_keeps_words_as_text(analysed, chromium, tmp_path):
    (file := tmp_path / "report.html").write_bytes(analysed.download("report.html").read_bytes())
    with visiting(chromium.browser, file.as_uri()) as reader:
        page = reader.page
        page.context.set_offline(True)
        page.on("request", lambda ask: ask.url == reader.url or reader.problems.append(ask.url))
        page.goto(reader.url)
        page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
        assert page.locator("h1").inner_text() == IMAGE + ".csv"
        expect(page.get_by_text("Timing clearly helps").first).to_be_visible()
        expect(page.get_by_role("heading", name="What comes next?")).to_be_visible()
        check_words(reader)


def test_a_choice_anywhere_is_made_everywhere(analysed):
    edges = view(analysed, "Edges").card("All edges")
    edges.get_by_role("button", name="weight").click()
    table = rows(edges)[1:]
    assert len(table) >= 5 and table == sorted(table, key=lambda row: float(row[3]))
    edges.locator("tbody tr").first.click()
    name = "{} → {}".format(*table[0])
    expect(edges.locator("tbody tr").first).to_have_attribute("aria-selected", "true")
    expect(view(analysed, "Network").card(f"Lag profile of {name}")).to_be_visible()
    assert analysed.page.get_by_role("combobox", name="Edge", exact=True).input_value() == name

    first = analysed.data("weight cells")["weight"][0]
    second = pick(analysed, "Class", IMAGE).data("weight cells")["weight"][0]
    np.testing.assert_array_equal(first > 0.25, second.T > 0.25)
    arrows = analysed.data("arrows")
    analysed.tap("graph", *(arrows[axis][1][len(arrows[axis][1]) // 2] for axis in ("xs", "ys")))
    expect(analysed.card(f"Kernel of {arrows['source'][1]} → {arrows['target'][1]}")).to_be_visible()
    chosen = analysed.data("chosen weight")
    assert second[round(chosen["top"][0] + 0.5), round(chosen["left"][0] + 0.5)] == pytest.approx(
        arrows["weight"][1]
    )

    corner = analysed.page.evaluate(POSITION, ["weight", 0, 0])
    analysed.page.evaluate(f"{MATRIX}.x_range.end = 1.5")
    analysed.page.mouse.dblclick(*corner)
    analysed.page.wait_for_function(f"{MATRIX}.x_range.end === 4.5")

    nodes = analysed.settle().data("nodes")
    analysed.tap("graph", nodes["x"][2], nodes["y"][2])
    component = nodes["component"][2]
    assert len(analysed.data("chosen weight")["left"]) == 3
    expect(view(analysed, "Background").card(f"Background of {component}")).to_be_visible()
    assert view(analysed, "Checks").data("chosen qq")["name"] == [component]
    expect(view(analysed, "Forecast").card(f"{component}: the next")).to_be_visible()


def test_bad_files_get_a_sentence(dashboard, tmp_path):
    upload(dashboard.open(TAB + "&method=lasso"), "Events", ("old.csv", ring(["é", "b"]).encode("cp1252")))
    assert "“Encoding”" in dashboard.error()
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
    pick(dashboard, "Role of 1", "time")
    assert facts(pick(dashboard, "Role of 2", "component"))["Events"] == "6"

    assert facts(upload(dashboard, "Events", AWKWARD / "counts_per_day.csv"))["Events"] == "9"
    assert facts(pick(dashboard, "Role of count", "not used"))["Events"] == "6"


def test_new_events_in_another_unit_are_converted_or_refused():
    seconds = pd.read_csv(io.StringIO(ring(list("abcd"), ["x", "y"], 30)))
    tab = DataTab(DataSettings(method="plugin"))

    def saved(heading, factor=1, rows=seconds):
        table = rows.assign(time=rows["time"] * factor).rename(columns={"time": heading})
        return uploads.File("events.csv", table.to_csv().encode())

    def predicted(file):
        predictions.files.events.value = file
        return tab.results()["predictions"]

    tab.controls.files.events.value = saved("time (ms)", 1000)
    tab.settings.end_time = "10000"
    tab.runner.wait()
    tab.settings.view = "predictions"
    predictions = tab.views["predictions"]
    expected = predicted(saved("time", 1000))
    assert set(expected["predicted"]) == {"x", "y"} and not predictions.force.visible
    pd.testing.assert_frame_equal(predicted(saved("time (s)")), expected)
    with pytest.raises(ValueError, match=r"unit looks different.*“Predict anyway”"):
        predicted(saved("time"))
    assert predictions.force.visible
    predictions.force.value = True
    assert len(tab.results()["predictions"]) == 30 and "force=True" in tab.code()
    with pytest.raises(ValueError, match="lack 2 of the model's 4"):
        predicted(saved("time (s)", rows=seconds[seconds["component"] < "c"]))
    predicted(saved("time (s)", rows=seconds[seconds["component"] < "d"]))
    assert "taken to have been silent" in predictions.section.words.notes[-1]
    predictions.files.trials.value = uploads.File("trials.csv", b"path\nz")
    with pytest.raises(ValueError, match="no row in “New trials”"):
        tab.results()


def test_a_fit_can_be_cancelled_and_resumed(dashboard):
    page = dashboard.open(TAB).page
    page.get_by_role("status").first.evaluate(CANCEL_THE_FIT)
    send(dashboard, "Events", ("ring.csv", ring(list("abcdef"), n_paths=300)))
    page.get_by_text("Cancelled").wait_for()
    assert facts(dashboard.settle())["Paths"] == "300" and dashboard.files() == ["Figures (PNG)"]
    page.get_by_role("button", name="See the network").click()
    page.get_by_role("button", name="Go on").click()
    dashboard.card("Weights").wait_for()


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

        owner, other = (Dashboard(chromium.browser, f"{address}/app") for _ in range(2))
        owner.open("?tab=data&method=plugin")
        text = ring(["Xconfidential", "b"], ["one", "two"])
        upload(owner, "Events", ("Xconfidential.csv", text))
        upload(view(owner, "Predictions"), "New events", ("new.csv", text))
        view(view(owner, "Timeline"), "Forecast")
        view(owner, "Network").tap("weight", 0, 1).download("report.html")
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
        _ = hz.Explorer(data=paths).results


@pytest.mark.parametrize("form", ["table", "paths", "analysis"])
def test_the_explorer_opens_on_data_from_python_and_follows_its_settings(form):
    paths = hz.read_events(log())
    data = {"table": log(), "paths": paths, "analysis": hz.analyse(paths, "lasso", decay=0.01, inputs=[0])}
    explorer = hz.Explorer(data=data[form], method="lasso")
    analysis = explorer.results["analysis"]
    assert analysis.paths.n_events == paths.n_events and (analysis is data["analysis"]) == (
        form == "analysis"
    )
    explorer.settings.forbidden = [("alarm", "call")]
    other = explorer.results["analysis"]
    assert analysis.fitted.support_[1, 0] and not other.fitted.support_[1, 0]
    assert other.options.get("decay") == analysis.options.get("decay")


def test_a_link_of_release_one_still_names_the_flights():
    settings = DataSettings()
    assert not links.apply(settings, {"example": "true"}) and settings.example == "flights"
    assert links.apply(settings, {"example": "other"}) and DataSettings(example=True).example == "flights"


def test_messages_name_the_controls():
    assert with_labels("Set `label` to '' for none, not `x`.") == "Set “Label column” to (none), not `x`."
