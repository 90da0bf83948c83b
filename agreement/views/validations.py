"""The pages that freeze, decide, approve and show validations."""

from typing import Any

import msgspec
from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe

from agreement.models import Outcome, Validation
from agreement.rendering.html import blocks_html, document_html
from agreement.reports import FORMS
from agreement.samples import overview
from agreement.thresholds import threshold_fields
from agreement.validations import approve, freeze_validation, request_decision, split_uses, validations_of
from agreement.views.choices import judge_choices, named_choices, offer
from agreement.views.responses import attachment, back_to, job_of
from annotation.errors import InputError
from annotation.models import Study
from annotation.policy import researcher_required, user_of
from annotation.rubric.spec import Thresholds


class ValidationForm(forms.Form):
    judge = forms.ChoiceField(label=_("Judge"))
    sample = forms.ChoiceField(label=_("Sample"), required=False)
    split = forms.ChoiceField(label=_("Split"), required=False)
    criteria = forms.MultipleChoiceField(label=_("Required criteria"), widget=forms.CheckboxSelectMultiple)

    def __init__(self, study: Study, splits: list[str], *args: Any, judge: str) -> None:
        super().__init__(*args)
        judges, criteria = judge_choices(study), [(c.key, c.name) for c in study.spec.reported]
        offer(self, "judge", judges)
        offer(self, "sample", named_choices(study.samples.values_list("name", flat=True)), _("All"))
        offer(self, "split", named_choices(splits), _("All"))
        offer(self, "criteria", criteria)
        self.initial["judge"] = judge
        self.initial["criteria"] = [key for key, _name in criteria]


@require_http_methods(["GET", "HEAD", "POST"])
@researcher_required
def validations_page(request: HttpRequest, study: Study) -> HttpResponse:
    from agreement.rendering.decisions import decision_cell
    from agreement.rendering.record import part_words

    state, data = overview(study), request.POST if request.method == "POST" else None
    form = ValidationForm(
        study, state.value.splits if state.value else [], data, judge=request.GET.get("judge", "")
    )
    limits = forms.Form(data)
    limits.fields |= threshold_fields(study.spec.thresholds)
    if state.value and "judge" in form.fields and form.is_valid() and limits.is_valid():
        try:
            choices = form.cleaned_data | {"thresholds": limits.cleaned_data}
            return redirect(
                "validation", study.slug, freeze_validation(study, user=user_of(request), **choices).number
            )
        except InputError as error:
            form.add_error(None, forms.ValidationError(error.problems))
    rows = [
        (v, part_words(v), hasattr(v, "outcome") and decision_cell(v.outcome.decision), has_own_terms(v, study))
        for v in validations_of(study)
    ]
    context = {"study": study, "kept": state, "form": form, "limits": limits, "rows": rows}
    context["uses"] = sorted(split_uses(study).items())
    return render(request, "report/validations.html", context, status=200 if data is None else 400)


def has_own_terms(validation: Validation, study: Study) -> bool:
    """Whether it leaves out a criterion, or has other thresholds than the study."""
    narrower = not {criterion.key for criterion in study.spec.criteria} <= set(validation.criteria)
    return narrower or msgspec.convert(validation.thresholds, Thresholds) != study.spec.thresholds


@require_http_methods(["GET", "HEAD", "POST"])
@researcher_required
def validation_page(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    from agreement.rendering.record import record_document, record_section

    validation = get_object_or_404(study.validations.select_related("outcome__approval"), number=number)
    context: dict[str, Any] = {"study": study, "validation": validation, "job": job_of(request, study)}
    if request.method == "POST":
        try:
            if "approve" not in request.POST:
                return back_to(request.path, request_decision(validation, user_of(request)))
            approve(validation, user_of(request))
            return redirect(request.path)
        except InputError as error:
            context["problems"] = error.problems
    own = validation.outcome.uses if hasattr(validation, "outcome") else [validation.split]
    context["uses"] = sorted((split, n) for split, n in split_uses(study).items() if split in own)
    if hasattr(validation, "outcome"):
        document = record_document(validation.outcome)
        context |= {"document": document, "body": document_html(document)}
    else:
        context["body"] = blocks_html([record_section(validation, study.spec)])
    return render(request, "report/validation.html", context, status=409 if "problems" in context else 200)


@require_safe
@researcher_required
def validation_file(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    from agreement.writing import write_record

    outcome = get_object_or_404(Outcome, validation__study=study, validation__number=number)
    if (form := request.GET.get("form", "html")) not in FORMS:
        raise Http404
    return attachment(write_record(outcome, form), f"{study.slug}-validation-{number}", form)
