"""A document's files."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mixreport.errors import InputError, SetupError
from mixreport.processes import Crew, crew
from mixreport.report import tables
from mixreport.report.binding import bound, footers_of, parts_of
from mixreport.report.folder import BRIEF, EXPORTS, FOR_A_PAPER, Folder
from mixreport.report.html import render_html
from mixreport.report.paper import for_a_paper
from mixreport.report.pdf import about_missing, load_weasyprint, render_pdf
from mixreport.report.plots import Gallery
from mixreport.report.rscript import render_script
from mixreport.results.csv import as_csv
from mixreport.results.documents import Application, Report, Results
from mixreport.results.store import STORED_NAMES

_WITH_SCRIPT = ("report", "apply")


def check_folder(folder: Folder, pdf: bool, settings: Mapping[str, object]) -> None:
    """Refuse, before any work is done, a folder in which a run with these settings would lose something."""
    kind = folder.kind
    for other in _WITH_SCRIPT if kind in _WITH_SCRIPT else ():
        if other != kind and (folder.path / STORED_NAMES[other]).exists() and (folder.path / "validate.R").exists():
            raise InputError(
                f"{str(folder.path)!r} holds {STORED_NAMES[other]}, whose validate.R would be overwritten. Choose "
                "another folder with -o."
            )
    names = [f"{kind}.html", STORED_NAMES[kind], *tables.BY_KIND[kind]]
    names += [f"{kind}.pdf", *[BRIEF] * (kind == "report")] * pdf + ["validate.R"] * (kind in _WITH_SCRIPT)
    names += [tables.CURVES] * bool(settings.get("trajectory"))
    names += [
        name for pattern in FOR_A_PAPER if settings.get("export_figures") for name in folder.named(pattern.format(kind))
    ]
    for pattern, (setting, writer) in EXPORTS.items():
        names += folder.named(pattern) if writer == kind and settings.get(setting) else []
    folder.refuse_foreign(name for name in names if not (name == STORED_NAMES[kind] and settings.get("rendering")))


def _pdfs(document: Results, html: str, gallery: Gallery, hands: Crew) -> tuple[dict[str, bytes], str | None]:
    """The PDFs by name, and a message if some characters could not be drawn."""

    def brief(rows: int | None, size: float) -> tuple[str, bool]:
        return render_html(document, gallery, "brief", most_rows=rows, type_size=size), True

    parts, files = parts_of(html), {}
    tasks = [brief(None, 10.0)] if isinstance(document, Report) else []
    tasks += [(part, len(parts) == 1) for part in parts]
    printed = hands.map(render_pdf, tasks)
    if isinstance(document, Report):
        short = printed.pop(0)
        # Two pages at most: very long names and titles cost rows of the table, and then the size of the type.
        for rows, size in ((4, 9.0), (2, 7.5), (1, 6.0)):
            if len(short.pages) > 2:
                (short,) = hands.map(render_pdf, [brief(rows, size)])
        files[BRIEF] = short.pdf
    whole = printed[0].pdf
    if len(printed) > 1:
        whole = bound(printed, footers_of(html, sum(len(part.pages) for part in printed)))
    return {f"{document.kind}.pdf": whole} | files, about_missing(each for part in printed for each in part.missing)


def write_document(
    document: Results,
    path: Path,
    exports: Mapping[str, bytes],
    inputs: Iterable[Path],
    pdf: bool,
    source: Path | None = None,
    cores: int | None = None,
) -> tuple[list[Path], list[str]]:
    """Write every file. Returns their paths, and any message for the user.

    The `source` that a document was loaded from stays as it is. Without pango, all but the PDF are written before the
    error is raised.
    """
    folder, stored = Folder(path, document.kind, inputs), STORED_NAMES[document.kind]
    in_place = source is not None and source.exists() and (path / stored).exists() and source.samefile(path / stored)
    check_folder(folder, pdf, {"rendering": in_place})
    with crew(cores) as hands, ThreadPoolExecutor(1) as meanwhile:
        if pdf and hands.members and isinstance(document, Report):  # they draw first, and the brief is printed here
            meanwhile.submit(load_weasyprint)
        html = render_html(document, gallery := Gallery())
        files, messages, no_pdf = {f"{document.kind}.html": html.encode()}, list[str](), None
        try:
            if pdf:
                printed, boxes = _pdfs(document, html, gallery, hands)
                files |= printed
                messages += filter(None, [boxes])
        except SetupError as error:
            no_pdf = error
        if document.settings.get("export_figures"):
            files |= for_a_paper(document, gallery)
    files |= (beside := {name: as_csv(table) for name, table in tables.of(document).items()})
    if isinstance(document, Report | Application):
        files["validate.R"] = render_script(document, beside).encode()
    if not in_place:
        files[stored] = document.model_dump_json().encode()
    files |= exports
    messages += folder.write(files, document.exports)
    if no_pdf is not None:
        raise SetupError(" ".join([f"{path / document.kind}.html and the tables were written. {no_pdf}", *messages]))
    return [path / name for name in files], messages
