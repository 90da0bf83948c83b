"""Uploaded files wait on disk while their mapping is checked, and are removed once they are imported."""

import re
import shutil
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec
from django.conf import settings
from django.core.files import File
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from msgspec.structs import replace

from annotation.errors import InputError
from annotation.files.columns import ITEM_FIELDS, LABEL_FIELDS
from annotation.files.options import ReadOptions
from annotation.files.preview import Preview
from annotation.models import Job, Study, User
from annotation.models.studies import new_token
from annotation.rubric.spec import StudySpec
from annotation.studies import change_settings
from workbench.errands import start
from workbench.importing import import_files, preview_import

KEPT_SECONDS = 24 * 3600
BYTES_PER_ITEM = 500


@dataclass(frozen=True)
class Upload:
    study: Study
    token: str

    @classmethod
    def of(cls, job: Job) -> "Upload":
        return cls(Study.objects.get(jobs=job), job.arguments["upload"])

    @property
    def folder(self) -> Path:
        return uploads_of(self.study) / self.token

    def paths(self) -> list[Path]:
        if paths := sorted(self.folder.glob("*")):
            return paths
        raise InputError(_("These files were imported or discarded, or waited over a day. Upload them again."))

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, function: Callable[[Job], Any], user: User, options: ReadOptions, **arguments: Any) -> Job:
        sizes = {path.name: path.stat().st_size for path in self.paths()}
        weight = self.study.item_count + sum(sizes.values()) // BYTES_PER_ITEM
        arguments |= {"upload": self.token, "files": list(sizes), "options": msgspec.to_builtins(options)}
        return start(function, self.study, user, weight=weight, **arguments)


def uploads_of(study: Study) -> Path:
    return settings.HOME / "studies" / study.code / "uploads"


def keep(study: Study, files: Iterable[File]) -> Upload:
    """Files keep their names, which tell the reader their format and perhaps their model."""
    for old in settings.HOME.glob("studies/*/uploads/*"):
        # Another request may be removing it.
        with suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(old)
    upload = Upload(study, new_token())
    upload.folder.mkdir(mode=0o700, parents=True)
    try:
        for file in files:
            if (path := upload.folder / safe_name(file.name or "")).exists():
                raise InputError(_("Two files are called %(file)s. Rename one.") % {"file": path.name})
            with path.open("wb") as kept:
                kept.writelines(file.chunks())
    except BaseException:
        upload.discard()
        raise
    return upload


def safe_name(name: str) -> str:
    stem, dot, suffix = re.sub(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]', "_", name).strip(". ").rpartition(".")
    # A file name has room for 255 bytes.
    return (stem.encode()[:200].decode(errors="ignore") + dot + suffix[:12]) or "file"


def options_of(job: Job) -> ReadOptions:
    return msgspec.convert(job.arguments["options"], ReadOptions)


def upload_jobs(study: Study) -> QuerySet[Job]:
    return study.jobs.filter(function__startswith=f"{__name__}.")


def is_import(job: Job) -> bool:
    return job.function.endswith(import_upload.__name__)


def waiting(study: Study) -> list[Job]:
    """The last job of each upload that is still to be imported, or is being imported.

    Files that were no tables wait for nothing, nor do tasks that models were asked to answer.
    """
    tokens = [folder.name for folder in uploads_of(study).glob("*")]
    jobs = list(upload_jobs(study).filter(arguments__upload__in=tokens).defer("result").order_by("pk"))
    read = {job.arguments["upload"] for job in jobs if job.state != Job.State.FAILED}
    read -= {job.arguments["upload"] for job in jobs if job.arguments.get("asked")}
    return list({job.arguments["upload"]: job for job in jobs if job.arguments["upload"] in read}.values())


def discard_unconfirmed(study: Study, *, named: Collection[str] | None = None) -> None:
    """Drop the uploads whose mapping waits to be confirmed: all, or those with only files of these names."""
    for job in waiting(study):
        importing = is_import(job) and job.state != Job.State.FAILED
        if not importing and (named is None or set(job.arguments["files"]) <= set(named)):
            Upload(study, job.arguments["upload"]).discard()


def choices_of(job: Job) -> dict[str, str]:
    """What its columns were said to hold, or else what was carried over to it."""
    stated = {key: held for key, held in options_of(job).columns.items() if held}
    return stated or job.arguments.get("earlier", {})


def refused_choices(study: Study) -> dict[str, str]:
    """What was chosen for the last files, unless they were imported."""
    last = upload_jobs(study).defer("result").order_by("pk").last()
    return choices_of(last) if last and not (is_import(last) and last.state != Job.State.FAILED) else {}


def preview_upload(job: Job) -> Any:
    """After a change of the file or the rubric, the `earlier` choices hold where they still can."""
    upload, options = Upload.of(job), options_of(job)
    preview = preview_import(upload.study.slug, upload.paths(), options)
    earlier, usual = job.arguments.get("earlier", {}), {} if options.columns else usual_choices(upload.study)
    for holding, choices in ((own_choices, earlier), (unread_choices, earlier), (same_headers, usual)):
        if kept := holding(choices, preview):
            # The choices themselves may have been what was refused.
            with suppress(InputError):
                wider = replace(options, columns=options.columns | kept)
                preview, options = preview_import(upload.study.slug, upload.paths(), wider), wider
    return msgspec.to_builtins(preview)


def usual_choices(study: Study) -> dict[str, str]:
    """What was chosen for the last files that were imported, unless an import was undone since."""
    done = upload_jobs(study).filter(function__endswith=import_upload.__name__, state=Job.State.DONE)
    last = done.defer("result").order_by("pk").last()
    if last is None or study.events.filter(action="import_undone", at__gt=last.created_at).exists():
        return {}
    return choices_of(last)


def same_headers(usual: dict[str, str], preview: Preview) -> dict[str, str]:
    """An unfamiliar header holds what it held last time, if no other column of its table does."""
    fields = {key.partition(":")[2]: held for key, held in usual.items() if is_own(held)}
    return {
        column.key: held
        for table in preview.tables
        for column in table.columns
        if not column.target
        and (held := fields.get(column.name))
        and all(c.target != held for c in table.columns)
    }


def own_choices(earlier: dict[str, str], preview: Preview) -> dict[str, str]:
    return {column.key: held for column in preview.columns if is_own(held := earlier.get(column.key, ""))}


def is_own(held: str) -> bool:
    """Whether no rubric has a say in it."""
    return held in ITEM_FIELDS | LABEL_FIELDS or held.startswith("response@")


def unread_choices(earlier: dict[str, str], preview: Preview) -> dict[str, str]:
    """Columns of answers are matched with the rubric anew. These are the ones that their headers fail."""
    fields = {*LABEL_FIELDS, *(criterion.key for criterion in preview.spec.criteria)}
    return {
        column.key: held
        for column in preview.columns
        if not column.target and re.split("[.@]", held := earlier.get(column.key, ""))[0] in fields
    }


def import_upload(job: Job) -> dict[str, Any]:
    """With the argument `once`, nobody will mend the mapping, so the files go even if the import fails."""
    upload, options, dry_run = Upload.of(job), options_of(job), job.arguments.get("dry_run", False)
    study, paths = upload.study, upload.paths()
    try:
        spec = None if study.item_count else adopt_settings(upload, job, dry_run=dry_run)
        imported = import_files(
            study.slug,
            paths,
            options,
            spec=spec,
            user=job.user,
            dry_run=dry_run,
            progress=lambda share: setattr(job, "progress", share),
        )
    except InputError:
        if job.arguments.get("once"):
            upload.discard()
        raise
    upload.discard()
    return asdict(imported)


def adopt_settings(upload: Upload, job: Job, *, dry_run: bool) -> StudySpec | None:
    """An empty study takes the settings that its first files bring, once the files are known to be sound."""
    study, paths = upload.study, upload.paths()
    if not any(path.suffix.lower() in (".zip", ".toml", ".eval", ".json") for path in paths):
        return None
    preview = preview_import(study.slug, paths, options_of(job))
    if preview.problems:
        raise InputError(*preview.problems)
    if preview.own_spec is None:
        return None
    spec = replace(preview.own_spec, title=study.spec.title or preview.own_spec.title)
    if not dry_run:
        change_settings(study, user=job.user, **msgspec.structs.asdict(spec))
    return spec
