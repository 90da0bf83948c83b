"""The field-match judge's page: its rules, its run and its figures."""

import re

import msgspec
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from agreement.keeping import kept
from agreement.rendering.html import blocks_html
from annotation import jobs
from annotation.errors import InputError
from annotation.models import Study
from annotation.policy import researcher_required, user_of
from judging.field_match import Rules, checklist_of
from judging.field_match_runs import check_rules, field_match_job, latest_judge, run_field_match, saved_rules

# A larger study is matched in the background.
INLINE_ITEMS = 1000


class RulesForm(forms.Form):
    schema = forms.CharField(
        label="JSON Schema",
        required=False,
        max_length=200_000,
        widget=forms.Textarea({"rows": 5, "spellcheck": "false"}),
        help_text=gettext_lazy("Used for tasks that have no schema column of their own."),
    )
    sets = forms.CharField(
        label=gettext_lazy("Fields that are sets"),
        required=False,
        max_length=2000,
        help_text=gettext_lazy("Separated by commas. An array whose schema says uniqueItems is a set already."),
    )

    def rules(self) -> Rules:
        names = re.split(r"\s*,\s*", self.cleaned_data["sets"])
        return Rules(schema=self.cleaned_data["schema"], sets=tuple(sorted(set(names) - {""})))


def start(request: HttpRequest, study: Study, rules: Rules) -> None:
    if study.item_count > INLINE_ITEMS:
        check_rules(study, rules)
        jobs.enqueue(field_match_job, study=study, user=user_of(request), rules=msgspec.to_builtins(rules))
    else:
        matched = run_field_match(study, rules, user=user_of(request))
        messages.success(request, _("Responses newly matched: %(n)s.") % {"n": matched})


def figures(study: Study, split: str, recall: str) -> dict[str, object]:
    from agreement.leaderboard.fields import FieldReport, stored_field_report
    from agreement.leaderboard.fields_section import field_sections

    result = kept(study, stored_field_report, FieldReport, split=split)
    if (report := result.value) is None:
        return {"kept": result}
    return {
        "kept": result,
        "body": blocks_html(field_sections(report, study.spec, [recall] if recall else [])),
        "labels": [f"{field}={label}" for field, own in report.fields.items() for label in own.labels],
        "splits": report.splits,
    }


@researcher_required
@require_http_methods(["GET", "HEAD", "POST"])
def field_match(request: HttpRequest, study: Study) -> HttpResponse:
    saved, posted = saved_rules(study), request.method == "POST"
    form = RulesForm(
        request.POST if posted else None, initial={"schema": saved.schema, "sets": ", ".join(saved.sets)}
    )
    chosen = {name: request.GET.get(name, "") for name in ("split", "recall")}
    job = study.jobs.filter(function=jobs.path_of(field_match_job)).order_by("pk").last()
    running = job is not None and job.state in jobs.OPEN
    context: dict[str, object] = {"study": study, "tab": "judges", "chosen": chosen, "running": running}
    context |= {"problems": job.problems if job else [], "judge": (judge := latest_judge(study))}
    status = 400 if posted else 200
    try:
        checklist_of(study.spec)
        context["form"] = form
        if form.is_valid():
            start(request, study, form.rules())
            return redirect("field-match", study.slug)
        if judge and not running:
            context |= figures(study, **chosen)
    except InputError as error:
        context["problems"] = error.problems
        status = 400 if posted or "form" in context else 200
    return render(request, "leaderboard/field_match.html", context, status=status)
