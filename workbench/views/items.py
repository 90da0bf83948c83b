"""Browsing items with their labels, and sending one back."""

from collections.abc import Iterator, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agreement.keeping import kept
from annotation import arbitration, audit, seating
from annotation.errors import InputError
from annotation.loading import Shelf
from annotation.models import Item, Rating, Ruling, Study
from annotation.models.items import Purpose
from annotation.policy import researcher_required, user_of
from annotation.rest import MAX_ID
from annotation.rubric.answers import Answers
from annotation.rubric.kinds import AnyCriterion, Checklist, Question
from annotation.splits import withheld
from judging.loading import verdicts_of
from judging.models import Status
from workbench.browsing import SEALED, Filter, Labeled, facets, find_items, labeled

PAGE = 50
LISTED_CRITERIA = 3
FILTERED_STATES = dict(Item.State.choices) | {p.value: p.label for p in (Purpose.PRACTICE, Purpose.GOLD)}
FILTERED_STATES["failed"] = gettext_lazy("No response")
STATES = FILTERED_STATES | {
    SEALED: gettext_lazy("Sealed"),
    "idle": gettext_lazy("Not chosen for rating"),
}
STATUSES = dict(Status.choices)
TONES = {"agreed": "good", "ruled": "good", "disputed": "warn", "failed": "bad"}


class FilterForm(forms.Form):
    q = forms.CharField(
        label=gettext_lazy("Id or words"), max_length=300, required=False, widget=forms.SearchInput
    )
    after = forms.IntegerField(min_value=0, max_value=MAX_ID, required=False, widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, study: Study) -> None:
        super().__init__(request.GET)
        known = kept(study, facets, dict[str, list[str]]).value or {}
        raters = study.members.order_by("name").values_list("name", flat=True)
        menus: dict[str, tuple[str, Any]] = {
            "state": (_("State"), FILTERED_STATES),
            "model": (_("Model"), {name: name for name in sorted(study.model_names)}),
            "split": (_("Split"), {name: name for name in known.get("split", ())}),
            "tag": (_("Tag"), {name: name for name in known.get("tag", ())}),
            "rater": (_("Rater"), {name: name for name in raters}),
            "cause": (_("Cause of the dispute"), dict(Ruling.Cause.choices)),
        }
        for name, (label, choices) in menus.items():
            if given := request.GET.get(name):
                choices = choices | {given: choices.get(given, given)}
            if choices:
                self.fields[name] = forms.ChoiceField(label=label, choices={"": "—"} | choices, required=False)
        self.fields["flagged"] = forms.BooleanField(label=_("Marked as doubtful"), required=False)


@researcher_required
def items(request: HttpRequest, study: Study) -> HttpResponse:
    form = FilterForm(request, study)
    if not form.is_valid():
        raise InputError(*(str(problem) for problems in form.errors.values() for problem in problems))
    after = form.cleaned_data.pop("after") or 0
    wanted = Filter(**form.cleaned_data)
    found = find_items(study, wanted, after=after, limit=PAGE)
    criteria = study.spec.criteria[:LISTED_CRITERIA]
    rows = [
        badge(one) | {"cells": [summary(study, one, c) for c in criteria]} for one in labeled(study, found.ids)
    ]
    context = {
        "study": study,
        "form": form,
        "criteria": criteria,
        "rows": rows,
        "after": found.after,
        "filtered": wanted != Filter(),
        "page_size": PAGE,
        "sealed": SEALED in {row["state"] for row in rows} or (wanted != Filter() and withheld(study)),
    }
    return render(request, "studio/items.html", context)


def badge(one: Labeled) -> dict[str, Any]:
    return {
        "item": one.item,
        "state": one.state,
        "state_label": STATES[one.state],
        "tone": TONES.get(one.state, "quiet"),
    }


def summary(study: Study, one: Labeled, criterion: AnyCriterion) -> dict[str, str]:
    """The votes and the final label on one criterion. A checklist is summed up as checks passed."""
    questions = criterion.questions(study.spec.checks_of(criterion, one.item.task.checks))

    def worded(answers: Answers) -> str:
        given = [answers[question.field] for question in questions if question.field in answers]
        if given and isinstance(criterion, Checklist):
            return f"{given.count('pass')}/{len(questions)}" + "?" * (len(given) < len(questions))
        return criterion.label(given[0]) if given else ""

    return {"votes": " · ".join(filter(None, map(worded, one.votes[:10]))), "final": worded(one.final)}


@researcher_required
def item(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    if pk > MAX_ID or not (found := labeled(study, [pk])):
        raise Http404
    if request.method == "POST":
        send_back(request, study, pk)
        return redirect("item", study.slug, pk)
    one, shelf = found[0], Shelf(study, texts=True, only=[pk])
    one.item = Item.objects.select_related("response", "task__context").get(pk=pk)
    questions = study.spec.questions(one.item.task.checks)
    verdicts = verdicts_of(shelf).select_related("judge").order_by("judge__name", "judge", "repeat", "order")
    # By task alone: given the study too, SQLite would look through all its items.
    wordings = study.tasks.filter(key=one.item.task.key).values("pk")
    siblings = Item.objects.filter(task__in=wordings, batch__published=True).exclude(pk=pk)
    context = badge(one) | {
        "study": study,
        "tab": "items",
        "questions": questions,
        "expected": worded(questions, one.item.response.expected),
        "people": list(people_rows(shelf, questions)),
        "final": worded(questions, one.final),
        "metadata": list(one.item.response.metadata.items()),
        "verdicts": [(v, STATUSES.get(v.status, v.status), worded(questions, v.answers)) for v in verdicts],
        "siblings": siblings.order_by("pk").values("pk", "model", "source_id")[:60],
    }
    return render(request, "studio/item.html", context)


def worded(questions: Sequence[Question], answers: Answers) -> list[tuple[str, bool, bool]]:
    """Each answer in words, whether it marks a defect, and whether it is a check. Empty if there is none."""
    given = [(question, answers.get(question.field)) for question in questions] if answers else []
    return [
        ("", False, bool(q.check))
        if value is None
        else (q.criterion.label(value), value == q.criterion.worst, bool(q.check))
        for q, value in given
    ]


def people_rows(shelf: Shelf, questions: Sequence[Question]) -> Iterator[dict[str, Any]]:
    """Every revision of every rating and ruling."""
    for rating in shelf.labels(Rating.objects.all()).select_related("rater").order_by("rater__name", "pk"):
        role = "" if rating.purpose == Purpose.INDEPENDENT else rating.get_purpose_display()
        yield {
            "label": rating,
            "who": rating.rater.name,
            "role": role,
            "cells": worded(questions, rating.answers),
        }
    for ruling in shelf.labels(Ruling.objects.all()).select_related("arbiter").order_by("pk"):
        who = ruling.arbiter.name if ruling.arbiter else _("From a file")
        yield {"label": ruling, "who": who, "role": _("Ruling"), "cells": worded(questions, ruling.answers)}


def send_back(request: HttpRequest, study: Study, pk: int) -> None:
    to = request.POST.get("to")
    try:
        if to == "arbiter":
            arbitration.send_to_arbiter(study, pk, user=user_of(request))
            messages.success(request, _("The item is in the arbiter’s queue."))
        elif to == "rater":
            arbitration.send_to_rater(study, pk, user=user_of(request))
            messages.success(request, _("The item waits for one more rater, who has not had it yet."))
        elif to == "people" and seating.send_to_people(study, [pk]):
            audit.record("sent_to_rater", study=study, user=user_of(request), item=pk)
            messages.success(request, _("The item is in the raters’ queue, for a second look."))
    except InputError as error:
        messages.error(request, str(error))
