import io
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.analysis import Analysis
from hawkesviz.cli import main
from hawkesviz.tables import reading
from tests.events.test_layouts import AWKWARD, SAMPLES

QUICK = "--method plugin --decay 3"


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


@pytest.fixture
def paths(tmp_path, monkeypatch):
    """Labelled paths, saved as events.csv and trials.csv in the current folder."""
    monkeypatch.chdir(tmp_path)
    models = [hz.HawkesModel(1, 0.5 * np.eye(2, k=k), 3, components=["=1+1", "é"]) for k in (1, -1)]
    paths = hz.HawkesMixture(models).simulate(80, end_time=5)
    paths = replace(paths, labels=np.array(["=left", "right"])[paths.labels])
    paths.to_frame().to_csv("events.csv", index=False)
    paths.to_trials().to_csv("trials.csv", index=False)
    return paths


def test_fit_and_predict_give_what_python_gives(paths):
    result = run("fit events.csv --trials trials.csv --decay 3 --edges edges.csv -o model")
    assert result.exit_code == 0 and "Saved a HawkesClassifier" in result.stdout
    assert pd.read_csv("edges.csv").iloc[0, :3].tolist() == ["'=left", "é", "'=1+1"]
    paths.to_frame().drop(columns="label")[::-1].to_parquet("new.parquet")
    table = pd.read_csv(io.StringIO(run("predict model new.parquet --end-time 5").stdout))
    assert list(table.columns) == ["path", "predicted", "P(=left)", "P(right)"]
    np.testing.assert_allclose(
        table.iloc[:, 2:], hz.HawkesClassifier(3).fit(paths).predict_proba(paths), atol=1e-9
    )


def test_the_report_and_the_checks(paths):
    result = run(f"fit events.csv --trials trials.csv {QUICK} --report report.html -o model")
    assert "Counts only" in result.stdout and "Goodness of fit: p = " in result.stdout
    assert "Counts only" in Path("report.html").read_text(encoding="utf-8")


def test_an_explosive_fit_is_said_once_and_no_edge_has_no_time_scale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, weight in (("explosive", 1.3), ("steady", 0)):
        paths = hz.HawkesModel(1, [[weight]], 3).simulate(60, end_time=3)
        paths.to_frame().to_csv(f"{name}.csv", index=False)
    paths.to_trials().to_csv("trials.csv", index=False)
    explosive = run("fit explosive.csv --trials trials.csv --decay 3 -o model")
    assert explosive.stderr.count("is explosive") == 1
    assert "delay of 0.231 time units" in explosive.stdout
    steady = run("fit steady.csv --trials trials.csv --decay 3 -o model")
    assert "No edge was found" in steady.stdout and "100% were unprompted" in steady.stdout
    assert "delay" not in steady.stdout and not steady.stderr


def test_marks_inputs_forbidden_edges_and_the_check_on_the_future(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    adjacency, marks = [[0, 0, 0], [0.6, 0, 0], [0.5, 0.5, 0]], hz.Marks(1.0, [0, 1, 2])
    model = hz.HawkesModel(1, adjacency, 8, components=["a", "b", "c"], marks=marks)
    model.simulate(1, 400).to_frame().rename(columns={"mark": "size"}).to_csv("log.csv", index=False)
    result = run("fit log.csv --decay 8 --mark size --input a --forbid b c --check -o model")
    fitted = hz.load("model")
    assert fitted.model_.inputs == ("a",) and fitted.model_.marks.slope == pytest.approx(1, abs=0.3)
    assert fitted.support_[1, 0] and not fitted.support_[2, 1]
    assert "The network helps" in result.stdout and "multiplies an event's effect" in result.stdout
    assert "'d' is not one of the components" in run("fit log.csv --forbid a d -o model").stderr


def test_a_check_that_the_data_do_not_allow_says_so_and_the_report_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text("time\n1\n2\n2.5")
    result = run("fit log.csv --end-time 10 --method lasso --decay 1 --report report.html -o model")
    assert result.exit_code == 0 and "against the future was not possible" in result.stdout
    assert "against the future was not possible" in Path("report.html").read_text(encoding="utf-8")


def test_a_workbooks_row_of_errors_is_not_dropped_in_silence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"unit": ["a", "#N/A", "b"], "time": [1, "#N/A", 3]}).to_excel("events.xlsx", index=False)
    result = run("fit events.xlsx --method lasso --decay 1 -o model")
    assert result.exit_code == 1 and re.search("[Rr]ow 3", result.stderr) and not Path("model").exists()


def test_trials_of_unequal_length_with_no_ends_give_no_false_edges(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lengths = np.random.default_rng(0).uniform(2, 18, 60)
    hz.HawkesModel(2, np.zeros((3, 3)), 1).simulate(60, lengths).to_frame().to_csv("events.csv", index=False)
    assert "No edge was found" in run("fit events.csv --method lasso --decay 1 -o model").stdout
    assert "No edge" not in run("fit events.csv --end-time 18 --method lasso --decay 1 -o model").stdout


def test_overlapping_windows_with_meaningless_labels_are_classified_at_chance(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = hz.HawkesModel(1, np.zeros((12, 12)), 1).simulate(1, 260).to_frame()
    log.drop(columns="path").to_csv("log.csv", index=False)
    pd.DataFrame({"start": range(240), "label": np.arange(240) // 6 % 2}).to_csv("trials.csv", index=False)
    result = run("fit log.csv --trials trials.csv --window 0,20 --method plugin --decay 1 --check -o model")
    errors = [float(error) for error in re.findall(r"(?:Classifier|only) +([\d.]+)%", result.stdout)]
    assert len(errors) == 2 and min(errors) > 35 and "Some paths share events" in result.stdout


def test_new_events_in_another_unit_are_converted(paths):
    table = paths.to_frame()
    table.assign(time=table["time"] * 1000).rename(columns={"time": "time (ms)"}).to_csv(
        "ms.csv", index=False
    )
    table.rename(columns={"time": "time (s)"}).to_csv("s.csv", index=False)
    run("fit ms.csv --end-time 5000 --method plugin --decay 0.003 -o model")
    same, *others = (
        pd.read_csv(io.StringIO(run(f"predict model {new}").stdout))
        for new in ("ms.csv --end-time 5000", "s.csv --end-time 5", "s.csv --end-time 5000ms")
    )
    assert same["predicted"].nunique() == 2
    for other in others:
        pd.testing.assert_frame_equal(other, same)


def test_predict_keeps_its_notes_out_of_the_csv(paths):
    run(f"fit events.csv {QUICK} -o model")
    result = run("predict model events.csv")
    assert "No end was given" in result.stderr and len(result.stdout.splitlines()) == len(paths) + 1
    assert run("predict model events.csv -o out.csv").stdout == ""
    assert Path("out.csv").read_text() == result.stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit empty -o out", "empty"),
        ("fit truncated -o out", "cut short"),
        ("fit binary -o out", "--encoding"),
        ("fit huge -o out", "limit"),
        ("fit dates --window=-1,1 -o out", "--window.*--trials"),
        ("fit events.csv --end-time 1 -o out", "not within"),
        ("fit events.csv --time when -o out", "'when'.*--time"),
        ("fit events.csv --method best -o out", "--method must be one of"),
        ("fit events.csv --decay -1 -o out", "decay"),
        ("predict events.csv events.csv", "not a model saved by hawkesviz"),
        ("predict network events.csv", "no classes"),
        ("predict mixture events.csv", "'=1\\+1' is unknown"),
    ],
)
def test_bad_input_gets_one_sentence_and_a_failing_status(paths, command, cause):
    files = {
        "empty": b"",
        "truncated": b"path,time\n1,2\n1",
        "binary": b"\xff\x00",
        "dates": b"time\n2024-01-31",
    }
    for name, data in files.items():
        Path(name).write_bytes(data)
    with open("huge", "wb") as file:
        file.truncate(reading.MAX_TABLE_BYTES + 1)
    model = hz.HawkesModel(1, [[0]], 1, components=["x"])
    hz.save(model, "network")
    hz.save(hz.HawkesMixture([model, model]), "mixture")
    result = run(command)
    assert result.exit_code == 1 and result.stderr.count("\n") == 1 and not os.path.exists("out")
    assert re.match(f"Error: .*{cause}", result.stderr)


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ("-o ./events.csv", "overwrite an input"),
        ("-o link", "overwrite an input"),
        ("-o model --report trials.csv", "overwrite an input"),
        ("-o model --edges model", "overwrite another output"),
        ("-o absent/model", "absent/model: No such file"),
        ("-o model --report events.csv/report.html", "No such file"),
    ],
)
def test_a_bad_output_is_refused_before_the_fit(paths, monkeypatch, outputs, cause):
    monkeypatch.setattr(Analysis, "compute", lambda *_: pytest.fail("it began to fit"))
    os.link("events.csv", "link")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    result = run(f"fit events.csv --trials trials.csv {outputs}")
    assert result.exit_code == 1 and cause in result.stderr
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_ctrl_c_stops_every_thread_and_keeps_the_old_model(paths, monkeypatch):
    def endless(_):
        if threading.current_thread() is threading.main_thread():
            threading.Event().wait(0.05)
            signal.raise_signal(signal.SIGINT)
        while True:
            work.checkpoint()

    monkeypatch.setattr(Analysis, "compute", lambda *_: work.parallel(endless, range(64)))
    Path("model").write_text("old")
    result = run("fit events.csv -o model")
    assert (result.exit_code, result.stderr, Path("model").read_text()) == (130, "Cancelled.\n", "old")


def command(line, **options):
    start = [sys.executable, "-u", "-c", "from hawkesviz.cli import main; main()"]
    return subprocess.run([*start, *line.split()], stderr=subprocess.PIPE, text=True, **options)


def test_files_are_written_though_nobody_reads_the_output(paths):
    reader, writer = os.pipe()
    os.close(reader)
    result = command(f"fit events.csv {QUICK} --edges edges.csv -o model", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, "")
    assert len(pd.read_csv("edges.csv")) == hz.load("model").support_.sum()


def test_predictions_that_are_cut_short_fail(paths):
    resource = pytest.importorskip("resource")
    run(f"fit events.csv {QUICK} -o model")
    run("predict model events.csv")  # The kernels are then compiled, and need no room.
    with open("out.csv", "wb") as file:
        result = command(
            "predict model events.csv --end-time 5",
            stdout=file,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert result.returncode == 1 and "too large" in result.stderr


def test_unlike_paths_are_refused_unless_forced(paths):
    run(f"fit events.csv {QUICK} -o model")
    paths.to_frame().query("component == 'é'").to_csv("half.csv")
    for new, cause in {"events.csv --end-time 5000": "unit looks different", "half.csv": "lack 1 of"}.items():
        refused = run(f"predict model {new}")
        assert refused.exit_code == 1 and re.search(f"{cause}.*--force", refused.stderr)
        assert run(f"predict model {new} --force").stdout.startswith("path,predicted")


@pytest.mark.parametrize(("name", "options", "expected"), SAMPLES, ids=[sample[0] for sample in SAMPLES])
def test_a_sample_of_each_layout(tmp_path, name, options, expected):
    line = ["fit", str(AWKWARD / name), "--method=lasso", "--decay=1", "-o", str(tmp_path / "model")]
    result = CliRunner().invoke(
        main, [*line, *(f"--{key.replace('_', '-')}={options[key]}" for key in options)]
    )
    assert re.search(f"Events: +{sum(expected.values())}\n", result.stdout), result.output
    assert hz.load(tmp_path / "model").components_ == list(expected)
    if options:
        assert f"--{next(iter(options)).replace('_', '-')}" in CliRunner().invoke(main, line).stderr


def test_several_files_and_the_options_that_settle_a_layout(paths):
    shutil.copytree(AWKWARD / "one_file_per_unit", "units")
    Path("wide.csv").write_text("1,2\n0.5,1.5\n2.5,3.5")
    Path("bins.csv").write_text("time,rat,side,v\n0,a,l,2\n1,a,l,0\n2,a,r,1\n3,b,l,4")
    for arguments, n_events in {
        "units/unit_a.txt units/unit_b.txt": 7,
        "wide.csv --layout times --header yes": 4,
        "wide.csv --layout times --header no": 6,
        "bins.csv --count v --keep rat=a --keep side=l": 2,
    }.items():
        result = run(f"fit {arguments} --method lasso --decay 1 -o model")
        assert re.search(f"Events: +{n_events}\n", result.stdout), result.output
    assert "write it elsewhere" in run("fit units -o units/unit_a.txt").stderr


@pytest.mark.parametrize(
    ("events", "options", "expected"),
    [
        ("trial,neuron,time,spike\n1,a,1,0\n1,a,2,1\n1,b,1,1\n1,b,2,0", "", r"Events: +2\n"),
        ("time,depth\n1,2.5\n2,3.25", "", "Components: +1: events"),
        ("run,unit,time\n1,a,1\n2,a,2\n2,b,3\n1,b,7\n1,a,8\n2,a,9", "", "set --path to 'run'"),
        ("timestamp\n20240131235959\n20240201000101", "", "Window length: +62 s"),
        ("unit,time\n1,1\n1.0,2", "", "'1' and '1.0' look alike"),
        ("a,b\n1,2\n3,4\n5,0", "", r"Events: +5\n"),
        ("unit;time\na;0,5\na;2,25", "--window 2,5", "--window '2,5' may be one number or two"),
        ("%PDF-1.7", "", "a PDF document"),
    ],
)
def test_files_that_could_be_misread(tmp_path, monkeypatch, events, options, expected):
    monkeypatch.chdir(tmp_path)
    Path("events.csv").write_text(events)
    assert re.search(expected, run(f"fit events.csv {options} --method lasso --decay 1 -o model").output)


def test_options_alone_go_to_serve(monkeypatch):
    serve = click.Command(
        "serve", params=[click.Option(["--port"])], callback=lambda port: click.echo(f"on {port}")
    )
    monkeypatch.setitem(main.commands, "serve", serve)
    assert [run(command).stdout for command in ("", "--port 5007")] == ["on None\n", "on 5007\n"]
    assert "predict" in run("--help").stdout


def test_help_loads_no_heavy_library():
    code = "import sys, hawkesviz.cli; assert {'pandas', 'numba', 'panel', 'sklearn'}.isdisjoint(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_earthquakes_give_the_same_network_in_python_and_on_the_command_line(shared_data, tmp_path):
    file, model = shared_data / "layouts" / "usgs_month.csv", tmp_path / "model"
    arguments = ["fit", str(file), "--component", "net", "--window", "1D", "-o", str(model)]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    network = hz.HawkesNetwork().fit(hz.read_events(file, component="net", window="1D"))
    np.testing.assert_array_equal(hz.load(model).adjacency_, network.adjacency_)
    edges = hz.edge_table(network)
    assert len(edges) and np.mean(edges["source"] == edges["target"]) > 0.5  # Aftershocks are local.


@pytest.mark.parametrize(
    "options", ["-o precious.csv", "-o model --edges edges.xlsx", "-o model --report precious.csv"]
)
def test_an_output_is_not_named_as_another_kind_of_file(paths, options):
    Path("precious.csv").write_text("mine")
    result = run(f"fit events.csv {QUICK} {options}")
    assert result.exit_code and "would not hold what its name says" in result.output
    assert Path("precious.csv").read_text() == "mine"
