"""Tables of events as users save them, and the columns, names and times in them."""

import io
import unicodedata

import numpy as np
import pandas as pd
import pytest

import hawkesviz as hz
from hawkesviz.tables import write_table
from tests.tables.test_tables import workbook

ROWS = [
    ["path", "label", "component", "time"],
    ["p10", "café", "01", 0.5],
    ["p10", "café", "背景", 1.25],
    ["p10", "café", "1", 1.25],
    ["p2", "rock", "NA", 0],
    ["p2", "rock", "=1+1", 3],
    ["p2", "rock", "=1+1", 3],
]
TRIALS = [
    ["path", "label", "group", "end"],
    ["p2", "rock", "g", 3],
    ["p3", "rock", "h", 2.5],
    ["p10", "café", "g", 4],
]


def text(rows, separator=",", end="\n", cell=str):
    return "".join(separator.join(map(cell, row)) + end for row in rows).encode()


def frame(rows):
    return pd.DataFrame(rows[1:], columns=rows[0])


def lists(paths):
    return [[times.tolist() for times in path] for path in paths.to_lists()]


def wall_clock(paths):
    return pd.to_datetime(paths.calendar.local(paths.calendar.zeros[paths.owners] + paths.times), unit="s")


def as_workbook(rows):
    """openpyxl takes =1+1 for a formula, unless the cell is marked as text as a spreadsheet would."""
    import openpyxl

    book, file = openpyxl.load_workbook(io.BytesIO(workbook(sheet=rows))), io.BytesIO()
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(file)
    return file.getvalue()


FORMS = {
    "commas": text,
    "tabs": lambda rows: text(rows, "\t"),
    "decimal commas": lambda rows: text(rows, ";", cell=lambda cell: str(cell).replace(".", ",")),
    "byte-order mark": lambda rows: b"\xef\xbb\xbf" + text(rows),
    "CRLF": lambda rows: text(rows, end="\r\n"),
    "CR": lambda rows: text(rows, end="\r"),
    "blank rows": lambda rows: text([[], *rows[:2], [], [" "], [""] * 4, *rows[2:], []]),
    "title": lambda rows: text([["Recorded in March, rig 2"], [], *rows]),
    "padded title": lambda rows: text([["Events", "", "", ""], ["Date", "2024-01-31", "", ""], *rows]),
    "spaces": lambda rows: text(rows, cell=lambda cell: f" {cell}\xa0"),
    "quotes after spaces": lambda rows: text(rows, ", ", cell=lambda cell: f'"{cell}"'),
    "letter case": lambda rows: text([[name.upper() for name in rows[0]], *rows[1:]]),
    "column order": lambda rows: text([row[::-1] for row in rows]),
    "extra columns": lambda rows: text([[*rows[0], "type", "note"], *([*row, "x", ""] for row in rows[1:])]),
    "trailing separators": lambda rows: text([rows[0], *([*row, ""] for row in rows[1:])]),
    "row order": lambda rows: text([rows[0], *rows[:0:-1]]),
    "decomposed accents": lambda rows: unicodedata.normalize("NFD", text(rows).decode()).encode(),
    "pandas index": lambda rows: frame(rows).to_csv().encode(),
    "xlsx": as_workbook,
    "xlsx with a title": lambda rows: as_workbook([["Events", None, None, None], [None] * 4, *rows]),
    "Parquet": lambda rows: frame(rows).to_parquet(),
    "DataFrame": frame,
    "DataFrame with an index": lambda rows: frame(rows).set_index("path"),
    "categories": lambda rows: frame(rows).astype({"path": "category", "label": "category"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_tables_give_the_same_paths(form):
    paths = hz.read_events(FORMS[form](ROWS), FORMS[form](TRIALS))
    assert paths.components == ["01", "1", "=1+1", "NA", "背景"]
    assert lists(paths) == [[[], [], [3, 3], [0], []], [[]] * 5, [[0.5], [1.25], [], [], [1.25]]]
    assert paths.to_trials().to_numpy().tolist() == TRIALS[1:]


def test_the_summary_says_what_was_understood_and_assumed():
    summary = hz.summarize(hz.read_events(text(ROWS), text(TRIALS)))
    assert (summary.n_paths, summary.n_empty, summary.n_groups) == (3, 1, 2)
    assert (summary.n_events, summary.n_tied, summary.n_duplicates) == (6, 4, 1)
    assert (summary.shortest, summary.longest, summary.classes) == (2.5, 4, {"café": 1, "rock": 2})
    assert summary.notes == ()
    assert "each path lasts 3, up to the table's last event" in str(hz.summarize(hz.read_events(text(ROWS))))


def test_paths_survive_a_round_trip_through_tables():
    paths = hz.scenario(1, n_components=12).simulate(20, np.linspace(0.01, 2, 20))
    assert not paths.counts()[0].any()
    for write in (lambda table: table, lambda table: write_table(table).encode()):
        again = hz.read_events(write(paths.to_frame()), write(paths.to_trials()))
        assert lists(again) == lists(paths)
        pd.testing.assert_frame_equal(again.to_trials(), paths.to_trials())


@pytest.mark.parametrize("labels", [[-1, 1], [0.5, 2], ["01", "1"], ["NA", "nan"], [False, True]])
def test_labels_are_the_same_from_text_as_from_a_frame(labels):
    rows = [ROWS[0], *([index, label, "a", 1] for index, label in enumerate(labels))]
    assert hz.read_events(text(rows)).labels.tolist() == hz.read_events(frame(rows)).labels.tolist() == labels


def test_obvious_names_are_recognised_and_others_can_be_chosen():
    paths = hz.read_events(b"Trial ID,Neuron,Spike time (ms),Condition\n1,a,20,go", end_time="0.5s")
    assert (paths.time_unit, paths.end_times[0], paths.labels[0]) == ("ms", 500, "go")
    assert "component from 'Neuron'" in paths.notes[0]
    events, trials = b"game,who,when\n7,a,1", b"game,team,end\n7,red,2"
    paths = hz.read_events(events, trials, time="when", component="WHO", path="game", label="team")
    assert paths.to_trials().to_numpy().tolist() == [[7, "red", 2]]


def test_two_columns_together_can_name_a_path():
    paths = hz.read_events(b"session,trial,unit,time\na,1,x,1\nb,1,x,2\nb,2,x,3", path="session+trial")
    assert paths.ids.tolist() == ["a/1", "b/1", "b/2"]


def test_times_alone_are_one_component():
    with pytest.raises(ValueError, match="NaN"):
        hz.read_events(pd.DataFrame({"time": [1, np.nan]}))
    assert lists(hz.read_events(b"time\n2\n1\n")) == [[[1, 2]]]
    assert lists(hz.read_events(b"path,label,time\n1,a,2\n", label="")) == [[[2]]]


def test_names_that_look_alike_are_kept_apart_with_a_note():
    paths = hz.read_events(b"unit,time\nkick,1\nKick,2", end_time=3)
    assert paths.components == ["Kick", "kick"] and "look alike" in paths.notes[-1]


@pytest.mark.parametrize(
    ("events", "message", "cure"),
    [
        ("time,timestamp,unit\n1,2,a", "'time', 'timestamp' could be the time.*`time`", {"time": "time"}),
        ("time,Time,unit\n1,2,a", "could be the time", {"time": "Time"}),
        ("date,time,unit\n2024-01-01,2,a\n2024-01-02,1,a", "'date', 'time' could be", {"path": "date"}),
        ("when,unit\n1,a", "'when', 'unit' with `time`", {"time": "when"}),
        ("time,who\n1,a", "'time', 'who' with `component`", {"component": "who"}),
        (
            "path,label,unit,time\n1,x,a,1\n1,y,a,2",
            "Path 1 has two labels, 'x' and 'y'.*`label`",
            {"label": ""},
        ),
        ("path,label,unit,time\n1,x,a,1\n2,,a,2", "Path 2 has no label.*`label`", {"label": ""}),
        ("path,unit,time\n1,a,-0.1", "Path 1, component a: the time -0.1.*`window`", {"window": (-1, 1)}),
        ("time\n10:30\n11:45", "hours or minutes.*`date_format`", {"date_format": "%M:%S", "window": 60}),
    ],
)
def test_an_ambiguous_file_names_the_cause_and_the_option_that_settles_it(events, message, cure):
    with pytest.raises(ValueError, match=message):
        hz.read_events(events.encode())
    assert hz.read_events(events.encode(), **cure).n_events == events.count("\n")


@pytest.mark.parametrize("value", ["nan", "inf", "", "n/a", "-1", "5.5"])
def test_a_bad_time_names_its_path_component_and_value(value):
    with pytest.raises(ValueError, match=rf"(?i)path p7, component kick\)?: the time .*{value or 'blank'}"):
        hz.read_events(f"path,unit,time\np1,a,1\np7,kick,{value}".encode(), end_time=5)


@pytest.mark.parametrize(
    ("events", "trials", "message"),
    [
        ("path,unit,time\n1,a,1\n1,,2", None, "Row 3 .* 'unit' is blank"),
        ("path,unit,time\n1,a,1\n1,a,soon", None, "Row 3 .* 'soon' is not a number"),
        ("unit,time\na,1\na,2\nTotal,3", None, "Row 4 .* looks like a sum"),
        ("path,unit,time\n1,a,1", "path,end\n1,5\nTotal,5", "looks like a sum"),
        ("path,unit,time\n01,a,1", "path,end\n1,5", "path '01' has events, but no row"),
        ("path,unit,time\n1,a,1", "path,end\n1,5\n1,6", "Row 3 .* repeats the path '1'"),
        ("path,unit,time\n1,a,1", "path,start,end\n1,5,5", "Path 1 must end after it starts"),
        ("path,label,unit,time\n1,x,a,1", "path,label\n1,y", "Path 1 has two labels"),
        ("path,unit,time\n1,a,1", "start,end\n0,5", "needs a path column"),
        ("unit,time\na,1", "path,end\n1,5\n2,5", "needs a start column"),
        ("unit,time\na,1", "start\n0\n5", "no end column"),
        ("unit,time\na,1000", "start,end\n0,5", "No event is within any window"),
        ("unit,time_ms\na,1", "start_s,end_s\n0,5", "in ms, but the starts in `trials` in s"),
        ("unit,time\na,2024-01-31T10:00Z", "start,end\n2024-01-31,2024-02-01", "time zone"),
        ("unit,time\na,2024-01-31T10:00", "start,end\n2024-01-31,86400", "events' clock"),
        ("unit,time\n" + "\n".join(f"{unit},1" for unit in range(2001)), None, "limit is 1 to 2,000"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_no_row_is_dropped_or_misplaced_silently(events, trials, message):
    with pytest.raises(ValueError, match=message):
        hz.read_events(events.encode(), trials and trials.encode())


STAMPS = pd.to_datetime(["2024-01-31 00:00:01.5", "2024-02-01 13:05:00.0"])


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%Y-%m-%dT%H:%M:%S.%f",
            "%Y-%m-%d %H:%M:%S.%fZ",
            "%Y-%m-%dT%H:%M:%S.%f+05:30",
            "%Y/%m/%d %H:%M:%S.%f UTC",
        ),
        *(
            "%d/%m/%Y %H:%M:%S.%f",
            "%m/%d/%y %I:%M:%S.%f %p",
            "%d.%m.%Y %H:%M:%S,%f",
            "%d %b %Y %H:%M:%S.%f -0800",
        ),
        "%B %d, %Y %H:%M:%S.%f",
    ],
)
def test_dates_in_any_usual_form(form):
    paths = hz.read_events(pd.DataFrame({"time": STAMPS.strftime(form)}), window="1D")
    assert (lists(paths), paths.ids.tolist()) == ([[[0]], [[47100]]], ["2024-01-31", "2024-02-01"])
    assert wall_clock(paths).equals(STAMPS)


@pytest.mark.parametrize(
    "source",
    [
        pd.DataFrame({"unit": "a"}, STAMPS.tz_localize("America/New_York")),
        pd.DataFrame({"time": STAMPS}).to_parquet(),
        workbook(sheet=[["time"], *zip(STAMPS)]),
        text([["date", "time"], *((stamp.date(), stamp.time()) for stamp in STAMPS)]),
    ],
    ids=["index with a zone", "Parquet", "xlsx", "two columns"],
)
def test_dates_in_any_container(source):
    paths = hz.read_events(source, window="1D")
    assert lists(paths) == [[[0]], [[47100]]] and wall_clock(paths).equals(STAMPS)


def test_day_and_month_are_never_guessed():
    events = b"time\n01/02/2024 10:00\n01/03/2024 10:00"
    with pytest.raises(ValueError, match=r"Row 2 .* `date_format`, %d/%m/%Y or %m/%d/%Y"):
        hz.read_events(events, window="1D")
    forms = ("%d/%m/%Y", "%m/%d/%Y", "%m/%d/%Y %H:%M")
    assert [len(hz.read_events(events, window="1D", date_format=form)) for form in forms] == [30, 2, 2]
    with pytest.raises(ValueError, match="Row 3"):
        hz.read_events(b"time\n31/01/2024\n01/31/2024", window="1D")


def test_durations_are_seconds():
    durations = pd.DataFrame({"time": pd.to_timedelta([1.5, 90_000], "s")})
    for source in (durations, durations.to_csv().encode(), b"time\n0:00:01.5\n25:00:00"):
        assert lists(hz.read_events(source)) == [[[1.5, 90_000]]]


def test_the_example():
    summary = hz.summarize(hz.load_example())
    assert (summary.n_paths, summary.n_components, summary.n_events, summary.n_groups) == (
        365,
        16,
        43_764,
        53,
    )
    assert summary.classes == {"autumn": 91, "spring": 92, "summer": 92, "winter": 90}
    assert "CC0" in str(summary)
    assert wall_clock(hz.load_example().in_unit("s"))[[0, -1]].strftime("%Y-%m").tolist() == [
        "2013-01",
        "2014-01",
    ]
    assert (hz.load_example().calendar.zeros % 86_400 == 5 * 3600).all()


def test_real_trials(shared_data):
    events, trials = (shared_data / "events" / name for name in ("spikes.csv", "spikes.trials.csv"))
    paths, plain = hz.read_events(events, trials), pd.read_csv(events)
    assert paths.counts().tolist() == pd.crosstab(plain["path"], plain["component"]).to_numpy().tolist()
    assert paths.labels.tolist() == pd.read_csv(trials)["label"].tolist()
