import csv
import io
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkesviz.tables import atomic_file, read_table, reading, to_numbers, write_table


def workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, header=False, index=False)
    return file.getvalue()


def test_every_kind_of_source_gives_the_same_table(tmp_path):
    text = "unit,time\n01,0.5\n"
    file = tmp_path / "events.csv"
    file.write_text(text)
    with file.open("rb") as opened:
        sources = [file, str(file), opened, text.encode(), io.StringIO(text), read_table(file)]
        tables = [read_table(source) for source in sources]
    assert all(table.to_dict("index") == {2: {"unit": "01", "time": "0.5"}} for table in tables)
    assert [table.attrs["name"] for table in tables[1:4]] == ["events.csv", "events.csv", "the file"]


def test_rows_keep_their_numbers_and_skipped_titles_are_noted():
    table = read_table(b'Export, March\n\na,b,c\n1,"two\nlines",3\n\n  \n,,\n4,5,6\n')
    assert table.index.tolist() == [4, 8]
    assert table["b"].tolist() == ["two\nlines", "5"]
    assert "Export" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    "text", ["0,0.5,1\n1.5,,3\n4,5,6", "0;0,5;1\n1,5;;3\n4;5;6", "Curves\n0\t0.5\t1\n1.5\tNA\t3\n4\t5\t6"]
)
def test_a_header_may_be_a_numeric_grid(text):
    table = read_table(text.encode())
    assert to_numbers(table.columns).tolist() == [0, 0.5, 1]
    np.testing.assert_array_equal(to_numbers(table), [[1.5, np.nan, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    "title", ["Events\n", "Exported,2024-01-31\n\n", "# rig 3, left\n# by hand\n", "sep=,\n"]
)
def test_titles_above_a_narrow_table(title):
    assert read_table(f"{title}unit,time\na,1\nb,2".encode()).to_dict("list") == {
        "unit": ["a", "b"],
        "time": ["1", "2"],
    }


def test_one_column_with_decimal_commas():
    assert to_numbers(read_table(b"start\r\n0,5\r\n2\r\n10,25\r\n")["start"]).tolist() == [0.5, 2, 10.25]


@pytest.mark.parametrize("header", [",a,b,c", "a,,b,c", "a,b,c,", "day,,0.5,1"])
def test_a_header_may_have_a_gap(header):
    assert list(read_table(f"{header}\nx,1,2,3\ny,4,5,6".encode()).columns) == header.split(",")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "2"], [1234.5, 2]),
        (["1.234,5", "2"], [1234.5, 2]),
        (["1\xa0234,5", "−2"], [1234.5, -2]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234,567", "1,5e3"], None),
        (["0.5", "0,5"], None),
    ],
)
def test_one_decimal_mark_must_fit_all_cells(cells, numbers):
    if numbers:
        assert to_numbers(pd.Series(cells)).tolist() == numbers
    else:
        with pytest.raises(ValueError, match="is not a number"):
            to_numbers(pd.Series(cells))


@pytest.mark.parametrize("text", [b'a,b\nx,"1,234"', b"a;b\nx;1.234"])
def test_a_mark_that_may_be_between_thousands_needs_the_option(text):
    cells = read_table(text)["b"]
    with pytest.raises(ValueError, match=r"Row 2 .* `decimal`"):
        to_numbers(cells)
    assert {to_numbers(cells, decimal)[0] for decimal in ".,"} == {1.234, 1234}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_not_guessed(encoding):
    data = "unit\ttime\ncafé\t1\n".encode(encoding)
    with pytest.raises(ValueError, match="`encoding`"):
        read_table(data)
    assert read_table(data, encoding=encoding)["unit"].tolist() == ["café"]


def test_other_sheets_are_noted_and_can_be_chosen():
    data = workbook(first=[["a", "b"], [1, 2.5]], second=[["a", "b"], ["01", 4]])
    assert read_table(data).to_numpy().tolist() == [["1", "2.5"]]
    assert "`sheet`" in read_table(data).attrs["notes"][0]
    assert read_table(data, sheet="second").to_numpy().tolist() == [["01", "4"]]
    with pytest.raises(ValueError, match="first, second"):
        read_table(data, sheet="third")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n,,\n", "empty"),
        (b"unit,time\n", "no rows"),
        (b"path,unit,time\n1,a,0.5\n1,a", "Row 3 .* cut short"),
        (b"unit,time\na,0,5\nb,1,5\n", "Row 2 .* 2 cells"),
        (b'unit,time,note\na,1,"5 inch\nb,2,x\nc,3,y\n', "Row 2 .* quotation mark"),
        (bytes(1000), "binary"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "a picture"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3", "a PDF document; export"),
        (b"MATLAB 5.0 MAT-file\x00\xff", "a MATLAB file; read it in Python"),
        (b"\x89HDF\r\n\x1a\n", "NWB file; read it in Python"),
        (b'[{"time": 1}]', "JSON array; save it as JSON Lines"),
        (b'{"time": 1}\n{"time": "soon"}', "one type for each key"),
        (b'{"time": 1}\n{"ti', "one object a line"),
        (workbook(sheet=[["a"], [1]])[:-100], "cut short"),
        (workbook(sheet=[["a"], [1]]).replace(b"workbook.xml", b"", 1), "damaged"),
        (pd.DataFrame({"a": [1]}).to_parquet()[:-20], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_get_one_sentence(data, cause):
    with pytest.raises(ValueError, match=cause) as error:
        read_table(data, name="mine.csv")
    assert "mine.csv" in str(error.value) and "\n" not in str(error.value)


def test_oversized_files_are_refused_before_they_are_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(reading.MAX_TABLE_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 1,000,000,000 bytes"):
        read_table(tmp_path / "huge.csv")
    stray = io.BytesIO()
    with zipfile.ZipFile(stray, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<worksheet><dimension ref="A1:XFD1048576"/>')
    with pytest.raises(ValueError, match="cells in a sheet"):
        read_table(stray.getvalue())


@given(
    st.lists(
        st.lists(st.text('ab1é ,;"', max_size=6).map(lambda s: f"x{s}x"), min_size=3, max_size=3), min_size=1
    )
)
def test_text_survives_writing_and_reading(rows):
    text = write_table(pd.DataFrame(rows, columns=["a", "b", "c"]))
    assert read_table(text.encode()).to_numpy().tolist() == rows


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_text_never_becomes_a_formula(dtype):
    names = ["=1+1", "+A1", "-2+3", "@SUM(1)", " =1", "a;=1", "-1", "$$x$$", "<img src=x onerror=alert(1)>"]
    frame = pd.DataFrame({"=name": pd.Series(names, dtype=dtype), "weight": -0.5})
    header, *rows = csv.reader(io.StringIO(write_table(frame)))
    assert header == ["'=name", "weight"]
    assert [row[0] for row in rows] == ["'=1+1", "'+A1", "'-2+3", "'@SUM(1)", "' =1", "a;'=1", *names[6:]]
    assert {row[1] for row in rows} == {"-0.5"}
    assert frame["=name"].tolist() == names


def test_a_failed_write_leaves_the_old_file(tmp_path):
    file = tmp_path / "edges.csv"
    write_table(pd.DataFrame({"name": ["é"]}), file)
    with pytest.raises(KeyboardInterrupt), atomic_file(file) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert file.read_bytes() == "name\né\n".encode("utf-8-sig")
    assert os.listdir(tmp_path) == ["edges.csv"]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="there is no /dev/fd")
def test_a_redirected_descriptor_is_written_to_and_not_replaced(tmp_path):
    with (tmp_path / "out").open("w+") as file:
        write_table(pd.DataFrame({"a": [1]}), f"/dev/fd/{file.fileno()}")
        file.seek(0)
        assert file.read() == "a\n1\n"
