"""Flags that several commands share. A flag left out is None, so that it overrides no study file."""

from pathlib import Path
from typing import Annotated, Any

import typer


def flag(kind: Any, text: str, *names: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(*names, help=text, metavar=metavar, show_default=False)]


Out = Annotated[Path, typer.Option("--out", "--output", "-o", metavar="DIR", help="The folder to write into.")]
Study = flag(Path, "A TOML study file. Flags override it.", metavar="FILE")
Group = flag(str, "The column that holds the groups. Without it, the data are unlabelled.", metavar="COL")
Case = flag(list[str], "The level that marks cases. Repeat to pool levels.", metavar="LEVEL")
Control = flag(
    list[str], "The level that marks controls; needed with over two levels. Repeat to pool.", metavar="LEVEL"
)
Markers = flag(
    list[str],
    "A column to assess; repeat for more. Default: every numeric column with no other role.",
    "--markers",
    "--marker",
    metavar="COL",
)
Where = flag(list[str], "Keep rows, as in 'age >= 18' or 'sex == female'. Repeat to require several.", metavar="EXPR")
Metadata = flag(Path, "A separate sheet of labels, joined on --id.", metavar="FILE")
MetadataSheet = flag(str, "The sheet of the --metadata workbook.", metavar="NAME")
Id = flag(str, "The column that identifies subjects. Each then counts once per stratum.", metavar="COL")
Time = flag(str, "The column that orders a subject's visits.", metavar="COL")
Visit = flag(str, "Which visit counts: first (default), last or mean.", metavar="WHICH")
IndependentRows = flag(bool, "Every row is a different subject, although an ID column repeats.", "--independent-rows")
Sheet = flag(str, "The sheet of a workbook, or the data frame in an R file.", metavar="NAME")
Decimal = flag(str, "The decimal mark, . or , where the file leaves it open.", metavar="MARK")
Missing = flag(list[str], "A further code for missing, such as -999, or COL=0 for one column. Repeats.", metavar="CODE")
Title = flag(str, "The report's title.", metavar="TEXT")
Synthetic = flag(bool, "Mark every page as made from synthetic data.", "--synthetic")
Seed = flag(int, "The seed of all random draws.", metavar="N")
Page = flag(str, "The PDF's paper: a4 (default) or letter.", metavar="SIZE")
Workers = flag(int, "How many cores to use. Default: all. The answer is the same.", metavar="N")
Scheduler = flag(str, "Send the work to the Dask cluster at this address.", metavar="ADDRESS")
Means = flag(tuple[float, float], "The controls' and the cases' means.", metavar="M1 M2")
Sds = flag(tuple[float, float], "The controls' and the cases' SDs.", metavar="S1 S2")
Share = flag(float, "The share of cases.", "--share", "--prevalence", metavar="P")
Di = flag(float, "A target DI, in place of means and SDs.", metavar="DI")
Driver = flag(str, "What drives the target DI: means (default), variances or both.", metavar="WHAT")
OneMarker = flag(str, "The marker, where there are several.", "--marker", "--markers", metavar="COL")
Stratum = flag(str, "The stratum, where there are several.", metavar="NAME")
NoPdf = Annotated[bool, typer.Option("--no-pdf", help="Write everything but the PDF.")]


def settings(context: typer.Context, *left_out: str) -> dict[str, Any]:
    """The flags that were given, by their names in the spec."""
    return {
        name: value
        for name, value in context.params.items()
        if name not in (*left_out, "out", "no_pdf") and value not in (None, (), [])
    }
