import json
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from annotation.desk.sheet import FORBIDDEN_LABELS
from annotation.errors import InputError
from annotation.models import Study
from annotation.policy import researcher_required, user_of
from annotation.rubric.kinds import Question, Value
from annotation.splits import withheld
from judging import runs
from judging.calls import at_work
from judging.client import Reply
from judging.costs import estimate
from judging.exchanges import Dialog, stored_request
from judging.forms import CapForm
from judging.judges import next_connection
from judging.models import Call, Run, Status
from judging.models.runs import ENDED
from judging.network import reworded
from judging.planning import measure
from judging.replies import read_reply
from judging.wording import address_advice, duration, statuses

CALLS_SHOWN = 50


def act(request: HttpRequest, run: Run) -> None:
    form, action = CapForm(request.POST), request.POST.get("action", "")
    try:
        if not form.is_valid():
            raise InputError(_("A spending cap is a number above zero."))
        changed = runs.act(run, action, user=user_of(request), cap=form.cleaned_data["cap"])
    except InputError as error:
        messages.error(request, str(error))
        return
    if action == "reparse" and changed is None:
        messages.info(request, _("The replies are being read again."))
    elif action == "reparse":
        messages.success(
            request, _("The replies were read again. Statuses that changed: %(n)s.") % {"n": changed}
        )


@researcher_required
@require_http_methods(["GET", "POST"])
def run(request: HttpRequest, study: Study, run_id: int) -> HttpResponse:
    run = get_object_or_404(study.runs.select_related("judge", "connection", "sample"), pk=run_id)
    if request.method == "POST":
        act(request, run)
        return redirect("run", study.slug, run.pk)
    run.halt_detail = reworded(run.halt_detail, run.language)
    context: dict[str, Any] = {"study": study, "run": run, "statuses": statuses(run)}
    context |= {"at_work": at_work([run]), "address_advice": address_advice(run.connection, run.halt)}
    if run.started:
        context |= call_list(request, run)
    elif run.state == Run.State.READY:
        measure(run)
        trial = runs.shown_calls(run).filter(trial=True).exclude(status="").last()
        context |= {"trial": trial and details(run, trial), "estimate": (expected := estimate(run))}
        context["duration"] = expected and duration(expected.seconds)
    if run.state == Run.State.RUNNING and run.done:
        context["duration"] = duration(
            run.seconds / run.done * (run.total - run.done) / run.connection.concurrency
        )
    if run.started and (run.failed or run.state not in ENDED):
        context["next_connection"] = next_connection(run)
    context["priced"] = run.spent is not None or run.connection.price_of(run.model)
    return render(request, "judging/run.html", context)


def call_list(request: HttpRequest, run: Run) -> dict[str, Any]:
    """Calls of one status, newest first. Failures come before answers, since they are what needs a look."""
    present = [status for status, _count in statuses(run)]
    asked = [status for status in present if status == request.GET.get("status")]
    if not (asked or (present and not run.busy)):
        return {}
    status = (asked or present)[-1]
    calls = runs.shown_calls(run).filter(status=status).select_related("item__task").order_by("-pk")
    if (before := request.GET.get("before", "")).isdecimal() and len(before) < 18:
        calls = calls.filter(pk__lt=int(before))
    runs.reword_problems(run, page := list(calls[: CALLS_SHOWN + 1]))
    return {
        "status": status,
        "calls": page[:CALLS_SHOWN],
        "more": len(page) > CALLS_SHOWN and page[-2].pk,
        "withheld": run.judge_id and withheld(run.study),
    }


def answer_label(question: Question, value: Value) -> str:
    """In the words that a rater is offered."""
    return (
        FORBIDDEN_LABELS[value]
        if question.check and question.check.forbidden
        else question.criterion.label(value)
    )


def details(run: Run, call: Call) -> dict[str, Any]:
    exchanges = list(call.exchanges.order_by("-pk"))
    runs.reword_problems(run, [call])
    shown: dict[str, Any] = {"call": call, "exchanges": exchanges}
    if exchanges:
        body = dict(stored_request(run, exchanges[0]).body)
        shown |= {"messages": body.pop("messages"), "settings": json.dumps(body, ensure_ascii=False, indent=2)}
    if call.status == Status.OK:
        outcome = (dialog := Dialog(run)).read_again(call, exchanges[0])
        questions = dialog.spec.questions(call.item.task.checks) if call.item else []
        answered = [q for q in questions if q.field in outcome.answers]
        shown["answers"] = [(q, answer_label(q, outcome.answers[q.field])) for q in answered]
        shown["text"] = outcome.text
    elif call.status == Status.UNREADABLE:
        shown["text"] = read_reply(Reply(exchanges[0].http_status, exchanges[0].reply)).text
    return shown


@researcher_required
@require_safe
def call(request: HttpRequest, study: Study, run_id: int, call_id: int) -> HttpResponse:
    run = get_object_or_404(study.runs, pk=run_id)
    shown = details(run, get_object_or_404(runs.shown_calls(run), pk=call_id))
    return render(request, "judging/call.html", {"study": study, "run": run, "shown": shown})
