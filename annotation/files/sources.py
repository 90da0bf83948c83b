"""From a folder, a zip of one, or lone files to tables and settings."""

import io
import tomllib
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files import archives, cells, headers, inspect_ai, label_studio, limits, tables, texts
from annotation.files.options import ReadOptions
from annotation.files.tables import Table
from annotation.presets import default_spec
from annotation.rubric.spec import StudySpec, dump_spec, parse_spec

Source = Path | str | Table
Notify = Callable[[str], None]

DELIMITED = (".csv", ".tsv", ".txt")
JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*DELIMITED, *JSON, ".xlsx", ".eval")
_TEXT_HEADERS = headers.spellings(
    {field: headers.RESPONSE_FIELDS[field] for field in headers.QUOTED}, {"marks": ""}
)


@dataclass(frozen=True)
class File:
    path: PurePosixPath
    size: int
    open: texts.Opener

    @property
    def name(self) -> str:
        return cells.storable(str(self.path))

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def named_kind(self) -> tuple[headers.Kind | None, str]:
        """A file in a folder called `responses` is responses too."""
        kind, stem = headers.named_kind(cells.storable(self.path.stem))
        return kind or headers.named_kind(self.path.parent.name)[0], stem

    def read(self) -> bytes:
        with self.open() as file:
            return file.read(self.size)


@dataclass
class Contents:
    tables: list[Table] = field(default_factory=list)
    spec: StudySpec | None = None
    # Sheets that do not look like a study's tables.
    skipped: list[Table] = field(default_factory=list)

    def may_hold_texts(self, options: ReadOptions) -> bool:
        """Whether reading needs the stored texts to compare with. Tables of labels seldom have any."""
        if any(table.kind not in ("ratings", "verdicts", "samples") for table in self.tables):
            return True
        names = (*options.columns.values(), *(column for table in self.tables for column in table.columns))
        return any(headers.normal(name) in _TEXT_HEADERS for name in names)

    @property
    def implied_spec(self) -> StudySpec | None:
        """The rubric that another tool's scores imply."""
        implied = [criterion for table in self.tables for criterion in table.criteria]
        return StudySpec(criteria=(max(implied, key=lambda c: len(c.options)),)) if implied else None


def open_sources(source: Source | Sequence[Source], encoding: str, notify: Notify) -> Contents:
    contents = Contents()
    for one in [source] if isinstance(source, Path | str | Table) else source:
        if isinstance(one, Table):
            contents.tables.append(one)
        elif (path := Path(one)).is_dir():
            inside = [*path.glob("*"), *path.glob("*/*")]
            files = [_on_disk(file, file.relative_to(path).as_posix()) for file in inside if file.is_file()]
            _add(contents, _study_files(path.name, files, notify), encoding)
        elif not path.is_file():
            raise InputError(_("There is no file or folder %(path)s.") % {"path": cells.storable(str(path))})
        elif path.suffix.lower() == ".zip":
            with path.open("rb") as file, archives.unzipped(path.name, file, limits.ZIP_BYTES) as archive:
                _add(contents, _study_files(path.name, _members(archive), notify), encoding)
        else:
            _add(contents, [_on_disk(path, path.name)], encoding)
    inspect_ai.keep_tasks_apart(contents.tables)
    return contents


def read_spec(path: Path) -> StudySpec:
    return _settings(_on_disk(path, path.name))


def _on_disk(path: Path, name: str) -> File:
    return File(PurePosixPath(name), path.stat().st_size, lambda: path.open("rb"))


def _members(archive: zipfile.ZipFile) -> list[File]:
    """A zip's files, as seen from inside the folder that holds them all."""
    members = {PurePosixPath(m.filename): m for m in archive.infolist() if not m.is_dir()}
    paths = [path for path in members if path.parts and not _hidden(path)]
    depth = 0
    while len({path.parts[depth] for path in paths}) == 1 and all(
        len(path.parts) > depth + 1 for path in paths
    ):
        depth += 1
    return [
        File(PurePosixPath(*path.parts[depth:]), members[path].file_size, partial(archive.open, members[path]))
        for path in paths
    ]


def _hidden(path: PurePosixPath) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)


def _study_files(folder: str, files: Iterable[File], notify: Notify) -> list[File]:
    """The settings and the tables with the usual names. Where responses have no such name, every table."""
    files = sorted((file for file in files if not _hidden(file.path)), key=lambda file: file.path)
    files = [f for f in files if len(f.path.parts) == 1 or headers.named_kind(f.path.parts[0])[0]]
    found = [file for file in files if file.suffix in SUFFIXES and file.suffix != ".txt"]
    if any(file.named_kind[0] == "responses" for file in found):
        for file in found:
            if not file.named_kind[0]:
                notify(_("%(file)s was not read: its name is not that of a study table.") % {"file": file.name})
        found = [file for file in found if file.named_kind[0]]
    for file in files:
        if file.named_kind[0] and file.suffix in (".xls", ".ods", ".parquet", ".numbers", ".gz"):
            raise _unknown_format(file)
    if not found:
        raise InputError(
            _("%(folder)s holds no table. It needs responses.jsonl, .json, .csv, .tsv or .xlsx.")
            % {"folder": cells.storable(folder)}
        )
    return [file for file in files if file.name.lower() == "study.toml"] + found


def _add(contents: Contents, files: Iterable[File], encoding: str) -> None:
    for file in files:
        limits.check_bytes(file.name, file.size, limits.FILE_BYTES)
        if file.suffix == ".toml":
            contents.spec = _settings(file)
        elif file.suffix == ".xlsx":
            sheets, skipped = archives.read_workbook(file.name, file.read())
            for title, table in (sheets | skipped).items():
                kind, stem = headers.named_kind(title)
                table.kind = kind or file.named_kind[0]
                table.stem = stem if len(sheets) > 1 or title in skipped else file.named_kind[1]
            contents.tables += sheets.values() or [Table(file.name, [], [], *file.named_kind)]
            contents.skipped += skipped.values()
        elif file.suffix == ".eval":
            contents.tables += inspect_ai.read_archive(file.name, io.BytesIO(file.read()))
        elif file.suffix in SUFFIXES:
            try:
                contents.tables += _text_tables(file, encoding)
            except MemoryError:
                message = _("There is not enough memory to read %(file)s. Split it into smaller files.")
                raise InputError(message % {"file": file.name}) from None
        else:
            raise _unknown_format(file)


def _unknown_format(file: File) -> InputError:
    return InputError(
        _("%(file)s is in a format that cannot be read. Save it as CSV, TSV, XLSX, JSON or JSON Lines.")
        % {"file": file.name}
    )


def _settings(file: File) -> StudySpec:
    limits.check_bytes(file.name, file.size, limits.SETTINGS_BYTES)
    with texts.decoded(file.name, file.open, texts.detect_encoding(file.read())) as text:
        source = text.read()
    try:
        stated = cells.plain(tomllib.loads(source))
        rubric = {} if "criteria" in stated else {"criteria": dump_spec(default_spec())["criteria"]}
        return parse_spec(rubric | stated, source=file.name)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.name}: {error}") from None


def _text_tables(file: File, encoding: str) -> list[Table]:
    content = file.read()
    encoding = encoding or texts.detect_encoding(content)
    lines = content.count(b"\n") or content.count(b"\r")
    del content
    with texts.decoded(file.name, file.open, encoding) as text:
        if file.suffix in DELIMITED:
            table = texts.read_delimited(file.name, text, lines=lines)
        elif texts.is_json_lines(text):
            limits.check_rows(file.name, lines)
            table = tables.from_objects(file.name, texts.json_lines(file.name, text), checked=True)
        else:
            source = text.read()
            document = texts.json_document(file.name, source) if source.strip() else []
            del source
            if inspect_ai.is_log(document):
                return inspect_ai.read_log(file.name, document)
            limits.check_rows(file.name, len(rows := _rows_of(document)))
            table = tables.from_objects(file.name, enumerate(rows, 1))
    table.kind, table.stem = file.named_kind
    table.encoding = encoding
    return [label_studio.convert(table)]


def _rows_of(document: Any) -> list[Any]:
    """A list of rows, a wrapper such as `{"data": [...]}`, or one row."""
    if isinstance(document, list):
        return document
    if isinstance(document, dict) and tables.header_score(list(document))[0] < 2:
        lists = [value for value in document.values() if isinstance(value, list) and value]
        if len(lists) == 1:
            return lists[0]
    return [document]
