"""The audit log, newest first."""

from django import forms
from django.db.models import BigIntegerField, Exists, OuterRef, QuerySet, Subquery
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from annotation.models import Event, Item, Study
from annotation.policy import researcher_required
from annotation.rest import MAX_ID
from annotation.splits import withheld

PAGE = 100
ACTIONS = {
    "imported": _("Imported"),
    "import_undone": _("Undid an import"),
    "exported": _("Exported"),
    "copied": _("Copied the study"),
    "settings_changed": _("Changed the settings"),
    "state_changed": _("Closed, archived or reopened the study"),
    "invited": _("Made an invitation"),
    "invitation_revoked": _("Revoked an invitation"),
    "joined": _("Joined the study"),
    "roles_changed": _("Changed someone’s roles"),
    "member_renamed": _("Renamed someone"),
    "member_removed": _("Removed someone"),
    "password_link": _("Made a password link"),
    "ruled": _("Ruled on an item"),
    "sent_to_arbiter": _("Sent an item to the arbiter"),
    "sent_to_rater": _("Sent an item to raters"),
    "sent_to_people": _("Sent a judge’s doubtful items to raters"),
    "splits_made": _("Made splits"),
    "split_sealed": _("Sealed a split"),
    "split_opened": _("Opened a sealed split"),
    "froze_sample": _("Froze a sample"),
    "judge_saved": _("Saved a judge"),
    "judge_deleted": _("Deleted a judge"),
    "fields_matched": _("Ran the field-match judge"),
    "run_tried": _("Tried a run on one item"),
    "run_started": _("Started a run"),
    "run_paused": _("Paused a run"),
    "run_resumed": _("Resumed a run"),
    "run_canceled": _("Canceled a run"),
    "run_retried": _("Retried a run’s failures"),
    "run_reparsed": _("Parsed a run’s replies again"),
    "froze_validation": _("Froze a validation"),
    "decided_validation": _("Decided a validation"),
    "approved_validation": _("Approved a validation"),
    "exported_report": _("Exported the report"),
}
UNSHOWN = {"item", "created", "settings_kept", "details_kept", "undo", "member"}
# The names of details, and the values of those in `CODED`. Any other is shown as it was recorded.
CODED = {"changed", "roles", "state", "decision"}
WORDS = {
    "items": _("Items"),
    "ratings": _("Ratings"),
    "rulings": _("Rulings"),
    "verdicts": _("Verdicts"),
    "samples": _("Samples"),
    "repeated": _("Already there"),
    "replaced": _("Replaced"),
    "completed": _("Labels that got missing answers"),
    "corrected": _("Corrected labels"),
    "slug": _("Study"),
    "format": _("Format"),
    "form": _("Format"),
    "pseudonymized": _("Without names"),
    "full": _("With texts and names"),
    "name": _("Name"),
    "former": _("Former name"),
    "roles": _("Roles"),
    "rater": _("Rater"),
    "arbiter": _("Arbiter"),
    "researcher": _("Researcher"),
    "state": _("State"),
    "judge": _("Judge"),
    "split": _("Split"),
    "number": _("Validation"),
    "run": _("Run"),
    "tasks": _("Tasks"),
    "shares": _("Shares"),
    "seed": _("Random seed"),
    "picked": _("Picked"),
    "sent": _("Sent to people"),
    "revision": _("Revision"),
    "decision": _("Decision"),
    "adopt": _("Adopt"),
    "reject": _("Reject"),
    "inconclusive": _("Inconclusive"),
    "changed": _("Changed"),
    "title": _("Title"),
    "guidelines": _("Guidelines"),
    "criteria": _("Criteria"),
    "scores": _("Derived scores"),
    "thresholds": _("Thresholds"),
    "families": _("Models and families"),
    "raters_per_item": _("Raters per item"),
    "arbitration": _("Dispute rule"),
    "blinding": _("Blinding"),
    "sealed_splits": _("Sealed splits"),
    "rubric_version": _("Rubric version"),
    "version": _("Version"),
    **dict(Study.State.choices),
}


class LogForm(forms.Form):
    action = forms.ChoiceField(label=_("Action"), choices={"": "—"} | ACTIONS, required=False)
    before = forms.IntegerField(min_value=1, max_value=MAX_ID, required=False, widget=forms.HiddenInput)


@researcher_required
def audit_log(request: HttpRequest, study: Study) -> HttpResponse:
    form = LogForm(request.GET)
    wanted = form.cleaned_data if form.is_valid() else {}
    events = shown_events(study).filter(pk__lt=wanted.get("before") or MAX_ID).select_related("user")
    page = list((events.filter(action=wanted["action"]) if wanted.get("action") else events)[: PAGE + 1])
    rows = [(event, action_of(event), details(event)) for event in page[:PAGE]]
    context = {"study": study, "tab": "study-settings", "form": form, "rows": rows, "sealed": withheld(study)}
    return render(request, "studio/audit_log.html", context | {"before": page[-2].pk if page[PAGE:] else None})


def shown_events(study: Study) -> QuerySet[Event]:
    """Newest first. A line about a sealed item is left out, since a ruling shows that it was disputed."""
    events = study.events.alias(item=Cast(KT("details__item"), BigIntegerField())).order_by("-pk")
    item = Item.objects.filter(pk=OuterRef("item"))
    if sealed := study.spec.sealed_splits:
        events = events.exclude(Exists(item.filter(task__split__in=sealed)))
    return events.annotate(
        item_name=Subquery(item.values("source_id")), item_model=Subquery(item.values("model"))
    )


def action_of(event: Event) -> object:
    created = event.action == "imported" and event.details.get("created")
    return _("Created the study") if created else ACTIONS.get(event.action, event.action)


def details(event: Event) -> str:
    said = {name: value for name, value in event.details.items() if value not in (None, "", False)}
    return "; ".join(
        str(WORDS.get(name, name)) + ("" if value is True else f": {plain(value, coded=name in CODED)}")
        for name, value in said.items()
        if name not in UNSHOWN and (event.action, name) != ("imported", "slug")
    )


def plain(value: object, *, coded: bool = False) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {plain(inner)}" for name, inner in value.items()) or "—"
    if isinstance(value, list):
        return ", ".join(plain(inner, coded=coded) for inner in value) or "—"
    return str(WORDS.get(str(value), value) if coded else value)
