import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, analyse, read, rscript, saved, study_frame

from mixreport import InputError, limits

TAU = [1.5, 2250.25, 1.2345e-7, np.nan, -3.0, 12345.678, 0.125, 7.0]
CASES = [0, 1, 0, 1, 1, 0, 1, 0]
FRAME = pd.DataFrame({"dx": np.where(CASES, "Fällig", "Control"), "tau": TAU})


def gzipped(raw):
    """Without the clock, which gzip would write into its header."""
    return gzip.compress(raw, mtime=0)


def assert_is_the_table(data, case="fällig", **more):
    study = read(data, group="dx", case=case, **more)
    assert [name.lower() for name in study.markers] == ["tau"]
    np.testing.assert_array_equal(study.values[0], TAU)
    assert study.cohort.labels.tolist() == CASES


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    delimiter=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    between=st.sampled_from(["", "other", " ", "\xa0", "'"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    missing=st.sampled_from(["", "NA", "n/a", "NaN", ".", "-", "#N/A", "NULL"]),
    pad=st.sampled_from(["", " ", "\xa0"]),
    respell=st.sampled_from([str, str.upper, str.lower]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["Study of tau, 2024"], []], [["Exported", "2024-01-31"], []]]),
    extras=st.sets(st.sampled_from(["empty row", "empty column", "footnote", "gzip"])),
)
def test_one_table_in_many_forms_gives_one_result(
    tmp_path_factory, delimiter, mark, between, encoding, newline, missing, pad, respell, quoting, title, extras
):
    marks = {ord("."): mark, ord(","): {".": ",", ",": "."}[mark] if between == "other" else between}
    rows = [[respell("dx") + pad, pad + respell("tau")]]
    for number, (label, value) in enumerate(FRAME.itertuples(index=False)):
        cell = missing if np.isnan(value) else f"{value:,}".translate(marks)
        rows.append([(respell(label) if number % 3 else label) + pad, pad + cell + pad])
    if "empty row" in extras:
        rows.insert(3, ["", ""])
    if "empty column" in extras:
        rows = [["", *row, ""] for row in rows]
    out = io.StringIO()
    footnote = [[], ["Values are in ng/L"]] if "footnote" in extras else []
    csv.writer(out, delimiter=delimiter, lineterminator=newline, quoting=quoting).writerows(title + rows + footnote)
    raw = out.getvalue().encode(encoding)
    assert_is_the_table(saved(tmp_path_factory.mktemp("form"), gzipped(raw) if "gzip" in extras else raw))


WRITERS = {
    "xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": FRAME.to_parquet,
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "dta": lambda path: pyreadstat.write_dta(FRAME, path),
    "xpt": lambda path: pyreadstat.write_xport(FRAME, path),
    "rds": lambda path: rdata.write_rds(path, FRAME.astype({"dx": object})),
    "xls": lambda path: FRAME.to_csv(path),  # a CSV under another name, with row numbers
    "ods": lambda path: FRAME.to_excel(path, index=False),
    "zsav": lambda path: pyreadstat.write_sav(FRAME, path, compress=True),
    "csv.bz2": lambda path: path.write_bytes(bz2.compress(FRAME.to_csv().encode(), 5)),
    "csv.xz": lambda path: path.write_bytes(lzma.compress(FRAME.to_csv().encode())),
    "csv.zst": lambda path: path.write_bytes(pa.compress(FRAME.to_csv().encode(), "zstd", asbytes=True)),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format(tmp_path, suffix):
    WRITERS[suffix](tmp_path / f"data.{suffix}")
    assert_is_the_table(tmp_path / f"data.{suffix}", markers="tau")


@pytest.mark.parametrize(
    "dtypes", [{}, {"dx": "category", "tau": "Float64"}, {"tau": object}, {"tau": "double[pyarrow]"}]
)
def test_data_frames(dtypes):
    assert_is_the_table(FRAME.astype(dtypes))


@pytest.mark.parametrize(("write", "suffix"), [(pyreadstat.write_sav, "sav"), (pyreadstat.write_dta, "dta")])
@pytest.mark.parametrize("case", ["ill", 1])
def test_a_level_goes_by_its_value_label_or_its_code(tmp_path, write, suffix, case):
    write(FRAME.assign(dx=CASES), tmp_path / f"data.{suffix}", variable_value_labels={"dx": {0: "well", 1: "ill"}})
    assert_is_the_table(tmp_path / f"data.{suffix}", case=case)


@pytest.mark.r
def test_files_that_r_wrote(tmp_path):
    rscript(
        "a <- commandArgs(TRUE); d <- read.csv(a[1], stringsAsFactors = TRUE); other <- data.frame(x = 1:3); "
        "setwd(a[2]);saveRDS(d, 'd.rds'); save(d, other, file = 'd.RData'); write.table(d, 'd.txt')",
        saved(tmp_path, FRAME.assign(dx=np.where(CASES, "ill", "well"))),
        tmp_path,
    )
    for name in ("d.rds", "d.RData", "d.txt"):
        assert_is_the_table(tmp_path / name, case="ill", markers="tau")


def test_each_whole_row_in_quotes(tmp_path):
    assert_is_the_table(saved(tmp_path, "".join(f'"{line}"\n' for line in FRAME.to_csv(index=False).splitlines())))


def test_cells_left_off_the_end_of_a_row_are_empty_and_counted(tmp_path):
    study = read(saved(tmp_path, "dx,tau,age\na,1.5,30\nb,2.5\na,3.5,50\n"))
    assert np.isnan(study.values[1]).tolist() == [False, True, False]
    assert "1, first row 3" in study.notes[0].message


def test_units_totals_and_a_hash_sign_in_the_header(tmp_path):
    study = read(saved(tmp_path, "# of visits,tau\n,ng/L\n1,1.5\n2,2.5\n1,3.5\nMean,2.5\nSD,1\n"), markers="tau")
    assert study.values[0].tolist() == [1.5, 2.5, 3.5]
    assert [note.message.split(": ")[1] for note in study.notes] == [
        "rows 6 to 7 were taken for totals or averages, not data.",
        "row 2 was taken for units or descriptions, not data.",
    ]
    assert len(read(saved(tmp_path, "risk,tau\naverage,1.5\nhigh,2.5\naverage,3.5\n")).values[0]) == 3


def test_an_index_that_is_also_a_column():
    assert_is_the_table(FRAME.rename_axis("row").set_index("dx", append=True, drop=False))


def test_one_column_of_decimal_commas(tmp_path):
    assert read(saved(tmp_path, "tau\n1,5\n2,25\n3,5\n")).values[0].tolist() == [1.5, 2.25, 3.5]


def test_a_workbook_with_two_fitting_sheets_asks(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["nothing"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.head(4).to_excel(book, sheet_name="Pilot", index=False)
        FRAME.to_excel(book, sheet_name="Main", index=False)
    with pytest.raises(InputError, match=r"'Pilot', 'Main'.*--sheet"):
        read(tmp_path / "book.xlsx", group="dx", case="fällig")
    assert_is_the_table(tmp_path / "book.xlsx", sheet="main")


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["dx", "tau"], ["a", 1], [None, 2], ["b", 3], [None, "4,5"]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("A4:A5")
    book.save(tmp_path / "book.xlsx")
    study = read(tmp_path / "book.xlsx", group="dx", case="b")
    assert (study.cohort.labels.tolist(), study.values[0].tolist()) == ([0, 0, 1, 1], [1, 2, 3, 4.5])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "data.csv", "is empty"),
        ("dx,tau\n", "data.csv", "no rows"),
        ("1.5,2.5\n3.5,4.5\n", "data.csv", "no header"),
        ("dx,tau\na,1\nb,2,5\na,3\n", "data.csv", "row 3: 3 cells"),
        ("dx,tau\na,1,5\nb,2,5\na,3,5\n", "data.csv", "row 2: 3 cells"),
        ('dx,tau\na,1\na,1\n"b,2\na,3\nb,4\n', "data.csv", "never closed"),
        ("dx,tau,age\na,1,\nb,40\na,3,50\n", "data.csv", "row 3: fewer cells"),
        ('dx,tau,note\na,1,"see\nb,2,\na,3,6 ft 2"\nb,4,\n', "data.csv", "row 2: a quote opens"),
        ('dx,tau,note\na,1,x\nb,2,"\na,3,"\nb,4,\n', "data.csv", "row 3: a quote opens"),
        ("a,1.1,2.2\nb,3.3,4.4\na,5.5,6.6\n", "data.csv", "no header"),
        ("dx,tau\na,10.3 drops\n", "data.csv", "such as '10.3 drops'"),
        ("group = 'dx'", "study.toml", "--study"),
        ("tau,tau\n1.5,2\n3,4\n", "data.csv", "more than one column named 'tau'"),
        (b"\x89PNG\0\0\1\2" * 9, "data.csv", "not a format"),
        (b"PK\x03\x04 cut short", "data.xlsx", "Cannot read data.xlsx"),
        (b"nonsense", "data.sav", "Cannot read data.sav"),
        (b"nonsense", "data.rds", "Cannot read data.rds"),
        (gzipped(b"tau\n1\n" * 99)[:-9], "data.csv.gz", "Cannot read data.csv.gz"),
    ],
)
def test_a_broken_file_gets_a_message(tmp_path, content, name, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, content, name))


def test_input_past_a_limit_is_refused(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    packed = gzipped(b"0" * 10_000_000) * (limits.UNPACKED_BYTES // 10_000_000 + 1)
    with zipfile.ZipFile(tmp_path / "far.xlsx", "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", '<worksheet><dimension ref="A1:XFD1048576"/></worksheet>')
    refusals = {
        tmp_path / "huge.csv": "is over the limit",
        saved(tmp_path, packed, "packed.csv.gz"): "unpacks to over the limit",
        tmp_path / "far.xlsx": "cells",
        saved(tmp_path, "a,b\n" + "1,2\n" * 50_000 + "1," * 200_000, "line.csv"): "columns",
        saved(tmp_path, "tau\n" + "1\n" * (limits.ROWS + 100), "long.csv"): "rows",
        saved(tmp_path, pd.DataFrame(np.eye(2, 401) / 2).add_prefix("gene"), "wide.csv"): "mixreport screen",
    }
    for path, message in refusals.items():
        with pytest.raises(InputError, match=message):
            read(path)


@pytest.mark.parametrize("name", ["table.xls", "table.sas7bdat"])
def test_formats_that_no_library_here_writes(name):
    assert_is_the_table(ROOT / "tests/data/formats" / name, markers="tau")


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_merged_numbers_fill_ids_and_groups_but_no_measurement(tmp_path, suffix):
    rows = [(101, 0, 1, 1.5), (101, 0, 2, 2.5), (102, 1, 1, 3.5), (102, 1, 2, 4.5)]
    frame = pd.DataFrame(rows, columns=["who", "dx", "visit", "tau"]).assign(once=[7.5, 7.5, 8.5, 8.5])
    frame.set_index(["who", "dx", "once", "visit"]).to_excel(path := tmp_path / f"book.{suffix}")
    study = read(path, id="who", group="dx", case=1, markers="once", visit="mean")
    assert (study.cohort.subjects.tolist(), study.cohort.labels.tolist()) == ([0, 0, 1, 1], [0, 0, 1, 1])
    np.testing.assert_array_equal(study.values[0], [7.5, np.nan, 8.5, np.nan])


def test_percent_cells_are_read_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "y"], ["<8%", 0.5], [0.01234, 0.25], [0.5, 1.5]):
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).number_format = "0.0%"
    book.save(tmp_path / "book.xlsx")
    study = read(tmp_path / "book.xlsx")
    assert (study.values.tolist(), study.sides[0].tolist()) == ([[8, 1.234, 50], [0.5, 0.25, 1.5]], [-1, 0, 0])


@pytest.mark.parametrize("suffix", ["dta", "parquet"])
def test_a_32_bit_number_is_the_decimal_that_was_typed_and_a_date_is_no_marker(tmp_path, suffix):
    frame = pd.DataFrame({"x": np.float32([99.9, 8.1, 24.9]), "seen": pd.date_range("2020-01-01", periods=3)})
    path = tmp_path / f"data.{suffix}"
    frame.to_parquet(path) if suffix == "parquet" else frame.to_stata(
        path, convert_dates={"seen": "td"}, write_index=False
    )
    assert read(path).values.tolist() == [[99.9, 8.1, 24.9]]


def test_long_ids_beside_a_null_stay_apart_in_parquet_and_any_arrow_table(tmp_path):
    table = pa.table({"id": [None, *range(9 * 10**17, 9 * 10**17 + 59)], "tau": study_frame(60)["tau"].to_numpy()})
    table = table.append_column("tags", pa.array([[1]] * 60)).append_column(
        "wait", pa.array(range(60), pa.duration("s"))
    )
    pyarrow.parquet.write_table(table, tmp_path / "data.parquet")
    for data in (tmp_path / "data.parquet", table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert analyse(data, id="id", group=None, case=None).summary[["marker", "n"]].to_numpy().tolist() == [
            ["tau", 59]
        ]


def test_a_transport_file_with_two_data_sets_in_latin_1(tmp_path):
    pyreadstat.write_xport(FRAME.replace("Fällig", "F#llig"), tmp_path / "a", table_name="LB", file_format_version=5)
    pyreadstat.write_xport(pd.DataFrame({"age": [1.0]}), tmp_path / "b", table_name="DM", file_format_version=5)
    both = (tmp_path / "a").read_bytes().replace(b"F#llig", b"F\xe4llig") + (tmp_path / "b").read_bytes()[240:]
    assert_is_the_table(saved(tmp_path, both, "data.xpt"))
    assert read(tmp_path / "data.xpt", sheet="DM").values.tolist() == [[1]]


@pytest.mark.r
def test_rs_own_kinds_of_column_and_a_cluttered_workspace(tmp_path):
    rscript(
        """a <- commandArgs(TRUE); d <- read.csv(a[1]); setwd(a[2]); plain <- d
        d$dx <- structure(as.numeric(d$dx == "ill"), labels = c(well = 0, ill = 1), class = "haven_labelled")
        d$tau <- structure(replace(d$tau, 4, 99), na_values = 99, class = "haven_labelled_spss")
        d$seen <- as.Date("2020-01-01") + 1:8; d$at <- as.POSIXct("2020-01-01") + 1:8
        fit <- lm(tau ~ dx, plain); helper <- glm; counts <- table(plain$dx, plain$dx); bytes <- as.raw(1:3)
        save(fit, helper, counts, bytes, d, file = "haven.RData")
        saveRDS(transform(plain, dx = addNA(factor(dx)), tau = ts(tau, start = 11)), "series.rds")
        plain$tau <- scale(plain$tau, 0, 1); saveRDS(plain, "scaled.rds")
        saveRDS(cbind(plain, tau = 1:8 / 3), "twice.rds"); igg <- c(1.5, 2.5); save(igg, file = "vector.rda")
        saveRDS(data.frame(n = I(structure(c(3, 5) * 2^-1074, class = "integer64"))), "big.rds")""",
        saved(tmp_path, FRAME.assign(dx=np.where(CASES, "ill", "well"))),
        tmp_path,
    )
    for name in ("haven.RData", "series.rds", "scaled.rds"):
        assert_is_the_table(tmp_path / name, case="ill")
    assert read(tmp_path / "vector.rda", markers="igg").values.tolist() == [[1.5, 2.5]]
    assert read(tmp_path / "big.rds").values.tolist() == [[3, 5]]
    with pytest.raises(InputError, match="more than one column named 'tau'"):
        read(tmp_path / "twice.rds")


@pytest.mark.parametrize("note", ["tired, dizzy,", "seen twice, fasting, no meds\nsecond line", "a\nb, c, d"])
def test_a_rightly_quoted_cell_is_no_stray_quote(tmp_path, note):
    assert_is_the_table(saved(tmp_path, FRAME.assign(note=[note, *["ok"] * 7])))
