"""The results file: resuming, and never harming what is already there."""

import shutil
from pathlib import Path

import pytest

import hawkesviz as hz
from hawkesviz.study import execution, read_study, results
from hawkesviz.study.plan import Study
from tests.studies import SMALL, assert_same

VERSION_1 = Path(__file__).parents[1] / "saved" / "study_version1.csv"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The table of the small study, and its file's bytes."""
    file = tmp_path_factory.mktemp("study") / "results.csv"
    return hz.run_study(**SMALL, output=file), file.read_bytes()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "results.csv"


def refused(file, content, words, **settings):
    file.write_bytes(content)
    with pytest.raises(ValueError, match=words):
        hz.run_study(**SMALL | settings, output=file)
    assert file.read_bytes() == content and list(file.parent.iterdir()) == [file]


def test_a_file_cut_at_any_byte_keeps_exactly_its_whole_rows(finished, file):
    table, content = finished
    ends = [index for index, byte in enumerate(content) if byte == ord("\n")]
    for cut in range(ends[1] + 1, ends[3] + 2):
        file.write_bytes(content[:cut])
        assert len(results._read(file)[0]) == sum(end <= cut for end in ends[1:])
    assert read_study(file).equals(table[:3])


@pytest.mark.parametrize("share", [0, 0.03, 0.31, 0.5, 0.999])
def test_a_cut_file_is_resumed_without_running_its_rows_again(finished, file, share):
    table, content = finished
    file.write_bytes(content[: int(share * len(content))])
    kept = read_study(file)
    resumed = hz.run_study(**SMALL, output=file)
    assert_same(resumed, table)
    assert resumed[: len(kept)].equals(kept) and read_study(file).equals(resumed)


def test_a_finished_file_is_only_read_even_as_an_editor_saved_it(finished, file):
    table, content = finished
    saved = b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n").rstrip()
    file.write_bytes(saved)
    assert hz.run_study(**SMALL | {"n_paths": [60, 30, 60]}, output=file).equals(table)
    assert file.read_bytes() == saved


@pytest.mark.parametrize(
    "settings",
    [
        {"repeats": 4},
        {"repeats": 2},
        {"seed": 1},
        {"n_test": 51},
        {"n_paths": 30},
        {"methods": "PI"},
        {"decay": 2},
    ],
)
def test_a_file_from_other_settings_is_left_alone(finished, file, settings):
    refused(file, finished[1][:-400], f"other settings .{next(iter(settings))} is", **settings)


@pytest.mark.parametrize("content", [b"time,component\n1,a\n", b"notes", b"\n\nnotes\n", bytes(range(256))])
def test_a_foreign_file_is_left_alone(file, content):
    refused(file, content, "not the results file")


def test_an_edited_or_later_file_is_left_alone(finished, file):
    header, first, *rest = finished[1].splitlines(keepends=True)
    for extra in first, b"my notes\n", first.replace(b"seed=0", b"seed=1").replace(b",0,", b",7,"):
        refused(file, b"".join([header, first, extra, *rest]), "Line 3")
    refused(file, header + first.replace(b",30,", b",31,"), "do not call for")
    refused(file, finished[1].replace(b"format=1", b"format=2"), "later format")
    refused(file, header + first.replace(b"hawkesviz=", b"hawkesviz=0."), "hawkesviz is")


def test_a_folder_is_not_a_results_file(tmp_path):
    with pytest.raises(ValueError, match="not the results file"):
        hz.run_study(**SMALL, output=tmp_path)
    with pytest.raises(FileNotFoundError):
        hz.run_study(**SMALL, output=tmp_path / "missing" / "results.csv")


def test_a_second_study_on_a_file_is_refused_under_any_name(finished, file):
    link = file.with_name("link.csv")
    link.symlink_to(file)
    with results.recording(file, Study(**SMALL)), pytest.raises(ValueError, match="Another study"):
        hz.run_study(**SMALL, output=link)
    assert_same(hz.run_study(**SMALL, output=link), finished[0])


def test_a_failed_method_loses_nothing_else_and_is_tried_again(finished, file, monkeypatch):
    def fail(*_, **__):
        raise MemoryError('no room,\n"at all"')

    with monkeypatch.context() as patch, pytest.warns(execution.FailedRuns, match="6 of 24 rows failed"):
        patch.setattr(hz.ERMLRClassifier, "fit", fail)
        table = hz.run_study(**SMALL, output=file)
    good = table["method"] != "ERMLR"
    assert set(table["failure"][~good]) == {'MemoryError: no room, "at all"'}
    assert_same(table[good], finished[0][good])
    again = hz.run_study(**SMALL, output=file)
    assert_same(again, finished[0])
    assert again[good].equals(table[good])


def test_a_task_that_is_lost_is_reported(monkeypatch):
    def perform(run, real=execution.perform):
        return 1 / 0 if run.repeat == 1 else real(run)

    monkeypatch.setattr(execution, "perform", perform)
    with execution.ThreadPoolExecutor(1) as executor, pytest.warns(match="ZeroDivisionError"):
        table = hz.run_study(**SMALL, executor=executor)
    assert ((table["failure"] != "") == (table["repeat"] == 1)).all()


def test_format_1_opens_whole(file):
    table = read_study(VERSION_1)
    assert table.iloc[2, :11].tolist() == [1, 4, 30, 0, "ERMLR", 0.42, 0.208333, 0.500816, 812, 0.006443, ""]
    assert len(table) == 24
    shutil.copy(VERSION_1, file)
    assert hz.run_study(**SMALL, output=file).equals(table)
