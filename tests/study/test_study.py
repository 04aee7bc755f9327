"""The study's runs, summaries and command."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.cli import main
from hawkesviz.study import read_study, study_tables, summarize_study
from hawkesviz.study.execution import FailedRuns
from hawkesviz.study.plan import METHODS, Study
from hawkesviz.study.published import published
from hawkesviz.study.runs import perform
from hawkesviz.study.summary import edge_shares, theorem_rate
from tests.studies import DOCS, SMALL, arguments, assert_same, fill


@pytest.fixture(scope="module")
def paper_cell():
    return hz.run_study(2, 10, repeats=2, n_test=300)


def test_the_default_study_is_the_papers():
    runs = Study().runs()
    cells = {(run.scenario, run.n_components, run.n_paths, name) for run in runs for name in run.methods}
    assert cells == set(published().iloc[:, :4].itertuples(index=False, name=None))
    assert len(runs) == 30 * 36 and {(run.n_test, run.end_time, run.decay) for run in runs} == {(3000, 5, 3)}


def test_published_figures_are_those_in_the_paper(shared_data):
    text = (shared_data.parent / "papers" / "ermlr-hawkes.txt").read_text(encoding="utf-8")
    lines = [line for line in text[text.index("6.4 Numerical Results") :].splitlines() if ")\t" in line]
    cells = [cell for line in lines for cell in line.split("\t") if cell[:1].isdigit() and "(" in cell]
    printed = np.array([cell.strip(")").split(" (") for cell in cells], float)
    figures = published().set_index(["measure", "scenario", "n_components", "n_paths", "method"])
    sizes = [(number, size) for number in (1, 2) for size in (10, 25, 50)]
    order = [
        (measure, *cell, n, "Lasso")
        for pair in (("hamming", "l2"), ("events", "seconds"))
        for cell in sizes
        for measure in pair
        for n in (100, 500, 1000)
    ]
    order += [("error", *cell, n, name) for n in (300, 600, 1500) for cell in sizes for name in METHODS[:4]]
    np.testing.assert_array_equal(figures.loc[order], printed)


def test_rows_are_what_the_public_estimators_give_on_the_same_data():
    table = hz.run_study(1, 6, 90, 1, "all", n_test=200, seed=7).set_index("method")
    truth = hz.scenario(1, 6)
    train, test = truth.simulate(90, 5, [1, 6, 0, 0, 7]), truth.simulate(200, 5, [1, 6, 0, 2, 7])
    true = np.array([model.adjacency for model in truth.models])
    for name, classifier in {
        "Bayes": hz.BayesClassifier(truth),
        "OES": hz.OESClassifier(truth),
        "PI": hz.PlugInClassifier(3),
        "ERMLR": hz.ERMLRClassifier(3),
        "Recommended": hz.HawkesClassifier(3),
    }.items():
        classifier.fit(train)
        l2 = np.linalg.norm(classifier.adjacency_ - true, axis=(1, 2)).mean()
        expected = 1 - classifier.score(test), (classifier.support_ != (true > 0)).mean(), l2, train.n_events
        assert list(table.loc[name, ["error", "hamming", "l2", "events"]]) == pytest.approx(
            expected, abs=1e-6
        )
    paths = truth.models[0].simulate(90, 5, [1, 6, 0, 1, 7])
    found = hz.HawkesLasso(3).fit(paths).adjacency_
    expected = hz.hamming_distance(true[0], found), hz.l2_distance(true[0], found), paths.n_events
    assert list(table.loc["Lasso", ["hamming", "l2", "events"]]) == pytest.approx(expected, abs=1e-6)
    assert np.isnan(table.loc["Lasso", "error"])


def test_the_lassos_of_a_run_are_fitted_once(monkeypatch):
    (run,) = Study(1, 4, 60, 1, METHODS[:4], n_test=20).runs()
    perform(run)
    grids, fit = [], hz.HawkesLasso.fit
    monkeypatch.setattr(
        hz.HawkesLasso, "fit", lambda self, paths: grids.append(self.kappas) or fit(self, paths)
    )
    perform(run)
    assert grids.count(40) == 3


def test_a_row_does_not_depend_on_the_rest_of_the_study_or_on_where_it_runs():
    whole = hz.run_study(**SMALL, jobs=1)
    assert_same(hz.run_study(**SMALL, jobs=3), whole)
    with ThreadPoolExecutor(2) as executor:
        assert_same(hz.run_study(**SMALL, executor=executor), whole)
    alone = hz.run_study(**SMALL | {"n_paths": 60, "methods": "ermlr", "repeats": 1}).drop(columns="study")
    rows = whole.query("n_paths == 60 and method == 'ERMLR' and repeat == 0").drop(columns="study")
    assert_same(alone, rows.reset_index(drop=True))
    assert whole.query("method == 'Bayes'")["events"].is_unique
    assert not hz.run_study(**SMALL, seed=1)["events"].equals(whole["events"])


def test_a_class_missing_from_the_training_paths_counts_as_no_edges_found():
    with pytest.warns(FailedRuns, match="only one class"):
        table = hz.run_study(1, 4, 2, 12, "PI", n_test=20)
    fitted = table[table["failure"] == ""]
    assert len(fitted) and (fitted["hamming"] > 0).all()


def test_cancelling_stops_the_threads():
    def cancel(progress):
        if progress.fraction > 0.002:
            raise work.Cancelled

    with pytest.raises(work.Cancelled), work.watching(cancel):
        hz.run_study(**SMALL | {"repeats": 500})
    for thread in threading.enumerate():
        if thread.name.startswith("study"):
            thread.join(20)
            assert not thread.is_alive()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"scenarios": 3}, "from 1 to 2"),
        ({"n_components": [10, 2001]}, "2 to 2,000"),
        ({"n_paths": []}, "at least one"),
        ({"n_paths": 2.5}, "whole number"),
        ({"n_paths": 10**7}, "limit is 100,000,000"),
        ({"repeats": 0}, "repeats"),
        ({"repeats": 10**9}, "limit is 200,000"),
        ({"methods": ["PI", "SVM"]}, "no method 'svm'"),
        ({"decay": float("nan")}, "decay"),
        ({"jobs": 0}, "jobs"),
        ({"jobs": 2, "scheduler": ""}, "only one of"),
    ],
)
def test_bad_settings_are_refused_before_a_file_is_made(tmp_path, settings, words):
    with pytest.raises(ValueError, match=words):
        hz.run_study(**SMALL | settings, output=tmp_path / "results.csv")
    assert not list(tmp_path.iterdir())


def test_the_summary_pairs_errors_with_bayes_and_cells_with_the_paper(paper_cell):
    summary = summarize_study(paper_cell).set_index(["n_paths", "method", "measure"])
    errors = paper_cell.query("n_paths == 600").pivot(index="repeat", columns="method", values="error")
    excess = errors["PI"] - errors["Bayes"]
    found = summary.loc[600, "PI", "excess"][["mean", "sd", "repeats", "paper_mean"]]
    assert list(found) == pytest.approx([excess.mean(), excess.std(), 2, 0.260 - 0.247])
    assert summary.loc[500, "Lasso", "events"]["paper_mean"] == 23367


def test_the_paper_is_left_out_where_the_model_is_not_its():
    table = hz.run_study(2, 10, 300, 1, "Bayes", n_test=10, end_time=1)
    assert "paper" not in study_tables(table)["error"]


def test_tables_put_the_papers_figures_beside_ours(paper_cell):
    tables = study_tables(paper_cell)
    header, _, first, *_ = (line.split("|")[1:-1] for line in tables["error"].splitlines()[2:])
    cells = dict(zip(map(str.strip, header), map(str.strip, first), strict=True))
    errors = paper_cell.query("n_paths == 300 and method == 'ERMLR'")["error"]
    assert cells["ERMLR"] == f"{errors.mean():.3f} ({errors.std():.3f})"
    assert (cells["n"], cells["paper's ERMLR"]) == ("300", "0.278 (0.010)")
    page = fill((DOCS / "study.md").read_text(encoding="utf-8"), tables)
    assert all(tables[name] in page for name in ("hamming", "l2", "events", "error"))
    assert fill(page, tables) == page


def test_edge_shares_and_the_theorems_rate():
    outcomes = [perform(run) for run in Study(2, 10, 400, 2, ["Bayes", "Lasso"], n_test=5).runs()]
    true = hz.scenario(2, 10).models[0].adjacency > 0
    np.testing.assert_array_equal(edge_shares(outcomes, "Bayes")[400], true)
    shares = edge_shares(outcomes, "Lasso")[400]
    hamming = np.mean([outcome.rows[0].hamming for outcome in outcomes if "Lasso" in outcome.edges])
    assert np.abs(shares - true).mean() == pytest.approx(hamming)
    assert theorem_rate(2, 10, np.array([100])) == pytest.approx(np.sqrt(21 * np.log(1000) / 100))


def test_the_command_gives_pythons_table(tmp_path):
    result = CliRunner().invoke(main, [*arguments(SMALL), "-o", tmp_path / "results.csv"])
    table = read_study(tmp_path / "results.csv")
    assert result.exit_code == 0 and all(text in result.stdout for text in study_tables(table).values())
    assert_same(table, hz.run_study(**SMALL))
    pd.testing.assert_series_equal(pd.read_csv(tmp_path / "results.csv")["error"], table["error"])
    assert [path.name for path in tmp_path.iterdir()] == ["results.csv"]


def test_the_command_reports_failed_runs_and_prints_the_rest(tmp_path):
    result = CliRunner().invoke(
        main, [*arguments(SMALL | {"n_paths": [1, 60]}), "-o", tmp_path / "results.csv"]
    )
    assert result.exit_code == 1 and "Table 4" in result.stdout
    assert "6 of 24 rows failed" in result.stderr and "only one class" in result.stderr


def test_studies_under_different_conditions_are_not_averaged():
    settings = {"scenarios": 1, "n_components": 3, "n_paths": 30, "repeats": 1, "methods": "PI", "n_test": 10}
    tables = [hz.run_study(**settings, end_time=end) for end in (5, 2)]
    with pytest.raises(ValueError, match="differ in `end_time`"):
        hz.summarize_study(pd.concat(tables))
