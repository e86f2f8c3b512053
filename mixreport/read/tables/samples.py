"""Which columns of a matrix are subjects."""

import re
import warnings
from collections import Counter, defaultdict

import numpy as np

from mixreport.core import Array
from mixreport.errors import InputError, listing, suggest
from mixreport.read.tables.names import FEATURE, names_an_id, skeleton
from mixreport.read.tables.numbers import mostly_text, parse_numbers
from mixreport.read.tables.table import Table, fold
from mixreport.spec import Reading

_PLACES = (
    r"chr(om\w*)?|start|end|stop|strand|length|width|pos(ition)?|bp|gc|total|rank|score|mass|m/?z|rt|ri|cas|pubchem"
)
_STATISTICS = r"(base)?mean|median|sd|var(iance)?|cv|aveexpr|logcpm|lfcse|stat(istic)?|fc|lr"
_ANNOTATION = re.compile(f"{_PLACES}|{_STATISTICS}")
_TEST = re.compile(r"log\d*.?f(c|old)|fold.?change|\b(adj)?[pq].?val|\bp.?adj|\bfdr\b|\bweight\b|retention")
_LETTERS = {"t", "b", "f", "p", "q", "z"}
_MEASURE = re.compile(
    r"intensit|peptide|count|reads|[tc]pm|[fr]pkm|abundance|ratio|area|signal|ibaq|lfq|coverage|beta|norm$"
)
_ROWS_SEEN = 300
_FAR = 5  # in the subjects' median deviations, for most genes: no subject is so unlike the rest


def sample_columns(table: Table, spec: Reading, sheet_ids: set[str]) -> Array:
    """Those that the user or the format names; else those of numbers that are like each other in name and values."""
    if spec.subjects:
        for pattern in (each for each in spec.subjects if not table.matching(each)):
            raise InputError(
                f"No column of {table.name} fits --subjects {pattern!r}. {suggest(pattern, table.columns)}"
            )
        chosen = np.setdiff1d([at for pattern in spec.subjects for at in table.matching(pattern)], [0])
    else:
        chosen = np.arange(1, len(table.columns))
    if table.samples is not None:
        return np.intersect1d(chosen, table.samples)
    seen = np.unique(np.linspace(0, len(table.lines) - 1, _ROWS_SEEN).astype(int))
    numbers = parse_numbers(table.part(seen, np.arange(len(table.columns))), spec.decimal)
    chosen = chosen[~mostly_text(numbers.kinds)[chosen]]
    listed = {at for at in chosen if fold(table.columns[at]) in sheet_ids}
    if not spec.subjects:
        letters = sum(len(name) == 1 for name in table.columns) > len(_LETTERS)
        chosen = chosen[[at in listed or not _names_annotation(table.columns[at], letters) for at in chosen]]
    if not len(chosen):
        raise InputError(f"{table.name} has no column of numbers beside the gene names.")
    if spec.subjects:
        return chosen
    names, values = [table.columns[at] for at in chosen], numbers.values[:, chosen]
    with warnings.catch_warnings(action="ignore"):  # of rows without a number
        _refuse_kinds(table.name, names, values)
        return chosen[_like_the_rest(table.name, names, values, np.isin(chosen, list(listed)))]


def _names_annotation(name: str, lettered: bool) -> bool:
    word = fold(name).replace("_", " ")
    plain = not re.search(r"\d", word) and (FEATURE.search(word) or _ANNOTATION.fullmatch(word) or names_an_id(name))
    return bool(plain or _TEST.search(word) or (word in _LETTERS and not lettered))


def _deviations(values: Array, among: Array) -> Array:
    """Each value's distance from its gene's median `among` some subjects, in their median deviations."""
    centre = np.nanmedian(among, axis=1, keepdims=True)
    spread = np.nanmedian(np.abs(among - centre), axis=1, keepdims=True)
    return (values - centre) / np.where(spread > 0, spread, np.nan)


def _refuse_kinds(file: str, names: list[str], values: Array) -> None:
    """Several measures of each subject: the same endings under several beginnings, or the other way round."""
    members: dict[str, dict[str, int]] = defaultdict(dict)
    for at, name in enumerate(names):
        for cut in re.finditer(r"[\s_.:]+", name):
            members[name[: cut.end()] + "*"][name[cut.end() :]] = at
            members["*" + name[cut.start() :]][name[: cut.start()]] = at
    kinds = defaultdict(list)
    for pattern, own in members.items():
        kinds[frozenset(own)].append(pattern)
    for subjects in sorted((each for each in kinds if len(each) > 3 and len(kinds[each]) > 1), key=len, reverse=True)[
        :1
    ]:
        parts = {pattern: values[:, list(members[pattern].values())] for pattern in kinds[subjects]}
        patterns = sorted(parts, key=lambda each: ("lfq" not in each.casefold(), -len(np.unique(parts[each]))))
        apart = [abs(np.nanmedian(_deviations(parts[each], parts[patterns[0]]))) > _FAR for each in patterns]
        if any(apart) or any(_MEASURE.search(each.casefold()) for each in patterns):
            raise InputError(
                f"{file} has several kinds of column for each subject: {listing(patterns)}. Choose one, as in "
                f"--subjects {patterns[0]!r}, or take all with --subjects '*'."
            )


def _like_the_rest(file: str, names: list[str], values: Array, listed: Array) -> Array:
    """A column with an odd name and odd values is annotation. With only one of the two, it is in doubt."""
    shapes = Counter(map(skeleton, names))
    alone = np.array([shapes[skeleton(name)] == 1 for name in names]) & ~listed
    odd_name = alone & (alone.mean() <= 0.25) & [not re.search(r"\d", name) for name in names]
    odd_values = alone & (np.nanmedian(np.abs(_deviations(values, values)), axis=0) > _FAR) & (len(names) > 5)
    if (doubted := odd_name ^ odd_values).any():
        usual = sorted(
            {re.sub(r"\d.*", "*", name) for name, odd in zip(names, odd_name | odd_values, strict=True) if not odd}
        )
        example = " ".join(f"--subjects {each!r}" for each in (usual if len(usual) <= 6 else ["PATTERN"]))
        raise InputError(
            f"In {file}, {listing(np.array(names)[doubted].tolist())} may be annotation, not subjects. Name the "
            f"subjects' "
            f"columns, as in {example}, or take all with --subjects '*'."
        )
    return ~odd_name
