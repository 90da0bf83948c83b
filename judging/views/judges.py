from contextlib import suppress
from typing import Any

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from annotation import jobs
from annotation.errors import Conflict, InputError
from annotation.models import Study
from annotation.policy import researcher_required, user_of
from annotation.seating import rates_everything
from judging import panels
from judging.exchanges import example_prompt
from judging.forms import JudgeForm, PanelForm, PickForm, RunForm
from judging.judges import delete_judge, is_outdated, is_used, known_family, latest, save_judge, setup_of
from judging.loading import judges_of
from judging.models import Connection, Judge
from judging.models.runs import ENDED
from judging.picking import send_picked
from judging.planning import open_run
from judging.prompts import DEFAULT_TEMPLATE
from judging.views.forms import posted, submit
from judging.wording import KINDS, sent_sentence

RECENT_RUNS = 30


@researcher_required
@require_safe
def judges(request: HttpRequest, study: Study) -> HttpResponse:
    every = list(judges_of(study))
    context = {
        "study": study,
        "judges": [
            (j, KINDS[j.kind], known_family(j)) for j in {judge.name: judge for judge in every}.values()
        ],
        "can_combine": sum(not judge.record.panel for judge in every) > 1,
        "can_match": any(getattr(criterion, "from_reference", False) for criterion in study.spec.criteria),
        "connected": Connection.objects.exists(),
        "runs": study.runs.select_related("judge", "connection", "sample").order_by("-pk")[:RECENT_RUNS],
    }
    return render(request, "judging/judges.html", context)


@researcher_required
@require_http_methods(["GET", "POST"])
def new_judge(request: HttpRequest, study: Study) -> HttpResponse:
    form = JudgeForm(posted(request), initial={"prompt": DEFAULT_TEMPLATE, "schema": True})
    return judge_form(request, study, form, None)


@researcher_required
@require_http_methods(["GET", "POST"])
def edit_judge(request: HttpRequest, study: Study, judge_id: int) -> HttpResponse:
    judge = get_object_or_404(judges_of(study), pk=judge_id, kind=Judge.Kind.LLM)
    form = JudgeForm(posted(request), initial=msgspec.to_builtins(setup_of(judge)) | {"family": judge.family})
    del form.fields["name"]
    return judge_form(request, study, form, judge)


def judge_form(request: HttpRequest, study: Study, form: JudgeForm, old: Judge | None) -> HttpResponse:
    def save(*, connection: Connection, model: str, family: str, name: str = "", **setup: Any) -> HttpResponse:
        # Neither a name nor a family that came from the model must stick to another vendor's.
        name = old.name if old and old.name != setup_of(old).model else name or model
        stated = None if old and family == old.family else family
        if not (old and old.name == name) and latest(study, name):
            raise InputError(_("A judge has this name already. Edit that one, or choose another name."))
        user = user_of(request)
        judge = save_judge(
            study, name, user=user, family=stated, connection=connection.pk, model=model, **setup
        )
        if old and old.name != name:
            with suppress(Conflict):
                delete_judge(old, user=user)
        return redirect("judge", study.slug, judge.pk)

    context = {"study": study, "form": form, "old": old, "used": old and is_used(old)}
    context["connected"] = Connection.objects.exists()
    return submit(form, save) or render(request, "judging/judge_form.html", context)


@researcher_required
@require_http_methods(["GET", "POST"])
def judge(request: HttpRequest, study: Study, judge_id: int) -> HttpResponse:
    judge = get_object_or_404(judges_of(study), pk=judge_id)

    def try_out(**scope: Any) -> HttpResponse:
        return redirect("run", study.slug, open_run(judge, user=user_of(request), **scope).pk)

    form = RunForm(study, posted(request))
    if response := submit(form, try_out):
        return response
    context = {
        "study": study,
        "judge": judge,
        "kind": KINDS[judge.kind],
        "family": known_family(judge),
        "form": form,
        "used": is_used(judge),
        "versions": judges_of(study).filter(name=judge.name),
        "runs": judge.runs.select_related("judge", "connection", "sample").order_by("-pk")[:RECENT_RUNS],
        "pick_form": pick_form(judge, None),
    }
    if judge.kind == Judge.Kind.LLM:
        context |= {
            "setup": (setup := setup_of(judge)),
            "connection": Connection.objects.filter(pk=setup.connection).first(),
            "outdated": is_outdated(judge),
            "open_run": judge.runs.filter(started=True).exclude(state__in=ENDED).first(),
            "example": example_prompt(judge),
        }
    elif judge.kind == Judge.Kind.PANEL:
        context |= {
            "members": judges_of(study).filter(pk__in=judge.settings["members"]),
            "rule": panels.RULES[judge.settings["rule"]],
            "agreement": panels.agreement_of(judge),
            "combining": study.jobs.filter(state__in=jobs.OPEN, arguments__panel=judge.pk).exists(),
        }
    return render(request, "judging/judge.html", context)


@researcher_required
@require_POST
def remove_judge(request: HttpRequest, study: Study, judge_id: int) -> HttpResponse:
    delete_judge(get_object_or_404(judges_of(study), pk=judge_id), user=user_of(request))
    return redirect("judges", study.slug)


@researcher_required
@require_http_methods(["GET", "POST"])
def new_panel(request: HttpRequest, study: Study) -> HttpResponse:
    def save(**fields: Any) -> HttpResponse:
        return redirect("judge", study.slug, panels.save_panel(study, user=user_of(request), **fields).pk)

    form = PanelForm(study, posted(request))
    return submit(form, save) or render(request, "judging/panel_form.html", {"study": study, "form": form})


@researcher_required
@require_POST
def update_panel(request: HttpRequest, study: Study, judge_id: int) -> HttpResponse:
    panel = get_object_or_404(judges_of(study), pk=judge_id, kind=Judge.Kind.PANEL)
    panels.update_panel(panel, user=user_of(request))
    return redirect("judge", study.slug, panel.pk)


def pick_form(judge: Judge, data: Any) -> PickForm:
    return PickForm(data, panel=judge.kind == Judge.Kind.PANEL, everything=rates_everything(judge.study))


@researcher_required
@require_POST
def send_to_people(request: HttpRequest, study: Study, judge_id: int) -> HttpResponse:
    judge = get_object_or_404(judges_of(study), pk=judge_id)

    def send(**choices: Any) -> HttpResponse:
        if sent := send_picked(judge, user=user_of(request), **choices):
            messages.success(request, sent_sentence(sent.picked, sent.sent))
        else:
            messages.info(request, _("The items are being picked. The audit log will say how many."))
        return back

    form, back = pick_form(judge, request.POST), redirect("judge", study.slug, judge.pk)
    if not submit(form, send):
        messages.error(request, " ".join(str(error) for errors in form.errors.values() for error in errors))
    return back
