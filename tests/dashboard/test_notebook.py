"""The dashboard inside a real JupyterLab with its default limits, after Run All Cells."""

import re
import sys

import nbformat
import panel as pn
import pytest
from playwright.sync_api import expect

import hawkesviz as hz
from hawkesviz.dashboard import notebook
from tests.browser import ROOT
from tests.dashboard.test_runner import until
from tests.dashboard.test_your_data_tab import ring
from tests.lab import box, card, click, command, evaluate, opened, output, run, type_into
from tests.tour import LOG_CODE, Tour, log

SMALL_DEFAULTS = """from hawkesviz.dashboard.explorer import tab_class
tab_class("simulation").Settings.param.update(n_components=6, n_paths=60, curve_steps=10)
tab_class("study").Settings.param.update(n_components=[5], n_paths=[100], methods=["PI"], n_test=100)
tab_class("data").Settings.method = "lasso"
"""
# With that of notebooks/explorer.ipynb, one explorer starts on each tab.
MORE_CELLS = [
    SMALL_DEFAULTS,
    'hz.Explorer(tab="data")',
    'hz.Explorer(tab="study")',
    'hz.Explorer(tab="curves")',
]
TITLES = ["Simulation", "Your data", "Study", "Curves"]
# Through ipywidgets, Panel asks its CDN for some stylesheets. The explorer must work without them.
REFUSED_STYLESHEET = r"outside request: https://cdn\.holoviz\.org/panel/.*\.css|net::ERR_NAME_NOT_RESOLVED"


@pytest.fixture(scope="module")
def visitor(chromium, tmp_path_factory):
    """A visitor to the notebook, all of whose cells have been run."""
    cells = nbformat.read(ROOT / "notebooks" / "explorer.ipynb", as_version=4)
    cells.cells += [nbformat.v4.new_code_cell(code) for code in MORE_CELLS]
    with opened(chromium, cells, tmp_path_factory.mktemp("lab")) as visitor:
        command(visitor.page, "notebook:run-all-cells")
        yield visitor
    assert not visitor.problems, "\n".join(visitor.problems)


@pytest.fixture
def lab(visitor):
    return visitor.page


def use_simulation(cell):
    type_into(cell, "Components M", 4)
    edges = (hz.scenario(1, 4).models[0].adjacency > 0).sum()
    expect(card(cell, "True network, class 1").locator(".note")).to_contain_text(f"{edges} edges")


def use_your_data(cell):
    file = {"name": "ring.csv", "mimeType": "text/csv", "buffer": ring(["ant", "bee"], n_paths=12).encode()}
    cell.locator('input[aria-label="Events"]').set_input_files(file)
    expect(card(cell, "Summary")).to_contain_text("bee")


def use_study(cell):
    type_into(cell, "Repeats", 1)
    expect(card(cell, "Error against n")).to_contain_text("1 of 1 runs")


def use_curves(cell):
    type_into(cell, "Dimension m₁", 7)
    expect(card(cell, "Paper's rule").locator(".note")).to_contain_text("m₁ = 7,")


USES = dict(zip(TITLES, [use_simulation, use_your_data, use_study, use_curves], strict=True))


def test_after_run_all_the_controls_the_figures_and_python_agree(lab):
    cell = output(lab, "explorer = hz.Explorer")
    edges = (hz.scenario(1, 12).models[0].adjacency > 0).sum()
    expect(card(cell, "True network, class 1").locator(".note")).to_contain_text(f"{edges} edges")
    expect(box(cell, "Components M")).to_have_value("12")
    expect(card(cell, "One path of class 1").locator("button")).to_have_text("Play")
    type_into(cell, "Paths n", 90)
    until(lambda: evaluate(lab, "explorer.settings.n_paths") == 90)
    assert evaluate(lab, "len(explorer.results['paths'])") == 90
    cell.locator('summary:text-is("Beyond the paper")').click()  # Its controls and cards are made only now.
    expect(box(cell, "Shared drift")).to_have_value("0")
    expect(card(cell, "Effect so far").locator(".note")).to_contain_text("Weight: true")


def test_an_output_gets_its_contents_only_once_drawn_so_that_it_misses_no_update():
    slider = pn.widgets.IntSlider(end=20, value=10)
    placeholder, frame = notebook.Cells(slider).output(loop=None).objects
    assert not frame.objects
    placeholder._handle_msg("drawn")
    assert frame.objects == [slider]


@pytest.mark.parametrize("start", TITLES)
def test_each_tab_leads_to_every_other(lab, start):
    sources = ["explorer = hz.Explorer", 'tab="data"', 'tab="study"', 'tab="curves"']
    cell = output(lab, sources[TITLES.index(start)])
    for title in [other for other in TITLES if other != start]:
        click(cell, title)
        USES[title](cell)
        click(cell, start)
    USES[start](cell)
    assert lab.evaluate("largestMessage") < 1e6


def test_each_example_and_an_uploaded_log_show_what_python_gives(visitor, lab):
    cell = run(lab, 'own = hz.Explorer(tab="data")\nown')
    for name in "neurons", "quakes", "flights":
        tour = Tour(visitor, cell, hz.analyse(hz.load_example(name), "lasso"))
        tour.open_example(name)
        tour.check_network()
        tour.open("Data")
    file = {"name": "log.csv", "mimeType": "text/csv", "buffer": log().to_csv(index=False).encode()}
    cell.locator('input[aria-label="Events"]').set_input_files(file)
    tour = Tour(visitor, cell, hz.analyse(hz.read_events(log()), "lasso"))
    expect(card(cell, "Summary")).to_contain_text("alarm")
    tour.check_all()


def test_an_analysis_and_its_plots_display_themselves_and_open_an_explorer(visitor, lab):
    cell = run(lab, f'{LOG_CODE}\nanalysis = hz.analyse(hz.read_events(log()), "lasso")\nanalysis')
    frame = cell.frame_locator("iframe")
    expect(frame.locator("figure", has_text="What was found")).to_contain_text("“alarm” event triggers")
    expect(frame.locator("figure", has_text="Kernel of").locator("canvas").first).to_be_visible()
    frame = run(lab, "analysis.plot_timeline()").frame_locator("iframe")
    expect(frame.locator("canvas").first).to_be_visible()
    cell = run(lab, "given = hz.Explorer(data=analysis)\ngiven")
    expect(card(cell, "What was found")).to_contain_text("“alarm” event triggers")
    assert evaluate(lab, "given.results['analysis'] is analysis")


def test_an_explorer_that_is_displayed_again_moves_there_as_it_now_is(lab):
    type_into(run(lab, 'lesson = hz.Explorer(lesson="hawkes")\nlesson'), "Edge strength", 0.5)
    until(lambda: evaluate(lab, "lesson.settings.strength") == 0.5)
    expect(box(run(lab, "lesson  # again"), "Edge strength")).to_have_value("0.5")
    expect(output(lab, "lesson = ").locator("section")).to_have_count(0)


def test_the_explorer_works_in_vs_codes_mode(visitor, lab):
    cell = run(lab, 'import panel as pn\npn.extension(comms="vscode")\nhz.Explorer(lesson="hawkes")')
    click(cell, "No edges")
    expect(card(cell, "One path of class 1")).to_contain_text(" 0 triggered")
    click(cell, "Study")
    use_study(cell)
    visitor.problems[:] = [text for text in visitor.problems if not re.search(REFUSED_STYLESHEET, text)]


@pytest.mark.parametrize(
    ("settings", "keys"),
    [
        (
            {"tab": "simulation", "n_components": 4, "n_paths": 60, "curve_steps": 10},
            "truth path paths test_paths lassos recovered errors refit recommended",
        ),
        (
            {"data": hz.scenario(1, 4).simulate(30, 5), "method": "lasso"},
            "analysis paths fitted edges attribution goodness backtest lag_profile",
        ),
        ({"tab": "study", "n_components": [5], "n_paths": [100], "methods": ["PI"]}, "table means"),
        ({"tab": "curves", "n_curves": 20}, "truth X Y paper shrinkage error_against_n"),
    ],
)
def test_each_tab_gives_its_results_and_refuses_a_setting_that_it_lacks(settings, keys):
    explorer = hz.Explorer(**settings)
    assert set(explorer.results) == set(keys.split())
    with pytest.raises(ValueError, match="There is no setting 'n_path'"):
        explorer.settings.n_path = 100


def test_vs_codes_mode_names_the_package_that_it_lacks(monkeypatch):
    monkeypatch.setattr(notebook, "extension_is_loaded", lambda: True)
    monkeypatch.setitem(sys.modules, "jupyter_bokeh", None)
    with pn.config.set(comms="vscode"), pytest.raises(ImportError, match="%pip install jupyter_bokeh"):
        notebook.load_panel()
