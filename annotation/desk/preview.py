"""The researcher's checks before a study opens: an item as a rater sees it, and what is masked."""

import re
from functools import partial
from hashlib import sha256
from typing import Any

import msgspec
from django import forms
from django.contrib import messages
from django.db.models import F, Q, Sum
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_http_methods

from annotation import jobs
from annotation.blinding import (
    TEXTS,
    asked,
    blind_spec,
    masker_of,
    responses_of,
    shown_from,
    task_text,
    turns_of,
    wording,
)
from annotation.bulk import as_json, chunks
from annotation.desk.loop import Step
from annotation.desk.pages import dressed, frame
from annotation.desk.sheet import sheet_of
from annotation.masking.masker import host_of
from annotation.masking.survey import Survey, Surveyor
from annotation.models import Document, Item, Job, Member, Seat, Study, User
from annotation.models.items import ItemQuerySet, Purpose
from annotation.policy import researcher_required, sees_models, user_of
from annotation.queue import random
from annotation.rubric.spec import Blinding
from annotation.studies import change_settings

# A study with more items, or more characters, is read in the background.
INLINE_ITEMS = 500
INLINE_CHARACTERS = 1_000_000
MOST_LINES = 500
LONGEST_LINE = 200


class Lines(forms.CharField):
    def prepare_value(self, value: Any) -> str:
        return value if isinstance(value, str) else "\n".join(value or ())

    def clean(self, value: Any) -> tuple[str, ...]:
        lines = tuple(dict.fromkeys(filter(None, map(str.strip, super().clean(value).splitlines()))))
        if len(lines) > MOST_LINES or any(len(line) > LONGEST_LINE for line in lines):
            message = _("Give one entry a line: up to %(lines)s lines of up to %(length)s characters.")
            raise forms.ValidationError(message % {"lines": MOST_LINES, "length": LONGEST_LINE})
        return lines


class BlindingForm(forms.Form):
    terms = Lines(
        label=_("Terms to mask"),
        help_text=_("One a line, such as a product’s name. Any case and any inflected form is masked."),
        required=False,
        widget=forms.Textarea({"rows": 4}),
    )
    domains = Lines(
        label=_("Link domains to mask"),
        help_text=_("One a line, such as a vendor’s own database. Other links stay, so raters can check them."),
        required=False,
        widget=forms.Textarea({"rows": 3}),
    )
    keep = Lines(
        label=_("Words to leave readable"),
        help_text=_(
            "One a line: a word or a phrase that is masked by mistake. "
            "A name stays masked where a model introduces itself, unless you give that whole wording."
        ),
        required=False,
        widget=forms.Textarea({"rows": 3}),
    )
    thinking = forms.BooleanField(
        label=_("Show the models’ thinking"),
        help_text=_(
            "Reasoning models may write it in tags before the answer. Raters can tell those models by it."
        ),
        required=False,
    )
    together = forms.BooleanField(
        label=_("Deal a task’s responses one after another"),
        help_text=_("A long document is then read once. Otherwise its responses are spaced apart."),
        required=False,
    )

    def clean_domains(self) -> tuple[str, ...]:
        for line in self.cleaned_data["domains"]:
            if "." not in (host := host_of(line)) or len(re.split(r"[\s,;]+", host)) > 1:
                raise forms.ValidationError(
                    _("“%(line)s” is not a domain. Write it as example.com.") % {"line": line}
                )
        return tuple(map(host_of, self.cleaned_data["domains"]))


def shown_items(study: Study) -> ItemQuerySet:
    return Item.objects.of(study).filter(failure="")


@researcher_required
@require_GET
def as_rater(request: HttpRequest, study: Study) -> HttpResponse:
    items = shown_items(study).select_related(*TEXTS)
    if (pk := request.GET.get("item", "")).isdecimal():
        item: Item | None = get_object_or_404(items, pk=pk[:18])
    else:
        item = any_item(study, items)
    step = Step(item=sheet_of(Seat(item=item, member=Member(study=study))) if item else None)
    start = {"step": dressed(step, whole=True), "progress": None}
    return render(request, "desk/desk.html", frame(study, "rater") | {"start": start, "preview": study.slug})


def any_item(study: Study, items: ItemQuerySet) -> Item | None:
    """A random item, found by its place among the ids of one import."""
    batches = list(study.batches.filter(published=True).values_list("pk", flat=True))
    for batch in random.sample(batches, len(batches)):
        ids = Item.objects.filter(batch=batch).order_by("pk").values_list("pk", flat=True)
        if (first := ids.first()) and (last := ids.last()):
            chosen = ids.filter(pk__gte=random.randint(first, last), failure="").first()
            if item := items.filter(pk=chosen or first).first():
                return item
    return None


def survey_study(study: Study, job: Job | None = None) -> Survey:
    """Read every text once: a task's or a document's, however many items share it."""
    surveyor = Surveyor(masker_of(study))
    ids = list(shown_items(study).order_by("pk").values_list("pk", flat=True))
    tasks: set[int] = set()
    documents: dict[int, int] = {}
    for number, chunk in enumerate(chunks(ids, INLINE_ITEMS)):
        for item in Item.objects.filter(pk__in=chunk).select_related("response", "task").order_by("pk"):
            shown = partial(task_text, surveyor.masker, item.task)
            sides = zip((item.model, item.model_b), responses_of(item, swapped=False), strict=False)
            for model, (_field, text) in sides:
                start = shown_from(study, item.task, text)
                surveyor.thinking[model] += bool(start)
                surveyor.read(text[start:], item=item.pk, model=model, task=shown)
            if (task := item.task).pk not in tasks:
                tasks.add(task.pk)
                surveyor.read("\n".join(asked(task)), item=item.pk)
                for turn in turns_of(task.prompt):
                    if turn.is_the_models:
                        reply = turn.content[shown_from(study, task, turn.content) :]
                        surveyor.read(reply, item=item.pk, task=shown)
            if task.context_id:
                documents.setdefault(task.context_id, item.pk)
        if job:
            job.progress = number * INLINE_ITEMS / len(ids)
    for chunk in chunks(documents, INLINE_ITEMS):
        for pk, text in Document.objects.filter(pk__in=chunk).values_list("pk", "text").iterator(10):
            surveyor.read(text, item=documents[pk])
    return surveyor.survey(len(ids))


def survey_job(job: Job) -> Any:
    return msgspec.to_builtins(survey_study(Study.objects.get(jobs=job), job))


def is_small(study: Study) -> bool:
    if study.item_count > INLINE_ITEMS:
        return False
    responses = shown_items(study).aggregate(n=Sum(F("length") + F("length_b")))["n"] or 0
    prompts = study.tasks.aggregate(n=Sum(Length("prompt")))["n"] or 0
    documents = Document.objects.filter(study=study).aggregate(n=Sum(Length("text")))["n"] or 0
    return responses + prompts + documents <= INLINE_CHARACTERS


def kept_survey(study: Study, user: User) -> Job:
    """The job that surveys the study as it now stands. A failed one is shown once, then tried again."""
    batches = list(study.batches.filter(published=True).order_by("pk").values_list("pk", flat=True))
    masks = msgspec.structs.replace(study.spec.blinding, together=False)
    basis = sha256(as_json([masks, study.spec.families, batches]).encode()).hexdigest()
    surveys = study.jobs.filter(function=jobs.path_of(survey_job))
    if job := surveys.filter(arguments__basis=basis).first():
        if job.state == Job.State.FAILED:
            surveys.filter(pk=job.pk).delete()
        return job
    surveys.exclude(state=Job.State.RUNNING).delete()
    return jobs.enqueue(survey_job, study=study, user=user, basis=basis)


def masked_in_rubric(study: Study) -> list[tuple[str, str]]:
    """Each question or answer that raters cannot read in full, and what they see of it."""
    masker = masker_of(study)
    texts = (
        text
        for criterion in study.spec.criteria
        for text in (criterion.name, criterion.question, *map(criterion.label, criterion.options))
    )
    return [(text, shown) for text in dict.fromkeys(texts) if (shown := wording(masker, text)) != text]


def odd_gold(study: Study) -> list[str]:
    """The ids of gold items that have a context, a reference or a checklist unlike any of the other items."""

    def looks(among: ItemQuerySet, purpose: str) -> list[tuple[str, tuple[bool, ...]]]:
        items = among.filter(purpose=purpose).order_by("position")[:INLINE_ITEMS]
        rows = items.values_list("source_id", "task__context", Length("task__reference"), "task__checklist")
        return [(key, tuple(map(bool, parts))) for key, *parts in rows]

    # Put this way, an index answers it.
    gold = looks(shown_items(study).exclude(purpose=Purpose.INDEPENDENT), Purpose.GOLD)
    usual = {look for _key, look in looks(shown_items(study), Purpose.INDEPENDENT)} if gold else set()
    return sorted({key for key, look in gold if usual and look not in usual})


@researcher_required
@require_http_methods(["GET", "POST"])
def blinding(request: HttpRequest, study: Study) -> HttpResponse:
    user = user_of(request)
    data = request.POST if request.method == "POST" else None
    form = BlindingForm(data, initial=msgspec.structs.asdict(study.spec.blinding))
    if form.is_valid():
        change_settings(study, user=user, blinding=Blinding(**form.cleaned_data))
        messages.success(request, _("Saved. Raters and judges get the new masks from their next item."))
        return redirect("blinding", study.slug)
    job = None if is_small(study) else kept_survey(study, user)
    survey = survey_study(study) if job is None else job.result and msgspec.convert(job.result, Survey)
    people = study.members.filter(Q(is_rater=True) | Q(is_arbiter=True), active=True).select_related("user")
    shown = {
        "study": study,
        "form": form,
        "job": job,
        "survey": survey,
        "title": blind_spec(study).title,
        "rubric": masked_in_rubric(study),
        "odd_gold": odd_gold(study),
        "unblinded": [member.name for member in people if member.user and sees_models(member.user, member)],
    }
    return render(request, "desk/blinding.html", shown)
