"""The rubric editor, and the rubric's earlier wordings."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from annotation.desk.typesetting import typeset
from annotation.errors import Conflict, InputError
from annotation.models import Study
from annotation.policy import researcher_required, user_of
from annotation.presets import PRESETS
from annotation.rubric.spec import parse_spec
from annotation.studies import change_settings, has_labels
from workbench.creating import PAIRS, starting_spec
from workbench.rubric_draft import Draft, draft_of, edit, finish, name_parts, posted
from workbench.uploads import upload_jobs
from workbench.views.imports import check_again

KINDS = {
    "binary": gettext_lazy("Yes or no"),
    "scale": gettext_lazy("Scale"),
    "choice": gettext_lazy("Choice"),
    "checklist": gettext_lazy("Checklist"),
    "preference": gettext_lazy("Preference in a pair"),
}
SCORE_KINDS = {
    "composite": gettext_lazy("Weighted total"),
    "mean": gettext_lazy("Mean of scales"),
    "all_pass": gettext_lazy("All checks pass"),
    "weighted_share": gettext_lazy("Share of a checklist’s points"),
    "pass_rate": gettext_lazy("Share without a defect"),
    "pass_at_k": "pass@k",
}


@researcher_required
def rubric(request: HttpRequest, study: Study) -> HttpResponse:
    draft, problems, action = draft_of(study.spec, study.rubric_version), [], request.POST.get("action", "")
    # The upload that waits for this rubric.
    then = upload_jobs(study).filter(token=request.GET.get("then")).first()
    if request.method == "POST":
        draft = posted(request.POST)
        edit(draft, action)
        name_parts(draft)
    if action.startswith("preset "):
        draft = draft_of(starting_spec(action.removeprefix("preset ")), draft.version)
    if action == "save":
        try:
            save(request, study, draft)
            if then:
                return redirect("import", study.slug, check_again(request, then).token)
            return redirect("rubric", study.slug)
        except InputError as error:
            problems = error.problems
    context = {
        "study": study,
        "tab": "study-settings",
        "draft": draft,
        "problems": problems,
        "presets": (*PRESETS, PAIRS),
        "kinds": KINDS,
        "score_kinds": SCORE_KINDS,
        "unsaved": request.method == "POST",
        "then": then,
        "locked": has_labels(study),
        "versions": study.rubric_versions.order_by("-number").values("number", "created_at")[:50],
    }
    return render(request, "studio/rubric.html", context, status=400 if problems else 200)


def save(request: HttpRequest, study: Study, draft: Draft) -> None:
    if draft.version != study.rubric_version:
        draft.version = study.rubric_version
        raise Conflict(
            _("Someone changed the rubric while you were editing. Save again to replace their wording.")
        )
    if change_settings(study, user=user_of(request), **finish(draft, study.spec)):
        messages.success(request, _("Saved. This is version %(number)s.") % {"number": study.rubric_version})
    else:
        messages.info(request, _("Nothing was changed."))


@researcher_required
def version(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    kept = get_object_or_404(study.rubric_versions, number=number)
    spec = parse_spec(kept.settings)
    criteria = [(c, [(c.label(v), c.description(v)) for v in c.options]) for c in spec.criteria]
    context = {"study": study, "tab": "study-settings", "version": kept, "criteria": criteria}
    context["guidelines"] = typeset(spec.guidelines)
    return render(request, "studio/rubric_version.html", context)
