from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from annotation.errors import Conflict, InputError
from annotation.files.reading import read_tasks
from annotation.models import Study
from annotation.policy import researcher_required, user_of
from annotation.records import ItemRecord
from judging.costs import estimate
from judging.forms import GenerationForm
from judging.generation import open_generation, tasks_of
from judging.models import Connection, Run
from judging.views.forms import posted, submit
from judging.views.runs import act

# The file is read while the user waits.
MAX_TASKS_MB = 20
MAX_MODELS = 50


def tasks_in(upload: UploadedFile, study: Study) -> list[ItemRecord]:
    if (upload.size or 0) > MAX_TASKS_MB * 2**20:
        message = _("This page takes up to %(size)s MB of tasks. For more, use the generate command.")
        raise InputError(message % {"size": MAX_TASKS_MB})
    with TemporaryDirectory() as folder:
        name = Path(upload.name or "tasks")
        path = Path(folder) / (name.stem[:60] + name.suffix[:10])
        path.write_bytes(upload.read())
        return list(read_tasks(path, spec=study.spec).items)


def recent_runs(study: Study) -> list[Run]:
    runs = study.runs.filter(judge=None).select_related("connection")
    return list(runs.order_by("-pk")[: 2 * MAX_MODELS])


def passed_trials(runs: list[Run]) -> list[Run]:
    return [run for run in reversed(runs) if run.state == Run.State.READY and run.failed < run.done]


@researcher_required
@require_http_methods(["GET", "POST"])
def generate(request: HttpRequest, study: Study) -> HttpResponse:
    return collect(request, study)


def collect(request: HttpRequest, study: Study, checked: list[ItemRecord] | None = None) -> HttpResponse:
    """The page, for any view that has authorized. With `checked` tasks it asks for no file."""

    def try_out(*, models: list[str], tasks: UploadedFile | None = None, **fields: Any) -> HttpResponse:
        if fields["name"] and len(models) > 1:
            raise InputError(_("A name goes with one model."))
        if len(models) > MAX_MODELS:
            raise InputError(_("Give up to %(n)s models at a time.") % {"n": MAX_MODELS})
        records = checked if checked is not None else tasks_in(tasks, study) if tasks else tasks_of(study)
        opened = []
        for model in models:
            try:
                opened.append(open_generation(study, records, model=model, user=user_of(request), **fields))
            except Conflict as conflict:
                messages.warning(request, str(conflict))
        return (
            redirect("run", study.slug, opened[0].pk) if len(opened) == 1 else redirect("generate", study.slug)
        )

    form = GenerationForm(posted(request), request.FILES or None)
    if checked is not None:
        del form.fields["tasks"]
    if response := submit(form, try_out):
        return response
    # One reading for both lists: the page stops refreshing as soon as it shows no run at work.
    runs = recent_runs(study)
    context = {
        "study": study,
        "form": form,
        "checked": checked,
        "connected": Connection.objects.exists(),
        "runs": runs,
        "ready": [(run, estimate(run)) for run in passed_trials(runs)],
    }
    return render(request, "judging/generate.html", context)


@researcher_required
@require_POST
def start_generations(request: HttpRequest, study: Study) -> HttpResponse:
    for run in passed_trials(recent_runs(study)):
        if str(run.pk) in request.POST.getlist("run"):
            act(request, run)
    return redirect("generate", study.slug)
