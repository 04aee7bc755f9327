import io

import pandas as pd
import pytest

import hawkesviz as hz
from hawkesviz.tables import write_table
from tests.cli.test_fit import run

MODEL = hz.HawkesModel(
    [4, 1], [[0.3, 0], [0.5, 0]], 6, components=["=a", "b"], time_unit="d", marks=hz.Marks(1, [0, 1])
)
LOG = "time,component,size\n2024-03-29 08:00,b,0\n2024-03-30 09:30,=a,1\n2024-03-30 22:00,=a,3\n"
COMMAND = "forecast model.hawkes log.csv --mark size --horizon 1D"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hz.save(MODEL, "model.hawkes")
    (tmp_path / "log.csv").write_text(LOG)


def table(command):
    return pd.read_csv(io.StringIO(run(command).stdout))


def test_the_table_is_pythons_in_the_logs_own_dates():
    paths = hz.read_events("log.csv", mark="size")
    assert run(COMMAND).stdout == write_table(hz.forecast(MODEL, paths, "1D").to_frame())
    assert table(COMMAND).loc[0, "component":"end"].tolist() == [
        "'=a",
        "2024-03-30 22:00:00",
        "2024-03-31 22:00:00",
    ]
    options = "--at 2024-03-30T10:00 --add b --cut =a b --level 0.5 --at-least 3 --samples 50 --seed 2"
    assert not run(f"{COMMAND} {options} -o next.csv").stdout
    found = hz.forecast(MODEL, paths, "1D", "2024-03-30 10:00", 50, 2, add=["b"], cut=[("=a", "b")])
    assert pd.read_csv("next.csv").to_csv(index=False) == write_table(found.to_frame(0.5, 3))


def test_a_quiet_spell_after_the_last_event_lowers_the_forecast():
    later = table(f"{COMMAND} --end-time 2024-04-01")
    assert later["start"][0] == "2024-04-01" and later["mean"][0] < table(COMMAND)["mean"][0] - 2


def test_numbers_stay_in_their_own_unit(tmp_path):
    (tmp_path / "log.csv").write_text("time (h),component,size\n1,b,0\n2,=a,0\n")
    found = table(f"{COMMAND} --end-time 48")
    assert found.loc[0, ["start", "end"]].tolist() == [48, 72] and found["mean"][0] == pytest.approx(
        5.3, abs=0.4
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("forecast model.hawkes log.csv --horizon 1D", "name their column with --mark"),
        (f"{COMMAND} --horizon soon", "--horizon must be a number or a duration"),
        (f"{COMMAND} --at 2024-04-02", "say so with --end-time"),
        (f"{COMMAND} --at 01/04/2024", "--at must be a date such as"),
        (f"{COMMAND} --end-time 2024-03-01", "the events go on to 2024-03-30 22:00"),
        (f"{COMMAND} --samples 0", "--samples must be a whole number"),
        (f"{COMMAND} --level 90", "--level must be below 1"),
        (f"{COMMAND} -o log.csv", "would overwrite an input"),
        ("forecast log.csv log.csv --horizon 1", "not a model saved by hawkesviz"),
    ],
)
def test_mistakes_get_one_sentence(command, message):
    result = run(command)
    assert result.exit_code == 1 and message in result.stderr and not result.stdout
