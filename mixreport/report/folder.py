"""Putting files into a folder without losing any of the user's.

A ledger in the folder holds the hash of each file that mixreport wrote there. Only a file that still has its hash is
ever replaced or removed.
"""

import hashlib
import json
import os
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from mixreport.errors import InputError, listing
from mixreport.report import tables
from mixreport.results.csv import as_csv
from mixreport.results.store import STORED_NAMES, load_results

LEDGER, BRIEF = ".mixreport-files.json", "brief.pdf"
FOR_A_PAPER = ("{}-figure-[0-9][0-9][0-9]*", "{}-methods.txt")
# Files with a row per subject: the setting that asks for each, and the kind of run that writes it.
EXPORTS = {
    "analysed-data.csv": ("export_data", "report"),
    "subject-probabilities.csv": ("export_subjects", "report"),
    "fit-[0-9][0-9][0-9]-*.rds": ("export_rds", "report"),
    "cohort-data.csv": ("export_data", "apply"),
    "cohort-subjects.csv": ("export_subjects", "apply"),
    "responsibilities.csv": ("export_subjects", "screen"),
}
_OPENINGS: dict[str, bytes | tuple[bytes, ...]] = {
    ".html": b'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<meta name="viewport"',
    ".pdf": b"%PDF-1.7\n%\xf0\x9f\x96\xa4",
    ".R": b"# Recomputes this",
    ".csv": (b"marker,stratum,", b"stratum,row,group,", b"subject,"),
    ".rds": b"\x1f\x8b",
}
_SAME_RUN = 2.0  # seconds, which is also the step of the coarsest file system's clock


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Folder:
    """An output folder as it is now, for one kind of document."""

    def __init__(self, path: Path, kind: str, inputs: Iterable[Path] = ()) -> None:
        existing = next(each for each in (path, *path.absolute().parents) if each.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise InputError(
                f"Cannot write into {str(path)!r}: {str(existing)!r} is not a writable folder. Choose another with -o."
            )
        self.path, self.kind, self.inputs = path, kind, [each for each in inputs if each.exists()]
        self.ledger: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self.ledger = dict(json.loads((path / LEDGER).read_bytes()))
        self.unproven: set[str] = set()
        if STORED_NAMES[kind] not in self.ledger:
            with suppress(InputError, OSError):
                self._recognise_run()

    def _recognise_run(self) -> None:
        """A run without a ledger is known by its stored results.

        Tables that they rebuild are proven ours. Files that only look like theirs will be set aside, not replaced.
        """
        stored = self.path / STORED_NAMES[self.kind]
        document, content = load_results(stored), stored.read_bytes()
        if b"\n" in content or document.kind != self.kind or not (self.path / f"{self.kind}.html").exists():
            return
        self.ledger[stored.name] = _hash(content)
        for name, table in tables.of(document).items():
            with suppress(OSError, KeyError):
                header = (self.path / name).read_bytes().partition(b"\n")[0].decode(errors="replace")
                self.ledger[name] = _hash(as_csv(table[header.split(",")]))
        for name in (f"{self.kind}.html", f"{self.kind}.pdf", "validate.R", *document.exports):
            with suppress(OSError):
                path = self.path / name
                untouched = abs(path.stat().st_mtime - stored.stat().st_mtime) <= _SAME_RUN
                if untouched and name not in self.ledger and path.read_bytes().startswith(_OPENINGS[path.suffix]):
                    self.unproven.add(name)

    def is_input(self, name: str) -> bool:
        return (self.path / name).exists() and any((self.path / name).samefile(each) for each in self.inputs)

    def is_ours(self, name: str) -> bool:
        path = self.path / name
        plain = name in self.ledger and path.is_file() and not path.is_symlink() and not self.is_input(name)
        return plain and _hash(path.read_bytes()) == self.ledger[name]

    def named(self, pattern: str) -> list[str]:
        return sorted(path.name for path in self.path.glob(pattern))

    def refuse_foreign(self, names: Iterable[str]) -> None:
        """Raise unless each of these files can be written without loss."""
        there = [name for name in names if os.path.lexists(self.path / name)]
        if taken := [name for name in there if self.is_input(name)]:
            raise InputError(f"{str(self.path / taken[0])!r} is an input, and would be overwritten. Choose another -o.")
        if foreign := [name for name in there if not self.is_ours(name) and name not in self.unproven]:
            raise InputError(
                f"In {str(self.path)!r}, this would overwrite {listing(foreign)}, which mixreport did not write, or "
                "which changed since. Move or rename that, or choose another folder with -o."
            )

    def write(self, files: Mapping[str, bytes], kept_exports: list[str]) -> list[str]:
        """Write all of the files or none. Returns messages about those that were there."""
        self.refuse_foreign(files)
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".mixreport-", dir=self.path) as staging:
            for name, content in files.items():
                Path(staging, name).write_bytes(content)
            with _uninterrupted():
                messages = [self._set_aside(name) for name in sorted(self.unproven & set(files))]
                messages += self._clear_earlier(files, kept_exports)
                self.ledger |= {name: _hash(content) for name, content in files.items()}
                Path(staging, LEDGER).write_text(json.dumps(self.ledger, indent=0, sort_keys=True))
                for name in (*files, LEDGER):
                    os.replace(Path(staging, name), self.path / name)
        return messages

    def _set_aside(self, name: str) -> str:
        stem, suffix = os.path.splitext(name)
        choices = (f"{stem}.earlier{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
        free = next(choice for choice in choices if not os.path.lexists(self.path / choice))
        os.replace(self.path / name, self.path / free)
        self.ledger.pop(name, None)
        return f"The earlier run's {name} is now {free}."

    def _clear_earlier(self, files: Mapping[str, bytes], kept_exports: list[str]) -> list[str]:
        """Neither subject rows nor a stale PDF may travel on, unmentioned, with a report that did not ask for them."""
        messages, is_report = [], self.kind == "report"
        for printed in (name for name in (f"{self.kind}.pdf", *[BRIEF] * is_report) if name not in files):
            if self.is_ours(printed) or printed in self.unproven:
                messages.append(self._set_aside(printed))
            elif (self.path / printed).exists():
                messages.append(f"{printed} is not from this run. It was left as it is.")
        optional = [
            *[tables.CURVES] * is_report,
            *(name for each in FOR_A_PAPER for name in self.named(each.format(self.kind))),
        ]
        if stale := [name for name in optional if name not in files and self.is_ours(name)]:
            for name in stale:
                (self.path / name).unlink()
                del self.ledger[name]
            messages.append(f"Removed {listing(stale, 3)}, which an earlier run wrote.")
        for pattern, (_, kind) in EXPORTS.items():
            for name in self.named(pattern.replace(".csv", "*.csv")):
                if name in files or (name in kept_exports and (self.is_ours(name) or name in self.unproven)):
                    continue
                if kind == self.kind and self.is_ours(name):
                    (self.path / name).unlink()
                    del self.ledger[name]
                    messages.append(f"Removed {name}, an earlier run's export.")
                else:
                    messages.append(
                        f"Kept {name}, which may hold subjects' rows. Take it out before you share the folder."
                    )
        return messages


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C for the instant in which the new files take the old ones' places."""
    previous = signal.getsignal(signal.SIGINT)
    if previous is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
