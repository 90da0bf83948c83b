"""The rating and arbitration pages, and the requests that their script makes."""

from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from annotation.blinding import LONG, blind_item, blind_spec
from annotation.desk import history, loop
from annotation.desk.loop import Passing, Role, Step
from annotation.desk.sheet import sheet_of
from annotation.desk.typesetting import plain_line, typeset, typeset_document
from annotation.models import Member, Ruling, Seat, Study
from annotation.progress import progress_of
from annotation.seats import seat_of
from annotation.work import NOTE_LIMIT, Work, parse

PAGE_NAMES: dict[Role, str] = {"rater": "rate", "arbiter": "arbitrate"}


def reply(value: object) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(value), content_type="application/json")


def dressed(step: Step, *, whole: bool = False) -> dict[str, Any]:
    """A step with its texts as HTML. A long context is fetched apart, and kept while `document` is the same."""
    html: dict[str, Any] = {"explanation": typeset(step.feedback.explanation) if step.feedback else ""}
    if sheet := step.item:
        if len(sheet.context) > LONG and not whole:
            html["document"], sheet.context = salted_hmac("document", sheet.context).hexdigest(), ""
        html |= {name: typeset(getattr(sheet, name)) for name in ("prompt", "context", "reference")}
        html["responses"] = [typeset(text, anchored=True) for text in sheet.responses]
        html["own_explanation"] = typeset(sheet.feedback.explanation) if sheet.feedback else ""
    return msgspec.to_builtins(step) | {"html": html}


def frame(study: Study, role: Role) -> dict[str, Any]:
    """What every desk page shows of a study. The study itself stays out of the template's reach."""
    spec = blind_spec(study)
    return {
        "title": plain_line(spec.title),
        "synthetic": spec.synthetic,
        "guidelines": typeset_document(spec.guidelines),
        "role": role,
        "desk_url": reverse(PAGE_NAMES[role], args=[study.code]),
        "reasons": Seat.Reason.choices,
        "causes": Ruling.Cause.choices,
        "note_limit": NOTE_LIMIT,
    }


@require_GET
def desk(request: HttpRequest, member: Member, role: Role) -> HttpResponse:
    if token := request.GET.get("item"):
        step = Step(item=sheet_of(seat_of(member, token, role)))
    else:
        step = loop.next_step(member, role)
    start = {"step": dressed(step), "progress": msgspec.to_builtins(progress_of(member, role))}
    return render(request, "desk/desk.html", frame(member.study, role) | {"start": start})


@require_POST
def next_item(request: HttpRequest, member: Member, role: Role) -> HttpResponse:
    return reply(dressed(loop.next_step(member, role)))


@require_GET
def previous_item(request: HttpRequest, member: Member, role: Role) -> HttpResponse:
    earlier = history.past(member, role, Seat.State.DONE, request.GET.get("before", ""))
    token = earlier.values_list("token", flat=True).first()
    return reply(dressed(Step(item=sheet_of(seat_of(member, token, role)) if token else None)))


@require_http_methods(["GET", "POST"])
def item(request: HttpRequest, member: Member, role: Role, token: str) -> HttpResponse:
    if request.method == "POST":
        return reply(dressed(loop.submit(member, role, token, parse(request.body, Work))))
    return reply(dressed(Step(item=sheet_of(seat_of(member, token, role)))))


@require_POST
def draft(request: HttpRequest, member: Member, role: Role, token: str) -> HttpResponse:
    return reply(loop.save_draft(member, role, token, parse(request.body, Work)))


@require_POST
def pass_on(request: HttpRequest, member: Member, role: Role, token: str) -> HttpResponse:
    return reply(dressed(loop.pass_on(member, role, token, parse(request.body, Passing))))


@require_GET
def context(request: HttpRequest, member: Member, role: Role, token: str) -> HttpResponse:
    text = blind_item(member.study, seat_of(member, token, role).item).context
    return reply({"text": text, "html": typeset_document(text)})


@require_GET
def guidelines(request: HttpRequest, member: Member, role: Role) -> HttpResponse:
    return reply({"html": typeset_document(blind_spec(member.study).guidelines)})


@require_GET
def progress(request: HttpRequest, member: Member, role: Role) -> HttpResponse:
    return reply(progress_of(member, role))


@require_GET
def past_items(request: HttpRequest, member: Member, role: Role) -> HttpResponse:
    before = request.GET.get("before", "")
    done = history.entries(member, role, Seat.State.DONE, before)
    unfinished = [] if before else [Seat.State.SKIPPED, Seat.State.EXPIRED]
    lists = {
        "done": done,
        "unfinished": [entry for state in unfinished for entry in history.entries(member, role, state)],
        "older": done[-1].token if len(done) == history.PAGE else "",
    }
    return render(request, "desk/history.html", frame(member.study, role) | lists)
