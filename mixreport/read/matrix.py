"""Reading an expression matrix, with its genes in rows or in columns."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from mixreport.core.arrays import Array
from mixreport.core.sample import Sample
from mixreport.errors import InputError, listing
from mixreport.read.cohort import Cohort, select_cohort
from mixreport.read.columns import Column, Dataset, Source
from mixreport.read.formats import read_table
from mixreport.read.numbers import Kind, parse_numbers, sides_of
from mixreport.read.roles import names_subjects
from mixreport.read.study import Data, Files, choose_markers, join_labels, open_data
from mixreport.read.table import Table, fold, trimmed
from mixreport.spec import ScreenSpec

_GENE = re.compile(
    r"gene|probe|symbol|ens[a-z]*[gt]\d|ensembl|entrez|feature|protein|transcript|marker|id_ref|_at$|^ilmn|^g_?\d+$"
)
_SAMPLE = re.compile(r"sample|patient|subject|barcode|^tcga-|^gsm\d|^srr\d|^s_?\d+$")
_ANNOTATION = re.compile(r"chr(om\w*)?|start|end|stop|strand|length|width|pos(ition)?|bp|gc|id|total|(base)?mean")
_PEEK = 200


@dataclass(frozen=True, eq=False)
class Matrix:
    """`sample` has a row per gene and a column per subject. `problems` says why a gene is unreadable."""

    files: Files
    cohort: Cohort
    genes: list[str]
    subjects: list[str]
    sample: Sample
    labels: Array | None
    problems: dict[int, str]
    unused: dict[str, str]


def _text_columns(table: Table, decimal: str | None) -> Array:
    top = table.part(np.arange(min(_PEEK, len(table.lines))), np.arange(len(table.columns)))
    return (parse_numbers(top, decimal).kinds == Kind.text).mean(axis=0) > 0.5


def _genes_in_rows(table: Table, spec: ScreenSpec, sheet_ids: set[str]) -> bool:
    if spec.genes_in is not None:
        return spec.genes_in == "rows"
    title, header = fold(table.columns[0]), [fold(name) for name in table.columns[1:_PEEK]]
    first = [fold(table.cell(row, 0)) for row in range(min(_PEEK, len(table.lines)))]
    if sheet_ids and (down := len(sheet_ids.intersection(first))) != (across := len(sheet_ids.intersection(header))):
        return across > down
    if spec.group is not None and fold(spec.group) in first:
        return True
    # Gene names seldom repeat; a column of groups does.
    if 2 * len(set(first)) <= len(first) or any(
        table.has(name) for name in (spec.group, spec.id, *spec.markers) if name
    ):
        return False
    if names_subjects(title) and title != "id":
        return False

    def share(pattern: re.Pattern[str], names: list[str]) -> float:
        return sum(bool(pattern.search(name)) for name in names) / max(len(names), 1)

    titled = share(_GENE, [title]) * (not re.search(r"\d", title)) - share(_SAMPLE, [title])
    if not titled and not _text_columns(table, spec.decimal)[0]:
        return False  # only the columns have names
    votes = titled + share(_GENE, first) + share(_SAMPLE, header) - share(_SAMPLE, first) - share(_GENE, header)
    if abs(votes) < 0.5:
        raise InputError(
            f"{table.name} has {len(table.lines):,} rows and {len(table.columns):,} columns, and its names do not show "
            "which are the genes. Add --genes-in rows or --genes-in columns (in Python: genes_in)."
        )
    return votes > 0


def _turned(files: Files, spec: ScreenSpec, id_name: str) -> None:
    """Give each subject a row, with their name in a first column."""
    table = files.dataset.data.table
    annotation = _text_columns(table, spec.decimal) | [
        bool(_GENE.search(fold(name)) or _ANNOTATION.fullmatch(fold(name))) and not re.search(r"\d", name)
        for name in table.columns
    ]
    annotation[0] = True
    subjects, count = np.flatnonzero(~annotation), len(table.lines)
    if not len(subjects):
        raise InputError(f"{table.name} has no column of numbers beside the gene names.")
    if annotation[1:].any():
        files.notes.append(
            f"Taken for annotation, not subjects: {listing(np.array(table.columns)[1:][annotation[1:]])}."
        )
    names = [table.cell(row, 0) or f"row {line}" for row, line in enumerate(table.lines)]
    # The subjects' names go after the cells, so that one `take` lays out both.
    text = trimmed([table.columns[subject] for subject in subjects])
    places = np.column_stack(
        [len(table.text) + np.arange(len(subjects)), subjects[:, None] + len(table.columns) * np.arange(count)]
    )
    numbers = (
        None
        if table.numbers is None
        else np.column_stack([np.full(len(subjects), np.nan), table.numbers[:, subjects].T])
    )
    turned = replace(
        table,
        columns=[id_name, *names],
        lines=subjects + 1,
        text=pa.concat_arrays([table.text, text]).take(places.ravel()),
        numbers=numbers,
        turned=True,
    )
    files.dataset = Dataset(Source(turned, spec))


def read_matrix(data: Data, metadata: Data | None, spec: ScreenSpec) -> Matrix:
    files, id_name, sheet_ids = open_data(data, spec), spec.id, set[str]()
    if metadata is not None:
        sheet = Source(read_table(metadata, spec.metadata_sheet, filter(None, [spec.id])), spec)
        id_name = id_name or sheet.table.columns[0]
        sheet_ids = {fold(name) for name in Column(sheet, sheet.table.find(id_name)).ids}
    in_rows = _genes_in_rows(files.dataset.data.table, spec, sheet_ids)
    if in_rows:
        id_name = id_name or "subject"
        _turned(files, spec, id_name)
    files.notes.append(
        f"The genes were read from the {'rows' if in_rows else 'columns'} of {files.dataset.data.table.name}."
    )
    join_labels(files, metadata, spec, id_name)
    dataset, source = files.dataset, files.dataset.data
    cohort = select_cohort(dataset, spec, keep_other_levels=True)
    roles = cohort.roles + ([(dataset.column(id_name), "the ID")] if id_name else [])
    columns, unused = choose_markers(dataset, spec, roles)
    if any(column.joined is not None for column in columns):
        raise InputError("--markers must name genes of the matrix, not columns of the labels sheet.")
    subjects, positions = cohort.strata[0].subjects, [column.position for column in columns]
    values, kinds = source.measurements(source.numbers.values.T[positions]), source.numbers.kinds.T[positions]
    sides = sides_of(kinds)
    rows = subjects.all_rows
    problems = {
        int(gene): str(columns[gene].complaint(rows))
        for gene in np.flatnonzero((kinds[:, rows] > Kind.above).any(axis=1))
    }
    if len(problems) == len(columns):
        raise InputError(problems[0])
    values[list(problems)] = np.nan
    if subjects.visits is None:
        values, sides = values[:, rows], sides[:, rows]
    else:
        values, sides = map(np.array, zip(*map(subjects.gather, values, sides), strict=True))
    labels = None if cohort.groups is None else cohort.labels[subjects.rows]
    genes = _distinct([column.name for column in columns])
    return Matrix(
        files,
        cohort,
        genes,
        list(_subject_names(dataset, id_name, unused)[subjects.rows]),
        Sample(values, sides).tidied(),
        labels,
        problems,
        unused,
    )


def _subject_names(dataset: Dataset, id_name: str | None, unused: dict[str, str]) -> Array:
    """The IDs, or else the first column of IDs or text that tells all rows apart, or else the row numbers."""
    if id_name is not None:
        return dataset.column(id_name).ids
    table = dataset.data.table
    for position, name in enumerate(table.columns):
        if name in unused and len(set(ids := Column(dataset.data, position).ids)) == len(table.lines):
            return ids
    return np.array([f"row {line}" for line in table.lines])


def _distinct(names: list[str]) -> list[str]:
    """Several probes often share one gene's name: the second becomes "name (2)"."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered
