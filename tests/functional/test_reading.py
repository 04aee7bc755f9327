import io

import numpy as np
import pandas as pd
import pytest

from hawkesviz.functional.pairing import pair_curves
from hawkesviz.functional.reading import prediction_table, read_curves
from hawkesviz.functional.regression import FunctionalRegression
from hawkesviz.functional.validation import cross_validate_curves
from hawkesviz.tables import write_table

GRID, VALUES = [0, 0.5, 2], [[1.5, -2, 3.0], [4, 5.25, 6.0]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,0.5,2\n1.5,-2,3\n4,5.25,6\n", [1, 2]),
        ("\ufeffLoads\r\n\r\n0;0,5;2\r\n1,5;-2;3\r\n\r\n4;5,25;6\r\n", [1, 2]),
        ("2\t0.5\t0\n3\t-2\t1.5\n6\t5.25\t4\n", [1, 2]),
        ("day,t0,T0.5,t2\n01,1.5,-2,3\nNA,4,5.25,6\n", ["01", "NA"]),
        (",0,0.5,2\n7,1.5,-2,3\n8,4,5.25,6\n", ["7", "8"]),
        ("0 nm,0.5 nm,2 nm,sample 1\n1.5,-2,3,é\n4,5.25,6,b\n", ["é", "b"]),
        ("00:00,0:30,02:00:00\n1.5,-2,3\n4,5.25,6\n", [1, 2]),
    ],
)
def test_tables_as_people_save_them(text, names):
    curves = read_curves(text.encode())
    assert (list(curves.columns), curves.to_numpy().tolist(), list(curves.index)) == (GRID, VALUES, names)


@pytest.mark.parametrize("writer", ["to_excel", "to_parquet"])
def test_workbooks_parquet_and_frames(writer):
    frame, file = pd.DataFrame(VALUES, pd.Index(["a", "b"], name="day"), GRID), io.BytesIO()
    getattr(frame, writer)(file)
    pd.testing.assert_frame_equal(read_curves(file.getvalue()), frame)
    pd.testing.assert_frame_equal(read_curves(frame), frame)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2\n1,2,3\n4,5,6\n7,,9\n1,2,3\n", "Row 4 of x.csv, column '1': the value is missing"),
        ("0,1,2\n1,2,3\n4,five,6\n", "Row 3 of x.csv, column '1': 'five' is not a number"),
        ("3.1,4.7,2.2\n1,2,3\n", "out of order: 2.2 follows 4.7"),
        ("day,0,1\na,1,2\nb,3,4\nTotal,4,6\n", "Row 4 .* 'Total' is a summary"),
        (",1,2\n1.5,2,3\n4.5,5,6\n", "Row 2 .* no grid point above"),
        ("0,1,1\n1,2,3\n", "out of order"),
        ("curve,time,value\na,1,2\n", "holds no number"),
        ("day,0,1O,2\na,1,2,3\n", "Column 3 of x.csv is headed '1O'"),
        ("0,1,2O\n1,2,3\n4,5,6\n", "Column 3 of x.csv is headed '2O'"),
    ],
)
def test_a_faulty_table_names_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read_curves(text.encode(), name="x.csv")


def test_curves_are_paired_by_name_or_else_by_row():
    X = read_curves(b"id,0,1\na,1,2\nb,3,4\n")
    assert pair_curves(X, read_curves(b"id,0,1\nb,7,8\na,5,6\n"))[1][0].tolist() == [5, 7]
    assert pair_curves(X, read_curves(b"0,1\n7,8\n5,6\n"))[1][0].tolist() == [7, 5]
    with pytest.raises(ValueError, match="'b' of the file is not in"):
        pair_curves(X, read_curves(b"id,0,1\nc,7,8\na,5,6\n"))
    with pytest.raises(ValueError, match="2 curves in the file but 1"):
        pair_curves(X, read_curves(b"0,1\n7,8\n"))


def test_predictions_read_back_as_curves_and_need_the_inputs_grid():
    X = read_curves(b"id,0,1\na,1,2\nb,3,5\nc,4,4\n")
    fitted = FunctionalRegression(x_grid=X.columns, y_grid=[-1, 0, 4]).fit(X, np.arange(9).reshape(3, 3))
    again = read_curves(write_table(prediction_table(fitted, X)).encode())
    assert again.to_numpy() == pytest.approx(fitted.predict(X))
    assert (list(again.index), list(again.columns)) == (["a", "b", "c"], [-1, 0, 4])
    with pytest.raises(ValueError, match="2 points from 0 to 1"):
        prediction_table(fitted, read_curves(b"0,2\n1,2\n"))


def test_the_estimator_heeds_names_and_headers():
    X = read_curves(b"id,0,1,5\na,1,2,0\nb,3,5,1\nc,4,4,7\nd,0,1,3\n")
    Y = read_curves(b"id,2,3\na,1,2\nb,6,5\nc,4,9\nd,0,0\n")
    plain = FunctionalRegression(x_grid=[0, 1, 5], y_grid=[2, 3]), X.to_numpy(), Y.to_numpy()
    expected, fitted = plain[0].fit(*plain[1:]), FunctionalRegression().fit(X, Y[::-1])
    assert fitted.kernel_ == pytest.approx(expected.kernel_)
    assert fitted.score(X, Y[::-1]) == pytest.approx(expected.score(*plain[1:]))
    errors = [cross_validate_curves(*given).error for given in (plain, (FunctionalRegression(), X, Y[::-1]))]
    assert errors[0] == pytest.approx(errors[1])
    with pytest.raises(ValueError, match="3 points from 0 to 5"):
        fitted.predict(X.iloc[:, ::-1])


def test_a_column_of_values_is_not_quietly_taken_for_names():
    with pytest.raises(ValueError, match="looks like a value"):
        read_curves(b"baseline,week 1,week 2\n5.1,2,3\n4.2,3,4\n")
    assert "'baseline' were taken" in read_curves(b"baseline,t1,t2\n5,2,3\n4,3,4\n").attrs["notes"][0]
    assert list(read_curves(b"Sample ID,t1,t2\n5.1,2,3\n5.2,3,4\n").index) == ["5.1", "5.2"]


@pytest.mark.parametrize("names", [["", "", ""], ["mon,", "tue,", "wed,"]])
@pytest.mark.parametrize("first", ["1.2,2.5,2.9,4.4", "4.4,2.9,2.5,1.2", "1.2,2.5,1.9,4.4"])
def test_no_curve_becomes_the_grid(first, names):
    text = "\n".join(
        map("".join, zip(names, [first, "2.2,1.5,3.1,3.4", "1.4,2.0,2.2,1.9"], strict=True))
    ).encode()
    with pytest.raises(ValueError, match="`header`"):
        read_curves(text)
    curves = read_curves(text, header=False)
    assert (list(curves.columns), ",".join(map(str, curves.iloc[0])), len(curves)) == ([1, 2, 3, 4], first, 3)


def test_an_uneven_grid_among_the_curves_needs_the_option():
    assert list(read_curves(b"1.2,2.5,2.9\n2.2,1.5,3.1", header=True).columns) == [1.2, 2.5, 2.9]


@pytest.mark.parametrize(
    ("header", "grid"),
    [
        ("day-1,day-2,day-21", [1, 2, 21]),
        ("t-3,t-2,t-1", [-3, -2, -1]),
        ("-1,-2,-3", [-3, -2, -1]),
        ("2024-02-28,2024-02-29,2024-03-02 12:00", [0, 1, 3.5]),
        ("28/02/2024,29/02/2024,02/03/2024", [0, 1, 3]),
    ],
)
def test_hyphens_and_dates_in_the_header(header, grid):
    curves = read_curves(f"id,{header}\na,5,6,7".encode())
    assert list(curves.columns) == grid and curves.iloc[0, 0] == (7 if header[0] == "-" else 5)


@pytest.mark.parametrize("header", ["time,Mon,Tue", "hour,curve 1,curve 2", "depth,c1,c2", "t,Mon 1,Tue 2"])
def test_a_transposed_table_gets_a_hint(header):
    grid = (0.5, 1.5) if "depth" in header else (0, 1)
    with pytest.raises(ValueError, match="transpose the table"):
        read_curves(f"{header}\n{grid[0]},3,4\n{grid[1]},5,6".encode())
