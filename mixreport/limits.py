"""How much input is accepted. Each limit is far above real use; past it, the refusal is quick."""

from mixreport.errors import InputError

FILE_BYTES = 1_000_000_000
UNPACKED_BYTES = 1_000_000_000
STUDY_BYTES = 1_000_000
ROWS = 5_000_000
COLUMNS = 100_000
CELLS = 100_000_000
ASSESSMENTS = 400  # markers times strata
TALLIES = 5000  # the same, in a new cohort
COMBINED = 50  # markers in a named set, and sets
ADJUSTERS = 8
VISITS = 1000  # of one subject, in a trajectory


def check_size(name: str, size: int, limit: int, what: str = "is") -> None:
    if size > limit:
        raise InputError(f"{name} {what} over the limit of {limit / 1e6:,.0f} MB. Keep only what you need of it.")


def check_shape(name: str, rows: int, columns: int) -> None:
    for count, limit, what in ((rows, ROWS, "rows"), (columns, COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"{name} has more than the limit of {limit:,} {what}. Keep only those you need.")
    check_cells(name, rows * columns)


def check_cells(name: str, count: int) -> None:
    if count > CELLS:
        raise InputError(f"{name} has more than the limit of {CELLS:,} cells. Keep only those you need.")


def check_lines(name: str, raw: bytes) -> None:
    """Refuse a line of too many cells before it is taken apart, which costs many times its size."""
    start, end = 0, b"\n" if b"\n" in raw else b"\r"
    while start + COLUMNS < len(raw):
        if (last := raw.rfind(end, start, start + COLUMNS)) < 0:  # only a line of that many bytes can have them
            last = raw.find(end, start) % (len(raw) + 1)
            check_shape(name, 1, max(raw.count(mark, start, last) for mark in b",;\t|"))
        start = last + 1
