"""Events as people keep them: each layout gives the paths of the long table, or a question."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hawkesviz as hz
from tests.events.test_reading import lists, text, wall_clock
from tests.events.test_windows import log
from tests.tables.test_tables import workbook

AWKWARD = Path(__file__).with_name("awkward")
# Each file, the options that it needs, and its components' numbers of events
SAMPLES = [
    ("headerless_orders.csv", {"time": 1, "component": 2}, {"1": 3, "3": 2, "4": 1}),
    ("one_file_per_unit/unit_a.txt", {}, {"events": 4}),
    ("one_file_per_unit", {}, {"unit_a": 4, "unit_b": 3}),
    ("counts_per_day.csv", {}, {"a": 4, "b": 5}),
    ("wide_units.tsv", {}, {"unit_a": 3, "unit_b": 2, "unit_c": 1}),
    ("binary_by_time.csv", {}, {"a": 2, "b": 1}),
    ("spaces_messages.txt", {"component": "src"}, {"1": 2, "2": 1, "3": 1}),
    ("events.jsonl", {}, {"a": 2, "b": 1}),
    ("start_stop.tsv", {"keep": "Status=START,POINT"}, {"call": 1, "groom": 2}),
    ("annotations.txt", {"component": "Species"}, {"robin": 1, "wren": 2}),
    ("process_log.csv", {}, {"check": 1, "close": 2, "open": 2}),
    ("quakes_mixed_dates.csv", {"date_format": "%m/%d/%Y UTC"}, {"Earthquake": 3}),
]
QUESTIONS = {
    "headerless_orders.csv": r"'1', '2', .* no header, and the first row is 36000.125, 1, .* `time`",
    "spaces_messages.txt": "'src', 'dst', 'time' with `component`",
    "start_stop.tsv": "'Status' seems to mark .* `keep` to 'Status=START,POINT'",
    "annotations.txt": "'Channel' has one value only.*'Species'.* `component`",
    "quakes_mixed_dates.csv": "Row 3 .* has a time zone.* `date_format` '%m/%d/%Y UTC'",
}


def totals(paths):
    return dict(zip(paths.components, paths.counts().sum(axis=0).tolist(), strict=True))


def trains(paths):
    (only,) = lists(paths)
    return dict(zip(paths.components, only, strict=True))


def upload(name, content):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = name
    return file


@pytest.mark.parametrize(("name", "options", "expected"), SAMPLES, ids=[sample[0] for sample in SAMPLES])
def test_a_sample_of_each_layout(name, options, expected):
    assert totals(hz.read_events(AWKWARD / name, **options)) == expected
    if options:
        with pytest.raises(ValueError, match=QUESTIONS[name]):
            hz.read_events(AWKWARD / name)


def test_the_samples_times():
    assert trains(hz.read_events(AWKWARD / "binary_by_time.csv")) == {"a": [0.1, 0.5], "b": [0.3]}
    assert trains(hz.read_events(AWKWARD / "counts_per_day.csv")) == {
        "a": [0, 0, 0, 2 * 86_400],
        "b": [86_400] * 5,
    }
    cases = hz.read_events(AWKWARD / "process_log.csv")
    assert [case.times.tolist() for case in cases] == [[0, 3600, 10_800], [0, 1800]]
    quakes = hz.read_events(AWKWARD / "quakes_mixed_dates.csv", date_format="%m/%d/%Y UTC")
    assert wall_clock(quakes).strftime("%d %X").tolist() == ["13 04:10:00", "14 02:30:00", "15 20:00:30"]


TRAINS = {"a": [0, 0.5, 1.5, 2.0], "b": [0.5, 1.0], "c": [2.5]}
LONG = [(time, name) for name, times in TRAINS.items() for time in times]
BINS = [[step / 2, *(times.count(step / 2) for times in TRAINS.values())] for step in range(6)]


def columns(padding):
    return [
        list(TRAINS),
        *zip(*([*times, *[padding] * (4 - len(times))] for times in TRAINS.values()), strict=True),
    ]


def aligned(rows):
    return text(rows, "", "  \r\n", lambda cell: f"{cell:>8}")


BY_NUMBER = {"time": 1, "component": "2"}
FORMS = {
    "no header": (text(LONG), BY_NUMBER),
    "no header, a title": (b"Rig 2\n\n" + text(LONG), BY_NUMBER),
    "no header, xlsx": (workbook(sheet=LONG), BY_NUMBER),
    "no header, spaces": (aligned(LONG), BY_NUMBER),
    "spaces": (aligned([("time", "unit"), *LONG]), {}),
    "spaces, from NumPy": (b"# time unit\n" + text(LONG, " "), {}),
    "spaces, comments": (b"# rig 2\n# by hand, today\n#time unit\n" + text(LONG, " "), {}),
    "spaces, a title": (b"The spikes of March\n" + aligned([("time", "unit"), *LONG]), {}),
    "spaces, decimal commas": (aligned([("time", "unit"), *LONG]).replace(b".", b","), {}),
    "spaces, from R": (b'"time" "unit"\n' + text([(time, f'"{name}"') for time, name in LONG], " "), {}),
    "JSON Lines": ("\r\n".join(json.dumps({"time": time, "unit": name}) for time, name in LONG).encode(), {}),
    "JSON Lines, nested": (
        "\n".join(json.dumps({"t": time, "unit": {"id": name}, "tags": [1]}) for time, name in LONG).encode(),
        {},
    ),
    "Arrow": (
        pa.table(
            {"time": [row[0] for row in LONG], "unit": pa.array([row[1] for row in LONG], "string_view")}
        ),
        {},
    ),
    "times": (text(columns("")), {}),
    "times, NaN": (text(columns("NaN")), {}),
    "times, zeros": (text(columns(0)), {}),
    "times, decimal commas": (text(columns(""), ";").replace(b".", b","), {}),
    "times, xlsx": (workbook(sheet=columns(None)), {}),
    "times, DataFrame": (pd.DataFrame(columns(np.nan)[1:], columns=list(TRAINS)), {}),
    "times, with an index": (pd.DataFrame(columns(np.nan)[1:], columns=list(TRAINS)).to_csv().encode(), {}),
    "times, unsorted": (text([columns("")[0], *columns("")[:0:-1]]), {"layout": "times"}),
    "counts": (text([["time", *TRAINS], *BINS]), {}),
    "counts, with remarks": (pd.DataFrame(BINS, columns=["t", *TRAINS]).assign(remark=list("uvwxyz")), {}),
    "times, with remarks": (
        pd.DataFrame(columns(np.nan)[1:], columns=list(TRAINS)).assign(remark=list("wxyz")),
        {},
    ),
    "counts, true or false": (pd.DataFrame(BINS, columns=["t", *TRAINS]).set_index("t") > 0, {}),
    "count": (pd.DataFrame(BINS, columns=["t", *TRAINS]).melt("t", None, "unit", "Count"), {}),
    "count, chosen": (pd.DataFrame(BINS, columns=["t", *TRAINS]).melt("t", None, "unit"), {"count": "value"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_layout_gives_the_same_trains(form):
    source, options = FORMS[form]
    assert trains(hz.read_events(source, **options)) == TRAINS


@pytest.mark.parametrize("header", ["", "time\n", "spikes of {}\n", "# rig 2\n# unit {}\n"])
def test_a_file_for_each_component(tmp_path, header):
    expected = TRAINS | {"silent": []}
    for name, times in expected.items():
        (tmp_path / f"{name}.txt").write_text(header.format(name) + "".join(f"{time}\n" for time in times))
    files = sorted(tmp_path.iterdir(), reverse=True)
    (tmp_path / ".DS_Store").write_bytes(bytes(9))
    for source in (tmp_path, files, [upload(file.name, file.read_bytes()) for file in files]):
        assert trains(hz.read_events(source)) == expected


def test_several_files_may_be_paths_or_parts_of_one_log():
    def files():
        return [upload("mon.csv", "unit,time\na,1\nb,2"), upload("tue.csv", "Time;Unit\n3;a")]

    with pytest.raises(ValueError, match="`path` to 'file'"):
        hz.read_events(files())
    assert hz.read_events(files(), path="file").ids.tolist() == ["mon", "tue"]
    assert trains(hz.read_events(files(), path="")) == {"a": [1, 3], "b": [2]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "1\n2", "b.txt": "1\n2\nsoon\n4"}, "Row 3 of b.txt"),
        ({"a.csv": "time,x\n1,2", "b.csv": "time,y\n1,2"}, "same columns, but a.csv has"),
        ({"a.txt": "time (s)\n1", "b.txt": "time (ms)\n1"}, "both ms and s"),
        ({"a.txt": "1", "a.csv": "2"}, "Two of the files are called 'a'"),
        ({}, "no rows"),
    ],
)
def test_files_that_do_not_belong_together(files, message):
    with pytest.raises(ValueError, match=message):
        hz.read_events([upload(*file) for file in files.items()])


def test_each_file_has_its_own_encoding():
    def read(encoding):
        events = upload("my events.csv", "path,unit,time\n1,é,1".encode("cp1252"))
        return hz.read_events(events, upload("trials.csv", "path,label\n1,café"), encoding=encoding)

    with pytest.raises(ValueError, match=r"'my events\.csv=cp1252'"):
        read(None)
    with pytest.raises(ValueError, match=r"trials\.csv is UTF-8 text, not cp1252"):
        read("cp1252")
    paths = read("my events.csv=cp1252")
    assert (paths.components, paths.labels.tolist()) == (["é"], ["café"])


def test_rows_of_zeros_keep_their_paths_components_and_time():
    rows = [
        (trial, f"kind {trial}", neuron, time, int((trial, neuron, time) in [(1, "a", 1), (1, "b", 2)]))
        for trial in (1, 2)
        for neuron in "abc"
        for time in range(5)
    ]
    long = pd.DataFrame(rows, columns=["trial", "label", "neuron", "time", "spike"])
    wide = long.pivot(index=["trial", "label", "time"], columns="neuron", values="spike")
    for table in (long, wide):
        paths = hz.read_events(table.to_csv(index=table is wide).encode())
        assert lists(paths) == [[[1], [2], []], [[], [], []]]
        assert (paths.end_times.tolist(), paths.labels.tolist()) == ([4, 4], ["kind 1", "kind 2"])
    assert "left out: 1 of 2." in hz.read_events(long, window=(0, 1.5)).notes[-1]


@pytest.mark.parametrize(
    ("events", "message", "cure", "n_events"),
    [
        ("unit,time,v\na,0,0\na,1,2\na,2,0", "'v' may say how many", {"count": "v"}, 2),
        ("unit,time,v\na,0,no\na,1,yes\na,2,no\nb,0,no", "'v' may say how many", {"count": ""}, 4),
        ("unit,time,n\na,0,3\na,7,2", "'n' may say how many", {"count": "n"}, 5),
        ("time,event\n" + "0,1\n1,0\n2,0\n3,1", "'event' may say how many", {"count": "event"}, 2),
        ("time,spike\n1,1\n3,2\n4,3\n8,4\n9,5", "'spike' only ever rises", {"count": ""}, 5),
        ("time,count\n1,2.5\n2,1", "Row 2 .* '2.5' is not a count", {"count": ""}, 2),
        ("time,count\n1,1\n2,", "Row 3 .* a blank is not a count", {"count": ""}, 2),
        ("time,count\n1,1e30", "limit of 100,000,000 events", {"count": ""}, 1),
        ("time,src,dst\n1,0,2\n2,1,0\n7,2,1", "`layout` to 'counts'", {"layout": "counts"}, 6),
        ("time,buy,big\n1,1,0\n2,0,0\n7,1,1", "`component` to ''", {"component": ""}, 3),
        ("time,x,y\n0,0,5\n1,20,3\n2,7,4", "`layout` to 'counts'", {"layout": "counts"}, 39),
        ("a,b\n0.5,1\n2,3", "`layout` to 'times'", {"layout": "times"}, 4),
        ("12,17\n0.5,1.5\n2.5,2\n3,", "header or data.*`header`", {"header": True}, 5),
        ("0,1\n2,1", "header or data.*`header`", {"header": False, "time": 1}, 2),
        ("0,5\n2,25", "decimal comma.*`decimal`", {"decimal": ","}, 2),
        ("time\n20240131\n20240201", "date or a number.*%Y%m%d", {"date_format": "%Y%m%d"}, 2),
        ("unit,time,s\na,1,on\na,2,off", "`keep` to 's=on'", {"keep": {"s": ["on", "off"]}}, 2),
    ],
)
def test_a_file_that_reads_two_ways_gets_a_question(events, message, cure, n_events):
    with pytest.raises(ValueError, match=message):
        hz.read_events(events.encode())
    assert hz.read_events(events.encode(), **cure).n_events == n_events


@pytest.mark.parametrize(("name", "runs"), [("run", 2), ("run", 100), ("Durchgang", 100)])
@pytest.mark.parametrize("order", ["time", "shuffled"])
def test_runs_in_any_order_are_not_laid_on_one_another(name, runs, order):
    events = log(runs, 5).rename(columns={"path": name})
    events = events.sort_values("time") if order == "time" else events.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=f"`path` to '{name}'"):
        hz.read_events(events)
    assert lists(hz.read_events(events, path=name)) == lists(hz.read_events(log(runs, 5)))
    assert len(hz.read_events(events, path="")) == 1


def test_trials_that_are_numbered_anew_are_found_in_shuffled_rows():
    events = log(12, 5).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=r"`path` to 'animal\+path'"):
        hz.read_events(events.assign(animal=events.path // 4, path=events.path % 4))


def test_every_column_that_varies_and_is_not_used_is_named():
    events = log(1, 50).drop(columns="path")
    events = events.assign(size=events.time**2, side=events.index % 2, rig="A", area=events.component)
    assert "not used: 'size', 'side', 'area'." in hz.read_events(events).notes[0]
    assert "not used: ''." in hz.read_events(b"component,,time\na,1,1\nb,2,2").notes[0]


def test_a_catalogue_has_one_component(shared_data):
    assert totals(hz.read_events(shared_data / "logs" / "quakes.csv")) == {"events": 21_291}


def test_measurements_and_constants_are_not_components():
    assert totals(hz.read_events(b"time,depth,net\n1,2.5,ci\n2,3.25,ci")) == {"events": 2}


BOUTS = b"trial,label,rat,unit,time\n1,x,A,a,1\n1,x,A,b,2\n2,y,A,b,3\n3,x,B,a,4\n3,x,B,,\n"


def test_keep_leaves_a_path_empty_unless_it_chooses_whole_paths():
    trials = b"trial,end\n1,5\n2,5\n3,5"
    units = hz.read_events(BOUTS, trials, keep={"unit": "a"})
    assert (lists(units), units.labels.tolist()) == ([[[1]], [[]], [[4]]], ["x", "y", "x"])
    assert "Of 5 rows, 2 were kept. Left out under 'unit': 'b'." in str(hz.summarize(units))
    assert lists(hz.read_events(BOUTS, trials, keep="RAT=A")) == [[[1], [2]], [[], [3]]]
    assert lists(hz.read_events(BOUTS, trials, keep="rat=A; unit=a")) == [[[1]], [[]]]
    assert lists(hz.read_events(BOUTS, keep={"trial": [2]})) == [[[3]]]
    assert lists(hz.read_events(b"trial,unit,time\n1,a,1\n2,b,2", keep="unit=a")) == [[[1]], [[]]]
    assert totals(hz.read_events(AWKWARD / "wide_units.tsv", keep="component=unit_b")) == {"unit_b": 2}


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        ("rat=C", "'C' under 'rat', which holds 'A', 'B'"),
        ("mouse=A", "called 'mouse'"),
        ("rat", "as in"),
        ("rat=B; unit=b", "No row"),
    ],
)
def test_a_mistaken_keep_is_refused(keep, message):
    with pytest.raises(ValueError, match=f"(?=.*`keep`).*{message}"):
        hz.read_events(BOUTS, keep=keep)


@pytest.mark.parametrize("form", ["%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ", "%Y%m%d_%H%M%S", "%Y%m%d%H%M%S.%f"])
def test_compact_dates(form):
    stamps = pd.to_datetime(["2024-01-31 23:59:59", "2024-02-01 00:01:01"])
    table = pd.DataFrame({"timestamp": stamps.strftime(form)})
    for source in (table, table.astype(int) if form.endswith("d%H%M%S") else table.to_csv().encode()):
        assert wall_clock(hz.read_events(source)).equals(stamps)
    assert hz.read_events(b"time (ms)\n20240131\n20240201").end_times.tolist() == [70]


@pytest.mark.parametrize("header", ["", "time\n", "Event time\n"])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%d %b %Y %I:%M %p", "%d.%m.%Y %H:%M"])
def test_the_spaces_in_dates_part_no_columns(header, form):
    stamps = pd.to_datetime(["2024-01-30 23:59", "2024-01-31 00:01"])
    assert wall_clock(hz.read_events((header + "\n".join(stamps.strftime(form))).encode())).equals(stamps)


def test_dates_that_lost_their_format_get_a_note():
    assert "spreadsheet's dates" in hz.read_events(b"date\n45352\n45353.5").notes[1]


def test_a_time_unit_is_for_files_that_state_none():
    for heading, end in {"time": 2000, "time (s)": 2}.items():
        assert hz.read_events(f"{heading}\n1".encode(), end_time="2s", time_unit="ms").end_times == [end]
    with pytest.raises(ValueError, match="`time_unit` must be one of"):
        hz.read_events(b"time\n1", time_unit="weeks")


def test_json_dates_keep_their_zone():
    paths = hz.read_events(b'{"time": "2024-01-31T23:30:00-05:00"}\n{"time": "2024-01-31T23:45:00-05:00"}')
    assert wall_clock(paths).strftime("%d %H:%M").tolist() == ["31 23:30", "31 23:45"]


@pytest.mark.parametrize("role", ["component", "path"])
def test_one_and_one_point_zero_get_a_note(role):
    notes = hz.read_events(f"{role},time\n1,1\n1.0,2".encode()).notes
    assert f"The {role}s '1' and '1.0' look alike" in notes[-1]


@pytest.mark.parametrize("padding", [0, np.nan])
def test_padding_is_not_events(padding):
    matrix = np.array([*zip(*columns(padding)[1:], strict=True), [padding] * 4])
    for paths in (hz.Paths.from_lists([matrix], 3), hz.Paths.from_recording(dict(enumerate(matrix)))):
        assert lists(paths) == [[*TRAINS.values(), []]] and "left out: 9." in paths.notes[0]


@pytest.mark.parametrize("given", [[[2, 0]], [[2, 1, 0], [1, 2, 3]], [[0], [1]], [[0, 0]], [[1, 0], [2]]])
def test_events_at_zero_are_not_padding(given):
    assert lists(hz.Paths.from_lists([given], 3)) == [list(map(sorted, given))]


def test_each_trial_of_a_wide_table_has_its_own_padding():
    paths = hz.read_events(b"trial,a,b\n1,0.5,0.2\n1,0.7,0\n2,0.1,0.3\n2,0,0\n3,0,0\n3,0,0", layout="times")
    assert lists(paths) == [[[0.5, 0.7], [0.2]], [[0.1], [0.3]]] and "lists them: 1." in str(paths.notes)


@pytest.mark.parametrize(
    ("events", "options", "message"),
    [
        ("a,b\n1,soon\n2,3", {"layout": "times"}, "Row 2 .* 'b': 'soon' is not a number"),
        ("time,a,b,total\n0,0,1,1\n1,0,0,0\n2,1,0,1", {}, "'Total' looks like a sum"),
        ("time\n1", {"layout": "counts"}, "No column .* is left"),
        ("time,a\n1,1", {"layout": "counts", "component": "a"}, "no one column is the `component`"),
        ("time,a\n1,1", {"layout": "wide"}, "'long', 'times', 'counts'"),
        ("#DIV/0!,1\n2.5,3\n3.5,1", {"time": 1, "component": 2}, "Row 1 .* is not a number"),
    ],
)
def test_a_faulty_layout_names_the_cause(events, options, message):
    with pytest.raises(ValueError, match=message):
        hz.read_events(events.encode(), **options)


def test_a_row_of_spreadsheet_errors_is_not_dropped():
    with pytest.raises(ValueError, match=r"Row 3 .*#N/A"):
        hz.read_events(workbook(sheet=[["unit", "time"], ["a", 1], ["#N/A", "#N/A"], ["b", 2]]))


@pytest.mark.parametrize("option", ["window", "end_time"])
def test_a_length_beside_decimal_commas(option):
    events = b"unit;time\na;0,5\na;2,25"
    with pytest.raises(ValueError, match=f"`{option}` '2,5' .* '2.5' or '2 to 5'"):
        hz.read_events(events, **{option: "2,5"})
    assert lists(hz.read_events(events, **{option: "2.5"})) == [[[0.5, 2.25]]]
    assert lists(hz.read_events(events, window="-0,5 to 1,5")) == [[[1]]]


def test_a_bare_list_of_starts_loses_no_row():
    assert lists(hz.read_events(b"1\n11\n21", b"0.5\n10.5\n20.5", window=2)) == [[[0.5]]] * 3
    with pytest.raises(ValueError, match="`trials` has no header"):
        hz.read_events(b"1\n11\n21", b"0.5,5\n10.5,15")


def test_the_pictures_in_the_manual(tmp_path, monkeypatch):
    """Each picture is saved under the name that its call reads, and must hold as many events as it says."""
    page = (Path(__file__).parents[2] / "docs" / "file-formats.md").read_text(encoding="utf-8")
    pictures = re.findall(
        r"```text\n(.*?)```\n+`(hz\.read_events\(\"(.*?)\".*?\))` gives (\d+) events", page, re.S
    )
    assert len(pictures) == page.count("```text") > 8
    monkeypatch.chdir(tmp_path)
    for picture, call, name, n_events in pictures:
        files = re.findall(r"==> (\S+) <==\n([^=]*)", picture) or [(name, picture)]
        for file, content in files:
            Path(file).parent.mkdir(exist_ok=True)
            Path(file).write_text(content)
        assert eval(call).n_events == int(n_events), call
