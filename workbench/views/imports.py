"""Adding files to a study: upload, check the mapping, import."""

import msgspec
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from msgspec.structs import replace

from annotation.errors import InputError
from annotation.files.limits import MIB, check_bytes
from annotation.files.options import ReadOptions
from annotation.files.preview import Preview
from annotation.files.reading import read_tasks
from annotation.files.sources import DELIMITED, JSON, SUFFIXES
from annotation.models import Job, Study
from annotation.policy import researcher_required, user_of
from judging.storing.undoing import is_built_on, last_import
from judging.views.generation import MAX_TASKS_MB, collect
from workbench import mapping, uploads
from workbench.importing import added_by, undo
from workbench.progress import study_progress
from workbench.steps import next_steps
from workbench.uploads import Upload, import_upload, options_of, preview_upload, upload_jobs

FILE_INPUT = {"accepted": ",".join((*SUFFIXES, ".zip", ".toml")), "limit": settings.MAX_UPLOAD_BYTES}


@researcher_required
def imports(request: HttpRequest, study: Study) -> HttpResponse:
    problems, last = [], last_import(study)
    if request.method == "POST":
        try:
            if "undo" in request.POST:
                seen = last if last and str(last.pk) == request.POST["undo"] else None
                messages.success(request, undo(study, seen, user_of(request)))
                return redirect("imports", study.slug)
            return redirect("import", study.slug, receive(request, study).token)
        except InputError as error:
            problems = error.problems
    context = {"study": study, "problems": problems, "waiting": uploads.waiting(study)} | FILE_INPUT
    if last and not is_built_on(study, last):
        context |= {"last": last, "added": added_by(last)}
    return render(request, "studio/imports.html", context, status=400 if problems else 200)


def receive(request: HttpRequest, study: Study) -> Job:
    if not (files := request.FILES.getlist("files")):
        raise InputError(_("Choose a file."))
    upload = uploads.keep(study, files)
    # A mended file takes the place of the one that was refused.
    uploads.discard_unconfirmed(study, named=[path.name for path in upload.paths()])
    return upload.start(preview_upload, user_of(request), ReadOptions(), earlier=uploads.refused_choices(study))


def check_again(request: HttpRequest, job: Job) -> Job:
    """After a change of the rubric."""
    options = replace(options_of(job), columns={})
    return Upload.of(job).start(preview_upload, user_of(request), options, earlier=uploads.choices_of(job))


@researcher_required
def step(request: HttpRequest, study: Study, token: str) -> HttpResponse:
    job = get_object_or_404(upload_jobs(study), token=token)
    done, options = job.state == Job.State.DONE, options_of(job)
    # A refused mapping has no preview of its own, and is shown on the last one that there was.
    shown = job if done and not uploads.is_import(job) else last_preview(study, job)
    preview = msgspec.convert(shown.result, Preview) if shown else None
    problems = job.problems or (preview.problems if preview else [])
    if "tasks" in request.GET:
        try:
            return answer_tasks(request, job)
        except InputError as error:
            problems = error.problems
    elif request.method == "POST":
        return act(request, job, preview)
    context = {"study": study, "tab": "imports", "job": job, "importing": uploads.is_import(job)}
    if job.state in (Job.State.WAITING, Job.State.RUNNING):
        return render(request, "studio/import_running.html", context)
    if done and uploads.is_import(job):
        steps = next_steps(study, study_progress(study).value)
        return render(request, "studio/import_done.html", context | {"steps": steps})
    context |= {
        "preview": preview,
        "options": options,
        "encodings": mapping.ENCODINGS,
        "problems": problems,
        "text_files": any(name.lower().endswith(DELIMITED + JSON) for name in job.arguments["files"])
        or (preview and any(table.encoding for table in preview.tables)),
        "only_tasks": preview and problems and mapping.holds_only_tasks(preview),
        "tables": mapping.tables_of(preview, options) if preview else [],
        "needs_model": options.model or (preview and any(table.needs_model for table in preview.tables)),
        "needs_source": options.states_source
        or (preview and any(table.needs_source for table in preview.tables)),
    }
    return render(request, "studio/import_mapping.html", context)


def answer_tasks(request: HttpRequest, job: Job) -> HttpResponse:
    """The page that collects responses, with the upload as its tasks."""
    upload = Upload.of(job)
    check_bytes(
        job.arguments["files"][0], sum(path.stat().st_size for path in upload.paths()), MAX_TASKS_MB * MIB
    )
    tasks = read_tasks(upload.paths(), options_of(job), spec=upload.study.spec).items
    response = collect(request, upload.study, list(tasks))
    if isinstance(response, HttpResponseRedirect):
        # The files stay, for the way back from a trial that failed.
        Job.objects.filter(pk=job.pk).update(arguments=job.arguments | {"asked": True})
    return response


def last_preview(study: Study, job: Job) -> Job | None:
    previews = upload_jobs(study).filter(function__endswith=preview_upload.__name__, state=Job.State.DONE)
    return previews.filter(arguments__upload=job.arguments["upload"], pk__lt=job.pk).order_by("pk").last()


def act(request: HttpRequest, job: Job, preview: Preview | None) -> HttpResponse:
    upload, action = Upload.of(job), request.POST.get("action")
    slug, jobs = upload.study.slug, upload_jobs(upload.study).filter(arguments__upload=upload.token)
    # A second click, or an old tab, leads to the import that is already there.
    if begun := next(filter(uploads.is_import, jobs.exclude(state=Job.State.FAILED).defer("result")), None):
        return redirect("import", slug, begun.token)
    if action == "discard":
        upload.discard()
        messages.info(request, _("The files were discarded."))
        return redirect("imports", slug)
    options = mapping.posted_options(request.POST, preview, options_of(job))
    confirmed = action == "import" and options.encoding == options_of(job).encoding
    started = upload.start(import_upload if confirmed else preview_upload, user_of(request), options)
    if action == "rubric":
        return redirect(reverse("rubric", args=[slug], query={"then": started.token}))
    return redirect(
        reverse("import", args=[slug, started.token], query={"tasks": 1} if action == "tasks" else None)
    )
