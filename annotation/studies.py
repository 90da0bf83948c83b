"""The one way to change a study's settings or state."""

from typing import Any

import msgspec
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from annotation import audit, jobs, seating
from annotation.errors import Conflict, InputError
from annotation.models import Item, Job, Rating, Ruling, Study, User
from annotation.models.items import EXERCISES, Purpose
from annotation.rubric.spec import StudySpec, dump_spec, parse_spec

WORDING = {"criteria", "guidelines"}
SEATING = {"raters_per_item", "arbitration", "rate_all"}


def change_settings(study: Study, *, user: User | None, **changes: Any) -> list[str]:
    """Replace these fields of the study's `StudySpec`, and return the names of those that differ now.

    Values are structs or plain JSON. Rewording makes a rubric version and keeps the labels.
    """
    with transaction.atomic():
        stored = Study.objects.select_for_update(no_key=True).get(pk=study.pk)
        old = stored.spec
        new = parse_spec(stored.settings | msgspec.to_builtins(changes), source=_("Settings"))
        changed = [name for name in new.__struct_fields__ if getattr(old, name) != getattr(new, name)]
        if not changed:
            return []
        if new.meaning != old.meaning:
            check_meaning(stored, new)
        study.settings, study.spec, study.rubric_version = dump_spec(new), new, stored.rubric_version
        if WORDING.intersection(changed):
            study.rubric_version += 1
            study.rubric_versions.create(number=study.rubric_version, settings=study.settings)
        study.save(update_fields=["settings", "rubric_version"])
        audit.record("settings_changed", study=study, user=user, **summary(changed, study))
        reseating = bool(SEATING.intersection(changed))
        if reseating and jobs.is_large(stored.item_count):
            jobs.enqueue(reseat_job, study=study, user=user)
            reseating = False
        study.touch()
    # After the commit: the study's row is the last lock to take, and seating locks members and items.
    if reseating:
        reseat(study)
    return changed


def summary(changed: list[str], study: Study) -> dict[str, Any]:
    """What the audit log keeps: the new value of each rule, and only the name of a text."""
    rules = (SEATING | {"thresholds", "sealed_splits"}).intersection(changed)
    details = {name: msgspec.to_builtins(getattr(study.spec, name)) for name in sorted(rules)}
    version = {"rubric_version": study.rubric_version} if WORDING.intersection(changed) else {}
    return {"changed": changed} | details | version


def has_labels(study: Study) -> bool:
    """Whether anything stored is an answer to the rubric. Each question is put so that an index answers it.

    What an unfinished import wrote does not count: it may have been killed.
    """
    special = Item.objects.of(study).exclude(purpose=Purpose.INDEPENDENT)
    shown = Q(item__batch__published=True)
    judged = Q(verdicts__batch=None) | Q(verdicts__batch__published=True)
    return (
        Rating.objects.filter(shown, rater__study=study).exists()
        or study.judges.filter(judged, verdicts__isnull=False).exists()
        or Ruling.objects.filter(shown, arbiter__study=study).exists()
        or Ruling.objects.filter(shown, arbiter=None, item__batch__study=study).exists()
        or special.filter(purpose__in=EXERCISES).exists()
    )


def check_meaning(study: Study, new: StudySpec) -> None:
    old = study.spec
    if has_labels(study):
        keys = [key for key in old.meaning | new.meaning if old.meaning.get(key) != new.meaning.get(key)]
        message = _(
            "This change to %(keys)s would alter what the existing labels mean. You can reword questions, "
            "answers and guidelines here. To add or remove a criterion, an answer or a check, make a copy of "
            "the study, which takes its responses and no labels, and change the copy’s rubric."
        )
        raise Conflict(message % {"keys": ", ".join(keys)}, code="meaning_changed")
    if any(not batch.abandoned for batch in study.batches.filter(published=False)):
        raise Conflict(_("An import is under way. Change the rubric when it has finished."))
    if study.item_count and new.has_pairs != old.has_pairs:
        raise InputError(
            _("A study of pairs needs a preference criterion, and a study of single responses cannot have one.")
        )


def reseat(study: Study) -> None:
    seating.resize(study)
    seating.requeue(study)


def reseat_job(job: Job) -> None:
    reseat(Study.objects.get(jobs=job))


@transaction.atomic
def set_state(study: Study, state: str, *, user: User | None) -> None:
    """Only an open study deals items. An archived one also leaves the home page."""
    if state not in Study.State.values:
        raise InputError(_("A study is open, closed or archived."))
    if Study.objects.filter(pk=study.pk).exclude(state=state).update(state=state):
        audit.record("state_changed", study=study, user=user, state=state)
    study.state = state
