"""Writing a document's files, so that a failed or interrupted run leaves the earlier ones whole."""

import os
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from mixreport.errors import InputError, SetupError
from mixreport.report import tables
from mixreport.report.html import render_html
from mixreport.report.pdf import load_weasyprint, render_pdf
from mixreport.report.rscript import render_script
from mixreport.results.csv import as_csv
from mixreport.results.documents import Plan, Report, Results, Screen
from mixreport.results.store import STORED_NAMES, load_results


def _tables(document: Results) -> dict[str, bytes]:
    if isinstance(document, Report):
        files = {"summary.csv": as_csv(tables.summary(document)), "estimates.csv": as_csv(tables.estimates(document))}
        return files | {"validate.R": render_script(document, files).encode()}
    if isinstance(document, Screen):
        return {"screen.csv": as_csv(tables.ranking(document))}
    if isinstance(document, Plan):
        return {"plan.csv": as_csv(tables.chances(document))}
    return {"bias.csv": as_csv(tables.bias(document))}


@contextmanager
def preloading(pdf: bool) -> Iterator[None]:
    """Import the slow drawing libraries in the background, while kernels and R run without the GIL."""

    def load() -> None:
        import_module("mixreport.report.plots")
        with suppress(SetupError):  # it is reported when the PDF is due
            if pdf:
                load_weasyprint()

    with ThreadPoolExecutor(1) as background:
        background.submit(load)
        yield


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be written before any work is done."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(
            f"Cannot write into {str(folder)!r}: {str(existing)!r} is not a writable folder. Choose another with -o."
        )


def write_document(
    document: Results, folder: Path, exports: Mapping[str, bytes], inputs: Iterable[Path], pdf: bool = True
) -> tuple[list[Path], list[str]]:
    """Write every file. Returns their paths, and any message for the user.

    Without pango, all but the PDF are written before the error is raised.
    """
    check_folder(folder)
    html, stored, printed = render_html(document), STORED_NAMES[document.kind], f"{document.kind}.pdf"
    files, messages, no_pdf = {f"{document.kind}.html": html.encode()}, list[str](), None
    try:
        if pdf:
            files[printed], boxes = render_pdf(html)
            messages += filter(None, [boxes])
    except SetupError as error:
        no_pdf = error
    files |= _tables(document) | {stored: document.model_dump_json().encode(), **exports}
    inputs = [path for path in inputs if path.exists()]

    def is_input(path: Path) -> bool:
        return path.exists() and any(path.samefile(source) for source in inputs)

    for name in files:
        if is_input(folder / name) or (folder / name).is_dir():
            raise InputError(
                f"{str(folder / name)!r} is an input or a folder, and would be overwritten. Choose another folder "
                "with -o."
            )
    # Subject rows from an earlier run must not travel on with a report that did not ask for them.
    stale = [folder / name for name in _earlier_exports(folder / stored) if name not in document.exports]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".mixreport-", dir=folder) as staging:
        for name, content in files.items():
            Path(staging, name).write_bytes(content)
        with _uninterrupted():
            for name in files:
                os.replace(Path(staging, name), folder / name)
            for path in stale:
                if path.is_file() and not is_input(path):
                    path.unlink()
                    messages.append(f"Removed {path.name}, an earlier run's export.")
            if printed not in files and (folder / printed).is_file():
                os.replace(folder / printed, folder / f"{document.kind}.earlier.pdf")
                messages.append(f"The earlier run's PDF is now {document.kind}.earlier.pdf.")
    if no_pdf is not None:
        raise SetupError(
            " ".join([f"{folder / f'{document.kind}.html'} and the tables were written. {no_pdf}", *messages])
        )
    return [folder / name for name in files], messages


def _earlier_exports(stored: Path) -> list[str]:
    with suppress(InputError):
        return load_results(stored).exports
    return []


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
