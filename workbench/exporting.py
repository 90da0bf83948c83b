"""Exporting a study, as a folder or as a zip of it: what the command, the pages and the API share."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from annotation import audit
from annotation.errors import InputError
from annotation.files.spreadsheet import CELL_LIMIT
from annotation.files.writing import Format, Written, write_study
from annotation.models import Study, User
from annotation.splits import withheld
from judging.loading import load_study
from workbench import finals

NOTICES = "README.txt"


@dataclass
class Exported:
    # File -> its rows.
    rows: dict[str, int]
    # File of final labels -> the model's items that have none, and so are not in it.
    unlabeled: dict[str, int]
    # What the export lacks.
    notices: list[str]

    def lines(self) -> list[str]:
        left_out = " " + _("(left out for lack of a final label: %(n)s)")
        return [
            f"{name}: {count}" + (left_out % {"n": self.unlabeled[name]} if name in self.unlabeled else "")
            for name, count in self.rows.items()
        ] + self.notices


def export_folder(
    study: Study, folder: Path, *, format: Format = "auto", pseudonymize: bool = False, user: User | None = None
) -> Exported:
    """Write a study folder, with each model's final labels in `final/`. It appears whole or not at all."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(_("%(path)s is not empty. Export to a new folder.") % {"path": folder})
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".export-", dir=folder) as scratch:
        data, labels = load_study(study, texts=True), finals.FinalLabels(study, Path(scratch))
        data = replace(data, ratings=labels.watch(data.ratings))
        written = write_study(data, Path(scratch), format=format, pseudonymize=pseudonymize)
        for path in list(Path(scratch).iterdir()):
            path.rename(folder / path.name)
    files = {f"{finals.FOLDER}/{name}": model for model, name in sorted(labels.files.items())}
    audit.record("exported", study=study, user=user, format=format, pseudonymized=pseudonymize)
    return Exported(
        rows=written.rows | {name: labels.labeled[model] for name, model in files.items()},
        unlabeled={name: labels.unlabeled[model] for name, model in files.items()},
        notices=_notices(study, written),
    )


def _notices(study: Study, written: Written) -> list[str]:
    notices = []
    if sealed := withheld(study):
        notices.append(
            _("The labels and verdicts of sealed splits are left out: %(splits)s.")
            % {"splits": ", ".join(sealed)}
        )
    if written.cut_count:
        notices.append(
            _("Cells cut to the %(limit)s characters that XLSX holds: %(n)s. Other formats cut nothing.")
            % {"limit": CELL_LIMIT, "n": written.cut_count}
        )
    return notices + [
        _("%(file)s, row %(row)s: ") % {"file": file, "row": row} + column for file, row, column in written.cuts
    ]


def export_zip(
    study: Study, *, format: Format = "auto", pseudonymize: bool = False, user: User | None = None
) -> Iterator[bytes]:
    """The chunks of a zip of the study folder, for a streaming response.

    The database is read before this returns, so an error is a page and not a broken download, and
    a slow client holds no cursor. Counts and notices go in the zip's README.txt.
    """
    home = settings.HOME / "studies" / study.code
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    # It removes itself when it is collected, even if no chunk is ever asked for.
    scratch = TemporaryDirectory(prefix="export-", dir=home)
    exported = export_folder(study, Path(scratch.name), format=format, pseudonymize=pseudonymize, user=user)
    Path(scratch.name, NOTICES).write_text("\n".join(exported.lines()) + "\n", "utf-8")
    return _zipped(scratch, study.slug)


class _Pipe(io.RawIOBase):
    """Takes what `zipfile` writes. It cannot seek, so `zipfile` writes strictly forward."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, chunk: Any) -> int:
        self.chunks.append(bytes(chunk))
        return len(chunk)

    def take(self) -> bytes:
        taken, self.chunks = b"".join(self.chunks), []
        return taken


def _zipped(scratch: "TemporaryDirectory[str]", root: str) -> Iterator[bytes]:
    pipe = _Pipe()
    with scratch as folder, zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(path for path in Path(folder).rglob("*") if path.is_file()):
            name = f"{root}/{path.relative_to(folder).as_posix()}"
            large = path.stat().st_size > zipfile.ZIP64_LIMIT // 2
            with path.open("rb") as file, archive.open(name, "w", force_zip64=large) as member:
                while chunk := file.read(1 << 20):
                    member.write(chunk)
                    yield pipe.take()
    yield pipe.take()
