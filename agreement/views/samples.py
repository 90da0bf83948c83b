"""The page that plans and freezes samples."""

import math
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from agreement.rendering.html import blocks_html
from agreement.samples import Overview, overview, request_sample, study_plan
from agreement.views.choices import judge_choices, named_choices, offer
from agreement.views.responses import back_to, job_of
from annotation.errors import InputError
from annotation.models import Study
from annotation.policy import researcher_required, user_of
from annotation.rubric.kinds import Binary, Checklist


class PlanForm(forms.Form):
    judge = forms.ChoiceField(label=_("Judge"), required=False)
    split = forms.ChoiceField(label=_("Split"), required=False)
    minutes = forms.FloatField(label=_("Minutes a rating"), required=False, min_value=0.05, max_value=1000)
    percent = forms.FloatField(label=_("Percent with a defect"), required=False, min_value=0.01, max_value=99)

    def __init__(self, study: Study, known: Overview, data: Any) -> None:
        super().__init__(data, auto_id="plan-%s")
        splits = [split for split in known.splits if split not in study.spec.sealed_splits]
        offer(self, "judge", judge_choices(study), _("One as good as a rater"))
        offer(self, "split", named_choices(splits), _("All"))

    def options(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        minutes, percent = given.pop("minutes"), given.pop("percent")
        return given | {"seconds": minutes and 60 * minutes, "prevalence": percent and percent / 100}


class SampleForm(forms.Form):
    name = forms.CharField(label=_("Name of the sample"), max_length=200)
    size = forms.IntegerField(
        label=_("Items"),
        min_value=1,
        max_value=10**9,
        help_text=_(
            "A random sample takes whole tasks, with every model’s response, so its size may differ a little."
        ),
    )
    split = forms.ChoiceField(label=_("Split"), required=False)
    tag = forms.ChoiceField(label=_("Tag"), required=False)
    judges = forms.MultipleChoiceField(
        label=_("Enrich with the flags of two judges"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_(
            "For rare defects. Items that either judge flags are drawn four times as often, and the report "
            "weights them back. Choose none for a random sample."
        ),
    )
    criterion = forms.ChoiceField(label=_("Their flags on"), required=False)

    def __init__(self, study: Study, known: Overview, data: Any) -> None:
        super().__init__(data)
        if known.samples:
            self.fields["size"].label = _("New items")
            self.fields["size"].help_text = _(
                "Besides these, the sample takes in its share of the items that were sampled before. "
                "Those are not rated again."
            )
        elif known.tasks:
            least = study.spec.thresholds.min_clusters
            sizes = {"tasks": least, "items": math.ceil(least * study.item_count / known.tasks)}
            needs = _("Adoption needs %(tasks)s tasks at the very least. In items, that is about %(items)s.")
            self.fields["size"].help_text = f"{self.fields['size'].help_text} {needs % sizes}"
        flagged = [(c.key, c.name) for c in study.spec.reported if isinstance(c, Binary | Checklist)]
        judges = judge_choices(study)
        enrichable = bool(flagged) and len(judges) > 1
        offer(self, "split", named_choices(known.splits), _("All"))
        offer(self, "tag", named_choices(known.tags), _("All"))
        offer(self, "judges", judges if enrichable else [])
        offer(self, "criterion", flagged if enrichable and len(flagged) > 1 else [])


@require_http_methods(["GET", "HEAD", "POST"])
@researcher_required
def samples_page(request: HttpRequest, study: Study) -> HttpResponse:
    from agreement.rendering.plan import plan_blocks

    state = overview(study)
    known, samples = state.value or Overview({}, [], []), list(study.samples.order_by("pk"))
    # Until the splits and tags are known, the form would drop the ones that were chosen.
    form = SampleForm(study, known, request.POST if request.method == "POST" and state.value else None)
    if form.is_valid():
        try:
            return back_to(request.path, request_sample(study, user=user_of(request), **form.cleaned_data))
        except InputError as error:
            form.add_error(None, forms.ValidationError(error.problems))
    planner = PlanForm(study, known, request.GET)
    context: dict[str, Any] = {
        "study": study,
        "form": form,
        "planner": planner,
        "job": job_of(request, study),
        "ready": state.value is not None,
    }
    context |= {"kept": state, "samples": [(sample, known.samples.get(sample.name)) for sample in samples]}
    try:
        if planner.is_valid():
            planned = study_plan(study, **planner.options())
            context["kept"] = state if state.building or (state.stale and not planned.building) else planned
            if plan := planned.value:
                context["plan"] = blocks_html(plan_blocks(plan, study.spec))
                form.initial["size"] = plan.sample_size or None
    except InputError as error:
        context["problems"] = error.problems
    return render(request, "report/samples.html", context, status=400 if form.errors else 200)
