"""A result belongs to the settings and files that made it: on the page, in pictures and in downloads."""

import io
import threading

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import hawkesviz as hz
from hawkesviz.dashboard.curves import simulated
from hawkesviz.plots import report
from tests.browser import visiting
from tests.dashboard.test_simulation_tab import SMALL
from tests.dashboard.test_your_data_tab import ring
from tests.uploading import facts, held, pick, send, unfold, upload, view

TYPE_AND_CANCEL = """async ([box, cancel, value]) => {
    box.value = value
    box.dispatchEvent(new Event("change"))
    await new Promise((done) => setTimeout(done, 30))
    cancel.click()
}"""
EVENTS = ring(["a", "b"], n_paths=12)


def trials(length):
    return f"trials{length}.csv", "path,end\n" + "".join(f"{path},{length}\n" for path in range(12))


@pytest.fixture(scope="module")
def refused(chromium, server):
    """A visitor whose last change was refused, so that the errors, the refit and the path are old."""
    with visiting(chromium, server) as visitor:
        visitor.open(f"{SMALL}&strength=0.5&end_time=50").click("Simulating").set("Edge strength", 1.5)
        assert "the limit is" in visitor.error() and visitor.dimmed("Classification error")
        yield visitor


def test_the_picture_leaves_out_what_is_old(refused):
    pixels = np.array(Image.open(refused.download("Figures")).convert("RGB")).reshape(-1, 3)
    colours = set(map(tuple, np.unique(pixels, axis=0).tolist()))
    true_edges, recommended_bar = (0x2B, 0x7B, 0xD6), (0x00, 0x9E, 0x73)
    assert true_edges in colours and recommended_bar not in colours


def test_a_refused_matrix_file_leaves_its_box_and_undims_nothing(refused):
    upload(refused.click("Your own network"), "Matrices", ("bad.csv", "0,1\n1,0\n"))
    refused.page.get_by_text("bad.csv has").wait_for()
    assert refused.dimmed("Classification error") and "the limit is" in refused.error()
    assert not refused.page.get_by_role("button", name="Remove bad.csv").count()


def test_a_kappa_outside_a_new_grid_moves_to_the_grids_end(refused):
    refused.set("Penalty κ", 0.002).click("Fitting").set("low end", 0.05)
    expect(refused.page.get_by_label("Penalty κ / κmax, typed")).to_have_value("0.05")


def test_an_unstable_class_that_is_not_on_view_is_named(dashboard):
    query = "?lesson=hawkes&end_time=2&edits=[[2,0,0,1.5]]"
    assert "class 2 is unstable" in dashboard.open(query).card("One path").inner_text()
    card = hz.Explorer(scenario="custom", n_components=2, end_time=1, edits=[[2, 0, 0, 1.5]]).current
    card.runner.wait()
    assert "class 2 is unstable" in card.panels["true"].note


def test_a_dimension_beyond_the_samples_moves_to_the_one_in_use(dashboard):
    dashboard.open("?lesson=curves&m1=45").set("Curves n", 12)
    expect(dashboard.page.get_by_label("Dimension m₁, typed")).to_have_value("11")
    assert "m₁ = 11" in dashboard.settle().card("Paper's rule").inner_text()


def test_a_cancelled_study_is_never_downloaded_as_the_one_before(dashboard):
    page = dashboard.open('?tab=study&n_components=[10]&n_paths=[100]&methods=["PI"]&n_test=100').page
    assert "study.csv" in dashboard.click("Advanced").files()
    controls = page.get_by_label("Seed, typed"), page.locator(".results").get_by_text("Cancel", exact=True)
    page.evaluate(TYPE_AND_CANCEL, [*(control.element_handle() for control in controls), 77])
    if "study.csv" in dashboard.settle().files():  # On a busy machine a run may have beaten the click.
        assert "seed=77" in pd.read_csv(dashboard.download("study.csv"))["study"][0]
    else:
        assert dashboard.dimmed("Error against n")


def test_curves_offer_no_kernel_of_earlier_settings(monkeypatch):
    explorer, gate = hz.Explorer(tab="curves", n_curves=20), threading.Event()
    assert explorer.results["X"].shape[0] == 20 and "kernel_paper.csv" in explorer.current.downloads()
    monkeypatch.setattr(simulated, "fits", lambda *_: gate.wait())
    explorer.settings.seed = 1
    explorer.current.runner.cancel()
    gate.set()
    assert not explorer.current.downloads() and not explorer.results


@pytest.fixture(scope="module")
def uploader(chromium, server):
    with visiting(chromium, server) as visitor:
        yield visitor.open("?tab=data&method=lasso")


@pytest.fixture
def loaded(uploader):
    """A visitor with events, and no trials."""
    for remove in uploader.page.get_by_role("button", name="Remove trials").all():
        remove.click()
    return upload(uploader, "Events", ("events.csv", EVENTS))


def test_results_go_as_another_file_starts_and_trials_given_meanwhile_wait_for_it(loaded):
    with held(loaded, "large.csv"):
        send(loaded, "Events", ("large.csv", EVENTS))
        send(loaded, "Trials", trials(20))
        loaded.page.get_by_role("button", name="Remove trials20.csv").wait_for()
        assert not loaded.settle().card("Summary").count() and loaded.files() == ["Figures (PNG)"]
    assert "trials='trials20.csv'" in loaded.copied() and "20" in str(facts(loaded))


def test_trials_that_fit_no_events_yet_wait_for_the_next(loaded):
    assert upload(loaded, "Trials", ("trials.csv", "path,end\nx,20\n")).error()
    upload(
        loaded, "Events", ("next.csv", "path,component,time\n" + "".join(f"x,a,{t}\n" for t in range(1, 9)))
    )
    assert "trials='trials.csv'" in loaded.copied()


@pytest.mark.parametrize("name", ["events.csv", "other.csv"])
def test_trials_of_earlier_events_are_set_aside_aloud_and_can_be_used_again(loaded, name):
    upload(loaded, "Trials", trials(30))
    assert "trials30.csv" not in upload(loaded, "Events", (name, EVENTS)).copied()
    expect(loaded.page.get_by_text("trials30.csv was read with the earlier events")).to_be_visible()
    assert "trials30.csv" in loaded.click("Use it again").copied()


def test_the_menus_forget_the_columns_of_an_earlier_file(loaded):
    menu = unfold(loaded, "More about").page.get_by_role("combobox", name="Time column").locator("option")
    assert "component" in menu.all_text_contents()
    assert upload(loaded, "Events", ("cut.parquet", "PAR1 and no more")).error()
    assert menu.all_text_contents() == ["automatic"] and not loaded.page.get_by_label("Role of").count()


def test_a_refused_change_dims_the_answers_and_a_click_on_them_chooses_nothing(loaded):
    shown = view(loaded, "Network").card("Kernel of").locator("h2").inner_text()
    for name in "a", "b":
        pick(unfold(loaded, "Change the fit"), "Inputs: add a component", name)
    assert "Every component is an input" in loaded.error() and loaded.dimmed("Weights")
    assert loaded.files() == ["Figures (PNG)"]
    assert loaded.tap("weight", 0, 0).card("Kernel of").locator("h2").inner_text() == shown
    assert not loaded.click("Remove b").error() and not loaded.dimmed("Weights")
    view(loaded.click("Remove a"), "Data")


def test_a_report_names_the_chapters_that_it_lacks():
    paths = hz.read_events(io.StringIO(ring(["a", "b"], ["one", "two"], n_paths=20)))
    page = report.page(hz.analyse(paths, "plugin"))
    assert "computed: the timeline and the forecast, the goodness of fit, the cross-validated error" in page
